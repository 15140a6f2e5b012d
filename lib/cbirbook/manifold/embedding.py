"""Multi-graph embedding (Li et al. 2016, section 4), and its extension to large collections."""

import copy
from collections.abc import Iterable
from functools import reduce
from typing import Literal, Self

import numpy as np
import psutil
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from cbirbook.manifold.graph import Spectrum, build_graph
from cbirbook.metrics import squared_distances, unit_rows

_ROWS_AT_ONCE = 2048
_FLOATS = (np.float64, np.float32)


class MultiGraphEmbedding(TransformerMixin, BaseEstimator):
    """Embed images by the leading eigenvectors of graphs built in random subspaces.

    `fit_transform` is the paper's method. An all-zero signature, that of a blank image, stays out
    of the graphs and is embedded at zero.

    Parameters
    ----------
    fusion : {"late", "early"}
        Late (LGF) embeds each graph and joins the results. Early (EGF) embeds the mean graph.
    n_subspaces : int
        m, the number of graphs.
    subspace_dim : int, optional
        d, the coordinates sampled for each, with m·d ≤ 3D. By default 1,024, or as many as that
        bound allows. A single graph takes them all.
    energy : float
        ε, the share of the eigenvalues' sum to keep.
    bandwidth : float
        2σ², as a multiple of the median squared distance in each subspace.
    scale : bool
        Divide each embedding by δ, the standard deviation of its distances.
    n_landmarks : int, optional
        Build the graphs on at most this many random images, and place the others as `transform`
        does. Time and memory are then linear in the number of images.
    residual : float
        With landmarks, the weight of the part of a signature that their leading principal axes do
        not span, which is appended: D more dimensions. 0 is the plain Nyström method.
    random_state : int, optional

    Attributes
    ----------
    subspaces_ : list of ndarray
        The coordinates of each graph.
    landmarks_ : ndarray
        The rows of X that are nodes of the graphs.
    spectra_ : list of Spectrum
        One for each graph, or one in all under early fusion.
    n_components_ : list of int
        k, the eigenvectors kept of each spectrum.
    """

    def __init__(
        self,
        fusion: Literal["late", "early"] = "late",
        *,
        n_subspaces: int = 10,
        subspace_dim: int | None = None,
        energy: float = 0.7,
        bandwidth: float = 1.0,
        scale: bool = True,
        n_landmarks: int | None = None,
        residual: float = 0.5,
        random_state: int | None = None,
    ) -> None:
        self.fusion = fusion
        self.n_subspaces = n_subspaces
        self.subspace_dim = subspace_dim
        self.energy = energy
        self.bandwidth = bandwidth
        self.scale = scale
        self.n_landmarks = n_landmarks
        self.residual = residual
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: None = None) -> Self:
        """Build the graphs on (n_images, D) signatures, and decompose them."""
        rows = validate_data(self, X, dtype=_FLOATS)
        dimensions, generator = self._checked_dimensions(), check_random_state(self.random_state)
        self.subspaces_ = [
            np.sort(generator.permutation(rows.shape[1])[:dimensions])
            for _ in range(self.n_subspaces)
        ]
        usable = np.flatnonzero(rows.any(axis=1))
        self.landmarks_ = np.sort(generator.permutation(usable)[: self.n_landmarks])
        self._check_size(len(self.landmarks_), rows.itemsize)
        self.mean_ = rows[self.landmarks_].mean(axis=0)
        self.nodes_ = rows[self.landmarks_] - self.mean_
        self.graphs_, self.spectra_, total = [], [], np.zeros((), rows.dtype)
        for columns in self.subspaces_:
            graph, affinities = build_graph(self.nodes_, columns, self.bandwidth)
            self.graphs_.append(graph)
            if self.fusion == "late":
                self.spectra_.append(Spectrum.of(affinities))
            else:
                total = total + affinities
        if self.fusion == "early":
            self.spectra_.append(Spectrum.of(total / self.n_subspaces))
        return self._cut()

    def recut(self, energy: float, residual: float | None = None) -> Self:
        """A copy with another ε or `residual`, which shares this one's eigendecompositions."""
        check_is_fitted(self)
        other = copy.copy(self)
        other.energy, other.residual = energy, self.residual if residual is None else residual
        return other._cut()

    def transform(self, X: ArrayLike) -> np.ndarray:
        """Place any images, by their affinities to the nodes (the Nyström method)."""
        check_is_fitted(self)
        rows = validate_data(self, X, dtype=_FLOATS, reset=False)
        width = sum(self.n_components_) + (rows.shape[1] if self._keeps_residual else 0)
        out = np.empty((len(rows), width), self.nodes_.dtype)
        for start in range(0, len(rows), _ROWS_AT_ONCE):
            centred = (rows[start : start + _ROWS_AT_ONCE] - self.mean_).astype(out.dtype)
            out[start : start + _ROWS_AT_ONCE] = self._scaled(self._coordinates(centred), centred)
        out[~rows.any(axis=1)] = 0
        return out

    def fit_transform(self, X: ArrayLike, y: None = None) -> np.ndarray:
        """Fit, and embed the same images: shape (n_images, n_dimensions)."""
        return self.fit(X).transform_fitted(X)

    def transform_fitted(self, X: ArrayLike) -> np.ndarray:
        """`transform` for the X given to `fit`. If all are nodes, the eigenvectors are at hand."""
        if len(self.landmarks_) < len(np.asarray(X)):
            return self.transform(X)
        return self._scaled([spectrum.vectors for spectrum in self.kept_], self.nodes_)

    @property
    def _keeps_residual(self) -> bool:
        return self.n_landmarks is not None and self.residual > 0

    def _cut(self) -> Self:
        if not (0 < self.energy <= 1 and self.residual >= 0):
            raise ValueError("energy must be above 0 and at most 1, and residual at least 0")
        self.kept_ = [spectrum.cut(self.energy) for spectrum in self.spectra_]
        self.n_components_ = [len(spectrum.values) for spectrum in self.kept_]
        self.deltas_ = [_spread(unit_rows(s.vectors)) if self.scale else 1.0 for s in self.kept_]
        if not self._keeps_residual:
            return self
        # A graph's k eigenvectors stand in for the k leading principal axes, each flattened to
        # the variance of the last. The residual then joins them in its own units.
        principal = Spectrum.of(self.nodes_ @ self.nodes_.T)
        k = min(round(np.mean(self.n_components_)), len(principal.values))
        self.axes_ = (principal.vectors[:, :k] / np.sqrt(principal.values[:k])).T @ self.nodes_
        last = float(principal.values[k - 1]) if k else 1.0
        self.level_ = (last / len(self.kept_)) ** 0.5
        return self

    def _coordinates(self, centred: np.ndarray) -> list[np.ndarray]:
        """Solve the eigenvector equation L'ξ = λξ for the new rows of ξ."""
        affinities: Iterable[np.ndarray] = (graph.affinities(centred) for graph in self.graphs_)
        if self.fusion == "early":
            affinities = [reduce(np.add, affinities) / self.n_subspaces]
        return [a @ s.vectors / s.values for a, s in zip(affinities, self.kept_, strict=True)]

    def _scaled(self, blocks: list[np.ndarray], centred: np.ndarray) -> np.ndarray:
        if not self._keeps_residual:
            return np.hstack([unit_rows(b) / d for b, d in zip(blocks, self.deltas_, strict=True)])
        rest = centred - (centred @ self.axes_.T) @ self.axes_
        joined = np.hstack([*(block * self.level_ for block in blocks), self.residual * rest])
        return unit_rows(joined) / float(np.mean(self.deltas_))

    def _checked_dimensions(self) -> int:
        m, d, full = self.n_subspaces, self.subspace_dim, self.n_features_in_
        if self.fusion not in ("late", "early"):
            raise ValueError(f"fusion must be 'late' or 'early', not {self.fusion!r}")
        if m < 1 or not self.bandwidth > 0:
            raise ValueError("n_subspaces must be at least 1, and bandwidth above 0")
        if self.n_landmarks is not None and self.n_landmarks < 2:
            raise ValueError(f"n_landmarks must be at least 2, not {self.n_landmarks}")
        if d is None:
            d = full if m == 1 else max(1, min(1024, full, 3 * full // m))
        if not 1 <= d <= full:
            raise ValueError(
                f"subspace_dim must be from 1 to the signature's {full} dimensions, not {d}"
            )
        if m * d > 3 * full:
            raise ValueError(
                f"n_subspaces × subspace_dim is {m * d}, above the bound of 3 × {full} dimensions"
            )
        return d

    def _check_size(self, n_nodes: int, itemsize: int) -> None:
        if n_nodes < 2:
            raise ValueError("a graph needs at least two images whose signatures are not all zero")
        # The eigenvectors of each spectrum, whole and cut, and the decomposition's work space.
        matrices = 2 * (self.n_subspaces if self.fusion == "late" else 1) + 5
        needed, free = matrices * n_nodes**2 * itemsize, psutil.virtual_memory().available
        if needed > free:
            raise ValueError(
                f"graphs of {n_nodes:,} images need about {needed / 1e9:,.0f} GB of memory, and "
                f"{free / 1e9:.0f} GB is free: set n_landmarks to a few thousand"
            )


def _spread(rows: np.ndarray) -> float:
    """δ, the standard deviation of the distances between rows; 1 if they are all alike."""
    distances = np.sqrt(squared_distances(rows, rows)[~np.tri(len(rows), dtype=bool)])
    spread = float(distances.std(dtype=np.float64))
    return spread if spread > 1e-3 else 1.0
