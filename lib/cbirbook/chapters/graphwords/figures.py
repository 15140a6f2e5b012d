"""Figures of the chapter on nested graph words."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

from cbirbook.chapters.graphwords.study import ALL_POINTS, K_MEANS, NESTED, POINTS, SINGLE
from cbirbook.experiments.records import Records
from cbirbook.graphwords import Graphs
from cbirbook.plots.photos import MARK, draw_photo
from cbirbook.plots.style import BLACK, GREY, look, panels, shared_legend


def _draw_graph(
    axes: Axes, xy: np.ndarray, graphs: Graphs, number: int, colour: str = MARK
) -> None:
    nodes = xy[graphs.nodes[number][graphs.nodes[number] >= 0]]
    links = list(nodes[np.argwhere(np.triu(graphs.edges[number]))])
    axes.add_collection(LineCollection(links, colors=colour, linewidths=1), autolim=False)
    axes.plot(*nodes.T, "o", color=colour, ms=2.5, scalex=False, scaley=False)
    axes.plot(*nodes[0], "o", color="white", mec=BLACK, ms=5, scalex=False, scaley=False)


def _title(graphs: Graphs) -> str:
    return "the seed alone" if graphs.nodes.shape[1] == 1 else f"{graphs.nodes.shape[1]} nodes"


def nested_toy(xy: np.ndarray, layers: Sequence[Graphs]) -> Figure:
    """The first seed's graph in each layer, among all the points."""
    figure, axes = panels(1, len(layers), 2.1, sharey=True)
    for panel, graphs in zip(axes.flat, layers, strict=True):
        panel.plot(*xy.T, ".", color=GREY, ms=3)
        _draw_graph(panel, xy, graphs, 0, BLACK)
        panel.set(title=_title(graphs), aspect="equal", xlabel="x (pixels)")
    axes[0, 0].set_ylabel("y (pixels)")
    return figure


