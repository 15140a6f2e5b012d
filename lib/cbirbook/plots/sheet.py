"""A contact sheet: one HTML file that shows photos, with small copies of them inside."""

import base64
import html
import io
import re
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
figure a { color: inherit; text-decoration: none; }
figure a b { text-decoration: underline; }
img { display: block; width: 100%; height: 200px; object-fit: contain; }
figcaption { margin-top: 4px; }
.photo { position: relative; }
.photo svg { position: absolute; inset: 0; width: 100%; height: 100%; }
polygon { fill: none; stroke: #F0E442; stroke-width: 2; vector-effect: non-scaling-stroke; }
polygon.under { stroke: black; stroke-width: 5; stroke-linejoin: round; }
.stale { margin: 0; padding: 1em; border: 1px dashed; }
hr { margin: 3em 0; }
h2 { font-size: 1.1em; margin-top: 2em; }
.small { grid-template-columns: repeat(auto-fill, minmax(150px, 1fr)); font-size: 0.85em; }
.small img { height: 130px; }
.small figure { border-top: 4px solid #777; padding-top: 4px; }
.small .wrong { border-color: #D55E00; }
.small .missed { border-color: #0072B2; }
</style>
"""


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
        picture = encoded(small_copy(photo), photo.path.name)
    except ImageError:
        picture = "<p>This photo has gone or changed, and cannot be read.</p>"
    return f'<figure class="{kind}">{picture}{caption(title, name)}</figure>\n'


def small_copy(photo: Photo) -> Image.Image:
    small = Image.fromarray(photo.read() if photo.box else read_image(photo.path, _SIDE))
    small.thumbnail((_SIDE, _SIDE))
    return small


def encoded(picture: Image.Image, name: str) -> str:
    """An element that holds the picture itself."""
    jpeg = io.BytesIO()
    picture.save(jpeg, "JPEG")
    source = base64.b64encode(jpeg.getvalue()).decode()
    return f'<img src="data:image/jpeg;base64,{source}" alt="{html.escape(name)}">'


def caption(title: str, name: str) -> str:
    return f"<figcaption><b>{html.escape(title)}</b><br>{html.escape(name)}</figcaption>"
