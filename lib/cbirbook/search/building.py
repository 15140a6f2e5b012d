"""Make an index of a folder, or bring one up to date."""

import contextlib
import os
import zipfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from cbirbook.files import replacing
from cbirbook.images import ImageError, Photo, find_files, is_image, left_out
from cbirbook.parallel import on_this_machine, parallel_map
from cbirbook.reranking import Sketch
from cbirbook.retrieval.cache import Cache
from cbirbook.retrieval.fingerprint import fingerprint
from cbirbook.retrieval.method import SearchEncoder
from cbirbook.retrieval.photos import Photos, Picture, training_photos
from cbirbook.retrieval.settings import Settings
from cbirbook.search import probe
from cbirbook.search.encoders import index_encoder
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
    notes : list of str
        Where the index is not what its method's name and settings suggest, and what it left out.
    n_left_out : int
        Files of kinds that are not read, such as camera RAW and videos.
    """

    n_photos: int
    n_added: int
    n_dropped: int
    learnt: bool
    skipped: list[str]
    notes: list[str] = field(default_factory=list)
    n_left_out: int = 0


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
        The method's settings. By default, those of the existing index. Changing one that is for
        querying encodes no photo again.
    """
    folder = Path(photos).expanduser().resolve()
    target = Path(out).expanduser()
    if not folder.is_dir():
        raise ValueError(f"{photos} is not a folder")
    if not target.exists():
        return _build(folder, target, None, method or "best", settings)
    with contextlib.closing(IndexFile(target)) as old:
        return _build(folder, target, old, method or old.method, settings)


def _build(
    folder: Path, target: Path, old: IndexFile | None, method: str, given: Mapping[str, object]
) -> Summary:
    same_method = old if old and old.method == method else None
    stored = same_method.encoder.settings.plain() if same_method else {}
    encoder = index_encoder(method, {**stored, **given})
    before = old.photos if old else []
    closed: list[OSError] = []
    files = find_files(folder, closed.append)
    entries, unreadable = _survey(folder, list(filter(is_image, files)), before)
    skipped = [*map(str, closed), *unreadable]
    itself = target.resolve()
    others = [path for path in files if not is_image(path) and path != itself]
    if len(entries) < 2:
        reason = f"an index needs two readable photos, and {folder} has {len(entries)}."
        raise ValueError(" ".join([reason, *skipped[:1], *left_out(others, folder)]))
    known = {entry["digest"] for entry in before if entry["learnt"]}
    outgrown = 2 * sum(entry["digest"] in known for entry in entries) <= len(entries)
    kept = same_method if not outgrown and _can_keep(same_method, encoder) else None
    for entry in entries:
        entry["learnt"] = kept is None or entry["digest"] in known
    # Learning passes over its photos several times, and the network should see each once.
    cache = Cache(only=["keypoints"], private=[] if kept else ["tokens"])
    photos = Photos([Photo(folder / entry["path"]) for entry in entries], cache)
    if kept:
        encoder.views = kept.encoder.views
    else:
        _learn(method, encoder, photos)
    notes = [*encoder.notes(), *_outdated(encoder.settings, given), *left_out(others, folder)]
    state = (folder, entries, encoder.settings)
    if kept is None or state != (kept.folder, kept.photos, kept.encoder.settings):
        with replacing(target) as file, zipfile.ZipFile(file, "w") as archive:
            writer = IndexWriter(archive)
            described = writer.described(method, encoder)
            writer.probes(probe.repeatable(encoder.views))
            notes += _write_photos(writer, encoder, photos, entries, kept)
            writer.manifest(folder=str(folder), photos=entries, encoder=described)
            if old:
                old.close()  # Windows does not replace an open file
    then = {(entry["path"], entry["digest"]) for entry in before}
    now = {(entry["path"], entry["digest"]) for entry in entries}
    return Summary(
        n_photos=len(entries),
        n_added=len(now - then),
        n_dropped=len(then - now),
        learnt=kept is None,
        skipped=skipped,
        notes=notes,
        n_left_out=len(others),
    )


