"""Copies of the start of Holidays, spoilt in ways that people's own photos are."""

import tempfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw, ImageFilter, ImageFont

from cbirbook import datasets
from cbirbook.datasets import Dataset
from cbirbook.experiments import evaluate
from cbirbook.experiments.plan import Run
from cbirbook.experiments.records import Row
from cbirbook.images import Photo

N_GROUPS = 100
_JPEG_QUALITY = 92


def at_dusk(photo: Image.Image, number: int = 0) -> Image.Image:
    """Darker, bluer and softer."""
    gains = np.array([0.5, 0.6, 0.85])
    darker = 255 * gains * (np.asarray(photo) / 255) ** 1.3
    return Image.fromarray(darker.round().astype(np.uint8)).filter(ImageFilter.GaussianBlur(0.9))


def watermarked(photo: Image.Image, number: int = 0) -> Image.Image:
    """With the same line of text in a corner."""
    return _written_on(photo, "© Example Photography", "white", 20)


def dated(photo: Image.Image, number: int = 0) -> Image.Image:
    """With a camera's stamp of the day and the time, which differ from photo to photo."""
    stamp = f"2008/07/{10 + number % 7} {number % 24:02}:{7 * number % 60:02}"
    return _written_on(photo, stamp, "orange", 18)


def on_a_phone(photo: Image.Image, number: int = 0) -> Image.Image:
    """Inside the same screenshot of an app."""
    screen = Image.new("RGB", (400, 700), "white")
    small = photo.copy()
    small.thumbnail((400, 440))
    screen.paste(small, (0, 110))
    bars = {
        5: "9:41        5G  87%\n\n< Back     Photos     Edit     Share",
        600: "Like   Comment   Send   Save\nView all comments\nHome   Search   Library   Profile",
    }
    for top, text in bars.items():
        ImageDraw.Draw(screen).text((10, top), text, "black", ImageFont.load_default(15))
    return screen


def _written_on(photo: Image.Image, text: str, colour: str, size: int) -> Image.Image:
    marked = photo.copy()
    corner = (photo.width - 8, photo.height - 6)
    font = ImageFont.load_default(size)
    pen = ImageDraw.Draw(marked)
    pen.text(corner, text, colour, font, anchor="rd", stroke_width=1, stroke_fill="black")
    return marked


class Case(NamedTuple):
    """What is done to every query, and if it is `shared`, to every second other photo too."""

    change: Callable[[Image.Image, int], Image.Image]
    shared: bool


CASES = {
    "plain": Case(lambda photo, _: photo, shared=False),
    "dusk": Case(at_dusk, shared=False),
    "watermark": Case(watermarked, shared=True),
    "date stamp": Case(dated, shared=True),
    "screenshot": Case(on_a_phone, shared=True),
}


def scores(runs: Sequence[Run], holidays: Dataset) -> list[Row]:
    """Each run on each case. These are not Holidays' queries, so their scores go under "ap"."""
    rows = []
    for name, case in CASES.items():
        with tempfile.TemporaryDirectory() as folder:
            for file, photo in _spoilt(holidays, case):
                photo.save(Path(folder, file), quality=_JPEG_QUALITY)
            dataset = datasets.load(folder)
            for run in runs:
                result = evaluate(dataset, run.method, **run.settings)
                variant = run.variant and {
                    "variant": run.variant.title,
                    "variant_id": run.variant.id,
                }
                found = {"score": round(result.score, 4), "ap": result.per_query.round(2).tolist()}
                rows.append({"case": name, "method": run.method, **(variant or {}), **found})
    return rows


def _spoilt(holidays: Dataset, case: Case) -> Iterator[tuple[str, Image.Image]]:
    labels = np.asarray(holidays.labels)
    is_used = np.isin(labels, np.unique(labels)[:N_GROUPS])
    for number, image in enumerate(np.flatnonzero(is_used).tolist()):
        path = holidays.paths[image]
        photo = Image.fromarray(Photo(path).read())
        is_changed = image in holidays.queries or (case.shared and number % 2 == 0)
        yield path.name, case.change(photo, number) if is_changed else photo
