"""Put numbers and tables on a page of the book."""

import html
import json

import numpy as np
import pandas as pd
from IPython.display import HTML, display
from myst_nb import glue

from cbirbook.plots.style import label


def quote(**values: object) -> None:
    """Make values available to the page's prose, as ``{glue:text}`name:.1f```."""
    for name, value in values.items():
        glue(name, value.item() if isinstance(value, np.generic) else value, display=False)


def report(**results: float | str) -> None:
    """Store results in the executed notebook, where sweeps and regression tests read them."""
    plain = json.loads(json.dumps(results, default=lambda number: number.item()))
    display(HTML("<span hidden></span>"), metadata={"cbirbook": plain})


def table(frame: pd.DataFrame, source: str, digits: int = 1, index: bool = True) -> None:
    """Show a table under a line that says where its numbers come from. All text is escaped."""
    named = frame.rename(index=label, columns=label).rename_axis(
        columns=[None] * frame.columns.nlevels
    )
    named = named.rename_axis(index=[None] * frame.index.nlevels)
    with pd.option_context("display.max_colwidth", None):
        body = named.to_html(
            index=index,
            border=0,
            na_rep="",
            justify="left",
            float_format=lambda value: f"{value:.{digits}f}".replace("-", "−"),
        )
    display(HTML(f'<div class="results"><p class="source">{html.escape(source)}</p>{body}</div>'))
