"""Hamming embedding with weak geometric consistency (Jégou, Douze and Schmid 2008)."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.ndimage import uniform_filter1d
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from cbirbook.features import Keypoints
from cbirbook.matching.codes import pack, random_axes
from cbirbook.matching.inverted import N_ANGLES, N_SCALES, Entries, InvertedFile, checked_words
from cbirbook.numerics import calls_helpers, compiled, differing_bits
from cbirbook.vocabulary import checked_images

_SCALES_PER_OCTAVE = 4  # from 1 pixel up


class HammingEmbedding(BaseEstimator):
    """A bag of words in which two descriptors match only if their binary codes are close too.

    Parameters
    ----------
    n_bits : int
        The length of a code, which says where in its word's cell a descriptor lies.
    max_distance : int
        Two descriptors of one word match if their codes differ in at most this many bits.
    geometry : bool
        Count only the matches that agree on one rotation, or on one change of scale, whichever
        are fewer.
    smoothing : int
        The bins of angle, or of scale, that count as one.
    random_state : int, optional

    Attributes
    ----------
    axes_ : ndarray of shape (D, n_bits)
        Random orthogonal directions.
    medians_ : ndarray of shape (n_words, n_bits)
        Along each, the median of each word's descriptors.
    """

    def __init__(
        self,
        n_bits: int = 64,
        *,
        max_distance: int = 20,
        geometry: bool = True,
        smoothing: int = 7,
        random_state: int | None = None,
    ) -> None:
        self.n_bits = n_bits
        self.max_distance = max_distance
        self.geometry = geometry
        self.smoothing = smoothing
        self.random_state = random_state

    def fit(self, descriptors: ArrayLike, words: np.ndarray, centres: ArrayLike) -> Self:
        """Learn from (n, D) descriptors and their (n,) words. A word with none keeps its centre."""
        centres, points = checked_images([centres, descriptors])
        words = _one_each(words, len(points), len(centres))
        width = centres.shape[1]
        if not 1 <= self.n_bits <= width:
            raise ValueError(f"n_bits must be from 1 to the descriptors' {width} dimensions")
        self.axes_ = random_axes(width, self.random_state)[:, : self.n_bits]
        self.medians_ = self._projected(centres)
        order = np.argsort(words, kind="stable")
        held, starts = np.unique(words[order], return_index=True)
        for word, members in zip(held, np.split(order, starts)[1:], strict=True):
            self.medians_[word] = np.median(self._projected(points[members]), axis=0)
        return self

    def encode(self, keypoints: Keypoints, words: np.ndarray) -> Entries:
        """One image's entries, from its keypoints and their (n,) words."""
        check_is_fitted(self)
        (points,) = checked_images([keypoints.descriptors], len(self.axes_))
        words = _one_each(words, len(points), len(self.medians_))
        bits = self._projected(points) > self.medians_[words]
        angles = np.floor(keypoints.angle * N_ANGLES / (2 * np.pi)) % N_ANGLES
        octaves = np.log2(keypoints.size.clip(1))
        scales = np.floor(_SCALES_PER_OCTAVE * octaves).clip(max=N_SCALES - 1)
        return Entries(words, pack(bits), np.column_stack([angles, scales]).astype(np.uint8))

    def similarities(self, query: Entries, file: InvertedFile) -> np.ndarray:
        """A query's score for each image.

        If every pair of one word matches, and without `geometry`, it is the cosine of their tf-idf
        histograms.
        """
        file.check(query)
        if not 1 <= self.smoothing <= N_SCALES or query.poses.shape[1] != 2:
            raise ValueError(f"smoothing must be from 1 to {N_SCALES}, and entries must have poses")
        by_angle = np.zeros((len(file.sizes), N_ANGLES))
        by_scale = np.zeros((len(file.sizes), 2 * N_SCALES - 1))
        listed = (file.starts, file.images, file.codes, file.poses)
        _vote(*query, *listed, file.idf**2, min(self.max_distance, self.n_bits), by_angle, by_scale)
        if self.geometry:
            votes = np.minimum(self._peak(by_angle, "wrap"), self._peak(by_scale, "constant"))
        else:
            votes = by_angle.sum(axis=1)
        histogram = np.bincount(query.words, minlength=len(file.idf)) * file.idf
        lengths = np.linalg.norm(histogram) * file.lengths
        return votes / np.where(lengths > 0, lengths, 1)

    def _projected(self, points: np.ndarray) -> np.ndarray:
        """Summed in float64 and then rounded, so that a descriptor on its median stays on it.

        A float32 product's last digit depends on the processor, and on the rows beside it.
        """
        return np.matmul(points, self.axes_, dtype=np.float64).astype(np.float32)

    def _peak(self, histograms: np.ndarray, edges: str) -> np.ndarray:
        """The most votes in any `smoothing` neighbouring bins."""
        means = uniform_filter1d(histograms, self.smoothing, axis=1, mode=edges)
        return self.smoothing * means.max(axis=1)


def _one_each(words: np.ndarray, n_descriptors: int, n_words: int) -> np.ndarray:
    if np.shape(words) != (n_descriptors,):
        raise ValueError(f"words must hold one word for each of the {n_descriptors} descriptors")
    return checked_words(words, n_words)


@compiled()
@calls_helpers
def _vote(
    words: np.ndarray,
    query_codes: np.ndarray,
    query_poses: np.ndarray,
    starts: np.ndarray,
    images: np.ndarray,
    codes: np.ndarray,
    poses: np.ndarray,
    weights: np.ndarray,
    max_distance: int,
    by_angle: np.ndarray,
    by_scale: np.ndarray,
) -> None:
    """Add each match's weight to its image's bins for that rotation and that change of scale."""
    for i, word in enumerate(words):
        for entry in range(starts[word], starts[word + 1]):
            if differing_bits(query_codes, i, codes, entry) <= max_distance:
                turn = np.int64(poses[entry, 0]) - np.int64(query_poses[i, 0])
                growth = np.int64(poses[entry, 1]) - np.int64(query_poses[i, 1])
                by_angle[images[entry], turn % N_ANGLES] += weights[word]
                by_scale[images[entry], growth + N_SCALES - 1] += weights[word]
