"""Local features: an RGB image in, one descriptor per keypoint or grid cell out."""

from cbirbook.features.dense import lbp, lcs
from cbirbook.features.frames import inside_frame
from cbirbook.features.haar import surf
from cbirbook.features.keypoints import Keypoints, root, sift
from cbirbook.features.steady import even_lcs, soft_lbp

__all__ = [
    "Keypoints",
    "even_lcs",
    "inside_frame",
    "lbp",
    "lcs",
    "root",
    "sift",
    "soft_lbp",
    "surf",
]
