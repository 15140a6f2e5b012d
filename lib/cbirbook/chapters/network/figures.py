"""The figures and tables of the chapter on DINOv2."""

from collections.abc import Iterable, Mapping

import cv2
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from cbirbook import chapters
from cbirbook.chapters.scoreboard.study import over_seeds
from cbirbook.experiments.comparisons import Comparison
from cbirbook.experiments.records import Records
from cbirbook.features.network import PATCH, Sizing
from cbirbook.plots import recorded
from cbirbook.plots.photos import MARK, draw_photo
from cbirbook.plots.style import BLACK, MARKERS, PALETTE, panels


def patch_grids(image: np.ndarray, sizings: Mapping[str, Sizing]) -> Figure:
    """One photo as the network is shown it under each sizing, on one scale, with its patches."""
    grids = [sizing.grid(*image.shape[:2]) for sizing in sizings.values()]
    widths = [columns for _, columns in grids]
    figure, axes = panels(1, len(grids), 3.2, 6.5, width_ratios=widths)
    for panel, name, (rows, columns) in zip(axes.flat, sizings, grids, strict=True):
        size = (PATCH * columns, PATCH * rows)
        scaled = cv2.resize(image, size, interpolation=cv2.INTER_AREA)
        draw_photo(panel, scaled, f"{name}: {columns} × {rows} patches")
        style = {"color": MARK, "lw": 0.4}
        panel.vlines(PATCH * np.arange(1, columns) - 0.5, -0.5, size[1] - 0.5, **style)
        panel.hlines(PATCH * np.arange(1, rows) - 0.5, -0.5, size[0] - 0.5, **style)
    return figure


def residual_sums(photos: np.ndarray, vocabularies: Mapping[str, np.ndarray]) -> Figure:
    """For each vocabulary, a line from each photo's word to the mean of its descriptors.

    `photos` has the shape (n_subjects, n_photos, n_descriptors, 2).
    """
    figure, axes = panels(1, len(vocabularies), 3.2, 6.5, sharex=True, sharey=True)
    for panel, (title, words) in zip(axes.flat, vocabularies.items(), strict=True):
        for subject, means in enumerate(photos.mean(axis=2)):
            colour = PALETTE[subject]
            for mean in means:
                word = words[np.linalg.norm(words - mean, axis=1).argmin()]
                panel.plot(*np.column_stack([word, mean]), color=colour, lw=0.8)
            name = f"a photo of subject {subject + 1}"
            panel.plot(*means.T, ls="", marker=MARKERS[subject], color=colour, label=name)
        panel.plot(*words.T, ls="", marker="X", ms=9, color=BLACK, label="a word")
        panel.set(title=title, xlabel="first dimension", aspect="equal")
    axes[0, 0].set_ylabel("second dimension")
    figure.legend(*axes[0, 0].get_legend_handles_labels(), loc="outside upper center", ncols=3)
    return figure


def gains(rows: Mapping[str, Iterable[Comparison]]) -> Figure:
    """Differences with their intervals, in a named row for each kind."""
    named = [gain._replace(setting=name) for name, own in rows.items() for gain in own]
    return recorded.intervals({"gain": named}, "gain")


def additions(runs: Records) -> pd.DataFrame:
    """The scores of the joined views, between those of `dinov2` and of `hybrid`."""
    board = chapters.load("scoreboard")
    first = _row(over_seeds(board, "dinov2"), "the class token: the method dinov2")
    last = _row(over_seeds(board, "hybrid"), "or verification: the method hybrid")
    return pd.concat([first, recorded.variants(runs.where("additions")), last])


def verifying(runs: Records) -> pd.DataFrame:
    """With seed 0, `dinov2` and `hybrid` each above its changed form."""
    board = chapters.load("scoreboard")
    changed = runs.where("verifying")
    rows = []
    for method, variant in [("dinov2", "dinov2"), ("hybrid", "unexpanded")]:
        rows.append(_row(board.where(method), f"{method}, as it is"))
        rows.append(_row(changed.where(variant_id=variant), changed.titles[variant]))
    return pd.concat(rows)


def _row(runs: Records, title: str) -> pd.DataFrame:
    return recorded.scores(runs, ["method"], ["subset"]).set_axis([title])
