import numpy as np
import pytest

from cbirbook.features import surf
from tests.oracles.rotation import share_matched


@pytest.mark.parametrize(("degrees", "floor"), [(15, 0.55), (45, 0.45), (90, 0.9)])
def test_keypoints_survive_rotation(degrees, floor):
    def detect(grey):
        points = surf(grey, 1000)
        return points.xy, points.descriptors

    assert share_matched(detect, degrees) >= floor


def test_a_blob_is_found_between_pixels_at_a_size_that_follows_its_own():
    y, x = np.mgrid[:200, :200]
    sizes = []
    for sigma in (4, 8):
        blob = 255 * np.exp(-((x - 90.3) ** 2 + (y - 104.6) ** 2) / (2 * sigma**2))
        strongest = surf(blob.round().astype(np.uint8))[:1]
        np.testing.assert_allclose(strongest.xy, [[90.3, 104.6]], atol=0.2)
        sizes.append(strongest.size[0])
    assert sizes[1] / sizes[0] == pytest.approx(2, rel=0.15)


def test_descriptors_have_unit_length_and_ignore_brightness(photo):
    dark, bright = surf(photo[..., 0] // 2, 100), surf(photo[..., 0] // 2 + 100, 100)
    assert dark.descriptors.shape == (100, 64) and (np.diff(dark.response) <= 0).all()
    np.testing.assert_allclose(np.linalg.norm(dark.descriptors, axis=1), 1, atol=1e-5)
    np.testing.assert_allclose(dark.descriptors, bright.descriptors, atol=1e-4)


@pytest.mark.parametrize("side", [1, 10, 25, 200])
def test_a_blank_image_has_no_keypoints(side):
    assert surf(np.zeros((side, side, 3), np.uint8)).descriptors.shape == (0, 64)
