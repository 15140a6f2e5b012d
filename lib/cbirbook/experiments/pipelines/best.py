"""What the book's lessons add up to, with no labels and no pretrained network."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Literal

import numpy as np

from cbirbook.datasets import Dataset
from cbirbook.experiments.encoding import SAMPLE_SIZE, Recipe, encode
from cbirbook.experiments.extraction import keypoints
from cbirbook.experiments.pipelines import Index, Method
from cbirbook.experiments.settings import settings_of
from cbirbook.parallel import parallel_map
from cbirbook.reranking import Sketch, Whitening, count_inliers, rerank
from cbirbook.reranking.geometry import MAX_POINTS
from cbirbook.signatures import SERVE, FisherVector

_ROWS_AT_ONCE = 256


def view_recipes(
    sift_signature: Literal["fisher", "serve"] = "fisher",
    sift_words: int = 256,
    n_words: int = 64,
    sample_size: int = SAMPLE_SIZE,
    seed: int = 0,
    **_others: object,
) -> list[Recipe]:
    """The signature that suits each descriptor."""
    for_sift = FisherVector if sift_signature == "fisher" else SERVE
    return [
        Recipe(for_sift(sift_words), "rootsift", seed, sample_size),
        Recipe(SERVE(n_words), "lcs", seed, sample_size),
        Recipe(SERVE(n_words), "lbp", seed, sample_size),
    ]


def join(views: Sequence[np.ndarray]) -> np.ndarray:
    """Whitened views side by side, so that a product of two rows is the views' mean similarity."""
    return np.hstack(views) / np.float32(np.sqrt(len(views)))


def _best(
    dataset: Dataset,
    n_axes: int = 16,
    balance: bool = True,
    shortlist: int = 30,
    expand: bool = True,
    **settings: object,
) -> Index:
    views = [encode(dataset, recipe) for recipe in view_recipes(**settings)]  # type: ignore[arg-type]
    models = [Whitening(n_axes, balance=balance).fit(view) for view in views]
    rows = np.empty((len(dataset), sum(view.shape[1] for view in views)), np.float32)
    for start in range(0, len(rows), _ROWS_AT_ONCE):
        part = slice(start, start + _ROWS_AT_ONCE)
        rows[part] = join(
            [model.transform(view[part]) for model, view in zip(models, views, strict=True)]
        )
    photos, blank = dataset.photos, np.logical_not(rows.any(axis=1))
    # Only candidates are verified or trusted: on a train/test split, no query helps another.
    unranked = blank | ~np.isin(np.arange(len(rows)), dataset.candidates)
    sketch = lru_cache(2000)(lambda image: Sketch.of(keypoints(photos[image])))

    def distances(queries: np.ndarray) -> np.ndarray:
        similarities = rows[queries] @ rows.T
        similarities[:, unranked] = similarities[blank[queries]] = -np.inf

        def score(place: int) -> np.ndarray:
            query = int(queries[place])
            return rerank(
                similarities[place],
                lambda images: np.array(
                    [count_inliers(sketch(query), sketch(int(i))) for i in images]
                ),
                lambda images: rows @ rows[images].mean(axis=0),
                shortlist,
                expand,
                query,
            )

        return -np.array(list(parallel_map(score, range(len(queries)), "verifying")))

    sketch_bytes = MAX_POINTS * (8 + 128) if shortlist else 0
    return Index(distances, {"dimensions": rows.shape[1], "other_bytes": sketch_bytes})


BEST = Method(_best, settings_of(view_recipes) | settings_of(_best), recipes=view_recipes)
