"""The experiments of the chapter on nested graph words."""

from typing import Any

import numpy as np
from scipy.spatial.distance import pdist

from cbirbook.chapters import readings
from cbirbook.datasets import Dataset
from cbirbook.experiments.plan import SEEDS, Experiment, Run, Variant, grid, reread, variants
from cbirbook.features import surf
from cbirbook.graphwords import Graphs, Kernel, local_graphs
from cbirbook.graphwords.screen import Screen
from cbirbook.retrieval.methods.graphwords import SIZES
from cbirbook.retrieval.photos import Picture

READINGS = readings("graphwords")
SINGLE = [
    Variant("layer-1", "1", layers="1"),
    Variant("layer-4", "4", layers="4"),
    Variant("layer-7", "7", layers="7"),
    Variant("layer-10", "10", layers="10"),
]
NESTED = [
    Variant("two-layers", "1+4", layers="1+4"),
    Variant("three-layers", "1+4+7", layers="1+4+7"),
    Variant("four-layers", "1+4+7+10", layers="1+4+7+10"),
]
#: The paper's baselines: for each size of graph, a bag of the points that those graphs use.
POINTS = [
    Variant("points-4", "points of 4", layers="1", points_of=4),
    Variant("points-7", "points of 7", layers="1", points_of=7),
    Variant("points-10", "points of 10", layers="1", points_of=10),
]
ALL_POINTS = Variant("bovw", "all points", layers="1", n_seeds=2000)
K_MEANS = [
    Variant("k-means-seeds", "seeds, k-means", layers="1", k_means=True),
    Variant("k-means-10", "points of 10, k-means", layers="1", points_of=10, k_means=True),
]

#: The size at which a large α, which needs the full kernel for every pair, is affordable.
SMALL: dict[str, Any] = {
    "layers": "7",
    "n_seeds": 40,
    "max_graphs": 200,
    "n_medians": 50,
    "n_words": 100,
}
#: A size between that and the paper's.
MEDIUM: dict[str, Any] = {"n_seeds": 100, "n_medians": 100}

_TOPOLOGY = [
    Variant("paper", "α = 0.0001, the paper's"),
    Variant("no-edges", "α = 0", alpha=0.0),
    Variant("shuffled", "α = 0.0001, shuffled edges", edges="shuffled"),
    Variant("hundredth", "α = 0.01", alpha=0.01),
    Variant("tenth", "α = 0.1", alpha=0.1),
    Variant("strong", "α = 1", alpha=1.0),
    Variant("strong-shuffled", "α = 1, shuffled edges", alpha=1.0, edges="shuffled"),
]


def _runs(listed: list[Variant], **shared: Any) -> list[Run]:
    return variants(listed, method="graphwords", **shared)


