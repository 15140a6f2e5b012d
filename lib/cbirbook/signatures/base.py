"""What all signatures share: checked input, a vocabulary, and normalisation."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Literal, Self, get_args

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.exceptions import NotFittedError

from cbirbook.metrics import unit_rows
from cbirbook.signatures.sums import word_means
from cbirbook.vocabulary import assign, checked_images, learn_vocabulary

Normalization = Literal["intra", "power", "l2", "none"]


def normalize(blocks: np.ndarray, how: Normalization) -> np.ndarray:
    """Flatten one block per word into a signature.

    "l2" scales the whole to unit length. "intra" first does that to each block, and "power" first
    takes each value's signed square root.
    """
    if how not in get_args(Normalization):
        raise ValueError(f"normalization must be one of {get_args(Normalization)}, not {how!r}")
    if how == "intra":
        blocks = unit_rows(blocks)
    if how == "power":
        blocks = np.copysign(np.sqrt(np.abs(blocks)), blocks)
    return blocks.ravel() if how == "none" else unit_rows(blocks.ravel())


class Signature(TransformerMixin, BaseEstimator, ABC):
    """A scikit-learn transformer from a list of (n_i, D) arrays to one row per image.

    A subclass implements `encode`, and `learn` if it needs more than the words.
    An image with no descriptors gets a row of zeros.

    Attributes
    ----------
    centres_ : ndarray of shape (n_words, D)
        The k-means vocabulary.
    """

    def __init__(self, n_words: int = 64, random_state: int | None = None) -> None:
        self.n_words = n_words
        self.random_state = random_state

    def fit(self, X: Iterable[ArrayLike], y: None = None, centres: ArrayLike | None = None) -> Self:
        """Learn from all the descriptors in `X`. Given `centres`, skip k-means and use those."""
        images = checked_images(X)
        pooled = np.concatenate(images)
        if centres is None:
            centres = learn_vocabulary(pooled, self.n_words, self.random_state)
        self.centres_ = np.array(centres, np.float32, order="C")
        if self.centres_.shape != (self.n_words, pooled.shape[1]):
            raise ValueError(f"centres must have shape {(self.n_words, pooled.shape[1])}")
        self.learn(pooled, images)
        return self

    def transform(self, X: Iterable[ArrayLike]) -> np.ndarray:
        """Encode each image: shape (n_images, n_dimensions), float32."""
        rows = np.array([self.encode(image) for image in self._checked(X)], np.float32)
        if not np.isfinite(rows).all():
            raise ValueError(
                f"{type(self).__name__}.encode gave a NaN or an infinity, which cannot be ranked"
            )
        return rows

    def learn(self, pooled: np.ndarray, images: list[np.ndarray]) -> None:
        """Learn whatever `encode` needs beyond `centres_`."""

    @abstractmethod
    def encode(self, descriptors: np.ndarray) -> np.ndarray:
        """One image's signature, from its (n, D) float32 descriptors. n may be 0."""

    def _checked(self, X: Iterable[ArrayLike]) -> list[np.ndarray]:
        if not hasattr(self, "centres_"):
            raise NotFittedError(f"call {type(self).__name__}.fit first")
        return checked_images(X, self.centres_.shape[1])


class ResidualSignature(Signature):
    """A signature that sums residuals, and so can adapt its vocabulary to another collection.

    Attributes
    ----------
    origins_ : ndarray of shape (n_words, D)
        The points that residuals are measured from: `centres_`, until `adapt` moves them.
    """

    def learn(self, pooled: np.ndarray, images: list[np.ndarray]) -> None:
        self.origins_ = self.centres_

    def adapt(self, X: Iterable[ArrayLike]) -> Self:
        """Move each origin to the mean of its descriptors in `X`. Assignment does not change."""
        pooled = np.concatenate(self._checked(X))
        words, _ = assign(pooled, self.centres_)
        shifts = word_means(pooled - self.centres_[words], words, self.n_words)
        self.origins_ = self.centres_ + shifts
        return self
