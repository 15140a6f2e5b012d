"""Recorded runs: one JSON file per experiment and subset, from which the book is rendered."""

import functools
import glob
import json
import platform
from collections.abc import Iterator
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

import cv2
import joblib
import numpy as np
import pandas as pd

from cbirbook.datasets import BENCHMARKS, Dataset
from cbirbook.experiments.estimates import Estimate
from cbirbook.experiments.methods import METHODS
from cbirbook.experiments.result import Result
from cbirbook.files import replacing
from cbirbook.images import MAX_SIDE
from cbirbook.images.formats import libvips_version
from cbirbook.locations import results_dir, shipped_results_dir
from cbirbook.metrics import Interval

FORMAT = 2

_PACKAGES = ("cbirbook", "numpy", "scipy", "scikit-learn", "pillow", "numba")

Row = dict[str, Any]


class NotRecorded(LookupError):
    """No record has the runs that were asked for."""


def row_of(result: Result) -> Row:
    """A run as it is recorded."""
    max_side = result.dataset.max_side
    return {
        "method": result.method,
        "settings": result.settings,
        **({} if max_side == MAX_SIDE else {"max_side": max_side}),
        "details": result.details,
        "score": round(result.score, 4),
        "per_query": [int(s) if s.is_integer() else s for s in result.per_query.round(2).tolist()],
    }


def provenance() -> Row:
    """What a record says of the software and the machine that made it."""
    versions = {name: version(name) for name in _PACKAGES}
    versions["opencv"] = cv2.__version__  # any of four packages may provide it
    versions["libvips"] = libvips_version()
    return {
        "versions": versions | {"python": platform.python_version()},
        "machine": f"{platform.system()} {platform.machine()}, {joblib.cpu_count()} cores",
    }


def write(chapter: str, experiment: str, rows: list[Row], dataset: Dataset | None = None) -> Path:
    """Replace a record, atomically. Each row takes one line, so that a change reads as a diff."""
    header: Row = {"format": FORMAT, "experiment": experiment} | provenance()
    stem = experiment
    if dataset is not None:
        header["dataset"] = _description(dataset)
        if dataset.halves is not None:
            seeds = sorted({row["settings"]["seed"] for row in rows if "settings" in row})
            header["splits"] = {seed: _queries_of(dataset.for_seed(seed)) for seed in seeds}
        stem += f".{header['dataset']['subset']}"
    lines = ",\n".join(json.dumps(row, separators=(",", ":"), allow_nan=False) for row in rows)
    path = results_dir() / chapter / f"{stem}.json"
    with replacing(path) as file:
        file.write(f'{json.dumps(header)[:-1]}, "rows": [\n{lines}\n]}}\n'.encode())
    return path


def _description(dataset: Dataset) -> Row:
    return {
        "name": dataset.name,
        "subset": _subset_name(dataset),
        "fingerprint": dataset.fingerprint,
        "n_images": len(dataset),
        "metric": dataset.metric,
        "dropped_queries": dataset.dropped_queries,
    } | _queries_of(dataset)


def _queries_of(dataset: Dataset) -> Row:
    """A group keeps its number in every split."""
    every_group = np.unique(dataset.groups if dataset.halves is None else dataset.halves.scenes)
    about = {
        "queries": dataset.queries.tolist(),
        "groups": every_group.searchsorted(dataset.groups).tolist(),
        "weights": dataset.weights.round(6).tolist() if dataset.per_object else None,
    }
    if dataset.per_object and dataset.labels is not None:
        about["objects"] = dataset.labels[dataset.queries].tolist()
    return about


def _subset_name(dataset: Dataset) -> str:
    """Its title, unless other images are recorded under that. Runs on the two must never mix."""
    namesakes = _paths(f"*/*.{glob.escape(dataset.title)}.json")
    if {_read(path)["dataset"]["fingerprint"] for path in namesakes} <= {dataset.fingerprint}:
        return dataset.title
    return f"{dataset.title}-{dataset.fingerprint[:6]}"


def exist(chapter: str) -> bool:
    """Whether a chapter has any record."""
    return bool(_paths(f"{chapter}/*.json"))


def load(*chapters: str) -> "Records":
    """The records of these chapters."""
    rows = []
    subsets: dict[str, Row] = {}
    for chapter in chapters:
        if not exist(chapter):
            raise ValueError(f"there are no records of {chapter!r} in {results_dir()}")
        for path in _paths(f"{chapter}/*.json"):
            record = _read(path)
            shared = {"experiment": record["experiment"], "machine": record["machine"]}
            if about := record.get("dataset"):
                first = subsets.setdefault(about["subset"], about)
                if first["fingerprint"] != about["fingerprint"]:
                    raise ValueError(
                        f"{path} was recorded on other images than the rest of {about['subset']}: "
                        "delete the records of one or the other"
                    )
                shared |= {"dataset": about["name"], "subset": about["subset"]}
            for row in record["rows"]:
                flat = shared | _flat(row, chapter)
                if "per_query" in flat:  # in format 1, every seed had the same split
                    flat["split"] = record.get("splits", {}).get(str(flat["seed"]), about)
                    flat.setdefault("max_side", MAX_SIDE)
                rows.append(flat)
    table = pd.DataFrame(rows)
    if subsets:
        order = {name: place for place, name in enumerate(BENCHMARKS)}
        table = table.sort_values(
            "dataset", key=lambda names: names.str.lower().map(order), kind="stable"
        )
    return Records(table, subsets)


