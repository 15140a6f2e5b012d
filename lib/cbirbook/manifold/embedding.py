"""Multi-graph embedding, as in Li et al. 2016, section 4."""

import copy
from typing import Literal, Self

import numpy as np
import psutil
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from cbirbook.manifold.graph import Spectrum, build_graph
from cbirbook.metrics import squared_distances, unit_rows

FLOATS = (np.float64, np.float32)


class ExactEmbedding(BaseEstimator):
    """The paper's method: embed images by the leading eigenvectors of graphs in random subspaces.

    Every image is a node, and no other can be placed later. An all-zero signature, that of a blank
    image, stays out of the graphs and is embedded at zero.

    Parameters
    ----------
    fusion : {"late", "early"}
        Late (LGF) embeds each graph and joins the results. Early (EGF) embeds the mean graph.
    n_subspaces : int
        m, the number of graphs.
    subspace_dim : int, optional
        d, the coordinates sampled for each: by default 1,024, or as many as the paper's bound
        m·d ≤ 3D allows. A single graph takes them all.
    energy : float
        ε, the share of the eigenvalues' sum to keep.
    bandwidth : float
        2σ², as a multiple of the median squared distance in each subspace.
    scale : bool
        Divide each embedding by δ, the standard deviation of its distances.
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
        random_state: int | None = None,
    ) -> None:
        self.fusion = fusion
        self.n_subspaces = n_subspaces
        self.subspace_dim = subspace_dim
        self.energy = energy
        self.bandwidth = bandwidth
        self.scale = scale
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: None = None) -> Self:
        """Build the graphs on (n_images, D) signatures, and decompose them."""
        rows = validate_data(self, X, dtype=FLOATS)
        dimensions = self._checked_dimensions()
        generator = check_random_state(self.random_state)
        self.subspaces_ = [
            np.sort(generator.permutation(rows.shape[1])[:dimensions])
            for _ in range(self.n_subspaces)
        ]
        self.landmarks_ = self._choose_nodes(np.flatnonzero(rows.any(axis=1)), generator)
        self._check_size(len(self.landmarks_), rows.itemsize)
        self.mean_ = rows[self.landmarks_].mean(axis=0)
        self.nodes_ = rows[self.landmarks_] - self.mean_
        self.graphs_, self.spectra_ = [], []
        total = np.zeros((), rows.dtype)
        for columns in self.subspaces_:
            graph, affinities = build_graph(self.nodes_, columns, self.bandwidth)
            self.graphs_.append(graph)
            if self.fusion == "late":
                self.spectra_.append(Spectrum.of(affinities))
            else:
                total = total + affinities
        if self.fusion == "early":
            self.spectra_.append(Spectrum.of(total / self.n_subspaces))
        self._cut()
        return self

    def fit_transform(self, X: ArrayLike, y: None = None) -> np.ndarray:
        """Fit, and embed the same images: shape (n_images, n_dimensions)."""
        return self.fit(X).transform_fitted(X)

    def transform_fitted(self, X: ArrayLike) -> np.ndarray:
        """Embed the X given to `fit`, whose eigenvectors are at hand."""
        nodes = self._scaled([spectrum.vectors for spectrum in self.kept_])
        out = np.zeros((len(np.asarray(X)), nodes.shape[1]), nodes.dtype)
        out[self.landmarks_] = nodes
        return out

    def recut(self, energy: float) -> Self:
        """A copy with another ε, which shares this one's eigendecompositions."""
        check_is_fitted(self)
        other = copy.copy(self)
        other.energy = energy
        other._cut()
        return other

    def _choose_nodes(self, usable: np.ndarray, generator: np.random.RandomState) -> np.ndarray:
        return usable

    def _cut(self) -> None:
        if not 0 < self.energy <= 1:
            raise ValueError("energy must be above 0 and at most 1")
        self.kept_ = [spectrum.cut(self.energy) for spectrum in self.spectra_]
        self.n_components_ = [len(spectrum.values) for spectrum in self.kept_]
        self.deltas_ = [_spread(unit_rows(s.vectors)) if self.scale else 1.0 for s in self.kept_]

    def _scaled(self, blocks: list[np.ndarray]) -> np.ndarray:
        """Each graph's coordinates at unit length, divided by its δ, side by side."""
        pairs = zip(blocks, self.deltas_, strict=True)
        return np.hstack([unit_rows(block) / delta for block, delta in pairs])

    def _checked_dimensions(self) -> int:
        m, d, full = self.n_subspaces, self.subspace_dim, self.n_features_in_
        if self.fusion not in ("late", "early"):
            raise ValueError(f"fusion must be 'late' or 'early', not {self.fusion!r}")
        if m < 1 or not self.bandwidth > 0:
            raise ValueError("n_subspaces must be at least 1, and bandwidth above 0")
        if d is None:
            d = full if m == 1 else max(1, min(1024, full, 3 * full // m))
        if not 1 <= d <= full:
            raise ValueError(
                f"subspace_dim must be from 1 to the signature's {full} dimensions, not {d}"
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
