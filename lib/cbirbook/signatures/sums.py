"""The inner loops of the signatures: a softmax over words, and sums by word."""

import numpy as np

from cbirbook.numerics import calls_helpers, compiled, fast_exp


@compiled(fastmath=True, error_model="numpy")
@calls_helpers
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
            row[i] = term = fast_exp((row[i] - best[i]) * np.float32(scale))
            totals[i] += term
    return np.float32(1) / totals


@compiled(fastmath=True)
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
    drift = word_means(deviations, words, n_words)  # what float32 lost of means far from the origin
    return (word_means(deviations**2, words, n_words) - drift**2).clip(0)


def variance_floor(descriptors: np.ndarray) -> float:
    """The least variance that a word may have: a thousandth of the descriptors' own."""
    return 1e-3 * float(descriptors.var(axis=0, dtype=np.float64).mean()) or 1.0
