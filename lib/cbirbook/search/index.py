"""Search a stored index."""

import os
from functools import partial
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from cbirbook.images import Photo
from cbirbook.parallel import parallel_map
from cbirbook.reranking import Sketch
from cbirbook.retrieval.cache import Cache
from cbirbook.retrieval.photos import Picture
from cbirbook.retrieval.ranking import Gallery
from cbirbook.search import probe
from cbirbook.search.storage import IndexFile
from cbirbook.search.vectors import products, similarities


class Hit(NamedTuple):
    """A photo, and its score: higher is more alike."""

    path: Path
    score: float


class PhotoIndex:
    """An index file, loaded for any number of searches. It is a context manager."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self._file = IndexFile(Path(path).expanduser())
        then = self._file.probes()
        if then and not probe.agree(then, probe.answers(self._file.encoder.views)):
            self._file.close()
            raise ValueError(
                f"your descriptor or signature has changed since {path} was made: run `index` again"
            )

    def __len__(self) -> int:
        return len(self._file.photos)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()

    def search(self, query: str | os.PathLike[str], top: int = 10) -> list[Hit]:
        """The photos most like `query`, best first. The query need not be in the index.

        With `best`, `hybrid` and a whitened `dinov2`, a score is in standard deviations above that
        of the collection's usual photo. Otherwise it is a cosine. Blank photos are never returned.
        """
        if top < 1:
            raise ValueError(f"top must be at least 1, not {top}")
        file = self._file
        picture = Picture(Photo(Path(query)), Cache(only=[]))  # nothing of a query is kept
        picture.pixels()  # so that an unreadable one gets the reader's own message
        vector = file.encoder.vector(file.encoder.encode(picture))
        if not vector.any():
            raise ValueError(f"{query} is blank or tiny: it has nothing to search by")
        scores = self._scores(vector, file.encoder.shown(picture))
        return [
            Hit(file.folder / file.photos[number]["path"], float(scores[number]))
            for number in np.argsort(-scores, kind="stable")[:top]
            if np.isfinite(scores[number])
        ]

    def _scores(self, vector: np.ndarray, picture: Picture) -> np.ndarray:
        file = self._file
        if (ranker := file.encoder.ranker()) is None:
            return similarities(file.rows, file.scales, vector)
        gallery = Gallery(
            products=partial(products, file.rows, file.scales),
            mean_of=lambda numbers: file.scales[numbers] @ file.rows[numbers] / len(numbers),
            sketch=file.sketch,
            map=partial(parallel_map, description="verifying"),
        )
        sketch = Sketch.of(picture.keypoints()) if file.has_sketches else None
        return ranker.scores(vector, sketch, gallery)
