"""Vectors at one byte a dimension, and their products with a query."""

from dataclasses import dataclass

import numpy as np

from cbirbook.numerics import compiled

_SCALE = np.dtype("<f4")


def quantize(vector: np.ndarray) -> tuple[np.ndarray, float]:
    """An int8 row and the scale that restores it. The scale is 0 for a vector of zeros."""
    scale = float(np.abs(vector).max()) / 127
    return np.rint(vector / (scale or 1)).astype(np.int8), scale


def code_of(row: np.ndarray, scale: float) -> bytes:
    """What `quantize` gave, as an index stores it."""
    return row.tobytes() + np.array(scale, _SCALE).tobytes()


def vector_of(code: bytes) -> np.ndarray:
    row, scale = code[: -_SCALE.itemsize], code[-_SCALE.itemsize :]
    return np.frombuffer(row, np.int8) * np.frombuffer(scale, _SCALE)


@dataclass
class ByteVectors:
    """The photos' codes, as uint8 of shape (n_photos, n_bytes)."""

    codes: np.ndarray

    def __post_init__(self) -> None:
        self._rows = self.codes.view(np.int8)
        self._scales = self.codes[:, -_SCALE.itemsize :].copy().view(_SCALE).ravel()

    def products(self, queries: np.ndarray, numbers: np.ndarray, ends: np.ndarray) -> np.ndarray:
        """With these photos, in each view: shape (n_queries, n_views, n). −inf for a blank photo."""
        width = self.codes.shape[1] - _SCALE.itemsize
        if not width == queries.shape[1] == ends[-1]:
            raise ValueError(f"the index holds {width} dimensions, not {queries.shape[1]}")
        found = _products(self._rows, numbers, queries.astype(np.float32), np.append(0, ends))
        scales = self._scales[numbers]
        return np.where(scales > 0, found * scales, -np.inf)

    def mean_of(self, numbers: np.ndarray) -> np.ndarray:
        return self._scales[numbers] @ self._rows[numbers, : -_SCALE.itemsize] / len(numbers)


@compiled(fastmath=True)
def _products(
    rows: np.ndarray, numbers: np.ndarray, queries: np.ndarray, bounds: np.ndarray
) -> np.ndarray:
    """Reading memory is the whole cost, and BLAS would first widen the rows to four times the size."""
    found = np.empty((len(queries), len(bounds) - 1, len(numbers)), np.float32)
    for i, span, q in np.ndindex(len(numbers), len(bounds) - 1, len(queries)):
        start, end = bounds[span], bounds[span + 1]
        total, row, query = np.float32(0), rows[numbers[i], start:end], queries[q, start:end]
        for d in range(len(query)):
            total += np.float32(row[d]) * query[d]
        found[q, span, i] = total
    return found
