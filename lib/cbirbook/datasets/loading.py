"""Turn a name or a folder into a data set."""

import os
import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from cbirbook.datasets import instances, objects
from cbirbook.datasets.dataset import Dataset, from_labels
from cbirbook.datasets.demo import demo
from cbirbook.images import find_files, is_image
from cbirbook.locations import data_dir

Loader = Callable[[Path, list[Path]], Dataset]

BENCHMARKS: dict[str, Loader] = {
    "holidays": instances.holidays,
    "ukbench": instances.ukbench,
    "ucid": instances.ucid,
    "sival": objects.sival,
    "sival-scenes": partial(objects.sival, by_scene=True),
    "grocery": objects.grocery,
}


def load(name_or_path: str | os.PathLike[str]) -> Dataset:
    """Load ``"demo"``, a benchmark under ``$CBIRBOOK_DATA``, or a folder.

    A folder's file names tell whether it is one of the benchmarks. Otherwise each subfolder is a
    group, and each image queries the rest. Write ``./holidays`` for a folder of your own that has
    a benchmark's name.
    """
    name = name_or_path.lower() if isinstance(name_or_path, str) else None
    if name == "demo":
        return demo()
    if name is not None and name in BENCHMARKS:
        root = _folder(name)
        if not root.is_dir():
            raise ValueError(
                f"{name} is not in {data_dir()}: run `cbirbook fetch {root.name}`, "
                "or set CBIRBOOK_DATA to the folder that holds it"
            )
        return BENCHMARKS[name](root, _files_with_images(root))
    root = Path(name_or_path).expanduser().resolve()
    if name == "" or not root.is_dir():
        raise ValueError(
            f"{str(name_or_path)!r} is neither a folder nor one of demo, {', '.join(BENCHMARKS)}"
        )
    files = _files_with_images(root)
    return _layout(root, files)(root, files)


def available() -> list[str]:
    """The benchmarks that are on this machine."""
    return [name for name in BENCHMARKS if _folder(name).is_dir()]


def _folder(benchmark: str) -> Path:
    return (data_dir() / benchmark.removesuffix("-scenes")).absolute()


def _files_with_images(root: Path) -> list[Path]:
    files = find_files(root)
    if not any(map(is_image, files)):
        raise ValueError(f"there are no images in {root}")
    return files


def _layout(root: Path, files: list[Path]) -> Loader:
    images = list(filter(is_image, files))

    def mostly(stem: re.Pattern[str]) -> bool:
        return 2 * sum(bool(stem.fullmatch(path.stem)) for path in images) > len(images)

    if mostly(objects.SIVAL_STEM):
        return objects.sival
    if {place[0] for path in images if (place := objects.place_of(path, root))} >= set(
        objects.SPLITS
    ):
        named_as_grocery = any(
            path.stem[:-4] == path.parent.name and re.fullmatch(objects.GROCERY_STEM, path.stem)
            for path in images
        )
        return objects.grocery if named_as_grocery else _own_split
    if any(path.name.lower() == instances.UCID_TRUTH for path in files):
        return instances.ucid
    # Photos sorted into groups are the user's own, even if their names come from a benchmark.
    folders = {path.parent for path in images}
    if len(folders) == 1 or all(
        re.fullmatch(r"jpg[12]?|full|thumbnails", folder.name) for folder in folders
    ):
        if mostly(instances.HOLIDAYS_STEM):
            return instances.holidays
        if mostly(instances.UKBENCH_STEM):
            return instances.ukbench
        if mostly(re.compile(r"ucid\d{5}")):
            return instances.ucid
    return _own_groups


def _own_split(root: Path, files: list[Path]) -> Dataset:
    """Each folder directly below ``train/`` or ``test/`` is an object."""
    places = {
        path: place for path in filter(is_image, files) if (place := objects.place_of(path, root))
    }
    splits, labels = np.array(list(places.values())).T
    if len(set(labels)) < 2:
        raise ValueError(
            f"train/ and test/ in {root} need a subfolder for each of at least two objects"
        )
    dataset = objects.split(root.name, list(places), labels, splits == "train")
    return replace(dataset, remarks=_left_out(files, dataset, root))


def _own_groups(root: Path, files: list[Path]) -> Dataset:
    """Each subfolder is a group. An image directly in `root` is a distractor."""
    paths = list(filter(is_image, files))
    labels = np.array([path.relative_to(root).parts[0] for path in paths])
    grouped = np.array([path.parent != root for path in paths])
    if not grouped.any() or len(set(labels)) < 2:
        raise ValueError(f"{root} needs one subfolder per group of photos, and at least two groups")
    dataset = from_labels(root.name, paths, labels, grouped)
    return replace(dataset, remarks=_left_out(files, dataset, root))


def _left_out(files: list[Path], dataset: Dataset, root: Path) -> tuple[str, ...]:
    others = sorted(set(files) - set(dataset.paths))
    return tuple(
        f"Files left out: {len(others)}, such as {path.relative_to(root)}." for path in others[:1]
    )
