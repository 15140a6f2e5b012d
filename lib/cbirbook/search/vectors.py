"""Vectors at one byte a dimension, and their products with a query."""

import numpy as np

from cbirbook.numerics import compiled


def quantize(vector: np.ndarray) -> tuple[np.ndarray, float]:
    """An int8 row and the scale that restores it. The scale is 0 for a vector of zeros."""
    scale = float(np.abs(vector).max()) / 127
    return np.rint(vector / (scale or 1)).astype(np.int8), scale


def similarities(rows: np.ndarray, scales: np.ndarray, query: np.ndarray) -> np.ndarray:
    """Each stored vector's product with the query, and −inf for a blank photo's."""
    return products(rows, scales, query[None], np.array([len(query)]))[0, 0]


def products(
    rows: np.ndarray, scales: np.ndarray, queries: np.ndarray, ends: np.ndarray
) -> np.ndarray:
    """`similarities` for several queries, within each span of columns: (n_queries, n_ends, n)."""
    if not rows.shape[1] == queries.shape[1] == ends[-1]:
        raise ValueError(
            f"the index holds vectors of shape {rows.shape[1:]}, not {queries.shape[1:]}"
        )
    found = _products(rows, queries.astype(np.float32), np.append(0, ends))
    return np.where(scales > 0, found * scales, -np.inf)


@compiled(fastmath=True)
def _products(rows: np.ndarray, queries: np.ndarray, bounds: np.ndarray) -> np.ndarray:
    """Reading memory is the whole cost, and BLAS would first widen the rows to four times the size."""
    found = np.empty((len(queries), len(bounds) - 1, len(rows)), np.float32)
    for i, span, q in np.ndindex(len(rows), len(bounds) - 1, len(queries)):
        start, end = bounds[span], bounds[span + 1]
        total, row, query = np.float32(0), rows[i, start:end], queries[q, start:end]
        for d in range(len(query)):
            total += np.float32(row[d]) * query[d]
        found[q, span, i] = total
    return found
