"""Join a query's similarities in several views, each on the scale that this query gives it."""

import numpy as np
from numpy.typing import ArrayLike

#: The balanced scale counts as so many photos, and so steadies that of a small collection.
_PRIOR_PHOTOS = 20
_LEAST_SPREAD = 0.2  # or a collection of mostly copies would divide by 0
_DEVIATIONS_PER_MAD = 1.4826  # in a normal distribution


def standard_scores(similarities: np.ndarray, sample: np.ndarray | None = None) -> np.ndarray:
    """How many standard deviations each photo lies above the usual one, for one query.

    The median and the median absolute deviation stand for the mean and the deviation, as the
    query's matches would distort those.

    Parameters
    ----------
    similarities : ndarray of shape (n_images,)
        From a balanced view, so that over all queries their deviation is 1. −inf stays −inf.
    sample : ndarray of int, optional
        The images that show what is usual. By default, all.
    """
    usual = similarities if sample is None else similarities[sample]
    ranked = usual[np.isfinite(usual)].astype(np.float64)
    if not len(ranked):
        return similarities.astype(np.float64)
    median = np.median(ranked)
    spread = _DEVIATIONS_PER_MAD * np.median(np.abs(ranked - median))
    trust = len(ranked) / (len(ranked) + _PRIOR_PHOTOS)
    steady_spread = np.sqrt(trust * spread**2 + (1 - trust))
    return (similarities - trust * median) / max(steady_spread, _LEAST_SPREAD)


def fuse(
    similarities: np.ndarray, weights: ArrayLike, sample: np.ndarray | None = None
) -> np.ndarray:
    """The `standard_scores` of the weighted mean of each view's.

    Parameters
    ----------
    similarities : ndarray of shape (n_views, n_images)
    weights : array-like of shape (n_views,)
        Each above 0.
    sample : ndarray of int, optional
        The images that show what is usual. By default, all.
    """
    shares = np.asarray(weights) / np.sum(weights)
    pairs = zip(shares, similarities, strict=True)
    parts = [share * standard_scores(view, sample) for share, view in pairs]
    return standard_scores(np.sum(parts, axis=0), sample)


def in_two_tiers(close: np.ndarray, broad: np.ndarray, standout: float) -> np.ndarray:
    """Keep the `close` scores that exceed `standout`, and order the rest below them by `broad`.

    Whitened similarities single out other shots of one scene, but where the subjects are few, the
    axes that whitening shrinks are the subjects. Unwhitened ones then order all the rest better.
    """
    below = standout * np.sin(
        np.arctan(broad / standout)
    )  # about `broad` itself, where it is small
    return np.where((close > standout) | np.isneginf(close), close, below)
