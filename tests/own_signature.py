"""A user's signature, as in the book. `tests/files/format-1-maxres.index` needs it."""

import numpy as np

from cbirbook.metrics import unit_rows
from cbirbook.signatures import Signature
from cbirbook.vocabulary import assign


class MaxResidual(Signature):
    def __init__(self, n_words: int = 64, power: float = 1.0, random_state=None):
        super().__init__(n_words, random_state)
        self.power = power

    def encode(self, descriptors):
        words, _ = assign(descriptors, self.centres_)
        blocks = np.zeros_like(self.centres_)
        np.maximum.at(blocks, words, descriptors - self.centres_[words])
        return unit_rows(blocks.ravel() ** self.power)
