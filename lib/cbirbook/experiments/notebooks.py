"""The chapters' notebooks as programs: where they are, what they take and what they report."""

import ast
import contextlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import nbformat
import papermill
import yaml
from papermill.iorw import load_notebook_node
from papermill.parameterize import parameterize_notebook

from cbirbook import datasets
from cbirbook.locations import book_dir
from cbirbook.retrieval.settings import unknown


def chapters() -> list[str]:
    """The notebooks that ``_toc.yml`` lists, in its order."""
    contents = yaml.safe_load((book_dir() / "_toc.yml").read_bytes())
    pages = [Path(page["file"]) for part in contents["parts"] for page in part["chapters"]]
    return [page.stem for page in pages if page.parent.name == "notebooks"]


def notebook(chapter: str) -> Path:
    """A chapter's source file."""
    if chapter not in chapters():
        raise unknown("chapter", chapter, chapters())
    return book_dir() / "notebooks" / f"{chapter}.ipynb"


def declared(chapter: str) -> dict[str, object]:
    """The parameters that a chapter's notebook declares, with those defaults that are literals."""
    values = {}
    for name, parameter in papermill.inspect_notebook(str(notebook(chapter))).items():
        with contextlib.suppress(ValueError, SyntaxError):
            values[name] = ast.literal_eval(parameter["default"])
    return values


def with_parameters(chapter: str, parameters: Mapping[str, object], whole: bool = True) -> bytes:
    """A copy of a chapter, not yet executed, with these parameters injected.

    Unless `whole`, it has only the cells tagged "live" and "parameters", if there are any "live".
    """
    source = load_notebook_node(str(notebook(chapter)))
    if not whole and any("live" in cell.metadata.tags for cell in source.cells):
        kept = [cell for cell in source.cells if {"live", "parameters"} & set(cell.metadata.tags)]
        note = f"# One run of the chapter `{chapter}`\n\nFor all of it, sweep with `--whole`."
        heading = nbformat.v4.new_markdown_cell(note, metadata={"tags": [], "papermill": {}})
        source.cells = [heading, *kept]
    return nbformat.writes(parameterize_notebook(source, dict(parameters))).encode()


def reported(executed: Path) -> dict[str, Any]:
    """The results that an executed chapter stored with `cbirbook.plots.page.report`."""
    return {
        name: value
        for cell in json.loads(executed.read_bytes())["cells"]
        for output in cell.get("outputs", [])
        for name, value in output.get("metadata", {}).get("cbirbook", {}).items()
    }


def anchored(dataset: str) -> str:
    """A data set's name, or its folder's absolute path."""
    if datasets.is_name(dataset):
        return dataset
    folder, level = datasets.split_level(dataset)
    return ":".join(filter(None, [str(Path(folder).expanduser().resolve()), level]))
