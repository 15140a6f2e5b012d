"""Figures of the chapter on data sets."""

import numpy as np
from matplotlib.figure import Figure

from cbirbook.metrics import average_precision
from cbirbook.plots.style import BLUE, RED, SKY, panels, shared_legend


def two_areas(relevant: list[bool]) -> Figure:
    """A ranking's precision–recall path, and the area that each kind of AP takes under it."""
    hits = np.array(relevant)
    recall = np.r_[0, hits.cumsum() / hits.sum()]
    precision = np.r_[1, hits.cumsum() / np.arange(1, len(hits) + 1)]
    figure, ((left, right),) = panels(1, 2, 3, sharey=True)
    left.fill_between(recall, precision, color=SKY, alpha=0.4, lw=0)
    right.fill_between(recall, precision, step="pre", color=SKY, alpha=0.4, lw=0)
    left.set(title=f"trapezoid: {average_precision(hits):.3f}", ylabel="precision", ylim=(0, 1.05))
    right.set(title=f"step: {average_precision(hits, 'step'):.3f}")
    for axes in (left, right):
        axes.plot(recall, precision, color="k", lw=0.8)
        axes.plot(recall[1:][hits], precision[1:][hits], "o", color=BLUE, label="after a hit")
        axes.plot(
            recall[1:][~hits],
            precision[1:][~hits],
            "X",
            color=RED,
            label="after a miss",
            clip_on=False,
        )
        axes.set_xlabel("recall")
    shared_legend(figure)
    return figure