def layers_on_photo(image: np.ndarray, xy: np.ndarray, layers: Sequence[Graphs]) -> Figure:
    """Every seed's graph, layer by layer."""
    figure, axes = panels(2, 2, 5.6)
    for panel, graphs in zip(axes.flat, layers, strict=True):
        draw_photo(panel, image // 4 * 3, _title(graphs))
        for number in range(len(graphs)):
            _draw_graph(panel, xy, graphs, number)
    return figure


def kernel_matrices(rows: Mapping[str, Sequence[np.ndarray]], n_first: int) -> Figure:
    """K over its iterations, a row for each named α. Lines part the two graphs' nodes."""
    figure, axes = panels(len(rows), 3, 2.3 * len(rows))
    top = max(matrix.max() for matrices in rows.values() for matrix in matrices)
    for row, (name, matrices) in zip(axes, rows.items(), strict=True):
        for t, (panel, matrix) in enumerate(zip(row, matrices, strict=True)):
            shown = panel.imshow(matrix, cmap="cividis", vmin=0, vmax=top)
            panel.axhline(n_first - 0.5, color="white", lw=1)
            panel.axvline(n_first - 0.5, color="white", lw=1)
            middles = [(n_first - 1) / 2, (n_first + len(matrix) - 1) / 2]
            panel.set_xticks(middles, ["nodes of A", "of B"])
            panel.set_yticks(middles, ["A", "B"])
            panel.set_title(f"{name}, t = {t}")
    figure.colorbar(shown, ax=axes, label="entry of K", shrink=0.8)
    return figure


def word_patches(words: Sequence[Sequence[tuple[np.ndarray, np.ndarray, Graphs, int]]]) -> Figure:
    """A row per word, of (image, keypoint positions, its graphs, the number of one) that got it."""
    figure, axes = panels(len(words), max(map(len, words)), 1.35 * len(words))
    for panel in axes.flat:
        panel.set_axis_off()
    for place, (row, examples) in enumerate(zip(axes, words, strict=True), 1):
        for panel, (image, xy, graphs, number) in zip(row, examples, strict=False):
            panel.set_axis_on()
            draw_photo(panel, image)
            _draw_graph(panel, xy, graphs, number)
            nodes = xy[graphs.nodes[number][graphs.nodes[number] >= 0]]
            (x, y), reach = nodes[0], 10 + 1.3 * np.abs(nodes - nodes[0]).max()
            panel.set(xlim=(x - reach, x + reach), ylim=(y + reach, y - reach))
        row[0].set_ylabel(f"word {place}")
    return figure


def against_words(runs: Records) -> Figure:
    """The paper's Fig. 4 in two rows, in its line styles: points dotted, a layer dashed, nestings solid."""
    seeds, *graphs = SINGLE
    rows = {
        "one layer": [seeds, *graphs, *POINTS],
        "nested": [*NESTED, *K_MEANS, ALL_POINTS],
    }
    styles = {layer.id: "--" for layer in graphs} | {nesting.id: "-" for nesting in NESTED}
    # A layer shares its colour with the points that it uses.
    colours = {
        pair.id: n for n, pairs in enumerate(zip(graphs, POINTS, strict=True)) for pair in pairs
    }
    colours |= {variant.id: n for n, variant in enumerate([*NESTED, *K_MEANS], 3)}
    subsets = list(runs.by("subset"))
    figure, axes = panels(2, len(subsets), 6.6, sharey="col")
    for row, (name, drawn) in zip(axes, rows.items(), strict=True):
        for panel, ((subset,), part) in zip(row, subsets, strict=True):
            for variant in drawn:
                means = part.where(variant_id=variant.id).table.groupby("n_words")["score"].mean()
                style = look(variant.title, colours.get(variant.id, 0))
                if variant is seeds:
                    style |= {"color": BLACK, "marker": "x", "label": "1: the seeds"}
                if variant is ALL_POINTS:
                    style |= {"color": GREY, "marker": "+"}
                panel.plot(means, ls=styles.get(variant.id, ":"), ms=4, **style)
            panel.set(title=f"{subset}, {name}", xscale="log", ylabel=part.about["metric"])
            panel.set_xticks(means.index, [f"{size:.0f}" for size in means.index])
            panel.xaxis.set_minor_locator(NullLocator())
            panel.set_xlabel("words in each layer")
    shared_legend(figure, "nodes in the layers used", n_columns=4)
    return figure


def per_object(runs: Records, shown: Sequence[str] = ()) -> Figure:
    """Each object's score under these variants, in the order of the second's lead over the first."""
    shown = shown or list(runs.titles)
    subsets = list(runs.by("subset"))
    sizes = [len(set(part.about["objects"])) for _, part in subsets]
    figure, axes = panels(
        len(subsets), 1, 1.6 + 0.19 * sum(sizes), height_ratios=sizes, sharex=True
    )
    for panel, ((subset,), part) in zip(axes.flat, subsets, strict=True):
        means = pd.DataFrame({name: _object_means(part.where(variant_id=name)) for name in shown})
        means = means.iloc[np.argsort(means.iloc[:, 1] - means.iloc[:, 0])]
        panel.hlines(means.index, means.min(axis=1), means.max(axis=1), color=GREY, lw=0.8)
        for place, name in enumerate(means):
            panel.plot(means[name], means.index, ls="", **look(part.titles[name], place))
        panel.set_title(subset)
        panel.set_ylim(-0.7, len(means) - 0.3)
        panel.tick_params(axis="y", labelsize=7.5)
    axes[-1, 0].set_xlabel("mAP")
    shared_legend(figure, "nodes in the layers used")
    return figure


def _object_means(runs: Records) -> pd.Series:
    seeds = [
        pd.Series(scores).groupby(np.array(split["objects"])).mean()
        for scores, split in zip(runs.table["per_query"], runs.table["split"], strict=True)
    ]
    return pd.concat(seeds, axis=1).mean(axis=1)
