"""The one table of methods that notebooks, the command line and recorded runs all use."""

from cbirbook.experiments.pipelines import Method, best, graphwords, multigraph, network, voting
from cbirbook.experiments.pipelines.signatures import signature_method
from cbirbook.signatures import SERVE, VLAD, BoVW, FisherVector

METHODS: dict[str, Method] = {
    "bovw": signature_method(BoVW),
    "vlad": signature_method(VLAD, adapt=True),
    "fisher": signature_method(FisherVector),
    "serve": signature_method(SERVE),
    "egf": multigraph.EGF,
    "lgf": multigraph.LGF,
    "pca": multigraph.PCA,
    "expansion": multigraph.EXPANSION,
    "diffusion": multigraph.DIFFUSION,
    "lde": voting.LDE,
    "serve-labels": voting.SERVE_WITH_LABELS,
    "graphwords": graphwords.GRAPH_WORDS,
    "best": best.BEST,
    "dinov2": network.DINOV2,
}