def check_kernel(dataset: Dataset) -> list[dict[str, Any]]:
    """On real descriptors: the appendix's approximation, and what the edges do to ρ."""
    sample = dataset.photos[:: max(1, len(dataset) // 20)]
    points = [Picture(photo).keypoints(surf) for photo in sample]
    distances = pdist(np.concatenate([p.descriptors[:100] for p in points]), "sqeuclidean")
    rows: list[dict[str, Any]] = []
    for beta in (0.1, 1.0, 10.0):
        linear = distances / (2 * beta)
        close = np.abs(linear - np.tanh(linear)) <= 0.1 * np.tanh(linear)
        rows.append(
            {
                "beta": beta,
                "median_distance": float(np.median(distances)),
                "close": float(close.mean()),
            }
        )
    graphs, words = (Graphs.join([local_graphs(p, 10, 30) for p in points[i::2]]) for i in (0, 1))
    edgeless = Screen(words, 0.1).against(graphs)
    for alpha in (1e-4, 0.01, 0.1, 1.0):
        kernel = Kernel(alpha)
        every_pair = np.indices(edgeless.shape).reshape(2, -1)
        rho = kernel.exact(graphs, words, *every_pair).reshape(edgeless.shape)
        # Two seeds often give the same set of nodes, and a switch between those is no change.
        chosen = edgeless[np.arange(len(graphs)), rho.argmin(axis=1)]
        shortlist = edgeless <= edgeless.min(axis=1, keepdims=True) + 2 * kernel.bound
        rows.append(
            {
                "alpha": alpha,
                "n_words": len(words),
                "largest_shift": float(np.abs(rho - edgeless).max()),
                "shortlist": float(shortlist.sum(axis=1).mean()),
                "changed": float(np.mean(chosen > edgeless.min(axis=1) + 1e-6)),
            }
        )
    return rows


_CHOICES = [
    Variant("default", "the default"),
    Variant("l2", "L2 distance", distance="l2"),
    Variant("hamming", "Hamming distance", distance="hamming"),
    Variant("counts", "raw counts", normalize=False),
    Variant("points", "single points", layers="1"),
    Variant("kernel-points", "single points, by the kernel", layers="1", plain_points=False),
]
_BETAS = [0.025, 0.05, 0.1, 0.2, 0.4, 0.8]
_LINKAGES = ["complete", "average", "ward"]
_ENDS = ["1", "1+4+7+10"]
#: Four objects give 2,000 medians, so 2,000 words would have no second pass.
_SIVAL_SIZES = [size for size in SIZES if size < 2000]


def _controls(seed: int | list[int], **larger: int) -> list[Run]:
    """`larger` is what a dictionary of 2,000 words needs, so that it too has a second pass."""
    more = {"layers": "1", "n_words": 2000, **larger}
    controls = [
        Variant("nested", "nested, 4 × 500 words"),
        Variant("points-500", "single points, 500 words", layers="1"),
        Variant("points-2000", "single points, 2,000 words", **more),
        Variant("four-dictionaries", "four single-point dictionaries of 500", layers="1+1+1+1"),
        Variant("bovw-2000", "all points, 2,000 words", n_seeds=2000, **more),
    ]
    return _runs(controls, all_sizes=True, seed=seed)


def _on(name: str, sizes: list[int], seed: int | list[int]) -> list[Experiment]:
    curves: dict[str, Any] = {"n_words": sizes, "all_sizes": True, "seed": seed}
    medium: dict[str, Any] = {**MEDIUM, "n_words": 200, "seed": seed}
    runs = {
        "figure4": _runs([*SINGLE, *NESTED, ALL_POINTS], **curves),
        "points": _runs([*POINTS, *K_MEANS], **curves),
        "choices": _runs(_CHOICES, seed=seed),
        "edges": _runs(_TOPOLOGY[:3], seed=seed),
        "topology": _runs(_TOPOLOGY, **SMALL, seed=seed),
        "beta": grid("graphwords", **SMALL, alpha=0.0, beta=_BETAS, seed=seed),
        "linkage": grid("graphwords", **medium, linkage=_LINKAGES, layers=_ENDS),
        "sift": grid("graphwords", **medium, features=["surf", "sift"], layers=_ENDS),
    }
    return [Experiment(experiment, [name], planned) for experiment, planned in runs.items()]


_CURVES = _runs([*SINGLE, *NESTED, *POINTS], n_words=_SIVAL_SIZES, all_sizes=True, seed=SEEDS)

EXPERIMENTS = [
    *_on("sival", _SIVAL_SIZES, SEEDS),
    *_on("grocery", list(SIZES), 0),
    Experiment("figure4-readings", ["sival"], reread(_CURVES, READINGS[1:])),
    Experiment(
        "choices-readings", ["sival"], reread(_runs(_CHOICES[:3], seed=SEEDS), READINGS[1:])
    ),
    Experiment("controls", ["sival", "sival-scenes"], _controls(SEEDS, n_medians=1250)),
    Experiment("controls", ["grocery"], _controls(0)),
    Experiment("kernel", ["sival", "grocery"], measure=check_kernel),
]
