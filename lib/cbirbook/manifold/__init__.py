"""Graphs over a collection: signatures in, vectors that also reflect their neighbours out."""

from cbirbook.manifold.embedding import ExactEmbedding
from cbirbook.manifold.landmarks import MultiGraphEmbedding
from cbirbook.manifold.neighbours import diffuse, expand, neighbour_graph

__all__ = ["ExactEmbedding", "MultiGraphEmbedding", "diffuse", "expand", "neighbour_graph"]
