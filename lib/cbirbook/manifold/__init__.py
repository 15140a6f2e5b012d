"""Graphs over a collection: signatures in, vectors that also reflect their neighbours out."""

from cbirbook.manifold.embedding import MultiGraphEmbedding
from cbirbook.manifold.neighbours import diffuse, expand, neighbour_graph

__all__ = ["MultiGraphEmbedding", "diffuse", "expand", "neighbour_graph"]
