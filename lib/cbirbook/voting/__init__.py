"""Descriptors vote for and against classes, and images are compared by their order of classes."""

from cbirbook.voting.lde import LocalDiscriminantEmbedding
from cbirbook.voting.ranking import class_ranks, rank_distance
from cbirbook.voting.tally import Tally, standardize
from cbirbook.voting.voter import ClassVoter

__all__ = [
    "ClassVoter",
    "LocalDiscriminantEmbedding",
    "Tally",
    "class_ranks",
    "rank_distance",
    "standardize",
]
