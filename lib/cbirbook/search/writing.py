"""Change an index of format 2, in steps that each leave it whole and are short enough to wait for."""

import contextlib
import io
import time
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np

from cbirbook.reranking import Sketch
from cbirbook.retrieval.cache import Arrays
from cbirbook.search import blobs
from cbirbook.search.database import with_checksum
from cbirbook.search.fits import Fit
from cbirbook.search.format2 import SqliteIndex
from cbirbook.search.lease import Lease
from cbirbook.search.stored import Entry

#: A kill loses at most the work of so long.
SAVE_SECONDS = 1.0
_MOST_UNSAVED = 1000
_DELETED_AT_ONCE = 200
_ID_OF_CONTENT = "(SELECT id FROM contents WHERE fit = ? AND digest = ?)"

#: A statement, and its values.
Step = tuple[str, *tuple[object, ...]]


class Content(NamedTuple):
    """What a fit makes of a photo. A part that is None stays as it is."""

    digest: str
    code: bytes | None
    sketch: Sketch | None
    learnt: bool = False


class Writer:
    """What is added is saved every second, and by `save`. All else is saved at once."""

    def __init__(self, index: SqliteIndex) -> None:
        self.database = index.database
        self.lease = Lease(index)
        self._unsaved: list[Step] = []
        self._saved_at = time.monotonic()

    def claim(self) -> None:
        """Become the one writer now, before any long work."""
        with self.lease.writing():
            pass

    def remember(self, wish: Mapping[str, object]) -> None:
        """What a first run was asked for, until a fit says so."""
        with self.lease.writing():
            self.database.set_fact("asked", wish)

    def set_photos(self, folder: Path, then: Mapping[str, Entry], now: Mapping[str, Entry]) -> None:
        """Write only what differs."""
        gone = [(blobs.of_name(name),) for name in then if name not in now]
        new = [(blobs.of_name(name), *own) for name, own in now.items() if then.get(name) != own]
        if gone or new or self.database.fact("folder") != str(folder):
            with self.lease.writing():
                self.database.set_fact("folder", str(folder))
                self.database.run_each("DELETE FROM photos WHERE path = ?", gone)
                self.database.run_each("REPLACE INTO photos VALUES (?, ?, ?, ?)", new)

    def add_fit(self, fit: Fit) -> None:
        """It gets its `id`, and answers queries once it is the only one."""
        parts = blobs.of_fit(fit)
        with self.lease.writing():
            self.database.run("INSERT INTO fits (is_complete) VALUES (?)", fit.is_complete)
            fit.id = self.database.value("SELECT last_insert_rowid()")
            self._put_parts(fit, parts)
            self.database.set_fact("asked", None)

    def rewrite_fit(self, fit: Fit) -> None:
        """After a change to its settings for querying."""
        with self.lease.writing():
            self.database.run("DELETE FROM parts WHERE fit = ?", fit.id)
            self._put_parts(fit, blobs.of_fit(fit))

    def remove_fit(self, fit: Fit) -> None:
        """Its vectors wait for `sweep`."""
        with self.lease.writing():
            self.database.run("DELETE FROM fits WHERE id = ?", fit.id)

    def complete(self, fit: Fit) -> None:
        """Make it the only fit, and drop the photos that it does not have."""
        with self.lease.writing():
            self.database.run("DELETE FROM fits WHERE id != ?", fit.id)
            self.database.run("UPDATE fits SET is_complete = 1")
            known = "SELECT digest FROM contents WHERE fit = ?"
            self.database.run(f"DELETE FROM photos WHERE digest NOT IN ({known})", fit.id)
        fit.is_complete = True

    def add_content(self, fit: Fit, content: Content) -> None:
        self._add(_steps_to_add(fit, content))

    def add_photo(self, fit: Fit, name: str, entry: Entry, content: Content) -> None:
        listing = ("REPLACE INTO photos VALUES (?, ?, ?, ?)", blobs.of_name(name), *entry)
        self._add([listing, *_steps_to_add(fit, content)])

    def add_findings(self, name: str, findings: Mapping[str, Arrays]) -> None:
        """Keep a training photo's keypoints and tokens, until `sweep`."""
        flat = {f"{key}/{part}": own[part] for key, own in findings.items() for part in own}
        file = io.BytesIO()
        np.savez(file, **flat)  # type: ignore[arg-type]
        row = (blobs.of_name(name), *with_checksum(file.getvalue()))
        self._add([("REPLACE INTO findings VALUES (?, ?, ?)", *row)])

    def findings(self, name: str) -> dict[str, Arrays]:
        select = "SELECT checksum, content FROM findings WHERE path = ?"
        found: dict[str, Arrays] = {}
        for row in self.database.run(select, blobs.of_name(name)):
            with np.load(io.BytesIO(self.database.checked(*row))) as arrays:
                for flat_name, values in arrays.items():
                    key, part = flat_name.split("/")
                    found.setdefault(key, {})[part] = values
        return found

    def save(self) -> None:
        unsaved, self._unsaved = self._unsaved, []
        if unsaved:
            with self.lease.writing():
                for step in unsaved:
                    self.database.run(*step)
        self._saved_at = time.monotonic()

    def sweep(self, n_in_use: int, keeps_sketches: bool) -> None:
        """Delete all that no search can reach. The photos have `n_in_use` different digests."""
        self.forget_findings()
        if self.database.value("SELECT count(*) FROM contents") > n_in_use:
            unlisted = "digest NOT IN (SELECT digest FROM photos)"
            self._delete("contents", f"fit NOT IN (SELECT id FROM fits) OR {unlisted}")
        if not keeps_sketches:
            if self.database.value("SELECT 1 FROM contents WHERE has_sketch LIMIT 1"):
                with self.lease.writing():
                    self.database.run("UPDATE contents SET has_sketch = 0")
            self._delete("sketches")

    def forget_findings(self) -> None:
        self._delete("findings")

    def abandon(self) -> None:
        """Delete the file."""
        self._unsaved.clear()
        self.lease.forget()
        self.database.close()
        self.database.path.resolve().unlink()

    def close(self) -> None:
        """Save what a run that was interrupted has done, if that can be."""
        with contextlib.suppress(OSError):
            self.save()
        self.lease.release()

    def _put_parts(self, fit: Fit, parts: Mapping[str, bytes]) -> None:
        rows = [(fit.id, name, *with_checksum(content)) for name, content in parts.items()]
        self.database.run_each("INSERT INTO parts VALUES (?, ?, ?, ?)", rows)

    def _add(self, steps: list[Step]) -> None:
        self._unsaved.extend(steps)  # in one go, so that Ctrl-C cannot leave half a photo to save
        is_late = time.monotonic() - self._saved_at >= SAVE_SECONDS
        if is_late or len(self._unsaved) >= _MOST_UNSAVED:
            self.save()

    def _delete(self, table: str, condition: str = "1") -> None:
        """From the end, where a page that is freed need not be filled with another."""
        select = f"SELECT rowid FROM {table} WHERE {condition}"
        rows = sorted(self.database.run(select), reverse=True)
        for start in range(0, len(rows), _DELETED_AT_ONCE):
            batch = rows[start : start + _DELETED_AT_ONCE]
            with self.lease.writing():
                self.database.run_each(f"DELETE FROM {table} WHERE rowid = ?", batch)


def _steps_to_add(fit: Fit, content: Content) -> list[Step]:
    key = (fit.id, content.digest)
    steps: list[Step] = []
    if content.code is not None:
        steps.append(
            ("INSERT OR IGNORE INTO contents VALUES (NULL, ?, ?, ?, 0)", *key, content.learnt)
        )
        insert = f"INSERT OR IGNORE INTO vectors VALUES ({_ID_OF_CONTENT}, ?, ?)"
        steps.append((insert, *key, *with_checksum(content.code)))
    if content.sketch is not None:
        insert = f"INSERT OR IGNORE INTO sketches VALUES ({_ID_OF_CONTENT}, ?, ?)"
        steps.append((insert, *key, *with_checksum(blobs.of_sketch(content.sketch))))
        # To ask the table of sketches would read a page for each photo.
        steps.append(("UPDATE contents SET has_sketch = 1 WHERE fit = ? AND digest = ?", *key))
    return steps
