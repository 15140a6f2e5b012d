"""`egf` and `lgf`: embed each view's signatures by graphs, fuse the views, and rank."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from cbirbook.manifold import MultiGraphEmbedding
from cbirbook.metrics import distances_within
from cbirbook.retrieval.cache import Cache
from cbirbook.retrieval.method import Distances, Method, SearchSettings
from cbirbook.retrieval.methods.signatures import SIGNATURES, SignatureName
from cbirbook.retrieval.multiview import (
    FEATURES_MEANING,
    Features,
    MultiView,
    WordSettings,
    features_in,
)
from cbirbook.retrieval.photos import Photos
from cbirbook.retrieval.settings import Count, NonNegative, Positive, fitting, querying
from cbirbook.retrieval.views import Recipe, concatenate

#: Above this many images, the graphs are built on `N_LANDMARKS` of them.
EXACT_LIMIT = 3000
N_LANDMARKS = 2000
#: The settings that only decide the signatures.
OF_SIGNATURES = ("signature", "features", "n_words", "sample_size")


@dataclass(frozen=True)
class ViewSettings(WordSettings):
    """The signatures that these methods, and their baselines, start from."""

    signature: SignatureName = fitting("serve", "each view's signature")
    features: Features = fitting("all", FEATURES_MEANING)

    def recipes(self) -> list[Recipe]:
        signature = SIGNATURES[self.signature](n_words=self.n_words)
        adapt = self.signature == "vlad"  # VLAD+, as in the paper
        return [
            Recipe(signature, feature, self.seed, self.sample_size, adapt=adapt)
            for feature in features_in(self.features)
        ]


@dataclass(frozen=True)
class GraphSettings(ViewSettings, SearchSettings):
    n_subspaces: Count = fitting(10, "m, the number of graphs")
    subspace_dim: Count | None = fitting(None, "d; by default 1,024, or as many as m·d ≤ 3D allows")
    energy: Annotated[float, Field(gt=0, le=1)] = fitting(
        0.7, "ε, the share of the spectrum to keep"
    )
    bandwidth: Positive = fitting(1.0, "2σ², as a multiple of the median squared distance")
    scale: bool = fitting(True, "divide each embedding by δ, the spread of its distances")
    n_landmarks: Count | None = fitting(
        None, "build the graphs on this many photos; 2,000 above 3,000 photos, or with `hold_out`"
    )
    residual: NonNegative = fitting(0.5, "with landmarks, the weight of what they do not span")
    exact: bool = fitting(False, "never switch to landmarks")
    combine: Literal["feature", "score"] = querying("feature", "the level at which views are fused")

    def __post_init__(self) -> None:
        if self.exact and self.n_landmarks is not None:
            raise ValueError("exact=true uses every image, so it cannot go with n_landmarks")


class MultiGraph(MultiView[GraphSettings]):
    embeds = True
    takes_vectors = True
    replaced_by_vectors = OF_SIGNATURES

    def __init__(self, fusion: Literal["early", "late"], settings: GraphSettings) -> None:
        super().__init__(settings)
        self._fusion = fusion

    def recipes(self) -> list[Recipe]:
        return self.settings.recipes()

    def learn_embedding(self, signatures: np.ndarray, cache: Cache) -> MultiGraphEmbedding:
        settings = self.settings
        graph = settings.taken_by(MultiGraphEmbedding)
        if not settings.exact and (settings.hold_out or len(signatures) > EXACT_LIMIT):
            graph["n_landmarks"] = settings.n_landmarks or N_LANDMARKS
        # One decomposition serves every run that differs only in how it is cut.
        del graph["energy"], graph["residual"]
        model = MultiGraphEmbedding(self._fusion, **graph, random_state=settings.seed)
        fitted = cache.recent(lambda: model.fit(signatures), model.get_params(), signatures)
        self.details["landmarks"] = len(fitted.landmarks_) if fitted.n_landmarks else None
        return fitted.recut(settings.energy, settings.residual)

    def embed_training(self, embedding: MultiGraphEmbedding, signatures: np.ndarray) -> np.ndarray:
        return embedding.transform_fitted(signatures)

    def join(self, blocks: Sequence[np.ndarray]) -> np.ndarray:
        if self.settings.combine == "feature":
            return concatenate(blocks)
        self._view_ends = np.cumsum([block.shape[1] for block in blocks])
        return np.hstack(blocks)

    def distances(self, rows: np.ndarray, photos: Photos, candidates: np.ndarray) -> Distances:
        if self.settings.combine == "feature":
            return distances_within(rows)
        blocks = np.hsplit(rows, self._view_ends[:-1])
        return partial(_mean_standard_score, list(map(distances_within, blocks)))

    def check_for_index(self) -> None:
        if self.settings.combine == "score":
            raise ValueError("an index holds one vector a photo, so it cannot combine scores")

    def notes(self) -> list[str]:
        models = [view.embedding for view in self.views]
        embedded = sum(sum(model.n_components_) for model in models)
        residual = sum(model.n_features_in_ for model in models if model.keeps_residual)
        note = (
            "A query is not in an index's graph, so this is the chapter's method with hold_out=true, "
            f"on {len(models[0].landmarks_):,} landmarks. Its vectors have the paper's {embedded:,} "
            "dimensions"
        )
        if residual:
            note += f", and {residual:,} of residual, which residual=0 leaves out"
        return [*super().notes(), f"{note}."]


def _mean_standard_score(views: Sequence[Distances], queries: np.ndarray) -> np.ndarray:
    """Standardise each query's distances in each view, and average over the views that have one."""
    scores = []
    for view in views:
        distances = np.ma.masked_invalid(np.sqrt(view(queries)))
        mean = distances.mean(axis=1, keepdims=True)
        spread = distances.std(axis=1, keepdims=True) + 1e-12
        scores.append((distances - mean) / spread)
    return np.ma.stack(scores).mean(axis=0).filled(np.inf)


EGF = Method("EGF", GraphSettings, partial(MultiGraph, "early"), chapter="multigraph")
LGF = Method("LGF", GraphSettings, partial(MultiGraph, "late"), chapter="multigraph")
