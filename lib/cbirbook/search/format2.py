"""Read an index of format 2, or open a file of whichever format it has."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

from cbirbook.reranking import Sketch
from cbirbook.search import blobs, state
from cbirbook.search.database import Database, NotSQLite
from cbirbook.search.fits import Fit
from cbirbook.search.format1 import ZipIndex
from cbirbook.search.stored import Entry, Outdated, Stored, damaged, not_an_index


def open_index(path: Path) -> Stored:
    """An empty file passes for an index that has nothing yet."""
    path.stat()  # says what is wrong with a path, as SQLite does not
    if not path.is_file():
        raise not_an_index(path)
    try:
        database = Database(path)
    except NotSQLite:
        return ZipIndex(path)
    try:
        return SqliteIndex(database)
    except BaseException:
        database.close()
        raise


class SqliteIndex(Stored):
    """It holds no lock between calls, so a writer can go on while it is open."""

    def __init__(self, database: Database) -> None:
        self.database = database
        self.path = database.path
        self.folder, self.fits = Path(), []
        self._version = None
        with self.snapshot():
            pass

    @contextlib.contextmanager
    def snapshot(self) -> Iterator[None]:
        with self.database.reading():
            if not self.database.is_empty() and self.has_changed():
                self.folder = Path(self.database.fact("folder") or "")
                listed = self.database.run("SELECT id, is_complete FROM fits ORDER BY id")
                self.fits = [self._fit(id, bool(is_complete)) for id, is_complete in listed]
            self._version = self.database.value("PRAGMA data_version")
            yield

    def has_changed(self) -> bool:
        """Whether anyone else has written to it since the last `snapshot`."""
        return bool(self.database.value("PRAGMA data_version") != self._version)

    def n_photos(self) -> int:
        return int(self.database.value("SELECT count(*) FROM photos"))

    def photos(self) -> dict[str, Entry]:
        if not self.fits:
            return {}
        rows = self.database.run("SELECT path, size, mtime_ns, digest FROM photos")
        try:
            return {blobs.to_name(row[0]): Entry._make(row[1:]) for row in rows}
        except (UnicodeError, AttributeError) as error:
            raise damaged(self.path, error) from None

    def contents(self, fit: Fit) -> dict[str, bool]:
        # The plus keeps SQLite to the table's own order, which is quicker than its index's.
        return dict(self.database.run("SELECT digest, learnt FROM contents WHERE +fit = ?", fit.id))

    def codes(self, fit: Fit) -> Iterator[tuple[str, bytes]]:
        # CROSS has SQLite read the vectors in their order in the file.
        select = "SELECT digest, checksum, content FROM vectors CROSS JOIN contents USING (id)"
        for digest, checksum, content in self.database.each(f"{select} WHERE +fit = ?", fit.id):
            yield digest, self.database.checked(checksum, content)

    def code(self, fit: Fit, digest: str) -> bytes:
        select = "SELECT checksum, content FROM contents JOIN vectors USING (id)"
        (row,) = self.database.run(f"{select} WHERE fit = ? AND digest = ?", fit.id, digest)
        return self.database.checked(*row)

    def sketch(self, fit: Fit, digest: str) -> Sketch | None:
        select = "SELECT checksum, content FROM contents LEFT JOIN sketches USING (id)"
        rows = self.database.run(f"{select} WHERE fit = ? AND digest = ?", fit.id, digest)
        if rows and rows[0][1] is not None:
            return blobs.to_sketch(self.database.checked(*rows[0]), fit.is_compact)
        with_any = "SELECT 1 FROM contents WHERE fit = ? AND has_sketch LIMIT 1"
        never_had_one = rows and self.database.value(with_any, fit.id)
        if not never_had_one and self.has_changed():
            raise Outdated
        return None

    def unsketched(self, fit: Fit) -> set[str]:
        """The digests that have a vector and no sketch."""
        select = "SELECT digest FROM contents WHERE +fit = ? AND NOT has_sketch"
        return {digest for (digest,) in self.database.run(select, fit.id)}

    def close(self) -> None:
        self.database.close()

    def _fit(self, id: int, is_complete: bool) -> Fit:
        rows = self.database.run("SELECT name, checksum, content FROM parts WHERE fit = ?", id)
        parts = {name: self.database.checked(*row) for name, *row in rows}
        try:
            return blobs.to_fit(parts, id, is_complete)
        except state.NeedsCode as error:
            raise ValueError(f"{self.path} {error}") from None
        except Exception as error:  # json, NumPy and our classes each object in their own ways
            raise damaged(self.path, error) from error
