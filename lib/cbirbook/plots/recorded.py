"""Tables and charts of recorded runs."""

import itertools
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import NullLocator

from cbirbook.experiments.comparisons import Comparison, written
from cbirbook.experiments.plan import Reading
from cbirbook.experiments.records import Records
from cbirbook.experiments.verdicts import Finding
from cbirbook.plots import findings
from cbirbook.plots.page import table
from cbirbook.plots.style import BLACK, GREY, label, look, panels, shared_legend

_VERDICTS_SOURCE = (
    "Computed from the records. Intervals are paired, at 95%, and widened for the number of "
    "comparisons in their claim."
)


def scores(runs: Records, rows: list[str], columns: list[str]) -> pd.DataFrame:
    """Seed-averaged scores as text, laid out by the values of these settings."""
    cells = [
        (*values, written(cell.score, cell.about["metric"]))
        for values, cell in runs.by(*rows, *columns)
    ]
    long = pd.DataFrame(cells, columns=[*rows, *columns, "score"])
    wide = long.pivot(index=rows, columns=columns, values="score")

    def as_recorded(level: pd.Index) -> pd.Index:
        return level.map({value: place for place, value in enumerate(long[level.name].unique())})

    return wide.sort_index(key=as_recorded).sort_index(axis=1, key=as_recorded)


def variants(runs: Records, *columns: str) -> pd.DataFrame:
    """`scores` with a row for each variant, under its title, and a column for each subset."""
    return scores(runs, ["variant_id"], ["subset", *columns]).rename(index=runs.titles)


def show_verdicts(claims: pd.DataFrame, folded: bool = False) -> None:
    """A chapter's table of claims. `folded` hides the single readings behind a click."""
    _show_findings(findings.of_claims(claims, folded), _VERDICTS_SOURCE)


def show_by_size(found: Mapping[str, Mapping[int, Finding]], full_side: int) -> None:
    """Some claims' verdicts at each size of the photos."""
    _show_findings(findings.by_size(found, full_side), _VERDICTS_SOURCE)


def show_readings(readings: Sequence[Reading]) -> None:
    """The readings under which a chapter's claims are judged."""
    source = "The readings. Each after the first shows the settings that it changes."
    _show_findings(findings.of_readings(readings), source)


def _show_findings(frame: pd.DataFrame, source: str) -> None:
    table(frame, source, index=False, escape=False, kind="verdicts")


def curves(
    axes: Axes,
    runs: Records,
    x: str,
    series: str,
    x_label: str,
    y: str = "score",
    log: bool = False,
) -> dict[Any, Line2D]:
    """One line per value of `series`: the mean over seeds, in a band from lowest to highest."""
    drawn = {}
    for place, ((name,), line) in enumerate(runs.by(series)):
        spread = line.table.groupby(x)[y].agg(["mean", "min", "max"])
        style = look(runs.titles[name] if series == "variant_id" else name, place)
        (drawn[name],) = axes.plot(spread.index, spread["mean"], **style)
        axes.fill_between(
            spread.index, spread["min"], spread["max"], color=style["color"], alpha=0.2, lw=0
        )
    if log:
        axes.set_xscale("log")
        axes.xaxis.set_minor_locator(NullLocator())
    ticks = sorted(runs.table[x].unique())
    axes.set_xticks(ticks, [f"{tick:.4g}" for tick in ticks])
    axes.set(xlabel=x_label, ylabel=runs.about["metric"] if y == "score" else y)
    return drawn


def curve_panels(
    runs: Records, x: str, series: str, x_label: str, legend: str | None = None, **options: Any
) -> Figure:
    """`curves`, in one panel per subset."""
    subsets = list(runs.by("subset"))
    figure, axes = panels(1, len(subsets), 3.1, width=min(7.5, 5.5 * len(subsets)))
    for panel, ((subset,), part) in zip(axes.flat, subsets, strict=True):
        curves(panel, part, x, series, x_label, **options)
        panel.set_title(subset)
    shared_legend(figure, legend)
    return figure


