"""One graph over some images, and the spectrum of its normalised affinities."""

from dataclasses import dataclass

import numpy as np
import scipy.linalg

from cbirbook.metrics import squared_distances


@dataclass(frozen=True)
class Graph:
    """A Gaussian graph over `nodes`, as seen in some of their coordinates.

    Attributes
    ----------
    columns : ndarray of shape (d,)
    nodes : ndarray of shape (n, d)
    width : float
        2σ².
    degrees : ndarray of shape (n,)
    """

    columns: np.ndarray
    nodes: np.ndarray
    width: float
    degrees: np.ndarray

    def affinities(self, X: np.ndarray) -> np.ndarray:
        """The rows that other images would have in D^−½ G D^−½."""
        distances = squared_distances(X.take(self.columns, axis=1), self.nodes)
        return _normalized(_gaussian(distances, self.width), self.degrees)


def build_graph(X: np.ndarray, columns: np.ndarray, bandwidth: float) -> tuple[Graph, np.ndarray]:
    """The graph with 2σ² = `bandwidth` × the median squared distance, and its D^−½ G D^−½."""
    nodes = X.take(columns, axis=1)
    distances = squared_distances(nodes, nodes)
    # Copies of an image are left out of the median, which they could pull down to zero.
    rounding = 100 * np.finfo(X.dtype).eps * np.square(nodes).sum(axis=1).max()
    distances[distances <= rounding] = 0
    apart = distances[distances > 0]
    width = bandwidth * (float(np.median(apart, overwrite_input=True)) if len(apart) else 1)
    weights = _gaussian(distances, width)
    degrees = weights.sum(axis=1)
    return Graph(columns, nodes, width, degrees), _normalized(weights, degrees)


def _gaussian(distances: np.ndarray, width: float) -> np.ndarray:
    distances *= -1 / width
    return np.exp(distances.clip(-60, out=distances), out=distances)  # so that no degree is 0


def _normalized(weights: np.ndarray, node_degrees: np.ndarray) -> np.ndarray:
    weights /= np.sqrt(weights.sum(axis=1, keepdims=True))
    weights /= np.sqrt(node_degrees)
    return weights


@dataclass(frozen=True)
class Spectrum:
    """Eigenvalues, largest first, and their eigenvectors as columns."""

    values: np.ndarray
    vectors: np.ndarray

    @classmethod
    def of(cls, matrix: np.ndarray) -> "Spectrum":
        """Decompose a positive semi-definite matrix. What rounding alone explains is dropped."""
        values, vectors = scipy.linalg.eigh(matrix, driver="evd", check_finite=False)
        kept = np.flatnonzero(values > 10 * np.finfo(matrix.dtype).eps * values[-1])[::-1]
        return cls(values[kept], vectors[:, kept])

    def cut(self, energy: float) -> "Spectrum":
        """The fewest leading eigenvectors whose eigenvalues reach `energy` of the sum."""
        running = np.cumsum(self.values, dtype=np.float64)
        k = np.searchsorted(running, energy * running[-1]) + 1
        return Spectrum(self.values[:k], np.ascontiguousarray(self.vectors[:, :k]))
