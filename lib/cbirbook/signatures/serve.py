"""Soft and equalized residual vectors (Li et al. 2016, section 3)."""

from typing import Literal

import numpy as np

from cbirbook.signatures.base import Normalization, ResidualSignature, normalize
from cbirbook.signatures.sums import softmax_terms, sum_residuals, variance_floor, word_variances
from cbirbook.vocabulary import assign


class SERVE(ResidualSignature):
    """VLAD with each residual weighted by its confidence and divided by its word's spread.

    ``normalization="none"`` is the paper's equation 3 as printed. There are K·D dimensions.

    Parameters
    ----------
    n_words : int
    bandwidth : float
        σ² of equation 2, as a share of the training descriptors' mean squared quantisation error.
    soft : bool
        Weight each residual by φ, equation 1.
    equalize : {"learnt", "image", "none"}
        Whether σ_i is that of the training descriptors, that of the image's own, or 1.
    average : bool
        Divide each word's sum by its number of descriptors. "intra" cancels this.
    normalization : {"intra", "power", "l2", "none"}
    random_state : int, optional

    Attributes
    ----------
    sigma_ : float
        σ of equation 2.
    spreads_ : ndarray of shape (n_words, D)
        The learnt σ_i of equation 3.
    """

    def __init__(
        self,
        n_words: int = 64,
        *,
        bandwidth: float = 0.25,
        soft: bool = True,
        equalize: Literal["learnt", "image", "none"] = "learnt",
        average: bool = True,
        normalization: Normalization = "intra",
        random_state: int | None = None,
    ) -> None:
        super().__init__(n_words, random_state)
        self.bandwidth = bandwidth
        self.soft = soft
        self.equalize = equalize
        self.average = average
        self.normalization = normalization

    def learn(self, pooled: np.ndarray, images: list[np.ndarray]) -> None:
        if not self.bandwidth > 0:
            raise ValueError(f"bandwidth must be above 0, not {self.bandwidth}")
        if self.equalize not in ("learnt", "image", "none"):
            raise ValueError(f"equalize must be 'learnt', 'image' or 'none', not {self.equalize!r}")
        super().learn(pooled, images)
        words, _ = assign(pooled, self.centres_)
        self.floor_ = variance_floor(pooled)
        error = float(np.square(pooled - self.centres_[words]).sum(axis=1).mean())
        self.sigma_ = float(np.sqrt(self.bandwidth * max(error, self.floor_)))
        self.spreads_ = self._spreads(pooled, words)

    def encode(self, descriptors: np.ndarray) -> np.ndarray:
        words, closeness = assign(descriptors, self.centres_)
        if self.soft:
            phi = softmax_terms(closeness, words, self.sigma_**-2)  # equation 1
        else:
            phi = np.ones(len(words), np.float32)
        blocks = sum_residuals(descriptors, words, self.origins_, phi)  # equation 3
        if self.equalize != "none":
            blocks /= (
                self.spreads_ if self.equalize == "learnt" else self._spreads(descriptors, words)
            )
        if self.average:
            blocks /= np.bincount(words, minlength=self.n_words).clip(1).astype(np.float32)[:, None]
        return normalize(blocks, self.normalization)

    def _spreads(self, descriptors: np.ndarray, words: np.ndarray) -> np.ndarray:
        return np.sqrt(np.maximum(word_variances(descriptors, words, self.n_words), self.floor_))
