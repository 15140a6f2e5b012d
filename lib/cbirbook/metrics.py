"""Distances between signatures, scores of a ranking, and intervals for their differences."""

from collections.abc import Callable
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike


def unit_rows(vectors: np.ndarray) -> np.ndarray:
    """Scale to unit length along the last axis. A zero vector stays zero."""
    lengths = np.sqrt(np.einsum("...i,...i->...", vectors, vectors))[..., None]
    return vectors / np.where(lengths > 0, lengths, 1)


def squared_distances(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Squared Euclidean distances between the rows of `a` and of `b`, by one matrix product."""
    distances = a @ b.T
    distances *= -2
    distances += np.einsum("ij,ij->i", a, a)[:, None]
    distances += np.einsum("ij,ij->i", b, b)
    return np.maximum(distances, 0, out=distances)


def distances_within(
    signatures: np.ndarray,
    measure: Callable[[np.ndarray, np.ndarray], np.ndarray] = squared_distances,
) -> Callable[[np.ndarray], np.ndarray]:
    """Return a function from row numbers to the distances of those rows from every row.

    An all-zero signature, that of a blank image, is infinitely far from everything. Left alone it
    would be everyone's nearest neighbour: 1 from every unit vector, where strangers are √2 apart.
    Identical signatures tie exactly, whatever the rounding of the matrix product.
    """
    blank = np.logical_not(signatures.any(axis=1))
    seen: dict[int, int] = {}
    first_copy = [seen.setdefault(hash(row.tobytes()), i) for i, row in enumerate(signatures)]

    def distances(rows: np.ndarray) -> np.ndarray:
        block = measure(signatures[rows], signatures)[:, first_copy]
        block[:, blank] = np.inf
        block[blank[rows]] = np.inf
        return block

    return distances


def stable_order(values: np.ndarray) -> np.ndarray:
    """``np.argsort(values, kind="stable")``, several times as fast on long rows."""
    order = np.argsort(values)  # vectorised, but it leaves ties in any order
    ascending = values[order]
    is_tied = (ascending[1:] == ascending[:-1]) | np.isnan(ascending[:-1])
    in_a_tie = np.flatnonzero(np.r_[is_tied, False] | np.r_[False, is_tied])
    tied = np.sort(order[in_a_tie])
    order[in_a_tie] = tied[np.argsort(values[tied], kind="stable")]
    return order


def average_precision(
    relevant: ArrayLike, method: Literal["trapezoid", "step"] = "trapezoid"
) -> float:
    """The area under a ranking's precision–recall curve.

    Parameters
    ----------
    relevant : array-like of bool, shape (n,)
        Whether each image is a match, in rank order. It must hold all of the query's matches.
    method : {"trapezoid", "step"}
        "trapezoid" averages the precision just before and just after each match, as the Holidays
        protocol does. "step" takes the precision just after.

    Returns
    -------
    float
        In [0, 1]; 0 if nothing is relevant.
    """
    return area_under_ranks(np.flatnonzero(_hits(relevant)), method)


def area_under_ranks(ranks: np.ndarray, method: Literal["trapezoid", "step"]) -> float:
    """`average_precision`, from the rising ranks of all the matches, counted from 0."""
    if method not in ("trapezoid", "step"):
        raise ValueError(f"method must be 'trapezoid' or 'step', not {method!r}")
    if not len(ranks):
        return 0.0
    found = np.arange(len(ranks))
    after = (found + 1) / (ranks + 1)
    if method == "step":
        return float(after.mean())
    before = np.where(ranks == 0, 1, found / np.maximum(ranks, 1))
    return float((before + after).mean() / 2)


def ns_score(relevant: ArrayLike) -> float:
    """UKBench's score, from 0 to 4: the matches among the first four, the query included."""
    return float(_hits(relevant)[:4].sum())


def _hits(relevant: ArrayLike) -> np.ndarray:
    hits = np.asarray(relevant)
    if hits.ndim != 1 or (hits.dtype != bool and not np.isin(hits, (0, 1)).all()):
        raise ValueError("relevant must be one row of booleans, in rank order")
    return hits


class Interval(NamedTuple):
    """An estimate with its 95% interval."""

    estimate: float
    low: float
    high: float


def paired_bootstrap(
    a: ArrayLike,
    b: ArrayLike,
    groups: ArrayLike | None = None,
    weights: ArrayLike | None = None,
    n_resamples: int = 5000,
    random_state: int = 0,
) -> Interval:
    """The mean of ``a - b``, with a 95% percentile interval.

    Parameters
    ----------
    a, b : array-like of shape (n_queries,)
        Two methods' scores on the same queries.
    groups : array-like of shape (n_queries,), optional
        Queries of one group are not independent, and are resampled together.
    weights : array-like of shape (n_queries,), optional
        Each query's weight in the mean.
    """
    a, b = np.asarray(a, float), np.asarray(b, float)
    if a.shape != b.shape or a.ndim != 1 or not len(a):
        raise ValueError(f"a and b must score the same queries; got shapes {a.shape}, {b.shape}")
    weights = np.ones(len(a)) if weights is None else np.asarray(weights, float)
    group = np.arange(len(a)) if groups is None else np.unique(groups, return_inverse=True)[1]
    gain, mass = np.bincount(group, weights * (a - b)), np.bincount(group, weights)
    draws = np.random.default_rng(random_state).integers(len(gain), size=(n_resamples, len(gain)))
    low, high = np.percentile(gain[draws].sum(axis=1) / mass[draws].sum(axis=1), [2.5, 97.5])
    return Interval(float(gain.sum() / mass.sum()), float(low), float(high))
