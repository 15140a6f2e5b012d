"""The plot of a sweep."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from cbirbook.plots.style import look, panels, shared_legend, use_book_style


def save_plot(rows: list[dict[str, Any]], axes_of_grid: Sequence[str], path: Path) -> None:
    """Score against the grid's first name: a line per combination of the rest, a panel per metric."""
    use_book_style()
    done = pd.DataFrame(
        [row for row in rows if row["status"] == "ok"],
        columns=[*axes_of_grid, "score", "metric"],
    )
    x, *others = axes_of_grid
    places = {
        str(value): place for place, value in enumerate(dict.fromkeys(row[x] for row in rows))
    }
    done["series"] = [
        ", ".join([*(f"{name}={row[name]}" for name in others), *filter(None, [row.get("caveat")])])
        or "score"
        for row in rows
        if row["status"] == "ok"
    ]
    styles = {name: look(name, place) for place, name in enumerate(done["series"].unique())}
    figure, axes = panels(1, max(1, done["metric"].nunique()), 4)
    for panel, (metric, part) in zip(axes.flat, done.groupby("metric"), strict=False):
        for name, line in part.groupby("series"):
            panel.plot(line[x].astype(str).map(places), line["score"], **styles[name])
        panel.set_xticks(range(len(places)), list(places))
        panel.set(xlabel=x, ylabel=metric)
    if set(styles) - {"score"}:
        shared_legend(figure, n_columns=3)
    figure.savefig(path)
