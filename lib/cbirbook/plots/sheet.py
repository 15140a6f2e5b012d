"""A contact sheet: one HTML file that shows a search's results, with its pictures inside."""

import base64
import html
import io
import re
from collections.abc import Sequence
from pathlib import Path

from PIL import Image

from cbirbook.images import ImageError, Photo, read_image
from cbirbook.outputs import check_replaceable, write_text

_SIDE = 400
_HEAD = """<!doctype html>
<html lang="en">
<meta name="generator" content="cbirbook">
"""
_STYLE = """<meta charset="utf-8">
<meta name="viewport" content="width=device-width">
<meta name="color-scheme" content="light dark">
<style>
body { font-family: sans-serif; margin: 1.5em; overflow-wrap: anywhere; }
section { display: grid; grid-template-columns: repeat(auto-fill, minmax(220px, 1fr)); gap: 1em; }
figure { margin: 0; }
img { width: 100%; height: 200px; object-fit: contain; }
h2 { font-size: 1.1em; margin-top: 2em; }
.small { grid-template-columns: repeat(auto-fill, minmax(150px, 1fr)); font-size: 0.85em; }
.small img { height: 130px; }
.small figure { border-top: 4px solid #777; padding-top: 4px; }
.small .wrong { border-color: #D55E00; }
.small .missed { border-color: #0072B2; }
</style>
"""


def write_sheet(query: Path, hits: Sequence[tuple[Path, float]], out: Path) -> None:
    """Write the sheet. An earlier sheet is replaced, and any other file is left alone."""
    results = "".join(
        figure_of(Photo(path), f"{rank}. Score {score:.2f}", str(path))
        for rank, (path, score) in enumerate(hits, 1)
    )
    body = f"<h1>Query</h1><section>{figure_of(Photo(query), 'Query', str(query))}</section>"
    body += f"<h1>Results</h1><section>{results}</section>"
    write_page(out, "Search results", body)


def check_page(out: Path) -> None:
    """Refuse a name that `write_page` would."""
    check_replaceable(out, rb"\A" + re.escape(_HEAD.encode()), "a contact sheet")


def write_page(out: Path, title: str, body: str) -> None:
    """`title` is text, and `body` is HTML."""
    check_page(out)
    write_text(out, f"{_HEAD}{_STYLE}<title>{html.escape(title)}</title>\n{body}</html>\n")


def figure_of(photo: Photo, title: str, name: str, kind: str = "") -> str:
    """A small copy of the photo, or of its box, above two lines of text. `kind` is a CSS class."""
    try:
        small = Image.fromarray(photo.read() if photo.box else read_image(photo.path, _SIDE))
        small.thumbnail((_SIDE, _SIDE))
        jpeg = io.BytesIO()
        small.save(jpeg, "JPEG")
        source = base64.b64encode(jpeg.getvalue()).decode()
        picture = (
            f'<img src="data:image/jpeg;base64,{source}" alt="{html.escape(photo.path.name)}">'
        )
    except ImageError:
        picture = "<p>This photo has gone or changed, and cannot be read.</p>"
    caption = f"<figcaption><b>{html.escape(title)}</b><br>{html.escape(name)}</figcaption>"
    return f'<figure class="{kind}">{picture}{caption}</figure>\n'
