"""Pipelines: a data set and settings in, distances from the queries out."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from cbirbook.datasets import Dataset
from cbirbook.experiments.encoding import Recipe
from cbirbook.experiments.settings import Setting

Distances = Callable[[np.ndarray], np.ndarray]


@dataclass(frozen=True)
class Index:
    """What a pipeline builds from a data set.

    Attributes
    ----------
    distances : callable
        From the image numbers of some queries to their distances from every image.
    details : dict
        Plain facts about the run, which go into its record.
    """

    distances: Distances
    details: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Method:
    """An entry in the table of methods.

    Attributes
    ----------
    build : callable
        ``build(dataset, **settings)`` returns an `Index`.
    settings : dict
    chapter : str
        The chapter that teaches it, or "" for one that only the scoreboard runs.
    recipes : callable
        ``recipes(**settings)`` names the signatures that `build` will ask for, so that a study
        can compute those of many runs together.
    presets : dict
        Other defaults, which the setting ``preset`` picks by name.
    """

    build: Callable[..., Index]
    settings: dict[str, Setting]
    chapter: str = ""
    recipes: Callable[..., Sequence[Recipe]] = lambda **settings: ()
    presets: dict[str, dict[str, Any]] = field(default_factory=dict)


def by_fold(dataset: Dataset, fit: Callable[[np.ndarray], Distances]) -> Distances:
    """Answer each query with the model that `fit` made from the training images of its fold."""
    models = [(held_out, fit(training)) for training, held_out in dataset.folds()]

    def distances(queries: np.ndarray) -> np.ndarray:
        out = np.empty((len(queries), len(dataset)))
        for held_out, model in models:
            if (mine := np.isin(queries, held_out)).any():
                out[mine] = model(queries[mine])
        return out

    return distances
