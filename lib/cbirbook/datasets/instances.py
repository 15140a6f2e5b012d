"""Benchmarks where a query looks for other shots of the same thing: Holidays, UKBench, UCID."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from cbirbook.datasets.dataset import FULL_SIZES, Dataset, from_labels
from cbirbook.images import is_image

HOLIDAYS_STEM = re.compile(r"(1[0-4]\d{4})")
UKBENCH_STEM = re.compile(r"ukbench(\d{5})", re.IGNORECASE)
UCID_STEM = re.compile(r"(?:ucid)?(\d{1,5})", re.IGNORECASE)
UCID_TRUTH = "ucid.v2.groundtruth.txt"


def holidays(root: Path, files: list[Path]) -> Dataset:
    """A group is a hundred numbers, and its first photo is the query."""
    paths, numbers = _numbered(files, HOLIDAYS_STEM, "100000.jpg")
    dataset = from_labels("Holidays", paths, numbers // 100, numbers % 100 == 0)
    absent = np.setdiff1d(numbers // 100 * 100, numbers)
    return replace(
        dataset,
        is_part=len(paths) < FULL_SIZES["holidays"],
        dropped_queries=tuple(sorted([*dataset.dropped_queries, *(f"{n}.jpg" for n in absent)])),
    )


def ukbench(root: Path, files: list[Path]) -> Dataset:
    """A group is four consecutive numbers, and every photo is a query."""
    files = [path for path in files if path.parent.name != "thumbnails"]  # the download has both
    paths, numbers = _numbered(files, UKBENCH_STEM, "ukbench00000.jpg")
    dataset = from_labels("UKBench", paths, numbers // 4, np.ones(len(paths), bool), scoring="ns")
    return replace(dataset, is_part=len(paths) < FULL_SIZES["ukbench"])


def ucid(root: Path, files: list[Path]) -> Dataset:
    """A file lists each query's matches. There are no classes."""
    truth_files = [path for path in files if path.name.lower() == UCID_TRUTH]
    if not truth_files:
        raise ValueError(f"UCID needs its ground truth: put {UCID_TRUTH} in {root}")
    paths, numbers = _numbered(files, UCID_STEM, "ucid00001.tif or 1.tif")
    image_of = {number: image for image, number in enumerate(numbers)}
    here = {
        query: [image_of[match] for match in matches if match in image_of and match != query]
        for query, matches in sorted(_read_ucid_truth(truth_files[0]).items())
        if query in image_of
    }
    queries = np.array([image_of[query] for query in here if here[query]], int)
    return Dataset(
        "UCID",
        paths,
        queries,
        [np.array(matches) for matches in here.values() if matches],
        candidates=np.arange(len(paths)),
        scoring="trapezoid",
        groups=queries,
        is_part=len(paths) < FULL_SIZES["ucid"],
        dropped_queries=tuple(paths[image_of[query]].name for query in here if not here[query]),
    )


def _read_ucid_truth(path: Path) -> dict[int, list[int]]:
    truth: dict[int, list[int]] = {}
    matches = None
    for number, line in enumerate(path.read_text("utf-8-sig", "replace").splitlines(), 1):
        if not (text := line.partition("#")[0].strip()):
            continue
        entry = re.fullmatch(r"ucid(\d+)(?:\.\w+)?\s*(:?)", text, re.IGNORECASE)
        if entry and entry[2]:
            matches = truth.setdefault(int(entry[1]), [])
        elif entry and matches is not None:
            matches.append(int(entry[1]))
        else:
            raise ValueError(
                f"{path}, line {number}: expected UTF-8 text like 'ucid00001.png:' or, "
                f"below that, 'ucid00015.png'; found {text[:40]!r}"
            )
    return truth


def _numbered(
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
