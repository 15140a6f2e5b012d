"""Photographs, the features on them, and ranked results."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import EllipseCollection
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from cbirbook.datasets import Dataset
from cbirbook.experiments import Result
from cbirbook.features import Keypoints
from cbirbook.images import read_image
from cbirbook.plots.style import BLACK, BLUE, RED, panels

MARK = "#F0E442"  # yellow shows on most photographs


def draw_photo(axes: Axes, image: np.ndarray, title: str = "", frame: str | None = None) -> None:
    """A photo without ticks, optionally in a coloured frame."""
    axes.imshow(image)
    axes.set(xticks=[], yticks=[])
    axes.set_title(title, fontsize=8.5, color=frame or BLACK)
    for spine in axes.spines.values():
        spine.set(visible=frame is not None, color=frame or BLACK, linewidth=2.5)


def draw_keypoints(axes: Axes, points: Keypoints) -> None:
    """A circle for each keypoint, with a radius along its orientation."""
    circles = EllipseCollection(
        points.size,
        points.size,
        0,
        units="xy",
        offsets=points.xy,
        offset_transform=axes.transData,
        facecolors="none",
        edgecolors=MARK,
        linewidths=0.8,
    )
    axes.add_collection(circles, autolim=False)
    tips = points.xy + points.size[:, None] / 2 * np.c_[np.cos(points.angle), np.sin(points.angle)]
    x, y = np.stack([points.xy, tips]).transpose(2, 0, 1)
    axes.plot(x, y, color=MARK, lw=0.6, scalex=False, scaley=False)


def gallery(dataset: Dataset, n_groups: int = 4, n_views: int = 6) -> Figure:
    """Some queries, each followed by its matches, with their boxes."""
    numbers = np.unique(np.linspace(0, len(dataset.queries) - 1, n_groups).astype(int))
    figure, axes = panels(len(numbers), n_views, 1.15 * len(numbers))
    for row, number in zip(axes, numbers, strict=True):
        query = dataset.queries[number]
        views = [query, *(match for match in dataset.matches[number] if match != query)]
        for panel, image in zip(row, views, strict=False):
            pixels = read_image(dataset.paths[image], max_side=None if dataset.boxes else 400)
            draw_photo(panel, pixels, "query" if image == query else "match")
            if dataset.boxes and (box := dataset.boxes[image]):
                x0, y0, x1, y1 = box
                panel.add_patch(Rectangle((x0, y0), x1 - x0, y1 - y0, fill=False, color=MARK))
        for panel in row[len(views) :]:
            panel.set_axis_off()
    return figure


def three_features(
    image: np.ndarray, points: Keypoints, lcs: np.ndarray, lbp: np.ndarray
) -> Figure:
    """What RootSIFT, LCS and LBP each see of one photo, at their default grids."""
    figure, ((left, middle, right),) = panels(1, 3, 2.3)
    draw_photo(left, image, f"SIFT: the strongest of {len(points)} keypoints")
    draw_keypoints(left, points[:80])
    height, width = image.shape[:2]
    colours = lcs.reshape(-1, 16, 3, 2)[..., 0].mean(axis=1).reshape((height - 16) // 8, -1, 3)
    draw_photo(middle, colours.clip(0, 1), f"LCS: mean colour of {len(lcs)} patches")
    edges = (lbp[:, 3:56:7] ** 2).sum(axis=1).reshape(height // 8, width // 8)
    draw_photo(right, edges, f"LBP: share of edges in {len(lbp)} cells")
    right.images[0].set_cmap("gray")
    return figure


def rankings(rows: Sequence[tuple[str, Result, int]], n_shown: int = 5) -> Figure:
    """For each (name, result, query number): the query, then its first results, marked."""
    figure, axes = panels(len(rows), 1 + n_shown, 1.3 * len(rows))
    for row, (name, result, number) in zip(axes, rows, strict=True):
        dataset, photos = result.dataset, result.dataset.photos
        unit = "N-S" if dataset.metric == "N-S" else "AP"
        draw_photo(
            row[0], photos[dataset.queries[number]].read(), f"{unit} {result.per_query[number]:.0f}"
        )
        row[0].set_ylabel(name, fontsize=8.5)
        for rank, (panel, image) in enumerate(zip(row[1:], result.top[number], strict=False), 1):
            mark, colour = ("✓ hit", BLUE) if image in dataset.matches[number] else ("✗ miss", RED)
            draw_photo(panel, photos[image].read(), f"{rank}  {mark}", colour)
        for panel in row[1 + len(result.top[number]) :]:
            panel.set_axis_off()
    return figure


def best_to_worst(result: Result) -> Figure:
    """The `rankings` of a run's best, median and worst query."""
    order = np.argsort(result.per_query)
    places = {"best": -1, "median": len(order) // 2, "worst": 0}
    return rankings([(name, result, order[place]) for name, place in places.items()])


def detectors(image: np.ndarray, found: Mapping[str, Keypoints]) -> Figure:
    """One photo under each detector's keypoints."""
    figure, axes = panels(1, len(found), 2.9)
    for panel, (name, points) in zip(axes.flat, found.items(), strict=True):
        draw_photo(panel, image, name)
        draw_keypoints(panel, points)
    return figure
