"""LDE with negative voting under three protocols, and SERVE given the same labels."""

from functools import partial
from typing import Any, Literal

import numpy as np
from scipy.sparse.csgraph import connected_components

from cbirbook import features as local_features
from cbirbook import voting
from cbirbook.datasets import Dataset
from cbirbook.datasets.dataset import members
from cbirbook.experiments import cache, extraction
from cbirbook.experiments.encoding import Features, Recipe, concatenate, encode
from cbirbook.experiments.pipelines import Distances, Index, Method, by_fold
from cbirbook.experiments.pipelines import signatures as plain
from cbirbook.experiments.settings import settings_of
from cbirbook.images import Photo
from cbirbook.manifold import neighbour_graph
from cbirbook.metrics import distances_within, unit_rows
from cbirbook.parallel import spread_map
from cbirbook.signatures import SERVE
from cbirbook.voting import ClassVoter, Tally, rank_distance
from cbirbook.voting.ranking import Ties
from cbirbook.voting.tally import Scheme

Protocol = Literal["held-out", "queries-in-training", "no-labels"]

#: On a larger collection each photo keeps only its strongest keypoints, which bounds the memory.
MAX_DESCRIPTORS = 3_000_000

#: The paper's literal setting, with our plainest reading of what it leaves open.
PAPER: dict[str, Any] = {
    "features": "sift",
    "ridge": 0.01,
    "scheme": "half",
    "weight": 1.0,
    "absent": 0.0,
    "standardize": False,
    "ranking": "g2",
}
_VOTER_SETTINGS = settings_of(ClassVoter, skip=["random_state"])


def _lde(
    dataset: Dataset,
    preset: Literal["default", "paper"] = "default",
    protocol: Protocol = "held-out",
    pre_classification: Literal["image", "neighbours"] = "image",
    features: Literal["sift", "rootsift"] = "rootsift",
    own_votes: bool = True,
    scheme: Scheme = "half",
    weight: float = 0.005,
    absent: float = 0.5,
    standardize: bool = True,
    ranking: Literal["g1", "g2", "g3", "peaks"] = "peaks",
    power: float = 4.0,
    decay: float = 1.0,
    ties: Ties = "average",
    seed: int = 0,
    **voter_settings: Any,
) -> Index:
    if dataset.labels is None and protocol == "queries-in-training":
        raise ValueError(f"{dataset.title} has no classes to train the queries with")
    protocol = "no-labels" if dataset.labels is None else protocol
    details = _describe(protocol)

    def fit(training: np.ndarray) -> Distances:
        if dataset.labels is not None and protocol != "no-labels":
            labels = dataset.labels[training]
        else:
            labels = _pre_classify(dataset, training, pre_classification, seed)
        classes = np.unique(labels, return_inverse=True)[1]
        voter = ClassVoter(**voter_settings, random_state=seed)
        tally = count_votes(dataset.photos, training, classes, voter, features, own_votes)
        votes = tally.votes(scheme, weight, absent)
        details["dimensions"] = votes.shape[1]
        if standardize:
            votes = voting.standardize(votes, tally.n_descriptors, training, classes)
        if ranking == "peaks":
            return distances_within(unit_rows(votes.clip(0) ** power))
        return distances_within(votes, partial(rank_distance, kind=ranking, decay=decay, ties=ties))

    everything = np.arange(len(dataset))
    return Index(
        fit(everything) if protocol == "queries-in-training" else by_fold(dataset, fit), details
    )


def _describe(protocol: Protocol) -> dict[str, Any]:
    leak = {"caveat": "queries in training"} if protocol == "queries-in-training" else {}
    return {"uses_labels": protocol != "no-labels"} | leak


def count_votes(
    photos: list[Photo],
    training: np.ndarray,
    classes: np.ndarray,
    voter: ClassVoter,
    features: str = "rootsift",
    own_votes: bool = True,
) -> Tally:
    """Fit on the `training` photos alone, k-means included, and tally every photo. Cached."""

    def describe(photo: Photo) -> np.ndarray:
        descriptors = extraction.keypoints(photo).descriptors[
            : max(1, MAX_DESCRIPTORS // len(photos))
        ]
        return local_features.root(descriptors) if features == "rootsift" else descriptors

    def compute() -> cache.Arrays:
        X = list(spread_map(describe, photos, "SIFT"))
        known = [X[image] for image in training]
        name = cache.key(inputs, voter.n_clusters, voter.random_state)
        voter.fit(
            known, classes, cache.cached(name, lambda: {"at": voter.learn_centres(known)})["at"]
        )
        tally = voter.tally(X)
        if not own_votes:
            for table, corrected in zip(tally, voter.tally(known, classes), strict=True):
                table[training] = corrected
        return tally._asdict()

    code = cache.code_version(__name__)
    inputs = ([photo.digest for photo in photos], training.tolist(), features, code)
    return Tally(
        **cache.cached(cache.key(inputs, classes.tolist(), voter.get_params(), own_votes), compute)
    )


def _pre_classify(dataset: Dataset, training: np.ndarray, how: str, seed: int) -> np.ndarray:
    """Classes without labels: each image alone, or joined to its mutual two nearest by SERVE."""
    if how == "image":
        return training
    graph = neighbour_graph(encode(dataset, Recipe(SERVE(), "rootsift", seed))[training], 2)
    return connected_components(graph.minimum(graph.T) > 0)[1]


def _serve_with_labels(
    dataset: Dataset,
    protocol: Literal["held-out", "queries-in-training"] = "held-out",
    features: Features = "rootsift",
    seed: int = 0,
) -> Index:
    """Each training image's SERVE signature gives way to the mean of its class's."""
    if (labels := dataset.labels) is None:
        raise ValueError(f"{dataset.title} has no classes, and this method needs labels")
    rows = concatenate([encode(dataset, recipe) for recipe in plain.recipes(SERVE, features, seed)])

    def fit(training: np.ndarray) -> Distances:
        pooled = rows.copy()
        for group in members(labels, training).values():
            pooled[group] = unit_rows(rows[group].sum(axis=0))
        return distances_within(pooled)

    distances = by_fold(dataset, fit) if protocol == "held-out" else fit(np.arange(len(dataset)))
    return Index(distances, _describe(protocol) | {"dimensions": rows.shape[1]})


LDE = Method(_lde, settings_of(_lde) | _VOTER_SETTINGS, "voting", presets={"paper": PAPER})
SERVE_WITH_LABELS = Method(_serve_with_labels, settings_of(_serve_with_labels))
