"""Sets in which test photos of an object rank training photos."""

import itertools
from dataclasses import replace
from pathlib import Path

import numpy as np

from cbirbook.datasets.dataset import Dataset, from_labels
from cbirbook.images import is_image

SPLITS = ("train", "test")


def places(root: Path, files: list[Path]) -> dict[Path, tuple[str, str]]:
    """For each image under a "train" or "test" folder: which, and the folder directly below that."""
    found: dict[Path, tuple[str, str]] = {}
    for path in filter(is_image, files):
        for upper, lower in itertools.pairwise(path.relative_to(root).parts[:-1]):
            if upper.lower() in SPLITS:
                found.setdefault(path, (upper.lower(), lower))
    return found


def is_split(root: Path, files: list[Path]) -> bool:
    """Whether there are both training and test photos."""
    return {side for side, _ in places(root, files).values()} == set(SPLITS)


def split(name: str, paths: list[Path], labels: np.ndarray, trains: np.ndarray) -> Dataset:
    """Test photos rank training photos, and scores are averaged per object."""
    dataset = from_labels(name, paths, labels, ~trains, trains, scoring="step")
    return replace(dataset, per_object=True)
