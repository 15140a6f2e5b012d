"""Check an image array, and turn it into the form that a feature needs."""

import cv2
import numpy as np


def as_rgb(image: np.ndarray) -> np.ndarray:
    """A contiguous (H, W, 3) uint8 array, from an RGB or grey one."""
    image = np.asarray(image)
    if image.dtype != np.uint8 or image.ndim < 2 or image.shape[2:] not in ((), (3,)):
        raise ValueError(
            f"an image must be uint8, of shape (H, W, 3) or (H, W); got {image.dtype}, {image.shape}"
        )
    if not image.size:
        raise ValueError("the image has no pixels")
    return np.ascontiguousarray(image) if image.ndim == 3 else np.dstack([image] * 3)


def as_grey(image: np.ndarray) -> np.ndarray:
    """An (H, W) uint8 array, from an RGB or grey one."""
    return cv2.cvtColor(as_rgb(image), cv2.COLOR_RGB2GRAY)


def is_featureless(image: np.ndarray) -> bool:
    """Whether the image is of one colour, or too small (under 24 pixels a side) to describe."""
    return min(image.shape[:2]) < 24 or bool(
        (image == np.tile(image[0, :1], (image.shape[1], 1))).all()
    )
