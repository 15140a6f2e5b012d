"""Figures of the chapter on SERVE. Most are the paper's Figs. 2 to 4, in two dimensions."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from cbirbook.experiments.records import Records
from cbirbook.metrics import squared_distances
from cbirbook.plots.recorded import curve_panels
from cbirbook.plots.style import BLACK, GREY, label, look, panels, shared_legend

_LIMITS = (-3.2, 3.2)


def _plane() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    x, y = np.meshgrid(*[np.linspace(*_LIMITS, 300)] * 2)
    return x, y, np.c_[x.ravel(), y.ravel()]


def _draw_words(axes: Axes, centres: np.ndarray, names: Sequence[str], title: str) -> None:
    x, y, plane = _plane()
    nearest = squared_distances(plane, centres).argmin(axis=1).reshape(x.shape)
    for word, (centre, name) in enumerate(zip(centres, names, strict=True)):
        axes.contour(x, y, nearest == word, [0.5], colors=GREY, linewidths=0.6)
        axes.plot(*centre, "*", color="white", mec=BLACK, ms=12, zorder=5)
        axes.annotate(
            name,
            (centre[0], 2.7 * np.sign(centre[1])),
            ha="center",
            va="center",
            annotation_clip=False,
        )
    axes.set(
        title=title,
        xlabel="descriptor, first value",
        aspect="equal",
        xticks=[-2, 0, 2],
        yticks=[-2, 0, 2],
    )
    axes.set(xlim=_LIMITS, ylim=_LIMITS)


def residuals(
    descriptors: np.ndarray,
    centres: np.ndarray,
    names: Sequence[str],
    confidence: Callable[[np.ndarray], np.ndarray],
) -> Figure:
    """Each descriptor's residual: at full weight, and weighted by its `confidence`."""
    figure, ((left, right),) = panels(1, 2, 3.6, sharey=True)
    starts = centres[squared_distances(descriptors, centres).argmin(axis=1)]
    x, y, plane = _plane()
    shade = right.contourf(
        x, y, confidence(plane).reshape(x.shape), np.linspace(0.3, 1, 8), cmap="Greys_r", alpha=0.5
    )
    figure.colorbar(shade, label="confidence φ", shrink=0.8)
    for axes, method, title, weights in (
        (left, "vlad", "VLAD: all count alike", np.ones(len(descriptors))),
        (right, "serve", "SERVE: doubtful ones count less", confidence(descriptors)),
    ):
        _draw_words(axes, centres, names, title)
        arrows = weights[:, None] * (descriptors - starts)
        axes.quiver(
            *starts.T,
            *arrows.T,
            color=look(method)["color"],
            angles="xy",
            scale_units="xy",
            scale=1,
            width=0.006,
        )
        axes.plot(*descriptors.T, ".", color=BLACK)
    left.set_ylabel("descriptor, second value")
    return figure


def word_shares(blocks: Mapping[str, np.ndarray], names: Sequence[str]) -> Figure:
    """The share of each signature's squared length that each word's block holds."""
    figure, ((axes,),) = panels(1, 1, 2.6, 5.5)
    for place, (method, block) in enumerate(blocks.items()):
        energy = np.square(block).sum(axis=1)
        x = np.arange(len(names)) + 0.27 * (place - 1)
        bars = axes.bar(
            x, 100 * energy / energy.sum(), 0.25, color=look(method)["color"], label=_plain(method)
        )
        axes.bar_label(bars, fmt="%.0f")
    axes.set_xticks(range(len(names)), names)
    axes.set(xlabel="word", ylabel="share of the signature (%)")
    shared_legend(figure)
    return figure


def contributions(
    descriptors: np.ndarray,
    centres: np.ndarray,
    names: Sequence[str],
    weights: Mapping[str, np.ndarray],
) -> Figure:
    """The weight of every descriptor in one word's sum, as the area of its disc."""
    figure, axes = panels(1, len(weights), 2.9, sharey=True)
    for panel, (method, weight) in zip(axes.flat, weights.items(), strict=True):
        _draw_words(panel, centres, names, _plain(method))
        panel.scatter(*descriptors.T, s=130 * weight, color=look(method)["color"], alpha=0.6, lw=0)
        panel.plot(*descriptors.T, ".", color=BLACK, ms=2)
    axes[0, 0].set_ylabel("descriptor, second value")
    return figure


def _plain(method: str) -> str:
    """The toy shows each signature before normalisation, so without its "improved" name."""
    return {"vlad": "VLAD", "fisher": "FV"}.get(method, label(method))


def against_keypoints(runs: Records) -> Figure:
    """Each signature of RootSIFT against the most keypoints that a photo may have."""
    rivals = runs.where(method=["bovw", "vlad", "fisher"]).table
    serve = runs.where(method="serve", normalization="intra").table
    curves = Records(pd.concat([rivals, serve]), runs.subsets).where(features="rootsift")
    return curve_panels(curves, "max_keypoints", "method", "keypoints, at most", log=True)