def intervals(series: Mapping[str, Iterable[Comparison]], what: str) -> Figure:
    """Differences with their intervals: a panel per subset, a row per setting, a colour per series."""
    by_subset: dict[str, list[tuple[int, str, Comparison]]] = {}
    for place, (name, comparisons) in enumerate(series.items()):
        for comparison in comparisons:
            by_subset.setdefault(comparison.subset, []).append((place, name, comparison))
    rows = list(dict.fromkeys(c.setting for marks in by_subset.values() for _, _, c in marks))
    height = 1.3 + len(rows) * (0.14 + 0.14 * len(series))
    figure, axes = panels(1, len(by_subset), height, sharey=True)
    for panel, (subset, marks) in zip(axes.flat, by_subset.items(), strict=True):
        for place, name, comparison in marks:
            estimate, low, high = comparison.difference
            y = rows.index(comparison.setting) + 0.7 * ((place + 0.5) / len(series) - 0.5)
            style = look(name, place) if len(series) > 1 else {"color": BLACK, "marker": "o"}
            panel.plot([low, high], [y, y], color=style["color"])
            panel.plot(estimate, y, ls="", **style)
        panel.locator_params(axis="x", nbins=4 if len(by_subset) < 4 else 3, steps=[1, 2, 4, 5, 10])
        panel.xaxis.set_major_formatter(lambda x, _: f"{round(x, 9):g}".replace("-", "−"))
        panel.axvspan(-comparison.margin, comparison.margin, color=GREY, alpha=0.15, lw=0)
        panel.axvline(0, color=GREY, lw=0.8)
        panel.set_xlabel(f"{what} ({comparison.metric})")
        panel.set_title(subset, fontsize=9)
    axes[0, 0].set_yticks(range(len(rows)), [label(row) for row in rows])
    axes[0, 0].set_ylim(len(rows) - 0.5, -0.5)
    if len(series) > 1:
        shared_legend(figure)
    return figure


def heat_maps(runs: Records, rows: tuple[str, str], columns: tuple[str, str], *by: str) -> Figure:
    """Scores over two (setting, axis label) pairs: a panel per subset, and a row of them `by` more."""
    groups = [part for _, part in runs.by(*by)] if by else [runs]
    parts = [list(group.by("subset")) for group in groups]
    shape = (len(parts), len(parts[0])) if len(parts[0]) > 1 else (1, len(parts))
    figure, axes = panels(*shape, 2.5 * shape[0], min(7.5, 5 * shape[1]))
    for panel, ((subset,), cell) in zip(axes.flat, itertools.chain(*parts), strict=True):
        grid = cell.table.pivot_table("score", rows[0], columns[0]).rename(
            index=label, columns=label
        )
        is_map = cell.about["metric"] == "mAP"
        best = grid.max(axis=None)
        sns.heatmap(
            grid,
            ax=panel,
            annot=True,
            fmt=".1f" if is_map else ".2f",
            cmap="cividis",
            cbar=False,
            vmin=best - (10 if is_map else 0.4),
            vmax=best,
            annot_kws={"size": 7.5},
        )
        title = ", ".join([subset, *(label(cell.table[name].iloc[0]) for name in by)])
        panel.set(title=f"{title} ({cell.about['metric']})", ylabel=rows[1], xlabel=columns[1])
        panel.tick_params(labelrotation=0)
    return figure


def beside_printed(ours: pd.DataFrame, printed: Iterable[list[float]]) -> pd.DataFrame:
    """Our table, after the SERVE paper's figures for the same rows on its three full sets."""
    theirs = pd.DataFrame(printed, ours.index, ["Holidays", "UKBench", "UCID"]).map("{:.2f}".format)
    return pd.concat({"Printed in the paper": theirs, "Recorded": ours}, axis=1)
