"""The figures of the chapter on DINOv2."""

from collections.abc import Mapping

import cv2
import numpy as np
from matplotlib.figure import Figure

from cbirbook.features.network import PATCH, Sizing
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
    figure, axes = panels(1, len(vocabularies), 2.9, 6.5, sharex=True, sharey=True)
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
