"""A bounded store on disk for arrays that are slow to compute."""

import ast
import contextlib
import hashlib
import inspect
import os
import sys
import tempfile
import time
import zipfile
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from functools import cache
from importlib import import_module
from importlib.metadata import version
from pathlib import Path
from typing import Any, TypeVar

import joblib
import numpy as np

from cbirbook.files import replacing
from cbirbook.locations import cache_dir

Arrays = dict[str, np.ndarray]
Model = TypeVar("Model")

DEFAULT_LIMIT_GB = 8.0
LIBRARIES = ("numpy", "scipy", "scikit-learn", "opencv-python-headless", "pillow", "numba")
_SHARED_MODELS = 4
_models: ContextVar[dict[str, Any] | None] = ContextVar("models", default=None)
_scratch: ContextVar[Path | None] = ContextVar("scratch", default=None)
_written: dict[Path, int] = {}  # bytes stored since this process last trimmed each folder


def key(*parts: object) -> str:
    """A hash of plain values: everything that an entry depends on."""
    return hashlib.sha256(repr(parts).encode()).hexdigest()


@cache
def code_version(*modules: str) -> str:
    """A hash of these modules' code, of all of ours that they import, and of our libraries' versions."""
    logic, waiting = {}, list(modules)
    while waiting:
        if (name := waiting.pop()) not in logic:
            logic[name], imported = _read(name)
            waiting += imported
    return key(sorted(logic.items()), [version(name) for name in LIBRARIES])


@cache
def _read(module: str) -> tuple[str, list[str]]:
    """A module's code without layout, comments and docstrings, and the modules of ours it imports."""
    tree, imported = ast.parse(Path(inspect.getfile(import_module(module))).read_bytes()), []
    for node in ast.walk(tree):
        if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
            node.value.value = ""
        if isinstance(node, ast.ImportFrom) and (source := node.module or "").startswith(
            "cbirbook"
        ):
            names = (f"{source}.{alias.name}" for alias in node.names)
            imported += [name if name in sys.modules else source for name in names]
    return key(ast.dump(tree)), imported


def load(name: str, lasting: bool = False) -> Arrays | None:
    """The entry called `name`, or None if it is absent or fails its checksum."""
    path = _folder(lasting) / f"{name}.npz"
    try:
        with path.open("rb") as file, np.load(file) as entry:
            arrays = dict(entry)
        os.utime(path)
    except (OSError, EOFError, ValueError, zipfile.BadZipFile):
        return None
    return arrays


def store(name: str, arrays: Arrays, lasting: bool = False) -> None:
    """Add an entry. It appears whole or not at all, so processes can share the cache."""
    folder, limit = _folder(lasting), _limit()
    if (size := sum(array.nbytes for array in arrays.values())) > limit / 2:
        return
    folder.mkdir(parents=True, exist_ok=True)
    # Listing the folder on every write would be quadratic, so room is made a twentieth at a time.
    _written[folder] = _written.get(folder, limit) + size + 2048
    if _written[folder] > limit / 20:
        _written[folder] = 0
        _trim(folder, 0.95 * limit - size)
    with replacing(folder / f"{name}.npz", durable=False) as file:
        np.savez(file, allow_pickle=False, **arrays)


def cached(name: str, compute: Callable[[], Arrays], lasting: bool = False) -> Arrays:
    """Load an entry, or compute and store it. A `lasting` one is seen inside `from_scratch` too."""
    if (arrays := load(name, lasting)) is None:
        store(name, arrays := compute(), lasting)
    return arrays


@contextlib.contextmanager
def sharing_models() -> Iterator[None]:
    """Let consecutive runs share their last few fitted models, through `recent`."""
    token = _models.set({})
    try:
        yield
    finally:
        _models.reset(token)


def recent(fit: Callable[[], Model], *inputs: object) -> Model:
    """Call `fit`, unless `sharing_models` is on and it was called lately with the same inputs."""
    if (models := _models.get()) is None:
        return fit()
    name = joblib.hash(inputs)
    model = models[name] = models.pop(name) if name in models else fit()  # now the newest
    while len(models) > _SHARED_MODELS:
        del models[next(iter(models))]
    return model


@contextlib.contextmanager
def from_scratch() -> Iterator[None]:
    """Hide all but the lasting entries, so that a run can be timed."""
    with tempfile.TemporaryDirectory() as folder:
        token = _scratch.set(Path(folder))
        try:
            yield
        finally:
            _scratch.reset(token)


def _folder(lasting: bool) -> Path:
    scratch = None if lasting else _scratch.get()
    return scratch or cache_dir() / "cbirbook-arrays"


def _limit() -> int:
    text = os.environ.get("CBIRBOOK_CACHE_GB") or DEFAULT_LIMIT_GB
    try:
        return int(float(text) * 1e9)
    except (ValueError, OverflowError):
        raise ValueError(f"CBIRBOOK_CACHE_GB must be a number, not {text!r}") from None


def _trim(folder: Path, room: float) -> None:
    """Delete what interrupted runs left behind, and the entries unused for longest."""
    entries = []
    for path in folder.iterdir():
        with contextlib.suppress(FileNotFoundError):  # another process may be trimming too
            status = path.stat()
            if path.suffix == ".npz":
                entries.append((status.st_mtime_ns, status.st_size, path))
            elif path.suffix == ".part" and status.st_mtime < time.time() - 3600:
                path.unlink()
    for _, size, path in sorted(entries, reverse=True):
        if (room := room - size) < 0:
            path.unlink(missing_ok=True)
