"""Grocery Store: ``train/`` and ``test/`` hold a folder per product. Only packages count."""

import re
from pathlib import Path

import numpy as np

from cbirbook.datasets import splits
from cbirbook.datasets.benchmark import Benchmark, Source
from cbirbook.datasets.dataset import Dataset
from cbirbook.images import is_image

_STEM = re.compile(r"[A-Z]\w*(-\w+)+_\d{3}")  # as in Oatly-Oat-Milk_001


def read(root: Path, files: list[Path]) -> Dataset:
    places = splits.places(root, files)
    paths = [path for path, (_, kind) in places.items() if kind == "Packages"] or list(places)
    labels = np.array([path.parent.name for path in paths])
    trains = np.array([places[path][0] == "train" for path in paths], bool)
    return splits.split("Grocery", paths, labels, trains)


def listed_packages(files: list[Path]) -> int:
    """How many photos of packages Grocery's own ``train.txt`` and ``test.txt`` list."""
    lists = [path for path in files if path.stem in splits.SPLITS and path.suffix == ".txt"]
    return sum(path.read_bytes().count(b"/Packages/") for path in lists)


def recognises(root: Path, files: list[Path]) -> bool:
    return splits.is_split(root, files) and any(
        path.stem[:-4] == path.parent.name and _STEM.fullmatch(path.stem)
        for path in filter(is_image, files)
    )


GROCERY = Benchmark(
    read,
    listed_packages,
    recognises,
    Source(
        ("https://github.com/marcusklasson/GroceryStoreDataset/archive/HEAD.zip",),
        r"((?:train|test)(?:/Packages/.+\.jpg|\.txt))",
        "Clone https://github.com/marcusklasson/GroceryStoreDataset and put its dataset/ folder",
    ),
)
