"""The one table of methods that notebooks, the command line, records and indexes all use."""

from cbirbook.retrieval.method import Method
from cbirbook.retrieval.methods import (
    baselines,
    best,
    dinov2,
    graphwords,
    hybrid,
    lde,
    matching,
    multigraph,
    serve_labels,
    signatures,
)
from cbirbook.retrieval.settings import unknown

METHODS: dict[str, Method] = {
    "bovw": signatures.BY_BOVW,
    "vlad": signatures.BY_VLAD,
    "fisher": signatures.BY_FISHER,
    "serve": signatures.BY_SERVE,
    "egf": multigraph.EGF,
    "lgf": multigraph.LGF,
    "pca": baselines.PCA,
    "expansion": baselines.EXPANSION,
    "diffusion": baselines.DIFFUSION,
    "lde": lde.LDE,
    "serve-labels": serve_labels.SERVE_WITH_LABELS,
    "graphwords": graphwords.GRAPH_WORDS,
    "he": matching.HE,
    "asmk": matching.BY_ASMK,
    "best": best.BEST,
    "dinov2": dinov2.DINOV2,
    "hybrid": hybrid.HYBRID,
}


def method_named(name: str) -> Method:
    """The table's entry, or an error that names the nearest."""
    if name not in METHODS:
        raise unknown("method", name, METHODS)
    return METHODS[name]
