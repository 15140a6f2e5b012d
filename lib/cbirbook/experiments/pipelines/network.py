"""What a reader would pick today: rank by a pretrained network's vector."""

import numpy as np

from cbirbook.datasets import Dataset
from cbirbook.experiments import cache
from cbirbook.experiments.pipelines import Index, Method
from cbirbook.experiments.settings import settings_of
from cbirbook.features import network
from cbirbook.images import Photo
from cbirbook.metrics import distances_within
from cbirbook.parallel import track


def vector(photo: Photo) -> np.ndarray:
    """One photo's vector, through the cache."""
    name = cache.key(
        network.MODEL, photo.digest, cache.code_version(Photo.__module__, network.__name__)
    )
    return cache.cached(name, lambda: {"row": network.dinov2(photo.read())})["row"]


def _dinov2(dataset: Dataset, seed: int = 0) -> Index:
    """Nothing here is random: `seed` is accepted because every method has one."""
    rows = np.array(
        [vector(photo) for photo in track(dataset.photos, "DINOv2")]
    )  # torch has threads
    return Index(distances_within(rows), {"dimensions": rows.shape[1]})


DINOV2 = Method(_dinov2, settings_of(_dinov2))
