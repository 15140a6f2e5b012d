"""Do two photos' matching keypoints agree on one mapping from the first to the second?"""

from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from cbirbook.features import Keypoints, root
from cbirbook.numerics import compiled
from cbirbook.reranking import binary

MAX_POINTS = 1500
#: A match must be nearer than this share of the distance to the runner-up.
RATIO = 0.9
#: Unrelated photos reach this many inliers by chance.
CHANCE = 4
_HYPOTHESES = 100


class Sketch(NamedTuple):
    """What verification needs of a photo, small enough to store.

    Attributes
    ----------
    frames : ndarray of shape (n, 4), float16
        x, y, size and angle.
    descriptors : ndarray of shape (n, 128), uint8
        RootSIFT, times 512. A `compact` sketch has 16 bytes for each.
    """

    frames: np.ndarray
    descriptors: np.ndarray

    @classmethod
    def of(cls, points: Keypoints) -> "Sketch":
        """From SIFT keypoints, the strongest 1,500."""
        points = points[:MAX_POINTS]
        frames = np.column_stack([points.xy, points.size, points.angle]).astype(np.float16)
        return cls(frames, np.rint(512 * root(points.descriptors)).clip(0, 255).astype(np.uint8))

    @property
    def is_compact(self) -> bool:
        """Whether its descriptors are bits."""
        return self.descriptors.shape[1] == binary.N_BYTES

    def compact(self, n_points: int = MAX_POINTS) -> "Sketch":
        """Its strongest keypoints, with 128 bits for each descriptor."""
        if self.is_compact:
            return Sketch(self.frames[:n_points], self.descriptors[:n_points])
        return Sketch(self.frames[:n_points], binary.bits_of(self.descriptors[:n_points]))


def count_inliers(a: Sketch, b: Sketch) -> int:
    """How many distinct places match under one affine mapping; 0 if fewer than four could.

    A match has a position, a size and an angle at both ends, so each one alone proposes a rotation,
    a scale and a shift. The proposal that most matches roughly follow is refined by RANSAC.
    """
    return Matches.of(a, b).inliers().n_places


@dataclass(frozen=True)
class Matches:
    """Pairs of keypoints, best first: their frames in the first photo, and in the second."""

    here: np.ndarray
    there: np.ndarray

    @classmethod
    def of(cls, a: Sketch, b: Sketch) -> "Matches":
        """The mutual nearest neighbours that pass the ratio test."""
        if min(len(a.frames), len(b.frames)) < 4:
            ours = theirs = np.zeros(0, int)
        elif a.is_compact or b.is_compact:
            ours, theirs = binary.matches(a.compact().descriptors, b.compact().descriptors)
        else:
            products = a.descriptors.astype(np.float32) @ b.descriptors.astype(np.float32).T
            ours, theirs = _matches(products)
        return cls(a.frames[ours].astype(np.float32), b.frames[theirs].astype(np.float32))

    def __len__(self) -> int:
        return len(self.here)

    def __getitem__(self, which: slice | np.ndarray) -> "Matches":
        return Matches(self.here[which], self.there[which])

    def inliers(self) -> "Matches":
        """Those that one affine mapping explains; none if fewer than four could."""
        if len(self) < 4:
            return self[:0]
        agreeing = self[_largest_agreement(self.here, self.there)]
        if len(agreeing) < 4:
            return self[:0]
        start, end = agreeing.here[:, :2].copy(), agreeing.there[:, :2].copy()
        _, is_inlier = cv2.estimateAffine2D(
            start, end, ransacReprojThreshold=8, maxIters=100, refineIters=0
        )
        return agreeing[is_inlier.ravel() > 0]

    @property
    def n_places(self) -> int:
        """SIFT puts several keypoints on one spot, and they are one piece of evidence."""
        spots = (np.rint(frames[:, :2] / 4) @ [1, 1j] for frames in (self.here, self.there))
        return min(len(np.unique(own)) for own in spots)


@compiled()
def _matches(products: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Mutual nearest neighbours that pass the ratio test, best first."""
    n = products.shape[1]
    best, second = np.zeros(n, np.float32), np.zeros(n, np.float32)
    nearest, row_best = np.zeros(n, np.int32), np.zeros(len(products), np.int32)
    for i in range(len(products)):
        row, top = products[i], np.int32(0)
        for j in range(n):  # no branches, so that it vectorises; the products are whole numbers
            top = max(top, np.int32(row[j]))
            nearest[j] = max(nearest[j], np.int32(i * (row[j] > best[j])))
            second[j] = max(second[j], min(best[j], row[j]))
            best[j] = max(best[j], row[j])
        row_best[i] = top
    unit = 512**2  # half a squared distance is this minus the product
    kept = np.flatnonzero((best >= row_best[nearest]) & (unit - best < RATIO**2 * (unit - second)))
    kept = kept[np.argsort(-best[kept])]
    return nearest[kept], kept


def _largest_agreement(here: np.ndarray, there: np.ndarray) -> np.ndarray:
    """The matches that follow the best proposal. A point or a turn with a scale is a complex number."""
    start, end = (frames[:, 0] + 1j * frames[:, 1] for frames in (here, there))
    turns = there[:, 2] / here[:, 2] * np.exp(1j * (there[:, 3] - here[:, 3]))
    proposal = turns[:_HYPOTHESES, None]
    expected = proposal * (start - start[:_HYPOTHESES, None])
    lands_near = np.abs(end - end[:_HYPOTHESES, None] - expected) < 6 + 0.25 * np.abs(expected)
    agrees = lands_near & (np.abs(turns / proposal - 1) < 0.5)
    return agrees[agrees.sum(axis=1).argmax()]
