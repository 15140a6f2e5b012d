"""`pca`, `expansion` and `diffusion`: simpler ways than graphs to use the collection."""

from dataclasses import dataclass
from typing import Annotated, TypeVar

import numpy as np
from pydantic import Field

from cbirbook.manifold import MultiGraphEmbedding, diffuse, expand, neighbour_graph
from cbirbook.manifold.graph import Spectrum
from cbirbook.metrics import distances_within, unit_rows
from cbirbook.retrieval.cache import Cache
from cbirbook.retrieval.method import Distances, Encoder, Method
from cbirbook.retrieval.methods.multigraph import (
    EXACT_LIMIT,
    N_LANDMARKS,
    OF_SIGNATURES,
    ViewSettings,
)
from cbirbook.retrieval.photos import Photos
from cbirbook.retrieval.settings import Count, NonNegative, fitting, querying
from cbirbook.retrieval.views import Recipe, concatenate, signatures

Views = TypeVar("Views", bound=ViewSettings)


class _Baseline(Encoder[Views]):
    takes_vectors = True
    replaced_by_vectors = OF_SIGNATURES

    def recipes(self) -> list[Recipe]:
        return self.settings.recipes()

    def fit_transform(self, photos: Photos, training: np.ndarray, labels: object) -> np.ndarray:
        return concatenate([self.reduce(signatures(photos, recipe)) for recipe in self.recipes()])

    def fit_transform_vectors(
        self, vectors: np.ndarray, training: np.ndarray, cache: Cache
    ) -> np.ndarray:
        return self.reduce(vectors)

    def reduce(self, view: np.ndarray) -> np.ndarray:
        return view


@dataclass(frozen=True)
class PcaSettings(ViewSettings):
    whiten: bool = fitting(False, "give every kept axis the same variance")


class Pca(_Baseline[PcaSettings]):
    def reduce(self, view: np.ndarray) -> np.ndarray:
        """As many principal axes as EGF keeps eigenvectors by default."""
        n_landmarks = N_LANDMARKS if len(view) > EXACT_LIMIT else None
        egf = MultiGraphEmbedding("early", n_landmarks=n_landmarks, random_state=self.settings.seed)
        (k,) = egf.fit(view).n_components_
        gram = Spectrum.of(egf.nodes_ @ egf.nodes_.T)
        lengths = gram.values[:k] ** (1 if self.settings.whiten else 0.5)
        axes = egf.nodes_.T @ (gram.vectors[:, :k] / lengths)
        has_features = view.any(axis=1, keepdims=True)
        return unit_rows((view - egf.mean_) @ axes) * has_features


@dataclass(frozen=True)
class ExpansionSettings(ViewSettings):
    n_neighbours: Count = querying(1, "the nearest photos to add to the query")
    power: NonNegative = querying(1.0, "each counts by its cosine to this power")


class Expansion(_Baseline[ExpansionSettings]):
    def distances(self, rows: np.ndarray, photos: Photos, candidates: np.ndarray) -> Distances:
        graph = neighbour_graph(rows, self.settings.n_neighbours, self.settings.power)
        blank = np.where(rows.any(axis=1), 0, np.inf)
        return lambda queries: blank + blank[queries, None] - expand(rows, graph, queries) @ rows.T


@dataclass(frozen=True)
class DiffusionSettings(ViewSettings):
    n_neighbours: Count = querying(20, "each photo's links, of which the mutual ones are kept")
    alpha: Annotated[float, Field(gt=0, lt=1)] = querying(
        0.2, "the share that passes on at each step"
    )


class Diffusion(_Baseline[DiffusionSettings]):
    def distances(self, rows: np.ndarray, photos: Photos, candidates: np.ndarray) -> Distances:
        graph = neighbour_graph(rows, self.settings.n_neighbours)
        plain_distances = distances_within(rows)

        def distances(queries: np.ndarray) -> np.ndarray:
            reached = diffuse(graph, queries, self.settings.alpha)
            return np.where(reached > 0, -reached, plain_distances(queries))  # the rest come after

        return distances


PCA = Method("PCA", PcaSettings, Pca, chapter="multigraph")
EXPANSION = Method("query expansion", ExpansionSettings, Expansion, chapter="multigraph")
DIFFUSION = Method("diffusion", DiffusionSettings, Diffusion, chapter="multigraph")
