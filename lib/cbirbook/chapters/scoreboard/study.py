"""Every method on every set, with what it costs; the parts of the rivals; the steps to `best`."""

import time
from functools import partial

from threadpoolctl import threadpool_limits

from cbirbook.chapters import INSTANCE_SETS
from cbirbook.datasets import Dataset
from cbirbook.experiments import METHODS, records
from cbirbook.experiments.evaluation import encoder_for, score
from cbirbook.experiments.plan import SEEDS, Experiment, Variant, cumulative, grid, variants
from cbirbook.retrieval.cache import Cache
from cbirbook.retrieval.method import SearchEncoder
from cbirbook.retrieval.photos import Detector, Photos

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
    """A run with the defaults and nothing cached but keypoints, whose cost is measured apart."""
    encoder = encoder_for(method, {})
    photos = Photos(dataset.photos, Cache(only=["keypoints"]))
    detecting = 0.0
    with threadpool_limits(1):
        if detector := encoder.detector():
            detecting = _seconds_to_detect(photos, detector)
        elif isinstance(encoder, SearchEncoder) and not encoder.recipes():
            encoder.fit(photos.take([0])).encode(photos[0])  # loading a network is not timed
    with threadpool_limits(1):  # again, for the threads of whatever that loaded
        result = score(dataset, method, encoder, photos.cache)
    costs = {
        "bytes": 4 * result.details["dimensions"] + result.details.get("other_bytes", 0),
        "index_ms": round(1e3 * (detecting + result.build_seconds / len(dataset)), 1),
        "query_ms": round(1e3 * result.rank_seconds / len(dataset.queries), 2),
    }
    return [records.row_of(result) | costs]


def _seconds_to_detect(photos: Photos, detector: Detector) -> float:
    """Cache every photo's keypoints, and time the finding of about twenty photos'."""
    list(photos.map(lambda picture: len(picture.keypoints(detector)), "keypoints"))
    sample = photos.files[:: max(1, len(photos) // 20)]
    start = time.process_time()
    for photo in sample:
        detector(photo.read())
    return (time.process_time() - start) / len(sample)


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
