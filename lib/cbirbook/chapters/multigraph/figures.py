"""Figures of the chapter on multi-graph embedding."""

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from cbirbook.experiments.records import Records
from cbirbook.plots.recorded import curves
from cbirbook.plots.style import BLACK, BLUE, GREY, ORANGE, RED, label, look, panels, shared_legend


def toy_manifold(
    points: np.ndarray, weights: np.ndarray, embedded: np.ndarray, query: int
) -> Figure:
    """A query's nearest third of the points, the graph, and its nearest third once embedded."""
    figure, ((before, graph, after),) = panels(1, 3, 2.5, sharey=True)
    for axes, space, title in (
        (before, points, "nearest in the plane"),
        (after, embedded, "nearest once embedded"),
    ):
        near = np.argsort(np.linalg.norm(space - space[query], axis=1))[: len(points) // 3]
        axes.plot(*points.T, ".", color=GREY, ms=3)
        axes.plot(*points[near].T, "o", color=BLUE, ms=4, label="retrieved")
        axes.plot(*points[query], "*", color=ORANGE, mec=BLACK, ms=13, label="query")
        axes.set_title(title)
    links = np.argwhere(np.triu(weights, 1) > 0.05)
    graph.add_collection(LineCollection(list(points[links]), colors=GREY, linewidths=0.4))
    graph.plot(*points.T, ".", color=BLACK, ms=3)
    graph.set_title("the graph's strong links")
    for axes in (before, graph, after):
        axes.set(aspect="equal", xlabel="signature, first value")
    before.set_ylabel("signature, second value")
    shared_legend(figure)
    return figure


def spectrum(values: np.ndarray, energy: float, k: int) -> Figure:
    """The eigenvalues and their running share, with the cut."""
    figure, ((left, right),) = panels(1, 2, 2.7)
    number = np.arange(1, len(values) + 1)
    for axes, curve in ((left, values), (right, values.cumsum() / values.sum())):
        axes.plot(number[:k], curve[:k], ".", color=BLUE, label=f"kept: {k}")
        axes.plot(number[k:], curve[k:], "x", ms=3, color=GREY, label="dropped")
        axes.set_xlabel("eigenvector")
    left.set(yscale="log", ylabel="eigenvalue")
    left.yaxis.set_major_formatter("{x:g}")
    right.axhline(energy, color=RED, ls="--", label=f"ε = {energy:g}")
    right.set(ylabel="running share of the sum", ylim=(0, 1.03))
    shared_legend(figure)
    return figure


def against_energy(runs: Records, plain: Records) -> Figure:
    """Score and dimension against ε: a row for each descriptor, then one for the dimensions."""
    subsets = list(runs.by("subset"))
    figure, axes = panels(4, len(subsets), 8, sharex=True)
    for column, ((subset,), part) in zip(axes.T, subsets, strict=True):
        for panel, ((feature,), cell) in zip(column, part.by("features"), strict=False):
            curves(panel, cell, "energy", "method", "")
            alone = plain.where(subset=subset, features=feature).score
            panel.axhline(alone, color=look("serve")["color"], ls="--", label="SERVE alone")
            panel.set_title(f"{subset}, {label(feature)}")
        curves(column[-1], part, "energy", "method", "ε", y="dimensions")
        column[-1].set_title(f"{subset}, any descriptor")
    shared_legend(figure)
    return figure


def before_and_after(embedded: Records, plain: Records) -> Figure:
    """Each signature's score alone and once embedded, joined by a line."""
    subsets = list(embedded.by("subset"))
    figure, axes = panels(1, len(subsets), 4.2, sharey=True)
    for panel, ((subset,), part) in zip(axes.flat, subsets, strict=True):
        cells = sorted(part.by("features", "signature"), key=lambda cell: cell[0][0], reverse=True)
        for y, ((feature, name), cell) in enumerate(cells):
            alone = plain.where(subset=subset, features=feature, method=name).score
            scores = {method: runs.score for (method,), runs in cell.by("method")}
            panel.plot([alone, *scores.values()], [y] * 3, color=GREY, lw=0.8)
            panel.plot(alone, y, "|", color=BLACK, ms=9, mew=1.5, label="signature alone")
            for method, score in scores.items():
                panel.plot(score, y, ls="", **look(method))
        panel.set(title=subset, xlabel=part.about["metric"])
        panel.set_yticks(range(len(cells)), [f"{label(f)}, {label(n)}" for (f, n), _ in cells])
    axes[0, 0].invert_yaxis()
    shared_legend(figure)
    return figure


def against_landmarks(runs: Records, exact: float, concatenated: float) -> Figure:
    """Score against the number of landmarks, with the queries eligible as landmarks and not."""
    figure, axes = panels(1, 2, 3.4, sharey=True)
    for panel, ((held_out,), part) in zip(axes.flat, runs.by("hold_out"), strict=True):
        curves(panel, part, "n_landmarks", "residual", "landmarks", log=True)
        panel.axhline(exact, color=BLACK, ls="--", label="exact LGF")
        panel.axhline(concatenated, color=BLACK, ls=":", label="concatenation")
        panel.set_title("queries held out" if held_out else "any image may be a landmark")
    shared_legend(figure, "weight of the residual (0 is plain Nyström)", n_columns=6)
    return figure


def growth(n_images: np.ndarray, seconds: np.ndarray, gigabytes: np.ndarray) -> Figure:
    """Time and peak memory against the size of the collection."""
    figure, axes = panels(1, 2, 2.5)
    for panel, values, name in zip(
        axes.flat, (seconds, gigabytes), ("seconds", "peak GB"), strict=True
    ):
        panel.plot(n_images / 1000, values, **look("lgf"))
        panel.set(xlabel="generated signatures (thousands)", ylabel=name, xlim=0, ylim=0)
    return figure
