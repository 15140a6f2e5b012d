"""From a sweep's grid to its points, each checked and named."""

import functools
import hashlib
import itertools
import math
import uuid
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from cbirbook import datasets
from cbirbook.experiments import evaluate, notebooks, parameters, plugins
from cbirbook.experiments.methods import METHODS, method_named
from cbirbook.progress import say
from cbirbook.retrieval.fingerprint import fingerprint

MAX_RUNS = 10_000
_LACKED = object()


@dataclass(frozen=True)
class Point:
    asked: dict[str, object]  # as the user wrote it, with None for a setting that its method lacks
    parameters: dict[str, Any]  # checked, and typed
    file: str


def points(
    chapter: str, grid: Mapping[str, Sequence[object]], fixed: Mapping[str, object], whole: bool
) -> list[Point]:
    """Combinations that differ only in a setting that their method lacks are one point."""
    declared = notebooks.declared(chapter)
    # Code that has no fingerprint gets a name that no later sweep will ask for.
    unvouched = uuid.uuid4().hex
    code = (fingerprint(evaluate) or unvouched, notebooks.notebook(chapter).read_bytes(), whole)
    locate = functools.cache(_locate)
    planned = {}
    for asked in _combinations(grid, fixed):
        given = {name: value for name, value in asked.items() if value is not _LACKED}
        dataset, method, settings = parameters.check(chapter, declared, given)
        everything = settings.plain() | {"dataset": dataset, "method": method}
        plugins.check_in_files(everything[name] for name in given)
        contents = []
        for name in ["dataset", *settings.data_sets()]:
            everything[name], content = locate(everything[name])
            contents.append(content)
        is_own = fingerprint(*METHODS[method].encoder(settings).code()) is None
        facts = [everything, contents, code, unvouched if is_own else ""]
        digest = hashlib.sha256(repr(facts).encode()).hexdigest()
        values = {name: everything[name] for name in given}
        if plugins.loaded:
            values["plugin"] = list(map(str, plugins.loaded))
        shown = {name: given.get(name) for name in asked}
        planned[repr(shown)] = Point(shown, values, f"{chapter}-{digest[:12]}.ipynb")
    return list(planned.values())


def _combinations(
    grid: Mapping[str, Sequence[object]], fixed: Mapping[str, object]
) -> list[dict[str, object]]:
    """A name that none of the methods has is left in, to be refused."""
    if both := set(grid) & set(fixed):
        raise ValueError(f"{both.pop()} is both in the grid and set")
    if not 0 < (size := math.prod(map(len, grid.values()))) <= MAX_RUNS:
        raise ValueError(f"a sweep has from 1 to {MAX_RUNS:,} runs, not {size:,}")
    methods = {str(name): method_named(str(name)) for name in grid.get("method", ())}
    names = {name: set(method.settings.fields()) for name, method in methods.items()}
    of_some = set().union(*names.values())
    combinations = []
    for values in itertools.product(*grid.values()):
        asked = {**dict(zip(grid, values, strict=True)), **fixed}
        lacked = of_some - names.get(str(asked.get("method")), set())
        combinations.append({name: _LACKED if name in lacked else asked[name] for name in asked})
    return combinations


def _locate(name: str) -> tuple[str, str]:
    """What a kernel in another folder must call a data set, and a hash of all that is in it."""
    dataset = datasets.load(name)
    say(dataset.explanation)
    return notebooks.anchored(name), dataset.digest
