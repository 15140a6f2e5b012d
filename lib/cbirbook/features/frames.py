"""Find the picture inside a screenshot, a letterbox or a border."""

import numpy as np

from cbirbook.features.pixels import as_grey
from cbirbook.images import Window

#: A line is plain if this share of its pixels lies within so many grey levels of its median.
_PLAIN_SHARE, _PLAIN_LEVELS = 0.95, 1
#: An edge is sharp if this share of its length steps by more than so many grey levels.
_SHARP_SHARE, _SHARP_LEVELS = 0.7, 16
_RINGING = 8  # JPEG smears an edge over a block of so many pixels
_LEAST_AREA, _LEAST_SIDE = 0.1, 64


def inside_frame(image: np.ndarray) -> Window | None:
    """Where the picture lies, as ``(x0, y0, x1, y1)``, or None if it has no frame.

    A frame lies on two opposite sides, at least. It has rows or columns of one colour, with a few
    lines of text between them, and meets the picture in a straight, sharp edge. A white sky lies
    on one side only, and the white around a product has no such edge.
    """
    grey = as_grey(image).astype(np.int16)
    height, width = grey.shape
    y0, y1 = _picture_span(grey)
    x0, x1 = _picture_span(grey[y0:y1].T)
    start, end = _picture_span(grey[y0:y1, x0:x1])  # side bars of another colour hid plain rows
    y0, y1 = y0 + start, y0 + end
    is_enclosed = 0 < y0 < y1 < height or 0 < x0 < x1 < width
    is_large = (x1 - x0) * (y1 - y0) >= _LEAST_AREA * height * width
    if not is_enclosed or not is_large or min(x1 - x0, y1 - y0) < _LEAST_SIDE:
        return None
    from_the_top, from_the_left = grey[:, x0:x1], grey[y0:y1].T
    left, top = _sharp_edge(from_the_left, x0), _sharp_edge(from_the_top, y0)
    right = _sharp_edge(from_the_left[::-1], width - x1)
    bottom = _sharp_edge(from_the_top[::-1], height - y1)
    if not any([left, top, right, bottom]):
        return None
    return max(x0, left), max(y0, top), min(x1, width - right), min(y1, height - bottom)


def _picture_span(lines: np.ndarray) -> tuple[int, int]:
    """From the first to the last long run of lines that are not plain.

    It is all the lines if that would leave out over a third of those, as on a page of text.
    """
    medians = np.median(lines[:, ::8], axis=1, keepdims=True)
    is_plain = (np.abs(lines - medians) <= _PLAIN_LEVELS).mean(axis=1) >= _PLAIN_SHARE
    changes = np.flatnonzero(np.diff(is_plain, prepend=True, append=True))
    starts, ends = changes[::2], changes[1::2]
    if not len(starts):
        return 0, len(lines)
    lengths = ends - starts
    is_long = 3 * lengths >= lengths.max()
    start, end = int(starts[is_long][0]), int(ends[is_long][-1])
    n_kept = np.count_nonzero(~is_plain[start:end])
    return (start, end) if 3 * n_kept >= 2 * lengths.sum() else (0, len(lines))


def _sharp_edge(lines: np.ndarray, start: int) -> int:
    """The first line past a sharp edge that lies near `start`, or 0 if there is none."""
    if start == 0:
        return 0
    first = max(start - 2, 0)
    near = lines[first : start + _RINGING + 1]
    steps = np.abs(near[2:] - near[:-2])  # over two lines, as scaling blurs an edge
    is_sharp = (steps > _SHARP_LEVELS).mean(axis=1) >= _SHARP_SHARE
    return first + int(is_sharp.argmax()) + 2 if is_sharp.any() else 0
