"""The contact sheet of a search: what matched, where, and on what evidence."""

import html
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from cbirbook.images import Box, ImageError, Photo
from cbirbook.images.reading import longest_side
from cbirbook.plots.sheet import caption, encoded, small_copy, write_page
from cbirbook.search import Hit, PhotoIndex

_INSTEAD = {
    "changed": "This file has changed since it was indexed. The score is that of the old photo.",
    "missing": "This file has gone since it was indexed, or its drive is not mounted.",
}


def write_sheet(sections: Sequence[str], out: Path) -> None:
    """An earlier sheet is replaced, and any other file is left alone."""
    write_page(out, "Search results", "<hr>\n".join(sections))


def section(photos: PhotoIndex, query: Path, box: Box | None, hits: Sequence[Hit]) -> str:
    """One query and its hits, as HTML."""
    figures: dict[bool, list[str]] = {True: [], False: []}
    for rank, hit in enumerate(hits, 1):
        title = f"{rank}. Score {hit.score:.2f}"
        if hit.inliers is not None:
            title += f", {hit.inliers} inliers"
        if hit.state == "unchanged":
            picture = _picture(hit.path, photos.outline(hit))
        else:
            picture = f'<p class="stale">{_INSTEAD[hit.state]}</p>'
        figures[hit.match].append(_figure(picture, title, hit.path))
    title = "Query" if box is None else "Query, with its box outlined"
    page = f"<h1>Query</h1><section>{_figure(_picture(query, box=box), title, query)}</section>"
    if matches := "".join(figures[True]):
        key = "<p>Each outline holds the inliers: the places that agree with the query.</p>"
        page += (
            f"<h2>Matches</h2>{key if '<polygon' in matches else ''}<section>{matches}</section>"
        )
    else:
        page += "<h2>No match</h2><p>None of these photos was found to show the query's scene.</p>"
    if others := "".join(figures[False]):
        page += f'<h2>Alike, but not matches</h2><section class="small">{others}</section>'
    return page


def _figure(picture: str, title: str, path: Path) -> str:
    link = html.escape(path.absolute().as_uri())
    return f'<figure><a href="{link}">{picture}{caption(title, str(path))}</a></figure>\n'


def _picture(path: Path, outline: np.ndarray | None = None, box: Box | None = None) -> str:
    """A small copy of the photo, under an outline that is in shares of its sides, or a box."""
    try:
        small = small_copy(Photo(path))
        corners = None if outline is None else outline * small.size
        if box is not None:
            x0, y0, x1, y1 = np.multiply(box, max(small.size) / longest_side(path))
            corners = np.array([(x0, y0), (x1, y0), (x1, y1), (x0, y1)]).clip(0, small.size)
    except ImageError:
        return f'<p class="stale">{_INSTEAD["missing"]}</p>'
    drawing = ""
    if corners is not None:
        points = " ".join(f"{x:.0f},{y:.0f}" for x, y in corners)
        lines = f'<polygon class="under" points="{points}"/><polygon points="{points}"/>'
        drawing = (
            f'<svg viewBox="0 0 {small.width} {small.height}" aria-hidden="true">{lines}</svg>'
        )
    return f'<div class="photo">{encoded(small, path.name)}{drawing}</div>'
