"""A bounded store on disk for arrays that are slow to compute."""

import contextlib
import hashlib
import json
import os
import time
import zipfile
from collections import OrderedDict
from collections.abc import Callable, Collection, Sequence
from typing import Any, ClassVar, TypeVar

import joblib
import numpy as np

from cbirbook.files import replacing
from cbirbook.locations import cache_dir, warn_of_cache
from cbirbook.retrieval.fingerprint import fingerprint

Arrays = dict[str, np.ndarray]
Model = TypeVar("Model")

DEFAULT_LIMIT_GB = 8.0
_RECENT_MODELS = 4


class Cache:
    """The folder ``$CBIRBOOK_CACHE``, and the last few fitted models in memory.

    Parameters
    ----------
    only : collection of str, optional
        The stages to load and store, such as "keypoints". By default, all.
    """

    # Bytes stored since this process last trimmed each folder.
    _written: ClassVar[dict[object, int]] = {}

    def __init__(self, only: Collection[str] | None = None) -> None:
        self.only = only
        self.folder = cache_dir() / "cbirbook-arrays"
        self._models: OrderedDict[str, Any] = OrderedDict()

    def __reduce__(self) -> tuple[type, tuple[object]]:
        return Cache, (self.only,)  # a Dask worker uses its own folder

    def key(self, stage: str, code: Sequence[object], *inputs: object) -> str | None:
        """The name of what `code`, some functions and classes, makes of these plain values.

        It is None, under which nothing is loaded or stored, if the code has no `fingerprint`.
        """
        if self.only is not None and stage not in self.only:
            return None
        if (version := fingerprint(*code)) is None:
            return None
        text = json.dumps([version, inputs], sort_keys=True, default=lambda array: array.tolist())
        return f"{stage}-{hashlib.sha256(text.encode()).hexdigest()}"

    def load(self, key: str | None) -> Arrays | None:
        """The entry, or None if it is absent or fails its checksum."""
        if key is None:
            return None
        path = self.folder / f"{key}.npz"
        try:
            with path.open("rb") as file, np.load(file) as entry:
                arrays = dict(entry)
        except (OSError, EOFError, ValueError, zipfile.BadZipFile):
            return None
        with contextlib.suppress(OSError):  # a read-only cache still serves
            os.utime(path)
        return arrays

    def store(self, key: str | None, arrays: Arrays) -> None:
        """Add an entry. It appears whole or not at all, so processes can share the cache.

        If it cannot be written, the work goes on without it.
        """
        limit = _limit()
        size = sum(array.nbytes for array in arrays.values())
        if key is None or size > limit / 2:
            return
        try:
            self._write(key, arrays, size, limit)
        except OSError as error:
            warn_of_cache(error)

    def _write(self, key: str, arrays: Arrays, size: int, limit: int) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        # Listing the folder on every write would be quadratic, so room is made a twentieth at a time.
        self._written[self.folder] = self._written.get(self.folder, limit) + size + 2048
        if self._written[self.folder] > limit / 20:
            self._written[self.folder] = 0
            self._trim(0.95 * limit - size)
        with replacing(self.folder / f"{key}.npz", durable=False) as file:
            np.savez(file, **arrays)  # type: ignore[arg-type]

    def cached(self, key: str | None, compute: Callable[[], Arrays]) -> Arrays:
        """Load an entry, or compute and store it."""
        arrays = self.load(key)
        if arrays is None:
            arrays = compute()
            self.store(key, arrays)
        return arrays

    def forget(self, key: str | None) -> None:
        """Delete an entry, if it is there."""
        if key is not None:
            with contextlib.suppress(OSError):
                (self.folder / f"{key}.npz").unlink()

    def recent(self, fit: Callable[[], Model], *inputs: object) -> Model:
        """Call `fit`, unless it was called lately, through this object, with the same inputs."""
        name = joblib.hash(inputs)
        if name not in self._models:
            self._models[name] = fit()
        self._models.move_to_end(name)
        if len(self._models) > _RECENT_MODELS:
            self._models.popitem(last=False)
        return self._models[name]

    def _trim(self, room: float) -> None:
        """Delete what interrupted runs left behind, and the entries unused for longest."""
        entries = []
        for path in self.folder.iterdir():
            with contextlib.suppress(FileNotFoundError):  # another process may be trimming too
                status = path.stat()
                if path.suffix == ".npz":
                    entries.append((status.st_mtime_ns, status.st_size, path))
                elif path.suffix == ".part" and status.st_mtime < time.time() - 3600:
                    path.unlink()
        for _, size, path in sorted(entries, reverse=True):
            room -= size
            if room < 0:
                path.unlink(missing_ok=True)


def _limit() -> int:
    text = os.environ.get("CBIRBOOK_CACHE_GB") or DEFAULT_LIMIT_GB
    try:
        return int(float(text) * 1e9)
    except (ValueError, OverflowError):
        raise ValueError(f"CBIRBOOK_CACHE_GB must be a number, not {text!r}") from None
