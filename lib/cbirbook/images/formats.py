"""Each file format's decoder, and the memory that it needs, both known from the file's header.

libvips decodes JPEG, PNG and TIFF, mostly a few rows at a time. Pillow and pillow-heif decode
the rest, whole. ``benchmarks/photos.py`` checks the bytes that each is said to hold for a pixel.
"""

import contextlib
import os
import re
import struct
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pillow_heif
import pyvips
import tifffile
from PIL import (
    AvifImagePlugin,
    BmpImagePlugin,
    ExifTags,
    GifImagePlugin,
    Image,
    ImageFile,
    PngImagePlugin,
    PpmImagePlugin,
    TiffImagePlugin,
    WebPImagePlugin,
)

#: From the scale that is wanted to the stored pixels, at their own size or at least twice that scale.
Decode = Callable[[float], pyvips.Image]

DAMAGED = "it is damaged or cut short"
_END_OF_JPEG = b"\xff\xd9"
_PNG_SIGNATURE_BYTES, _PNG_CHECKSUM_BYTES = 8, 4
_ROWS_COPIED = 256


@dataclass(frozen=True)
class Header:
    """A picture that is not yet decoded."""

    kind: str  # as a message names it
    size: tuple[int, int]
    held: float  # the bytes that its decoder holds at once, beyond a few rows
    decode: Decode
    orientation: int = 1  # as EXIF numbers it
    second_try: Decode | None = None


def libvips_version() -> str:
    return ".".join(str(pyvips.version(part)) for part in range(3))


def read_header(path: Path) -> Header:
    """The format is told by the content, as a suffix may lie. No other decoder ever sees the file."""
    with path.open("rb") as file:
        start = file.read(64)
    for signature, read in _FORMATS.items():
        if re.match(signature, start, re.DOTALL):
            return read(path)
    raise ValueError("it is empty, damaged or not a picture")


def _orientation(metadata: Mapping[Any, Any]) -> int:
    """What Pillow finds in EXIF, in EXIF stored as text, or in XMP."""
    carrier = Image.Image()
    carrier.info.update(metadata)
    with contextlib.suppress(Exception):  # damaged metadata does not cost the photo
        return int(carrier.getexif()[ExifTags.Base.Orientation])
    return 1


def _png_metadata(path: Path) -> Mapping[Any, Any]:
    """libvips misses what comes after the pixels, and EXIF that ImageMagick stores as text."""
    with path.open("rb") as file:
        file.seek(_PNG_SIGNATURE_BYTES)
        chunks, kind = PngImagePlugin.PngStream(file), b""
        with contextlib.suppress(SyntaxError, struct.error):  # damage is for the decoder to report
            while kind != b"IEND":
                kind, start, length = chunks.read()
                if kind in (b"eXIf", b"tEXt", b"zTXt", b"iTXt"):
                    with contextlib.suppress(ValueError, OSError):  # too long for Pillow, or cut
                        chunks.call(kind, start, length)
                file.seek(start + length + _PNG_CHECKSUM_BYTES)
    return chunks.im_info


def _stream(path: Path, loader: str, **options: object) -> pyvips.Image:
    source = pyvips.Source.new_from_file(os.fsencode(path))  # so that "a[1]" is not read as options
    load = getattr(pyvips.Image, f"{loader}load_source")
    return load(source, access="sequential", fail_on="error", **options)


def _size(stored: pyvips.Image) -> tuple[int, int]:
    return stored.width, stored.height


def _samples(stored: pyvips.Image) -> int:
    return int(stored.width * stored.height * stored.bands)


def _jpeg(path: Path) -> Header:
    stored = _stream(path, "jpeg")

    def shrink(scale: float) -> int:
        """A JPEG decodes much faster at a fraction of its size."""
        limit = min(0.5 / scale, *_size(stored))
        return max(factor for factor in (1, 2, 4, 8) if factor == 1 or factor <= limit)

    def decode(scale: float) -> pyvips.Image:
        return _stream(path, "jpeg", shrink=shrink(scale))

    def with_end_marker(scale: float) -> pyvips.Image:
        """Some cameras leave the marker out. If pixels are missing too, the decoder warns."""
        content = path.read_bytes() + _END_OF_JPEG
        options = {"access": "sequential", "fail_on": "warning", "shrink": shrink(scale)}
        return pyvips.Image.jpegload_buffer(content, **options)

    held = 0
    if stored.get("jpeg-multiscan"):
        has_half_colour = stored.get("jpeg-chroma-subsample") == "4:2:0"
        held = _samples(stored) * (4 if has_half_colour else 6) // 3
    if stored.get_typeof("orientation"):
        turn = stored.get("orientation")
    else:
        turn = _orientation({"xmp": stored.get("xmp-data")}) if stored.get_typeof("xmp-data") else 1
    return Header("a progressive JPEG", _size(stored), held, decode, turn, with_end_marker)


def _png(path: Path) -> Header:
    stored = _stream(path, "png")
    depth = 2 if stored.format == "ushort" else 1
    held = _samples(stored) * depth if stored.get_typeof("interlaced") else 0
    turn = _orientation(_png_metadata(path))
    return Header("an interlaced PNG", _size(stored), held, lambda _: _stream(path, "png"), turn)


