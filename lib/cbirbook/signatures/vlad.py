"""The vector of locally aggregated descriptors."""

import numpy as np

from cbirbook.signatures.base import Normalization, ResidualSignature, normalize
from cbirbook.signatures.sums import sum_residuals
from cbirbook.vocabulary import assign


class VLAD(ResidualSignature):
    """Sum each descriptor's residual from its nearest word: K·D dimensions.

    VLAD+ is the default normalisation together with `adapt`. The original VLAD is "l2".

    Parameters
    ----------
    n_words : int
    normalization : {"intra", "power", "l2", "none"}
    random_state : int, optional
    """

    def __init__(
        self,
        n_words: int = 64,
        *,
        normalization: Normalization = "intra",
        random_state: int | None = None,
    ) -> None:
        super().__init__(n_words, random_state)
        self.normalization = normalization

    def encode(self, descriptors: np.ndarray) -> np.ndarray:
        words, _ = assign(descriptors, self.centres_)
        sums = sum_residuals(descriptors, words, self.origins_, np.ones(len(words), np.float32))
        return normalize(sums, self.normalization)
