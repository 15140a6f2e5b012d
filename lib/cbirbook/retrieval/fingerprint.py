"""Name the code behind a result: some definitions, and every one of ours that they lead to."""

import ast
import hashlib
import importlib
import inspect
import sys
import warnings
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from importlib.metadata import version
from importlib.util import find_spec, resolve_name
from typing import Any

import cv2
from threadpoolctl import threadpool_info

from cbirbook import sources

#: Their versions can move a number.
_LIBRARIES = {"PIL", "cv2", "numba", "numpy", "pi_heif", "scipy", "sklearn"}
_EXTRAS = {"torch", "transformers"}
#: These cannot, or else what they give is in a key by its content.
_NEUTRAL = {
    *sys.stdlib_module_names,
    *("joblib", "psutil", "pydantic", "threadpoolctl"),
    *("cbirbook.datasets.loading", "cbirbook.parallel"),
    *("cbirbook.retrieval.cache", "cbirbook.retrieval.fingerprint"),
}
#: The name under which a module keeps the statements that define nothing, and may change anything.
_LOOSE = "<loose>"


class _Unknown(Exception):
    """The code is someone else's, so it can change without our seeing it."""


def fingerprint(*code: Any) -> str | None:
    """A hash of these functions and classes, as imported, and of this kind of processor.

    Comments, docstrings, errors' messages and settings' meanings play no part. None means that no
    hash can vouch for the code: some of it is outside cbirbook, or was edited after the import.
    """
    if not all(map(_is_ours, code)):
        return None
    roots = sorted(f"{item.__module__}.{item.__qualname__.partition('.')[0]}" for item in code)
    try:
        digest, modules = _summary(*roots)
    except _Unknown:
        return None
    if edited := sorted(filter(sources.is_edited, modules)):
        warnings.warn(
            f"{edited[0]} was edited after cbirbook was imported. "
            "Until Python is restarted, nothing that depends on it is cached.",
            stacklevel=1,
        )
        return None
    return digest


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
        definitions, imports = _parse(module)
        waiting.append(f"{module}.{_LOOSE}")
        if not attributes:  # the module itself is passed around, so any part of it may be used
            waiting += [f"{module}.{part}" for part in [*definitions, *imports]]
            continue
        first, *rest = attributes
        waiting += [".".join([target, *rest]) for target in imports.get(first, [])]
        if statements := definitions.get(first, []):
            found[f"{module}.{first}"] = "".join(map(ast.dump, statements))
            waiting += [f"{module}.{use}" for node in statements for use in _uses(node)]
        found.setdefault(f"{module}.{_LOOSE}", "")
    return found


@cache
def processor() -> str:
    """What decides the rounding here: OpenBLAS's kernels, and the instructions that OpenCV uses."""
    pools = [pool for pool in threadpool_info() if pool["prefix"] == "libscipy_openblas"]
    kernels = sorted({str(pool.get("architecture")) for pool in pools})
    return " ".join([*kernels, cv2.getCPUFeaturesLine()])


@cache
def _summary(*roots: str) -> tuple[str, set[str]]:
    """The hash, and the modules that it was read from."""
    logic = covered(*roots)
    digest = hashlib.sha256(repr([sorted(logic.items()), processor()]).encode()).hexdigest()
    return digest, {name.rpartition(".")[0] for name in logic if "." in name}


def _is_ours(item: Any) -> bool:
    """Whether it is defined here and, if it is a class, has had no method replaced from outside."""
    bases = [base for base in getattr(item, "__mro__", []) if base.__module__ in sources.FILES]
    methods = [
        value for base in bases for value in vars(base).values() if inspect.isfunction(value)
    ]
    homes = {part.__module__ for part in [item, *methods]}
    return item.__module__ in sources.FILES and homes <= {*sources.FILES, *_NEUTRAL}


def _split(name: str) -> tuple[str, list[str]]:
    """A dotted name as one of our modules or an outside package, and the attributes after that."""
    parts = name.split(".")
    for length in range(len(parts), 1, -1):
        if (module := ".".join(parts[:length])) in sources.FILES:
            return module, parts[length:]
    return parts[0], parts[1:]


def _version(package: str) -> str:
    if package in _LIBRARIES:
        return str(importlib.import_module(package).__version__)
    if package in _EXTRAS:  # slow to import, and perhaps absent
        return version(package) if find_spec(package) else "absent"
    raise _Unknown


@cache
def _parse(module: str) -> tuple[dict[str, list[ast.stmt]], dict[str, list[str]]]:
    """For each name in a module, the statements that define it, and what it is imported from."""
    path = sources.FILES[module]
    if sources.is_edited(module):
        return {}, {}  # it may not even parse, and `fingerprint` will give no hash
    tree = ast.parse(path.read_bytes())
    package = module if path.stem == "__init__" else module.rpartition(".")[0]
    definitions, imports = defaultdict(list), defaultdict(list)
    for node in ast.walk(tree):
        _drop_prose(node)
        for name, target in _imported(node, package):
            imports[name].append(target)
    for statement in tree.body:
        for name in _defined(statement):
            definitions[name].append(statement)
    return dict(definitions), dict(imports)


def _drop_prose(node: ast.AST) -> None:
    match node:
        case ast.Module() | ast.ClassDef() | ast.FunctionDef() if ast.get_docstring(node):
            del node.body[0]
        case ast.Raise(exc=ast.Call() as error):
            error.args = []
        case ast.Call(func=ast.Name("fitting" | "querying")):
            del node.args[1:]


def _imported(node: ast.AST, package: str) -> Iterator[tuple[str, str]]:
    if isinstance(node, ast.Import):
        for alias in node.names:
            top = alias.name.partition(".")[0]
            yield (alias.asname, alias.name) if alias.asname else (top, top)
    if isinstance(node, ast.ImportFrom):
        source = resolve_name("." * node.level + (node.module or ""), package)
        for alias in node.names:
            if alias.name == "*":
                yield _LOOSE, source
            else:
                yield alias.asname or alias.name, f"{source}.{alias.name}"


def _defined(statement: ast.stmt) -> list[str]:
    match statement:
        case ast.Import() | ast.ImportFrom():
            return []
        case ast.FunctionDef(name) | ast.ClassDef(name):
            return [name]
        case ast.Assign([ast.Name(name)]) | ast.AnnAssign(ast.Name(name)):
            return [name]
    return [_LOOSE]


def _uses(node: ast.AST) -> Iterator[str]:
    """The names, such as ``features.root``, that some code reads."""
    if isinstance(node, ast.Name | ast.Attribute):
        name = ast.unparse(node)
        if all(part.isidentifier() for part in name.split(".")):
            yield name
            return
    for child in ast.iter_child_nodes(node):
        yield from _uses(child)
