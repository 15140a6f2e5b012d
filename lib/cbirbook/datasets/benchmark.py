"""What cbirbook knows of a benchmark, and the helpers with which each one's file says it."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from cbirbook.datasets.dataset import Dataset
from cbirbook.images import is_image


@dataclass(frozen=True)
class Source:
    """Where a benchmark comes from. The group in `keep` is a kept file's path once unpacked.

    `ground_truth` is a file that the archive may lack, and that our subset's list has.
    """

    urls: tuple[str, ...]
    keep: str
    by_hand: str
    ground_truth: str = ""


@dataclass(frozen=True)
class Benchmark:
    """An entry in the table of data sets.

    Attributes
    ----------
    read : callable
        From a folder and the files below it to a `Dataset`.
    full_size : int or callable
        The number of images as published, or a function that tells it from the files, and gives 0
        if they do not say.
    recognises : callable
        From any folder and its files to whether they are named as this benchmark's are.
    source : Source, optional
        Without one, `fetch` does not offer it.
    folder : str
        Its folder under ``$CBIRBOOK_DATA``, if that is not its name.
    subsets : tuple of int
        The sizes of the subsets that ``data/subsets`` lists. The records are of the first.
    """

    read: Callable[[Path, list[Path]], Dataset]
    full_size: int | Callable[[list[Path]], int]
    recognises: Callable[[Path, list[Path]], bool] = lambda root, files: False
    source: Source | None = None
    folder: str = ""
    subsets: tuple[int, ...] = ()

    def size_in_full(self, files: list[Path]) -> int:
        return self.full_size(files) if callable(self.full_size) else self.full_size

    def load(self, root: Path, files: list[Path]) -> Dataset:
        """`read`, marked as a part unless all the published images are there."""
        dataset = self.read(root, files)
        is_whole = 0 < self.size_in_full(files) <= len(dataset)
        return replace(dataset, is_part=not is_whole, folder=root)


def mostly_named(files: list[Path], stem: re.Pattern[str]) -> bool:
    """Whether more than half of the images have such a name."""
    images = list(filter(is_image, files))
    return 2 * sum(bool(stem.fullmatch(path.stem)) for path in images) > len(images)


def as_downloaded(files: list[Path]) -> bool:
    """Photos sorted into groups are the user's own, even if their names come from a benchmark."""
    folders = {path.parent for path in filter(is_image, files)}
    publishers = re.compile(r"jpg[12]?|full|thumbnails")
    return len(folders) == 1 or all(publishers.fullmatch(folder.name) for folder in folders)


def numbered(
    files: list[Path], stem: re.Pattern[str], example: str
) -> tuple[list[Path], np.ndarray]:
    """The images in the order of the numbers in their names, and those numbers."""
    by_number: dict[int, Path] = {}
    for path in filter(is_image, files):
        if not (match := stem.fullmatch(path.stem)):
            raise ValueError(
                f"{path} does not belong to this benchmark, whose names are like {example}"
            )
        if (twin := by_number.setdefault(int(match[1]), path)) != path:
            raise ValueError(f"{twin} and {path} have the same number: keep one")
    numbers = sorted(by_number)
    return [by_number[number] for number in numbers], np.array(numbers, int)
