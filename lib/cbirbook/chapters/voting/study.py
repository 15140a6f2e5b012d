"""The experiments of the chapter on LDE with negative voting."""

from typing import Any

import numpy as np

from cbirbook.chapters import SIDES, readings
from cbirbook.datasets import Dataset
from cbirbook.experiments.plan import (
    SEEDS,
    Experiment,
    Run,
    Variant,
    at_sizes,
    cumulative,
    grid,
    reread,
    variants,
)
from cbirbook.retrieval.methods.lde import PAPER, count_votes
from cbirbook.retrieval.photos import Photos
from cbirbook.voting import ClassVoter, class_ranks, standardize

PROTOCOLS = ["held-out", "queries-in-training", "no-labels"]
#: Each claim is judged under all of these.
JUDGED_READINGS = readings("voting")
#: The two weights of a vote against, with the queries held out.
WEIGHTINGS = [reading for reading in JUDGED_READINGS if reading.id in ("whole", "shared")]
#: The experiment `tables` has the others.
_FURTHER = [reading for reading in JUDGED_READINGS if reading.id not in ("whole", "whole-trained")]

#: Tables I and II.
TABLES = [
    Variant("positive", "no negative votes, g2", scheme="none"),
    Variant("farthest", "farthest class, g2", scheme="farthest"),
    Variant("half", "farther half, g2"),
    Variant("half-g1", "farther half, g1", ranking="g1"),
    Variant("half-g3", "farther half, g3", ranking="g3"),
]
#: One change at a time to the preset `paper`.
READINGS = [
    Variant("paper", "whole votes"),
    Variant("absent-half", "absent classes: half a vote against", absent=0.5),
    Variant("absent-whole", "absent classes: a whole vote against", absent=1.0),
    Variant("ordinal-ties", "ties by class number", ties="ordinal"),
    Variant("last-ties", "ties all last", ties="max"),
    Variant("light", "w = 0.02", weight=0.02),
    Variant("slow-decay", "decay 0.1", decay=0.1),
    Variant("fast-decay", "decay 10", decay=10.0),
    Variant("standardised", "votes standardised", standardize=True),
    Variant("all", "standardised, absent half, decay 10", standardize=True, absent=0.5, decay=10.0),
]
#: Those that need a fit of their own, and so get one seed.
COSTLY_READINGS = [
    Variant("few-links", "k = 1", n_neighbours=1),
    Variant("many-links", "k = 16", n_neighbours=16),
    Variant("ridge-3", "ridge 3", ridge=3.0),
    Variant("no-own-votes", "no votes for one's own descriptors", own_votes=False),
]
#: From the preset `paper` to the default, one change after another.
_STEPS = [
    Variant("paper", "whole votes", preset="paper"),
    Variant("lighter", "w = 0.005, absent classes half", weight=0.005, absent=0.5),
    Variant("fast-decay", "decay 10", decay=10.0),
    Variant("rootsift", "RootSIFT, ridge 3", features="rootsift", ridge=3.0),
    Variant("standardised", "votes standardised", standardize=True),
    Variant("peaks", "peaks in place of g2: the default", ranking="peaks"),
]
#: How votes are compared, for the curves against w.
_COMPARISONS = [
    Variant("g2", "g2, as in the paper", preset="paper"),
    Variant(
        "g2-standard", "g2 of standardised votes", preset="paper", standardize=True, absent=0.5
    ),
    Variant("default", "the default"),
]
_FAIR = [
    Variant("serve", "SERVE, no labels", method="serve"),
    Variant("serve-labels", "SERVE with labels", method="serve-labels"),
    Variant("views-labels", "three SERVE views with labels", method="serve-labels", features="all"),
    Variant("lde-paper", "LDE, whole votes", method="lde", preset="paper"),
    Variant("lde", "LDE, our default", method="lde"),
]
_POWER = Variant("power", "power", power=[2.0, 3.0, 4.0, 6.0], seed=SEEDS)
_RIDGE = Variant("ridge", "ridge", ridge=[0.3, 3.0, 30.0])
_SHARES = [0.0, 0.1, 0.25, 0.5, 0.75, 0.9, 1.0]
_WEIGHTS = [0.0, 0.001, 0.005, 0.02, 0.1, 1.0]


def class_bias(dataset: Dataset) -> list[dict[str, Any]]:
    """Each class's size, its mean rank over the held-out queries, and how many rank it first."""
    training, queries = dataset.folds()[0]
    classes = np.unique(np.asarray(dataset.labels)[training], return_inverse=True)[1]
    voter = ClassVoter(ridge=PAPER["ridge"], random_state=0)
    tally = count_votes(Photos(dataset.photos), training, classes, voter, "sift")
    net = tally.votes("half")
    standard = standardize(net, tally.n_descriptors, training, classes)
    votes = {
        Variant("for", "votes for"): tally.votes("none"),
        Variant("net", "and against, w = 1"): net,
        Variant("net-standard", "the same, standardised"): standard,
    }
    return [
        {
            "variant": variant.title,
            "variant_id": variant.id,
            "sizes": np.bincount(classes, tally.n_descriptors[training]).astype(int).tolist(),
            "mean_ranks": class_ranks(table[queries]).mean(axis=0).round(1).tolist(),
            "firsts": np.bincount(table[queries].argmax(axis=1), minlength=table.shape[1]).tolist(),
        }
        for variant, table in votes.items()
    ]


def _tables(**shared: Any) -> list[Run]:
    return variants(TABLES, method="lde", preset="paper", **shared)


def _on(name: str, seed: int | list[int]) -> list[Experiment]:
    runs = {
        "tables": _tables(protocol=PROTOCOLS, seed=seed),
        "tables-readings": reread(_tables(seed=seed), _FURTHER),
        "readings": variants(READINGS, method="lde", preset="paper", seed=seed),
        "weights": variants(_COMPARISONS, method="lde", weight=_WEIGHTS, seed=seed),
        "steps": variants(cumulative(_STEPS), method="lde", seed=seed),
        "projections": grid("lde", projection=["none", "pca", "lda", "lde"], seed=seed),
        "rivals": grid(["he", "asmk"], seed=seed),
        "fair": variants(_FAIR, seed=seed),
    }
    return [Experiment(experiment, [name], planned) for experiment, planned in runs.items()]


EXPERIMENTS = [
    *_on("holidays", SEEDS),
    *_on("ukbench", 0),
    Experiment(
        "shares",
        ["holidays"],
        reread(grid("lde", preset="paper", share=_SHARES, seed=SEEDS), WEIGHTINGS),
    ),
    Experiment("resolution", ["ukbench"], at_sizes(reread(_tables(), WEIGHTINGS), SIDES)),
    Experiment("bias", ["holidays"], measure=class_bias),
    Experiment(
        "costly-readings", ["holidays"], variants(COSTLY_READINGS, method="lde", preset="paper")
    ),
    Experiment(
        "paper-projections",
        ["holidays"],
        grid("lde", preset="paper", projection=["none", "lde"], protocol=PROTOCOLS[:2]),
    ),
    Experiment("tuning", ["holidays"], variants([_POWER, _RIDGE], method="lde")),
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
