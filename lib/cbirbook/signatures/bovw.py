"""The bag of visual words."""

import numpy as np

from cbirbook.signatures.base import Normalization, Signature, normalize
from cbirbook.vocabulary import assign


class BoVW(Signature):
    """Count the descriptors nearest to each word: K dimensions.

    Parameters
    ----------
    n_words : int
    tfidf : bool
        Weight each count by ``log(N / N_i)``, where N_i of the N training images hold word i.
        With few words nearly every image holds every word, so we smooth it as scikit-learn does:
        ``1 + log((1 + N) / (1 + N_i))``.
    normalization : {"power", "l2", "intra", "none"}
        "power" is the square root and then L2. "intra" keeps only whether each word occurs.
    random_state : int, optional
    """

    def __init__(
        self,
        n_words: int = 64,
        *,
        tfidf: bool = False,
        normalization: Normalization = "power",
        random_state: int | None = None,
    ) -> None:
        super().__init__(n_words, random_state)
        self.tfidf = tfidf
        self.normalization = normalization

    def learn(self, pooled: np.ndarray, images: list[np.ndarray]) -> None:
        self.idf_ = np.ones(self.n_words)
        if self.tfidf:
            holders = sum(self._count(image) > 0 for image in images)
            self.idf_ += np.log((1 + len(images)) / (1 + holders))

    def encode(self, descriptors: np.ndarray) -> np.ndarray:
        return normalize((self._count(descriptors) * self.idf_)[:, None], self.normalization)

    def _count(self, descriptors: np.ndarray) -> np.ndarray:
        return np.bincount(assign(descriptors, self.centres_)[0], minlength=self.n_words)
