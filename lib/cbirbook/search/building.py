"""Make an index of a folder, or bring one up to date."""

import contextlib
import os
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from cbirbook.experiments.extraction import keypoints
from cbirbook.files import replacing
from cbirbook.images import ImageError, Photo, find_files, is_image
from cbirbook.parallel import parallel_map
from cbirbook.reranking import Sketch
from cbirbook.search.encoder import Encoder, check_method, learn_encoder
from cbirbook.search.storage import IndexFile, IndexWriter
from cbirbook.search.vectors import quantize

Entry = dict[str, Any]


@dataclass(frozen=True)
class Summary:
    """What `build_index` did.

    Attributes
    ----------
    n_photos, n_added, n_dropped : int
    learnt : bool
        Whether the vocabulary was learnt, and so every photo encoded, in this run.
    skipped : list of str
        For each file that could not be read, a message that names it.
    """

    n_photos: int
    n_added: int
    n_dropped: int
    learnt: bool
    skipped: list[str]


def build_index(
    photos: str | os.PathLike[str],
    out: str | os.PathLike[str],
    /,
    method: str | None = None,
    **settings: object,
) -> Summary:
    """Index a folder tree into the file `out`, which is replaced whole or not at all.

    If `out` is already an index, only new photos are encoded, until they are as many as those that
    its vocabulary was learnt with. Any other file there is left alone, with an error.

    Parameters
    ----------
    photos, out : path-like
    method : str, optional
        By default, that of the existing index, or else "best".
    **settings
        The method's settings. By default, those of the existing index.
    """
    folder, target = Path(photos).expanduser().resolve(), Path(out).expanduser()
    if not folder.is_dir():
        raise ValueError(f"{photos} is not a folder")
    with contextlib.ExitStack() as stack:
        old = (
            stack.enter_context(contextlib.closing(IndexFile(target))) if target.exists() else None
        )
        method = method or (old.encoder.method if old else "best")
        checked = check_method(method, settings)
        stored = old.encoder.settings if old and old.encoder.method == method else {}
        checked = checked | stored | {name: checked[name] for name in settings}
        before = old.photos if old else []
        entries, skipped = _survey(folder, before)
        if len(entries) < 2:
            raise ValueError(
                " ".join(
                    [
                        f"an index needs two readable photos, and {folder} has {len(entries)}.",
                        *skipped[:1],
                    ]
                )
            )
        known = {entry["digest"] for entry in before if entry["learnt"]}
        outgrown = 2 * sum(entry["digest"] in known for entry in entries) <= len(entries)
        kept = old if checked == stored and not outgrown else None
        for entry in entries:
            entry["learnt"] = kept is None or entry["digest"] in known
        if kept is None or (kept.folder, kept.photos) != (folder, entries):
            with replacing(target) as file, zipfile.ZipFile(file, "w") as archive:
                sources = [Photo(folder / entry["path"]) for entry in entries]
                encoder = kept.encoder if kept else learn_encoder(sources, method, checked)
                writer = IndexWriter(archive)
                _write_photos(writer, encoder, sources, entries, kept)
                writer.manifest(encoder, folder=str(folder), photos=entries)
    then, now = (
        {(entry["path"], entry["digest"]) for entry in listed} for listed in (before, entries)
    )
    return Summary(len(entries), len(now - then), len(then - now), kept is None, skipped)


def _survey(folder: Path, before: list[Entry]) -> tuple[list[Entry], list[str]]:
    """An entry for each readable photo, and a message for each other. Unchanged files go unread."""
    digests = {
        (entry["path"], entry["size"], entry["mtime_ns"]): entry["digest"] for entry in before
    }
    readable = set(digests.values())

    def look(path: Path) -> Entry | str:
        try:
            if not path.is_file():
                return f"cannot read {path}: not a file"
            status, name = path.stat(), path.relative_to(folder).as_posix()
            digest = digests.get((name, status.st_size, status.st_mtime_ns)) or Photo(path).digest
            if digest not in readable:
                Photo(path).read()
        except (ImageError, OSError) as error:
            return str(error)
        return {
            "path": name,
            "size": status.st_size,
            "mtime_ns": status.st_mtime_ns,
            "digest": digest,
        }

    closed: list[OSError] = []
    paths = list(filter(is_image, find_files(folder, closed.append)))
    found = list(parallel_map(look, paths, "checking photos"))
    skipped = [*map(str, closed), *(item for item in found if isinstance(item, str))]
    return [item for item in found if isinstance(item, dict)], skipped


def _write_photos(
    writer: IndexWriter,
    encoder: Encoder,
    photos: list[Photo],
    entries: list[Entry],
    old: IndexFile | None,
) -> None:
    stored = {entry["digest"]: number for number, entry in enumerate(old.photos)} if old else {}

    def encode(number: int) -> tuple[np.ndarray, float, Sketch | None]:
        if old and (place := stored.get(entries[number]["digest"])) is not None:
            return (
                old.rows[place],
                old.scales[place],
                old.sketch(place) if encoder.verifies else None,
            )
        points = keypoints(photos[number]) if encoder.needs_keypoints else None
        sketch = Sketch.of(points) if encoder.verifies and points is not None else None
        return *quantize(encoder.encode(photos[number].read(), points)), sketch

    rows, scales, written = [], [], set()
    for number, (row, scale, sketch) in enumerate(
        parallel_map(encode, range(len(photos)), "indexing")
    ):
        rows.append(row)
        scales.append(scale)
        if sketch is not None and (digest := entries[number]["digest"]) not in written:
            writer.sketch(digest, sketch)
            written.add(digest)
    writer.array("rows", np.array(rows))
    writer.array("scales", np.array(scales, np.float32))
