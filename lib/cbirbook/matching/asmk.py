"""The aggregated selective match kernel, in its binary form ASMK* (Tolias et al. 2013)."""

import numpy as np
from numpy.typing import ArrayLike

from cbirbook.matching.codes import pack, random_axes
from cbirbook.matching.inverted import Entries, InvertedFile, checked_words
from cbirbook.numerics import calls_helpers, compiled, differing_bits
from cbirbook.vocabulary import checked_images


class ASMK:
    """VLAD with thousands of words, each block kept as its signs, and weak agreement ignored.

    Parameters
    ----------
    centres : ndarray of shape (n_words, D)
    selectivity : float
        α. Two blocks whose signs have the correlation u add ``u ** α`` if u is above 0.
    rotate : bool
        Take the signs along random orthogonal directions, and not along the descriptors' own.
    random_state : int, optional

    Attributes
    ----------
    axes : ndarray of shape (D, D), or None
        Those directions.
    """

    def __init__(
        self,
        centres: ArrayLike,
        *,
        selectivity: float = 3.0,
        rotate: bool = True,
        random_state: int | None = None,
    ) -> None:
        if not selectivity > 0:
            raise ValueError(f"selectivity must be above 0, not {selectivity}")
        (self.centres,) = checked_images([centres])
        self.selectivity = selectivity
        self.axes = random_axes(self.centres.shape[1], random_state) if rotate else None

    def encode(self, descriptors: ArrayLike, words: np.ndarray) -> Entries:
        """One image's entries, from its (n, D) descriptors and the (n, k) words of each.

        An image of the collection has k = 1. A query may send each descriptor to a few words.
        """
        (points,) = checked_images([descriptors], self.centres.shape[1])
        words = checked_words(words, len(self.centres))
        if words.ndim != 2 or len(words) != len(points):
            raise ValueError(f"words must have a row for each of the {len(points)} descriptors")
        held, block_of = np.unique(words.ravel(), return_inverse=True)
        sums = _sum_residuals(points, self.centres[held], block_of.reshape(words.shape))
        if self.axes is not None:
            sums = sums @ self.axes
        return Entries(held, pack(sums > 0), np.zeros((len(held), 0), np.uint8))

    def similarities(self, query: Entries, file: InvertedFile) -> np.ndarray:
        """A query's kernel with each image: 1 for the same entries, and 0 if none agree."""
        file.check(query)
        n_bits = self.centres.shape[1]
        u = 1 - 2 * np.arange(64 * file.codes.shape[1] + 1) / n_bits  # for each Hamming distance
        worth = u.clip(0) ** self.selectivity
        totals = np.zeros(len(file.sizes))
        _accumulate(query.words, query.codes, file.starts, file.images, file.codes, worth, totals)
        return totals / np.sqrt(file.sizes * len(query.words)).clip(1)


@compiled()
def _sum_residuals(points: np.ndarray, centres: np.ndarray, blocks: np.ndarray) -> np.ndarray:
    sums = np.zeros_like(centres)
    for i in range(len(points)):
        for block in blocks[i]:
            for d in range(points.shape[1]):
                sums[block, d] += points[i, d] - centres[block, d]
    return sums


@compiled()
@calls_helpers
def _accumulate(
    words: np.ndarray,
    query_codes: np.ndarray,
    starts: np.ndarray,
    images: np.ndarray,
    codes: np.ndarray,
    worth: np.ndarray,
    totals: np.ndarray,
) -> None:
    for i, word in enumerate(words):
        for entry in range(starts[word], starts[word + 1]):
            totals[images[entry]] += worth[differing_bits(query_codes, i, codes, entry)]
