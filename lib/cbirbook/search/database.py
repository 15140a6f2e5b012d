"""The SQLite file of format 2: its tables, its transactions, and its errors in a user's words.

It keeps SQLite's rollback journal. A write-ahead log would leave two more files beside it after a
kill, and does not work on a network drive.
"""

import contextlib
import json
import sqlite3
import threading
import zlib
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from cbirbook.search.stored import FORMAT, check_format, damaged, not_an_index

APPLICATION_ID = int.from_bytes(b"CBIR")
#: Readers and a writer take turns, and the longest turn is the loading of a large index.
PATIENCE_SECONDS = 120
#: A compact vector fits in one page, and so is read in one call.
_PAGE_BYTES = 8192

_SCHEMA = f"""
CREATE TABLE facts (name TEXT PRIMARY KEY, json TEXT NOT NULL);
CREATE TABLE photos (
    path BLOB PRIMARY KEY, size INT NOT NULL, mtime_ns INT NOT NULL, digest TEXT NOT NULL
) WITHOUT ROWID;
CREATE TABLE fits (id INTEGER PRIMARY KEY AUTOINCREMENT, is_complete INT NOT NULL);
CREATE TABLE parts (
    fit INT NOT NULL REFERENCES fits ON DELETE CASCADE, name TEXT NOT NULL,
    checksum INT NOT NULL, content BLOB NOT NULL, UNIQUE (fit, name)
);
CREATE TABLE contents (
    id INTEGER PRIMARY KEY, fit INT NOT NULL, digest TEXT NOT NULL, learnt INT NOT NULL,
    has_sketch INT NOT NULL DEFAULT 0, UNIQUE (fit, digest)
);
CREATE TABLE vectors (
    id INTEGER PRIMARY KEY REFERENCES contents ON DELETE CASCADE,
    checksum INT NOT NULL, content BLOB NOT NULL
);
CREATE TABLE sketches (
    id INTEGER PRIMARY KEY REFERENCES contents ON DELETE CASCADE,
    checksum INT NOT NULL, content BLOB NOT NULL
);
CREATE TABLE findings (path BLOB UNIQUE NOT NULL, checksum INT NOT NULL, content BLOB NOT NULL);
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = {FORMAT}
"""
_DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_ERROR, sqlite3.SQLITE_CONSTRAINT)


class NotSQLite(ValueError):
    """The file may still be an index of format 1."""


class Database:
    """One connection, which threads may share."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._lock = threading.RLock()
        with self._translating():
            self._connection = sqlite3.connect(
                f"{path.resolve().as_uri()}?mode=rw",  # read-only, if the file is
                uri=True,
                timeout=PATIENCE_SECONDS,
                isolation_level=None,
                check_same_thread=False,
            )
        try:
            # With the last, a dropped photo's bytes do not linger in a page that stays in use.
            for pragma in ("trusted_schema = OFF", "foreign_keys = ON", "secure_delete = FAST"):
                self.run(f"PRAGMA {pragma}")
            with self.reading():
                self._check()
        except BaseException:
            self.close()
            raise

    def _check(self) -> None:
        if self.is_empty():
            return
        if self.value("PRAGMA application_id") != APPLICATION_ID:
            raise not_an_index(self.path)
        check_format(self.path, self.value("PRAGMA user_version"))
        if self.path.stat().st_size % self.value("PRAGMA page_size"):
            raise damaged(self.path, "it is cut short")

    def is_empty(self) -> bool:
        """Whether it holds nothing at all, as when a first run was killed at its very start."""
        has_tables = self.value("SELECT count(*) FROM sqlite_master")
        n_bytes = self.value("PRAGMA page_count") * self.value("PRAGMA page_size")
        return not has_tables and self.path.stat().st_size == n_bytes

    def create_tables(self) -> None:
        """Unless it has them."""
        if self.value("PRAGMA application_id"):
            return
        self.run(f"PRAGMA page_size = {_PAGE_BYTES}")
        self.run("PRAGMA auto_vacuum = FULL")  # the file shrinks as photos leave it
        with self.writing():
            if not self.value("PRAGMA application_id"):  # another writer may have been quicker
                for statement in _SCHEMA.split(";"):
                    self.run(statement)

    def run(self, statement: str, *values: object) -> list[Any]:
        with self._lock, self._translating():
            return self._connection.execute(statement, values).fetchall()

    def run_each(self, statement: str, rows: Iterable[Sequence[object]]) -> None:
        with self._lock, self._translating():
            self._connection.executemany(statement, rows)

    def each(self, statement: str, *values: object) -> Iterator[Any]:
        """The rows one by one, for when they are too large to hold twice."""
        with self._translating():
            yield from self._connection.execute(statement, values)

    def value(self, statement: str, *values: object) -> Any:
        """The first column of the first row, or None."""
        rows = self.run(statement, *values)
        return rows[0][0] if rows else None

    def fact(self, name: str) -> Any:
        text = self.value("SELECT json FROM facts WHERE name = ?", name)
        try:
            return json.loads(text or "null")
        except ValueError as error:
            raise damaged(self.path, error) from None

    def set_fact(self, name: str, value: object) -> None:
        """None removes it."""
        if value is None:
            self.run("DELETE FROM facts WHERE name = ?", name)
        else:
            self.run("REPLACE INTO facts VALUES (?, ?)", name, json.dumps(value))

    def checked(self, checksum: int, content: bytes) -> bytes:
        """SQLite notices damage to its own structure, but not to a value."""
        if not isinstance(content, bytes) or zlib.crc32(content) != checksum:
            raise damaged(self.path, "a checksum is wrong")
        return content

    def reading(self) -> contextlib.AbstractContextManager[None]:
        return self._transaction("BEGIN")

    def writing(self) -> contextlib.AbstractContextManager[None]:
        return self._transaction("BEGIN IMMEDIATE")

    def close(self) -> None:
        self._connection.close()

    @contextlib.contextmanager
    def _transaction(self, begin: str) -> Iterator[None]:
        with self._lock, self._translating(), self._connection:  # the last commits, or rolls back
            if self._connection.in_transaction:  # Ctrl-C came as an earlier one began or ended
                self._connection.rollback()
            self._connection.execute(begin)
            yield

    @contextlib.contextmanager
    def _translating(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.ProgrammingError:
            raise ValueError(f"{self.path} has been closed") from None
        except sqlite3.DatabaseError as error:
            code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_CORRUPT) & 0xFF
            if code == sqlite3.SQLITE_NOTADB:
                raise NotSQLite(not_an_index(self.path)) from None
            if code in _DAMAGE:
                raise damaged(self.path, error) from error
            raise OSError(f"cannot use {self.path}: {error}") from error


def with_checksum(content: bytes) -> tuple[int, bytes]:
    """The last two columns of each table that holds bytes."""
    return zlib.crc32(content), content
