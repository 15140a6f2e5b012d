"""The shape of `best`, `dinov2` and `hybrid`: whitened views, joined anew for each query."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import TypeVar

import numpy as np

from cbirbook.features import sift
from cbirbook.images import MAX_SIDE
from cbirbook.parallel import parallel_map
from cbirbook.reranking import Sketch, Whitening
from cbirbook.reranking.geometry import MAX_POINTS
from cbirbook.retrieval import views
from cbirbook.retrieval.cache import Cache
from cbirbook.retrieval.method import Distances, SearchSettings
from cbirbook.retrieval.multiview import MultiView
from cbirbook.retrieval.photos import Detector, Feature, Photos, Picture
from cbirbook.retrieval.ranking import Gallery, Ranker
from cbirbook.retrieval.settings import Positive, Whole, fitting, querying

AXES_MEANING = "leading principal axes to shrink in each view; at most one for ten photos"
SHORTLIST_MEANING = "the most similar photos, whose geometry is verified"
_SKETCH_BYTES = MAX_POINTS * (8 + 128)
_SKETCHES_IN_MEMORY = 2000


@dataclass(frozen=True)
class FusedSettings(SearchSettings):
    trim: bool = fitting(True, "look only inside the frame of a screenshot or a letterbox")
    n_axes: Whole = fitting(16, AXES_MEANING)
    balance: bool = fitting(
        True, "put the views' similarities on one scale; `rescale` and `standout` need it"
    )
    rescale: bool = querying(True, "set each view's scale anew for each query, and weigh them")
    standout: Positive | None = querying(
        4.0, "photos that score less are ordered with no axis shrunk; with `none`, no photo is"
    )
    shortlist: Whole = querying(30, SHORTLIST_MEANING)
    skip_stamps: bool = querying(True, "a shared watermark or date stamp verifies nothing")
    expand: bool = querying(True, "also search with the photos that were verified, or stand out")
    expand_weight: Positive = querying(0.5, "what the verified photos count for, beside the query")


Fusing = TypeVar("Fusing", bound=FusedSettings)


class Fused(MultiView[Fusing]):
    embeds = True

    def weight(self, feature: Feature) -> float:
        """What the view of this feature counts for."""
        return 1

    def longest_side(self) -> int:
        """The longest side at which it looks at a picture."""
        return MAX_SIDE

    def shown(self, picture: Picture) -> Picture:
        return picture.shown(self.settings.trim, self.longest_side())

    def all_shown(self, photos: Photos) -> Photos:
        return photos.shown(self.settings.trim, self.longest_side())

    def detector(self) -> Detector | None:
        """Geometry is verified on SIFT's keypoints, whatever the views describe."""
        return sift if self.settings.shortlist else super().detector()

    def learn_embedding(self, signatures: np.ndarray, cache: Cache) -> Whitening:
        return Whitening(**self.settings.taken_by(Whitening)).fit(signatures)

    def fit_transform(self, photos: Photos, training: np.ndarray, labels: object) -> np.ndarray:
        """The signatures come from the cache, so only the whitenings are kept, for `distances`."""
        photos = self.all_shown(photos)
        self._whitenings = {}
        blocks = []
        for recipe in self.recipes():
            table = views.signatures(photos, recipe, training)
            whitening = self.learn_embedding(table[training], photos.cache)
            self._whitenings[recipe.feature] = whitening
            blocks.append(whitening.transform(table))
        return self.join(blocks)

    def join(self, blocks: Sequence[np.ndarray]) -> np.ndarray:
        """Side by side, so that a product of two rows is the views' mean similarity."""
        rows = np.hstack(blocks)
        rows /= np.float32(np.sqrt(len(blocks)))
        return rows

    def vector(self, row: np.ndarray) -> np.ndarray:
        return row

    def needs_sketches(self) -> bool:
        return self.settings.shortlist > 0

    def ranker(self) -> Ranker | None:
        return self._ranker({view.feature: view.embedding for view in self.views})

    def distances(self, rows: np.ndarray, photos: Photos, candidates: np.ndarray) -> Distances:
        ranker = self._ranker(self._whitenings)
        self.details["other_bytes"] = _SKETCH_BYTES if ranker.shortlist else 0
        photos = self.all_shown(photos) if ranker.shortlist else photos
        is_blank = np.logical_not(rows.any(axis=1))
        # Only candidates are verified or trusted: on a train/test split, no query helps another.
        is_ranked = ~is_blank & np.isin(np.arange(len(rows)), candidates)
        gallery = Gallery(
            products=partial(_products, rows, is_ranked),
            mean_of=lambda numbers: rows[numbers].mean(axis=0),
            sketch=lru_cache(_SKETCHES_IN_MEMORY)(lambda n: Sketch.of(photos[n].keypoints())),
        )

        def from_query(query: int) -> np.ndarray:
            if is_blank[query]:
                return np.full(len(rows), np.inf)
            sketch = gallery.sketch(query) if ranker.shortlist else None
            return -ranker.scores(rows[query], sketch, gallery, query)

        return lambda queries: np.array(list(parallel_map(from_query, queries.tolist(), "ranking")))

    def _ranker(self, whitenings: dict[Feature, Whitening]) -> Ranker:
        steps = self.settings.taken_by(Ranker)
        if not self.settings.balance:  # both count in standard deviations
            steps |= {"rescale": False, "standout": None}
        return Ranker(list(whitenings.values()), list(map(self.weight, whitenings)), **steps)


def _products(
    rows: np.ndarray, is_ranked: np.ndarray, vectors: np.ndarray, ends: np.ndarray
) -> np.ndarray:
    blocks = zip(np.hsplit(rows, ends[:-1]), np.hsplit(vectors, ends[:-1]), strict=True)
    products = [[block @ query for query in queries] for block, queries in blocks]
    return np.where(is_ranked, np.swapaxes(products, 0, 1), -np.inf)
