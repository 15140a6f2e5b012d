"""Folders of links to the benchmarks' photos, for the benchmarks of `index` and `search`."""

import contextlib
import gc
import tracemalloc
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from cbirbook import datasets
from cbirbook.datasets import Dataset
from cbirbook.search import PhotoIndex, blobs
from cbirbook.search.collection import Collection
from cbirbook.search.format2 import open_index

SUBSETS = ["holidays", "ukbench", "ucid", "sival", "grocery"]


def link(paths: Iterable[Path], folder: Path) -> dict[Path, Path]:
    """Fill a folder, in the order of the paths. Return what each link leads to."""
    folder.mkdir(parents=True, exist_ok=True)
    targets = {folder / f"{number:05}{path.suffix}": path for number, path in enumerate(paths)}
    for name, path in targets.items():
        if not name.is_symlink():
            name.symlink_to(path.absolute())
    return targets


def photos_of(names: Iterable[str]) -> list[Path]:
    return [path for name in names for path in datasets.load(name).paths]


def one_query_a_group(data: Dataset) -> dict[int, set[int]]:
    """Each query's other shots. Where every photo is a query, only a group's first is."""
    chosen: dict[int, set[int]] = {}
    taken: set[int] = set()
    for query, matches in zip(data.queries.tolist(), data.matches, strict=True):
        if query not in taken:
            chosen[query] = set(np.setdiff1d(matches, query).tolist())
            taken |= chosen[query]
    return chosen


def sizes(path: Path) -> dict:
    """An index's bytes for a photo, on disk and in memory, and those of its vocabulary."""
    with contextlib.closing(open_index(path)) as stored:
        photos = Collection(stored)
        fixed = sum(map(len, blobs.of_fit(photos.fit).values()))
    tracemalloc.start()
    with PhotoIndex(path) as index:
        gc.collect()
        held, _ = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return {
            "n_images": len(index),
            "disk_kb": round((path.stat().st_size - fixed) / len(index) / 1e3, 1),
            "memory_kb": round((held - fixed) / len(index) / 1e3, 1),
            "vocabulary_mb": round(fixed / 1e6, 1),
        }
