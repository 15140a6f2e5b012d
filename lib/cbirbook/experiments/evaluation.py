"""Run a method on a data set, and score it under that set's protocol."""

import os
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from cbirbook import datasets
from cbirbook.datasets import Dataset
from cbirbook.experiments.methods import method_named
from cbirbook.retrieval.cache import Cache
from cbirbook.retrieval.method import Distances, Encoder
from cbirbook.retrieval.photos import Photos

_QUERIES_AT_ONCE = 512  # so that memory does not grow with queries × images
_KEPT = 10


@dataclass(frozen=True, repr=False)
class Result:
    """One run.

    Attributes
    ----------
    dataset : Dataset
        With the split that the run's seed drew, if the protocol draws one.
    method : str
    settings : dict
        All of them, defaults included.
    per_query : ndarray of shape (n_queries,)
        Average precision in percent, or the N-S score.
    top : list of ndarray
        Each query's first ten images.
    details : dict
        What the method reports of itself, such as its number of dimensions.
    build_seconds, rank_seconds : float
        Processor time, summed over cores. What came from the cache took none.
    """

    dataset: Dataset
    method: str
    settings: dict[str, Any]
    per_query: np.ndarray
    top: list[np.ndarray]
    details: dict[str, Any]
    build_seconds: float
    rank_seconds: float

    @property
    def score(self) -> float:
        """mAP in percent, or the mean N-S score."""
        return float(np.average(self.per_query, weights=self.dataset.weights))

    def __repr__(self) -> str:
        text = f"{self.method} on {self.dataset.title}: {self.score:.2f} {self.dataset.metric}"
        return f"{text} ({self.details['caveat']})" if "caveat" in self.details else text


def evaluate(
    dataset: Dataset | str | os.PathLike[str], method: str, /, **settings: object
) -> Result:
    """Score a method, as in ``evaluate("demo", "serve", features="lbp", n_words=32)``."""
    encoder = encoder_for(method, settings)
    if not isinstance(dataset, Dataset):
        dataset = datasets.load(dataset)
    return score(dataset, method, encoder, Cache())


def encoder_for(method: str, given: Mapping[str, object]) -> Encoder[Any]:
    """Check a method's name and settings, and fill in the defaults."""
    entry = method_named(method)
    return entry.encoder(entry.settings.parse(given))


def score(dataset: Dataset, method: str, encoder: Encoder[Any], cache: Cache) -> Result:
    """Fit as the encoder's protocol says, and score every query.

    This is the one place where labels reach a method, and it gets only its training photos'.
    """
    dataset = dataset.for_seed(encoder.settings.seed)
    protocol = encoder.protocol(dataset.labels is not None)
    if protocol.use_labels and dataset.labels is None:
        raise ValueError(f"{dataset.title} has no classes, and this run of {method} needs labels")
    photos = Photos((dataset.boxed() if protocol.use_boxes else dataset).photos, cache)
    folds = dataset.folds() if protocol.hold_out else [(np.arange(len(dataset)), dataset.queries)]
    per_query = np.zeros(len(dataset.queries))
    top = [np.zeros(0, int)] * len(dataset.queries)
    build_seconds = rank_seconds = 0.0
    for training, queries in folds:
        began = time.process_time()
        labels = np.asarray(dataset.labels)[training] if protocol.use_labels else None
        rows = encoder.fit_transform(photos, training, labels)
        distances = encoder.distances(rows, photos, dataset.candidates)
        built = time.process_time()
        for number, ranking, points in _answers(dataset, queries, distances):
            per_query[number] = points
            top[number] = ranking[:_KEPT].copy()
        build_seconds += built - began
        rank_seconds += time.process_time() - built
    details = {"dimensions": rows.shape[1]} | encoder.details
    if encoder.takes_labels:
        details["uses_labels"] = protocol.use_labels
    if protocol.use_labels and not protocol.hold_out:
        details["caveat"] = "queries in training"
    settings = encoder.settings.plain()
    return Result(dataset, method, settings, per_query, top, details, build_seconds, rank_seconds)


def _answers(
    dataset: Dataset, queries: np.ndarray, distances: Distances
) -> Iterator[tuple[int, np.ndarray, float]]:
    """For each of these queries: its number among the set's, its ranking and its score."""
    numbers = np.flatnonzero(np.isin(dataset.queries, queries))
    for start in range(0, len(numbers), _QUERIES_AT_ONCE):
        block = numbers[start : start + _QUERIES_AT_ONCE]
        for number, row in zip(block.tolist(), distances(dataset.queries[block]), strict=True):
            ranking = dataset.rank(number, row)
            # A blank query is equally far from everything, and the order of the files is no answer.
            is_blank = not np.isfinite(row).any()
            yield number, ranking, 0.0 if is_blank else dataset.score(number, ranking)
