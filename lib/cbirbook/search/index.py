"""Search a stored index."""

import os
import shlex
import warnings
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Self, TypeVar

import cv2
import numpy as np
from joblib import cpu_count
from threadpoolctl import ThreadpoolController

from cbirbook.images import ImageError, Photo
from cbirbook.reranking import Sketch
from cbirbook.retrieval.cache import Cache
from cbirbook.retrieval.photos import Picture
from cbirbook.search import probe
from cbirbook.search.collection import Collection, Found
from cbirbook.search.format2 import open_index
from cbirbook.search.groups import Group, find_groups
from cbirbook.search.hits import Hit, state_of
from cbirbook.search.queries import Query, picture_of
from cbirbook.search.stored import Outdated

Answer = TypeVar("Answer")


class PhotoIndex:
    """An index file, loaded for any number of searches. It is a context manager.

    `index` may go on writing to the file. Open it again to see the photos that were added.
    """

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self._stored = open_index(Path(path).expanduser())
        try:
            self._photos = self._load()
        except BaseException:
            self._stored.close()
            raise
        self._threadpools = ThreadpoolController()
        self._n_threads = cpu_count()

    def __len__(self) -> int:
        return len(self._photos)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stored.close()

    def search(self, query: Query, top: int = 10, box: Sequence[float] | None = None) -> list[Hit]:
        """The photos most like `query`, best first. The query need not be in the index.

        With `best`, `hybrid` and a whitened `dinov2`, a score is in standard deviations above that
        of the collection's usual photo. Otherwise it is a cosine. Blank photos are never returned.

        Parameters
        ----------
        query : path-like, PIL image or ndarray
            An array is grey, RGB or RGBA, of shape (H, W), (H, W, 3) or (H, W, 4). It holds 8 or
            16 bits, or floats from 0 to 1.
        top : int
        box : (x0, y0, x1, y1), optional
            Search by this part alone. It is in pixels of the upright photo, at its full size.
        """
        if top < 1:
            raise ValueError(f"top must be at least 1, not {top}")
        hits = self._up_to_date(lambda photos: self._search(photos, picture_of(query, box), top))
        self._warn_of_files(hits)
        return hits

    def groups(self) -> list[Group]:
        """The sets of two or more photos of one scene or thing, the largest first."""
        return self._up_to_date(find_groups)

    def outline(self, hit: Hit) -> np.ndarray | None:
        """The corners of the region that matched, as shares of the photo's width and height.

        It reads the photo. There are none unless the hit is an unchanged match with inliers.
        """
        if not hit.match or hit.state != "unchanged" or hit.points is None or len(hit.points) < 3:
            return None
        whole = Picture(Photo(hit.path), Cache(only=[]))
        try:
            shown = self._photos.fit.encoder.shown(whole)
            size = whole.pixels().shape[1::-1]
        except ImageError:
            return None
        corner, far_corner = np.reshape(shown.photo.window or (0, 0, *size), (2, 2))
        shares = cv2.convexHull(hit.points)[:, 0] / shown.pixels().shape[1::-1]
        return (corner + shares * (far_corner - corner)) / size

    def _load(self) -> Collection:
        photos, path = Collection(self._stored), self._stored.path
        fit = photos.fit
        if fit.probes and not probe.agree(fit.probes, probe.answers(fit.encoder.views)):
            raise ValueError(
                f"your descriptor or signature has changed since {path} was made: run `index` again"
            )
        if not fit.is_complete:
            warnings.warn(
                f"{path} has {len(photos):,} of {fit.n_files:,} photos so far. If `index` is not "
                "running, run it again to go on.",
                stacklevel=3,
            )
        return photos

    def _up_to_date(self, work: Callable[[Collection], Answer]) -> Answer:
        """If a writer has removed a photo that the work needs, load the index as it is now."""
        while True:
            try:
                return work(self._photos)
            except Outdated:
                self._photos = self._load()

    def _search(self, photos: Collection, picture: Picture, top: int) -> list[Hit]:
        encoder = photos.fit.encoder
        # BLAS's idle threads spin, and would take the cores from SIFT and from our own threads.
        with self._threadpools.limit(limits=1, user_api="blas"):
            vector = encoder.vector(encoder.encode(picture))
            if not vector.any():
                raise ImageError(
                    f"{picture.photo.path} is blank or tiny: it has nothing to search by"
                )
            sketch = None
            if encoder.needs_sketches():
                sketch = Sketch.of(encoder.shown(picture).keypoints())
                sketch = sketch.compact() if photos.fit.is_compact else sketch
            with ThreadPoolExecutor(self._n_threads) as pool:
                results = photos.search(vector, sketch, top, pool.map)
        return [_hit(photos, found) for found in results]

    def _warn_of_files(self, hits: list[Hit]) -> None:
        counts = Counter(hit.state for hit in hits)
        folder, out = self._photos.folder, shlex.quote(str(self._stored.path))
        if counts["missing"] and not folder.is_dir():
            message = (
                f"{folder} is no longer there. Mount its drive; or if it has moved, run "
                f"`cbirbook index NEW_FOLDER --out {out}`, which encodes no photo again."
            )
        elif counts["missing"] or counts["changed"]:
            message = (
                "Some of these photos have been moved, changed or deleted since they were indexed, "
                f"or their drive is not mounted. `cbirbook index {shlex.quote(str(folder))} "
                f"--out {out}` brings the index up to date."
            )
        else:
            return
        warnings.warn(message, stacklevel=3)


def _hit(photos: Collection, found: Found) -> Hit:
    path = photos.folder / photos.names[found.number]
    state = state_of(path, photos.entries[found.number])
    inliers = found.inliers
    if inliers is None:
        return Hit(path, found.score, found.is_match, None, state)
    points = inliers.there[:, :2].copy()
    return Hit(path, found.score, found.is_match, inliers.n_places, state, points)
