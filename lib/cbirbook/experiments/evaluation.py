"""Run a method on a data set, and score it under that set's protocol."""

import os
import time
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from cbirbook import datasets
from cbirbook.datasets import Dataset
from cbirbook.experiments.methods import METHODS, method_named
from cbirbook.experiments.result import DEPTH, Result
from cbirbook.retrieval.cache import Cache
from cbirbook.retrieval.method import Distances, Encoder
from cbirbook.retrieval.methods.cosine import COSINE
from cbirbook.retrieval.photos import Photos
from cbirbook.retrieval.vectors import Source, Vectors, match

# So that memory does not grow with queries × images.
_QUERIES_AT_ONCE = 512
_DISTANCES_AT_ONCE = 1 << 24


class _Answer(NamedTuple):
    """One query's part of a `Result`."""

    points: float
    ranking: np.ndarray
    matches: np.ndarray
    ranks: np.ndarray
    is_blank: bool


def evaluate(
    dataset: Dataset | str | os.PathLike[str],
    method: str | None = None,
    /,
    *,
    vectors: Source | None = None,
    **settings: object,
) -> Result:
    """Score a method, as in ``evaluate("demo", "serve", features="lbp", n_words=32)``.

    Parameters
    ----------
    dataset : Dataset, str or path-like
    method : str, optional
        Without one, the `vectors` are ranked by their cosine.
    vectors : path-like or (names, array), optional
        Your own, one for each photo: an ``.npz`` file with ``names`` and ``vectors``, or the two.
    **settings
        The method's.
    """
    encoder = encoder_for(method, settings, has_vectors=vectors is not None)
    if not isinstance(dataset, Dataset):
        dataset = datasets.load(dataset)
    if vectors is None:
        return score(dataset, str(method), encoder, Cache())
    matched = match(vectors, dataset)
    return score(dataset, method or matched.title, encoder, Cache(), matched)


def encoder_for(
    method: str | None, given: Mapping[str, object], has_vectors: bool = False
) -> Encoder[Any]:
    """Check a method's name and settings, and fill in the defaults."""
    if method is None and not has_vectors:
        raise ValueError("name a method, or give vectors of your own")
    if not isinstance(method, str | None):
        raise ValueError("a method is given by its name, and your own vectors as vectors=")
    entry = COSINE if method is None else method_named(method)
    encoder = entry.encoder(entry.settings.parse(given))
    if has_vectors and not encoder.takes_vectors:
        able = [name for name, m in METHODS.items() if m.encoder(m.settings()).takes_vectors]
        raise ValueError(f"{method} needs photos. Vectors can be fed to {', '.join(able)}")
    if has_vectors and (idle := [name for name in encoder.replaced_by_vectors if name in given]):
        raise ValueError(f"{idle[0]} would do nothing, as the vectors take the signatures' place")
    return encoder


def score(
    dataset: Dataset,
    method: str,
    encoder: Encoder[Any],
    cache: Cache,
    vectors: Vectors | None = None,
) -> Result:
    """Fit as the encoder's protocol says, and score every query.

    This is the one place where labels reach a method, and it gets only its training photos'.
    """
    dataset = dataset.for_seed(encoder.settings.seed)
    protocol = encoder.protocol(dataset.labels is not None)
    if protocol.use_labels and dataset.labels is None:
        raise ValueError(f"{dataset.title} has no classes, and this run of {method} needs labels")
    photos = Photos((dataset.boxed() if protocol.use_boxes else dataset).photos, cache)
    folds = dataset.folds() if protocol.hold_out else [(np.arange(len(dataset)), dataset.queries)]
    answers: dict[int, _Answer] = {}
    build_seconds = rank_seconds = 0.0
    for training, queries in folds:
        began = time.process_time()
        if vectors is None:
            labels = np.asarray(dataset.labels)[training] if protocol.use_labels else None
            rows = encoder.fit_transform(photos, training, labels)
        else:
            rows = encoder.fit_transform_vectors(vectors.rows, training, cache)
        distances = encoder.distances(rows, photos, dataset.candidates)
        built = time.process_time()
        answers.update(_answers(dataset, queries, distances))
        build_seconds += built - began
        rank_seconds += time.process_time() - built
    settings = encoder.settings.plain()
    details = {"dimensions": rows.shape[1]} | encoder.details
    if encoder.takes_labels:
        details["uses_labels"] = protocol.use_labels
    if protocol.use_labels and not protocol.hold_out:
        details["caveat"] = "queries in training"
    if vectors is not None:
        details["vectors"] = vectors.title
        for name in encoder.replaced_by_vectors:
            del settings[name]
        if vectors.lacks_crops:
            details["caveat"] = "queries not cropped"
    in_order = [answers[number] for number in range(len(dataset.queries))]
    return Result(
        dataset,
        method,
        settings,
        per_query=np.array([answer.points for answer in in_order]),
        rankings=[answer.ranking for answer in in_order],
        matches=[answer.matches for answer in in_order],
        ranks=[answer.ranks for answer in in_order],
        is_blank=np.array([answer.is_blank for answer in in_order]),
        details=details,
        build_seconds=build_seconds,
        rank_seconds=rank_seconds,
    )


def _answers(
    dataset: Dataset, queries: np.ndarray, distances: Distances
) -> Iterator[tuple[int, _Answer]]:
    """For each of these queries: its number among the set's, and its answer."""
    numbers = np.flatnonzero(np.isin(dataset.queries, queries))
    step = int(np.clip(_DISTANCES_AT_ONCE // len(dataset), 1, _QUERIES_AT_ONCE))
    for start in range(0, len(numbers), step):
        block = numbers[start : start + step]
        for number, row in zip(block.tolist(), distances(dataset.queries[block]), strict=True):
            yield number, _answer(dataset, number, row)


def _answer(dataset: Dataset, number: int, distances: np.ndarray) -> _Answer:
    ranking = dataset.rank(number, distances)
    places = np.flatnonzero(np.isin(ranking, dataset.matches[number]))
    # A blank query is equally far from everything, and the order of the files is no answer.
    is_blank = not np.isfinite(distances).any()
    points = 0.0 if is_blank else dataset.score(number, ranking)
    first, matches, ranks = (
        a.astype(np.int32) for a in (ranking[:DEPTH], ranking[places], places + 1)
    )
    return _Answer(points, first, matches, ranks, is_blank)
