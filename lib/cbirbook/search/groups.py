"""Sets of photos of one scene: each photo searches the others, and the matches are joined up."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from cbirbook.parallel import parallel_map
from cbirbook.search.collection import Collection, Found

#: Each photo is linked to at most so many. A larger group is joined up through its members.
N_NEIGHBOURS = 20
#: In a copy, this share of the keypoints of the photo that has fewer is in place.
COPY_SHARE = 0.15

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
    searched = parallel_map(lambda number: _matches(photos, number), distinct, "grouping")
    for number, matches in zip(distinct, searched, strict=True):
        links += [(number, other) for other in matches]
        copies += [(number, other) for other, is_copy in matches.items() if is_copy]
    original: dict[int, int] = {}
    for numbers in _joined(copies, len(photos)):
        largest = max(numbers, key=lambda number: photos.entries[number].size)
        original |= {number: largest for number in numbers if number != largest}
    paths = [photos.folder / name for name in photos.names]
    return [
        Group(
            [paths[n] for n in numbers],
            {paths[n]: paths[original[n]] for n in numbers if n in original},
        )
        for numbers in _joined(links, len(photos))
    ]


def _matches(photos: Collection, number: int) -> dict[int, bool]:
    """The photos that match this one, and whether each is a copy."""
    vector = photos.vectors.mean_of(np.array([number]))
    if not vector.any():
        return {}
    sketch = photos.sketch(number) if photos.fit.encoder.needs_sketches() else None

    def is_copy(found: Found) -> bool:
        if sketch is None or found.overlap is None or not found.overlap.is_exact:
            return False
        n_points = min(len(sketch.frames), len(photos.sketch(found.number).frames))
        return len(found.overlap.inliers) >= COPY_SHARE * n_points

    results = photos.search(vector, sketch, N_NEIGHBOURS + 1)
    return {own.number: is_copy(own) for own in results if own.is_match and own.number != number}


def _joined(links: Iterable[Link], n_photos: int) -> list[list[int]]:
    """The sets of two or more that links connect, the largest first."""
    ends = np.array(list(links), int).reshape(-1, 2).T
    graph = coo_array((np.ones(ends.shape[1]), tuple(ends)), shape=(n_photos, n_photos))
    _, labels = connected_components(graph, directed=False)
    members: dict[int, list[int]] = {}
    for number, label in enumerate(labels.tolist()):
        members.setdefault(label, []).append(number)
    return sorted((own for own in members.values() if len(own) > 1), key=len, reverse=True)
