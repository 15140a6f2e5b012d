"""ρ₀, the dissimilarity at α = 0, by matrix products over the distinct keypoints.

With S the sum of exp(−D/β) over a block, ρ₀ = (S_AA + S_BB − 2 S_AB) / (S_AA + S_BB + 2 S_AB).
"""

import numpy as np

from cbirbook.graphwords.graphs import Graphs
from cbirbook.numerics import calls_helpers, compiled, fast_exp

_ROWS_AT_ONCE, _COLUMNS_AT_ONCE = 300, 64  # graphs: their keypoints' products stay in the cache


class Screen:
    """Some graphs, laid out once so that many others can be compared with them."""

    def __init__(self, graphs: Graphs, beta: float) -> None:
        self.graphs, self.beta = graphs, beta
        self._own = _own_sums(graphs.descriptors, graphs.nodes, beta)
        self._strips = []
        for left in range(0, len(graphs), _COLUMNS_AT_ONCE):
            strip = graphs[left : left + _COLUMNS_AT_ONCE]
            y, lengths = strip.descriptors, _squared_lengths(strip)
            self._strips.append((left, strip.nodes, np.hstack([y, np.ones_like(lengths), lengths])))

    def against(self, others: Graphs) -> np.ndarray:
        """ρ₀ as (len(others), len(graphs)) float32. Against itself, only the upper triangle."""
        out = np.zeros((len(others), len(self.graphs)), np.float32)
        for top in range(0, len(others), _ROWS_AT_ONCE):
            part = others[top : top + _ROWS_AT_ONCE]
            own, lengths = (
                _own_sums(part.descriptors, part.nodes, self.beta),
                _squared_lengths(part),
            )
            # [y, 1, ‖y‖²] · [2x, −‖x‖², −1] / β is −D/β.
            x = np.hstack([2 * part.descriptors, -lengths, -np.ones_like(lengths)]) / self.beta
            for left, nodes, y in self._strips:
                columns = slice(left, left + len(nodes))
                if others is not self.graphs or columns.stop > top:
                    twice = 2 * _cross_sums(y @ x.T, part.nodes, nodes)
                    both = own[:, None] + self._own[columns]
                    out[top : top + len(part), columns] = (both - twice) / (both + twice)
        return out


def _squared_lengths(graphs: Graphs) -> np.ndarray:
    return np.square(graphs.descriptors).sum(axis=1, keepdims=True)


@compiled(fastmath=True)
def _own_sums(descriptors: np.ndarray, nodes: np.ndarray, beta: float) -> np.ndarray:
    """S_AA of each graph."""
    sums = np.zeros(len(nodes), np.float32)
    for graph in range(len(nodes)):
        members = nodes[graph][nodes[graph] >= 0]
        sums[graph] = len(members)
        for i in range(len(members)):
            for j in range(i):
                a, b, distance = descriptors[members[i]], descriptors[members[j]], np.float32(0)
                for d in range(len(a)):
                    distance += (a[d] - b[d]) ** 2
                sums[graph] += 2 * np.exp(-distance / beta)
    return sums


@compiled(fastmath=True)
@calls_helpers
def _cross_sums(exponents: np.ndarray, nodes_a: np.ndarray, nodes_b: np.ndarray) -> np.ndarray:
    """S_AB of each pair, from −D/β between b's keypoints (rows) and a's (columns)."""
    flat = exponents.reshape(-1)
    for i in range(len(flat)):
        flat[i] = fast_exp(flat[i])
    by_b = np.zeros((len(nodes_b), exponents.shape[1]), np.float32)
    for b in range(len(nodes_b)):
        for node in nodes_b[b]:
            if node >= 0:
                total, row = by_b[b], exponents[node]
                for i in range(len(row)):
                    total[i] += row[i]
    by_keypoint, sums = (
        np.ascontiguousarray(by_b.T),
        np.zeros((len(nodes_a), len(nodes_b)), np.float32),
    )
    for a in range(len(nodes_a)):
        for node in nodes_a[a]:
            if node >= 0:
                total, row = sums[a], by_keypoint[node]
                for i in range(len(row)):
                    total[i] += row[i]
    return sums
