"""Words that are small graphs of neighbouring keypoints, in nested layers."""

from cbirbook.graphwords.graphs import Graphs, delaunay, local_graphs
from cbirbook.graphwords.histograms import histogram_distance
from cbirbook.graphwords.kernel import Kernel, cdk_dissimilarity
from cbirbook.graphwords.words import GraphWords

__all__ = [
    "GraphWords",
    "Graphs",
    "Kernel",
    "cdk_dissimilarity",
    "delaunay",
    "histogram_distance",
    "local_graphs",
]
