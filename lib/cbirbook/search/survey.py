"""Hold a folder against its index: what is new, what has moved, and what is gone or out of reach."""

import os
import stat
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import NamedTuple

from cbirbook.images import ImageError, Photo, is_image
from cbirbook.images.finding import find_names
from cbirbook.parallel import parallel_map
from cbirbook.search.stored import Entry, Stored

_ALWAYS_FEW, _ALWAYS_MANY, _SHARE_THAT_IS_MANY = 3, 100, 0.1


class File(NamedTuple):
    """A photo in the folder, by its path below it."""

    name: str
    size: int
    mtime_ns: int


@dataclass
class Survey:
    """What a run has to do.

    Attributes
    ----------
    folder : Path
    files : list of File
    entries : dict
        What the index is to list before any photo is read. A changed file keeps its old entry.
    known : set of str
        The files whose entry is right.
    kept : list of str
        The entries that have no file, and stay.
    others : list of Path
        The files that are not photos.
    skipped, notes : list of str
    """

    folder: Path
    files: list[File] = field(default_factory=list)
    entries: dict[str, Entry] = field(default_factory=dict)
    known: set[str] = field(default_factory=set)
    kept: list[str] = field(default_factory=list)
    others: list[Path] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def is_many(n_lost: int, n_photos: int) -> bool:
    """Whether to drop so many of an index's photos takes the user's word."""
    return n_lost > max(_ALWAYS_FEW, min(_ALWAYS_MANY, _SHARE_THAT_IS_MANY * n_photos))


def survey(
    folder: Path, target: Path, old: Stored | None, before: Mapping[str, Entry], drop_missing: bool
) -> Survey:
    """`before` is the photos of `old`, the index in the file `target`. Nothing is written."""
    found = Survey(folder)
    unread = _list(found, target)
    _recognise(found, before)
    if old is None or not before:
        return found
    present = {entry.digest for entry in found.entries.values()}
    if old.folder != folder:
        before = _from_another_folder(old, before, folder, present)
    listed = {file.name for file in found.files}
    moved = {
        own.digest for name, own in found.entries.items() if _digest(before, name) != own.digest
    }
    absent = []
    for name, entry in before.items():
        if name in listed:
            found.entries.setdefault(name, entry)
        elif not drop_missing and entry.digest not in moved:
            absent.append(name)
    away = _out_of_reach(folder, absent, unread)
    gone = [name for name in absent if name not in away and before[name].digest not in present]
    _keep(found, before, sorted(away), "out of reach, as on a drive that is not mounted")
    if is_many(len(gone), len(before)):
        _keep(found, before, gone, "gone from the folder, and too many to drop unasked")
    return found


def _digest(entries: Mapping[str, Entry], name: str) -> str | None:
    return entries[name].digest if name in entries else None


def _list(found: Survey, target: Path) -> set[Path]:
    """Fill in the files, and return the paths that could not be looked into."""
    errors: list[OSError] = []
    itself = {target.resolve(), Path(f"{target.resolve()}-journal")}
    for name in find_names(found.folder, errors.append):
        if not is_image(name):
            found.others.append(found.folder / name)
            continue
        try:
            status = os.stat(f"{found.folder}/{name}")  # noqa: PTH116 - a Path would be slow
        except OSError as error:
            errors.append(error)
            continue
        if stat.S_ISREG(status.st_mode):
            found.files.append(File(name, status.st_size, status.st_mtime_ns))
        else:
            found.skipped.append(f"cannot read {found.folder / name}: not a file")
    found.others = [path for path in found.others if path not in itself]
    found.skipped += [f"cannot read {error.filename}: {error.strerror}" for error in errors]
    return {Path(error.filename) for error in errors}


def _recognise(found: Survey, before: Mapping[str, Entry]) -> None:
    """An unchanged file goes unread. So does one of a new size, which cannot be a known photo."""
    sizes = {entry.size for entry in before.values()}
    digests = {entry.digest for entry in before.values()}
    doubtful = []
    for file in found.files:
        entry = before.get(file.name)
        if entry and entry[:2] == file[1:]:
            found.entries[file.name] = entry
        elif file.size in sizes:
            doubtful.append(file)

    def digest_of(file: File) -> str | None:
        try:
            return Photo(found.folder / file.name).digest
        except ImageError:
            return None  # reading it will name it

    if doubtful:
        hashed = parallel_map(digest_of, doubtful, "following photos")
        for file, digest in zip(doubtful, hashed, strict=True):
            if digest and digest in digests:
                found.entries[file.name] = Entry(file.size, file.mtime_ns, digest)
    found.known = set(found.entries)


def _from_another_folder(
    old: Stored, before: Mapping[str, Entry], folder: Path, present: set[str]
) -> Mapping[str, Entry]:
    """The old entries, named so that each still leads to where its photo was last seen."""
    still_exists = old.folder.exists()
    if still_exists and not present:
        raise ValueError(
            f"{old.path} is the index of {old.folder}, and {folder} has none of its photos: "
            "choose another --out, or delete that index first"
        )
    if present and not still_exists:  # the folder has moved, and all in it
        return before
    renamed = {}
    for name, entry in before.items():
        path = old.folder / name
        renamed[(path.relative_to(folder) if folder in path.parents else path).as_posix()] = entry
    return renamed


def _out_of_reach(folder: Path, absent: list[str], unread: set[Path]) -> set[str]:
    """Those behind a dead link, a closed folder, or an empty one that held several.

    A drive that is not mounted leaves such an empty folder.
    """
    exists = cache(os.path.lexists)
    ends = {}
    for name in absent:
        path = folder / name
        ends[name] = next((part for part in (path, *path.parents) if exists(part)), path)
    n_below = Counter(ends.values())

    @cache
    def hides(end: Path) -> bool:
        if end in unread or unread.intersection(end.parents):
            return True
        try:
            return stat.S_ISDIR(end.stat().st_mode) and not any(end.iterdir()) and n_below[end] > 1
        except OSError:
            return True

    return {name for name, end in ends.items() if hides(end)}


def _keep(found: Survey, before: Mapping[str, Entry], names: list[str], why: str) -> None:
    if not names:
        return
    found.entries |= {name: before[name] for name in names}
    found.kept += names
    found.notes.append(
        f"Photos kept though {why}: {len(names):,}, such as {found.folder / min(names)}. "
        "To drop them, add --drop-missing."
    )