def runs_on(dataset: Dataset) -> list[Row]:
    """The recorded runs on these very photos and protocol, each with its `record` and `queries`."""
    fingerprint = dataset.fingerprint
    runs = []
    for path in _paths("*/*.*.json"):
        record = _read(path)
        about = record.get("dataset", {})
        if about.get("fingerprint") != fingerprint or bool(about["weights"]) != dataset.per_object:
            continue
        for row in record["rows"]:
            if "per_query" in row and "max_side" not in row:
                split = record.get("splits", {}).get(str(row["settings"]["seed"]), about)
                origin = {"record": f"{path.parent.name}/{path.name}", "queries": split["queries"]}
                runs.append(row | origin | {"settings": _with_defaults(row)})
    return runs


def _paths(pattern: str) -> list[Path]:
    """The shipped records that match, and the user's, which take the place of their namesakes."""
    paths = {
        path.relative_to(folder): path
        for folder in (shipped_results_dir(), results_dir())
        for path in folder.glob(pattern)
    }
    return [paths[name] for name in sorted(paths)]


def _flat(row: Row, chapter: str) -> Row:
    settings = _with_defaults(row)
    row.pop("settings", None)
    flat = settings | row.pop("details", {}) | row
    if "variant" in flat and "variant_id" not in flat:
        flat["variant_id"] = _first_ids().get(chapter, {}).get(flat["variant"], flat["variant"])
    return flat


def _with_defaults(row: Row) -> Row:
    """A setting that was added since the run had the value that does what was done before."""
    if "settings" not in row or row["method"] not in METHODS:
        return dict(row.get("settings", {}))
    kind = METHODS[row["method"]].settings
    return {**kind().plain(), **kind.FORMERLY, **row["settings"]}


@functools.cache
def _first_ids() -> dict[str, dict[str, str]]:
    """Release 0.1 recorded only a variant's title. This gives the id of each title that it used."""
    return json.loads((shipped_results_dir() / "variants-0.1.json").read_bytes())


def _read(path: Path) -> Row:
    try:
        record = json.loads(path.read_bytes())
    except ValueError as error:
        raise ValueError(f"{path} is damaged: {error}") from None
    if record.get("format") not in range(1, FORMAT + 1):
        raise ValueError(f"{path} is not a record of format 1 to {FORMAT}: upgrade cbirbook")
    return record


@dataclass(frozen=True)
class Records:
    """Some recorded rows.

    Attributes
    ----------
    table : DataFrame
        One row per run or measurement, with a column for each setting and detail.
    subsets : dict
        Each subset's description.
    """

    table: pd.DataFrame
    subsets: dict[str, Row]

    def where(self, experiment: str | list[str] | None = None, **values: object) -> "Records":
        """The rows whose columns have these values. A list admits any of its items."""
        wanted = ({"experiment": experiment} if experiment else {}) | values
        rows = np.arange(len(self.table))
        for column, value in wanted.items():
            if len(rows):  # a column may be there only with the experiment that has it
                cells = self.table[column].iloc[rows]
                rows = rows[cells.isin(value if isinstance(value, list) else [value])]
        if not len(rows):
            raise NotRecorded(f"no record of {experiment or 'any experiment'} has {values}")
        return Records(self.table.iloc[rows], self.subsets)

    def having(self, *experiments: str) -> "Records":
        """The rows of the subsets on which all these experiments are recorded.

        Use it before setting one experiment against another: a new subset may have only some.
        """
        recorded = [set(self.where(name).table["subset"]) for name in experiments]
        return self.where(subset=list(set.intersection(*recorded)))

    def by(self, *columns: str) -> Iterator[tuple[tuple[Any, ...], "Records"]]:
        """Split the rows by the values of these columns."""
        for values, table in self.table.groupby(list(columns), sort=False):
            yield values, Records(table, self.subsets)

    @functools.cached_property
    def about(self) -> Row:
        """The description of the one subset that these rows come from."""
        (subset,) = self.table["subset"].unique()
        return self.subsets[subset]

    @property
    def titles(self) -> dict[str, str]:
        """How each variant among these rows is written, by its id."""
        return dict(zip(self.table["variant_id"], self.table["variant"], strict=True))

    @property
    def score(self) -> float:
        """The score of one configuration, averaged over its seeds."""
        return float(self._seeds["score"].mean())

    def estimate(self) -> Estimate:
        """`score`, with its uncertainty. A seed may have drawn a split of its own."""
        runs, subset = self._seeds, self.about["subset"]
        seeds = [
            Estimate.of(scores, split["groups"], split["weights"], subset)
            for scores, split in zip(runs["per_query"], runs["split"], strict=True)
        ]
        return Estimate.mean(seeds)

    def minus(self, other: "Records") -> Interval:
        """The difference in score, with its paired 95% interval. Seeds are averaged."""
        ours, theirs = self.paired_with(other)
        return (ours.estimate() - theirs.estimate()).interval()

    def paired_with(self, other: "Records") -> tuple["Records", "Records"]:
        """These runs and the others, each without the seeds whose split the other lacks."""
        if self.about["fingerprint"] != other.about["fingerprint"]:
            raise ValueError("only runs on the same subset can be compared")
        return self._on_splits_of(other), other._on_splits_of(self)

    def _on_splits_of(self, other: "Records") -> "Records":
        theirs = [split["queries"] for split in other.table["split"]]
        is_shared = [split["queries"] in theirs for split in self.table["split"]]
        if not any(is_shared):
            raise ValueError("these runs drew different splits: compare runs of the same seed")
        return self if all(is_shared) else Records(self.table[is_shared], self.subsets)

    @functools.cached_property
    def _seeds(self) -> pd.DataFrame:
        if self.table["seed"].duplicated().any() or self.table["subset"].nunique() > 1:
            raise ValueError("these rows mix several configurations: narrow them with `where`")
        return self.table
