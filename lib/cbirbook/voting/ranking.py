"""Compare images by their order of classes: equations 5 to 8."""

from typing import Literal

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.distance import cdist
from scipy.stats import rankdata

Ties = Literal["average", "ordinal", "max"]


def class_ranks(votes: ArrayLike, ties: Ties = "average") -> np.ndarray:
    """I: each class's rank by its votes, from 1, for (n_images, n_classes) votes.

    Tied classes share their mean rank, go by their number ("ordinal"), or all take the last ("max").
    """
    table = np.asarray(votes, float)
    if table.ndim != 2 or not np.isfinite(table).all():
        raise ValueError("votes must be finite, with one row per image and one column per class")
    return rankdata(-table, ties, axis=1)


def rank_distance(
    query_votes: ArrayLike,
    database_votes: ArrayLike,
    kind: Literal["g1", "g2", "g3"],
    decay: float = 1.0,
    ties: Ties = "average",
) -> np.ndarray:
    """How differently each query and each database image order the classes.

    g1 sums ``|I_query − I_database|`` over the classes. g2 weights each term by
    ``exp(−decay · I_query)``, and g3 squares the weighted terms.

    Returns
    -------
    ndarray of shape (n_queries, n_database)
    """
    query, database = class_ranks(query_votes, ties), class_ranks(database_votes, ties)
    if query.shape[1] != database.shape[1]:
        raise ValueError(
            f"queries vote on {query.shape[1]} classes, the database on {database.shape[1]}"
        )
    if kind not in ("g1", "g2", "g3") or decay < 0:
        raise ValueError(
            f"kind must be 'g1', 'g2' or 'g3', and decay at least 0; got {kind!r}, {decay}"
        )
    if kind == "g1":
        return cdist(query, database, "cityblock")
    by_class, distances = np.ascontiguousarray(database.T), np.empty((len(query), len(database)))
    for row, ranks in zip(distances, query, strict=True):
        felt = np.flatnonzero(decay * (ranks - ranks.min()) < 50)  # the rest weigh under 1e-21
        terms = np.abs(by_class[felt] - ranks[felt, None]) * np.exp(-decay * ranks[felt, None])
        row[:] = (terms if kind == "g2" else terms**2).sum(axis=0)
    return distances
