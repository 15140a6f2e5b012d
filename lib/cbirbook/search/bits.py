"""Vectors at one bit a dimension: each view's signs after a random turn, and one scale.

The turn spreads a view evenly over its dimensions, so that every sign tells as much. With the
scale ‖x‖² / ‖turned x‖₁, a product with the signs estimates the product with x without bias.
Indexes store these bits, so the turn may never change.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from scipy.fft import dct, idct

from cbirbook.numerics import calls_helpers, compiled, count_ones

#: A shorter view is padded with zeros before its turn, as few bits would give rough products.
LEAST_BITS = 4096
#: The bits to which a query is rounded. More would change little beside a photo's one.
QUERY_BITS = 4
#: The step between levels that best rounds a normal variable to so many bits, in deviations.
_STEPS = {1: 1.596, QUERY_BITS: 0.335}
_WORD_BITS = 64
_SCALE = np.dtype("<f4")
_ROWS_AT_ONCE = 1000


class Turn:
    """A rotation: flip some dimensions at random and take the cosine transform, twice over.

    After one round, a vector with a few large values would be a few waves, and far from normal.
    """

    def __init__(self, n_dimensions: int) -> None:
        self.n_dimensions = n_dimensions
        self.n_bits = max(LEAST_BITS, -(-n_dimensions // _WORD_BITS) * _WORD_BITS)
        generator = np.random.RandomState(0)  # unlike a Generator's, its numbers are fixed for good
        self._signs = generator.choice([-1, 1], (2, self.n_bits)).astype(np.int8)

    def __call__(self, block: np.ndarray) -> np.ndarray:
        values = np.zeros(self.n_bits)
        values[: self.n_dimensions] = block
        for signs in self._signs:
            values = dct(values * signs, norm="ortho")
        return values

    def undo(self, values: np.ndarray) -> np.ndarray:
        for signs in self._signs[::-1]:
            values = idct(values, norm="ortho") * signs
        return values[: self.n_dimensions]


_turn_for = cache(Turn)


def code_of(vector: np.ndarray, ends: Sequence[int]) -> bytes:
    """Each view's bits, and then each one's scale, padded to whole words."""
    views = _turned(vector, ends)
    scales = np.zeros(len(views) + len(views) % 2, _SCALE)
    scales[: len(views)] = [_scale(turned, np.sign(turned)) for turned in views]
    return np.packbits(np.concatenate(views) > 0).tobytes() + scales.tobytes()


def _turned(vector: np.ndarray, ends: Sequence[int]) -> list[np.ndarray]:
    if len(vector) != ends[-1]:
        raise ValueError(f"the index holds {ends[-1]} dimensions, not {len(vector)}")
    return [_turn_for(len(block))(block) for block in np.split(vector, ends[:-1])]


def _scale(turned: np.ndarray, rounded: np.ndarray) -> float:
    """What makes the rounded vector's product with the true one exact."""
    return float(np.square(turned).sum() / (turned * rounded).sum()) if turned.any() else 0.0


@dataclass
class BitVectors:
    """The photos' codes, as uint8 of shape (n_photos, n_bytes), and where their views end."""

    codes: np.ndarray
    ends: Sequence[int]

    def __post_init__(self) -> None:
        self._turns = [_turn_for(int(width)) for width in np.diff([0, *self.ends])]
        self._bounds = np.cumsum([0, *(turn.n_bits for turn in self._turns)])
        self.n_bytes = self._bounds[-1] // 8  # of a code, before its scales
        self._scales = self.codes[:, self.n_bytes :].copy().view(_SCALE)[:, : len(self.ends)]
        self._is_blank = self._scales.max(axis=1) == 0

    def products(
        self,
        queries: np.ndarray,
        numbers: np.ndarray,
        n_bits: int = QUERY_BITS,
        map: Callable[..., Iterable[Any]] = map,
    ) -> np.ndarray:
        """With these photos, in each view: shape (n_queries, n_views, n). −inf for a blank photo.

        A query is rounded to `n_bits`, each of which takes one count of the differing bits.
        """
        planes, scales = zip(*(self._rounded(query, n_bits) for query in queries), strict=True)
        words, bounds = self.codes.view(np.uint64), self._bounds // _WORD_BITS
        stacked = np.array(planes)
        parts = np.array_split(numbers, 1 + len(numbers) // _ROWS_AT_ONCE)
        counted = map(lambda part: _agreements(words, part, stacked, bounds), parts)
        found = np.concatenate(list(counted), axis=2)
        found *= np.array(scales, np.float32)[:, :, None]
        found *= self._scales[numbers].T
        found[:, :, self._is_blank[numbers]] = -np.inf
        return found

    def mean_of(self, numbers: np.ndarray) -> np.ndarray:
        total = _sum_of_signs(self.codes, np.asarray(numbers), self._scales, self._bounds // 8)
        views = np.split(total.T.ravel(), self._bounds[1:-1])
        blocks = [turn.undo(view) for turn, view in zip(self._turns, views, strict=True)]
        return (np.concatenate(blocks) / len(numbers)).astype(np.float32)

    def _rounded(self, query: np.ndarray, n_bits: int) -> tuple[np.ndarray, list[float]]:
        """Its bits of each worth, least first, as words; and each view's scale."""
        levels, scales = [], []
        top = 2**n_bits - 1
        for turned in _turned(query, self.ends):
            step = _STEPS[n_bits] * np.sqrt(np.square(turned).mean()) or 1
            level = np.floor(turned / step + (top + 1) / 2).clip(0, top)
            levels.append(level.astype(np.uint8))
            scales.append(_scale(turned, 2 * level - top))
        worths = np.arange(n_bits, dtype=np.uint8)[:, None]
        planes = np.packbits(np.concatenate(levels) >> worths & 1, axis=1)
        return planes.view(np.uint64), scales


@compiled()
@calls_helpers
def _agreements(
    words: np.ndarray, numbers: np.ndarray, planes: np.ndarray, bounds: np.ndarray
) -> np.ndarray:
    """The products of signs: bits that agree, less those that differ, each plane at its worth."""
    found = np.empty((len(planes), len(bounds) - 1, len(numbers)), np.float32)
    for i, view, q in np.ndindex(len(numbers), len(bounds) - 1, len(planes)):
        start, end = bounds[view], bounds[view + 1]
        row, total = words[numbers[i], start:end], 0
        for worth in range(planes.shape[1]):
            plane, differing = planes[q, worth, start:end], 0
            for w in range(len(row)):
                differing += count_ones(row[w] ^ plane[w])  # type: ignore[call-arg]
            total += (_WORD_BITS * len(row) - 2 * differing) << worth
        found[q, view, i] = total
    return found


@compiled(fastmath=True)
def _sum_of_signs(
    codes: np.ndarray, numbers: np.ndarray, scales: np.ndarray, bounds: np.ndarray
) -> np.ndarray:
    """Each times its view's scale. The shape is (8, n_bytes), so that the inner loop vectorises."""
    total = np.zeros((8, bounds[-1]), np.float32)
    for i, view, bit in np.ndindex(len(numbers), len(bounds) - 1, 8):
        start, end = bounds[view], bounds[view + 1]
        row, sums = codes[numbers[i], start:end], total[bit, start:end]
        scale, mask = scales[numbers[i], view], np.uint8(128 >> bit)
        for b in range(len(row)):
            sums[b] += scale if row[b] & mask else -scale
    return total
