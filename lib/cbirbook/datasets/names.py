"""What users call the images of a data set, in ground truth and beside their own vectors."""

import difflib
import os
import posixpath
import unicodedata
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

#: Follows a file's name where the box of a query is meant, and not the whole photo.
CROP = "#query"
_AMBIGUOUS = -1
_COMPARED = 2000  # names, in search of the nearest to a wrong one


class UnknownName(ValueError):
    """No image has that name."""


def names_of(paths: Sequence[Path], folder: Path) -> list[str]:
    """Each path below the folder. One that comes again is the box of a query, and is marked so."""
    start = os.path.join(folder, "")  # noqa: PTH118 - text is much quicker than `relative_to`
    seen: Counter[str] = Counter()
    names = []
    for path in paths:
        name = str(path).removeprefix(start).replace(os.sep, "/")
        names.append(name + {0: "", 1: CROP}.get(seen[name], f"{CROP}{seen[name]}"))
        seen[name] += 1
    return names


class Names:
    """Finds an image by its path below `folder`, or by its file's name where that is unique.

    The suffix may be left off, and the path may start higher up.
    """

    def __init__(self, names: Sequence[str], folder: Path) -> None:
        self._names = names
        self._exact = {name: number for number, name in enumerate(names)}
        self._full: dict[str, int] = {}
        self._short: dict[str, int] = {}
        for number, name in enumerate(map(_tidy, names)):
            _enter(self._full, name, number)
            for short in _shortened(name):
                _enter(self._short, short, number)
        parts = _tidy(str(folder)).split("/")
        self._starts = ["/".join([*parts[first:], ""]) for first in range(len(parts))]

    def find(self, name: str) -> int:
        """The image's number."""
        if name in self._exact:
            return self._exact[name]
        tidy = _tidy(name)
        for below in [tidy, *(tidy.removeprefix(start) for start in self._starts)]:
            number = self._full.get(below, self._short.get(below))
            if number == _AMBIGUOUS:
                first, second, *_ = self._sharing(below)
                raise ValueError(f"{name!r} could be {first} or {second}: write its whole path")
            if number is not None:
                return number
        raise UnknownName(f"there is no photo {name!r}{self._hint(tidy)}")

    def _sharing(self, short: str) -> list[str]:
        return [name for name in self._names if short in _shortened(_tidy(name))]

    def _hint(self, name: str) -> str:
        if len(self._names) > _COMPARED:
            return f": names look like {self._names[0]!r}"
        (nearest,) = difflib.get_close_matches(name, self._names, n=1, cutoff=0)
        return f": the nearest is {nearest!r}"


def _tidy(name: str) -> str:
    """Windows writes backslashes, and macOS may store é as two characters."""
    return posixpath.normpath(unicodedata.normalize("NFC", name).replace("\\", "/"))


def _shortened(name: str) -> set[str]:
    stem, _, suffix = name.rpartition(".")
    without_suffix = stem + "".join(suffix.partition("#")[1:])
    return {name, without_suffix, name.rpartition("/")[2], without_suffix.rpartition("/")[2]}


def _enter(table: dict[str, int], name: str, number: int) -> None:
    table[name] = _AMBIGUOUS if name in table else number