def _tiff(path: Path) -> Header:
    with path.open("rb") as file, tifffile.TiffFile(file) as tiff:
        if not tiff.pages:
            raise ValueError(DAMAGED)
        page = tiff.pages.first
        turn = page.tags.valueof("Orientation", 1)
    # libvips would fill what is missing of an uncompressed one with black.
    if max(np.add(page.dataoffsets, page.databytecounts)) > path.stat().st_size:
        raise ValueError(DAMAGED)
    if _is_beyond_libvips(page):
        return _by_pillow("this kind of TIFF", TiffImagePlugin.TiffImageFile, 8, path)

    def decode(scale: float) -> pyvips.Image:
        stored = _stream(path, "tiff", unlimited=True)  # `held` is the limit
        if page.extrasamples[:1] == (tifffile.EXTRASAMPLE.UNSPECIFIED,):  # a mask, not transparency
            return stored[: -len(page.extrasamples)]
        return stored

    rows = page.tilelength or page.rowsperstrip
    strip = rows * page.imagewidth * page.samplesperpixel * np.max(page.bitspersample) / 8
    is_plain = (
        page.compression == tifffile.COMPRESSION.NONE
        and page.planarconfig == tifffile.PLANARCONFIG.CONTIG
        and not page.is_tiled
    )
    held = 0 if is_plain else 2 * strip + max(page.databytecounts)
    size = (page.imagewidth, page.imagelength)
    return Header("a TIFF with such large strips", size, held, decode, turn)


def _is_beyond_libvips(page: tifffile.TiffPage) -> bool:
    if page.photometric == tifffile.PHOTOMETRIC.YCBCR:
        return page.compression != tifffile.COMPRESSION.JPEG
    lacking = (tifffile.COMPRESSION.ZSTD, tifffile.COMPRESSION.LZMA)
    return page.compression in lacking or page.photometric == tifffile.PHOTOMETRIC.CIELAB


def _heic(path: Path) -> Header:
    photo = pillow_heif.open_heif(path)
    width, height = photo.size

    def decode(scale: float) -> pyvips.Image:
        return wrapped(np.asarray(photo))  # libheif has turned it upright

    # libheif holds luma and chroma, then red, green and blue, and then those in 8 bits.
    planes = 1 + {420: 0.5, 422: 1}.get(photo.info.get("chroma", 444), 2)
    samples = planes + 3 + 2 * photo.has_alpha
    per_pixel = samples + 1.5 if photo.info["bit_depth"] == 8 else 2 * samples + 3
    return Header("a HEIC", photo.size, per_pixel * width * height, decode)


def _by_pillow(kind: str, decoder: type[ImageFile.ImageFile], working: int, path: Path) -> Header:
    """`working` is the decoder's own bytes for a pixel, besides its picture and our copy of that.

    The decoder is called directly, since `Image.open` warns by a limit that is not ours to set.
    """

    def decode(scale: float) -> pyvips.Image:
        with path.open("rb") as file, decoder(file) as picture:
            return wrapped(copied(picture))

    with path.open("rb") as file, decoder(file) as picture:
        width, height = picture.size
        held = (working + (2 if picture.mode == "L" else 8)) * width * height
        turn = _orientation(picture.info) if picture.format != "TIFF" else 1  # Pillow turns those
    return Header(kind, (width, height), held, decode, turn)


def copied(picture: Image.Image) -> np.ndarray:
    """Its pixels as grey, RGB or RGBA. `np.asarray` of the whole would hold them twice more."""
    picture.load()
    is_rgb_or_grey = picture.mode.startswith(("RGB", "I", "F")) or picture.mode == "L"
    is_plain = is_rgb_or_grey and "transparency" not in picture.info

    def rows(top: int) -> np.ndarray:
        strip = picture.crop((0, top, picture.width, min(top + _ROWS_COPIED, picture.height)))
        return np.asarray(strip if is_plain else strip.convert("RGBA"))

    first = rows(0)
    pixels = np.empty((picture.height, *first.shape[1:]), first.dtype.newbyteorder("="))
    for top in range(0, picture.height, _ROWS_COPIED):
        pixels[top : top + _ROWS_COPIED] = rows(top)
    return pixels


def wrapped(pixels: np.ndarray) -> pyvips.Image:
    """The array as libvips takes it, without a copy."""
    pixels = np.atleast_3d(np.ascontiguousarray(pixels))
    height, width, bands = pixels.shape
    number_type = pyvips.vimage.TYPESTR_TO_FORMAT[pixels.dtype.str]
    return pyvips.Image.new_from_memory(pixels.data, width, height, bands, number_type)


_FORMATS: dict[bytes, Callable[[Path], Header]] = {
    rb"\xff\xd8\xff": _jpeg,
    rb"\x89PNG": _png,
    rb"II[*+]\0|MM\0[*+]": _tiff,
    rb"RIFF....WEBP": partial(_by_pillow, "a WebP", WebPImagePlugin.WebPImageFile, 8),
    rb"GIF8": partial(_by_pillow, "a GIF", GifImagePlugin.GifImageFile, 0),
    rb"....ftyp.*avi[fs]": partial(_by_pillow, "an AVIF", AvifImagePlugin.AvifImageFile, 10),
    rb"....ftyp": _heic,
    rb"BM": partial(_by_pillow, "a BMP", BmpImagePlugin.BmpImageFile, 0),
    rb"P[1-6f]\s": partial(_by_pillow, "a PPM", PpmImagePlugin.PpmImageFile, 0),
}
