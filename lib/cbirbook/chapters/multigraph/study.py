"""The experiments of the chapter on multi-graph embedding."""

from typing import Any

from cbirbook.chapters import INSTANCE_SETS
from cbirbook.experiments.plan import SEEDS, Experiment, Variant, grid, variants
from cbirbook.retrieval.photos import FEATURES

FUSIONS = ["egf", "lgf"]
ENERGIES = [0.5, 0.6, 0.7, 0.8, 0.9]
_RIVALS = ["bovw", "vlad", "fisher"]
_VIEWS: dict[str, Any] = {"features": list(FEATURES), "seed": SEEDS}

_SUBSPACES = [
    run
    for m in (5, 10, 20)
    for d in (256, 512, 1024, 2048)
    if m * d <= 3 * 4096
    for run in grid(FUSIONS, features="rootsift", n_subspaces=m, subspace_dim=d, seed=SEEDS)
]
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
    Experiment("figure6", INSTANCE_SETS, _SUBSPACES),
    Experiment("figure7", INSTANCE_SETS, grid(FUSIONS, **_VIEWS, energy=ENERGIES)),
    Experiment(
        "figures8-9", INSTANCE_SETS, grid(FUSIONS, signature=_RIVALS, **_VIEWS, energy=[0.7, 0.8])
    ),
    Experiment("unembedded", INSTANCE_SETS, grid([*_RIVALS, "serve"], **_VIEWS)),
    Experiment(
        "table3",
        INSTANCE_SETS,
        grid(FUSIONS, seed=SEEDS, combine=["feature", "score"], energy=[0.7, 0.8]),
    ),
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
