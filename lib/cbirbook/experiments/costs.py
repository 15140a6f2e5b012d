"""What a method costs: the bytes of a photo, and the processor time to index one and to rank."""

import time
from collections.abc import Callable
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from cbirbook.datasets import Dataset
from cbirbook.experiments.evaluation import score
from cbirbook.experiments.result import Result
from cbirbook.features import network
from cbirbook.retrieval.cache import Cache
from cbirbook.retrieval.method import Encoder, SearchEncoder
from cbirbook.retrieval.photos import Photos
from cbirbook.retrieval.vectors import Vectors


def timed(
    dataset: Dataset, method: str, encoder: Encoder[Any], vectors: Vectors | None = None
) -> tuple[Result, dict[str, float]]:
    """A run and its costs, with nothing cached but keypoints and tokens, whose cost is measured apart.

    Nobody here knows how long it took to make a user's vectors, so they have no `index_ms`.
    """
    photos = Photos(dataset.photos, Cache(only=["keypoints", "tokens"]))
    detecting = _prepare(photos, encoder) if vectors is None else None
    with threadpool_limits(1):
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
    """Do what is not to be timed with the run, and return the seconds that it takes for a photo."""
    seconds = 0.0
    if detector := encoder.detector():
        list(photos.map(lambda picture: len(picture.keypoints(detector)), "keypoints"))
        seconds += _seconds_each(photos, lambda images: list(map(detector, images)))
    if tokens := encoder.tokens():
        list(photos.map(lambda _: None, "DINOv2", tokens.prepare))
        network.dinov2([photos[0].pixels()], tokens.sizing)  # loads it, if the cache had them all
        seconds += _seconds_each(photos, lambda images: network.dinov2(images, tokens.sizing))
    elif isinstance(encoder, SearchEncoder) and not encoder.recipes():
        encoder.fit(photos).encode(photos[0])  # a user's may load a network
    return seconds


def _seconds_each(photos: Photos, function: Callable[[list[np.ndarray]], object]) -> float:
    """Time the function on about twenty of the photos, on one thread."""
    sample = photos.files[:: max(1, len(photos) // 20)]
    with threadpool_limits(1):
        start = time.process_time()
        function([photo.read() for photo in sample])
        return (time.process_time() - start) / len(sample)
