"""Revisited Oxford and Paris: one pickle of ground truth, and three levels of difficulty."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from cbirbook.datasets.dataset import Dataset
from cbirbook.datasets.judged import Query, from_judgements
from cbirbook.datasets.names import Names, UnknownName, names_of
from cbirbook.datasets.pickles import read_plain
from cbirbook.datasets.spreadsheets import read_box
from cbirbook.images import is_image

#: The lists whose photos are matches at each level. Those of the other lists are junk.
LEVELS = {"easy": {"easy"}, "medium": {"easy", "hard"}, "hard": {"hard"}}
_LISTS = {"easy", "hard", "junk"}
_NAME = re.compile(r"gnd_.+\.pkl")


def find(root: Path, files: list[Path]) -> list[Path]:
    return [path for path in files if _NAME.fullmatch(path.name)]


def read(pickle: Path, root: Path, files: list[Path], level: str = "") -> Dataset:
    """The queries are boxes in photos that are not ranked. Photos on neither list are left out."""
    ranked, asked, truths = _read_lists(pickle)
    on_disk = list(filter(is_image, files))
    names = Names(names_of(on_disk, root), root)
    try:
        found = {name: on_disk[names.find(name)] for name in [*ranked, *asked]}
    except UnknownName as error:
        raise ValueError(f"{pickle} lists a photo that is missing: {error}") from None
    number_of = {name: number for number, name in enumerate(found)}
    wanted = LEVELS[level or "medium"]
    queries = []
    for name, truth in zip(asked, truths, strict=True):
        good = set().union(*(truth[part] for part in wanted))
        junk = set().union(*(truth[part] for part in _LISTS - wanted))
        queries.append(Query(number_of[name], truth["box"], good, junk))
    title = f"{root.name}:{level or 'medium'}"
    dataset = from_judgements(title, list(found.values()), queries, np.arange(len(ranked)))
    remark = "The level is Medium. For another, write :easy or :hard after the folder's name."
    return replace(dataset, remarks=() if level else (remark,))


def _read_lists(pickle: Path) -> tuple[list[str], list[str], list[dict[str, Any]]]:
    content = read_plain(pickle)
    try:
        ranked, asked = ([name.strip() for name in content[key]] for key in ("imlist", "qimlist"))
        truths = list(map(_read_truth, content["gnd"]))
    except (LookupError, TypeError, ValueError, AttributeError, OverflowError) as error:
        raise ValueError(
            f"{pickle} must hold imlist, qimlist, and in gnd each query's easy, hard, junk and bbx "
            f"({type(error).__name__}: {error})"
        ) from None
    listed = set().union(*(truth[part] for truth in truths for part in _LISTS))
    agree = len(truths) == len(asked) and listed <= set(range(len(ranked)))
    if not agree or len(set(ranked)) < len(ranked):
        raise ValueError(f"{pickle} is damaged: its lists of photos and of answers do not agree")
    return ranked, asked, truths


def _read_truth(entry: Any) -> dict[str, Any]:
    box = read_box([str(float(edge)) for edge in entry["bbx"]])
    return {"box": box, **{part: set(map(int, entry[part])) for part in _LISTS}}
