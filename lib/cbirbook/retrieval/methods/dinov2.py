"""`dinov2`: what a reader would pick today, a pretrained network's one vector for a photo."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field

from cbirbook.features.network import MAX_PATCHES, N_PATCHES, Sizing
from cbirbook.metrics import distances_within
from cbirbook.retrieval import views
from cbirbook.retrieval.fused import AXES_MEANING, SHORTLIST_MEANING, Fused, FusedSettings
from cbirbook.retrieval.method import Distances, Method
from cbirbook.retrieval.photos import CLASS_TOKEN, Photos, Picture
from cbirbook.retrieval.ranking import Ranker
from cbirbook.retrieval.settings import Whole, fitting, querying
from cbirbook.retrieval.views import Recipe, TokenView
from cbirbook.signatures import SERVE


@dataclass(frozen=True)
class Dinov2Settings(FusedSettings):
    FORMERLY: ClassVar[Mapping[str, object]] = {
        "n_patches": 256,
        "keep_shape": False,
        "whiten": False,
        "trim": False,
    }

    n_axes: Whole = fitting(64, AXES_MEANING)
    shortlist: Whole = querying(0, f"{SHORTLIST_MEANING} on SIFT's keypoints")
    n_patches: Annotated[int, Field(ge=1, le=MAX_PATCHES)] = fitting(
        N_PATCHES, "a photo is scaled to about so many patches of 14 × 14 pixels"
    )
    keep_shape: bool = fitting(True, "or else a photo is squashed into a square")
    whiten: bool = fitting(True, "or else rank by the tokens' cosine, with none of `best`'s steps")

    def __post_init__(self) -> None:
        if self.shortlist and not self.whiten:
            raise ValueError("a shortlist needs whiten=true, as inliers add to whitened scores")


class Dinov2(Fused[Dinov2Settings]):
    """With ``whiten=false`` it learns nothing, and so has no views."""

    def recipes(self) -> list[Recipe]:
        return [Recipe(SERVE(), CLASS_TOKEN, sizing=self._sizing())]  # the signature goes unused

    def fit_encode(self, photos: Photos) -> dict[Path, np.ndarray]:
        return super().fit_encode(photos) if self.settings.whiten else {}

    def encode(self, picture: Picture) -> np.ndarray:
        if self.settings.whiten:
            return super().encode(picture)
        return TokenView(*self._sizing()).descriptors(self.shown(picture))[0]

    def fit_transform(self, photos: Photos, training: np.ndarray, labels: object) -> np.ndarray:
        if self.settings.whiten:
            return super().fit_transform(photos, training, labels)
        return views.signatures(self.all_shown(photos), self.recipes()[0])

    def ranker(self) -> Ranker | None:
        return super().ranker() if self.settings.whiten else None

    def distances(self, rows: np.ndarray, photos: Photos, candidates: np.ndarray) -> Distances:
        if self.settings.whiten:
            return super().distances(rows, photos, candidates)
        return distances_within(rows)

    def _sizing(self) -> Sizing:
        return Sizing(self.settings.n_patches, self.settings.keep_shape)


DINOV2 = Method("DINOv2", Dinov2Settings, Dinov2, needs="transformers")
