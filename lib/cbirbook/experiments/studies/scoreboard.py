"""Every method on every set, with what it costs, and the steps that lead to `best`."""

import importlib.util
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from cbirbook.datasets import Dataset
from cbirbook.experiments import cache, evaluate, records
from cbirbook.experiments.extraction import keypoints
from cbirbook.experiments.studies.plan import INSTANCE_SETS, Experiment, cumulative, variants
from cbirbook.features import Keypoints, network, sift, surf
from cbirbook.parallel import parallel_map

#: Each method of the scoreboard, and the keypoints that it starts from.
DETECTORS: dict[str, Callable[[np.ndarray], Keypoints] | None] = {
    **dict.fromkeys(["bovw", "vlad", "fisher", "serve", "egf", "lgf", "lde"], sift),
    "graphwords": surf,
    "best": sift,
    "dinov2": None,
}
_STEPS: dict[str, dict[str, Any]] = {
    "three SERVE views, centred": {
        "sift_signature": "serve",
        "sift_words": 64,
        "n_axes": 0,
        "balance": False,
        "shortlist": 0,
    },
    "views balanced": {"balance": True},
    "leading axes shrunk": {"n_axes": 16},
    "IFV for RootSIFT": {"sift_signature": "fisher"},
    "256 words for RootSIFT": {"sift_words": 256},
    "shortlist verified": {"shortlist": 30, "expand": False},
    "query expanded": {"expand": True},
}


def score_and_cost(method: str, dataset: Dataset) -> list[records.Row]:
    """A run with the defaults and nothing cached but keypoints, whose cost is measured apart."""
    detecting = 0.0
    with threadpool_limits(1):
        if detector := DETECTORS[method]:
            list(parallel_map(partial(keypoints, detector=detector), dataset.photos, "keypoints"))
            sample = dataset.photos[:: max(1, len(dataset) // 20)]
            start = time.process_time()
            for photo in sample:
                detector(photo.read())
            detecting = (time.process_time() - start) / len(sample)
        else:
            network.load_dinov2()
    with threadpool_limits(1), cache.from_scratch():
        result = evaluate(dataset, method)
    return [
        records.row_of(result)
        | {
            "bytes": 4 * result.details["dimensions"] + result.details.get("other_bytes", 0),
            "index_ms": round(1e3 * (detecting + result.build_seconds / len(dataset)), 1),
            "query_ms": round(1e3 * result.rank_seconds / len(dataset.queries), 2),
        }
    ]


EXPERIMENTS = [
    *(
        Experiment(
            method,
            [*INSTANCE_SETS, "sival", "grocery"],
            measure=partial(score_and_cost, method),
            installed=method != "dinov2" or importlib.util.find_spec("transformers") is not None,
        )
        for method in DETECTORS
    ),
    Experiment("steps", ["holidays"], variants("best", cumulative(_STEPS))),
]
