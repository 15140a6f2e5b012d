import struct
import zlib
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image, ImageCms

from cbirbook.images import ImageError, Photo, find_files, read_image

QUADRANTS = np.array([[(200, 40, 40), (40, 200, 40)], [(40, 40, 200), (220, 220, 220)]], np.uint8)
UPRIGHT = QUADRANTS.repeat(24, axis=0).repeat(32, axis=1)
HEIC = Path(__file__).parent / "files" / "quadrants.heic"  # UPRIGHT, stored on its side
STORED_AS = {  # what a camera stores under each EXIF orientation
    1: UPRIGHT,
    2: UPRIGHT[:, ::-1],
    3: UPRIGHT[::-1, ::-1],
    4: UPRIGHT[::-1],
    5: UPRIGHT.transpose(1, 0, 2),
    6: np.rot90(UPRIGHT),
    7: UPRIGHT[::-1, ::-1].transpose(1, 0, 2),
    8: np.rot90(UPRIGHT, -1),
}


def assert_shows(path, expected=UPRIGHT):
    pixels = read_image(path)
    assert (pixels.shape, pixels.dtype) == (expected.shape, np.uint8)
    assert np.abs(pixels.astype(int) - expected).mean() < 5


@pytest.mark.parametrize("suffix", [".JPG", ".png", ".tiff", ".webp"])
@pytest.mark.parametrize("orientation", STORED_AS)
def test_exif_orientation_is_applied(tmp_path, suffix, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    path = tmp_path / f"été 写真{suffix}"
    Image.fromarray(STORED_AS[orientation]).save(path, exif=exif)
    assert_shows(path)


def test_odd_metadata_does_not_cost_the_photo(tmp_path):
    entries = struct.pack(">HHIHH", 0x0112, 3, 1, 6, 0) + struct.pack(">HHI4s", 0x011A, 2, 3, b"72")
    resolution_as_text = b"Exif\0\0MM\0*\0\0\0\x08\0\x02" + entries + bytes(4)
    Image.fromarray(STORED_AS[6]).save(tmp_path / "a.jpg", exif=resolution_as_text)
    assert_shows(tmp_path / "a.jpg")
    for_screens = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    Image.fromarray(UPRIGHT).convert("CMYK").save(tmp_path / "b.jpg", icc_profile=for_screens)
    assert_shows(tmp_path / "b.jpg")


def test_heic_is_turned_once():
    assert_shows(HEIC)


@pytest.mark.parametrize(
    ("mode", "suffix"), [("CMYK", "jpg"), ("CMYK", "tif"), ("P", "gif"), ("RGBA", "png")]
)
def test_colour_modes(tmp_path, mode, suffix):
    picture = Image.fromarray(UPRIGHT).convert(mode, palette=Image.Palette.ADAPTIVE)
    picture.save(tmp_path / f"a.{suffix}")
    assert_shows(tmp_path / f"a.{suffix}")


@pytest.mark.parametrize("suffix", ["png", "tif"])
@pytest.mark.parametrize(("dtype", "scale"), [(np.uint8, 1), (np.uint16, 257)])
def test_grey_and_sixteen_bits(tmp_path, suffix, dtype, scale):
    path = tmp_path / f"a.{suffix}"
    cv2.imwrite(str(path), UPRIGHT[..., 0].astype(dtype) * scale)
    assert_shows(path, UPRIGHT[..., [0, 0, 0]])
    cv2.imwrite(str(path), UPRIGHT[..., ::-1].astype(dtype) * scale)
    assert_shows(path)


@pytest.mark.parametrize("mode", ["RGBA", "LA", "P"])
def test_transparency_lies_on_white(tmp_path, mode):
    Image.new("RGBA", (8, 8), (0, 0, 0, 0)).convert(mode).save(tmp_path / "a.png")
    assert (read_image(tmp_path / "a.png") == 255).all()


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp"])
@pytest.mark.parametrize("kept", [0, 0.1, 0.8])
def test_a_truncated_file_is_named(tmp_path, photo, suffix, kept):
    Image.fromarray(photo).save(path := tmp_path / f"broken.{suffix}")
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    with pytest.raises(ImageError, match=f"broken.{suffix}"):
        read_image(path)


@pytest.mark.parametrize("width", [2000, 5000])
def test_large_photos_are_scaled_and_boxes_with_them(tmp_path, width):
    Image.fromarray(UPRIGHT).resize((width, width * 3 // 4), 0).save(path := tmp_path / "a.jpg")
    assert read_image(path).shape == (768, 1024, 3)
    assert read_image(path, max_side=None).shape[1] == width
    top_right = read_image(path, box=(width / 2, -50, 2 * width, width * 3 / 8))
    assert top_right.shape == (384, 512, 3)
    np.testing.assert_allclose(top_right.mean(axis=(0, 1)), QUADRANTS[0, 1], atol=3)
    with pytest.raises(ImageError, match="outside"):
        read_image(path, box=(9000, 0, 9100, 10))


@pytest.mark.parametrize("side", [25_000, 90_000])
def test_too_many_pixels_are_refused_from_the_header(tmp_path, side):
    Image.new("L", (1, 1)).save(path := tmp_path / "huge.png")
    data = bytearray(path.read_bytes())
    data[16:24] = struct.pack(">II", side, side)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    path.write_bytes(data)
    with pytest.raises(ImageError, match="more than 500,000,000 pixels"):
        read_image(path)


def test_find_files_skips_litter_and_survives_a_loop(tmp_path):
    for name in [
        "b/x.jpg",
        "b/._x.jpg",
        "b/Thumbs.db",
        ".DS_Store",
        "__MACOSX/y.jpg",
        ".git/z.jpg",
    ]:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "b" / "loop").symlink_to(tmp_path)
    (tmp_path / "a").symlink_to(tmp_path / "b")
    (tmp_path / "up").symlink_to(tmp_path.parent)
    assert find_files(tmp_path) == [tmp_path / "b" / "x.jpg"]


def test_digest_follows_content_and_box_but_not_name(tmp_path):
    a, b = tmp_path / "a", tmp_path / "b"
    a.write_text("same")
    b.write_text("same")
    assert Photo(a).digest == Photo(b).digest != Photo(b, (0, 0, 1, 1)).digest
    b.write_text("other")
    assert Photo(a).digest != Photo(b).digest
