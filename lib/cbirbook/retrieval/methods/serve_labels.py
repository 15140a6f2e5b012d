"""`serve-labels`: SERVE, given the labels that `lde` has."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from cbirbook.datasets.dataset import members
from cbirbook.metrics import unit_rows
from cbirbook.retrieval.method import Encoder, Method, Protocol
from cbirbook.retrieval.multiview import FEATURES_MEANING, Features, features_in
from cbirbook.retrieval.photos import Photos
from cbirbook.retrieval.settings import Settings, fitting
from cbirbook.retrieval.views import Recipe, concatenate, signatures
from cbirbook.signatures import SERVE


@dataclass(frozen=True)
class LabelledSettings(Settings):
    protocol: Literal["held-out", "queries-in-training"] = fitting(
        "held-out", "whether the queries' labels are used"
    )
    features: Features = fitting("rootsift", FEATURES_MEANING)


class ClassMeans(Encoder[LabelledSettings]):
    """Each training image's SERVE signature gives way to the mean of its class's."""

    takes_labels = True

    def protocol(self, has_labels: bool) -> Protocol:
        return Protocol(hold_out=self.settings.protocol == "held-out", use_labels=True)

    def recipes(self) -> list[Recipe]:
        features = features_in(self.settings.features)
        return [Recipe(SERVE(), feature, self.settings.seed) for feature in features]

    def fit_transform(
        self, photos: Photos, training: np.ndarray, labels: np.ndarray | None
    ) -> np.ndarray:
        rows = concatenate([signatures(photos, recipe) for recipe in self.recipes()])
        for places in members(np.asarray(labels)).values():
            group = training[places]
            rows[group] = unit_rows(rows[group].sum(axis=0))
        return rows


SERVE_WITH_LABELS = Method("SERVE with labels", LabelledSettings, ClassMeans)
