"""What an index file of any format gives to whoever reads it."""

import contextlib
from abc import ABC, abstractmethod
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from cbirbook.reranking import Sketch
from cbirbook.search.fits import Fit

FORMAT = 2


class Entry(NamedTuple):
    """A photo's file, as it was when it was indexed."""

    size: int
    mtime_ns: int
    digest: str


class Outdated(Exception):
    """A writer has since removed what was asked for."""


class Stored(ABC):
    """An open index file.

    Attributes
    ----------
    path : Path
    folder : Path
    fits : list of Fit
        The one that answers queries, and then any that is being built to take its place. There is
        none until the first vocabulary is learnt.
    """

    path: Path
    folder: Path
    fits: list[Fit]

    @abstractmethod
    def n_photos(self) -> int: ...

    @abstractmethod
    def photos(self) -> dict[str, Entry]:
        """Each by its path below `folder`. One that lies elsewhere has an absolute path."""

    @abstractmethod
    def contents(self, fit: Fit) -> dict[str, bool]:
        """The digest of each photo that a fit has encoded, and whether it was learnt with it."""

    @abstractmethod
    def codes(self, fit: Fit) -> Iterator[tuple[str, bytes]]:
        """Each digest, and its vector as `Fit.code_of` gave it."""

    @abstractmethod
    def sketch(self, fit: Fit, digest: str) -> Sketch | None: ...

    @abstractmethod
    def close(self) -> None: ...

    def snapshot(self) -> contextlib.AbstractContextManager[object]:
        """Bring `folder` and `fits` up to date, and keep all from changing within the block."""
        return contextlib.nullcontext()


def not_an_index(path: Path) -> ValueError:
    return ValueError(f"{path} is not a cbirbook index, or is damaged")


def damaged(path: Path, reason: object) -> ValueError:
    return ValueError(f"{path} is damaged ({reason}): delete it and index again")


def check_format(path: Path, version: int) -> None:
    if version > FORMAT:
        raise ValueError(f"{path} has the newer format {version}: upgrade cbirbook to open it")
