"""The experiments of the chapter on nested graph words."""

from typing import Any

import numpy as np
from scipy.spatial.distance import pdist

from cbirbook.datasets import Dataset
from cbirbook.experiments.extraction import keypoints
from cbirbook.experiments.pipelines.graphwords import SIZES
from cbirbook.experiments.studies.plan import SEEDS, Experiment, Run, grid, variants
from cbirbook.features import surf
from cbirbook.graphwords import Graphs, Kernel, local_graphs
from cbirbook.graphwords.screen import Screen

SINGLE = ["1", "4", "7", "10"]
NESTED = ["1+4", "1+4+7", "1+4+7+10"]
ALL_POINTS = "BoVW, all points"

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

_TOPOLOGY: dict[str, dict[str, Any]] = {
    "α = 0.0001, the paper's": {},
    "α = 0": {"alpha": 0.0},
    "α = 0.0001, shuffled edges": {"edges": "shuffled"},
    "α = 0.01": {"alpha": 0.01},
    "α = 0.1": {"alpha": 0.1},
    "α = 1": {"alpha": 1.0},
    "α = 1, shuffled edges": {"alpha": 1.0, "edges": "shuffled"},
}


def _figure4(sizes: list[int]) -> list[Run]:
    # Nothing is sampled at this size but the points of plain BoVW, so one seed says it all.
    named: dict[str, dict[str, Any]] = {layers: {"layers": layers} for layers in [*SINGLE, *NESTED]}
    named[ALL_POINTS] = {"layers": "1", "n_seeds": 2000}
    return variants("graphwords", named, n_words=sizes, all_sizes=True)


def check_kernel(dataset: Dataset) -> list[dict[str, Any]]:
    """On real descriptors: the appendix's approximation, and what the edges do to ρ."""
    points = [keypoints(photo, surf) for photo in dataset.photos[:: max(1, len(dataset) // 20)]]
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
        rho = kernel.exact(graphs, words, *np.indices(edgeless.shape).reshape(2, -1)).reshape(
            edgeless.shape
        )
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


def _small(name: str, seed: int | list[int]) -> list[Experiment]:
    betas = [0.025, 0.05, 0.1, 0.2, 0.4, 0.8]
    return [
        Experiment("topology", [name], variants("graphwords", _TOPOLOGY, **SMALL, seed=seed)),
        Experiment("beta", [name], grid("graphwords", **SMALL, alpha=0.0, beta=betas, seed=seed)),
    ]


_BOTH = ["sival", "grocery"]
_CONTROLS: dict[str, dict[str, Any]] = {
    "nested, 4 × 500 words": {},
    "single points, 500 words": {"layers": "1"},
    "single points, 2,000 words": {"layers": "1", "n_words": 2000},
    "four single-point dictionaries of 500": {"layers": "1+1+1+1"},
    "all points, 2,000 words": {"layers": "1", "n_seeds": 2000, "n_words": 2000},
}
_CHOICES: dict[str, dict[str, Any]] = {
    "the default": {},
    "L2 distance": {"distance": "l2"},
    "Hamming distance": {"distance": "hamming"},
    "raw counts": {"normalize": False},
    "single points": {"layers": "1"},
    "single points, by the kernel": {"layers": "1", "plain_points": False},
}
_LINKAGES = ["complete", "average", "ward"]
_ENDS = ["1", NESTED[-1]]

EXPERIMENTS = [
    Experiment("figure4", ["sival"], _figure4([size for size in SIZES if size <= 2000])),
    Experiment("figure4", ["grocery"], _figure4(list(SIZES))),
    Experiment(
        "controls", [*_BOTH, "sival-scenes"], variants("graphwords", _CONTROLS, all_sizes=True)
    ),
    Experiment("choices", _BOTH, variants("graphwords", _CHOICES)),
    Experiment(
        "linkage", _BOTH, grid("graphwords", **MEDIUM, n_words=200, linkage=_LINKAGES, layers=_ENDS)
    ),
    Experiment(
        "sift",
        _BOTH,
        grid("graphwords", **MEDIUM, n_words=200, features=["surf", "sift"], layers=_ENDS),
    ),
    Experiment("kernel", _BOTH, measure=check_kernel),
    *_small("sival", SEEDS),
    *_small("grocery", 0),
]
