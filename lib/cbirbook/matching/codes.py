"""Binary codes: random directions to take signs along, and the packing of those signs."""

import numpy as np
from sklearn.utils import check_random_state


def random_axes(n_dimensions: int, random_state: int | None = None) -> np.ndarray:
    """A random orthogonal matrix. Along its columns, descriptors vary about equally."""
    gaussian = check_random_state(random_state).normal(size=(n_dimensions, n_dimensions))
    return np.linalg.qr(gaussian)[0].astype(np.float32)


def pack(bits: np.ndarray) -> np.ndarray:
    """Rows of booleans as rows of 64-bit numbers, the last one filled up with zeros."""
    padded = np.pad(bits, [(0, 0), (0, -bits.shape[1] % 64)])
    return np.packbits(padded, axis=1).view(np.uint64)
