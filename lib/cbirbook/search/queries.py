"""A query as a user gives it: a file, an array or a PIL image, whole or a box of it."""

import math
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from cbirbook.images import MAX_SIDE, Box, Photo, formats, read_image
from cbirbook.images.reading import longest_side, read_array
from cbirbook.retrieval.cache import Cache
from cbirbook.retrieval.photos import Picture

Query = str | os.PathLike[str] | np.ndarray | Image.Image

#: A box is scaled down with its photo, but to no fewer pixels than these.
LEAST_BOX_SIDE = 320
_MOST_SIDE = 8 * MAX_SIDE  # so that a tiny box of a huge photo does not fill the memory
_NUMBER_TYPES = ("uint8", "uint16", "float32", "float64")


@dataclass(frozen=True)
class _Pixels(Photo):
    """It is in memory already, and nothing of it is cached."""

    @property
    def digest(self) -> str:
        return ""


def picture_of(query: Query, box: Sequence[float] | None = None) -> Picture:
    """The same pixels give the same picture, however they come."""
    region = None if box is None else checked_box(box)
    if isinstance(query, str | os.PathLike):
        path = Path(query).expanduser()
        side = MAX_SIDE if region is None else _side_for(region, longest_side(path))
        pixels = read_image(path, side, region)
    else:
        path, array = Path("the image"), _array_of(query)
        side = MAX_SIDE if region is None else _side_for(region, max(array.shape[:2]))
        pixels = read_array(array, side, region)
    return Picture(_Pixels(path), Cache(only=[]), pixels)


def checked_box(box: Sequence[float | str]) -> Box:
    try:
        x0, y0, x1, y1 = map(float, box)
    except (TypeError, ValueError):
        x0 = y0 = x1 = y1 = math.nan
    if not (-math.inf < x0 < x1 < math.inf and -math.inf < y0 < y1 < math.inf):
        raise ValueError(f"a box is four numbers, X0,Y0,X1,Y1, with X0 < X1 and Y0 < Y1, not {box}")
    return x0, y0, x1, y1


def _side_for(box: Box, photo_side: int) -> int:
    """The longest side at which to read the whole photo."""
    x0, y0, x1, y1 = box
    needed = photo_side * LEAST_BOX_SIDE / max(x1 - x0, y1 - y0, 1)
    return round(min(max(needed, MAX_SIDE), _MOST_SIDE))


def _array_of(query: object) -> np.ndarray:
    if isinstance(query, Image.Image):
        upright = ImageOps.exif_transpose(query)
        array = formats.copied(upright.convert("RGBA") if upright.mode == "RGBX" else upright)
    elif isinstance(query, np.ndarray) and query.dtype.name in _NUMBER_TYPES:
        array = query.astype(query.dtype.newbyteorder("="), copy=False)
    else:
        given = getattr(query, "dtype", type(query).__name__)
        kinds = ", ".join(_NUMBER_TYPES)
        raise ValueError(f"a query is a path, a PIL image or an array of {kinds}, not {given}")
    if array.ndim < 2 or array.shape[2:] not in [(), (1,), (3,), (4,)] or not array.size:
        raise ValueError(
            f"an image has the shape (H, W), or (H, W, 3 or 4) for RGB or RGBA, not {array.shape}"
        )
    return array
