"""An index's vectors in memory, and the ranking of its photos for one query."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np

from cbirbook.reranking import Sketch, standard_scores
from cbirbook.reranking.geometry import Matches
from cbirbook.retrieval.ranking import Gallery, Ranking
from cbirbook.search.evidence import SAME, Evidence
from cbirbook.search.loading import load
from cbirbook.search.stored import Stored
from cbirbook.search.vectors import ByteVectors

Map = Callable[..., Iterable[Any]]

#: Among more photos, only those that a rough look finds likely are scored in full.
ALL_SCORED = 5000
#: So many are, for each tier; and as many more, drawn at random, which show what is usual.
N_LIKELY = 1000
_N_USUAL = 100

_NO_SKETCH = Sketch(np.zeros((0, 4), np.float16), np.zeros((0, 128), np.uint8))


class Found(NamedTuple):
    """A photo by its number, and the evidence for it. `inliers` is None if nothing is verified."""

    number: int
    score: float
    inliers: Matches | None
    is_match: bool


class Collection:
    """The photos that an index had when this was made. Their sketches stay in the file.

    Attributes
    ----------
    folder : Path
    fit : Fit
    names : list of str
    entries : list of Entry
    vectors : BitVectors or ByteVectors
    """

    def __init__(self, stored: Stored) -> None:
        self._stored = stored
        with stored.snapshot():
            if not stored.fits:
                raise ValueError(
                    f"{stored.path} cannot be searched until its vocabulary is learnt: "
                    "wait for `index`, or run it again if it was stopped"
                )
            self.folder, self.fit = stored.folder, stored.fits[0]
            photos, self.vectors = load(stored, self.fit)
        self.names, self.entries = list(photos), list(photos.values())

    def __len__(self) -> int:
        return len(self.names)

    def sketch(self, number: int) -> Sketch:
        """With no keypoints, for a photo that has been out of reach since sketches were asked for."""
        return self._stored.sketch(self.fit, self.entries[number].digest) or _NO_SKETCH

    def search_by(self, number: int, top: int) -> list[Found]:
        """`search` with what is stored of one of the photos."""
        vector = self.vectors.mean_of(np.array([number]))
        if not vector.any():
            return []
        sketch = self.sketch(number) if self.fit.encoder.needs_sketches() else None
        return self.search(vector, sketch, top, from_bits=self.fit.has_bits)

    def search(
        self,
        vector: np.ndarray,
        sketch: Sketch | None,
        top: int,
        map: Map = map,
        from_bits: bool = False,
    ) -> list[Found]:
        """The best photos for a query's vector and sketch. Blank ones are never among them."""
        if not len(self):
            return []
        numbers, sample = self._likely(vector, max(top, N_LIKELY), map)
        ranking = self._rank(vector, sketch, self._gallery(numbers, sample, map))
        order = np.argsort(-ranking.scores, kind="stable")[:top]
        places = order[np.isfinite(ranking.scores[order])].tolist()
        verified = dict(ranking.inliers)
        if ranking.verifier:  # expansion and the second tier reach past the shortlist
            others = [place for place in places if place not in verified]
            checked = ranking.verifier.inliers([self.sketch(numbers[place]) for place in others])
            verified.update(zip(others, checked, strict=True))

        closeness = self._closeness(vector, numbers[places])
        if from_bits:  # two vectors' signs agree by their angle, and not by its cosine
            closeness = np.sin(np.pi / 2 * closeness.clip(-1, 1))
        is_whitened = self.fit.encoder.ranker() is not None

        def found(place: int, close: float) -> Found:
            inliers = verified.get(place)
            n_places = None if inliers is None else inliers.n_places
            evidence = Evidence(n_places, ranking.similarities[place], close)
            is_match = bool(evidence.is_match(len(self), is_whitened))
            return Found(int(numbers[place]), float(ranking.scores[place]), inliers, is_match)

        return [found(*pair) for pair in zip(places, closeness, strict=True)]

    def _closeness(self, vector: np.ndarray, numbers: np.ndarray) -> np.ndarray:
        """For these photos: 0 for the usual product with the query, and 1 for its own."""
        usual = np.linspace(0, len(self) - 1, min(len(self), _N_USUAL)).astype(int)
        gallery = self._gallery(np.concatenate([usual, numbers]), None, map)
        products = gallery.products(vector[None], np.array(self.fit.ends))[0].sum(axis=0)
        others, own = np.split(products, [len(usual)])
        itself = vector @ vector
        others = others[np.isfinite(others) & (others < SAME * itself)]
        middle = np.median(others) if len(others) else 0
        return (own - middle) / (itself - middle)

    def _rank(self, vector: np.ndarray, sketch: Sketch | None, gallery: Gallery) -> Ranking:
        if ranker := self.fit.encoder.ranker():
            return ranker.rank(vector, sketch, gallery)
        (cosines,) = self._first_look(vector, gallery)
        usual = cosines if gallery.sample is None else cosines[gallery.sample]
        spread = usual[np.isfinite(usual)].std() if np.isfinite(usual).any() else 0
        return Ranking(cosines, standard_scores(cosines / (spread or 1), gallery.sample), {})

    def _first_look(self, vector: np.ndarray, gallery: Gallery) -> list[np.ndarray]:
        if ranker := self.fit.encoder.ranker():
            return ranker.first_look(vector, gallery)
        return [gallery.products(vector[None], np.array(self.fit.ends))[0, 0]]

    def _likely(
        self, vector: np.ndarray, n_likely: int, map: Map
    ) -> tuple[np.ndarray, np.ndarray | None]:
        """The photos to score in full, and the places among them of those that show what is usual."""
        everyone = np.arange(len(self))
        if not self.fit.has_bits or len(self) <= max(ALL_SCORED, n_likely):
            return everyone, None
        sample = np.sort(np.random.default_rng(0).choice(len(self), N_LIKELY, replace=False))
        rough = self._first_look(vector, self._gallery(everyone, sample, map, n_bits=1))
        best = [np.argpartition(-scores, n_likely)[:n_likely] for scores in rough]
        numbers = np.unique(np.concatenate([sample, *best]))
        return numbers, numbers.searchsorted(sample)

    def _gallery(
        self, numbers: np.ndarray, sample: np.ndarray | None, map: Map, **rounding: int
    ) -> Gallery:
        def products(queries: np.ndarray, ends: np.ndarray) -> np.ndarray:
            if isinstance(self.vectors, ByteVectors):
                return self.vectors.products(queries, numbers, ends)
            return self.vectors.products(queries, numbers, map=map, **rounding)

        return Gallery(
            products=products,
            mean_of=lambda places: self.vectors.mean_of(numbers[places]),
            sketch=lambda place: self.sketch(numbers[place]),
            map=map,
            sample=sample,
        )
