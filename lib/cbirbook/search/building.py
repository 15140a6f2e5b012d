"""Make an index of a folder, or bring one up to date."""

import contextlib
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from cbirbook.images import left_out
from cbirbook.search import planning
from cbirbook.search.database import Database
from cbirbook.search.fits import Fit
from cbirbook.search.format1 import ZipIndex
from cbirbook.search.format2 import SqliteIndex, open_index
from cbirbook.search.lease import check_free, overtaken
from cbirbook.search.planning import Wish
from cbirbook.search.stored import Entry, Stored
from cbirbook.search.survey import Survey, survey
from cbirbook.search.update import Update, cannot_encode_again, too_few
from cbirbook.search.upgrading import upgrade
from cbirbook.search.writing import Writer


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
        Where the index is not what its method's name and settings suggest, and what it left out
        or kept.
    n_left_out : int
        Files of kinds that are not read, such as camera RAW and videos.
    n_kept : int
        Photos that stay in the index, though their files were not found or could not be read.
    """

    n_photos: int
    n_added: int
    n_dropped: int
    learnt: bool
    skipped: list[str]
    notes: list[str] = field(default_factory=list)
    n_left_out: int = 0
    n_kept: int = 0


def build_index(
    photos: str | os.PathLike[str],
    out: str | os.PathLike[str],
    /,
    method: str | None = None,
    *,
    compact: bool | None = None,
    drop_missing: bool = False,
    **settings: object,
) -> Summary:
    """Index a folder tree into the file `out`. Work is saved as it goes, so a second call resumes.

    If `out` is already an index, only new photos are encoded, until they are as many as those that
    its vocabulary was learnt with. Any other file there is left alone, with an error.

    Parameters
    ----------
    photos, out : path-like
    method : str, optional
        By default, that of the existing index, or else "best".
    compact : bool, optional
        Keep long vectors and keypoints as bits. By default, as the existing index does, or else
        true.
    drop_missing : bool
        Drop every photo that is not found or cannot be read, however many they are.
    **settings
        The method's settings. By default, those of the existing index. Changing one that is for
        querying encodes no photo again.
    """
    folder = Path(photos).expanduser().resolve()
    target = Path(out).expanduser()
    if not folder.is_dir():
        raise ValueError(f"{photos} is not a folder")
    with contextlib.ExitStack() as stack:
        old = (
            stack.enter_context(contextlib.closing(open_index(target))) if target.exists() else None
        )
        earlier = _earlier_wishes(old)
        method = method or (earlier[-1]["method"] if earlier else "best")
        wish = planning.wish_for(method, settings, compact, earlier)
        before = old.photos() if old else {}
        found = survey(folder, target, old, before, drop_missing)
        source = _source(old, wish, found)
        if source is None and found.kept:
            raise cannot_encode_again(found, found.kept)
        if source is None and len(found.files) < 2:
            raise too_few(found, {})
        index = stack.enter_context(contextlib.closing(_writable(target, old)))
        if source and index is not old:
            (source,) = index.fits
        update = Update(index, Writer(index), found, wish, drop_missing)
        _run(update, before, source)
    notes = [*wish.encoder.notes(), *planning.outdated(wish, settings, compact)]
    return _summary(update, before, source is None, notes)


def _earlier_wishes(old: Stored | None) -> list[dict[str, Any]]:
    """What the index is, and then what an unfinished run was making of it."""
    if old is None:
        return []
    if isinstance(old, SqliteIndex) and not old.database.is_empty():
        check_free(old.database)
        if asked := old.database.fact("asked"):
            return [asked]
    return list(map(planning.plain_wish_of, old.fits))


def _source(old: Stored | None, wish: Wish, found: Survey) -> Fit | None:
    """The fit whose views can stay, if there is one."""
    if old is None:
        return None
    fitting = [fit for fit in old.fits if planning.has_the_views(fit, wish)]
    alike = [fit for fit in fitting if fit.is_compact == wish.is_compact]
    convertible = [fit for fit in fitting if wish.is_compact and fit is old.fits[0]]
    for fit in [*reversed(alike), *convertible]:
        if not planning.is_outgrown(fit, old.contents(fit), found):
            return fit
    return None


def _writable(target: Path, old: Stored | None) -> SqliteIndex:
    """The index in format 2, with its tables."""
    if isinstance(old, SqliteIndex) and not old.database.is_empty():
        return old
    if isinstance(old, ZipIndex):
        upgrade(old)
    elif old:
        old.close()
    else:
        target.resolve().parent.mkdir(parents=True, exist_ok=True)
        target.touch()
    with contextlib.ExitStack() as on_failure:
        database = on_failure.enter_context(contextlib.closing(Database(target)))
        database.create_tables()
        index = SqliteIndex(database)
        check_free(database)
        if index.fits and not isinstance(old, ZipIndex):
            raise overtaken(target)
        on_failure.pop_all()
    return index


def _run(update: Update, before: dict[str, Entry], source: Fit | None) -> None:
    """An error leaves nothing that cannot be searched. An interruption leaves all, to go on from."""
    writer, database = update.writer, update.index.database
    try:
        update.run(before, source)
    except Exception:
        if not writer.lease.is_held:
            raise
        with contextlib.suppress(OSError, ValueError):  # the first error is the one to tell
            if database.value("SELECT count(*) FROM fits"):
                writer.save()
                writer.forget_findings()
            else:
                writer.abandon()
        raise
    finally:
        writer.close()


def _summary(
    update: Update, before: Mapping[str, Entry], learnt: bool, notes: list[str]
) -> Summary:
    found, now = update.found, update.entries
    stretches = update.stretches
    if stretches and max(stretches) > 1.01 * min(stretches):
        notes.append(
            "These signatures differ in length. An index ranks by their cosine, unlike evaluate."
        )
    unreadable = [name for name in update.skipped if name in now]
    if unreadable:
        notes.append(
            f"Photos kept as they were, though they cannot be read now: {len(unreadable):,}. "
            "To drop them, add --drop-missing."
        )
    kept = set(found.kept)  # after a change of folder they have other names
    n_same = len(kept & now.keys())
    for name, entry in before.items():
        n_same += name in now and name not in kept and now[name].digest == entry.digest
    return Summary(
        n_photos=len(now),
        n_added=len(now) - n_same,
        n_dropped=len(before) - n_same,
        learnt=learnt,
        skipped=[*found.skipped, *update.skipped.values()],
        notes=[*notes, *found.notes, *left_out(found.others, found.folder)],
        n_left_out=len(found.others),
        n_kept=len(found.kept) + len(unreadable),
    )
