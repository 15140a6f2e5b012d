"""The chapters as programs: their parameters, and the kernel that runs them."""

import ast
import contextlib
import json
import os
import sys
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import nbformat
import papermill
from IPython.core.getipython import get_ipython
from papermill.iorw import load_notebook_node
from papermill.parameterize import parameterize_notebook

from cbirbook import datasets
from cbirbook.datasets import Dataset
from cbirbook.experiments.evaluation import settings_for
from cbirbook.experiments.methods import METHODS
from cbirbook.experiments.settings import Setting, unknown
from cbirbook.locations import book_dir, cache_dir, data_dir, results_dir

CHAPTERS = ("datasets", "serve", "multigraph", "voting", "graphwords", "scoreboard")


def notebook(chapter: str) -> Path:
    """A chapter's source file."""
    if chapter not in CHAPTERS:
        raise unknown("chapter", chapter, CHAPTERS)
    return book_dir() / "notebooks" / f"{chapter}.ipynb"


def declared(chapter: str) -> dict[str, object]:
    """The parameters that a chapter's notebook declares, with their defaults."""
    found = papermill.inspect_notebook(str(notebook(chapter)))
    return {name: ast.literal_eval(parameter["default"]) for name, parameter in found.items()}


def with_parameters(chapter: str, parameters: Mapping[str, object]) -> bytes:
    """A copy of a chapter, not yet executed, with these parameters injected."""
    source = load_notebook_node(str(notebook(chapter)))
    return nbformat.writes(parameterize_notebook(source, dict(parameters))).encode()


def start(chapter: str, **declared: object) -> tuple[Dataset, dict[str, Any]]:
    """Check a running notebook's parameters. Return its data set and its method's settings.

    Papermill only warns of a name that the notebook does not declare. Here such a name must be
    one of the method's settings, and then it takes effect.
    """
    dataset, settings = check(chapter, declared, _injected())
    return datasets.load(dataset), settings


def check(
    chapter: str, declared: Mapping[str, object], given: Mapping[str, object]
) -> tuple[str, dict[str, Any]]:
    """The data set's name and the method's settings, once `given` overrides `declared`."""
    values = {**declared, **given}
    own = [name for name, method in METHODS.items() if method.chapter == chapter] or list(METHODS)
    if (method := str(values["method"])) not in own:
        raise unknown("method", method, own)
    known = METHODS[method].settings
    for name in given:
        if name not in (valid := ["dataset", "method", *known]):
            raise unknown("parameter", name, valid)
    settings = settings_for(method, {name: values[name] for name in known if name in values})
    return Setting("dataset", "demo", str).parse(values["dataset"]), settings


def _injected() -> dict[str, object]:
    """What papermill set, in the cell that it puts after the notebook's own parameters."""
    shell = get_ipython()
    previous = shell.user_ns["In"][-2:-1] if shell else []
    if not previous or not previous[0].startswith("# Parameters\n"):
        return {}
    values: dict[str, Any] = {}
    exec(previous[0], {}, values)  # the kernel has just run this very cell
    return values


def reported(executed: Path) -> dict[str, Any]:
    """The results that an executed chapter stored with `cbirbook.plots.page.report`."""
    return {
        name: value
        for cell in json.loads(executed.read_bytes())["cells"]
        for output in cell.get("outputs", [])
        for name, value in output.get("metadata", {}).get("cbirbook", {}).items()
    }


@contextlib.contextmanager
def own_kernel() -> Iterator[dict[str, str]]:
    """An environment in which the kernel "python3" is this Python, whatever else is installed."""
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "ipykernel_launcher", "-f", "{connection_file}"]
        command.append(
            "--log-level=ERROR"
        )  # else every start warns of TCP, which stays on loopback
        spec = Path(folder, "kernels", "python3", "kernel.json")
        spec.parent.mkdir(parents=True)
        spec.write_text(
            json.dumps({"argv": command, "display_name": "Python", "language": "python"})
        )
        # Kernels start in other folders, where the user's relative paths would mean nothing.
        folders = {
            "CBIRBOOK_DATA": data_dir(),
            "CBIRBOOK_CACHE": cache_dir(),
            "CBIRBOOK_RESULTS": results_dir(),
        }
        yield (
            os.environ
            | {"JUPYTER_PATH": folder}
            | {k: str(v.absolute()) for k, v in folders.items()}
        )


def anchored(dataset: str) -> str:
    """A data set's name, or its folder's absolute path, after checking that it loads."""
    datasets.load(dataset)
    is_name = dataset.lower() in ("demo", *datasets.BENCHMARKS)
    return dataset if is_name else str(Path(dataset).expanduser().resolve())
