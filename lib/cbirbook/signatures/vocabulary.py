"""Visual words: learn them, find each descriptor's nearest, and sum descriptors by word."""

import warnings

import numba
import numpy as np
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from threadpoolctl import threadpool_limits


def learn_vocabulary(
    descriptors: np.ndarray, n_words: int, random_state: int | None = None
) -> np.ndarray:
    """Cluster (n, D) descriptors with k-means, and return the (n_words, D) centres."""
    if n_words < 1:
        raise ValueError(f"n_words must be at least 1, not {n_words}")
    if len(descriptors) < n_words:
        raise ValueError(
            f"cannot learn {n_words} words from {len(descriptors)} descriptors: "
            "lower n_words, or add images with more detail"
        )
    # Threads would add their sums in any order, and one seed would give several vocabularies.
    with threadpool_limits(1, user_api="openmp"), warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # repeated points: empty words are fine
        kmeans = KMeans(n_words, n_init=1, max_iter=50, random_state=random_state)
        return kmeans.fit(descriptors).cluster_centers_.astype(np.float32)


def assign(descriptors: np.ndarray, centres: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Find each descriptor's nearest word.

    Returns
    -------
    words : ndarray of shape (n,)
    closeness : ndarray of shape (K, n)
        ``x·c − ‖c‖²/2``, which is ``−‖x − c‖²/2`` but for a term that all words share.
    """
    closeness = centres @ descriptors.T
    return add_and_argmax(closeness, np.einsum("ij,ij->i", centres, centres) / -2), closeness


@numba.njit(cache=True, nogil=True)
def add_and_argmax(scores: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """Add an offset to each row of (K, n) scores, in place. Find each column's first maximum."""
    best = np.full(scores.shape[1], -np.inf, np.float32)
    words = np.zeros(scores.shape[1], np.int32)
    for word in range(len(scores)):
        row, offset = scores[word], offsets[word]
        for i in range(len(row)):  # along the descriptors and free of branches, so it vectorises
            row[i] = score = row[i] + offset
            words[i] = max(words[i], np.int32(word * (score > best[i])))
            best[i] = max(best[i], score)
    return words


@numba.njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def softmax_terms(scores: np.ndarray, words: np.ndarray, scale: float) -> np.ndarray:
    """Turn (K, n) scores into ``exp(scale · (score − best))`` in place, and return 1 / each sum.

    `words` holds each column's best row. Its term is 1, so the result is its softmax.
    """
    best, totals = np.empty(len(words), np.float32), np.zeros(len(words), np.float32)
    for i in range(len(words)):
        best[i] = scores[words[i], i]
    for word in range(len(scores)):
        row = scores[word]
        for i in range(len(row)):
            row[i] = term = _exp((row[i] - best[i]) * np.float32(scale))
            totals[i] += term
    return np.float32(1) / totals


@numba.njit(inline="always")
def _exp(x: np.float32) -> np.float32:
    """``exp(x)`` to 3e-6 for x ≤ 0, as ``exp(x/32)³²``. Unlike a call to libm, it vectorises."""
    one = np.float32(1)
    t = max(x, np.float32(-30)) * np.float32(1 / 32)  # e^-30 is nothing, and subnormals are slow
    y = one + t * np.float32(1 / 5) * (one + t * np.float32(1 / 6))
    y = one + t * np.float32(1 / 3) * (one + t * np.float32(1 / 4) * y)
    y = one + t * (one + t * np.float32(1 / 2) * y)
    for _ in range(5):
        y *= y
    return y


@numba.njit(cache=True, nogil=True, fastmath=True)
def sum_residuals(
    descriptors: np.ndarray, words: np.ndarray, centres: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """For each word, the sum of ``weight · (x − c)`` over its descriptors: shape (K, D)."""
    sums = np.zeros_like(centres)
    for i in range(len(descriptors)):
        word, weight = np.uint32(words[i]), weights[i]
        for d in range(descriptors.shape[1]):
            sums[word, d] += weight * (descriptors[i, d] - centres[word, d])
    return sums


def word_means(values: np.ndarray, words: np.ndarray, n_words: int) -> np.ndarray:
    """The mean of each word's (n, D) values: shape (K, D), and zero for a word with none."""
    shares = 1 / np.bincount(words, minlength=n_words)[words].astype(np.float32)
    return sum_residuals(values, words, np.zeros((n_words, values.shape[1]), np.float32), shares)


def word_variances(descriptors: np.ndarray, words: np.ndarray, n_words: int) -> np.ndarray:
    """The variance of each word's descriptors along each dimension: shape (K, D)."""
    deviations = descriptors - word_means(descriptors, words, n_words)[words]
    return word_means(deviations**2, words, n_words)


def variance_floor(descriptors: np.ndarray) -> float:
    """The least variance that a word may have: a thousandth of the descriptors' own."""
    return 1e-3 * float(descriptors.var(axis=0, dtype=np.float64).mean()) or 1.0
