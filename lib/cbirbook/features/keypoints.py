"""Keypoints, SIFT and RootSIFT."""

from dataclasses import dataclass

import cv2
import numpy as np

from cbirbook.features.pixels import as_grey, as_rgb, is_featureless
from cbirbook.metrics import unit_rows

MAX_KEYPOINTS = 2000


@dataclass(frozen=True)
class Keypoints:
    """An image's keypoints, strongest first. Index it like an array to take some of them.

    Attributes
    ----------
    xy : ndarray of shape (n, 2)
        Column and row, in pixels.
    size : ndarray of shape (n,)
        Diameter, in pixels.
    angle : ndarray of shape (n,)
        Orientation in radians, from the x axis towards the y axis.
    response : ndarray of shape (n,)
    descriptors : ndarray of shape (n, D)
        Each of unit length.
    """

    xy: np.ndarray
    size: np.ndarray
    angle: np.ndarray
    response: np.ndarray
    descriptors: np.ndarray

    def __len__(self) -> int:
        return len(self.xy)

    def __getitem__(self, which: slice | np.ndarray) -> "Keypoints":
        return Keypoints(**{name: values[which] for name, values in vars(self).items()})


def sift(
    image: np.ndarray, max_points: int = MAX_KEYPOINTS, contrast_threshold: float = 0.01
) -> Keypoints:
    """OpenCV's SIFT, with 128-D descriptors.

    The threshold is a quarter of OpenCV's default, which leaves small photos with few points.
    """
    if max_points < 1:
        raise ValueError(f"max_points must be at least 1, not {max_points}")
    detector = cv2.SIFT.create(max_points, contrastThreshold=contrast_threshold)
    points, descriptors = (
        ((), None)
        if is_featureless(as_rgb(image))
        else detector.detectAndCompute(as_grey(image), None)
    )
    rows = [(*p.pt, p.size, np.radians(p.angle), p.response) for p in points]
    x, y, size, angle, response = np.array(rows, np.float32).reshape(-1, 5).T
    descriptors = np.zeros((0, 128), np.float32) if descriptors is None else descriptors
    found = Keypoints(np.column_stack([x, y]), size, angle, response, unit_rows(descriptors))
    # OpenCV's order depends on its threads, so ties in response are broken by position.
    return found[np.lexsort((angle, x, y, -response))[:max_points]]


def root(descriptors: np.ndarray) -> np.ndarray:
    """RootSIFT: L1-normalise each histogram, then take the square root."""
    totals = descriptors.sum(axis=1, keepdims=True)
    return np.sqrt(descriptors / np.where(totals > 0, totals, 1))
