"""Verify a shortlist without being fooled by a watermark, a date stamp or an app's buttons."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from cbirbook.reranking.geometry import CHANCE, Matches, Sketch

#: A photo's keypoints are divided among so many rows, and as many columns, of cells.
GRID = 8
#: A stamp has at least this share of its inliers exactly in place.
EXACT_SHARE = 0.7
#: What is exact in this share of a photo's cells is a copy of the photo, and no stamp.
COPY_SHARE = 0.5
_TOLERANCE = 0.5  # pixels, in a photo of `_SIDE`; more in a larger one
_SIDE = 400
_MOST_STAMPS = 3
_PROPOSERS = 12


def count_unstamped(
    query: Sketch, others: Sequence[Sketch], map: Callable[..., Iterable[Any]] = map
) -> np.ndarray:
    """`count_inliers` with each of the others, leaving out the parts of the query that are stamps.

    Two shots of a scene differ a little in perspective. A stamp is pasted: it is upright, agrees
    to within a pixel, and covers a small part of both photos. What is a stamp in one pair is
    ignored in all, as it matches less exactly on some backgrounds.

    Parameters
    ----------
    query : Sketch
    others : list of Sketch
    map : callable
        Like the built-in one, which it may replace to use several cores.
    """

    def look(other: Sketch) -> tuple[Matches, Matches, set[int]]:
        matches = Matches.of(query, other)
        inliers = matches.inliers()
        return matches, inliers, _stamped_cells(matches, inliers, query, other)

    looked = list(map(look, others))
    stamped = set().union(*(cells for _, _, cells in looked))
    counts = []
    for matches, inliers, _ in looked:
        if stamped:
            inliers = _outside(stamped, matches, query).inliers()
        counts.append(inliers.n_places)
    return np.array(counts, int)


def _stamped_cells(matches: Matches, inliers: Matches, query: Sketch, other: Sketch) -> set[int]:
    """The query's cells that hold a stamp which the other photo has too."""
    tolerance = _TOLERANCE * max(1, float(query.frames[:, :2].max(initial=0)) / _SIDE)
    stamped: set[int] = set()
    for _ in range(_MOST_STAMPS):  # a bar at the top and one at the bottom may shift differently
        if inliers.n_places <= CHANCE:
            break
        exact = _exactly_in_place(inliers, tolerance)
        if exact.n_places < max(CHANCE, EXACT_SHARE * inliers.n_places):
            break
        if max(_coverage(exact.here, query), _coverage(exact.there, other)) >= COPY_SHARE:
            break
        stamped.update(_cells(exact.here, query).tolist())
        inliers = _outside(stamped, matches, query).inliers()
    return stamped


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


def _coverage(frames: np.ndarray, photo: Sketch) -> float:
    """The share of the photo's cells with a keypoint that hold one of these."""
    return len(np.unique(_cells(frames, photo))) / len(np.unique(_cells(photo.frames, photo)))


def _cells(frames: np.ndarray, photo: Sketch) -> np.ndarray:
    """The number of each point's cell. The grid spans the photo's keypoints."""
    everywhere = photo.frames[:, :2].astype(np.float32)
    corner, size = everywhere.min(axis=0), np.ptp(everywhere, axis=0) + 1
    column, row = (GRID * (frames[:, :2] - corner) / size).astype(int).T
    return GRID * row + column
