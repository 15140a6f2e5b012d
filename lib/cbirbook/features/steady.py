"""Colour and texture that change little with the light, the focus or the size of a photo."""

import cv2
import numpy as np

from cbirbook.features.dense import lbp, lcs
from cbirbook.features.pixels import as_rgb, is_featureless

#: Every photo is scaled to this many pixels, so that a cell covers the same share of each.
AREA = 400 * 300
_MEAN_LEVEL = 115
_BLUR = 1.5  # in pixels


def even_lcs(image: np.ndarray) -> np.ndarray:
    """`lcs` at a fixed size, once red, green and blue are each scaled to the same mean.

    A dimmer or a bluer light multiplies each channel by a factor, and this undoes any such factor.
    """
    image = _at_fixed_size(image)
    means = np.maximum(cv2.mean(image)[:3], 1)
    return lcs(cv2.transform(image, np.diag(_MEAN_LEVEL / means)))


def soft_lbp(image: np.ndarray) -> np.ndarray:
    """`lbp` at a fixed size, after a blur that hides a camera's own noise and sharpness."""
    return lbp(cv2.GaussianBlur(_at_fixed_size(image), (0, 0), _BLUR))


def _at_fixed_size(image: np.ndarray) -> np.ndarray:
    image = as_rgb(image)
    if is_featureless(image):  # enlarging a tiny image would give it features
        return image
    scale = (AREA / (image.shape[0] * image.shape[1])) ** 0.5
    interpolation = cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC
    return cv2.resize(image, None, fx=scale, fy=scale, interpolation=interpolation)
