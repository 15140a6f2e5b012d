"""The inverted file: for each word, the images that hold it and their binary codes."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

#: A keypoint's angle is kept in 6 bits, and its scale in 5.
N_ANGLES, N_SCALES = 64, 32


class Entries(NamedTuple):
    """What one image puts into an inverted file, or asks of it.

    Attributes
    ----------
    words : ndarray of shape (n,)
    codes : ndarray of shape (n, n_bits / 64), uint64
    poses : ndarray of shape (n, 2) or (n, 0), uint8
        The bins of each keypoint's angle and scale, if the method uses them.
    """

    words: np.ndarray
    codes: np.ndarray
    poses: np.ndarray


class InvertedFile:
    """A collection's entries, sorted by word, so that a query reads only those of its own words.

    Attributes
    ----------
    starts : ndarray of shape (n_words + 1,)
        Word i has the entries from ``starts[i]`` up to ``starts[i + 1]``.
    images, codes, poses : ndarray
        Each entry's image, and what that image's `Entries` gave it.
    sizes : ndarray of shape (n_images,)
        Each image's number of entries.
    """

    def __init__(self, collection: Sequence[Entries], n_words: int) -> None:
        if not collection:
            raise ValueError("an inverted file needs at least one image")
        words, codes, poses = map(np.concatenate, zip(*collection, strict=True))
        order = np.argsort(checked_words(words, n_words), kind="stable")
        self.sizes = np.array([len(entries.words) for entries in collection])
        self.starts = np.r_[0, np.bincount(words, minlength=n_words).cumsum()]
        self.images = np.repeat(np.arange(len(collection), dtype=np.int32), self.sizes)[order]
        self.codes = codes[order]
        self.poses = _checked_poses(poses)[order]

    @property
    def nbytes(self) -> int:
        """The size of the entries."""
        return self.images.nbytes + self.codes.nbytes + self.poses.nbytes

    @cached_property
    def idf(self) -> np.ndarray:
        """``log(N / N_i)``, where N_i of the N images hold word i; 0 for a word that none holds."""
        words, _, _ = self._counts
        holders = np.bincount(words, minlength=len(self.starts) - 1)
        return np.log(len(self.sizes) / holders.clip(1)) * (holders > 0)

    @cached_property
    def lengths(self) -> np.ndarray:
        """The length of each image's histogram of words, weighted by `idf`."""
        words, images, counts = self._counts
        return np.sqrt(np.bincount(images, np.square(counts * self.idf[words]), len(self.sizes)))

    def check(self, query: Entries) -> None:
        """Refuse entries of another method or vocabulary, which compiled loops would misread."""
        checked_words(query.words, len(self.starts) - 1)
        _checked_poses(query.poses)
        n = len(query.words)
        expected = [(n, self.codes.shape[1]), (n, self.poses.shape[1])]
        if [query.codes.shape, query.poses.shape] != expected:
            raise ValueError("the query and the inverted file were not encoded alike")

    @property
    def _counts(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each word and image that occur together, and how often."""
        words = np.repeat(np.arange(len(self.starts) - 1), np.diff(self.starts))
        pairs, counts = np.unique(words * len(self.sizes) + self.images, return_counts=True)
        return pairs // len(self.sizes), pairs % len(self.sizes), counts


def checked_words(words: np.ndarray, n_words: int) -> np.ndarray:
    """Words' numbers, which must be whole and in the vocabulary."""
    words = np.asarray(words)
    if words.dtype.kind not in "iu" or ((words < 0) | (words >= n_words)).any():
        raise ValueError(f"words must be whole numbers from 0 to {n_words - 1}")
    return words


def _checked_poses(poses: np.ndarray) -> np.ndarray:
    if poses.dtype != np.uint8 or (poses.size and (poses >= [N_ANGLES, N_SCALES]).any()):
        raise ValueError(f"poses must be uint8, below {N_ANGLES} and {N_SCALES}")
    return poses
