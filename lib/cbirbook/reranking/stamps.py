"""Verify a shortlist without being fooled by a watermark, a date stamp or an app's buttons."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from cbirbook.reranking.geometry import CHANCE, Matches, Sketch

#: A photo's keypoints are divided among so many rows, and as many columns, of cells.
GRID = 8
#: A stamp has at least this share of its inliers exactly in place.
EXACT_SHARE = 0.7
#: What is exact in a square of so many cells a side is a piece of the picture, and no stamp.
BLOCK = 3
_TOLERANCE = 0.5  # pixels, in a photo of `_SIDE`; more in a larger one
_SIDE = 400
_MOST_STAMPS = 3
_PROPOSERS = 12


def count_unstamped(
    query: Sketch, others: Sequence[Sketch], map: Callable[..., Iterable[Any]] = map
) -> np.ndarray:
    """`count_inliers` with each of the others, leaving out the parts of the query that are stamps.

    Two shots of a scene differ a little in perspective. A stamp is pasted: it is upright, agrees
    to within a pixel, and is small or thin, unlike the overlap of two crops. What is a stamp in
    one pair is ignored in all, as it matches less exactly on some backgrounds.

    Parameters
    ----------
    query : Sketch
    others : list of Sketch
    map : callable
        Like the built-in one, which it may replace to use several cores.
    """
    return np.array([own.n_places for own in Verifier(query, map=map).inliers(others)], int)


@dataclass
class Verifier:
    """Checks photos against one query. A stamp that it has found stays left out of later checks."""

    query: Sketch
    skip_stamps: bool = True
    map: Callable[..., Iterable[Any]] = map
    stamped: set[int] = field(default_factory=set)

    def inliers(self, others: Sequence[Sketch]) -> list[Matches]:
        if not self.skip_stamps:
            return list(self.map(lambda other: Matches.of(self.query, other).inliers(), others))
        pairs = list(self.map(partial(_pair, self.query), others))
        self.stamped.update(*(pair.stamped for pair in pairs))
        return [self._unstamped(pair) for pair in pairs]

    def _unstamped(self, pair: "_Pair") -> Matches:
        if self.stamped and not pair.is_copy:
            return _outside(self.stamped, pair.matches, self.query).inliers()
        return pair.inliers


class _Pair(NamedTuple):
    matches: Matches
    inliers: Matches
    stamped: set[int]  # the query's cells that hold a stamp which the other photo has too
    is_copy: bool = False  # of the whole query, or of a part


def _pair(query: Sketch, other: Sketch) -> _Pair:
    matches = Matches.of(query, other)
    pair = _Pair(matches, matches.inliers(), set())
    tolerance = _TOLERANCE * max(1, float(query.frames[:, :2].max(initial=0)) / _SIDE)
    inliers = pair.inliers
    for _ in range(_MOST_STAMPS):  # a bar at the top and one at the bottom may shift differently
        if inliers.n_places <= CHANCE:
            break
        exact = _exactly_in_place(inliers, tolerance)
        if exact.n_places < max(CHANCE, EXACT_SHARE * inliers.n_places):
            break
        if _is_a_picture(exact.here, query) or _is_a_picture(exact.there, other):
            return pair._replace(inliers=inliers, is_copy=True)
        pair.stamped.update(_cells(exact.here, query).tolist())
        inliers = _outside(pair.stamped, matches, query).inliers()
    return pair


def _exactly_in_place(matches: Matches, tolerance: float) -> Matches:
    """The most that one scale and one shift explain, with no rotation. A point is complex.

    Each of the best matches proposes a shift alone, and each pair of them a scale as well.
    """
    start, end = (frames[:, :2] @ [1, 1j] for frames in (matches.here, matches.there))
    first, second = np.triu_indices(min(len(matches), _PROPOSERS))
    before = np.abs(start[first] - start[second])
    after = np.abs(end[first] - end[second])
    scales = np.divide(after, before, out=np.ones(len(first)), where=before > 0)
    shifts = (end[first] + end[second] - scales * (start[first] + start[second])) / 2
    is_exact = np.abs(scales[:, None] * start + shifts[:, None] - end) < tolerance
    return matches[is_exact[is_exact.sum(axis=1).argmax()]]


def _outside(cells: set[int], matches: Matches, query: Sketch) -> Matches:
    return matches[~np.isin(_cells(matches.here, query), list(cells))]


def _is_a_picture(frames: np.ndarray, photo: Sketch) -> bool:
    """Whether these keypoints fill a block of cells, or half of the photo. Text is thinner."""
    is_held = np.isin(np.arange(GRID * GRID), _cells(frames, photo)).reshape(GRID, GRID)
    blocks = sliding_window_view(is_held, (BLOCK, BLOCK)).sum(axis=(2, 3))
    n_with_keypoints = len(np.unique(_cells(photo.frames, photo)))
    return bool(blocks.max() > BLOCK * (BLOCK - 1) or 2 * is_held.sum() >= n_with_keypoints)


def _cells(frames: np.ndarray, photo: Sketch) -> np.ndarray:
    """The number of each point's cell. The grid spans the photo's keypoints."""
    everywhere = photo.frames[:, :2].astype(np.float32)
    corner, size = everywhere.min(axis=0), np.ptp(everywhere, axis=0) + 1
    column, row = (GRID * (frames[:, :2] - corner) / size).astype(int).T
    return GRID * row + column
