"""Our extension of the paper's embedding to large collections and to unseen images."""

import copy
from collections.abc import Iterable
from functools import reduce
from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from cbirbook.manifold.embedding import FLOATS, ExactEmbedding
from cbirbook.manifold.graph import Spectrum
from cbirbook.metrics import unit_rows

_ROWS_AT_ONCE = 2048


class MultiGraphEmbedding(TransformerMixin, ExactEmbedding):
    """`ExactEmbedding`, whose parameters and attributes it has, extended to images that are no nodes.

    Without landmarks, `fit_transform` is the paper's method.

    Parameters
    ----------
    n_landmarks : int, optional
        Build the graphs on at most this many random images, and place the others as `transform`
        does. Time and memory are then linear in the number of images.
    residual : float
        With landmarks, the weight of the part of a signature that their leading principal axes do
        not span, which is appended: D more dimensions. 0 is the plain Nyström method.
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
        super().__init__(
            fusion,
            n_subspaces=n_subspaces,
            subspace_dim=subspace_dim,
            energy=energy,
            bandwidth=bandwidth,
            scale=scale,
            random_state=random_state,
        )
        self.n_landmarks = n_landmarks
        self.residual = residual

    @property
    def keeps_residual(self) -> bool:
        return self.n_landmarks is not None and self.residual > 0

    def transform(self, X: ArrayLike) -> np.ndarray:
        """Place any images, by their affinities to the nodes (the Nyström method)."""
        check_is_fitted(self)
        rows = validate_data(self, X, dtype=FLOATS, reset=False)
        width = sum(self.n_components_) + (rows.shape[1] if self.keeps_residual else 0)
        out = np.empty((len(rows), width), self.nodes_.dtype)
        for start in range(0, len(rows), _ROWS_AT_ONCE):
            part = slice(start, start + _ROWS_AT_ONCE)
            centred = (rows[part] - self.mean_).astype(out.dtype)
            blocks = self._coordinates(centred)
            out[part] = (
                self._joined(blocks, centred) if self.keeps_residual else self._scaled(blocks)
            )
        out[~rows.any(axis=1)] = 0
        return out

    def fit_transform(self, X: ArrayLike, y: None = None) -> np.ndarray:
        """Fit, and embed the same images: shape (n_images, n_dimensions)."""
        return self.fit(X).transform_fitted(X)

    def transform_fitted(self, X: ArrayLike) -> np.ndarray:
        """`transform` for the X given to `fit`. Without landmarks, the eigenvectors are at hand."""
        return super().transform_fitted(X) if self.n_landmarks is None else self.transform(X)

    def recut(self, energy: float, residual: float | None = None) -> Self:
        """A copy with another ε or `residual`, which shares this one's eigendecompositions."""
        other = copy.copy(self)
        if residual is not None:
            other.residual = residual
        return super(MultiGraphEmbedding, other).recut(energy)

    def _choose_nodes(self, usable: np.ndarray, generator: np.random.RandomState) -> np.ndarray:
        if self.n_landmarks is not None and self.n_landmarks < 2:
            raise ValueError(f"n_landmarks must be at least 2, not {self.n_landmarks}")
        return np.sort(generator.permutation(usable)[: self.n_landmarks])

    def _cut(self) -> None:
        if not self.residual >= 0:
            raise ValueError("residual must be at least 0")
        super()._cut()
        if not self.keeps_residual:
            return
        # A graph's k eigenvectors stand in for the k leading principal axes, each flattened to
        # the variance of the last. The residual then joins them in its own units.
        principal = Spectrum.of(self.nodes_ @ self.nodes_.T)
        k = min(round(np.mean(self.n_components_)), len(principal.values))
        self.axes_ = (principal.vectors[:, :k] / np.sqrt(principal.values[:k])).T @ self.nodes_
        last = float(principal.values[k - 1]) if k else 1.0
        self.level_ = (last / len(self.kept_)) ** 0.5

    def _coordinates(self, centred: np.ndarray) -> list[np.ndarray]:
        """Solve the eigenvector equation L'ξ = λξ for the new rows of ξ."""
        affinities: Iterable[np.ndarray] = (graph.affinities(centred) for graph in self.graphs_)
        if self.fusion == "early":
            affinities = [reduce(np.add, affinities) / self.n_subspaces]
        pairs = zip(affinities, self.kept_, strict=True)
        return [rows @ spectrum.vectors / spectrum.values for rows, spectrum in pairs]

    def _joined(self, blocks: list[np.ndarray], centred: np.ndarray) -> np.ndarray:
        """The graphs' coordinates, followed by the residual."""
        rest = centred - (centred @ self.axes_.T) @ self.axes_
        levelled = [block * self.level_ for block in blocks]
        joined = np.hstack([*levelled, self.residual * rest])
        return unit_rows(joined) / float(np.mean(self.deltas_))
