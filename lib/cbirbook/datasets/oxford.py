"""The ground truth of Oxford Buildings and of Paris: four text files for each query."""

from dataclasses import replace
from pathlib import Path

from cbirbook.datasets.dataset import Dataset
from cbirbook.datasets.judged import Query, from_judgements
from cbirbook.datasets.names import Names, UnknownName, names_of
from cbirbook.datasets.spreadsheets import read_box
from cbirbook.images import Box, is_image

_QUERY = "_query.txt"
#: Oxford writes this before a query's name, and before no file's.
_OXFORD = "oxc1_"


def find(root: Path, files: list[Path]) -> list[Path]:
    """The folders that hold such files."""
    listed = {path for path in files if path.suffix == ".txt"}
    asked = [path for path in listed if path.name.endswith(_QUERY)]
    return sorted({path.parent for path in asked if _beside(path, "good") in listed})


def read(folder: Path, root: Path, files: list[Path]) -> Dataset:
    """Good and ok photos are matches. The query's own is one of them, as the lists say."""
    paths = list(filter(is_image, files))
    names = Names(names_of(paths, root), root)
    missing: set[str] = set()

    def numbers(listed: list[str]) -> set[int]:
        found = set()
        for name in listed:
            try:
                found.add(names.find(name))
            except UnknownName:
                missing.add(name)
        return found

    queries, absent = [], []
    for path in files:
        if path.parent != folder or not path.name.endswith(_QUERY):
            continue
        name, box = _read_query(path)
        good, ok, junk = (numbers(_lines(_beside(path, part))) for part in ("good", "ok", "junk"))
        if image := numbers([name]):
            queries.append(Query(image.pop(), box, (good | ok) - junk, junk))
        else:
            absent.append(name)
    dataset = from_judgements(root.name, paths, queries)
    if not missing:
        return dataset
    remark = (
        f"Photos that the ground truth lists are missing: {len(missing):,}, such as {min(missing)}. "
        "The score is not comparable with published ones."
    )
    return replace(dataset, remarks=(remark,), dropped_queries=(*dataset.dropped_queries, *absent))


def _beside(query: Path, part: str) -> Path:
    return query.with_name(f"{query.name.removesuffix(_QUERY)}_{part}.txt")


def _lines(path: Path) -> list[str]:
    try:
        lines = path.read_text("utf-8-sig").splitlines()
    except UnicodeDecodeError:
        raise ValueError(f"{path} must be UTF-8") from None
    return list(filter(None, map(str.strip, lines)))


def _read_query(path: Path) -> tuple[str, Box]:
    lines = _lines(path)
    words = lines[0].rsplit(maxsplit=4) if len(lines) == 1 else []
    if len(words) != 5:
        raise ValueError(f"{path} must hold one line: a photo's name, then x0 y0 x1 y1")
    try:
        return words[0].removeprefix(_OXFORD), read_box(words[1:])
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None
