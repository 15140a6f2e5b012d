"""SIVAL: a folder per object, and perhaps a box around it in each photo."""

import csv
import math
import re
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from cbirbook.datasets.benchmark import Benchmark, Source, mostly_named
from cbirbook.datasets.dataset import Dataset, RandomHalves, split_at_random
from cbirbook.datasets.subsets import listed
from cbirbook.images import Box, is_image

_STEM = re.compile(r"(?:fluor|sun[a-z]|tung)\d+_[a-z0-9]+_\d+", re.IGNORECASE)
_BOX_COLUMNS = ["image", "x0", "y0", "x1", "y1"]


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
    lines = path.read_text("utf-8-sig", "replace").splitlines()
    table = csv.reader(lines, delimiter=max(",;\t", key="".join(lines[:1]).count))
    rows = [(number, [cell.strip() for cell in row]) for number, row in enumerate(table, 1)]
    rows = [(number, row) for number, row in rows if any(row)]
    header = [name.lower() for name in rows[0][1]] if rows else []
    if not set(_BOX_COLUMNS) <= set(header):
        raise ValueError(f"{path} must be UTF-8 and start with the line {','.join(_BOX_COLUMNS)}")
    boxes: dict[str, Box] = {}
    for number, row in rows[1:]:
        try:
            cells = dict(zip(header, row, strict=True))
            x0, y0, x1, y1 = box = tuple(float(cells[name]) for name in _BOX_COLUMNS[1:])
        except ValueError:
            raise ValueError(f"{path}, line {number}: expected a name and four numbers") from None
        if not (all(map(math.isfinite, box)) and x0 < x1 and y0 < y1):
            raise ValueError(
                f"{path}, line {number}: x0 must be below x1, y0 below y1, and all finite"
            )
        name = cells["image"].replace("\\", "/")
        if boxes.setdefault(name, (x0, y0, x1, y1)) != box:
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
