"""A chapter's parameters, whether typed into its notebook or injected by papermill."""

import ast
import symtable
from collections.abc import Mapping, Sequence
from typing import Any

from cbirbook import datasets
from cbirbook.datasets import Dataset
from cbirbook.experiments import notebooks
from cbirbook.experiments.methods import METHODS
from cbirbook.retrieval.settings import DatasetName, Setting, Settings, unknown

_DATASET = Setting("dataset", DatasetName, "demo")


def start(chapter: str, variables: Mapping[str, Any]) -> tuple[Dataset, dict[str, Any]]:
    """From a running notebook's ``globals()`` to its data set and its method's settings.

    A variable that has a setting's name is that setting, and any other name in the parameters cell
    is refused, so nothing that a reader types is ignored. No cell is executed again.
    """
    declared = notebooks.declared(chapter)
    in_cell, injected, outdated = _names_by_origin(variables.get("_ih", []))
    names = ({"dataset", "method"} | setting_names(chapter)) - outdated | in_cell | injected
    given = {name: variables[name] for name in sorted(names) if name in variables}
    for name, default in declared.items():
        if name not in injected and str(given.get(name)) == str(default):
            del given[name]  # left as it came, so the chosen method need not have it
    dataset, _, settings = check(chapter, declared, given)
    return datasets.load(dataset), settings.plain()


def check(
    chapter: str, declared: Mapping[str, object], given: Mapping[str, object]
) -> tuple[str, str, Settings]:
    """The data set's name, the method's name and its settings, once `given` overrides `declared`."""
    values = {**declared, **given}
    method = str(values["method"])
    if method not in _methods_of(chapter):
        raise unknown("method", method, _methods_of(chapter))
    known = METHODS[method].settings.fields()
    valid = ["dataset", "method", *known]
    for name in given:
        if name not in valid:
            raise unknown("parameter", name, valid)
    chosen = {name: values[name] for name in known if name in values}
    return _DATASET.parse(values["dataset"]), method, METHODS[method].settings.parse(chosen)


def setting_names(chapter: str) -> set[str]:
    """The settings of all the methods that a chapter can run. Its own code must not assign them."""
    return {name for method in _methods_of(chapter) for name in METHODS[method].settings.fields()}


def _methods_of(chapter: str) -> list[str]:
    own = [name for name, method in METHODS.items() if method.chapter == chapter]
    return own or list(METHODS)


def _names_by_origin(history: Sequence[str]) -> tuple[set[str], set[str], set[str]]:
    """From the cells that IPython has run: the names that the parameters cell set when it last
    ran, those that papermill has set since, and those left over from earlier runs of either.
    """
    in_cell: set[str] = set()
    injected: set[str] = set()
    outdated: set[str] = set()
    for cell in history:
        try:
            names = _assigned(cell)
        except (SyntaxError, ValueError):  # so it did not run
            continue
        if _is_parameters_cell(cell):
            outdated |= in_cell | injected
            in_cell, injected = names, set()
        elif cell.startswith("# Parameters\n"):  # papermill's heading
            injected |= names
        outdated -= names
    return in_cell, injected, outdated


def _assigned(cell: str) -> set[str]:
    symbols = symtable.symtable(cell, "cell", "exec").get_symbols()
    names = {symbol.get_name() for symbol in symbols if symbol.is_assigned()}
    return {name for name in names if not name.startswith("_")}


def _is_parameters_cell(cell: str) -> bool:
    """The kernel sees no tags. The parameters cell is the one with ``dataset: str = …``."""
    annotated = [line for line in ast.parse(cell).body if isinstance(line, ast.AnnAssign)]
    return any(ast.unparse(line.target) in ("dataset", "method") for line in annotated)
