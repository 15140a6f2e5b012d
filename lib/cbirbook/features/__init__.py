"""Local features: an RGB image in, one descriptor per keypoint or grid cell out."""

from cbirbook.features.dense import lbp, lcs
from cbirbook.features.haar import surf
from cbirbook.features.keypoints import Keypoints, root, sift

__all__ = ["Keypoints", "lbp", "lcs", "root", "sift", "surf"]
