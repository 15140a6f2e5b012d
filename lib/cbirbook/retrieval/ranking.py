"""From a query's whitened views to its scores, alike for photos in memory and in an index."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from cbirbook.reranking import (
    Sketch,
    Whitening,
    count_inliers,
    count_unstamped,
    fuse,
    in_two_tiers,
    rerank,
)


class Gallery(NamedTuple):
    """What may be asked of the photos that are searched.

    Attributes
    ----------
    products : callable
        From k vectors and the columns at which the views end, to each view's products with each
        photo: shape (k, n_views, n_photos), with −inf for a photo that is not ranked.
    mean_of : callable
        From photos' numbers to the mean of their vectors.
    sketch : callable
    map : callable
        Parallel, where the queries are not.
    """

    products: Callable[[np.ndarray, np.ndarray], np.ndarray]
    mean_of: Callable[[np.ndarray], np.ndarray]
    sketch: Callable[[int], Sketch]
    map: Callable[..., Iterable[Any]] = map


@dataclass(frozen=True)
class Ranker:
    """Each view's whitening and weight, and then the settings of `best` that have these names."""

    whitenings: Sequence[Whitening]
    weights: Sequence[float]
    rescale: bool
    standout: float | None
    shortlist: int
    skip_stamps: bool
    expand: bool
    expand_weight: float

    def scores(
        self, vector: np.ndarray, sketch: Sketch | None, gallery: Gallery, itself: int | None = None
    ) -> np.ndarray:
        """Higher is better. A query that is one of the photos, `itself`, comes first."""
        if self.standout is None:
            (whitened,) = self._products(gallery, vector)
            return self._verified(whitened, sketch, gallery, itself)
        whitened, restored = self._products(gallery, vector, self._restored(vector))
        close = self._verified(whitened, sketch, gallery, itself)
        broad = self._joined(restored)
        standouts = np.flatnonzero(close > self.standout)
        standouts = standouts[standouts != itself]
        if self.expand and len(standouts):
            (theirs,) = self._products(gallery, self._restored(gallery.mean_of(standouts)))
            broad = (broad + self._joined(theirs)) / 2
        scores = in_two_tiers(close, broad, self.standout)
        if itself is not None:
            scores[itself] = scores.max() + 1
        return scores

    def _verified(
        self, products: np.ndarray, sketch: Sketch | None, gallery: Gallery, itself: int | None
    ) -> np.ndarray:
        similarities = self._joined(products)
        if sketch is None:
            return similarities

        def inliers_with(numbers: np.ndarray) -> np.ndarray:
            others = [gallery.sketch(number) for number in numbers.tolist()]
            if self.skip_stamps:
                return count_unstamped(sketch, others, gallery.map)
            return np.array(list(gallery.map(lambda other: count_inliers(sketch, other), others)))

        def similarities_of(numbers: np.ndarray) -> np.ndarray:
            (theirs,) = self._products(gallery, gallery.mean_of(numbers))
            return self.expand_weight * self._joined(theirs)

        return rerank(
            similarities, inliers_with, similarities_of, self.shortlist, self.expand, itself
        )

    def _joined(self, products: np.ndarray) -> np.ndarray:
        if not self.rescale:
            return products.sum(axis=0, dtype=np.float64)
        # Joining the views shortened each, so that a whole product is their mean.
        return fuse(len(products) * products, self.weights)

    def _products(self, gallery: Gallery, *vectors: np.ndarray) -> np.ndarray:
        """Several vectors share one pass over the photos."""
        return gallery.products(np.array(vectors, np.float32), self._ends)

    def _restored(self, vector: np.ndarray) -> np.ndarray:
        blocks = zip(self.whitenings, np.split(vector, self._ends[:-1]), strict=True)
        return np.concatenate([whitening.restore(block) for whitening, block in blocks])

    @property
    def _ends(self) -> np.ndarray:
        return np.cumsum([whitening.n_features_in_ for whitening in self.whitenings])
