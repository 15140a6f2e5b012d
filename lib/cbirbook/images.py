"""Find photographs on disk and read them as upright RGB arrays."""

import hashlib
import io
import os
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np
import pi_heif
from PIL import ExifTags, Image, ImageCms

#: Photos are scaled down to this longest side, in pixels.
MAX_SIDE = 1024
#: Files with more pixels are refused from their header. Pixel-shift cameras reach 400 million.
MAX_PIXELS = 500_000_000

SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".jfif", ".png", ".tif", ".tiff", ".webp", ".heic", ".heif", ".avif"}
    | {".bmp", ".gif", ".ppm", ".pgm"}
)
_FORMATS = ("JPEG", "PNG", "TIFF", "WEBP", "AVIF", "HEIF", "BMP", "GIF", "PPM")
_LITTER = frozenset({"thumbs.db", "desktop.ini", "__macosx", "@eadir"})
_TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}

pi_heif.register_heif_opener()
# Pillow's own limit is below a 200-megapixel phone's photo, and can only be set globally.
Image.MAX_IMAGE_PIXELS = MAX_PIXELS
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)

#: ``(x0, y0, x1, y1)`` in pixels of the upright, unscaled photo; upper bounds are exclusive.
Box = tuple[float, float, float, float]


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
        If the file is missing, empty, truncated, not a picture, or above `MAX_PIXELS`.
    """
    try:
        with Image.open(path, formats=_FORMATS) as file:
            if file.width * file.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            longest = max(file.size)
            scale = min(1.0, (max_side or longest) / longest)
            if scale < 0.25:  # a JPEG decodes much faster at a fraction of its size
                file.draft(None, _scaled(file.size, 2 * scale))
            file.load()  # turns a TIFF upright, and drops its tag
            # Not ImageOps.exif_transpose: it rewrites all the tags, and fails on any odd one.
            turn = _TURNS.get(file.getexif().get(ExifTags.Base.Orientation, 1))
            picture = _to_rgb(file if turn is None else file.transpose(turn))
            size = _scaled(picture.size, scale * longest / max(picture.size))
            pixels = np.array(picture.resize(size, Image.Resampling.LANCZOS))
    except (Image.DecompressionBombError, Image.DecompressionBombWarning):
        raise ImageError(f"cannot read {path}: more than {MAX_PIXELS:,} pixels") from None
    except Image.UnidentifiedImageError:
        raise ImageError(f"cannot read {path}: empty, damaged or not a picture") from None
    except Exception as error:  # decoders report damage with many types of exception
        raise ImageError(f"cannot read {path}: {error}") from error
    if box is None:
        return pixels
    x0, y0, x1, y1 = (max(0, round(edge * scale)) for edge in box)
    if not pixels[y0:y1, x0:x1].size:
        raise ImageError(f"the box {box} lies outside {path}")
    return pixels[y0:y1, x0:x1].copy()


def _scaled(size: tuple[int, int], scale: float) -> tuple[int, int]:
    return max(1, round(size[0] * scale)), max(1, round(size[1] * scale))


def _to_rgb(picture: Image.Image) -> Image.Image:
    if picture.mode.startswith(("I", "F")):  # Pillow's convert would clip these at 255
        white = 1 if picture.mode == "F" else 65535
        values = np.asarray(picture, np.float32)
        if not 0 <= values.min() <= values.max() <= white:
            raise ValueError(f"its values are not between 0 and {white}; save it with 8 or 16 bits")
        picture = Image.fromarray(np.rint(values * (255 / white)).astype(np.uint8))
    # An editor may leave an RGB profile on a CMYK file. Bytes 16 to 20 say what a profile is for.
    if (
        picture.mode == "CMYK"
        and (inks := picture.info.get("icc_profile") or b"")[16:20] == b"CMYK"
    ):
        screen = ImageCms.createProfile("sRGB")
        picture = ImageCms.buildTransform(io.BytesIO(inks), screen, "CMYK", "RGB").apply(picture)
    if picture.has_transparency_data:
        paper = Image.new("RGBA", picture.size, "white")
        picture = Image.alpha_composite(paper, picture.convert("RGBA"))
    return picture if picture.mode == "RGB" else picture.convert("RGB")


def _stop(error: OSError) -> None:
    raise error


def find_files(folder: Path, on_error: Callable[[OSError], None] = _stop) -> list[Path]:
    """List a folder tree, sorted, without hidden files and what operating systems leave behind.

    A link to a folder elsewhere is followed, once. One that leads back into the tree, or above it,
    is not. `on_error` is called for a folder that cannot be listed.
    """

    def wanted(name: str) -> bool:
        return not name.startswith(".") and name.lower() not in _LITTER

    def is_new(subfolder: Path) -> bool:
        real = subfolder.resolve()
        if not subfolder.is_symlink():
            return real not in trees
        if any(real.is_relative_to(tree) for tree in trees) or trees[0].is_relative_to(real):
            return False
        trees.append(real)
        return True

    found: list[Path] = []
    trees = [folder.resolve()]
    for parent, subfolders, names in os.walk(folder, onerror=on_error, followlinks=True):
        found += [Path(parent, name) for name in names if wanted(name)]
        subfolders[:] = [
            name for name in sorted(subfolders) if wanted(name) and is_new(Path(parent, name))
        ]
    return sorted(found)


def is_image(path: Path) -> bool:
    """Whether the file's suffix is that of a format that we read."""
    return path.suffix.lower() in SUFFIXES


@dataclass(frozen=True)
class Photo:
    """A file, or a box inside one."""

    path: Path
    box: Box | None = None

    def read(self) -> np.ndarray:
        """The pixels, as `read_image` gives them."""
        return read_image(self.path, box=self.box)

    @property
    def digest(self) -> str:
        """A hash of the file's content and the box. The name plays no part."""
        status = self.path.stat()
        content = _hash_file(self.path, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
        return content if self.box is None else f"{content}{self.box}"


@lru_cache(maxsize=1 << 18)
def _hash_file(path: Path, *_state: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
