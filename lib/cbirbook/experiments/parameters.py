"""A chapter's parameters, whether typed into its notebook or injected by papermill."""

import ast
import os
import symtable
from collections.abc import Mapping, Sequence
from inspect import ismodule
from typing import Any

from cbirbook import datasets
from cbirbook.datasets import Dataset
from cbirbook.experiments import notebooks
from cbirbook.experiments.methods import METHODS
from cbirbook.experiments.plugins import OUR_METHODS, load_plugin
from cbirbook.retrieval.settings import DatasetName, Setting, Settings, unknown

_OWN = {"dataset", "method"}
_DATASET = Setting("dataset", DatasetName, "demo")


def start(chapter: str, variables: Mapping[str, Any]) -> tuple[Dataset, dict[str, Any]]:
    """From a running notebook's ``globals()`` to its data set and its method's settings.

    A variable that has a setting's name is that setting, and any other name in the parameters cell
    is refused, so nothing that a reader types is ignored. What is not at its default is printed.
    """
    files = variables.get("plugin") or []
    for file in [files] if isinstance(files, str | os.PathLike) else files:
        load_plugin(file)
    in_cell, injected, outdated = _names_by_origin(variables.get("_ih", []))
    # A user's signature may have a setting with the name of something that the chapter imports.
    imported = {name for name, value in variables.items() if callable(value) or ismodule(value)}
    elsewhere = setting_names(chapter) - outdated - imported
    names = {*_OWN, *in_cell, *injected, *elsewhere} - {"plugin"}
    given = {name: variables[name] for name in sorted(names) if name in variables}
    # The cell may declare a setting that only some methods have. At its default, it asks nothing.
    idle = {
        name: given.pop(name)
        for name in sorted(in_cell - injected)
        if name in given and _asks_nothing(chapter, name, given[name])
    }
    dataset, _, settings = check(chapter, idle, given)
    values = settings.plain()
    defaults = type(settings)().plain()
    changed = [name for name in values if repr(values[name]) != repr(defaults[name])]
    if changed:
        print("Not at their defaults:", ", ".join(f"{name}={values[name]}" for name in changed))
    data = datasets.load(dataset).for_seed(settings.seed)
    if dataset != _DATASET.default:
        print(data.explanation)
    return data, values


def check(
    chapter: str, declared: Mapping[str, object], given: Mapping[str, object]
) -> tuple[str, str, Settings]:
    """The data set's name, the method's name and its settings, once `given` overrides `declared`.

    A declared name counts only if the method has it, and not if it is None, which leaves it to the
    method or its preset. A given name that the method lacks is refused.
    """
    values = {name: value for name, value in declared.items() if value is not None} | dict(given)
    if _OWN - set(values):
        raise ValueError("the parameters cell must give `dataset` and `method` plain values")
    method = str(values["method"])
    if method not in _methods_of(chapter):
        raise unknown("method", method, _methods_of(chapter))
    if method not in OUR_METHODS:  # the chapter shows our defaults, and a user's method has its own
        for name in (set(declared) - set(given)) & set(notebooks.declared(chapter)):
            if _asks_nothing(chapter, name, declared[name]):
                values.pop(name, None)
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


def _asks_nothing(chapter: str, name: str, value: object) -> bool:
    ours = OUR_METHODS.intersection(_methods_of(chapter))
    defaults = [METHODS[method].settings().plain() for method in ours]
    return any(
        name in values and repr(value) in (repr(values[name]), "None") for values in defaults
    )


def _methods_of(chapter: str) -> list[str]:
    own = [name for name, method in METHODS.items() if method.chapter == chapter]
    return own or list(METHODS)


def _names_by_origin(history: Sequence[str]) -> tuple[set[str], set[str], set[str]]:
    """Sort the variables by the cells that IPython has run.

    Returns the names that the parameters cell set when it last ran, those that papermill has set
    since, and those that are only left over: from earlier runs of either, or from a loop.
    """
    cells = [cell for cell in history if _is_python(cell)]
    # The kernel sees no tags, so the parameters cell is known by its `dataset: str = …`.
    parameter_cells = [cell for cell in cells if _bound_by(ast.AnnAssign, cell) & _OWN]
    if not parameter_cells:
        parameter_cells = [cell for cell in cells if _assigned(cell) >= _OWN]
    in_cell: set[str] = set()
    injected: set[str] = set()
    outdated: set[str] = set()
    for cell in cells:
        names = _assigned(cell)
        if cell.startswith("# Parameters\n") and not _bound_by(ast.AnnAssign, cell):  # papermill's
            injected |= names
        elif cell in parameter_cells:
            outdated |= in_cell | injected
            in_cell, injected = names, set()
        outdated -= names
        outdated |= _bound_by(ast.For, cell)
    return in_cell, injected, outdated


def _is_python(cell: str) -> bool:
    try:
        symtable.symtable(cell, "cell", "exec")
    except (SyntaxError, ValueError):
        return False
    return True


def _assigned(cell: str) -> set[str]:
    symbols = symtable.symtable(cell, "cell", "exec").get_symbols()
    names = {symbol.get_name() for symbol in symbols if symbol.is_assigned()}
    return {name for name in names if not name.startswith("_")}


def _bound_by(kind: type[ast.AnnAssign | ast.For], cell: str) -> set[str]:
    targets = [line.target for line in ast.parse(cell).body if isinstance(line, kind)]
    return {
        node.id for target in targets for node in ast.walk(target) if isinstance(node, ast.Name)
    }
