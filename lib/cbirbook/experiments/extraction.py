"""From photos to local descriptors. Keypoints are cached; dense features are cheaper to redo."""

from collections.abc import Callable, Sequence
from typing import Literal

import numpy as np

from cbirbook import features
from cbirbook.experiments import cache
from cbirbook.features import Keypoints
from cbirbook.images import Photo
from cbirbook.parallel import spread_map

Feature = Literal["rootsift", "lcs", "lbp"]
DENSE = {"lcs": features.lcs, "lbp": features.lbp}

#: A training sample is drawn from at most this many photos.
MAX_TRAINING_PHOTOS = 1000


def keypoints(
    photo: Photo, detector: Callable[[np.ndarray], Keypoints] = features.sift
) -> Keypoints:
    """A photo's keypoints, through the cache."""

    def detect() -> cache.Arrays:
        found = detector(photo.read())
        return vars(found) | {"descriptors": found.descriptors.astype(np.float16)}  # half the disk

    code = cache.code_version(Photo.__module__, detector.__module__)
    arrays = cache.cached(
        cache.key(detector.__name__, "float16", photo.digest, code), detect, lasting=True
    )
    return Keypoints(**arrays | {"descriptors": arrays["descriptors"].astype(np.float32)})


def describe(photo: Photo, feature: Feature) -> np.ndarray:
    """A photo's local descriptors: shape (n, 128), (n, 96) or (n, 58)."""
    if feature == "rootsift":
        return features.root(keypoints(photo).descriptors)
    return DENSE[feature](photo.read())


def training_sample(
    photos: Sequence[Photo], feature: Feature, size: int, seed: int
) -> list[np.ndarray]:
    """About `size` descriptors, an equal share from each photo that has as many."""
    chosen = np.sort(np.random.default_rng(seed).permutation(len(photos))[:MAX_TRAINING_PHOTOS])
    share = -(-size // len(chosen))

    def sample(number: int) -> np.ndarray:
        descriptors = describe(photos[number], feature)
        return descriptors[
            np.random.default_rng([seed, number]).permutation(len(descriptors))[:share]
        ]

    return list(spread_map(sample, chosen.tolist(), f"sampling {feature}"))
