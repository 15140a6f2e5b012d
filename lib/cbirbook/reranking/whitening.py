"""Flatten a view's few dominant directions, and put its similarities on a common scale."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from cbirbook.metrics import unit_rows

#: Learning takes at most this many signatures, evenly spaced.
MAX_SAMPLE = 1000
#: Below this many, a mean or an axis would be mostly the images themselves, so none is learnt.
MIN_SAMPLE = 10
_ROWS_AT_ONCE = 256


class Whitening(TransformerMixin, BaseEstimator):
    """Centre signatures, and shrink their leading principal axes to the spread of the next.

    Those axes are what many photos share, such as sky or foliage; where the subjects are few,
    they are the subjects, and `restore` brings them back. An all-zero row stays zero.

    Parameters
    ----------
    n_axes : int
        At most one for every ten images.
    balance : bool
        Scale the result so that the products of two images' rows have a standard deviation of 1.
        Joined views then count by how unusual a similarity is in each.
    """

    def __init__(self, n_axes: int = 16, *, balance: bool = True) -> None:
        self.n_axes = n_axes
        self.balance = balance

    def fit(self, X: ArrayLike, y: None = None) -> Self:
        """Learn from (n_images, F) signatures."""
        rows = validate_data(self, X, dtype=np.float32)
        usable = np.flatnonzero(rows.any(axis=1))
        rows = rows[usable[:: 1 + len(usable) // (MAX_SAMPLE + 1)]]
        self.mean_, self.axes_ = np.zeros(rows.shape[1], np.float32), rows[:0].copy()
        self.cuts_, self.scale_ = np.zeros(0, np.float32), 1.0
        if len(rows) < MIN_SAMPLE:
            # The products of unrelated unit vectors have a deviation of about 1/√F.
            self.scale_ = rows.shape[1] ** 0.25 / 2 if self.balance else 1.0
            return self
        self.mean_ = rows.mean(axis=0)
        rows -= self.mean_
        values, vectors = np.linalg.eigh((rows @ rows.T).astype(np.float64))
        spreads, vectors = np.sqrt(values[::-1].clip(0)), vectors[:, ::-1]
        k = min(self.n_axes, len(rows) // 10, max(0, (spreads > 1e-2).sum() - 1))
        self.axes_ = (vectors[:, :k] / spreads[:k]).T.astype(np.float32) @ rows
        self.cuts_ = (1 - spreads[k] / spreads[:k]).astype(np.float32)
        if self.balance:
            whitened = unit_rows(vectors * np.minimum(spreads, spreads[k]))
            spread = (whitened @ whitened.T)[~np.eye(len(rows), dtype=bool)].std()
            self.scale_ = float(max(spread, 1e-3) ** -0.5)
        return self

    def transform(self, X: ArrayLike) -> np.ndarray:
        """Rows of length `scale_`, or zero."""
        check_is_fitted(self)
        rows = np.asarray(X, np.float32)
        out = np.empty_like(rows)
        for start in range(0, len(rows), _ROWS_AT_ONCE):
            part = slice(start, start + _ROWS_AT_ONCE)
            centred = rows[part] - self.mean_
            centred -= (centred @ self.axes_.T * self.cuts_) @ self.axes_
            out[part] = unit_rows(centred) * np.float32(self.scale_)
        out[~rows.any(axis=1)] = 0
        return out

    def restore(self, row: np.ndarray) -> np.ndarray:
        """A query whose products with whitened rows count the leading axes in full again.

        A product holds each axis twice, so this undoes the shrinking of the other row too.
        """
        gains = 1 / (1 - self.cuts_) ** 2 - 1
        return row + (row @ self.axes_.T * gains) @ self.axes_
