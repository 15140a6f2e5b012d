"""The experiments of the chapter on LDE with negative voting."""

from typing import Any

import numpy as np

from cbirbook.datasets import Dataset
from cbirbook.experiments.pipelines.voting import PAPER, count_votes
from cbirbook.experiments.studies.plan import SEEDS, Experiment, Run, cumulative, grid, variants
from cbirbook.voting import ClassVoter, class_ranks, standardize

PROTOCOLS = ["held-out", "queries-in-training", "no-labels"]

#: Tables I and II.
TABLES: dict[str, dict[str, Any]] = {
    "no negative votes, g2": {"scheme": "none"},
    "farthest class, g2": {"scheme": "farthest"},
    "farther half, g2": {},
    "farther half, g1": {"ranking": "g1"},
    "farther half, g3": {"ranking": "g3"},
}
#: One change at a time to the paper's setting.
READINGS: dict[str, dict[str, Any]] = {
    "the paper's setting": {},
    "absent classes: half a vote against": {"absent": 0.5},
    "absent classes: a whole vote against": {"absent": 1.0},
    "ties by class number": {"ties": "ordinal"},
    "ties all last": {"ties": "max"},
    "w = 0.02": {"weight": 0.02},
    "decay 0.1": {"decay": 0.1},
    "decay 10": {"decay": 10.0},
    "votes standardised": {"standardize": True},
    "standardised, absent half, decay 10": {"standardize": True, "absent": 0.5, "decay": 10.0},
}
#: Those that need a fit of their own, and so get one seed.
COSTLY_READINGS: dict[str, dict[str, Any]] = {
    "k = 1": {"n_neighbours": 1},
    "k = 16": {"n_neighbours": 16},
    "ridge 3": {"ridge": 3.0},
    "no votes for one's own descriptors": {"own_votes": False},
}
#: From the paper's setting to the default, one change after another.
_CHANGES: dict[str, dict[str, Any]] = {
    "the paper's setting": {"preset": "paper"},
    "w = 0.005, absent classes half": {"weight": 0.005, "absent": 0.5},
    "decay 10": {"decay": 10.0},
    "RootSIFT, ridge 3": {"features": "rootsift", "ridge": 3.0},
    "votes standardised": {"standardize": True},
    "peaks in place of g2: the default": {"ranking": "peaks"},
}
#: How votes are compared, for the curves against w.
_COMPARISONS: dict[str, dict[str, Any]] = {
    "g2, as in the paper": {"preset": "paper"},
    "g2 of standardised votes": {"preset": "paper", "standardize": True, "absent": 0.5},
    "the default": {},
}
_WEIGHTS = [0.0, 0.001, 0.005, 0.02, 0.1, 1.0]


def class_bias(dataset: Dataset) -> list[dict[str, Any]]:
    """Each class's size, its mean rank over the held-out queries, and how many rank it first."""
    training, queries = dataset.folds()[0]
    classes = np.unique(np.asarray(dataset.labels)[training], return_inverse=True)[1]
    voter = ClassVoter(ridge=PAPER["ridge"], random_state=0)
    tally = count_votes(dataset.photos, training, classes, voter, "sift")
    votes = {"votes for": tally.votes("none"), "and against, w = 1": tally.votes("half")}
    votes["the same, standardised"] = standardize(
        tally.votes("half"), tally.n_descriptors, training, classes
    )
    return [
        {
            "variant": name,
            "sizes": np.bincount(classes, tally.n_descriptors[training]).astype(int).tolist(),
            "mean_ranks": class_ranks(table[queries]).mean(axis=0).round(1).tolist(),
            "firsts": np.bincount(table[queries].argmax(axis=1), minlength=table.shape[1]).tolist(),
        }
        for name, table in votes.items()
    ]


def _on(name: str, seed: int | list[int]) -> list[Experiment]:
    fair: list[Run] = [
        *grid("serve", "SERVE, no labels", seed=seed),
        *grid("serve-labels", "SERVE with labels", seed=seed),
        *grid("serve-labels", "three SERVE views with labels", features="all", seed=seed),
        *grid("lde", "LDE, the paper's setting", preset="paper", seed=seed),
        *grid("lde", "LDE, the default", seed=seed),
    ]
    runs = {
        "tables": variants("lde", TABLES, preset="paper", protocol=PROTOCOLS, seed=seed),
        "readings": variants("lde", READINGS, preset="paper", seed=seed),
        "weights": variants("lde", _COMPARISONS, weight=_WEIGHTS, seed=seed),
        "steps": variants("lde", cumulative(_CHANGES), seed=seed),
        "projections": grid("lde", projection=["none", "pca", "lda", "lde"], seed=seed),
        "fair": fair,
    }
    return [Experiment(experiment, [name], planned) for experiment, planned in runs.items()]


EXPERIMENTS = [
    *_on("holidays", SEEDS),
    *_on("ukbench", 0),
    Experiment("bias", ["holidays"], measure=class_bias),
    Experiment("costly-readings", ["holidays"], variants("lde", COSTLY_READINGS, preset="paper")),
    Experiment(
        "paper-projections",
        ["holidays"],
        grid("lde", preset="paper", projection=["none", "lde"], protocol=PROTOCOLS[:2]),
    ),
    Experiment(
        "tuning",
        ["holidays"],
        [
            *grid("lde", "power", power=[2.0, 3.0, 4.0, 6.0], seed=SEEDS),
            *grid("lde", "ridge", ridge=[0.3, 3.0, 30.0]),
        ],
    ),
    Experiment(
        "protocols",
        ["holidays"],
        [
            *grid("lde", protocol=PROTOCOLS),
            *grid("lde", protocol="no-labels", pre_classification="neighbours"),
            *grid("serve-labels", protocol=PROTOCOLS[:2]),
        ],
    ),
]
