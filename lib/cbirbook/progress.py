"""Progress bars and messages, on standard error."""

import sys
from collections.abc import Iterable
from typing import TypeVar

from tqdm import tqdm

Item = TypeVar("Item")

#: By default bars show on a terminal only, which keeps notebooks clean. The CLI always shows them.
always_show = False


def track(items: Iterable[Item], description: str, total: int | None = None) -> "tqdm[Item]":
    """Yield `items` behind a progress bar on standard error."""
    return tqdm(items, description, total, leave=False, disable=_is_hidden(), mininterval=1)


def bytes_bar(done: int, total: int | None, is_wanted: bool) -> tqdm:
    """A progress bar for a download."""
    disable = _is_hidden() if is_wanted else True
    return tqdm(initial=done, total=total, unit="B", unit_scale=True, disable=disable)


def _is_hidden() -> bool | None:
    return False if always_show else None


def say(message: str) -> None:
    """Write a line to standard error, above any progress bar."""
    tqdm.write(message, sys.stderr)
    sys.stderr.flush()
