"""Check the arguments of a `Dataset`, since a wrong one would only give a wrong score."""

from collections.abc import Sized
from typing import Any

import numpy as np


def image_numbers(values: Any, what: str, n_images: int) -> np.ndarray:
    """A list of places in `paths`, as an array."""
    numbers = np.asarray(sorted(values) if isinstance(values, set | frozenset) else values)
    if numbers.ndim != 1:
        raise ValueError(f"{what} must be a list of image numbers, not {values!r}")
    if not len(numbers):
        return np.zeros(0, int)
    if numbers.dtype.kind not in "iu":
        raise ValueError(
            f"{what} must hold image numbers, which are places in paths, "
            f"not values such as {numbers.tolist()[0]!r}"
        )
    for extreme in (numbers.min(), numbers.max()):
        if not 0 <= extreme < n_images:
            raise ValueError(f"{what} holds {extreme}, but the images are 0 to {n_images - 1}")
    return numbers.astype(int, copy=False)


def distinct(numbers: np.ndarray, what: str) -> np.ndarray:
    """The same numbers, if none is repeated."""
    if len(numbers) and (counts := np.bincount(numbers)).max() > 1:
        raise ValueError(f"{what} holds the image {counts.argmax()} twice")
    return numbers


def one_for_each(values: Sized | None, what: str, others: Sized, of_what: str) -> None:
    """Refuse a list that is there, and is not as long as another."""
    if values is not None and len(values) != len(others):
        raise ValueError(
            f"{what} needs an entry for each of the {len(others)} {of_what}, and has {len(values)}"
        )
