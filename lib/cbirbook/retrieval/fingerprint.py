"""Name the code behind a result: some definitions, and every one of ours that they lead to."""

import ast
import hashlib
import importlib
import inspect
import sys
import warnings
from functools import cache
from importlib.metadata import version
from importlib.util import find_spec
from typing import Any

import cv2
from threadpoolctl import threadpool_info

from cbirbook import sources
from cbirbook.images.formats import libvips_version
from cbirbook.retrieval.definitions import LOOSE, parse, uses

#: Their versions can move a number.
_LIBRARIES = {"PIL", "cv2", "numba", "numpy", "pillow_heif", "pyvips", "scipy", "sklearn"}
_EXTRAS = {"torch", "transformers"}
#: These cannot, or else what they give is in a key by its content.
_NEUTRAL = {
    *sys.stdlib_module_names,
    *("joblib", "psutil", "pydantic", "threadpoolctl", "tifffile"),
    *("cbirbook.datasets.loading", "cbirbook.parallel", "cbirbook.progress"),
    *("cbirbook.retrieval.cache", "cbirbook.retrieval.fingerprint"),
}
#: Where the book tells users to put classes of their own.
_USERS_MODULE = "cbirbook.experiments.methods"


class _Unknown(Exception):
    """The code is someone else's, so it can change without our seeing it."""


def fingerprint(*code: Any) -> str | None:
    """A hash of these functions and classes, as imported, and of this kind of processor.

    Comments, docstrings, errors' messages and settings' meanings play no part. None means that no
    hash can vouch for the code: some of it is outside cbirbook, or was edited after the import.
    """
    if any(item.__module__ not in sources.FILES for item in code):
        return None
    roots = sorted(f"{item.__module__}.{item.__qualname__.partition('.')[0]}" for item in code)
    try:
        logic, names = _as_written(*roots)
        in_memory = list(map(_as_bound, names))
    except _Unknown:
        return None
    modules = {name.rpartition(".")[0] for name in names}
    if edited := sorted(filter(sources.is_edited, modules)):
        warnings.warn(
            f"{edited[0]} was edited after cbirbook was imported. "
            "Until Python is restarted, nothing that depends on it is cached.",
            stacklevel=1,
        )
        return None
    return _hash(logic, in_memory, processor())


def is_ours(*code: Any) -> bool:
    """Whether these classes all came with cbirbook. It is far quicker than `fingerprint`."""
    return all(item.__module__ in sources.FILES.keys() - {_USERS_MODULE} for item in code)


def covered(*roots: str) -> dict[str, str]:
    """The logic of each definition, and the version of each library, that dotted names lead to."""
    found: dict[str, str] = {}
    waiting, seen = [*roots, "numpy", "scipy"], set()
    while waiting:
        name = waiting.pop()
        if name in seen:
            continue
        seen.add(name)
        module, attributes = _split(name)
        if module in _NEUTRAL:
            continue
        if module not in sources.FILES:
            found[module] = _version(module)
            continue
        definitions, imports = parse(module)
        waiting.append(f"{module}.{LOOSE}")
        if not attributes:  # the module itself is passed around, so any part of it may be used
            waiting += [f"{module}.{part}" for part in [*definitions, *imports]]
            continue
        first, *rest = attributes
        targets = imports.get(first, [])
        statements = definitions.get(first, [])
        if module == _USERS_MODULE and any(isinstance(node, ast.ClassDef) for node in statements):
            raise _Unknown
        if targets or statements or first == LOOSE:
            found[f"{module}.{first}"] = "".join(map(ast.dump, statements))
        waiting += [".".join([target, *rest]) for target in targets]
        waiting += [f"{module}.{use}" for node in statements for use in uses(node)]
    return found


@cache
def processor() -> str:
    """What decides the rounding here: OpenBLAS's kernels, and the instructions that OpenCV uses."""
    pools = [pool for pool in threadpool_info() if pool["prefix"] == "libscipy_openblas"]
    kernels = sorted({str(pool.get("architecture")) for pool in pools})
    return " ".join([*kernels, cv2.getCPUFeaturesLine()])


@cache
def _as_written(*roots: str) -> tuple[str, list[str]]:
    """A hash of the source, and the names of ours that it covers."""
    logic = sorted(covered(*roots).items())
    return _hash(logic), [name for name, _ in logic if "." in name]


def _as_bound(name: str) -> object:
    """What a name holds now: a running program can replace a constant, a function or a method."""
    module, _, attribute = name.rpartition(".")
    value = getattr(sys.modules.get(module), attribute, None)
    if isinstance(value, int | float | str):
        return value
    if not callable(value):
        return None
    members = vars(value).values() if inspect.isclass(value) else []
    functions = [value, *filter(inspect.isfunction, members)]
    homes = [str(getattr(function, "__module__", "builtins")) for function in functions]
    if not {home.partition(".")[0] for home in homes} <= {"cbirbook", *_LIBRARIES, *_NEUTRAL}:
        raise _Unknown
    return homes if homes[0] in sources.FILES else None


def _hash(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()


def _split(name: str) -> tuple[str, list[str]]:
    """A dotted name as one of our modules or an outside package, and the attributes after that."""
    parts = name.split(".")
    for length in range(len(parts), 1, -1):
        if (module := ".".join(parts[:length])) in sources.FILES:
            return module, parts[length:]
    return parts[0], parts[1:]


def _version(package: str) -> str:
    if package == "pyvips":  # only a binding: the pixels are libvips's
        return libvips_version()
    if package in _LIBRARIES:
        return str(importlib.import_module(package).__version__)
    if package in _EXTRAS:  # slow to import, and perhaps absent
        return version(package) if find_spec(package) else "absent"
    raise _Unknown
