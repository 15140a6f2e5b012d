"""What a method costs: the bytes of a photo, and the processor time to index one and to rank."""

import time
from typing import Any

from threadpoolctl import threadpool_limits

from cbirbook.datasets import Dataset
from cbirbook.experiments.evaluation import score
from cbirbook.experiments.result import Result
from cbirbook.retrieval.cache import Cache
from cbirbook.retrieval.method import Encoder, SearchEncoder
from cbirbook.retrieval.photos import Detector, Photos
from cbirbook.retrieval.vectors import Vectors


def timed(
    dataset: Dataset, method: str, encoder: Encoder[Any], vectors: Vectors | None = None
) -> tuple[Result, dict[str, float]]:
    """A run and its costs, with nothing cached but keypoints, whose cost is measured apart.

    Nobody here knows how long it took to make a user's vectors, so they have no `index_ms`.
    """
    photos = Photos(dataset.photos, Cache(only=["keypoints"]))
    with threadpool_limits(1):
        detecting = _prepare(photos, encoder) if vectors is None else None
    with threadpool_limits(1):  # again, for the threads of whatever that loaded
        result = score(dataset, method, encoder, photos.cache, vectors)
    costs = {"bytes": n_bytes(result.details)}
    if detecting is not None:
        costs["index_ms"] = round(1e3 * (detecting + result.build_seconds / len(dataset)), 1)
    costs["query_ms"] = round(1e3 * result.rank_seconds / len(dataset.queries), 2)
    return result, costs


def n_bytes(details: dict[str, Any]) -> float:
    """Four for each dimension, and whatever else a method keeps of a photo."""
    return 4 * details["dimensions"] + details.get("other_bytes", 0)


def _prepare(photos: Photos, encoder: Encoder[Any]) -> float:
    """Do what is not to be timed with the run, and return the seconds to find a photo's keypoints."""
    if detector := encoder.detector():
        return _seconds_to_detect(photos, detector)
    if isinstance(encoder, SearchEncoder) and not encoder.recipes():
        encoder.fit(photos).encode(photos[0])  # loads a network
    return 0.0


def _seconds_to_detect(photos: Photos, detector: Detector) -> float:
    """Cache every photo's keypoints, and time the finding of about twenty photos'."""
    list(photos.map(lambda picture: len(picture.keypoints(detector)), "keypoints"))
    sample = photos.files[:: max(1, len(photos) // 20)]
    start = time.process_time()
    for photo in sample:
        detector(photo.read())
    return (time.process_time() - start) / len(sample)
