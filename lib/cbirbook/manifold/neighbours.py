"""Simpler uses of an image's neighbours: query expansion and diffusion."""

import numpy as np
from scipy import sparse

_ROWS_AT_ONCE = 1024


def neighbour_graph(X: np.ndarray, n_neighbours: int, power: float = 3) -> sparse.csr_array:
    """Link each unit row of X to its nearest others, by their cosine raised to `power`."""
    if n_neighbours < 1:
        raise ValueError(f"n_neighbours must be at least 1, not {n_neighbours}")
    k = min(n_neighbours, len(X) - 1)
    targets, cosines = np.empty((len(X), k), int), np.empty((len(X), k), X.dtype)
    for start in range(0, len(X), _ROWS_AT_ONCE):
        rows = np.arange(start, min(start + _ROWS_AT_ONCE, len(X)))
        block = X[rows] @ X.T
        block[rows - start, rows] = -np.inf
        targets[rows] = np.argpartition(-block, k - 1, axis=1)[:, :k]
        cosines[rows] = np.take_along_axis(block, targets[rows], axis=1)
    weights = np.where(cosines > 0, np.abs(cosines) ** power, 0)
    starts = k * np.arange(len(X) + 1)
    return sparse.csr_array((weights.ravel(), targets.ravel(), starts), shape=(len(X), len(X)))


def expand(X: np.ndarray, graph: sparse.csr_array, queries: np.ndarray) -> np.ndarray:
    """Query expansion: each of the rows `queries`, plus its neighbours by their weights."""
    return X[queries] + graph[queries] @ X


def diffuse(
    graph: sparse.csr_array, queries: np.ndarray, alpha: float, n_steps: int = 50
) -> np.ndarray:
    """Spread each query over the links that both ends agree on: Σ (αS)ᵗ y, shape (queries, images).

    S is the mutual graph, normalised as D^−½ W D^−½, and y marks the query.
    """
    if not 0 < alpha < 1:
        raise ValueError(f"alpha must be between 0 and 1, not {alpha}")
    mutual = graph.minimum(graph.T).astype(np.float64)
    degrees = mutual.sum(axis=1)
    scale = sparse.diags_array(1 / np.sqrt(np.where(degrees > 0, degrees, 1)))
    step = alpha * (scale @ mutual @ scale)
    start = np.zeros((graph.shape[0], len(queries)))
    start[queries, np.arange(len(queries))] = 1
    reached = start
    for _ in range(n_steps):
        reached = start + step @ reached
    return reached.T
