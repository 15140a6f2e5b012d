"""`best`: what the book's lessons add up to, with no labels and no pretrained network."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from cbirbook.features import sift
from cbirbook.parallel import parallel_map
from cbirbook.reranking import Sketch, Whitening, count_inliers, rerank
from cbirbook.reranking.geometry import MAX_POINTS
from cbirbook.retrieval.cache import Cache
from cbirbook.retrieval.method import Distances, Gallery, Method, SearchSettings
from cbirbook.retrieval.methods.signatures import SIGNATURES, SignatureName
from cbirbook.retrieval.multiview import (
    FEATURES_MEANING,
    Features,
    MultiView,
    WordSettings,
    features_in,
)
from cbirbook.retrieval.photos import Detector, Photos, Picture
from cbirbook.retrieval.settings import Count, Whole, fitting, querying
from cbirbook.retrieval.views import Recipe
from cbirbook.signatures import SERVE

_SKETCH_BYTES = MAX_POINTS * (8 + 128)
_SKETCHES_IN_MEMORY = 2000


@dataclass(frozen=True)
class BestSettings(WordSettings, SearchSettings):
    n_words: Count = fitting(64, "the words of each descriptor but RootSIFT")
    features: Features = fitting("all", FEATURES_MEANING)
    sift_signature: SignatureName = fitting("fisher", "the signature of RootSIFT")
    sift_words: Count = fitting(256, "the words of RootSIFT")
    n_axes: Whole = fitting(16, "leading principal axes to shrink in each view")
    balance: bool = fitting(True, "put the views' similarities on one scale")
    shortlist: Whole = querying(30, "the most similar photos, whose geometry is verified")
    expand: bool = querying(True, "also search with the photos that were verified")


@dataclass(frozen=True)
class Verifier:
    """Spatial verification of a shortlist, and query expansion."""

    shortlist: int
    expand: bool

    def sketch(self, picture: Picture) -> Sketch:
        return Sketch.of(picture.keypoints())

    def rerank(
        self, similarities: np.ndarray, query: Sketch, gallery: Gallery, itself: int | None = None
    ) -> np.ndarray:
        def inliers_with(numbers: np.ndarray) -> np.ndarray:
            sketches = [gallery.sketch(number) for number in numbers.tolist()]
            return np.array(list(gallery.map(lambda other: count_inliers(query, other), sketches)))

        return rerank(
            similarities, inliers_with, gallery.similarities_of, self.shortlist, self.expand, itself
        )


class Best(MultiView[BestSettings]):
    embeds = True

    def recipes(self) -> list[Recipe]:
        """The signature that suits each descriptor."""
        settings = self.settings
        for_sift = SIGNATURES[settings.sift_signature](n_words=settings.sift_words)
        sampling = (settings.seed, settings.sample_size)
        return [
            Recipe(for_sift if name == "rootsift" else SERVE(settings.n_words), name, *sampling)
            for name in features_in(settings.features)
        ]

    def detector(self) -> Detector | None:
        """Geometry is verified on SIFT's keypoints, whatever the views describe."""
        return sift if self.settings.shortlist else super().detector()

    def learn_embedding(self, signatures: np.ndarray, cache: Cache) -> Whitening:
        return Whitening(**self.settings.taken_by(Whitening)).fit(signatures)

    def join(self, blocks: Sequence[np.ndarray]) -> np.ndarray:
        """Side by side, so that a product of two rows is the views' mean similarity."""
        rows = np.hstack(blocks)
        rows /= np.float32(np.sqrt(len(blocks)))
        return rows

    def vector(self, row: np.ndarray) -> np.ndarray:
        return row

    def reranker(self) -> Verifier | None:
        shortlist = self.settings.shortlist
        return Verifier(shortlist, self.settings.expand) if shortlist else None

    def distances(self, rows: np.ndarray, photos: Photos, candidates: np.ndarray) -> Distances:
        verifier = self.reranker()
        self.details["other_bytes"] = _SKETCH_BYTES if verifier else 0
        blank = np.logical_not(rows.any(axis=1))
        # Only candidates are verified or trusted: on a train/test split, no query helps another.
        unranked = blank | ~np.isin(np.arange(len(rows)), candidates)

        def distances(queries: np.ndarray) -> np.ndarray:
            similarities = rows[queries] @ rows.T
            similarities[:, unranked] = -np.inf
            similarities[blank[queries]] = -np.inf
            if verifier is None:
                return -similarities
            return -_verify_all(verifier, similarities, queries, rows, photos)

        return distances


def _verify_all(
    verifier: Verifier,
    similarities: np.ndarray,
    queries: np.ndarray,
    rows: np.ndarray,
    photos: Photos,
) -> np.ndarray:
    gallery = Gallery(
        sketch=lru_cache(_SKETCHES_IN_MEMORY)(lambda number: verifier.sketch(photos[number])),
        similarities_of=lambda numbers: rows @ rows[numbers].mean(axis=0),
    )

    def verify(place: int) -> np.ndarray:
        query = int(queries[place])
        return verifier.rerank(similarities[place], gallery.sketch(query), gallery, query)

    return np.array(list(parallel_map(verify, range(len(queries)), "verifying")))


BEST = Method("best", BestSettings, Best)
