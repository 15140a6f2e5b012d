"""From a file to the pixels that a viewer would show, at the size that methods work on."""

import contextlib
import hashlib
import os
import re
import threading
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import cv2
import numpy as np
import pyvips

from cbirbook.images import formats, tones
from cbirbook.images.strips import strips

#: Photos are scaled down to this longest side, in pixels.
MAX_SIDE = 1024
#: Files with more pixels are refused from their header. Pixel-shift cameras reach 400 million.
MAX_PIXELS = 500_000_000
#: So are longer ones, since scaling holds whole rows. It is JPEG's own limit.
MAX_LENGTH = 65_535
#: So are those whose decoder would hold more bytes. With the rest of a process, that makes 2 GB.
MAX_HELD = 1_350_000_000

_READ_ALONE_ABOVE = 100_000_000  # bytes held, so that more cores do not need more memory
_alone = threading.Lock()
_OUT_OF_MEMORY = re.compile(r"(out of|Insufficient) memory")

#: For each EXIF orientation: whether to mirror the stored pixels, then how often to turn them left.
_TURNS = {
    2: (True, 0),
    3: (False, 2),
    4: (True, 2),
    5: (True, 1),
    6: (False, 3),
    7: (True, 3),
    8: (False, 1),
}

#: ``(x0, y0, x1, y1)`` in pixels of the upright, unscaled photo; upper bounds are exclusive.
Box = tuple[float, float, float, float]
#: The same, in pixels of the photo as it is read.
Window = tuple[int, int, int, int]


class ImageError(ValueError):
    """A file that cannot be read as a picture. The message names the file."""


def read_image(
    path: str | os.PathLike[str], max_side: int | None = MAX_SIDE, box: Box | None = None
) -> np.ndarray:
    """Read a photograph as a viewer would show it.

    The EXIF orientation is applied, transparency is laid on white, and 16 bits become 8.

    Parameters
    ----------
    path : path-like
    max_side : int or None
        Larger photos are scaled down to this longest side. None keeps the full size.
    box : (x0, y0, x1, y1), optional
        Return this part only. It is scaled with the photo and clipped to it.

    Returns
    -------
    ndarray of shape (H, W, 3), uint8

    Raises
    ------
    ImageError
        If the file is missing, empty, truncated, not a picture, or too large.
    MemoryError
        If this machine has too little memory left for it.
    """
    held = 0.0
    try:
        header = formats.read_header(Path(path))
        _check_size(header)
        held, longest = header.held, max(header.size)
        scale = min(1.0, (max_side or longest) / longest)
        with _alone if held > _READ_ALONE_ABOVE else contextlib.nullcontext():
            pixels = _upright_rgb(_decode_either_way(header, scale), header.orientation)
    except Exception as error:  # decoders report damage with many types of exception
        if _is_out_of_memory(error) or not _has_room(held):
            raise MemoryError(f"too little memory is left to read {path}") from error
        reason = formats.DAMAGED if isinstance(error, pyvips.Error) else error
        raise ImageError(f"cannot read {path}: {reason}") from error
    return _cropped(pixels, box, scale, path)


def longest_side(path: Path) -> int:
    """In pixels, from the file's header."""
    try:
        return max(formats.read_header(path).size)
    except Exception as error:  # as in `read_image`
        reason = formats.DAMAGED if isinstance(error, pyvips.Error) else error
        raise ImageError(f"cannot read {path}: {reason}") from error


def read_array(pixels: np.ndarray, max_side: int = MAX_SIDE, box: Box | None = None) -> np.ndarray:
    """What `read_image` would give for a lossless file of these grey, RGB or RGBA pixels."""
    height, width = pixels.shape[:2]
    scale = min(1.0, max_side / max(height, width))
    try:
        scaled = _decode(lambda _: formats.wrapped(pixels), (width, height), scale)
    except ValueError as error:
        raise ImageError(f"cannot read the image: {error}") from error
    return _cropped(_upright_rgb(scaled, 1), box, scale, "the image")


