"""Search a stored index."""

import os
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from cbirbook.features import sift
from cbirbook.images import read_image
from cbirbook.parallel import parallel_map
from cbirbook.reranking import Sketch, count_inliers, rerank
from cbirbook.search.storage import IndexFile
from cbirbook.search.vectors import similarities


class Hit(NamedTuple):
    """A photo, and its score: higher is more alike."""

    path: Path
    score: float


class PhotoIndex:
    """An index file, loaded for any number of searches. It is a context manager."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self._file = IndexFile(Path(path).expanduser())

    def __len__(self) -> int:
        return len(self._file.photos)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()

    def search(self, query: str | os.PathLike[str], top: int = 10) -> list[Hit]:
        """The photos most like `query`, best first. The query need not be in the index.

        With `best`, a score is in standard deviations above that of unrelated photos. With the
        other methods it is a cosine. Blank photos are never returned.
        """
        if top < 1:
            raise ValueError(f"top must be at least 1, not {top}")
        file, encoder, image = self._file, self._file.encoder, read_image(query)
        points = sift(image) if encoder.needs_keypoints else None
        if not (vector := encoder.encode(image, points)).any():
            raise ValueError(f"{query} is blank or tiny: it has nothing to search by")
        scores = similarities(file.rows, file.scales, vector)
        if encoder.verifies and points is not None:
            scores = self._rerank(scores, Sketch.of(points))
        return [
            Hit(file.folder / file.photos[number]["path"], float(scores[number]))
            for number in np.argsort(-scores, kind="stable")[:top]
            if np.isfinite(scores[number])
        ]

    def _rerank(self, scores: np.ndarray, query: Sketch) -> np.ndarray:
        file = self._file

        def inliers_with(numbers: np.ndarray) -> np.ndarray:
            sketches = [file.sketch(number) for number in numbers]
            return np.array(
                list(parallel_map(lambda other: count_inliers(query, other), sketches, "verifying"))
            )

        def similarities_of(numbers: np.ndarray) -> np.ndarray:
            return similarities(
                file.rows, file.scales, file.scales[numbers] @ file.rows[numbers] / len(numbers)
            )

        settings = file.encoder.settings
        return rerank(
            scores, inliers_with, similarities_of, settings["shortlist"], settings["expand"]
        )
