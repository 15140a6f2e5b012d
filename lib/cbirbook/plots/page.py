"""Put numbers and tables on a page of the book."""

import html
import re

import numpy as np
import pandas as pd
from IPython.display import HTML, display
from myst_nb import glue

from cbirbook.experiments import Result
from cbirbook.plots.style import label, use_book_style
from cbirbook.retrieval.method import Method
from cbirbook.retrieval.settings import spelt

__all__ = ["quote", "report", "settings_table", "table", "use_book_style"]

_REPORTED = ("dimensions", "caveat")


def quote(**values: object) -> None:
    """Make values available to the page's prose, as ``{glue:text}`name:.1f```."""
    for name, value in values.items():
        glue(name, value.item() if isinstance(value, np.generic) else value, display=False)


def report(result: Result | None = None, **others: float) -> None:
    """Store the chapter's run, or other scores, in the notebook, for sweeps and tests to read."""
    plain: dict[str, object] = {}
    if result is not None:
        plain = {"score": result.score, "metric": result.dataset.metric}
        plain |= {name: result.details[name] for name in _REPORTED if name in result.details}
    plain |= {name: float(value) for name, value in others.items()}
    display(HTML("<span hidden></span>"), metadata={"cbirbook": plain})


def table(
    frame: pd.DataFrame,
    source: str,
    digits: int = 1,
    index: bool = True,
    escape: bool = True,
    kind: str = "",
) -> None:
    """Show a table under a line that says where its numbers come from. `kind` is a CSS class."""
    named = frame.rename(index=label, columns=label).rename_axis(
        columns=[None] * frame.columns.nlevels
    )
    named = named.rename_axis(index=[None] * frame.index.nlevels)
    with pd.option_context("display.max_colwidth", None):
        body = named.to_html(
            escape=escape,
            index=index,
            border=0,
            na_rep="",
            justify="left",
            float_format=lambda value: f"{value:.{digits}f}".replace("-", "−"),
        )
    caption = f'<p class="source">{html.escape(source)}</p>'
    display(HTML(f'<div class="results {kind}">{caption}{body}</div>'))


def settings_table(name: str, method: Method) -> None:
    """Show a method's settings, with their defaults and meanings."""

    def marked_up(text: str) -> str:
        return re.sub(r"`(.+?)`", r"<code>\1</code>", html.escape(text))

    rows = []
    for setting in method.settings.fields().values():
        purpose = "<b>For querying:</b> " if setting.purpose == "querying" else ""
        default = marked_up(f"`{setting.name}={spelt(setting.default)}`")
        default = default.replace("+", "+</code><wbr><code>")  # a long list may wrap on a phone
        rows.append({"Default": default, "Meaning": purpose + marked_up(setting.explanation)})
    table(pd.DataFrame(rows), f"{method.title}: --method {name}", index=False, escape=False)
