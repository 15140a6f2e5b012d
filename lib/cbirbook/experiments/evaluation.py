"""Run a method on a data set, and score it under that set's protocol."""

import os
import time
from dataclasses import dataclass
from typing import Any

import numpy as np

from cbirbook import datasets
from cbirbook.datasets import Dataset
from cbirbook.experiments.methods import METHODS
from cbirbook.experiments.settings import resolve, unknown

_QUERIES_AT_ONCE = 512  # so that memory does not grow with queries × images
_KEPT = 10


@dataclass(frozen=True, repr=False)
class Result:
    """One run.

    Attributes
    ----------
    dataset : Dataset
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


def settings_for(method: str, given: dict[str, object]) -> dict[str, Any]:
    """Check a method's name and settings, and fill in the defaults."""
    if method not in METHODS:
        raise unknown("method", method, METHODS)
    preset = METHODS[method].presets.get(str(given.get("preset")), {})
    return resolve(METHODS[method].settings, preset | given)


def evaluate(
    dataset: Dataset | str | os.PathLike[str], method: str, /, **settings: object
) -> Result:
    """Score a method, as in ``evaluate("demo", "serve", features="lbp", n_words=32)``."""
    checked = settings_for(method, settings)
    if not isinstance(dataset, Dataset):
        dataset = datasets.load(dataset)
    began = time.process_time()
    index = METHODS[method].build(dataset, **checked)
    built = time.process_time()
    scores, top = [], []
    for start in range(0, len(dataset.queries), _QUERIES_AT_ONCE):
        block = index.distances(dataset.queries[start : start + _QUERIES_AT_ONCE])
        for number, distances in enumerate(block, start):
            ranking = dataset.rank(number, distances)
            # A blank query is equally far from everything, and the order of the files is no answer.
            scores.append(dataset.score(number, ranking) if np.isfinite(distances).any() else 0.0)
            top.append(ranking[:_KEPT].copy())
    seconds = built - began, time.process_time() - built
    return Result(dataset, method, checked, np.array(scores), top, index.details, *seconds)
