"""Training and query time of negative voting: ``python -m benchmarks.voting``."""

import time

import numpy as np

from benchmarks.measure import isolated
from cbirbook import datasets
from cbirbook.experiments import records
from cbirbook.experiments.timing import interleaved
from cbirbook.retrieval.photos import Picture
from cbirbook.vocabulary import nearest_words
from cbirbook.voting import ClassVoter, rank_distance
from cbirbook.voting.lde import lde_axes
from tests.oracles.lde import literal_axes


def training_set(every: int) -> tuple[list[np.ndarray], np.ndarray]:
    data = datasets.load("holidays")
    training = data.folds()[0][0][::every]
    found = [Picture(data.photos[image]).keypoints().descriptors for image in training]
    return found, data.labels[training]


def train_and_query(every: int) -> dict:
    X, y = training_set(every)
    voter = ClassVoter(random_state=0)
    centres = voter.learn_centres(X)
    start = time.perf_counter()
    voter.fit(X, y, centres)
    fit_seconds = time.perf_counter() - start
    database = voter.tally(X).votes()

    def query() -> np.ndarray:
        return rank_distance(voter.tally(X[:1]).votes(), database, "g2")

    return {
        "n_descriptors": sum(map(len, X)),
        "fit_seconds": round(fit_seconds, 2),
        "query_ms": round(1e3 * np.median(interleaved({"query": query}, 9)["query"]), 1),
    }


def one_cluster() -> list[dict]:
    """One cluster of median size, against the equations written with dense matrices."""
    X, y = training_set(1)
    pooled, classes = np.concatenate(X), np.repeat(y, [len(x) for x in X])
    words = nearest_words(pooled, ClassVoter(random_state=0).learn_centres(X))
    mine = words == np.argsort(np.bincount(words))[975 // 2]
    points, labels = pooled[mine], classes[mine]
    rivals = {
        "cbirbook": lambda: lde_axes(points, labels, 60, 4, 3.0),
        "literal": lambda: literal_axes(points, labels, 60, 4, 3.0),
    }
    return [
        {"name": name, "n_descriptors": len(points), "ms": round(1e3 * np.median(seconds), 2)}
        for name, seconds in interleaved(rivals, 15).items()
    ]


if __name__ == "__main__":
    print(records.write("benchmarks", "lde", one_cluster()).read_text())
    rows = [isolated(train_and_query, every, cold=False) for every in (10, 1)]
    print(records.write("benchmarks", "voting", rows).read_text())
