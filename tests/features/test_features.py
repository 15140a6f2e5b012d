import cv2
import numpy as np
import pytest

from cbirbook.features import even_lcs, lbp, lcs, root, sift, soft_lbp


@pytest.mark.parametrize(("height", "width", "cell"), [(240, 320, 8), (61, 95, 8), (50, 47, 5)])
def test_lbp_agrees_with_vlfeat(vlfeat, photo, height, width, cell):
    grey = cv2.cvtColor(photo[:height, :width], cv2.COLOR_RGB2GRAY)
    np.testing.assert_allclose(lbp(grey, cell), vlfeat.lbp(grey, cell), atol=1e-4)


def test_lbp_of_a_ramp_is_one_pattern():
    ramp = np.tile(np.arange(40, dtype=np.uint8), (32, 1))
    # NE, E and SE are brighter: a run of three ones from bit 7.
    np.testing.assert_allclose(lbp(ramp), np.tile(np.eye(58)[7 * 7 + 3 - 1], (20, 1)))


def test_lcs_is_each_cells_mean_and_deviation(photo):
    image = photo[100:141, 100:150]
    expected = []
    for y in range(0, 41 - 23, 8):
        for x in range(0, 50 - 23, 8):
            cells = image[y : y + 24, x : x + 24].reshape(4, 6, 4, 6, 3) / 255
            expected.append(np.stack([cells.mean((1, 3)), cells.std((1, 3))], axis=-1).ravel())
    np.testing.assert_allclose(lcs(image), expected, atol=1e-6)


def test_sift_is_strongest_first_and_rootsift_gives_the_hellinger_kernel(photo):
    points = sift(photo, max_points=50)
    assert (points.xy.shape, points.descriptors.shape) == ((50, 2), (50, 128))
    assert (np.diff(points.response) <= 0).all()
    a, b = points.descriptors[:2] / points.descriptors[:2].sum(axis=1, keepdims=True)
    assert np.dot(*root(points.descriptors[:2])) == pytest.approx(np.sqrt(a * b).sum(), rel=1e-5)


@pytest.mark.parametrize("shape", [(1, 1), (8, 300), (23, 23), "blank"])
def test_a_blank_or_tiny_image_has_no_descriptors(photo, shape):
    image = np.full_like(photo, (9, 99, 199)) if shape == "blank" else photo[: shape[0], : shape[1]]
    found = [sift(image).descriptors, lcs(image), lbp(image)]
    assert [descriptors.shape for descriptors in found] == [(0, 128), (0, 96), (0, 58)]


@pytest.mark.parametrize("feature", [sift, lcs, lbp])
def test_a_float_image_is_refused(photo, feature):
    with pytest.raises(ValueError, match="uint8"):
        feature(photo / 255)


def change(feature, before, after):
    return np.linalg.norm(feature(before) - feature(after)) / np.linalg.norm(feature(before))


def test_even_colour_is_lcs_once_each_channel_has_the_same_mean(photo):
    image = cv2.resize(photo, (400, 300))
    evened = np.rint(image * 115.0 / image.mean(axis=(0, 1))).clip(0, 255).astype(np.uint8)
    np.testing.assert_allclose(even_lcs(image), lcs(evened), atol=2e-3)
    bluer = np.rint(image * [0.4, 0.6, 0.9]).astype(np.uint8)
    assert change(even_lcs, image, bluer) < 0.02 < 0.3 < change(lcs, image, bluer)


def test_soft_texture_changes_less_with_the_focus(photo):
    image = cv2.resize(photo, (400, 300))
    image = cv2.add(image, np.random.default_rng(0).integers(0, 12, image.shape, np.uint8))
    softer = cv2.GaussianBlur(image, (0, 0), 0.9)
    assert change(soft_lbp, image, softer) < 0.5 * change(lbp, image, softer)


@pytest.mark.parametrize("feature", [even_lcs, soft_lbp])
def test_steady_features_have_one_grid_at_any_size(photo, feature):
    assert feature(photo).shape == feature(cv2.resize(photo, (1024, 768))).shape
    assert len(feature(photo[:23, :23])) == len(feature(0 * photo)) == 0
