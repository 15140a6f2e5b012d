"""Raise the photos whose geometry agrees with the query, and those that resemble them."""

from collections.abc import Callable

import numpy as np

from cbirbook.reranking.geometry import CHANCE

#: With this many, a photo is trusted to speak for the query.
TRUSTED = 8
#: What multiplying the inliers by e is worth, in standard deviations of similarity.
BONUS = 3.0


def rerank(
    similarities: np.ndarray,
    inliers_with: Callable[[np.ndarray], np.ndarray],
    similarities_of: Callable[[np.ndarray], np.ndarray],
    shortlist: int,
    expand: bool = True,
    itself: int | None = None,
) -> np.ndarray:
    """One query's final scores, higher being better.

    Parameters
    ----------
    similarities : ndarray of shape (n_images,)
        The query's, from balanced views; −inf for a blank image.
    inliers_with : callable
        From image numbers to their inliers with the query.
    similarities_of : callable
        From image numbers to their mean similarity to every image.
    shortlist : int
        How many of the most similar images to verify.
    expand : bool
        Add the trusted images' own similarities.
    itself : int, optional
        The query's number, if it is one of the images. It then comes first, unverified.
    """
    scores, order = similarities.astype(np.float64), np.argsort(-similarities, kind="stable")
    checked = order[(order != itself) & np.isfinite(similarities[order])][:shortlist]
    inliers = inliers_with(checked)
    scores[checked] += BONUS * np.log(np.maximum(inliers, CHANCE) / CHANCE)
    if expand and len(trusted := checked[inliers >= TRUSTED]):
        scores += similarities_of(trusted)
    if itself is not None and len(checked):
        scores[itself] = scores.max() + 1
    return scores
