"""The steps that `best` adds: whiten and balance the views, then check the shortlist's geometry."""

from cbirbook.reranking.geometry import Sketch, count_inliers
from cbirbook.reranking.shortlist import rerank
from cbirbook.reranking.whitening import Whitening

__all__ = ["Sketch", "Whitening", "count_inliers", "rerank"]
