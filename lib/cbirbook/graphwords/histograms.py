"""Distances between histograms of words, most of whose bins are empty."""

from typing import Literal

import numpy as np

from cbirbook.metrics import squared_distances

Distance = Literal["l1", "l2", "hamming"]


def histogram_distance(
    queries: np.ndarray, database: np.ndarray, kind: Distance = "l1"
) -> np.ndarray:
    """L1, L2, or the number of words that only one of two images has: (queries, database)."""
    if kind == "l2":
        return np.sqrt(squared_distances(queries, database))
    if kind == "hamming":
        return squared_distances(
            (queries > 0).astype(np.float32), (database > 0).astype(np.float32)
        )
    if kind != "l1":
        raise ValueError(f"kind must be 'l1', 'l2' or 'hamming', not {kind!r}")
    # |a − b| = a + b − 2 min(a, b), and the minimum is zero outside the query's own words.
    by_word = np.ascontiguousarray(database.T)
    shared = [
        np.minimum(by_word[query > 0], query[query > 0, None]).sum(axis=0) for query in queries
    ]
    return queries.sum(axis=1)[:, None] + database.sum(axis=1) - 2 * np.array(shared)
