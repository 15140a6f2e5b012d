"""A comparison's rows as text: for a terminal, a spreadsheet, Markdown or LaTeX."""

import csv
import io
import itertools
import json
import re
import textwrap
from collections.abc import Callable
from functools import partial
from pathlib import Path

from cbirbook.experiments.comparisons import DIGITS, show, written
from cbirbook.experiments.records import Row
from cbirbook.metrics import Interval
from cbirbook.outputs import (
    check_replaceable,
    for_latex,
    for_markdown,
    for_spreadsheet,
    on_one_line,
)

Writer = Callable[[list[Row], list[str]], str]

RECORDED = "†"

_HEADINGS = ["Method", "Score [95%]", "Difference [95%]", "p", "Bytes", "ms"]
_MADE_BY = "Written by cbirbook compare."
_UNKNOWN = "–"
#: Only outside a document does LaTeX's \@nodocument mean anything.
_LATEX = r"""% {made_by} It needs no package. \input it, or compile it alone.
\expandafter\ifx\csname @nodocument\endcsname\relax \def\cbirbookend{{}}\else
  \def\cbirbookend{{\end{{document}}}}\documentclass{{article}}\begin{{document}}\fi
\begin{{table*}}[tb]
\centering\footnotesize\setlength{{\tabcolsep}}{{4pt}}
\caption{{{caption}}}
\label{{tab:{label}}}
\smallskip
\begin{{tabular}}{{lrrrrr}}
\hline
{body}
\hline
\end{{tabular}}
\end{{table*}}
\cbirbookend
"""


def writer_for(path: Path) -> Writer:
    """The function for a file's suffix, if the file is new or is an earlier table."""
    kinds: dict[str, tuple[Writer, str]] = {
        ".csv": (as_csv, "dataset,method,metric,score,low,high,difference,"),
        ".md": (as_markdown, f"<!-- {_MADE_BY}"),
        ".tex": (partial(as_latex, name=path.stem), f"% {_MADE_BY}"),
    }
    if path.suffix.lower() not in kinds:
        raise ValueError(f"{path} must end in .csv, .md or .tex")
    writer, start = kinds[path.suffix.lower()]
    check_replaceable(path, rf"\A{start}".encode(), "a table from compare")
    return writer


def plain(rows: list[Row], notes: list[str]) -> str:
    table = [_HEADINGS, *([on_one_line(cell) for cell in _cells(row)] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]

    def line(cells: list[str]) -> str:
        numbers = map(str.rjust, cells[1:], widths[1:])
        return "  ".join([cells[0].ljust(widths[0]), *numbers])

    lines = []
    body = map(line, table[1:])
    for title, part in _by_dataset(rows):
        lines += [on_one_line(title), line(_HEADINGS), *itertools.islice(body, len(part)), ""]
    return "\n".join([*lines, *(textwrap.fill(on_one_line(note), 100) for note in notes)])


def as_csv(rows: list[Row], notes: list[str]) -> str:
    text = io.StringIO()
    writer = csv.DictWriter(text, list(rows[0]))
    writer.writeheader()
    for row in rows:
        flat = row | {"records": " ".join(row["records"]), "settings": json.dumps(row["settings"])}
        writer.writerow({name: for_spreadsheet(value) for name, value in flat.items()})
    return text.getvalue()


def as_markdown(rows: list[Row], notes: list[str]) -> str:
    table = [["Data set", *_HEADINGS], ["---", "---", *["--:"] * 5]]
    for title, part in _by_dataset(rows):
        for row in part:
            method, score, *rest = _cells(row)
            score = f"**{score}**" if _is_best(row, part) else score
            table.append([for_markdown(title), for_markdown(method), score, *rest])
    lines = [f"| {' | '.join(cells)} |" for cells in table]
    return "\n".join([f"<!-- {_MADE_BY} -->", "", *lines, "", for_markdown(" ".join(notes)), ""])


def as_latex(rows: list[Row], notes: list[str], name: str) -> str:
    def line(cells: list[str]) -> str:
        first, *rest = cells
        return " & ".join([f"{{{first}}}", *rest]) + r" \\"  # or a [ or a * would join the \\ above

    lines = [line(list(map(for_latex, _HEADINGS)))]
    for title, part in _by_dataset(rows):
        lines += [r"\hline", rf"\multicolumn{{6}}{{l}}{{\emph{{{for_latex(title)}}}}} \\"]
        for row in part:
            method, score, *rest = map(for_latex, _cells(row))
            score = rf"\textbf{{{score}}}" if _is_best(row, part) else score
            lines.append(line([method, score, *rest]))
    caption = for_latex(" ".join(notes))
    label = re.sub(r"[^A-Za-z0-9]+", "-", name)
    return _LATEX.format(made_by=_MADE_BY, label=label, caption=caption, body="\n".join(lines))


def _by_dataset(rows: list[Row]) -> list[tuple[str, list[Row]]]:
    parts = itertools.groupby(rows, lambda row: f"{row['dataset']} ({row['metric']})")
    return [(title, list(part)) for title, part in parts]


def _is_best(row: Row, rivals: list[Row]) -> bool:
    best = max(rival["score"] for rival in rivals)
    return round(row["score"], DIGITS[row["metric"]]) == round(best, DIGITS[row["metric"]])


def _cells(row: Row) -> list[str]:
    method = row["method"]
    if row["caveat"]:
        method += f" ({row['caveat']})"
    if row["recorded"]:
        method += f" {RECORDED}"
    score, low, high = (written(row[name], row["metric"]) for name in ("score", "low", "high"))
    gap = Interval(row["difference"], row["difference_low"], row["difference_high"])
    return [
        method,
        f"{score} [{low}, {high}]",
        show(gap, row["metric"]) if gap.estimate is not None else "",
        _p_value(row["p"]),
        f"{row['bytes']:,}",
        _UNKNOWN if row["index_ms"] is None else f"{row['index_ms']:,.1f}",
    ]


def _p_value(p: float | None) -> str:
    if p is None:
        return ""
    return "< 0.001" if p < 0.001 else f"{p:.3f}"
