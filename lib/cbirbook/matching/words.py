"""The nearest of thousands of words, exactly, for a fraction of the arithmetic."""

import numpy as np
from numpy.typing import ArrayLike

from cbirbook.numerics import compiled
from cbirbook.vocabulary import checked_images

#: The screen looks along so many of the vocabulary's principal axes.
_LEADING = 38
_DESCRIPTORS_AT_ONCE = 96
_WORDS_AT_ONCE = 32


class WordFinder:
    """Finds each descriptor's nearest words, as brute force would.

    The nearest word has the largest *closeness*, ``x·c − ‖c‖²/2``. Along the trailing principal axes,
    ``x·c`` is at most the product of the two lengths there. So a short matrix product bounds every
    closeness from above, and only the few words whose bound beats the best so far are measured.
    """

    def __init__(self, centres: ArrayLike) -> None:
        (words,) = checked_images([centres])
        if not len(words):
            raise ValueError("there must be at least one word")
        self._middle = words.mean(axis=0)  # far from the origin, float32 would lose the differences
        spread = (words - self._middle).astype(np.float64)
        self._axes = np.linalg.eigh(spread.T @ spread)[1][:, ::-1].astype(np.float32)
        self._words = self._turned(words)
        self._offsets = np.einsum("ij,ij->i", self._words, self._words) / -2
        self._screen = np.ascontiguousarray(_shortened(self._words, self._offsets).T)

    def nearest(self, descriptors: ArrayLike, k: int = 1) -> np.ndarray:
        """Each of (n, D) descriptors' `k` nearest words, the nearest first: shape (n, k)."""
        if not 1 <= k <= len(self._words):
            raise ValueError(f"k must be from 1 to the {len(self._words)} words, not {k}")
        points = self._turned(checked_images([descriptors], len(self._axes))[0])
        short = _shortened(points, np.ones(len(points), np.float32))
        found = np.zeros((len(points), k), np.int32)
        space = np.empty((_DESCRIPTORS_AT_ONCE, len(self._words)), np.float32)
        for top in range(0, len(points), _DESCRIPTORS_AT_ONCE):
            rows = slice(top, top + _DESCRIPTORS_AT_ONCE)
            bounds = np.matmul(short[rows], self._screen, out=space[: len(short[rows])])
            _search(points[rows], bounds, self._words, self._offsets, found[rows])
        return found

    def _turned(self, points: np.ndarray) -> np.ndarray:
        return (points - self._middle) @ self._axes


def _shortened(points: np.ndarray, last: np.ndarray) -> np.ndarray:
    """The leading coordinates, the length of the rest, and a last column for ``−‖c‖²/2``."""
    rest = np.linalg.norm(points[:, _LEADING:], axis=1)
    return np.column_stack([points[:, :_LEADING], rest, last])


@compiled(fastmath={"reassoc", "contract"})
def _search(
    points: np.ndarray,
    bounds: np.ndarray,
    words: np.ndarray,
    offsets: np.ndarray,
    found: np.ndarray,
) -> None:
    last = found.shape[1] - 1
    best = np.empty(last + 1, np.float32)
    for i in range(len(points)):
        point = points[i]
        best[:] = -np.inf
        for start in range(0, len(words), _WORDS_AT_ONCE):
            part = bounds[i, start : start + _WORDS_AT_ONCE]
            bar = best[last]
            n_hopeful = np.int32(0)
            for j in range(len(part)):  # free of branches, so it vectorises
                n_hopeful += np.int32(part[j] > bar)
            if not n_hopeful:
                continue
            for j in range(len(part)):
                if part[j] <= best[last]:
                    continue
                word = words[start + j]
                closeness = offsets[start + j]
                for d in range(len(point)):
                    closeness += point[d] * word[d]
                if closeness > best[last]:
                    _insert(closeness, start + j, best, found[i])


@compiled()
def _insert(closeness: float, word: int, best: np.ndarray, words: np.ndarray) -> None:
    """Put a word in its place among the best, and drop the last."""
    place = len(best) - 1
    while place and closeness > best[place - 1]:
        best[place] = best[place - 1]
        words[place] = words[place - 1]
        place -= 1
    best[place] = closeness
    words[place] = word
