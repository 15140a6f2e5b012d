"""Carry an index into format 2, or into its compact form, without reading a photo."""

import contextlib
import os
import shutil
from collections.abc import Collection
from dataclasses import replace

from cbirbook.progress import track
from cbirbook.search import vectors
from cbirbook.search.database import Database
from cbirbook.search.fits import Fit, as_stored
from cbirbook.search.format1 import ZipIndex
from cbirbook.search.format2 import SqliteIndex
from cbirbook.search.lease import check_free, overtaken
from cbirbook.search.writing import Content, Writer


def upgrade(old: ZipIndex) -> None:
    """Copy every byte of it into a new file, which takes its place once whole. This closes it."""
    target = old.path.resolve()
    before = target.stat()
    draft = target.with_name(f".{target.name[:100]}.upgrade")  # fixed, so a next try takes it over
    draft.touch()
    with contextlib.closing(Database(draft)) as database:
        check_free(database)
        shutil.copymode(target, draft)
        database.create_tables()
        writer = Writer(SqliteIndex(database))
        try:
            _copy(old, writer)
            with writer.lease.writing():
                database.set_fact("writer", None)
            old.close()  # Windows does not replace an open file
            database.close()
            if not os.path.samestat(before, target.stat()):
                raise overtaken(old.path)
            draft.replace(target)
        except BaseException:
            if writer.lease.is_held:
                database.close()
                draft.unlink(missing_ok=True)
            raise
        finally:
            writer.lease.forget()


def _copy(old: ZipIndex, writer: Writer) -> None:
    with writer.lease.writing():  # what a killed upgrade left
        for table in ("fits", "contents", "photos"):
            writer.database.run(f"DELETE FROM {table}")
    (fit,) = old.fits
    writer.add_fit(fit)
    learnt = old.contents(fit)
    for digest, code in track(old.codes(fit), "upgrading", len(learnt)):
        writer.add_content(fit, Content(digest, code, old.sketch(fit, digest), learnt[digest]))
    writer.save()
    writer.set_photos(old.folder, {}, old.photos())


def compact_twin(fit: Fit, n_files: int) -> Fit:
    """A fit that `carry_over` can fill from this one."""
    return replace(fit, is_compact=True, n_files=n_files, is_complete=False, made_from=fit.id)


def carry_over(index: SqliteIndex, writer: Writer, twin: Fit, wanted: Collection[str]) -> None:
    """Give the twin those of the `wanted` digests that the first fit has, and it does not yet."""
    source = index.fits[0]
    learnt, done = index.contents(source), index.contents(twin)
    digests = [digest for digest in learnt if digest in wanted and digest not in done]
    for digest in track(digests, "compacting"):
        code, sketch = index.code(source, digest), index.sketch(source, digest)
        if twin.has_bits:
            code = twin.code_of(vectors.vector_of(code))
        if sketch is not None:
            sketch = as_stored(sketch, is_compact=True)
        writer.add_content(twin, Content(digest, code, sketch, learnt[digest]))
    writer.save()
