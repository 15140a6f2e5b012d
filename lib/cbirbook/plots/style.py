"""One look for every figure, and one name, colour and marker for each method."""

from typing import Any

import matplotlib.pyplot as plt
import seaborn as sns
from matplotlib.figure import Figure

from cbirbook.experiments import METHODS

# Okabe and Ito's palette, which readers with any common colour blindness can tell apart.
BLUE, ORANGE, GREEN, RED, PURPLE, SKY = (
    "#0072B2",
    "#E69F00",
    "#009E73",
    "#D55E00",
    "#CC79A7",
    "#56B4E9",
)
GREY, BLACK = "#777777", "#111111"
# Series that are not methods take Paul Tol's muted colours, so that none looks like a method.
PALETTE = ["#332288", "#999933", "#882255", "#44AA99", "#DDCC77", "#117733", "#AA4499", "#88CCEE"]
MARKERS = "os^Dv<>P"

#: A method that is not here takes the colour and marker of its place among the series.
_LOOKS = {
    "bovw": (GREY, "v"),
    "vlad": (ORANGE, "s"),
    "fisher": (GREEN, "^"),
    "serve": (BLUE, "o"),
    "egf": (PURPLE, "D"),
    "lgf": (RED, "P"),
    "lde": (SKY, "<"),
    "graphwords": ("#B8A800", ">"),
    "he": ("#5D3A9B", "h"),
    "asmk": ("#005A4E", "p"),
    "best": (BLACK, "*"),
    "dinov2": ("#7F3C00", "X"),
    "hybrid": ("#A50F5E", "d"),
}
_FEATURES = {
    "sift": "SIFT",
    "surf": "SURF",
    "rootsift": "RootSIFT",
    "lcs": "LCS",
    "lbp": "LBP",
    "even-lcs": "even LCS",
    "soft-lbp": "soft LBP",
}


def label(name: Any) -> str:
    """How the book writes a method's or a feature's name. Other values are left as they are."""
    if name in METHODS:
        return METHODS[name].title
    return _FEATURES.get(name, f"{name:g}" if isinstance(name, float) else str(name))


def look(name: Any, place: int = 0) -> dict[str, Any]:
    """A series' label, colour and marker: a method's own, or else those of its `place`."""
    colour, marker = _LOOKS.get(name, (PALETTE[place % 8], MARKERS[place % 8]))
    return {"label": label(name), "color": colour, "marker": marker}


def use_book_style() -> None:
    """Set matplotlib's defaults."""
    sns.set_theme(
        context="paper",
        style="ticks",
        palette=PALETTE,
        font="DejaVu Sans",
        font_scale=1.05,
        rc={
            "axes.spines.top": False,
            "axes.spines.right": False,
            "figure.constrained_layout.use": True,
            "figure.dpi": 120,
            "legend.frameon": False,
            "text.parse_math": False,  # a file name with two dollar signs stays text
        },
    )


def panels(
    n_rows: int, n_columns: int, height: float = 2.8, width: float = 7.5, **options: Any
) -> tuple[Figure, Any]:
    """A grid of axes that a notebook shows once, when the figure is a cell's value."""
    figure, axes = plt.subplots(
        n_rows, n_columns, figsize=(width, height), squeeze=False, **options
    )
    plt.close(figure)
    return figure, axes


def shared_legend(figure: Figure, title: str | None = None, n_columns: int = 5) -> None:
    """One legend above the panels, with each label once."""
    entries = {
        name: handle
        for axes in figure.axes
        for handle, name in zip(*axes.get_legend_handles_labels(), strict=True)
    }
    figure.legend(
        entries.values(), entries, loc="outside upper center", ncols=n_columns, title=title
    )
