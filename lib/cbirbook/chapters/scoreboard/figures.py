"""The tables and figures that sum the book up."""

import html
from typing import get_args

import matplotlib
import pandas as pd
from IPython.display import HTML, display
from matplotlib.figure import Figure

from cbirbook import chapters
from cbirbook.chapters import HOLIDAYS, UCID, UKBENCH
from cbirbook.chapters.scoreboard.study import BOARD
from cbirbook.experiments import records
from cbirbook.experiments.comparisons import DIGITS
from cbirbook.experiments.records import Records
from cbirbook.experiments.verdicts import Verdict
from cbirbook.locations import book_dir
from cbirbook.plots.page import table
from cbirbook.plots.recorded import show_verdicts
from cbirbook.plots.style import GREY, look, panels, shared_legend, use_book_style


def all_claims() -> pd.DataFrame:
    """Every chapter's claims, with a column that names the chapter."""
    judged = chapters.recorded("claims")
    return pd.concat([chapters.judge(chapter).assign(chapter=chapter) for chapter in judged])


def show_claims(claims: pd.DataFrame) -> None:
    """A table for each chapter, under a link to that chapter's own."""
    for chapter in claims["chapter"].unique():
        title = html.escape(chapters.title(chapter))
        display(HTML(f'<p><a href="{chapter}.html#verdicts"><b>{title}</b></a></p>'))
        show_verdicts(claims[claims["chapter"] == chapter], folded=True)


def show_tally(claims: pd.DataFrame) -> None:
    """How many claims of each chapter got each verdict."""
    counts = pd.crosstab(claims["verdict"].to_numpy(), claims["chapter"].to_numpy())
    counts = counts.reindex(get_args(Verdict), columns=claims["chapter"].unique(), fill_value=0)
    open_claims = claims[claims["verdict"] == "depends on the reading"]
    can_hold = open_claims["readings"].map(
        lambda found: any(finding.verdict == "holds" for _, finding in found)
    )
    rows = list(counts.index)
    subtotal = "… of which, hold under one or more"
    counts.loc[subtotal] = [can_hold[open_claims["chapter"] == name].sum() for name in counts]
    rows.insert(rows.index("depends on the reading") + 1, subtotal)
    table(
        counts.loc[rows].rename(index=str.capitalize, columns=chapters.title),
        "The papers' claims, by verdict. Computed from the records.",
    )


def against_cost(runs: Records) -> Figure:
    """On one subset, each method's score against its storage, its indexing time and its ranking time."""
    costs = {
        "bytes": "bytes per image",
        "index_ms": "ms to index an image",
        "query_ms": "ms to rank for a query",
    }
    figure, axes = panels(1, 3, 3.4, sharey=True)
    for panel, (column, name) in zip(axes.flat, costs.items(), strict=True):
        for row in runs.table.to_dict("records"):
            panel.plot(row[column], row["score"], ls="", ms=8, **look(row["method"]))
        panel.set_xlabel(name)
        if column == "index_ms":  # these are within a factor of a few
            panel.set_xlim(0)
            continue
        panel.set_xscale("log")
        panel.xaxis.set_major_formatter("{x:,g}")
        panel.xaxis.set_minor_formatter("")
        panel.locator_params(axis="x", numticks=4)
    axes[0, 0].set_ylabel(f"{runs.about['metric']} on {runs.about['subset']}")
    shared_legend(figure)
    return figure


def overview(runs: Records) -> Figure:
    """Every method's score, in a panel per subset."""
    subsets = list(runs.by("subset"))
    figure, axes = panels(1, len(subsets), 3.3, width=2.5 * len(subsets), sharey=True)
    for panel, ((subset,), part) in zip(axes.flat, subsets, strict=True):
        styles = [look(method) for method in part.table["method"]]
        bars = panel.barh(
            [style["label"] for style in styles],
            part.table["score"],
            color=[s["color"] for s in styles],
        )
        metric = part.about["metric"]
        panel.bar_label(bars, fmt=f"%.{DIGITS[metric]}f", padding=2, color=GREY, fontsize=8)
        panel.set(title=subset, xlabel=metric, xlim=(0, 4.7 if metric == "N-S" else 117))
    axes[0, 0].invert_yaxis()
    return figure


def in_order(runs: Records) -> Records:
    """The scoreboard's runs of each method, in the order in which the book meets them."""
    parts = [runs.table[runs.table["experiment"] == method] for method in BOARD]
    return Records(pd.concat(parts), runs.subsets)


if __name__ == "__main__":  # the README's figure
    use_book_style()
    shown = in_order(records.load("scoreboard")).where(subset=[HOLIDAYS, UKBENCH, UCID])
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": ""}):
        overview(shown).savefig(
            book_dir() / "book" / "_static" / "overview.svg", metadata={"Date": None}
        )
