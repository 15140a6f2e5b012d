"""Rank by the Euclidean distance between signatures."""

from dataclasses import replace
from functools import partial
from typing import Any

from cbirbook.datasets import Dataset
from cbirbook.experiments.encoding import (
    FEATURES,
    SAMPLE_SIZE,
    Features,
    Recipe,
    concatenate,
    encode,
)
from cbirbook.experiments.pipelines import Index, Method
from cbirbook.experiments.settings import settings_of
from cbirbook.metrics import distances_within
from cbirbook.signatures import SERVE, VLAD, BoVW, FisherVector, Signature
from cbirbook.signatures.base import ResidualSignature

#: The four that the SERVE paper compares.
SIGNATURES = {"bovw": BoVW, "vlad": VLAD, "fisher": FisherVector, "serve": SERVE}


def recipes(
    kind: type[Signature],
    features: Features = "rootsift",
    seed: int = 0,
    sample_size: int = SAMPLE_SIZE,
    vocabulary: str = "",
    adapt: bool = False,
    **parameters: Any,
) -> list[Recipe]:
    """One recipe for each view that `features` names."""
    return [
        Recipe(kind(**parameters), feature, seed, sample_size, vocabulary, adapt)
        for feature in FEATURES
        if features in (feature, "all")
    ]


def signature_method(kind: type[Signature], **defaults: object) -> Method:
    """The method that ranks by this signature. Its parameters become settings."""

    def build(dataset: Dataset, **settings: Any) -> Index:
        rows = concatenate([encode(dataset, recipe) for recipe in recipes(kind, **settings)])
        return Index(distances_within(rows), {"dimensions": rows.shape[1]})

    settings = settings_of(recipes, skip=[] if issubclass(kind, ResidualSignature) else ["adapt"])
    settings |= settings_of(kind, skip=["random_state"])
    settings |= {name: replace(settings[name], default=value) for name, value in defaults.items()}
    return Method(build, settings, "serve", partial(recipes, kind))
