"""What a search returns, and whether its files are still what was indexed."""

from pathlib import Path
from typing import Literal, NamedTuple, Self

import numpy as np

from cbirbook.images import ImageError, Photo
from cbirbook.search.stored import Entry

State = Literal["unchanged", "changed", "missing"]


class _Pair(NamedTuple):
    path: Path
    score: float


class Hit(_Pair):
    """A photo that a search found. As a tuple, it is ``(path, score)``.

    Attributes
    ----------
    path : Path
    score : float
        Higher is more alike.
    match : bool
        Whether it shows the query's scene or thing, and not merely something like it.
    inliers : int, or None
        The places in it that agree with the query's under one mapping. None if the index has no
        `shortlist`.
    state : {"unchanged", "changed", "missing"}
        Of its file, since it was indexed. All else here is of the photo as it was then.
    """

    match: bool
    inliers: int | None
    state: State
    points: np.ndarray | None  # the inliers, in the picture that the method looked at

    def __new__(
        cls,
        path: Path,
        score: float,
        match: bool = False,
        inliers: int | None = None,
        state: State = "unchanged",
        points: np.ndarray | None = None,
    ) -> Self:
        hit = super().__new__(cls, path, score)
        hit.match, hit.inliers, hit.state, hit.points = match, inliers, state, points
        return hit

    def __repr__(self) -> str:
        evidence = f"match={self.match}, inliers={self.inliers}, state={self.state!r}"
        return f"Hit(path={self.path!r}, score={self.score}, {evidence})"


def state_of(path: Path, entry: Entry) -> State:
    """A file that was only touched or copied back is unchanged."""
    try:
        status = path.stat()
        if (status.st_size, status.st_mtime_ns) == entry[:2]:
            return "unchanged"
        is_same = status.st_size == entry.size and Photo(path).digest == entry.digest
    except (OSError, ImageError):
        return "missing"
    return "unchanged" if is_same else "changed"