def _outdated(settings: Settings, given: Mapping[str, object]) -> list[str]:
    """A note on the settings that an index has kept from an earlier release, if there are any."""
    values = settings.plain()
    kept = [
        f"{name}={value}"
        for name, value in settings.FORMERLY.items()
        if values[name] == value and name not in given
    ]
    if not kept:
        return []
    return [
        f"This index keeps {', '.join(kept)}, as in earlier releases. Today's defaults rank "
        "better: to get them, delete the index and make it again."
    ]


def _can_keep(old: IndexFile | None, encoder: SearchEncoder[Any]) -> bool:
    """Whether the stored vectors are those that it would make. A user's code may have changed."""
    if old is None or fingerprint(*encoder.code()) is None:
        return False
    return bool(old.encoder.settings.plain("fitting") == encoder.settings.plain("fitting"))


def _learn(method: str, encoder: SearchEncoder[Any], photos: Photos) -> None:
    """Fit a twin and take only its views, as those are all that the index will hold."""
    twin = index_encoder(method, encoder.settings.plain())
    twin.fit(photos.take(training_photos(len(photos), encoder.settings.seed)))
    encoder.views = twin.views
    first = photos[0]
    if not np.allclose(encoder.encode(first), twin.encode(first), atol=1e-4):
        raise ValueError(f"{method} learns something outside its views, which an index cannot hold")


def _survey(folder: Path, paths: list[Path], before: list[Entry]) -> tuple[list[Entry], list[str]]:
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

    found = list(parallel_map(look, paths, "checking photos"))
    skipped = [item for item in found if isinstance(item, str)]
    return [item for item in found if isinstance(item, dict)], skipped


def _write_photos(
    writer: IndexWriter,
    encoder: SearchEncoder[Any],
    photos: Photos,
    entries: list[Entry],
    old: IndexFile | None,
) -> list[str]:
    """Add each photo's vector and sketch, from `old` where it has them. Return any notes."""
    places = {entry["digest"]: number for number, entry in enumerate(old.photos)} if old else {}
    stored = {
        file: places[entry["digest"]]
        for file, entry in zip(photos.files, entries, strict=True)
        if entry["digest"] in places
    }
    needs_sketches = encoder.needs_sketches()
    tokens = encoder.tokens()
    stretches = []  # how much longer each new row is than its vector

    def prepare(pictures: Sequence[Picture]) -> None:
        if tokens:
            new = [picture for picture in pictures if picture.photo not in stored]
            tokens.prepare(list(map(encoder.shown, new)))

    def encode(picture: Picture) -> tuple[np.ndarray, float, Sketch | None]:
        place = stored.get(picture.photo)
        if old and place is not None:
            row, scale = old.rows[place], old.scales[place]
            if needs_sketches and old.has_sketches:
                return row, scale, old.sketch(place)
        else:
            encoded = encoder.encode(picture)
            vector = encoder.vector(encoded)
            row, scale = quantize(vector)
            if scale:
                stretches.append(np.linalg.norm(encoded) / np.linalg.norm(vector))
        return row, scale, Sketch.of(encoder.shown(picture).keypoints()) if needs_sketches else None

    rows, scales, written = [], [], set()
    with on_this_machine():
        results = photos.map(encode, "indexing", prepare if tokens else None)
    for entry, (row, scale, sketch) in zip(entries, results, strict=True):
        rows.append(row)
        scales.append(scale)
        if sketch is not None and entry["digest"] not in written:
            writer.sketch(entry["digest"], sketch)
            written.add(entry["digest"])
    writer.array("rows", np.array(rows))
    writer.array("scales", np.array(scales, np.float32))
    if stretches and max(stretches) > 1.01 * min(stretches):
        return [
            "These signatures differ in length. An index ranks by their cosine, unlike evaluate."
        ]
    return []
