"""Every method on every set, with what it costs; the parts of the rivals; the steps to `best`."""

from functools import partial

from cbirbook.chapters import INSTANCE_SETS
from cbirbook.datasets import Dataset
from cbirbook.experiments import METHODS, records
from cbirbook.experiments.costs import timed
from cbirbook.experiments.evaluation import encoder_for
from cbirbook.experiments.plan import SEEDS, Experiment, Variant, cumulative, grid, variants

#: In the order in which the book meets them.
BOARD = [
    "bovw",
    "vlad",
    "fisher",
    "serve",
    "egf",
    "lgf",
    "lde",
    "graphwords",
    "he",
    "asmk",
    "best",
    "dinov2",
]

_PLAIN = {
    "sift_signature": "serve",
    "sift_words": 64,
    "n_axes": 0,
    "balance": False,
    "shortlist": 0,
}
_STEPS = [
    Variant("centred", "three SERVE views, centred", **_PLAIN),
    Variant("balanced", "views balanced", balance=True),
    Variant("shrunk", "leading axes shrunk", n_axes=16),
    Variant("fisher", "IFV for RootSIFT", sift_signature="fisher"),
    Variant("more-words", "256 words for RootSIFT", sift_words=256),
    Variant("verified", "shortlist verified", shortlist=30, expand=False),
    Variant("expanded", "query expanded", expand=True),
]
_MATCHING = [
    Variant("words", "the words alone, by tf-idf", method="he", max_distance=64, geometry=False),
    Variant("codes", "with binary codes", method="he", geometry=False),
    Variant("he", "and weak geometry: HE", method="he"),
    Variant("unrotated", "ASMK* without the rotation", method="asmk", rotate=False),
    Variant("asmk", "ASMK*", method="asmk"),
]
_MATCHING_TUNING = [
    *grid("he", max_distance=[16, 20, 24], smoothing=[3, 7, 11], seed=SEEDS),
    *grid("asmk", n_assignments=[1, 3, 5], seed=SEEDS),
]


def score_and_cost(method: str, dataset: Dataset) -> list[records.Row]:
    """A run with the defaults, with its bytes and its times."""
    result, costs = timed(dataset, method, encoder_for(method, {}))
    return [records.row_of(result) | costs]


EXPERIMENTS = [
    *(
        Experiment(
            method,
            [*INSTANCE_SETS, "sival", "grocery"],
            measure=partial(score_and_cost, method),
            installed=METHODS[method].is_installed,
        )
        for method in BOARD
    ),
    Experiment("matching", INSTANCE_SETS, variants(_MATCHING, seed=SEEDS)),
    Experiment("matching-tuning", ["holidays"], _MATCHING_TUNING),
    Experiment("steps", ["holidays"], variants(cumulative(_STEPS), method="best")),
]
