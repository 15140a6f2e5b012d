"""Turn a name or a folder into a data set."""

import os
from dataclasses import replace
from pathlib import Path

import numpy as np

from cbirbook.datasets import splits
from cbirbook.datasets.dataset import Dataset, from_labels
from cbirbook.datasets.demo import demo
from cbirbook.datasets.table import BENCHMARKS
from cbirbook.images import find_files, is_image
from cbirbook.locations import data_dir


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
        return BENCHMARKS[name].load(root, _files_with_images(root))
    root = Path(name_or_path).expanduser().resolve()
    if name == "" or not root.is_dir():
        raise ValueError(
            f"{str(name_or_path)!r} is neither a folder nor one of demo, {', '.join(BENCHMARKS)}"
        )
    files = _files_with_images(root)
    for benchmark in BENCHMARKS.values():
        if benchmark.recognises(root, files):
            return benchmark.load(root, files)
    return _own_split(root, files) if splits.is_split(root, files) else _own_groups(root, files)


def available() -> list[str]:
    """The benchmarks that are on this machine."""
    return [name for name in BENCHMARKS if _folder(name).is_dir()]


def _folder(name: str) -> Path:
    return (data_dir() / (BENCHMARKS[name].folder or name)).absolute()


def _files_with_images(root: Path) -> list[Path]:
    files = find_files(root)
    if not any(map(is_image, files)):
        raise ValueError(f"there are no images in {root}")
    return files


def _own_split(root: Path, files: list[Path]) -> Dataset:
    """Each folder directly below ``train/`` or ``test/`` is an object."""
    places = splits.places(root, files)
    sides, labels = np.array(list(places.values())).T
    if len(set(labels)) < 2:
        raise ValueError(
            f"train/ and test/ in {root} need a subfolder for each of at least two objects"
        )
    dataset = splits.split(root.name, list(places), labels, sides == "train")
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
