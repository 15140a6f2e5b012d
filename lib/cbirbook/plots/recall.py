"""Precision against recall, for one run or several."""

import os
from collections.abc import Mapping
from pathlib import Path

from matplotlib.figure import Figure

from cbirbook.experiments import Result
from cbirbook.files import replacing
from cbirbook.outputs import check_replaceable
from cbirbook.plots.style import look, panels

_MADE_BY = "cbirbook precision-recall plot"


def precision_recall(results: Result | Mapping[str, Result]) -> Figure:
    """Each run's mean interpolated precision at every level of recall, under its name."""
    named = {results.title: results} if isinstance(results, Result) else results
    figure, ((axes,),) = panels(1, 1, 3.6, 5)
    lines, names = [], []
    for place, (name, result) in enumerate(named.items()):
        style = look(name, place)
        lines += axes.plot(*result.precision_recall(), markevery=10, clip_on=False, **style)
        names.append(f"{style['label']}: {result.score:.2f} {result.dataset.metric}")
    sets = dict.fromkeys(result.dataset.title for result in named.values())
    axes.set(xlabel="recall (%)", ylabel="precision (%)", xlim=(0, 100), ylim=(0, 100))
    texts = [*axes.legend(lines, names).get_texts(), axes.set_title(", ".join(sets), pad=10)]
    for text in texts:
        text.set_parse_math(False)  # a name with two dollar signs stays text
    return figure


def check_plot(path: Path) -> None:
    """Refuse a name that `save_plot` would."""
    if path.suffix.lower() not in (".png", ".pdf", ".svg"):
        raise ValueError(f"{path} must end in .png, .pdf or .svg")
    check_replaceable(path, _MADE_BY.encode(), "a precision–recall plot")


def save_plot(results: Result | Mapping[str, Result], path: str | os.PathLike[str]) -> None:
    """Write `precision_recall` as PNG, PDF or SVG. It replaces only an earlier such plot."""
    target = Path(path).expanduser()
    check_plot(target)
    kind = target.suffix[1:].lower()
    with replacing(target) as file:
        precision_recall(results).savefig(
            file, format=kind, dpi=200, metadata={"Creator": _MADE_BY}
        )
