"""The steps that `best` adds: whiten the views, fuse them, and check the shortlist's geometry."""

from cbirbook.reranking.fusion import fuse, in_two_tiers, standard_scores
from cbirbook.reranking.geometry import Sketch, count_inliers
from cbirbook.reranking.shortlist import rerank
from cbirbook.reranking.stamps import count_unstamped
from cbirbook.reranking.whitening import Whitening

__all__ = [
    "Sketch",
    "Whitening",
    "count_inliers",
    "count_unstamped",
    "fuse",
    "in_two_tiers",
    "rerank",
    "standard_scores",
]
