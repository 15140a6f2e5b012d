"""The experiments of the chapter on multi-graph embedding."""

from typing import Any

from cbirbook.chapters import INSTANCE_SETS, printed, readings
from cbirbook.experiments.plan import SEEDS, Experiment, Reading, Variant, grid, reread, variants
from cbirbook.retrieval.photos import FEATURES

READINGS = readings("multigraph")
OWN_WIDTHS = Reading("own", **printed("multigraph")["own_widths"], settings={})
FUSIONS = ["egf", "lgf"]
ENERGIES = [0.5, 0.6, 0.7, 0.8, 0.9]
_RIVALS = ["bovw", "vlad", "fisher"]
_VIEWS: dict[str, Any] = {"features": list(FEATURES), "seed": SEEDS}

_FIGURE6 = grid(
    FUSIONS,
    features="rootsift",
    n_subspaces=[5, 10, 20],
    subspace_dim=[256, 512, 1024, 2048],
    seed=SEEDS,
)
_FIGURES8_9: dict[str, Any] = {"signature": _RIVALS, **_VIEWS}
_TABLE3 = grid(FUSIONS, seed=SEEDS, combine=["feature", "score"], energy=[0.7, 0.8])
_BASELINES = [
    Variant("joined", "concatenation", method="serve", features="all"),
    Variant("pca", "PCA", method="pca"),
    Variant("whitened", "whitened PCA", method="pca", whiten=True),
    Variant("expansion", "query expansion", method="expansion"),
    Variant("diffusion", "diffusion", method="diffusion"),
    Variant("one-graph", "one graph", method="egf", n_subspaces=1),
    Variant("egf", "EGF", method="egf"),
    Variant("unscaled", "LGF without δ", method="lgf", scale=False),
    Variant("lgf", "LGF", method="lgf"),
]
_TUNING = [
    *grid("expansion", n_neighbours=[1, 2, 4], power=[0.0, 1.0, 3.0], seed=SEEDS),
    *grid("diffusion", n_neighbours=[5, 10, 20, 50], alpha=[0.2, 0.5, 0.9], seed=SEEDS),
]
_MAP: dict[str, Any] = {"bandwidth": [0.25, 0.5, 1.0, 1.5, 2.0], "energy": ENERGIES}
_RESIDUALS = [
    Variant("nystrom", "plain Nyström", method="lgf", residual=0.0),
    Variant("residual", "with the residual", method="lgf"),
]

EXPERIMENTS = [
    Experiment("figure6", ["holidays"], _FIGURE6),
    Experiment("figure7", INSTANCE_SETS, grid(FUSIONS, **_VIEWS, energy=ENERGIES)),
    Experiment("figures8-9", INSTANCE_SETS, grid(FUSIONS, **_FIGURES8_9, energy=[0.7, 0.8])),
    Experiment("unembedded", INSTANCE_SETS, grid([*_RIVALS, "serve"], **_VIEWS)),
    Experiment("table3", INSTANCE_SETS, _TABLE3),
    Experiment("delta", INSTANCE_SETS, reread(grid(FUSIONS, scale=False, seed=SEEDS), READINGS)),
    Experiment("figure6-readings", ["holidays"], reread(_FIGURE6, READINGS[1:])),
    Experiment(
        "figure7-readings",
        INSTANCE_SETS,
        reread(grid(FUSIONS, **_VIEWS, energy=[0.6, 0.7, 0.8]), READINGS[1:]),
    ),
    Experiment(
        "figures8-9-readings",
        INSTANCE_SETS,
        reread(grid(FUSIONS, **_FIGURES8_9, energy=0.8), READINGS[1:]),
    ),
    Experiment("table3-readings", INSTANCE_SETS, reread(_TABLE3, READINGS[1:])),
    Experiment(
        "whole-bags",
        ["holidays"],
        reread(grid("lgf", signature="bovw", n_subspaces=1, energy=0.8, **_VIEWS), READINGS),
    ),
    Experiment("rivals", INSTANCE_SETS, grid(["he", "asmk"], seed=SEEDS)),
    Experiment("baselines", INSTANCE_SETS, variants(_BASELINES, seed=SEEDS)),
    Experiment("tuning", ["holidays"], _TUNING),
    Experiment("map", ["holidays"], grid("lgf", seed=SEEDS, **_MAP)),
    Experiment("map", ["ukbench", "ucid"], grid("lgf", **_MAP)),
    Experiment("held-out", INSTANCE_SETS, variants(_RESIDUALS, hold_out=True, seed=SEEDS)),
    Experiment(
        "landmarks",
        ["holidays"],
        grid(
            "lgf",
            seed=SEEDS,
            hold_out=[False, True],
            n_landmarks=[50, 100, 200, 405],
            residual=[0.0, 0.25, 0.5, 0.75],
        ),
    ),
]
