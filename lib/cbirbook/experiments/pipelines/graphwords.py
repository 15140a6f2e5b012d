"""Rank by the distance between histograms of graph words."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Literal

import numpy as np

from cbirbook import features as local_features
from cbirbook.datasets import Dataset
from cbirbook.experiments import cache, extraction
from cbirbook.experiments.pipelines import Distances, Index, Method, by_fold
from cbirbook.experiments.settings import settings_of
from cbirbook.features import Keypoints
from cbirbook.graphwords import GraphWords, histogram_distance
from cbirbook.graphwords.histograms import Distance
from cbirbook.images import Photo
from cbirbook.metrics import distances_within
from cbirbook.parallel import spread_map

#: The dictionary sizes of the paper's Fig. 4.
SIZES = (50, 100, 200, 500, 1000, 2000, 5000)


class _Detected(Sequence[Keypoints]):
    """Each photo's keypoints, read from the cache when they are needed."""

    def __init__(self, photos: list[Photo], detector: Callable[[np.ndarray], Keypoints]) -> None:
        self.photos, self.detector = photos, detector

    def __len__(self) -> int:
        return len(self.photos)

    def __getitem__(self, number: int) -> Keypoints:  # type: ignore[override]
        return extraction.keypoints(self.photos[number], self.detector)


def _graph_words(
    dataset: Dataset,
    features: Literal["surf", "sift"] = "surf",
    layers: str = "1+4+7+10",
    distance: Distance = "l1",
    normalize: bool = True,
    use_labels: bool = True,
    all_sizes: bool = False,
    seed: int = 0,
    **settings: Any,
) -> Index:
    if not all(part.isdecimal() and 1 <= int(part) <= 30 for part in layers.split("+")):
        raise ValueError(
            f"layers must be graph sizes from 1 to 30, joined as in 1+4+7+10, not {layers!r}"
        )
    sizes, n_words = [int(part) for part in layers.split("+")], settings["n_words"]
    photos, labels = dataset.boxed().photos, dataset.labels if use_labels else None

    def fit(training: np.ndarray) -> Distances:
        histograms = []
        for place, size in enumerate(sizes):
            model = GraphWords(**settings, layers=[size], random_state=seed)
            if repeats := sizes[:place].count(
                size
            ):  # a copy would be the same, so it sees a sample
                model.set_params(
                    random_state=seed + 1000 * repeats, max_graphs=model.max_graphs // 3
                )
            known = None if labels is None else labels[training]
            counts = _counts(photos, training, known, model, features, all_sizes).astype(np.float32)
            histograms.append(
                counts / counts.sum(axis=1, keepdims=True).clip(1) if normalize else counts
            )
        return distances_within(np.hstack(histograms), partial(histogram_distance, kind=distance))

    distances = fit(np.arange(len(dataset))) if labels is None else by_fold(dataset, fit)
    return Index(distances, {"dimensions": len(sizes) * n_words, "uses_labels": labels is not None})


def _counts(
    photos: list[Photo],
    training: np.ndarray,
    labels: np.ndarray | None,
    model: GraphWords,
    features: str,
    all_sizes: bool,
) -> np.ndarray:
    """Every photo's counts in one layer. With `all_sizes`, those of `SIZES` are cached on the way."""
    code = cache.code_version(__name__)
    classes = None if labels is None else np.unique(labels, return_inverse=True)[1].tolist()
    inputs = ([photo.digest for photo in photos], training.tolist(), classes, features, code)

    def name(size: int) -> str:
        return cache.key(inputs, model.get_params() | {"n_words": size})

    if (entry := cache.load(name(model.n_words))) is not None:
        return entry["counts"]
    detector = getattr(local_features, features)
    everyone = _Detected(photos, detector)
    for _ in spread_map(everyone.__getitem__, range(len(photos)), features.upper()):
        pass  # on all cores, before the first pass asks for them one by one
    model.fit(
        _Detected([photos[i] for i in training], detector), labels, SIZES if all_sizes else ()
    )
    counts = model.counts(everyone)
    for size, table in counts.items():
        cache.store(name(size), {"counts": table[:, 0]})
    return counts[model.n_words][:, 0]


GRAPH_WORDS = Method(
    _graph_words,
    settings_of(_graph_words) | settings_of(GraphWords, skip=["layers", "random_state"]),
    "graphwords",
)
