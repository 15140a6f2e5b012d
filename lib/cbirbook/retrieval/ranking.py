"""From a query's whitened views to its scores, alike for photos in memory and in an index."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from cbirbook.reranking import Sketch, Whitening, fuse, in_two_tiers, rerank
from cbirbook.reranking.geometry import Matches
from cbirbook.reranking.stamps import Verifier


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
    sample : ndarray of int, optional
        The photos that show what is usual, if the others were picked for this query.
    """

    products: Callable[[np.ndarray, np.ndarray], np.ndarray]
    mean_of: Callable[[np.ndarray], np.ndarray]
    sketch: Callable[[int], Sketch]
    map: Callable[..., Iterable[Any]] = map
    sample: np.ndarray | None = None


class Ranking(NamedTuple):
    """Each photo's score, and the evidence for it.

    Attributes
    ----------
    scores : ndarray of shape (n_photos,)
    similarities : ndarray of shape (n_photos,)
        To the query alone, before verification and expansion.
    inliers : dict
        For each photo of the shortlist.
    verifier : Verifier, or None
        For checking other photos.
    """

    scores: np.ndarray
    similarities: np.ndarray
    inliers: dict[int, Matches]
    verifier: Verifier | None = None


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
        return self.rank(vector, sketch, gallery, itself).scores

    def rank(
        self, vector: np.ndarray, sketch: Sketch | None, gallery: Gallery, itself: int | None = None
    ) -> Ranking:
        """`scores`, with their evidence."""
        whitened, *broad = self.first_look(vector, gallery)
        close = self._verified(whitened, sketch, gallery, itself)
        if self.standout is None:
            return close
        standouts = np.flatnonzero(close.scores > self.standout)
        standouts = standouts[standouts != itself]
        if self.expand and len(standouts):
            broad += self._similarities(gallery, self._restored(gallery.mean_of(standouts)))
        scores = in_two_tiers(close.scores, np.mean(broad, axis=0), self.standout)
        if itself is not None:
            scores[itself] = scores.max() + 1
        return close._replace(scores=scores)

    def first_look(self, vector: np.ndarray, gallery: Gallery) -> list[np.ndarray]:
        """The similarities that each tier starts from."""
        if self.standout is None:
            return self._similarities(gallery, vector)
        return self._similarities(gallery, vector, self._restored(vector))

    def _verified(
        self, similarities: np.ndarray, sketch: Sketch | None, gallery: Gallery, itself: int | None
    ) -> Ranking:
        inliers: dict[int, Matches] = {}
        if sketch is None:
            return Ranking(similarities, similarities, inliers)
        verifier = Verifier(sketch, self.skip_stamps, gallery.map)

        def inliers_with(numbers: np.ndarray) -> np.ndarray:
            found = verifier.inliers([gallery.sketch(number) for number in numbers.tolist()])
            inliers.update(zip(numbers.tolist(), found, strict=True))
            return np.array([own.n_places for own in found], int)

        def similarities_of(numbers: np.ndarray) -> np.ndarray:
            (theirs,) = self._similarities(gallery, gallery.mean_of(numbers))
            return self.expand_weight * theirs

        scores = rerank(
            similarities, inliers_with, similarities_of, self.shortlist, self.expand, itself
        )
        return Ranking(scores, similarities, inliers, verifier)

    def _similarities(self, gallery: Gallery, *vectors: np.ndarray) -> list[np.ndarray]:
        """Several vectors share one pass over the photos."""
        products = gallery.products(np.array(vectors, np.float32), self.ends)
        if not self.rescale:
            return [own.sum(axis=0, dtype=np.float64) for own in products]
        # Joining the views shortened each, so that a whole product is their mean.
        return [fuse(len(own) * own, self.weights, gallery.sample) for own in products]

    def _restored(self, vector: np.ndarray) -> np.ndarray:
        blocks = zip(self.whitenings, np.split(vector, self.ends[:-1]), strict=True)
        return np.concatenate([whitening.restore(block) for whitening, block in blocks])

    @property
    def ends(self) -> np.ndarray:
        """The column at which each view ends."""
        return np.cumsum([whitening.n_features_in_ for whitening in self.whitenings])
