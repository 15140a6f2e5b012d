"""The experiments of the chapter on multi-graph embedding."""

from typing import Any

from cbirbook.experiments.encoding import FEATURES
from cbirbook.experiments.studies.plan import INSTANCE_SETS, SEEDS, Experiment, grid, variants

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
    *grid("serve", "concatenation", features="all", seed=SEEDS),
    *grid("pca", "PCA", seed=SEEDS),
    *grid("pca", "whitened PCA", whiten=True, seed=SEEDS),
    *grid("expansion", "query expansion", seed=SEEDS),
    *grid("diffusion", "diffusion", seed=SEEDS),
    *grid("egf", "one graph", n_subspaces=1, seed=SEEDS),
    *grid("egf", "EGF", seed=SEEDS),
    *grid("lgf", "LGF without δ", scale=False, seed=SEEDS),
    *grid("lgf", "LGF", seed=SEEDS),
]
_TUNING = [
    *grid("expansion", n_neighbours=[1, 2, 4], power=[0.0, 1.0, 3.0], seed=SEEDS),
    *grid("diffusion", n_neighbours=[5, 10, 20, 50], alpha=[0.2, 0.5, 0.9], seed=SEEDS),
]
_MAP: dict[str, Any] = {"bandwidth": [0.25, 0.5, 1.0, 1.5, 2.0], "energy": ENERGIES}
_RESIDUALS = {"plain Nyström": {"residual": 0.0}, "with the residual": {}}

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
    Experiment("baselines", INSTANCE_SETS, _BASELINES),
    Experiment("tuning", ["holidays"], _TUNING),
    Experiment("map", ["holidays"], grid("lgf", seed=SEEDS, **_MAP)),
    Experiment("map", ["ukbench", "ucid"], grid("lgf", **_MAP)),
    Experiment("held-out", INSTANCE_SETS, variants("lgf", _RESIDUALS, hold_out=True, seed=SEEDS)),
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
