"""Embed each view's signatures, fuse the views, and rank. Also the baselines of that chapter."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Literal

import numpy as np

from cbirbook.datasets import Dataset
from cbirbook.experiments import cache
from cbirbook.experiments.encoding import SAMPLE_SIZE, Features, Recipe, concatenate, encode
from cbirbook.experiments.pipelines import Distances, Index, Method, by_fold
from cbirbook.experiments.pipelines import signatures as plain
from cbirbook.experiments.settings import settings_of
from cbirbook.manifold import MultiGraphEmbedding, diffuse, expand, neighbour_graph
from cbirbook.manifold.graph import Spectrum
from cbirbook.metrics import distances_within, unit_rows

#: Above this many images, the graphs are built on `N_LANDMARKS` of them.
EXACT_LIMIT, N_LANDMARKS = 3000, 2000


def view_recipes(
    signature: Literal["bovw", "vlad", "fisher", "serve"] = "serve",
    features: Features = "all",
    n_words: int = 64,
    sample_size: int = SAMPLE_SIZE,
    seed: int = 0,
    **_others: object,
) -> list[Recipe]:
    """The signatures that a method of this chapter starts from."""
    kind, adapt = plain.SIGNATURES[signature], signature == "vlad"
    return plain.recipes(kind, features, seed, sample_size, adapt=adapt, n_words=n_words)


def _views(dataset: Dataset, settings: dict[str, Any]) -> list[np.ndarray]:
    return [encode(dataset, recipe) for recipe in view_recipes(**settings)]


_GRAPH_SETTINGS = settings_of(MultiGraphEmbedding, skip=["fusion", "random_state"])


def _embed(
    dataset: Dataset,
    fusion: str,
    combine: Literal["feature", "score"] = "feature",
    hold_out: bool = False,
    exact: bool = False,
    **settings: Any,
) -> Index:
    graph = {name: settings[name] for name in _GRAPH_SETTINGS}
    if exact and graph["n_landmarks"] is not None:
        raise ValueError("exact=true uses every image, so it cannot go with n_landmarks")
    if not exact and graph["n_landmarks"] is None and (hold_out or len(dataset) > EXACT_LIMIT):
        graph["n_landmarks"] = N_LANDMARKS
    cut = graph.pop("energy"), graph.pop("residual")
    views, details = _views(dataset, settings), {}

    def embed(view: np.ndarray, nodes: np.ndarray | None) -> np.ndarray:
        model = MultiGraphEmbedding(fusion, **graph, random_state=settings["seed"])  # type: ignore[arg-type]
        rows = view if nodes is None else view[nodes]
        fitted = cache.recent(lambda: model.fit(rows), model.get_params(), rows).recut(*cut)
        details["landmarks"] = len(fitted.landmarks_) if graph["n_landmarks"] else None
        return fitted.transform_fitted(view) if nodes is None else fitted.transform(view)

    def fuse(nodes: np.ndarray | None = None) -> Distances:
        embedded = [embed(view, nodes) for view in views]
        details["dimensions"] = sum(view.shape[1] for view in embedded)
        if combine == "score":
            return partial(_mean_standard_score, list(map(distances_within, embedded)))
        return distances_within(concatenate(embedded))

    return Index(by_fold(dataset, fuse) if hold_out else fuse(), details)


def _mean_standard_score(views: Sequence[Distances], queries: np.ndarray) -> np.ndarray:
    """Standardise each query's distances in each view, and average over the views that have one."""
    scores = []
    for view in views:
        distances = np.ma.masked_invalid(np.sqrt(view(queries)))
        spread = distances.std(axis=1, keepdims=True) + 1e-12
        scores.append((distances - distances.mean(axis=1, keepdims=True)) / spread)
    return np.ma.stack(scores).mean(axis=0).filled(np.inf)


def _pca(dataset: Dataset, whiten: bool = False, **settings: Any) -> Index:
    """Each view reduced to as many principal axes as EGF keeps eigenvectors by default."""
    reduced = []
    for view in _views(dataset, settings):
        n_landmarks = N_LANDMARKS if len(dataset) > EXACT_LIMIT else None
        egf = MultiGraphEmbedding("early", n_landmarks=n_landmarks, random_state=settings["seed"])
        (k,) = egf.fit(view).n_components_
        gram = Spectrum.of(egf.nodes_ @ egf.nodes_.T)
        axes = egf.nodes_.T @ (gram.vectors[:, :k] / gram.values[:k] ** (1 if whiten else 0.5))
        reduced.append(unit_rows((view - egf.mean_) @ axes) * view.any(axis=1, keepdims=True))
    rows = concatenate(reduced)
    return Index(distances_within(rows), {"dimensions": rows.shape[1]})


def _expansion(
    dataset: Dataset, n_neighbours: int = 1, power: float = 1.0, **settings: Any
) -> Index:
    rows = concatenate(_views(dataset, settings))
    graph, blank = neighbour_graph(rows, n_neighbours, power), np.where(rows.any(axis=1), 0, np.inf)
    return Index(
        lambda queries: blank - expand(rows, graph, queries) @ rows.T, {"dimensions": rows.shape[1]}
    )


def _diffusion(
    dataset: Dataset, n_neighbours: int = 20, alpha: float = 0.2, **settings: Any
) -> Index:
    rows = concatenate(_views(dataset, settings))
    graph, plain_distances = neighbour_graph(rows, n_neighbours), distances_within(rows)

    def distances(queries: np.ndarray) -> np.ndarray:
        reached = diffuse(graph, queries, alpha)
        return np.where(reached > 0, -reached, plain_distances(queries))  # the rest come after

    return Index(distances, {"dimensions": rows.shape[1]})


def _method(build: Callable[..., Index], **more: Any) -> Method:
    settings = settings_of(view_recipes) | more | settings_of(build, skip=["fusion"])
    return Method(build, settings, "multigraph", view_recipes)


EGF = _method(partial(_embed, fusion="early"), **_GRAPH_SETTINGS)
LGF = _method(partial(_embed, fusion="late"), **_GRAPH_SETTINGS)
PCA, EXPANSION, DIFFUSION = _method(_pca), _method(_expansion), _method(_diffusion)
