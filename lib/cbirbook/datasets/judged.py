"""A data set whose ground truth lists, for each query, its matches and its junk."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from cbirbook.datasets.dataset import Dataset
from cbirbook.images import Box


@dataclass
class Query:
    """What a ground truth says of one query. Images are numbers."""

    image: int
    box: Box | None = None
    good: set[int] = field(default_factory=set)
    junk: set[int] = field(default_factory=set)


def from_judgements(
    name: str, paths: list[Path], queries: list[Query], candidates: np.ndarray | None = None
) -> Dataset:
    """Queries with no match are dropped. A query ranks its own photo only if that is a match.

    Where a query is a box in a candidate, the box becomes an image of its own, after all the photos.
    """
    candidates = np.arange(len(paths)) if candidates is None else candidates
    dropped = tuple(paths[query.image].name for query in queries if not query.good)
    queries = [query for query in queries if query.good]
    images = list(paths)
    boxes: list[Box | None] = [None] * len(paths)
    whole = set(candidates.tolist())
    numbers = []
    for query in queries:
        if query.box and query.image in whole:
            numbers.append(len(images))
            images.append(paths[query.image])
            boxes.append(query.box)
        else:
            numbers.append(query.image)
            boxes[query.image] = query.box
        whole.add(query.image)  # taken, should another query use the same photo
    return Dataset(
        name,
        images,
        np.array(numbers, int),
        matches=[np.array(sorted(query.good)) for query in queries],
        candidates=candidates,
        scoring="trapezoid",
        groups=_subjects(queries),
        boxes=boxes if any(boxes) else None,
        use_boxes=any(boxes),
        dropped_queries=dropped,
        junk=[np.array(sorted({query.image, *query.junk} - query.good), int) for query in queries],
        ranks_itself=True,
    )


def _subjects(queries: list[Query]) -> np.ndarray:
    """A query joins the group whose founder shares most of its photos, if that is half or more.

    Only founders draw others, or else the overlapping views along a street would all be one group.
    """
    photos = [{query.image, *query.good} for query in queries]
    founders_with: dict[int, list[int]] = defaultdict(list)
    groups = np.arange(len(queries))
    for number in sorted(range(len(queries)), key=lambda number: -len(photos[number])):
        shared = Counter(f for image in sorted(photos[number]) for f in founders_with[image])
        founder, n_shared = max(shared.items(), key=lambda pair: pair[1], default=(number, 0))
        if 2 * n_shared >= len(photos[number]):
            groups[number] = founder
        else:
            for image in photos[number]:
                founders_with[image].append(number)
    return groups
