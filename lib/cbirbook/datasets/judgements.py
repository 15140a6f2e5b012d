"""``judgements.csv``: a user's own ground truth, with a line for each query and image."""

import re
from pathlib import Path

from cbirbook.datasets.dataset import Dataset
from cbirbook.datasets.judged import Query, from_judgements
from cbirbook.datasets.names import Names, names_of
from cbirbook.datasets.spreadsheets import BOX_COLUMNS, read_box, read_rows
from cbirbook.images import is_image

_NAME = re.compile(r"judge?ments((\.csv)*\.csv|\.tsv|\.txt|\.xlsx?|\.ods|\.numbers)", re.IGNORECASE)
_LABELS = ("good", "junk")


def find(root: Path, files: list[Path]) -> list[Path]:
    """The file, or else what was probably meant for it."""
    named = [path for path in files if _NAME.fullmatch(path.name)]
    at_the_top = [path for path in named if path.parent == root]
    readable = [path for path in at_the_top if path.suffix.lower() == ".csv"]
    return readable or at_the_top[:1] or named[:1]


def read(table: Path, root: Path, files: list[Path]) -> Dataset:
    if table.parent != root:
        raise ValueError(f"{table} is not at the top: move it, or name the folder {table.parent}")
    if table.suffix.lower() != ".csv":
        raise ValueError(f"{table} is not read: save it as judgements.csv, in CSV UTF-8")
    paths = list(filter(is_image, files))
    names = Names(names_of(paths, root), root)
    queries: dict[int, Query] = {}
    for number, row in read_rows(table, ["query", "image", "label"]):
        try:
            _add(row, names, queries)
        except ValueError as error:
            raise ValueError(f"{table}, line {number}: {error}") from None
    if not any(query.good for query in queries.values()):
        raise ValueError(f"{table} has no line with the label good")
    return from_judgements(root.name, paths, [queries[image] for image in sorted(queries)])


def _add(row: dict[str, str], names: Names, queries: dict[int, Query]) -> None:
    for column in ("query", "image", "label"):
        if not row[column]:
            raise ValueError(f"the {column} is empty")
    label = row["label"].lower()
    if label not in _LABELS:
        raise ValueError(
            f"the label must be good or junk, not {row['label']!r}. A wrong answer needs no line"
        )
    asked, image = names.find(row["query"]), names.find(row["image"])
    query = queries.setdefault(asked, Query(asked))
    (query.good if label == "good" else query.junk).add(image)
    if image in query.good and image in query.junk:
        raise ValueError(f"{row['image']} is both good and junk for {row['query']}")
    edges = [row.get(column, "") for column in BOX_COLUMNS]
    if any(edges):
        box = read_box(edges)
        if query.box not in (None, box):
            raise ValueError(
                f"a second box for the query {row['query']}: to ask with two, copy the photo"
            )
        query.box = box
