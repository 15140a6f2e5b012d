"""Run a chapter once for each point of a grid, and gather the results."""

import contextlib
import csv
import io
import itertools
import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from cbirbook import parallel
from cbirbook.experiments import evaluate, notebooks, plugins
from cbirbook.experiments.grids import Point, points
from cbirbook.files import replacing
from cbirbook.kernels import Kernel
from cbirbook.locations import data_dir
from cbirbook.outputs import for_spreadsheet, write_text
from cbirbook.progress import track
from cbirbook.retrieval.fingerprint import fingerprint

_MARKER = ".cbirbook-sweep"

#: An executed notebook, and why it failed or "". Sent as bytes, it needs no shared folder.
Outcome = tuple[bytes, str]


def sweep(
    chapter: str,
    grid: Mapping[str, Sequence[object]],
    out: str | os.PathLike[str],
    fixed: Mapping[str, object] | None = None,
    whole: bool = False,
    kernel: Kernel | None = None,
) -> list[dict[str, Any]]:
    """Write an executed notebook per combination and ``results.csv``, and return that file's rows.

    Every name and value is checked before anything runs. A notebook is named by a hash of its
    photos, settings and code, so a finished run is not repeated, and no other is taken for it.
    A run that fails has its reason under "error", and the rest go on.

    Parameters
    ----------
    chapter : str
    grid : mapping
        From each parameter to its values. A setting goes to those methods that have it.
    out : path-like
    fixed : mapping, optional
        Parameters that have one value.
    whole : bool
        Run all of the chapter, and not only the cells that give the score.
    kernel : Kernel, optional
        One that was started earlier, to save the wait.
    """
    folder = Path(out).expanduser()
    code = fingerprint(evaluate)
    planned = points(chapter, grid, fixed or {}, whole)
    for name in ("results.csv", "results.png"):
        if (folder / name).exists() and not (folder / _MARKER).exists():
            raise ValueError(f"{folder / name} is not from a sweep: choose another --out")
    folder.mkdir(parents=True, exist_ok=True)
    (folder / _MARKER).touch()
    rows = {point.file: row for point in planned if (row := _finished(folder / point.file))}
    waiting = {point.file: point.parameters for point in planned if point.file not in rows}
    _write_table(folder, planned, rows)
    sources = ((file, notebooks.with_parameters(chapter, waiting[file], whole)) for file in waiting)
    with kernel or Kernel() as local:
        for file, outcome in track(_execute_all(sources, local), "sweep", len(waiting)):
            executed, error = outcome
            if fingerprint(evaluate) != code:  # the kernel imported the library by itself
                error = "cbirbook was edited during the sweep"
            rows[file] = _store(folder / file, executed, error)
            _write_table(folder, planned, rows)
    return [point.asked | rows[point.file] for point in planned]


def _execute_all(
    sources: Iterator[tuple[str, bytes]], local: Kernel
) -> Iterator[tuple[str, Outcome]]:
    if (dask := parallel.client.get()) is None:
        for file, source in sources:
            yield file, local.run(source)
            if plugins.loaded:  # the modules that they import may keep a state, such as a generator
                local.stop()
        return
    from distributed import as_completed

    benchmarks = str(data_dir().absolute())
    files = {
        dask.submit(_execute, source, benchmarks, pure=False): file for file, source in sources
    }
    for future in as_completed(files, loop=dask.loop):
        try:
            outcome = future.result()
        except Exception as error:  # such as a run that kills every worker that tries it
            outcome = b"", f"{type(error).__name__}: {error}"
        yield files.pop(future), outcome


def _execute(source: bytes, benchmarks: str) -> Outcome:
    with Kernel({"CBIRBOOK_DATA": benchmarks}) as kernel:
        return kernel.run(source)


def _store(path: Path, executed: bytes, error: str) -> dict[str, Any]:
    target = path.with_suffix(".failed.ipynb") if error else path
    with replacing(target) as file:
        file.write(executed)
    failed = {"status": "failed", "error": error or "it reports no score", "notebook": target.name}
    return failed if error else _finished(path) or failed


def _finished(path: Path) -> dict[str, Any] | None:
    """Its row, unless the notebook is absent, is damaged, or has had its outputs cleared."""
    with contextlib.suppress(FileNotFoundError, ValueError, KeyError):
        if "score" in (reported := notebooks.reported(path)):
            return {"status": "ok", **reported, "notebook": path.name}
    return None


def _write_table(folder: Path, planned: list[Point], results: dict[str, dict[str, Any]]) -> None:
    rows = [point.asked | results.get(point.file, {"status": "waiting"}) for point in planned]
    first = [*planned[0].asked, "score", "metric", "status"]
    text = io.StringIO()
    writer = csv.DictWriter(text, list(dict.fromkeys([*first, *itertools.chain(*rows)])))
    writer.writeheader()
    writer.writerows({name: for_spreadsheet(value) for name, value in row.items()} for row in rows)
    write_text(folder / "results.csv", text.getvalue())
