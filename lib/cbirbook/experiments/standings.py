"""The outcome of a comparison: means, intervals and paired tests, with what each method costs."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from cbirbook.datasets import Dataset
from cbirbook.experiments import tables
from cbirbook.experiments.costs import n_bytes
from cbirbook.experiments.estimates import Estimate, holm
from cbirbook.experiments.records import Row
from cbirbook.outputs import write_text

_RANGES = {"mAP": 100.0, "N-S": 4.0}


@dataclass(frozen=True, repr=False)
class Standings:
    """What `compare` found. Printed, it is the terminal's table.

    Attributes
    ----------
    rows : list of dict
        One for each data set and method, as ``compare --json`` prints them.
    notes : list of str
        What the table's reader must know.
    """

    rows: list[Row]
    notes: list[str]

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a ``.csv``, ``.md`` or ``.tex`` file. It replaces only an earlier such table."""
        file = Path(path).expanduser()
        write_text(file, tables.writer_for(file)(self.rows, self.notes))

    def __repr__(self) -> str:
        return tables.plain(self.rows, self.notes)


def standings(
    sets: Mapping[str, Dataset],
    runs: Mapping[tuple[str, str], list[Row]],
    of_settings: list[str],
) -> Standings:
    """From each seed's run, by the titles of its data set and its method."""
    rows: list[Row] = []
    firsts: dict[str, Estimate] = {}
    for (title, method), seeds in runs.items():
        dataset = sets[title]
        estimate = Estimate.mean([_estimate(run, dataset) for run in seeds])
        gap = estimate - firsts[title] if title in firsts else None
        firsts.setdefault(title, estimate)
        names = {"dataset": title, "method": method, "metric": dataset.metric}
        scores = _scores(estimate, gap, _RANGES[dataset.metric])
        rows.append(names | scores | _costs(seeds) | _origin(seeds))
    tested = [row for row in rows if row["p"] is not None]
    for row, corrected in zip(tested, holm([row["p"] for row in tested]), strict=True):
        row["p"] = corrected
    return Standings(rows, _notes(rows, sets, of_settings))


def _estimate(run: Row, dataset: Dataset) -> Estimate:
    split = dataset.for_seed(run["settings"]["seed"])
    spread = Estimate.of(run["per_query"], split.groups, split.weights)
    return Estimate(run["score"], spread.pulls)  # a row rounds its score less than its queries'


def _scores(estimate: Estimate, gap: Estimate | None, top: float) -> Row:
    """No interval reaches past the values that the metric can take."""
    _, low, high = np.clip(estimate.interval(), 0, top).tolist()
    gaps = [None] * 3 if gap is None else np.clip(gap.interval(), -top, top).tolist()
    p = None if gap is None or len(gap.pulls) < 2 else gap.p_value()
    return {
        "score": estimate.value,
        "low": low,
        "high": high,
        **dict(zip(("difference", "difference_low", "difference_high"), gaps, strict=True)),
        "p": p,
        "p_uncorrected": p,
        "n_groups": len(estimate.pulls),
    }


def _costs(seeds: list[Row]) -> Row:
    timed: dict[str, Any] = next((run for run in seeds if "query_ms" in run), {})
    return {
        "bytes": round(np.mean([n_bytes(run["details"]) for run in seeds])),
        "index_ms": timed.get("index_ms"),
        "query_ms": timed.get("query_ms"),
    }


def _origin(seeds: list[Row]) -> Row:
    recorded = [run["record"] for run in seeds if "record" in run]
    return {
        "seeds": len(seeds),
        "recorded": len(recorded),
        "records": list(dict.fromkeys(recorded)),
        "caveat": seeds[0]["details"].get("caveat", ""),
        "settings": seeds[0]["settings"],
    }


def _notes(rows: list[Row], sets: Mapping[str, Dataset], of_settings: list[str]) -> list[str]:
    n_seeds = rows[0]["seeds"]
    runs = "one run" if n_seeds == 1 else f"the mean of {n_seeds} seeds"
    notes = [f"A score is {runs}, with its 95% interval over groups of queries."]
    if n_tests := sum(row["p"] is not None for row in rows):
        corrected = f", corrected by Holm's method for {n_tests} tests" if n_tests > 1 else ""
        notes.append(f"p is from a paired t-test against {rows[0]['method']}{corrected}.")
    notes.append(
        "Bytes and processor time to index are for one photo; a dash is a time that is not known."
    )
    notes += of_settings
    if any(row["recorded"] for row in rows):
        notes.append(
            f"{tables.RECORDED} From cbirbook's records, for all or some seeds; "
            "a recorded time is another machine's."
        )
    for title, dataset in sets.items():
        if dataset.is_part:
            notes.append(f"{title} is a part of {dataset.name}, and not comparable with the whole.")
    if lone := {row["dataset"]: None for row in rows if row["n_groups"] < 2}:
        notes.append(f"All the queries of {', '.join(lone)} show one thing, so nothing is tested.")
    return notes
