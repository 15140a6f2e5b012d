"""A graph around each strong keypoint: its nearest neighbours, joined by Delaunay edges."""

from collections.abc import Sequence
from dataclasses import dataclass

import numba
import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial import KDTree

from cbirbook.features import Keypoints
from cbirbook.metrics import unit_rows
from cbirbook.numerics import compiled


@dataclass(frozen=True)
class Graphs:
    """Small graphs that share one table of descriptors.

    Attributes
    ----------
    descriptors : ndarray of shape (n_keypoints, D)
    nodes : ndarray of shape (n_graphs, size)
        Rows of `descriptors`, the seed first. A graph with fewer nodes ends in −1s.
    edges : ndarray of shape (n_graphs, size, size), bool
    """

    descriptors: np.ndarray
    nodes: np.ndarray
    edges: np.ndarray

    def __len__(self) -> int:
        return len(self.nodes)

    def __getitem__(self, which: slice | np.ndarray) -> "Graphs":
        """Some of the graphs, with only the descriptors that they use."""
        nodes = self.nodes[which]
        used = np.unique(nodes[nodes >= 0])
        return Graphs(
            self.descriptors[used],
            np.where(nodes < 0, -1, used.searchsorted(nodes)),
            self.edges[which],
        )

    def one(self, number: int) -> tuple[np.ndarray, np.ndarray]:
        """One graph's descriptors and adjacency matrix."""
        n = (self.nodes[number] >= 0).sum()
        return self.descriptors[self.nodes[number, :n]], self.edges[number, :n, :n]

    @classmethod
    def of_points(cls, descriptors: np.ndarray) -> "Graphs":
        """A graph of one node for each descriptor."""
        n = len(descriptors)
        return cls(descriptors, np.arange(n)[:, None], np.zeros((n, 1, 1), bool))

    @classmethod
    def join(cls, parts: Sequence["Graphs"]) -> "Graphs":
        """All the graphs of `parts`, in order."""
        starts = np.cumsum([0, *(len(part.descriptors) for part in parts)])
        nodes = [
            np.where(p.nodes < 0, -1, p.nodes + start)
            for p, start in zip(parts, starts, strict=False)
        ]
        return cls(
            np.concatenate([part.descriptors for part in parts]),
            np.concatenate(nodes),
            np.concatenate([part.edges for part in parts]),
        )


def local_graphs(points: Keypoints, size: int, n_seeds: int = 300) -> Graphs:
    """For each of the strongest keypoints, the graph of it and its ``size − 1`` nearest.

    A larger `size` only adds nodes. An image with too few keypoints gives smaller graphs.
    """
    if size < 1 or n_seeds < 1:
        raise ValueError("a graph's size and n_seeds must be at least 1")
    xy, seeds = points.xy.astype(np.float64), np.arange(min(n_seeds, len(points)))
    nodes = np.full((len(seeds), size), -1)
    nodes[:, 0] = seeds
    if size > 1 and len(seeds):
        # Spare candidates let ties in distance go to the stronger point, whatever the size.
        distances, near = KDTree(xy).query(xy[seeds], range(1, min(size + 8, len(xy)) + 1))
        order = np.lexsort((near, distances, near == seeds[:, None]))[:, : min(size, len(xy)) - 1]
        nodes[:, 1 : len(xy)] = np.take_along_axis(near, order, axis=1)
    descriptors = unit_rows(np.asarray(points.descriptors, np.float32))
    return Graphs(descriptors, nodes, _delaunay(xy, nodes))


def delaunay(xy: ArrayLike) -> np.ndarray:
    """The adjacency matrix of a few points: two are joined if some circle through both is empty.

    No point is lost. Points on a line form a chain, and a repeated point is joined to its twin and
    to its twin's neighbours. Four points on one circle get neither diagonal.
    """
    points = np.asarray(xy, np.float64).reshape(-1, 2)
    return _delaunay(points, np.arange(len(points))[None])[0]


@compiled()
def _delaunay(xy: np.ndarray, nodes: np.ndarray) -> np.ndarray:
    edges = np.zeros((len(nodes), nodes.shape[1], nodes.shape[1]), np.bool_)
    for graph in range(len(nodes)):
        points = xy[nodes[graph][nodes[graph] >= 0]]
        for i in range(len(points)):
            for j in range(i):
                edges[graph, i, j] = edges[graph, j, i] = _has_empty_circle(points, i, j)
    return edges


@numba.njit(inline="always")
def _has_empty_circle(points: np.ndarray, i: int, j: int) -> bool:
    """A circle's centre slides along the bisector. Each other point bounds it from one side."""
    low, high = -np.inf, np.inf
    for k in range(len(points)):
        ax, ay = points[i, 0] - points[k, 0], points[i, 1] - points[k, 1]
        bx, by = points[j, 0] - points[k, 0], points[j, 1] - points[k, 1]
        dot, cross = ax * bx + ay * by, ax * by - ay * bx
        if abs(cross) <= 1e-9 * abs(dot):
            if dot < 0:  # on the segment itself
                return False
        elif cross > 0:
            high = min(high, dot / cross)
        else:
            low = max(low, dot / cross)
    return low < high - 1e-9
