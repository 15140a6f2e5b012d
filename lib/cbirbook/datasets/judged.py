"""A data set whose ground truth lists, for each query, its matches and its junk."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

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
        groups=_subjects(queries, len(paths)),
        boxes=boxes if any(boxes) else None,
        use_boxes=any(boxes),
        dropped_queries=dropped,
        junk=[np.array(sorted({query.image, *query.junk} - query.good), int) for query in queries],
        ranks_itself=True,
    )


def _subjects(queries: list[Query], n_images: int) -> np.ndarray:
    """Queries show the same thing if half of their photos, their own and their matches, are shared.

    One photo of two landmarks does not make them one.
    """
    if not queries:
        return np.zeros(0, int)
    photos = [sorted({query.image, *query.good}) for query in queries]
    sizes = np.array(list(map(len, photos)))
    starts = np.r_[0, sizes.cumsum()]
    has = sparse.csr_array(
        (np.ones(starts[-1], int), np.concatenate(photos), starts), (len(queries), n_images)
    )
    shared = (has @ has.T).tocoo()
    is_half = 2 * shared.data >= np.minimum(sizes[shared.row], sizes[shared.col])
    links = (is_half[is_half], (shared.row[is_half], shared.col[is_half]))
    return connected_components(sparse.csr_array(links, shared.shape), directed=False)[1]