def _cropped(pixels: np.ndarray, box: Box | None, scale: float, name: object) -> np.ndarray:
    if box is None:
        return pixels
    x0, y0, x1, y1 = (max(0, round(edge * scale)) for edge in box)
    if not pixels[y0:y1, x0:x1].size:
        raise ImageError(f"the box {box} lies outside {name}")
    return pixels[y0:y1, x0:x1].copy()


def _is_out_of_memory(error: Exception) -> bool:
    if isinstance(error, pyvips.Error):
        return bool(_OUT_OF_MEMORY.search(str(error)))
    return isinstance(error, MemoryError)


def _has_room(n_bytes: float) -> bool:
    """Most decoders report a lack of memory just as they report damage."""
    try:
        np.empty(int(n_bytes), np.uint8)
    except MemoryError:
        return False
    return True


def _check_size(header: formats.Header) -> None:
    width, height = header.size
    if width * height > MAX_PIXELS:
        raise ValueError(f"it has more than {MAX_PIXELS:,} pixels")
    if max(width, height) > MAX_LENGTH:
        raise ValueError(f"it is more than {MAX_LENGTH:,} pixels long")
    if header.held > MAX_HELD:
        raise ValueError(
            f"{header.kind} of {width:,} × {height:,} pixels could take more than 2 GB to decode. "
            "Save it smaller, or as a plain JPEG or PNG"
        )


def _decode_either_way(header: formats.Header, scale: float) -> np.ndarray:
    try:
        return _decode(header.decode, header.size, scale)
    except pyvips.Error as error:
        if header.second_try is None or _is_out_of_memory(error):
            raise
    return _decode(header.second_try, header.size, scale)


def _decode(decode: formats.Decode, size: tuple[int, int], scale: float) -> np.ndarray:
    width, height = (max(1, round(side * scale)) for side in size)
    picture = tones.on_screen(lambda: decode(scale))
    if (picture.width, picture.height) != (width, height):
        picture = picture.resize(width / picture.width, vscale=height / picture.height)
    return np.concatenate(list(strips(picture)))


def _upright_rgb(pixels: np.ndarray, orientation: int) -> np.ndarray:
    is_mirrored, turns = _TURNS.get(orientation, (False, 0))
    if is_mirrored:
        pixels = pixels[:, ::-1]
    if pixels.shape[2] == 1:
        pixels = pixels.repeat(3, axis=2)
    return np.ascontiguousarray(np.rot90(pixels, turns))


@dataclass(frozen=True)
class Photo:
    """A file, or a box inside one, and the longest side to which the whole is scaled down.

    Of what is read, only the `window` is kept, and that is then scaled to the longest side `side`.
    """

    path: Path
    box: Box | None = None
    max_side: int = MAX_SIDE
    window: Window | None = None
    side: int | None = None

    def read(self) -> np.ndarray:
        """The pixels that `read_image` gives, once they are `cut`."""
        return self.cut(read_image(self.path, self.max_side, self.box))

    def cut(self, pixels: np.ndarray) -> np.ndarray:
        """The part of the whole's pixels that lies in the `window`, scaled to `side`."""
        if self.window is not None:
            x0, y0, x1, y1 = self.window
            pixels = pixels[y0:y1, x0:x1].copy()
        if self.side is None:
            return pixels
        height, width = pixels.shape[:2]
        scale = self.side / max(height, width)
        size = [max(1, round(length * scale)) for length in (width, height)]
        return cv2.resize(pixels, size, interpolation=cv2.INTER_AREA)

    @property
    def digest(self) -> str:
        """A hash of the file's content, and of the part and size that are read. The name plays no part."""
        content = self._content()
        box = "" if self.box is None else self.box
        size = "" if self.max_side == MAX_SIDE else f"@{self.max_side}"
        window = "" if self.window is None else f"#{self.window}"
        side = "" if self.side is None else f">{self.side}"
        return f"{content}{box}{size}{window}{side}"

    def _content(self) -> str:
        try:
            status = self.path.stat()
            return _hash_file(self.path, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
        except OSError as error:
            raise ImageError(f"cannot read {self.path}: {error.strerror}") from error


@lru_cache(maxsize=1 << 18)
def _hash_file(path: Path, *_state: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
