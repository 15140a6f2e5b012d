"""How many keypoints find themselves again, by their descriptors, in a rotated photograph."""

import cv2
import numpy as np
import skimage.data
from scipy.spatial.distance import cdist

GREY = cv2.cvtColor(skimage.data.astronaut(), cv2.COLOR_RGB2GRAY)


def share_matched(detect, degrees):
    """`detect` gives (xy, descriptors) of 1,000 points. A point rotated out of the frame is a miss."""
    turn = cv2.getRotationMatrix2D((255.5, 255.5), degrees, 1)
    (xy, descriptors), (turned_xy, turned) = (
        detect(GREY),
        detect(cv2.warpAffine(GREY, turn, (512, 512))),
    )
    assert min(len(xy), len(turned_xy)) > 800
    found = turned_xy[cdist(descriptors, turned).argmin(axis=1)]
    return np.mean(np.linalg.norm(found - (xy @ turn[:, :2].T + turn[:, 2]), axis=1) <= 4)
