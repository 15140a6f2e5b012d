"""RootSIFT in 128 bits: the signs of a descriptor, once it is centred and turned.

Indexes store these bits, so neither the centre nor the turn may ever change.
"""

import numpy as np
from scipy.fft import dct

from cbirbook.numerics import calls_helpers, compiled, count_ones

N_BYTES = 16
#: A match must differ in fewer than this share of the bits in which the runner-up does.
RATIO = 0.9

#: The mean of RootSIFT times 512, over every eighth photo of Holidays-811.
_CENTRE = np.ravel(
    [
        [38, 32, 27, 29, 33, 24, 20, 26, 62, 43, 28, 27, 31, 25, 24, 38],
        [62, 38, 24, 24, 31, 28, 29, 44, 39, 26, 20, 24, 34, 30, 28, 33],
        [46, 34, 29, 33, 40, 29, 23, 30, 81, 49, 30, 33, 38, 29, 26, 46],
        [81, 46, 26, 29, 38, 33, 30, 49, 46, 29, 23, 30, 41, 35, 29, 35],
        [47, 30, 23, 29, 40, 33, 28, 35, 81, 46, 26, 29, 38, 33, 30, 49],
        [81, 49, 30, 33, 39, 29, 26, 46, 46, 34, 29, 35, 41, 30, 23, 29],
        [39, 26, 20, 24, 33, 29, 27, 33, 62, 38, 24, 25, 31, 27, 28, 43],
        [62, 44, 29, 28, 31, 24, 24, 38, 39, 33, 28, 30, 34, 24, 20, 26],
    ]
)
# Unlike a Generator's, a RandomState's numbers are fixed for good.
_SIGNS = np.random.RandomState(0).choice([-1.0, 1.0], 8 * N_BYTES)
_ROW_BITS = 16  # a distance and a row's number share one integer, so one `min` finds both


def bits_of(descriptors: np.ndarray) -> np.ndarray:
    """From a `Sketch`'s descriptors, of shape (n, 128), to uint8 of shape (n, 16)."""
    turned = dct((descriptors - _CENTRE) * _SIGNS, norm="ortho")
    return np.packbits(turned > 0, axis=1)


def matches(ours: np.ndarray, theirs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows of the mutual nearest neighbours that pass the ratio test, best first."""
    halves = [np.ascontiguousarray(bits).view(np.uint64).T.copy() for bits in (ours, theirs)]
    best, second, least_of_ours = _two_nearest(*halves)
    nearest, distance = np.divmod(best, 1 << _ROW_BITS)[::-1]
    is_mutual = distance <= least_of_ours[nearest]
    kept = np.flatnonzero(is_mutual & (distance < RATIO * (second >> _ROW_BITS)))
    kept = kept[np.argsort(distance[kept], kind="stable")]
    return nearest[kept], kept


@compiled()
@calls_helpers
def _two_nearest(ours: np.ndarray, theirs: np.ndarray) -> tuple[np.ndarray, ...]:
    """For each of theirs, the two nearest of ours; and for each of ours, the least distance."""
    far = np.int32(2**31 - 1)
    low, high = theirs[0], theirs[1]
    best, second = np.full(len(low), far), np.full(len(low), far)
    least = np.empty(ours.shape[1], np.int32)
    for i in range(len(least)):
        own_low, own_high, own_best = ours[0, i], ours[1, i], far
        for j in range(len(low)):  # no branches, so that it vectorises
            distance: int = count_ones(own_low ^ low[j])  # type: ignore[call-arg]
            distance += count_ones(own_high ^ high[j])
            key = np.int32(distance << _ROW_BITS | i)
            own_best = min(own_best, key)
            second[j] = min(second[j], max(best[j], key))
            best[j] = min(best[j], key)
        least[i] = own_best >> _ROW_BITS
    return best, second, least
