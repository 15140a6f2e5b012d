"""Local descriptors that a user has registered."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from cbirbook.features import Keypoints

#: From a photo's pixels to its local descriptors, with their places or without.
Descriptor = Callable[[np.ndarray], np.ndarray | Keypoints]

DESCRIPTORS: dict[str, Descriptor] = {}


def code_of(feature: str) -> list[type]:
    """What a feature adds to a cache key's code: for a user's, something with no `fingerprint`."""
    return [object] if feature in DESCRIPTORS else []


def run(feature: str, pixels: np.ndarray, path: Path) -> np.ndarray | Keypoints:
    """Call a user's function, and check what it gives."""
    found = DESCRIPTORS[feature](pixels.copy())  # it may write into them
    rows = np.asarray(found.descriptors if isinstance(found, Keypoints) else found)
    if rows.ndim != 2 or not rows.shape[1] or rows.dtype.kind not in "biuf":
        given = "None" if found is None else f"{rows.dtype} of shape {rows.shape}"
        raise ValueError(
            f"the descriptor {feature} must give numbers of shape (n, D), with n = 0 for a blank "
            f"photo, but gave {given} for {path}"
        )
    if not np.isfinite(rows).all():
        raise ValueError(f"the descriptor {feature} gave a NaN or an infinity for {path}")
    rows = np.ascontiguousarray(rows, np.float32)
    if isinstance(found, Keypoints):
        return Keypoints(**_places(found, feature, path), descriptors=rows)
    return rows


def _places(found: Keypoints, feature: str, path: Path) -> dict[str, np.ndarray]:
    n = len(found.descriptors)
    shapes = {"xy": (n, 2), "size": (n,), "angle": (n,), "response": (n,)}
    places = {name: np.asarray(getattr(found, name), np.float32) for name in shapes}
    for name, values in places.items():
        if values.shape != shapes[name] or not np.isfinite(values).all():
            raise ValueError(
                f"the descriptor {feature} must give its keypoints' {name} as finite numbers of "
                f"shape {shapes[name]}, but did not for {path}"
            )
    return places
