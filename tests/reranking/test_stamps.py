import cv2
import numpy as np
import pytest
from PIL import Image
from skimage import data

from cbirbook.chapters.scoreboard import cases
from cbirbook.features import sift
from cbirbook.reranking import Sketch, count_inliers, count_unstamped
from cbirbook.reranking.shortlist import TRUSTED
from tests.stamps import labelled


def sketch(image):
    return Sketch.of(sift(np.asarray(image)))


def resized(image, size=(400, 300)):
    return Image.fromarray(cv2.resize(np.asarray(image), size, interpolation=cv2.INTER_AREA))


@pytest.fixture(scope="module")
def photos():
    return [resized(image) for image in (data.coffee(), data.astronaut(), data.rocket())]


def another_shot(photo):
    warp = np.array([[0.93, 0.06, 9], [-0.05, 0.95, 14], [1e-4, 0, 1]])
    return Image.fromarray(cv2.warpPerspective(np.asarray(photo), warp, photo.size))


STAMPS = {
    "watermark": cases.watermarked,
    "label": labelled,
    "app": cases.on_a_phone,
    "watermark, enlarged": lambda photo: cases.watermarked(photo).resize((1000, 750)),
}


@pytest.mark.parametrize("stamp", STAMPS)
def test_a_stamp_verifies_no_stranger_and_hides_no_match(photos, stamp):
    ours, stranger, _ = photos
    query, *others = (sketch(STAMPS[stamp](x)) for x in (ours, stranger, another_shot(ours)))
    assert count_inliers(query, others[0]) >= TRUSTED
    with_stranger, with_match = count_unstamped(query, others)
    assert with_stranger <= 4 and with_match > 40


def test_a_stamp_is_known_at_another_scale(photos):
    query, stranger = map(labelled, photos[:2])
    query, stranger = sketch(query), sketch(stranger.resize((560, 420)))
    assert count_inliers(query, stranger) >= TRUSTED > count_unstamped(query, [stranger])[0]


def test_a_stamp_found_in_one_pair_is_ignored_in_all(photos):
    query, exact, skewed = map(labelled, photos)
    query, exact, skewed = sketch(query), sketch(exact), sketch(skewed.rotate(2))
    assert count_unstamped(query, [skewed])[0] >= TRUSTED
    assert count_unstamped(query, [exact, skewed]).max() <= 4


def test_copies_crops_and_shots_from_a_tripod_are_no_stamps():
    whole = data.astronaut()
    changed = whole.copy()
    changed[:, 200:] = data.camera()[:, 200:, None]
    query = sketch(whole[:, :310])
    others = [sketch(x) for x in (whole[:, :310], whole, whole[:, 190:], changed)]
    plain = [count_inliers(query, other) for other in others]
    assert min(plain) > 100 and count_unstamped(query, others).tolist() == plain


def test_a_slightly_turned_shot_is_no_stamp_where_it_happens_to_stay_in_place(photos):
    query, turned = sketch(photos[1]), sketch(photos[1].rotate(1, Image.Resampling.BICUBIC))
    assert count_unstamped(query, [turned])[0] == count_inliers(query, turned) > 100


def test_a_copy_keeps_its_inliers_beside_a_stamp(photos):
    query, stranger = (sketch(cases.watermarked(photo)) for photo in photos[:2])
    assert count_unstamped(query, [stranger, query])[1] == count_inliers(query, query)


def test_blank_photos_and_an_empty_shortlist(photos):
    blank, photo = sketch(np.zeros((50, 50), np.uint8)), sketch(photos[0])
    assert count_unstamped(blank, [photo, blank]).tolist() == [0, 0]
    assert count_unstamped(photo, [blank]).tolist() == [0]
    assert count_unstamped(photo, []).tolist() == []
