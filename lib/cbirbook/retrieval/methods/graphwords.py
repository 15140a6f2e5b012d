"""`graphwords`: rank by the distance between histograms of graph words."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from cbirbook.features import Keypoints, sift, surf
from cbirbook.graphwords import GraphWords, histogram_distance
from cbirbook.graphwords.clustering import Linkage
from cbirbook.graphwords.histograms import Distance
from cbirbook.metrics import distances_within
from cbirbook.retrieval.method import Distances, Encoder, Method, Protocol
from cbirbook.retrieval.own import DESCRIPTORS, code_of
from cbirbook.retrieval.photos import Detector, Photos, Picture
from cbirbook.retrieval.settings import (
    Count,
    NonNegative,
    Positive,
    Registered,
    Settings,
    Whole,
    fitting,
    querying,
)

#: The dictionary sizes of the paper's Fig. 4.
SIZES = (50, 100, 200, 500, 1000, 2000, 5000)

_DETECTORS: dict[str, Detector] = {"surf": surf, "sift": sift}

Nodes = Annotated[int, Field(ge=1, le=30)]
PlacedFeature = Annotated[str, Registered(lambda: [*_DETECTORS, *DESCRIPTORS])]


@dataclass(frozen=True)
class GraphWordsSettings(Settings):
    features: PlacedFeature = fitting("surf", "the keypoints and their descriptors")
    layers: Annotated[tuple[Nodes, ...], Field(min_length=1)] = fitting(
        (1, 4, 7, 10),
        "the nodes in each layer; a repeated one is learnt on a third of `max_graphs`",
    )
    n_words: Count = fitting(500, "words in each layer's dictionary")
    n_seeds: Count = fitting(300, "graphs in each photo, around its strongest keypoints")
    n_medians: Count = fitting(500, "medians kept of each object in the first pass")
    max_graphs: Count = fitting(9000, "an object with more graphs than this is sampled")
    linkage: Linkage = fitting("complete", "how clusters of graphs are merged")
    alpha: NonNegative = fitting(1e-4, "α, the kernel's weight for the edges")
    beta: Positive = fitting(0.1, "β, the kernel's width")
    n_iter: Whole = fitting(2, "the kernel's iterations")
    plain_points: bool = fitting(True, "compare single points by their distance, not by the kernel")
    edges: Literal["delaunay", "shuffled"] = fitting("delaunay", "`shuffled` edges are a control")
    points_of: Nodes = fitting(
        1, "single points are all those that graphs of this many nodes use; 1 is the seeds"
    )
    k_means: bool = fitting(False, "learn the words of single points by k-means, as is usual")
    use_labels: bool = fitting(
        True, "make the first pass by object, with the queries held out, and not by random batches"
    )
    all_sizes: bool = fitting(False, "also cache the paper's other dictionary sizes, from one pass")
    distance: Distance = querying("l1", "the distance between histograms")
    normalize: bool = querying(True, "make each layer's histogram sum to 1")

    def __post_init__(self) -> None:
        if self.k_means and set(self.layers) != {1}:
            raise ValueError("graphs have no mean, so k_means=true needs layers=1")


class NestedWords(Encoder[GraphWordsSettings]):
    takes_labels = True

    def protocol(self, has_labels: bool) -> Protocol:
        use_labels = has_labels and self.settings.use_labels
        return Protocol(hold_out=use_labels, use_labels=use_labels, use_boxes=True)

    def detector(self) -> Detector | None:
        return _DETECTORS.get(self.settings.features)

    def fit_transform(
        self, photos: Photos, training: np.ndarray, labels: np.ndarray | None
    ) -> np.ndarray:
        settings = self.settings
        histograms = []
        for place in range(len(settings.layers)):
            model = self._model(place)
            counts = _counts(photos, training, labels, model, settings.features, settings.all_sizes)
            histogram = counts.astype(np.float32)
            if settings.normalize:
                histogram /= histogram.sum(axis=1, keepdims=True).clip(1)
            histograms.append(histogram)
        return np.hstack(histograms)

    def distances(self, rows: np.ndarray, photos: Photos, candidates: np.ndarray) -> Distances:
        return distances_within(rows, partial(histogram_distance, kind=self.settings.distance))

    def _model(self, place: int) -> GraphWords:
        """One layer's. It is fitted alone, so that runs with other layers can share it."""
        settings = self.settings
        size = settings.layers[place]
        repeats = settings.layers[:place].count(size)
        model = GraphWords(**settings.taken_by(GraphWords))
        model.set_params(layers=[size], random_state=settings.seed + 1000 * repeats)
        if size > 1:  # so that it is one entry of the cache, whichever points lie below it
            model.set_params(points_of=1)
        if repeats:  # a copy would be the same, so it sees a sample
            model.set_params(max_graphs=settings.max_graphs // 3)
        return model


class _Detected(Sequence[Keypoints]):
    """Each photo's keypoints, read from the cache when they are needed."""

    def __init__(self, photos: Photos, feature: str) -> None:
        self.photos = photos
        self.feature = feature

    def __len__(self) -> int:
        return len(self.photos)

    def __getitem__(self, number: int) -> Keypoints:  # type: ignore[override]
        return _keypoints(self.photos[number], self.feature)


def _keypoints(picture: Picture, feature: str) -> Keypoints:
    if feature in _DETECTORS:
        return picture.keypoints(_DETECTORS[feature])
    found = picture.describe_by(feature)
    if not isinstance(found, Keypoints):
        raise ValueError(f"graphs need the descriptors' places, so {feature} must give Keypoints")
    return found


def _counts(
    photos: Photos,
    training: np.ndarray,
    labels: np.ndarray | None,
    model: GraphWords,
    feature: str,
    all_sizes: bool,
) -> np.ndarray:
    """Every photo's counts in one layer. With `all_sizes`, those of `SIZES` are cached on the way."""
    classes = None if labels is None else np.unique(labels, return_inverse=True)[1]
    inputs = [photos.digests, training, classes, feature]

    def key(n_words: int) -> str | None:
        parameters = model.get_params() | {"n_words": n_words}
        return photos.cache.key("counts", [_counts, *code_of(feature)], inputs, parameters)

    if (entry := photos.cache.load(key(model.n_words))) is not None:
        return entry["counts"]
    for _ in photos.map(lambda picture: len(_keypoints(picture, feature)), "keypoints"):
        pass  # on all cores, before the first pass asks for them one by one
    model.fit(_Detected(photos.take(training), feature), labels, SIZES if all_sizes else ())
    counts = model.counts(_Detected(photos, feature))
    for n_words, table in counts.items():
        photos.cache.store(key(n_words), {"counts": table[:, 0]})
    return counts[model.n_words][:, 0]


GRAPH_WORDS = Method("graph words", GraphWordsSettings, NestedWords, chapter="graphwords")
