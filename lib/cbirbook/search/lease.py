"""One writer at a time. Its name is kept in the index itself, so a kill leaves no lock file."""

import contextlib
import os
import socket
import time
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import psutil

from cbirbook.search.database import Database
from cbirbook.search.format2 import SqliteIndex

#: A writer that has saved nothing for so long is taken to have ended. If not, it then stops.
LAPSE_SECONDS = 600

_held_here: set[str] = set()


def check_free(database: Database) -> None:
    """Refuse an index that someone is writing to."""
    writer = None if database.is_empty() else database.fact("writer")
    if not writer or writer["file"] != database.path.stat().st_ino:  # or this is a copy
        return
    if time.time() - writer["seen"] > LAPSE_SECONDS:
        return
    advice = "wait for it to end"
    if writer["host"] != socket.gethostname():
        advice += f", or for {LAPSE_SECONDS // 60} minutes if it was killed"
    elif not _is_running(writer):
        return
    raise OSError(
        f"{database.path} is being written by another `index`, process {writer['pid']} on "
        f"{writer['host']}: {advice}"
    )


def overtaken(path: Path) -> OSError:
    return OSError(f"another `index` has changed {path} meanwhile: run this one again")


def _is_running(writer: dict[str, Any]) -> bool:
    if writer["pid"] == os.getpid():
        return writer["token"] in _held_here
    try:
        process = psutil.Process(writer["pid"])
        is_the_same = abs(process.create_time() - writer["started"]) < 2  # numbers are used again
        return is_the_same and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
    except psutil.AccessDenied:
        return True


class Lease:
    """The right to write. It is taken with the first write, so a run with none changes no byte."""

    def __init__(self, index: SqliteIndex) -> None:
        self._index = index
        self._database = index.database
        self._token = uuid.uuid4().hex

    @property
    def is_held(self) -> bool:
        return self._token in _held_here

    @contextlib.contextmanager
    def writing(self) -> Iterator[None]:
        """A transaction, unless anyone else has written since the index was read."""
        database = self._database
        with database.writing():
            if self._index.has_changed():
                self.forget()
                check_free(database)
                raise overtaken(database.path)
            _held_here.add(self._token)
            database.set_fact("writer", self._this_writer())
            yield

    def release(self) -> None:
        if self.is_held:
            with contextlib.suppress(OSError), self.writing():  # a full disk: it lapses by itself
                self._database.set_fact("writer", None)
            self.forget()

    def forget(self) -> None:
        """Give it up without a write."""
        _held_here.discard(self._token)

    def _this_writer(self) -> dict[str, Any]:
        return {
            "token": self._token,
            "host": socket.gethostname(),
            "pid": os.getpid(),
            "started": psutil.Process().create_time(),
            "file": self._database.path.stat().st_ino,
            "seen": time.time(),
        }
