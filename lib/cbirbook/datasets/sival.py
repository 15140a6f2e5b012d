"""SIVAL: a folder per object, and perhaps a box around it in each photo."""

import re
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from cbirbook.datasets.benchmark import Benchmark, Source, mostly_named
from cbirbook.datasets.dataset import Dataset, RandomHalves, split_at_random
from cbirbook.datasets.spreadsheets import BOX_COLUMNS, read_box, read_rows
from cbirbook.datasets.subsets import listed
from cbirbook.images import Box, is_image

_STEM = re.compile(r"(?:fluor|sun[a-z]|tung)\d+_[a-z0-9]+_\d+", re.IGNORECASE)


def read(root: Path, files: list[Path], by_scene: bool = False) -> Dataset:
    """A random half of each object trains. A run's seed draws it.

    `by_scene` trains on half of the scenes instead, so that no query has a near copy in training.
    """
    paths = list(filter(is_image, files))
    labels = np.array([path.parent.name for path in paths])
    scenes = np.array([path.name.partition("_")[0] for path in paths])
    name = "SIVAL-scenes" if by_scene else "SIVAL"
    dataset = split_at_random(name, paths, labels, RandomHalves(scenes, by_scene))
    box_files = [path for path in files if path.name.lower() == "boxes.csv"]
    if not box_files:
        return replace(dataset, remarks=("There is no boxes.csv, so whole images are used.",))
    are_ours = listed("sival-240").ships("boxes.csv", box_files[0])
    origin = "model-labelled, and " if are_ours else ""
    remark = f"Methods see only the boxes in boxes.csv, which are {origin}not the paper's own."
    return replace(
        dataset, boxes=_read_boxes(box_files[0], paths), use_boxes=True, remarks=(remark,)
    )


def _read_boxes(path: Path, images: list[Path]) -> list[Box]:
    boxes: dict[str, Box] = {}
    for number, row in read_rows(path, ["image", *BOX_COLUMNS]):
        try:
            box = read_box([row[column] for column in BOX_COLUMNS])
        except ValueError as error:
            raise ValueError(f"{path}, line {number}: {error}") from None
        name = row["image"].replace("\\", "/")
        if boxes.setdefault(name, box) != box:
            raise ValueError(f"{path}, line {number}: a second box for {name}")
    names = [f"{image.parent.name}/{image.name}" for image in images]
    if missing := [name for name in names if name not in boxes]:
        raise ValueError(f"{path} has no box for {missing[0]} ({len(missing)} missing in all)")
    return [boxes[name] for name in names]


SIVAL = Benchmark(
    read,
    full_size=1500,
    recognises=lambda root, files: mostly_named(files, _STEM),
    source=Source(
        (),
        r"([^/]+/[^/]+\.jpg)",
        "Get SIVAL from https://www.cs.wustl.edu/~sg/accio/SIVAL.html and put one folder per object",
    ),
    subsets=(240,),
)
SIVAL_SCENES = Benchmark(
    partial(read, by_scene=True), SIVAL.full_size, folder="sival", subsets=SIVAL.subsets
)
