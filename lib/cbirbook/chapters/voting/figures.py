"""Figures of the chapter on LDE with negative voting."""

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from cbirbook.experiments.records import Records
from cbirbook.plots.recorded import curves
from cbirbook.plots.style import BLACK, BLUE, GREY, PALETTE, look, panels, shared_legend


def _scatter(axes: Axes, points: np.ndarray, classes: np.ndarray) -> None:
    for number in np.unique(classes):
        axes.plot(
            *points[classes == number].T, ls="", ms=3.5, **look(f"class {number + 1}", number)
        )


def two_graphs(
    points: np.ndarray, classes: np.ndarray, within: np.ndarray, between: np.ndarray
) -> Figure:
    """The links of G and of G′."""
    figure, axes = panels(1, 2, 3.3, sharey=True)
    graphs = {"G: nearest of the same class": within, "G′: nearest of other classes": between}
    for panel, (title, graph) in zip(axes.flat, graphs.items(), strict=True):
        links = list(points[np.argwhere(np.triu(graph))])
        panel.add_collection(LineCollection(links, colors=GREY, linewidths=0.5, zorder=1))
        _scatter(panel, points, classes)
        panel.set(title=title, xlabel="descriptor, first value", aspect="equal")
    axes[0, 0].set_ylabel("descriptor, second value")
    shared_legend(figure)
    return figure


def projections(
    points: np.ndarray, classes: np.ndarray, directions: Mapping[str, np.ndarray]
) -> Figure:
    """Each method's direction through the points, and the points along it."""
    figure, axes = panels(2, len(directions), 3.8, height_ratios=[2.6, 1], sharey="row")
    for (above, below), (name, direction) in zip(axes.T, directions.items(), strict=True):
        unit = direction / np.linalg.norm(direction)
        _scatter(above, points, classes)
        above.axline(points.mean(axis=0), points.mean(axis=0) + unit, color=BLACK, ls="--")
        above.set(title=name, xlabel="first value", aspect="equal")
        _scatter(below, np.c_[points @ unit, classes + 1], classes)
        below.set(xlabel="position along the line", yticks=np.unique(classes) + 1)
        below.margins(y=0.4)
    axes[0, 0].set_ylabel("second value")
    axes[1, 0].set_ylabel("class")
    shared_legend(figure)
    return figure


def vote_histograms(cases: Mapping[str, tuple[np.ndarray, np.ndarray, int]]) -> Figure:
    """For each named query: its votes for, its net votes, and its true class."""
    figure, axes = panels(2, len(cases), 4, sharex=True)
    for column, (name, (positive, net, truth)) in zip(axes.T, cases.items(), strict=True):
        for panel, votes in zip(column, (positive, net), strict=True):
            panel.bar(np.arange(len(votes)), votes, color=GREY, lw=0, label="other classes")
            panel.bar(truth, votes[truth], color=BLUE, lw=0)
            panel.plot(truth, votes[truth], "v", color=BLUE, label="the true class")
        column[0].set(title=name, ylabel="votes for")
        column[1].set(xlabel="class", ylabel="for minus against")
    shared_legend(figure)
    return figure


def two_orders(query: np.ndarray, database: np.ndarray) -> Figure:
    """Each class's rank for a query, joined to its rank for a database image."""
    figure, ((axes,),) = panels(1, 1, 2.2, 6)
    for number, (upper, lower) in enumerate(zip(query, database, strict=True), 1):
        axes.plot([upper, lower], [1, 0], color=GREY, lw=4 * np.exp(-upper / 2))
        for rank, y in ((upper, 1), (lower, 0)):
            axes.text(
                rank,
                y,
                f"class {number}",
                ha="center",
                va="center",
                bbox={"fc": "white", "ec": GREY},
            )
    axes.set(
        xlabel="rank, I",
        xticks=range(1, len(query) + 1),
        xlim=(0.5, len(query) + 0.5),
        ylim=(-0.3, 1.3),
    )
    axes.set_yticks([0, 1], ["database image", "query"])
    return figure


def size_bias(measured: Records) -> Figure:
    """Each class's mean rank over the queries, against its number of training descriptors."""
    figure, axes = panels(1, len(measured.table), 2.7, sharey=True)
    for panel, row in zip(axes.flat, measured.table.to_dict("records"), strict=True):
        areas = 4 + 1.2 * np.array(row["firsts"])
        panel.scatter(
            np.maximum(row["sizes"], 1), row["mean_ranks"], areas, color=PALETTE[0], alpha=0.5, lw=0
        )
        panel.set(title=row["variant"], xlabel="descriptors of the class", xscale="log")
        panel.xaxis.set_major_formatter("{x:,g}")
        panel.margins(0.12)
    axes[0, 0].set_ylabel("mean rank (1 is first)")
    axes[0, 0].invert_yaxis()
    return figure


def against_weight(runs: Records) -> Figure:
    """Score against w, with the recorded weights evenly spaced."""
    subsets = list(runs.by("subset"))
    figure, axes = panels(1, len(subsets), 3.1)
    for panel, ((subset,), part) in zip(axes.flat, subsets, strict=True):
        for place, ((name,), line) in enumerate(part.by("variant_id")):
            scores = line.table.groupby("weight")["score"].mean()
            weights = [f"{weight:g}" for weight in scores.index]
            panel.plot(weights, scores, **look(part.titles[name], place))
        panel.set(
            title=subset, xlabel="w, the weight of a vote against", ylabel=part.about["metric"]
        )
    shared_legend(figure)
    return figure


def against_share(runs: Records, without: Records) -> Figure:
    """Score against the share of the classes that are voted against, for each weight of a vote."""
    subsets = list(runs.by("subset"))
    figure, axes = panels(1, len(subsets), 3.3, width=min(7.5, 5.5 * len(subsets)))
    names = {False: "whole votes", True: "one shared vote"}
    for panel, ((subset,), part) in zip(axes.flat, subsets, strict=True):
        lines = curves(panel, part, "share", "one_vote", "share of the classes voted against")
        for one_vote, line in lines.items():
            line.set_label(names[one_vote])
        none = without.where(subset=subset).score
        panel.axhline(none, color=BLACK, ls=":", label="no votes against")
        panel.set_xticks([0, 0.25, 0.5, 0.75, 1], ["one class", "¼", "½", "¾", "all but one"])
        panel.set(title=subset, ylim=0)
    shared_legend(figure)
    return figure
