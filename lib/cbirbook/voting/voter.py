"""The paper's training and query flows (its Fig. 4), up to the counting of votes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Self, get_args

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from cbirbook.metrics import squared_distances
from cbirbook.numerics import compiled
from cbirbook.parallel import parallel_map
from cbirbook.vocabulary import checked_images, learn_vocabulary, nearest_words
from cbirbook.voting.lde import class_sums, lda_axes, lde_axes, pca_axes
from cbirbook.voting.tally import Tally

Projection = Literal["lde", "lda", "pca", "none"]

#: k-means sees this many descriptors for each cluster, drawn at random.
SAMPLE_PER_CLUSTER = 100
#: A projection is learnt on at most this many of its cluster's descriptors, which bounds its time.
MAX_POINTS = 8000
_ROWS_AT_ONCE = 2048


@dataclass(frozen=True)
class Cluster:
    """One cluster's projection V, and the classes in it with their counts and projected means.

    The means are measured from the cluster's centre.
    """

    axes: np.ndarray
    classes: np.ndarray
    counts: np.ndarray
    means: np.ndarray


class ClassVoter(BaseEstimator):
    """Cluster labelled images' descriptors, project each cluster, and let descriptors vote.

    Parameters
    ----------
    n_clusters : int
    projection : {"lde", "lda", "pca", "none"}
    n_components, n_neighbours, ridge
        As for `LocalDiscriminantEmbedding`.
    random_state : int, optional

    Attributes
    ----------
    classes_ : ndarray
        The distinct labels, in the order of the columns of a `Tally`.
    centres_ : ndarray of shape (n_clusters, D)
    clusters_ : dict
        The `Cluster` of each centre that has training descriptors.
    """

    def __init__(
        self,
        n_clusters: int = 975,
        *,
        projection: Projection = "lde",
        n_components: int = 60,
        n_neighbours: int = 4,
        ridge: float = 3.0,
        random_state: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.projection = projection
        self.n_components = n_components
        self.n_neighbours = n_neighbours
        self.ridge = ridge
        self.random_state = random_state

    def fit(self, X: Sequence[ArrayLike], y: ArrayLike, centres: np.ndarray | None = None) -> Self:
        """Learn from each image's (n_i, D) descriptors and its label. `centres` skips k-means."""
        if self.projection not in get_args(Projection):
            raise ValueError(
                f"projection must be one of {get_args(Projection)}, not {self.projection!r}"
            )
        images = checked_images(X)
        if np.shape(y) != (len(images),):
            raise ValueError(f"y must hold one label for each of the {len(images)} images")
        self.classes_, class_of_image = np.unique(y, return_inverse=True)
        self.centres_ = self.learn_centres(images) if centres is None else centres
        pooled, owners, members = self._by_cluster(images)
        fitted = parallel_map(
            lambda rows: self._fit_cluster(pooled[rows], class_of_image[owners[rows]]),
            list(members.values()),
            "projecting",
        )
        self.clusters_ = dict(zip(members, fitted, strict=True))
        return self

    def learn_centres(self, images: Sequence[np.ndarray]) -> np.ndarray:
        """The k-means step of `fit`, by itself."""
        generator = check_random_state(self.random_state)
        share = SAMPLE_PER_CLUSTER * self.n_clusters / max(1, sum(map(len, images)))
        sample = np.concatenate([image[generator.rand(len(image)) < share] for image in images])
        return learn_vocabulary(sample, self.n_clusters, self.random_state, quick=True)

    def tally(
        self,
        X: Sequence[ArrayLike],
        trained_as: ArrayLike | None = None,
        *,
        share: float = 0.5,
        one_vote: bool = False,
    ) -> Tally:
        """Count each image's descriptors by what they find of each class.

        Parameters
        ----------
        X : sequence of ndarray of shape (n_i, D)
        trained_as : array-like, optional
            These are training images with those labels, and each is first taken out of its class's
            means, so that it does not vote for its own descriptors.
        share : float
            The share of a cluster's classes that counts as its farther "half", rounded down.
            0 gives one class, and 1 all but the nearest.
        one_vote : bool
            Each descriptor divides one vote among those classes, and does not give each a whole.
        """
        if not 0 <= share <= 1:
            raise ValueError(f"share must be from 0 to 1, not {share}")
        check_is_fitted(self)
        images = checked_images(X, self.centres_.shape[1])
        pooled, owners, members = self._by_cluster(images)
        own = None if trained_as is None else np.searchsorted(self.classes_, np.asarray(trained_as))
        kind = np.float64 if one_vote else np.int32
        counts = np.zeros((4, len(images), len(self.classes_)), kind)
        cast = np.zeros(len(images), kind)  # what each would give a class that is in no cluster
        for number, rows in members.items():
            if (cluster := self.clusters_.get(number)) is None:
                np.add.at(cast, owners[rows], 1)
                continue
            projected, voters = pooled[rows] @ cluster.axes, owners[rows]
            if own is not None:
                column, corrected = _without_own_image(cluster, projected, voters, own[voters])
            for start in range(0, len(rows), _ROWS_AT_ONCE):
                part = slice(start, start + _ROWS_AT_ONCE)
                distances = squared_distances(projected[part], cluster.means)
                if own is not None:
                    distances[np.arange(len(distances)), column[part]] = corrected[part]
                ballots = (distances, np.sort(distances), voters[part], cluster.classes)
                _count(*ballots, float(share), one_vote, counts, cast)
        counts[3] += cast[:, None]
        return Tally(*counts)

    def _by_cluster(
        self, images: list[np.ndarray]
    ) -> tuple[np.ndarray, np.ndarray, dict[int, np.ndarray]]:
        """All descriptors, the image of each, and the rows of each cluster that has any.

        Each is measured from its cluster's centre, which moves no distance and spares float32.
        """
        pooled = np.concatenate(images)
        owners = np.repeat(np.arange(len(images)), [len(image) for image in images])
        words = nearest_words(pooled, self.centres_)
        order = np.argsort(words, kind="stable")
        numbers, starts = np.unique(words[order], return_index=True)
        members = dict(zip(numbers.tolist(), np.split(order, starts)[1:], strict=True))
        for number, rows in members.items():
            pooled[rows] -= self.centres_[number]
        return pooled, owners, members

    def _fit_cluster(self, points: np.ndarray, classes: np.ndarray) -> Cluster:
        every = -(-len(points) // MAX_POINTS)
        X, y = points[::every], classes[::every]
        if self.projection == "lde":
            axes = lde_axes(X, y, self.n_components, self.n_neighbours, self.ridge)
        elif self.projection == "lda":
            axes = lda_axes(X, y, self.n_components, self.ridge)
        elif self.projection == "pca":
            axes = pca_axes(X, self.n_components)
        else:
            axes = np.eye(X.shape[1], dtype=X.dtype)
        present, _, counts, sums = class_sums(points, classes)
        return Cluster(axes, present, counts, (sums @ axes / counts[:, None]).astype(np.float32))


def _without_own_image(
    cluster: Cluster, projected: np.ndarray, voters: np.ndarray, classes: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each point's column, and its distance to its class's mean without its own image's points."""
    column = np.searchsorted(cluster.classes, classes).clip(max=len(cluster.classes) - 1)
    _, image, counts, sums = class_sums(projected, voters)
    others = cluster.counts[column] - counts[image]
    totals = cluster.means[column] * cluster.counts[column, None] - sums[image]
    distances = np.square(projected - totals / others.clip(1)[:, None]).sum(axis=1)
    return column, np.where(others > 0, distances, np.inf)


@compiled()
def _count(
    distances: np.ndarray,
    ordered: np.ndarray,
    voters: np.ndarray,
    classes: np.ndarray,
    share: float,
    one_vote: bool,
    counts: np.ndarray,
    cast: np.ndarray,
) -> None:
    """Add one cluster's descriptors to the four counts. An infinite distance means absent."""
    for i in range(len(distances)):
        row, image = distances[i], voters[i]
        n_present = len(row) - (ordered[i, -1] == np.inf)
        n_far = min(max(1, int(share * n_present + 1e-9)), n_present - 1)
        vote = 1 / max(1, n_far) if one_vote else 1
        cast[image] += vote
        if n_present == 0:
            continue
        least = ordered[i, 0]
        last_spared = ordered[i, n_present - 1 - n_far]
        most = ordered[i, n_present - 1]
        nearest = farthest = 0
        for j in range(len(row) - 1, -1, -1):  # backwards, so that a tie goes to the first class
            if row[j] < np.inf:
                counts[2, image, classes[j]] += vote * (row[j] > last_spared)
                counts[3, image, classes[j]] -= vote
                nearest = j if row[j] == least else nearest
                farthest = j if row[j] == most else farthest
        counts[0, image, classes[nearest]] += 1
        counts[1, image, classes[farthest]] += most > least
