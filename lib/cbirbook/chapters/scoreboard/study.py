"""Every method on every set, with what it costs; the parts of the rivals; the steps to `best`."""

from functools import partial

from cbirbook.chapters import EVERY_SET, INSTANCE_SETS
from cbirbook.chapters.scoreboard import cases
from cbirbook.datasets import Dataset
from cbirbook.experiments import METHODS, records
from cbirbook.experiments.costs import timed
from cbirbook.experiments.evaluation import encoder_for
from cbirbook.experiments.plan import SEEDS, Experiment, Variant, cumulative, grid, variants
from cbirbook.retrieval.methods.best import BestSettings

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
    "hybrid",
]
#: Those that are also recorded with three seeds, and with their queries unseen.
FINALISTS = ["best", "dinov2", "hybrid"]

_FIXED = dict(BestSettings.FORMERLY)
_PLAIN = _FIXED | {
    "sift_signature": "serve",
    "sift_words": 64,
    "n_axes": 0,
    "balance": False,
    "shortlist": 0,
    "expand": False,
}
_DEFAULTS = BestSettings().plain()


def _step(id: str, title: str, *names: str) -> Variant:
    """The step that gives these settings their defaults."""
    return Variant(id, title, **{name: _DEFAULTS[name] for name in names})


_STEPS = [
    Variant("centred", "three SERVE views, centred", **_PLAIN),
    _step("per-query", "views scaled for each query", "balance", "rescale"),
    _step("fisher", "IFV with 256 words for RootSIFT", "sift_signature", "sift_words"),
    _step("steady", "steady colour and texture as well", "features"),
    _step("shrunk", "leading axes shrunk", "n_axes"),
    _step("tiers", "two tiers", "standout"),
    _step("verified", "shortlist verified", "shortlist"),
    _step("expanded", "query expanded", "expand", "expand_weight"),
    _step("unstamped", "stamps and frames left out", "skip_stamps", "trim"),
]
_ON_CASES = [
    Variant("fixed", "best, with no rule that adapts", method="best", **_FIXED),
    Variant("best", "best", method="best"),
]
_NETWORKS_ON_CASES = [
    Variant("dinov2", "DINOv2", method="dinov2"),
    Variant("hybrid", "hybrid", method="hybrid"),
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


def over_seeds(runs: records.Records, method: str, hold_out: bool = False) -> records.Records:
    """A finalist's runs with every seed. The timed run is that of seed 0."""
    return runs.where([method, f"{method}-seeds"], hold_out=hold_out)


def score_and_cost(method: str, dataset: Dataset) -> list[records.Row]:
    """A run with the defaults, with its bytes and its times."""
    result, costs = timed(dataset, method, encoder_for(method, {}))
    return [records.row_of(result) | costs]


EXPERIMENTS = [
    *(
        Experiment(
            method,
            EVERY_SET,
            measure=partial(score_and_cost, method),
            installed=METHODS[method].is_installed,
        )
        for method in BOARD
    ),
    *(
        Experiment(
            f"{method}-seeds",
            EVERY_SET,
            grid(method, seed=SEEDS[1:]) + grid(method, seed=SEEDS, hold_out=True),
            installed=METHODS[method].is_installed,
        )
        for method in FINALISTS
    ),
    Experiment("serve-all", EVERY_SET, grid("serve", features="all")),
    Experiment("matching", INSTANCE_SETS, variants(_MATCHING, seed=SEEDS)),
    Experiment("matching-tuning", ["holidays"], _MATCHING_TUNING),
    Experiment("steps", ["holidays", "sival"], variants(cumulative(_STEPS), method="best")),
    Experiment("cases", ["holidays"], measure=partial(cases.scores, variants(_ON_CASES))),
    Experiment(
        "cases-network",
        ["holidays"],
        measure=partial(cases.scores, variants(_NETWORKS_ON_CASES)),
        installed=METHODS["hybrid"].is_installed,
    ),
]
