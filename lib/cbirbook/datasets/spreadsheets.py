"""Read a table as spreadsheets save it."""

import csv
import io
import math
from collections.abc import Iterator, Sequence
from pathlib import Path

from cbirbook.images import Box

BOX_COLUMNS = ("x0", "y0", "x1", "y1")
#: Columns that mean a box, which would otherwise be passed over like any other.
_OF_A_BOX = {*BOX_COLUMNS, "x", "x2", "xmin", "x_min", "left", "box", "bbox", "bbx"}
_LINES_BEFORE_HEADER = 20  # such as a title, or Excel's "sep=;"


def read_rows(path: Path, required: Sequence[str]) -> Iterator[tuple[int, dict[str, str]]]:
    """Each row below the header, with its line's number. Columns are named in lower case."""
    lines = io.StringIO(path.read_text("utf-8-sig", "replace")).readlines()
    n_skipped, delimiter, header = _find_header(path, lines, required)
    table = csv.reader(lines[n_skipped:], delimiter=delimiter, skipinitialspace=True)
    try:
        for row in table:
            number = n_skipped + table.line_num
            cells = [cell.strip() for cell in row]
            if any(cells[len(header) :]):
                raise ValueError(f"{path}, line {number}: there are more cells than columns")
            named = dict.fromkeys(header, "") | dict(zip(header, cells, strict=False))
            if any("\N{REPLACEMENT CHARACTER}" in named[column] for column in required):
                raise ValueError(f"{path}, line {number}: it must be UTF-8; save it as CSV UTF-8")
            if any(cells):
                yield number, named
    except csv.Error as error:
        raise ValueError(f"{path}, line {n_skipped + table.line_num}: {error}") from None


def _find_header(
    path: Path, lines: list[str], required: Sequence[str]
) -> tuple[int, str, list[str]]:
    for number, line in enumerate(lines[:_LINES_BEFORE_HEADER], 1):
        for delimiter in ",;\t":
            start = line[: csv.field_size_limit()]
            (cells,) = csv.reader([start], delimiter=delimiter, skipinitialspace=True)
            header = [name.strip().lower() for name in cells]
            if not set(required) <= set(header):
                continue
            for name in (*required, *BOX_COLUMNS):
                if header.count(name) > 1:
                    raise ValueError(f"{path}, line {number}: two columns are called {name}")
            if _OF_A_BOX & set(header) and not set(BOX_COLUMNS) <= set(header):
                raise ValueError(f"{path}, line {number}: a box's columns must be x0,y0,x1,y1")
            return number, delimiter, header
    raise ValueError(f"{path} must be UTF-8 and start with the line {','.join(required)}")


def read_box(cells: Sequence[str]) -> Box:
    """Four numbers, with decimal points or commas."""
    for cell in cells:
        whole, comma, rest = cell.partition(",")
        if comma and len(rest) == 3 and len(whole) < 3 and whole != "0":
            raise ValueError(
                f"{cell!r} could be {whole}{rest} or {whole}.{rest}: write one of those"
            )
    try:
        x0, y0, x1, y1 = box = [float(cell.replace(",", ".")) for cell in cells]
    except ValueError:
        raise ValueError(f"a box is four numbers, not {' '.join(cells)!r}") from None
    if not (all(map(math.isfinite, box)) and x0 < x1 and y0 < y1):
        raise ValueError("x0 must be below x1, y0 below y1, and all finite")
    if max(box) <= 1:
        raise ValueError("a box is in pixels, not in shares of the photo")
    return x0, y0, x1, y1
