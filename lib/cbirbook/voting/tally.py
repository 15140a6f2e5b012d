"""Counts from which the votes of every scheme follow."""

from typing import Literal, NamedTuple

import numpy as np

Scheme = Literal["none", "farthest", "half"]


class Tally(NamedTuple):
    """Four arrays of shape (n_images, n_classes): how many of an image's descriptors found a class…

    Attributes
    ----------
    nearest : ndarray
        the nearest in their cluster,
    farthest : ndarray
        the farthest,
    far_half : ndarray
        in the farther half, or in the `share` given to `ClassVoter.tally`,
    absent : ndarray
        or not in their cluster at all. With `one_vote`, these two count parts of a vote.
    """

    nearest: np.ndarray
    farthest: np.ndarray
    far_half: np.ndarray
    absent: np.ndarray

    def votes(
        self, scheme: Scheme = "half", weight: float = 1.0, absent: float = 0.0
    ) -> np.ndarray:
        """Votes for, minus `weight` times votes against.

        `absent` is the part of a vote against that a class gets where it is not in the cluster.
        """
        against: dict[str, np.ndarray | int] = {
            "none": 0,
            "farthest": self.farthest,
            "half": self.far_half,
        }
        if scheme not in against:
            raise ValueError(f"scheme must be one of {', '.join(against)}, not {scheme!r}")
        penalty = 0 if scheme == "none" else float(absent) * self.absent
        return self.nearest - float(weight) * (against[scheme] + penalty)

    @property
    def n_descriptors(self) -> np.ndarray:
        """How many of each image's descriptors voted."""
        return self.nearest.sum(axis=1)


def standardize(
    votes: np.ndarray, n_descriptors: np.ndarray, training: np.ndarray, classes: np.ndarray
) -> np.ndarray:
    """How unusual each vote is: per descriptor, against what other classes' images give that class.

    A class with many descriptors draws votes from every image, for and against. This removes that.

    Parameters
    ----------
    votes : ndarray of shape (n_images, n_classes)
    n_descriptors : ndarray of shape (n_images,)
    training, classes : ndarray of shape (n_training,)
        The rows of the training images, and the column of each one's class.
    """
    shares = (votes - votes.mean(axis=1, keepdims=True)) / n_descriptors.clip(1)[:, None]
    strangers = np.ma.masked_array(shares[training], classes[:, None] == np.arange(votes.shape[1]))
    scores = (shares - strangers.mean(axis=0).filled(0)) / (strangers.std(axis=0).filled(0) + 1e-4)
    return scores * (n_descriptors > 0)[:, None]
