import io

import cv2
import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont

from cbirbook.features import inside_frame


def saved(image, quality):
    file = io.BytesIO()
    Image.fromarray(image).save(file, "JPEG" if quality else "PNG", quality=quality)
    return np.asarray(Image.open(file))


def page(colour, photo, x, y, lines=(), size=(420, 640)):
    sheet = Image.new("RGB", size, colour)
    sheet.paste(Image.fromarray(photo), (x, y))
    for top in lines:
        text = f"Line {top} says that the quick brown fox jumps"
        ImageDraw.Draw(sheet).text((8, top), text, "grey", ImageFont.load_default(15))
    return np.array(sheet)


@pytest.mark.parametrize("quality", [None, 90, 60])
@pytest.mark.parametrize("colour", ["white", "black", "#0033ff"])
@pytest.mark.parametrize(("x", "y", "lines"), [(0, 131, [10, 60, 560, 600]), (53, 203, [])])
def test_the_picture_in_a_frame_is_found(photo, colour, quality, x, y, lines):
    found = inside_frame(saved(page(colour, photo, x, y, lines), quality))
    assert found == pytest.approx((x, y, x + 320, y + 240), abs=2 if quality is None else 8)


def test_a_letterbox_and_side_bars_of_two_colours(photo):
    assert inside_frame(page("black", photo, 0, 40, size=(320, 320))) == (0, 40, 320, 280)
    barred = page("white", photo, 50, 200)
    barred[:, :50] = barred[:, 370:] = 0
    assert inside_frame(barred) == (50, 200, 370, 440)


def test_a_collage_keeps_both_its_photos(photo):
    collage = page("white", photo, 50, 30)
    collage[340:580, 50:370] = photo[::-1]
    assert inside_frame(collage) == (50, 30, 370, 580)


@pytest.mark.parametrize("quality", [None, 90])
def test_what_has_no_frame_is_left_whole(photo, quality):
    white_sky = photo.copy()
    white_sky[:90] = 255
    disc = cv2.circle(np.zeros((240, 320, 1), np.uint8), (160, 120), 90, 1, -1)
    whole = {
        "a white sky": white_sky,
        "a product on white": np.where(disc, photo, 255).astype(np.uint8),
        "a page of text": page("white", photo[:1, :1], 0, 0, range(20, 600, 22)),
        "an icon": page("white", photo[:80, :80], 100, 100),
        "a blank": 0 * photo,
        "a dot": photo[:1, :1],
    }
    assert [name for name, image in whole.items() if inside_frame(saved(image, quality))] == []


@pytest.mark.parametrize("quality", [None, 90])
def test_a_page_with_a_figure_loses_its_margins_at_most(photo, quality):
    found = inside_frame(saved(page("white", photo[:150], 50, 450, range(20, 420, 22)), quality))
    x0, y0, x1, y1 = found or (0, 0, 420, 640)
    assert x0 <= 9 and y0 <= 24 and x1 >= 370 and y1 >= 600


def test_no_photo_of_the_demo_has_a_frame(demo):
    assert not any(inside_frame(photo.read()) for photo in demo.photos)
