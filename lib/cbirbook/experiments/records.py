"""Recorded runs: one JSON file per experiment and subset, from which the book is rendered."""

import json
import platform
from collections.abc import Iterator
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

import joblib
import numpy as np
import pandas as pd

from cbirbook.datasets import Dataset
from cbirbook.experiments.cache import LIBRARIES
from cbirbook.experiments.evaluation import Result
from cbirbook.files import replacing
from cbirbook.locations import results_dir, shipped_results_dir
from cbirbook.metrics import Interval, paired_bootstrap

FORMAT = 1

#: The subsets that the book's prose speaks of. Its tables show every recorded subset.
HOLIDAYS, UKBENCH, UCID = "Holidays-811", "UKBench-800", "UCID-500"
SIVAL, GROCERY = "SIVAL-240", "Grocery-1356"
SIVAL_SCENES = "SIVAL-scenes-240"
SUBSETS = (HOLIDAYS, UKBENCH, UCID, SIVAL, SIVAL_SCENES, GROCERY)

Row = dict[str, Any]


def row_of(result: Result) -> Row:
    """A run as it is recorded."""
    return {
        "method": result.method,
        "settings": result.settings,
        "details": result.details,
        "score": round(result.score, 4),
        "per_query": [int(s) if s.is_integer() else s for s in result.per_query.round(2).tolist()],
    }


def write(chapter: str, experiment: str, rows: list[Row], dataset: Dataset | None = None) -> Path:
    """Replace a record, atomically. Each row takes one line, so that a change reads as a diff."""
    header: Row = {
        "format": FORMAT,
        "experiment": experiment,
        "versions": {name: version(name) for name in ("cbirbook", *LIBRARIES)}
        | {"python": platform.python_version()},
        "machine": f"{platform.system()} {platform.machine()}, {joblib.cpu_count()} cores",
    }
    if dataset is not None:
        header["dataset"] = {
            "name": dataset.name,
            "subset": dataset.title,
            "fingerprint": dataset.fingerprint,
            "n_images": len(dataset),
            "metric": dataset.metric,
            "dropped_queries": dataset.dropped_queries,
            "queries": dataset.queries.tolist(),
            "groups": np.unique(dataset.groups, return_inverse=True)[1].tolist(),
            "weights": dataset.weights.round(6).tolist() if dataset.per_object else None,
        }
        if dataset.per_object and dataset.labels is not None:
            header["dataset"]["objects"] = dataset.labels[dataset.queries].tolist()
    lines = ",\n".join(json.dumps(row, separators=(",", ":"), allow_nan=False) for row in rows)
    stem = experiment if dataset is None else f"{experiment}.{dataset.title}"
    path = results_dir() / chapter / f"{stem}.json"
    with replacing(path) as file:
        file.write(f'{json.dumps(header)[:-1]}, "rows": [\n{lines}\n]}}\n'.encode())
    return path


def load(*chapters: str) -> "Records":
    """The records of these chapters."""
    rows = []
    subsets: dict[str, Row] = {}
    for chapter in chapters:
        folders = (shipped_results_dir() / chapter, results_dir() / chapter)
        if not (paths := {path.name: path for folder in folders for path in folder.glob("*.json")}):
            raise ValueError(f"there are no records of {chapter!r} in {results_dir()}")
        for _, path in sorted(paths.items()):
            record = _read(path)
            shared = {"experiment": record["experiment"], "machine": record["machine"]}
            if about := record.get("dataset"):
                if (
                    subsets.setdefault(about["subset"], about)["fingerprint"]
                    != about["fingerprint"]
                ):
                    raise ValueError(
                        f"{path} was recorded on other images than the rest of {about['subset']}: "
                        "run `cbirbook replicate` to its end"
                    )
                shared |= {"dataset": about["name"], "subset": about["subset"]}
            for row in record["rows"]:
                rows.append(shared | row.pop("settings", {}) | row.pop("details", {}) | row)
    table = pd.DataFrame(rows)
    if subsets:
        order = {"Holidays": 0, "UKBench": 1, "UCID": 2, "SIVAL": 3, "SIVAL-scenes": 4}
        table = table.sort_values("dataset", key=lambda names: names.map(order), kind="stable")
    return Records(table, subsets)


def _read(path: Path) -> Row:
    try:
        record = json.loads(path.read_bytes())
    except ValueError as error:
        raise ValueError(f"{path} is damaged: {error}") from None
    if record.get("format") != FORMAT:
        raise ValueError(f"{path} is not a record of format {FORMAT}: upgrade cbirbook")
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
        table = self.table
        for column, value in (values | ({"experiment": experiment} if experiment else {})).items():
            table = table[table[column].isin(value if isinstance(value, list) else [value])]
        if table.empty:
            raise LookupError(f"no record of {experiment or 'any experiment'} has {values}")
        return Records(table, self.subsets)

    def by(self, *columns: str) -> Iterator[tuple[tuple[Any, ...], "Records"]]:
        """Split the rows by the values of these columns."""
        for values, table in self.table.groupby(list(columns), sort=False):
            yield values, Records(table, self.subsets)

    @property
    def about(self) -> Row:
        """The description of the one subset that these rows come from."""
        (subset,) = self.table["subset"].unique()
        return self.subsets[subset]

    @property
    def score(self) -> float:
        """The score of one configuration, averaged over its seeds."""
        return float(self._seeds()["score"].mean())

    def minus(self, other: "Records") -> Interval:
        """The difference in score, with its 95% paired bootstrap interval. Seeds are averaged."""
        if self.about["fingerprint"] != other.about["fingerprint"]:
            raise ValueError("only runs on the same subset can be compared")
        a, b = (np.mean(list(runs._seeds()["per_query"]), axis=0) for runs in (self, other))
        return paired_bootstrap(a, b, self.about["groups"], self.about["weights"])

    def _seeds(self) -> pd.DataFrame:
        if self.table["seed"].duplicated().any() or self.table["subset"].nunique() > 1:
            raise ValueError("these rows mix several configurations: narrow them with `where`")
        return self.table
