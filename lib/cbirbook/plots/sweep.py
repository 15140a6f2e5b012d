"""The plot of a sweep."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from cbirbook.plots.style import look, panels, shared_legend, use_book_style

_LOG_FROM = 8  # the ratio of the largest value to the smallest
_TICKS = 10


def save_plot(rows: list[dict[str, Any]], axes_of_grid: Sequence[str], path: Path) -> None:
    """Write `draw` to a file."""
    use_book_style()
    draw(rows, axes_of_grid).savefig(path)


def draw(rows: list[dict[str, Any]], axes_of_grid: Sequence[str]) -> Figure:
    """Score against one axis: a line per combination of the rest, and a panel per metric.

    That axis is the first that holds numbers, or else the first. Seeds are a band round their mean.
    """
    varied = [name for name in axes_of_grid if name != "seed"] or ["seed"]
    numeric = [name for name in varied if _is_numeric(rows, name)]
    x = next((name for name in numeric if len(_values(rows, name)) > 1), varied[0])
    places = {
        value: float(value) if x in numeric else place
        for place, value in enumerate(_values(rows, x))
    }
    others = [name for name in varied if name != x]
    done = pd.DataFrame(
        [
            (row["metric"], _series(row, others), places.get(str(row[x]), np.nan), row["score"])
            for row in rows
            if row["status"] == "ok"
        ],
        columns=["metric", "series", "x", "score"],
    )
    styles = {name: look(name, place) for place, name in enumerate(done["series"].unique())}
    figure, axes = panels(1, max(1, done["metric"].nunique()), 4)
    for panel, (metric, part) in zip(axes.flat, done.groupby("metric"), strict=False):
        for name, line in part.groupby("series", sort=False):
            _draw_series(panel, line, styles[name], list(places.values()), x in numeric)
        _label_x(panel, places, x in numeric)
        panel.set(xlabel=x, ylabel=metric)
    if "seed" in axes_of_grid and x != "seed":
        figure.supxlabel("A mark is the mean of the seeds, and its band is their range.", size=9)
    if set(styles) - {"score"}:
        shared_legend(figure, n_columns=3)
    return figure


def _values(rows: list[dict[str, Any]], name: str) -> list[str]:
    return list(dict.fromkeys(str(row[name]) for row in rows if row[name] is not None))


def _is_numeric(rows: list[dict[str, Any]], name: str) -> bool:
    numbers = pd.to_numeric(_values(rows, name), errors="coerce")
    return name != "dataset" and len(numbers) > 0 and bool(np.isfinite(numbers).all())


def _series(row: dict[str, Any], names: list[str]) -> str:
    parts = [f"{name}={row[name]}" for name in names if row[name] is not None]
    return ", ".join([*parts, *filter(None, [row.get("caveat")])]) or "score"


def _draw_series(
    panel: Axes,
    line: pd.DataFrame,
    style: dict[str, Any],
    everywhere: list[float],
    is_numeric: bool,
) -> None:
    if is_level := line["x"].isna().all():  # its method lacks the setting on this axis
        line = pd.concat([line.assign(x=place) for place in everywhere])
        style = style | {"linestyle": "--", "marker": "" if len(everywhere) > 1 else "_"}
    scores = line.groupby("x")["score"].agg(["mean", "min", "max"])
    is_joined = len(scores) > 1 and (is_numeric or is_level)
    style = {"linestyle": "-" if is_joined else "", **style}
    panel.plot(scores.index, scores["mean"], **style)
    if len(scores) == len(line):
        return
    band = {"color": style["color"], "alpha": 0.25}
    if is_joined:
        panel.fill_between(scores.index, scores["min"], scores["max"], lw=0, **band)
    else:
        panel.vlines(scores.index, scores["min"], scores["max"], lw=14, **band)


def _label_x(panel: Axes, places: dict[str, float], is_numeric: bool) -> None:
    values = sorted(places.values())
    if is_numeric and len(values) > 2 and 0 < _LOG_FROM * values[0] <= values[-1]:
        gaps = np.diff(values)
        if not np.allclose(gaps, gaps[0]):
            panel.set_xscale("log")
    if not is_numeric or len(values) <= _TICKS:
        panel.set_xticks(list(places.values()), list(places))
        panel.minorticks_off()
