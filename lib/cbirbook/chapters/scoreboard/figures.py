"""The tables and figures that sum the book up."""

import html
from typing import get_args

import matplotlib
import numpy as np
import pandas as pd
from IPython.display import HTML, display
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from PIL import Image

from cbirbook import chapters
from cbirbook.chapters import HOLIDAYS, UCID, UKBENCH
from cbirbook.chapters.scoreboard.cases import CASES
from cbirbook.chapters.scoreboard.study import BOARD, FINALISTS, over_seeds
from cbirbook.experiments import records
from cbirbook.experiments.comparisons import DIGITS, written
from cbirbook.experiments.records import Records
from cbirbook.experiments.verdicts import Verdict
from cbirbook.features import inside_frame
from cbirbook.locations import book_dir
from cbirbook.plots.page import table
from cbirbook.plots.photos import MARK, draw_photo
from cbirbook.plots.recorded import show_verdicts
from cbirbook.plots.style import GREY, label, look, panels, shared_legend, use_book_style
from cbirbook.retrieval.multiview import features_in
from cbirbook.retrieval.photos import CLASS_TOKEN, PATCH_TOKENS


def all_claims() -> pd.DataFrame:
    """Every paper's claims, with a column that names the chapter."""
    judged = [chapters.judge(name).assign(chapter=name) for name in chapters.recorded("claims")]
    return pd.concat([claims for claims in judged if len(claims)])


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


def scoreboard(runs: Records) -> pd.DataFrame:
    """Each method's score on each subset, and what it was given."""
    names = list(BOARD)
    names.insert(names.index("serve") + 1, "serve-all")
    rows = []
    for name in names:
        own = runs.where(name).table.to_dict("records")
        first = own[0]
        row = {"Descriptors": descriptors(first["method"], first["features"])}
        for run in own:
            score = written(run["score"], runs.subsets[run["subset"]]["metric"])
            row[run["subset"]] = f"{score} †" if run["uses_labels"] is False else score
        if first["uses_labels"] is True:
            row["Also given"] = "labels"
        elif pd.notna(first["n_subspaces"]):
            row["Also given"] = "queries in its graph"
        rows.append(pd.Series(row, name=first["method"]))
    return pd.DataFrame(rows)


def descriptors(method: str, features: str) -> str:
    """What a run starts from, in words."""
    tokens = {CLASS_TOKEN: "class token", PATCH_TOKENS: "patch tokens"}
    names = [CLASS_TOKEN] if method == "dinov2" else features_in(features)
    return ", ".join(tokens.get(name, label(name)) for name in names)


def with_seeds(runs: Records) -> pd.DataFrame:
    """Each finalist's mean over its seeds, with their range: as usual, and with the queries unseen."""
    cells: dict[tuple[str, str], dict[str, str]] = {}
    for method in FINALISTS:
        for hold_out, protocol in enumerate(["as above", "queries unseen"]):
            for (subset,), part in over_seeds(runs, method, bool(hold_out)).by("subset"):
                scores = part.table["score"].agg(["mean", "min", "max"])
                mean, low, high = (written(score, part.about["metric"]) for score in scores)
                cells.setdefault((method, protocol), {})[subset] = f"{mean} ({low} to {high})"
    return pd.DataFrame(cells).T


def spoilt(image: np.ndarray) -> Figure:
    """One photo as each case changes it, with any frame that `best` finds."""
    photo = Image.fromarray(image)
    photo.thumbnail((400, 400))  # as in Holidays
    figure, axes = panels(1, len(CASES), 2.5)
    for panel, (name, case) in zip(axes.flat, CASES.items(), strict=True):
        changed = np.asarray(case.change(photo, 0))
        draw_photo(panel, changed, name)
        for spine in panel.spines.values():
            spine.set(visible=True, color=GREY, linewidth=0.5)
        if window := inside_frame(changed):
            x0, y0, x1, y1 = window
            panel.add_patch(Rectangle((x0, y0), x1 - x0, y1 - y0, fill=False, color=MARK, lw=2.5))
    return figure


def on_cases(runs: Records) -> pd.DataFrame:
    """The score of each variant on each case."""
    rows = pd.concat([runs.where(name).table for name in ("cases", "cases-network")])
    scores = rows.pivot_table("score", "variant_id", "case", sort=False)
    return scores.rename(index=Records(rows, runs.subsets).titles)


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
