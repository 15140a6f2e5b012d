"""Tell whether a user's descriptors and signatures still give what they gave for an index."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from scipy.ndimage import gaussian_filter

from cbirbook.features import Keypoints
from cbirbook.retrieval import own
from cbirbook.retrieval.views import AnyView, View

_TOLERANCE = 0.02  # of an answer's length, which is far more than another processor's rounding
_SIDE = 256
_N_DESCRIPTORS = 1000


def answers(views: Sequence[AnyView]) -> list[np.ndarray]:
    """What each piece of a user's code makes of fixed input. There are none if all the code is ours."""
    generator = np.random.RandomState(0)  # unlike a Generator's, its numbers are fixed for good
    found = []
    for view in views:
        if not isinstance(view, View):
            continue
        if view.feature in own.DESCRIPTORS:
            found.append(_of_a_picture(view.feature, generator))
        if not type(view.signature).__module__.startswith("cbirbook.signatures."):
            words = view.signature.centres_
            first, second = words[generator.randint(len(words), size=(2, _N_DESCRIPTORS))]
            found.append(view.signature.transform([0.8 * first + 0.2 * second])[0])
    return found


def repeatable(views: Sequence[AnyView]) -> list[np.ndarray]:
    """`answers`, unless they differ from call to call, and so could prove nothing."""
    first = answers(views)
    return first if agree(first, answers(views)) else []


def agree(then: Sequence[np.ndarray], now: Sequence[np.ndarray]) -> bool:
    return len(then) == len(now) and all(
        a.shape == b.shape and np.linalg.norm(a - b) <= _TOLERANCE * np.linalg.norm(a)
        for a, b in zip(then, now, strict=True)
    )


def _of_a_picture(feature: str, generator: np.random.RandomState) -> np.ndarray:
    blobs = gaussian_filter(generator.standard_normal((_SIDE, _SIDE, 3)), (3, 3, 0))
    pixels = (128 + 50 * blobs / blobs.std()).clip(0, 255).astype(np.uint8)
    found = own.run(feature, pixels, Path("a test picture"))
    rows = found.descriptors if isinstance(found, Keypoints) else found
    return np.abs(rows).sum(axis=0)
