"""A contact sheet: one HTML file that shows a search's results, with its pictures inside."""

import base64
import html
import io
from collections.abc import Sequence
from pathlib import Path

from PIL import Image

from cbirbook.files import replacing
from cbirbook.images import ImageError, read_image

_HEAD = """<!doctype html>
<html lang="en">
<meta name="generator" content="cbirbook">
"""
_STYLE = """<meta charset="utf-8">
<meta name="viewport" content="width=device-width">
<meta name="color-scheme" content="light dark">
<title>Search results</title>
<style>
body { font-family: sans-serif; margin: 1.5em; }
section { display: grid; grid-template-columns: repeat(auto-fill, minmax(220px, 1fr)); gap: 1em; }
figure { margin: 0; overflow-wrap: anywhere; }
img { width: 100%; height: 200px; object-fit: contain; }
</style>
"""


def write_sheet(query: Path, hits: Sequence[tuple[Path, float]], out: Path) -> None:
    """Write the sheet. An earlier sheet is replaced, and any other file is left alone."""
    if out.exists():
        with out.open("rb") as file:
            if file.read(len(_HEAD)) != _HEAD.encode():
                raise ValueError(f"{out} exists and is not a contact sheet: choose another name")
    results = "".join(
        _figure(path, f"{rank}. Score {score:.2f}") for rank, (path, score) in enumerate(hits, 1)
    )
    body = f"<h1>Query</h1><section>{_figure(query, 'Query')}</section>"
    body += f"<h1>Results</h1><section>{results}</section>"
    with replacing(out) as file:
        file.write(f"{_HEAD}{_STYLE}{body}</html>\n".encode(errors="replace"))


def _figure(path: Path, title: str) -> str:
    try:
        jpeg = io.BytesIO()
        Image.fromarray(read_image(path, max_side=400)).save(jpeg, "JPEG")
        source = base64.b64encode(jpeg.getvalue()).decode()
        picture = f'<img src="data:image/jpeg;base64,{source}" alt="{html.escape(path.name)}">'
    except ImageError:
        picture = "<p>This photo has gone or changed since it was indexed.</p>"
    return f"<figure>{picture}<figcaption><b>{title}</b><br>{html.escape(str(path))}</figcaption></figure>\n"
