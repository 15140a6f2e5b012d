"""Sets of photos of one scene: each photo searches the others, and the matches are joined up."""

from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from cbirbook.parallel import parallel_map
from cbirbook.reranking.geometry import Matches
from cbirbook.reranking.shortlist import TRUSTED
from cbirbook.search.collection import Collection, Found
from cbirbook.search.hits import state_of

#: Each photo is linked to at most so many. A larger group is joined up through its members.
N_NEIGHBOURS = 20
#: In a copy, at least this share of the keypoints of the photo that has fewer are inliers.
COPY_SHARE = 0.15
#: And most lie this near to where a scale and a shift put them, as a share of their spread.
COPY_ERROR = 0.004

Link = tuple[int, int]


class Group(NamedTuple):
    """Photos of one scene or thing.

    Attributes
    ----------
    paths : list of Path
    copies : dict
        For each of them that is a copy of another, that other: the largest file of its copies.
    """

    paths: list[Path]
    copies: dict[Path, Path]


def find_groups(photos: Collection) -> list[Group]:
    """Those of two photos or more, the largest first."""
    first_with: dict[str, int] = {}
    for number, entry in enumerate(photos.entries):
        first_with.setdefault(entry.digest, number)
    copies = [(first_with[entry.digest], number) for number, entry in enumerate(photos.entries)]
    links = list(copies)
    distinct = list(first_with.values())
    searched = parallel_map(partial(_matches, photos, first_with), distinct, "grouping")
    matches_of = dict(zip(distinct, searched, strict=True))
    for number, matches in matches_of.items():
        # One false link would join two groups, so each photo must find the other.
        mutual = [other for other in matches if number in matches_of[other]]
        links += [(number, other) for other in mutual]
        copies += [(number, other) for other in mutual if matches[other]]
    paths = [photos.folder / name for name in photos.names]

    def worth(number: int) -> tuple[bool, int]:
        """A user may delete a copy, so its original must still be there."""
        entry = photos.entries[number]
        return state_of(paths[number], entry) == "unchanged", entry.size

    original_of = {}
    for numbers in _joined(copies, len(photos)):
        original = max(numbers, key=worth)
        for number in set(numbers) - {original}:
            original_of[paths[number]] = paths[original]
    groups = [[paths[number] for number in numbers] for numbers in _joined(links, len(photos))]
    return [
        Group(own, {path: original_of[path] for path in own if path in original_of})
        for own in groups
    ]


def _matches(photos: Collection, first_with: dict[str, int], number: int) -> dict[int, bool]:
    """The photos that match this one, each by the first of its digest, and whether it is a copy."""

    def is_copy(found: Found) -> bool:
        if found.inliers is None or len(found.inliers) < TRUSTED:
            return False
        n_points = min(len(photos.sketch(own).frames) for own in (number, found.number))
        return len(found.inliers) >= COPY_SHARE * n_points and _coincide(found.inliers)

    results = photos.search_by(number, N_NEIGHBOURS + 1)
    return {
        first_with[photos.entries[own.number].digest]: is_copy(own)
        for own in results
        if own.is_match
    }


def _coincide(inliers: Matches) -> bool:
    """Under a scale, a shift and quarter turns. A second shot differs a little in perspective."""
    start, end = (frames[:, :2] @ [1, 1j] for frames in (inliers.here, inliers.there))
    start, end = start - start.mean(), end - end.mean()
    fitted = np.vdot(start, end) / np.vdot(start, start)  # a point or a turn is a complex number
    quarter_turns = 1j ** round(np.angle(fitted) / (np.pi / 2))
    errors = np.abs(abs(fitted) * quarter_turns * start - end)
    return bool(np.median(errors) <= COPY_ERROR * end.std())


def _joined(links: Iterable[Link], n_photos: int) -> list[list[int]]:
    """The sets of two or more that links connect, the largest first."""
    ends = np.array(list(links), int).reshape(-1, 2).T
    graph = coo_array((np.ones(ends.shape[1]), tuple(ends)), shape=(n_photos, n_photos))
    _, labels = connected_components(graph, directed=False)
    members: dict[int, list[int]] = {}
    for number, label in enumerate(labels.tolist()):
        members.setdefault(label, []).append(number)
    return sorted((own for own in members.values() if len(own) > 1), key=len, reverse=True)
