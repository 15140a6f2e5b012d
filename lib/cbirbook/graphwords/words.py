"""A dictionary of graphs for each layer, learnt in two passes, and the histograms over them."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from cbirbook.features import Keypoints
from cbirbook.graphwords.clustering import Linkage, medians
from cbirbook.graphwords.graphs import Graphs, local_graphs
from cbirbook.graphwords.kernel import Kernel
from cbirbook.graphwords.screen import Screen
from cbirbook.parallel import parallel_map
from cbirbook.vocabulary import learn_vocabulary

#: The second pass clusters at most this many medians: the paper's 25 objects × 500.
MAX_MEDIANS = 12_500
#: Without labels, the first pass runs on at most 25 random batches of 30 images.
MAX_BATCHES, BATCH_SIZE = 25, 30
#: k-means sees this many points, drawn evenly from the images.
K_MEANS_SAMPLE = 100_000
#: A first pass at full size holds two matrices of 0.3 GB, so only so many run at once.
_MAX_WORKERS = 4


class GraphWords(TransformerMixin, BaseEstimator):
    """From a list of `Keypoints` to each image's histograms of graph words, side by side.

    Parameters
    ----------
    n_words : int
        Words in each layer's dictionary.
    layers : sequence of int
        The nodes in each layer's graphs.
    n_seeds : int
    n_medians : int
        Medians kept of each object in the first pass; fewer if they would exceed 12,500 in all.
    max_graphs : int
        An object with more graphs than this is sampled.
    linkage : {"complete", "average", "ward"}
    alpha, beta, n_iter
        The kernel's parameters.
    plain_points : bool
        Compare single points by D, as the paper does, and not by the kernel.
    edges : {"delaunay", "shuffled"}
        "shuffled" deals each graph's edges out to its nodes at random, as a control.
    points_of : int
        Single points are all those that graphs of this many nodes use. 1 gives the seeds.
    k_means : bool
        Learn the words by k-means, in one pass and without labels. Only single points allow it.
    random_state : int, optional

    Attributes
    ----------
    words_ : list of Graphs
        Each layer's words, of all the dictionaries.
    dictionaries_ : list of dict
        For each layer and each number of words, the places of those words in `words_`.
    """

    def __init__(
        self,
        n_words: int = 500,
        *,
        layers: Sequence[int] = (1, 4, 7, 10),
        n_seeds: int = 300,
        n_medians: int = 500,
        max_graphs: int = 9000,
        linkage: Linkage = "complete",
        alpha: float = 1e-4,
        beta: float = 0.1,
        n_iter: int = 2,
        plain_points: bool = True,
        edges: Literal["delaunay", "shuffled"] = "delaunay",
        points_of: int = 1,
        k_means: bool = False,
        random_state: int | None = None,
    ) -> None:
        self.n_words = n_words
        self.layers = layers
        self.n_seeds = n_seeds
        self.n_medians = n_medians
        self.max_graphs = max_graphs
        self.linkage = linkage
        self.alpha = alpha
        self.beta = beta
        self.n_iter = n_iter
        self.plain_points = plain_points
        self.edges = edges
        self.points_of = points_of
        self.k_means = k_means
        self.random_state = random_state

    def fit(
        self, X: Sequence[Keypoints], y: ArrayLike | None = None, sizes: Sequence[int] = ()
    ) -> Self:
        """Learn from each image's keypoints and, if known, its object.

        `sizes` are further numbers of words to cut from the same hierarchy, as far as it allows.
        """
        if (
            min(
                self.n_words,
                self.n_seeds,
                self.n_medians,
                self.max_graphs,
                len(self.layers),
                len(X),
            )
            < 1
        ):
            raise ValueError(
                "n_words, n_seeds, n_medians and max_graphs must be at least 1, with a layer and an image"
            )
        self.kernel_ = Kernel(self.alpha, self.beta, self.n_iter, self.plain_points)
        self.seed_ = check_random_state(self.random_state).randint(2**31)
        if self.k_means:
            return self._fit_k_means(X, sizes)
        groups = self._groups(len(X), y)
        quota = min(self.n_medians, MAX_MEDIANS // len(groups))
        self._check_words(quota * len(groups))
        jobs = [(size, images) for size in self.layers for images in groups]
        kept = list(
            parallel_map(
                lambda job: self._first_pass(X, *job, quota), jobs, "first pass", _MAX_WORKERS
            )
        )
        pools = [
            Graphs.join(kept[start : start + len(groups)])
            for start in range(0, len(kept), len(groups))
        ]
        self._check_words(len(pools[0]))
        self.sizes_ = sorted({self.n_words, *(size for size in sizes if size <= len(pools[0]))})
        self.words_, self.dictionaries_ = zip(
            *parallel_map(self._second_pass, pools, "second pass", 2), strict=True
        )
        return self

    def transform(self, X: Sequence[Keypoints]) -> np.ndarray:
        """Histograms that sum to 1 in each layer: shape (n_images, n_layers × n_words)."""
        counts = self.counts(X)[self.n_words].astype(np.float32)
        return (counts / counts.sum(axis=2, keepdims=True).clip(1)).reshape(len(X), -1)

    def counts(self, X: Sequence[Keypoints]) -> dict[int, np.ndarray]:
        """For each size, counts of shape (n_images, n_layers, size), all from one pass over X."""
        check_is_fitted(self)
        counts = {
            size: np.zeros((len(X), len(self.layers), size), np.int32) for size in self.sizes_
        }
        screens = [Screen(words, self.beta) for words in self.words_]

        def assign(image: int) -> list[list[np.ndarray]]:
            points = X[image]
            return [
                self.kernel_.nearest(
                    self._graphs(points, size), screen, list(dictionaries.values())
                )
                for size, screen, dictionaries in zip(
                    self.layers, screens, self.dictionaries_, strict=True
                )
            ]

        for image, layers in enumerate(parallel_map(assign, range(len(X)), "assigning graphs")):
            for layer, found in enumerate(layers):
                for size, words in zip(self.sizes_, found, strict=True):
                    counts[size][image, layer] = np.bincount(words, minlength=size)
        return counts

    def _fit_k_means(self, X: Sequence[Keypoints], sizes: Sequence[int]) -> Self:
        if list(self.layers) != [1]:
            raise ValueError("graphs have no mean, so k_means needs layers=1")
        generator = np.random.default_rng(self.seed_)
        quota = -(-K_MEANS_SAMPLE // len(X))
        sample = []
        for image in range(len(X)):
            points = self._graphs(X[image], 1)
            sample.append(points.descriptors[generator.permutation(points.nodes[:, 0])[:quota]])
        pooled = np.concatenate(sample)
        self.sizes_ = sorted({self.n_words, *(size for size in sizes if size <= len(pooled))})
        centres = [learn_vocabulary(pooled, size, self.seed_, quick=True) for size in self.sizes_]
        places = np.split(np.arange(sum(self.sizes_)), np.cumsum(self.sizes_)[:-1])
        self.words_ = (Graphs.of_points(np.concatenate(centres)),)
        self.dictionaries_ = (dict(zip(self.sizes_, places, strict=True)),)
        return self

    def _groups(self, n_images: int, y: ArrayLike | None) -> list[np.ndarray]:
        """The images of each first pass, in random order."""
        order = np.random.default_rng(self.seed_).permutation(n_images)
        if y is None:
            chosen = order[: MAX_BATCHES * BATCH_SIZE]
            return np.array_split(chosen, -(-len(chosen) // BATCH_SIZE))
        if np.shape(y) != (n_images,):
            raise ValueError(f"y must hold one label for each of the {n_images} images")
        labels = np.asarray(y)[order]
        return [order[labels == label] for label in np.unique(labels)[:MAX_MEDIANS]]

    def _first_pass(
        self, X: Sequence[Keypoints], size: int, images: np.ndarray, quota: int
    ) -> Graphs:
        enough = np.sort(images[: max(BATCH_SIZE, 4 * self.max_graphs // self.n_seeds)])
        graphs = Graphs.join([self._graphs(X[image], size) for image in enough])
        sample = np.random.default_rng(self.seed_).permutation(len(graphs))[: self.max_graphs]
        graphs = graphs[np.sort(sample)]
        if len(graphs) <= quota:
            return graphs
        return graphs[medians(self.kernel_.pairwise(graphs), [quota], self.linkage)[0]]

    def _second_pass(self, pool: Graphs) -> tuple[Graphs, dict[int, np.ndarray]]:
        chosen = medians(self.kernel_.pairwise(pool), self.sizes_, self.linkage)
        used = np.unique(np.concatenate(chosen))
        return pool[used], dict(zip(self.sizes_, map(used.searchsorted, chosen), strict=True))

    def _graphs(self, points: Keypoints, size: int) -> Graphs:
        if size == 1 and self.points_of > 1:
            used = local_graphs(points, self.points_of, self.n_seeds)[:]
            return Graphs.of_points(used.descriptors)
        graphs = local_graphs(points, size, self.n_seeds)
        if self.edges == "delaunay":
            return graphs
        if self.edges != "shuffled":
            raise ValueError(f"edges must be 'delaunay' or 'shuffled', not {self.edges!r}")
        draws = np.random.default_rng([self.seed_, len(points)]).random(graphs.nodes.shape)
        order = np.argsort(draws + (graphs.nodes < 0), axis=1)  # padding stays at the end
        graph = np.arange(len(graphs))[:, None, None]
        return replace(graphs, edges=graphs.edges[graph, order[:, :, None], order[:, None, :]])

    def _check_words(self, n_medians: int) -> None:
        if n_medians < self.n_words:
            raise ValueError(
                f"cannot make {self.n_words} words from {n_medians} medians: "
                "lower n_words, raise n_medians, or add images with more keypoints"
            )
