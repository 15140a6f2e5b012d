"""A first index of camera photos: ``python -m benchmarks.indexing FOLDER``.

Ours is Data2/ of github.com/bayyta/Project2-EQ2425 at 34d5cca, which has 199 of 5 megapixels.
"""

import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np
from PIL import Image
from threadpoolctl import threadpool_limits

from benchmarks.albums import sizes
from benchmarks.measure import command
from cbirbook.experiments import records
from cbirbook.images import Photo, find_files, is_image
from cbirbook.reranking import Sketch
from cbirbook.retrieval.cache import Cache
from cbirbook.retrieval.photos import Picture
from cbirbook.search import PhotoIndex
from cbirbook.search.fits import Fit, as_stored
from cbirbook.search.format2 import open_index


def by_the_peer(paths: list[Path]) -> float:
    """Processor seconds for Pillow to decode them at 1,024 pixels, and for OpenCV's own SIFT."""
    start = time.process_time()
    for path in paths:
        with Image.open(path) as photo:
            photo.thumbnail((1024, 1024))
            grey = np.asarray(photo.convert("L"))
        cv2.SIFT.create().detectAndCompute(grey, None)
    return time.process_time() - start


def steps(fit: Fit, paths: list[Path]) -> dict[str, float]:
    """The processor's milliseconds for each step of one more photo."""
    spent = defaultdict(list)

    def timed(name: str, function: Callable, *arguments: object) -> object:
        start = time.process_time()
        result = function(*arguments)
        spent[name].append(1e3 * (time.process_time() - start))
        return result

    def store(row: np.ndarray, shown: Picture) -> None:
        fit.code_of(row)
        as_stored(Sketch.of(shown.keypoints()), is_compact=True)

    for path in paths:
        picture = Picture(Photo(path), Cache(only=[]))
        timed("hashing", getattr, picture.photo, "digest")
        timed("decoding", picture.pixels)
        shown = timed("frame and scaling", fit.encoder.shown, picture)
        timed("SIFT", shown.keypoints)
        row = timed("colour, texture and signatures", fit.encoder.encode, picture)
        timed("bits", store, row, shown)
    return {name: round(np.median(times), 1) for name, times in spent.items()}


def query_seconds(out: Path, paths: list[Path]) -> float:
    with PhotoIndex(out) as photos:
        times = []
        for path in paths:
            start = time.perf_counter()
            photos.search(path)
            times.append(time.perf_counter() - start)
    return round(np.median(times), 3)


def measure(folder: Path) -> dict:
    """The peer takes half the photos before our run, and half after."""
    paths = list(filter(is_image, find_files(folder)))
    with tempfile.TemporaryDirectory() as scratch:
        out = Path(scratch, "index")
        n_threads = cv2.getNumThreads()
        cv2.setNumThreads(1)  # which spares the peer the cost of sharing out its work
        peer = by_the_peer(paths[::2])
        row = command("index", folder, "--out", out)
        peer += by_the_peer(paths[1::2])
        with threadpool_limits(1):
            row["steps_ms"] = steps(open_index(out).fits[0], paths[::10])
        cv2.setNumThreads(n_threads)
        row["query_seconds"] = query_seconds(out, paths[::10])
        return row | sizes(out) | {"peer_seconds": round(peer, 2)}


if __name__ == "__main__":
    print(records.write("benchmarks", "camera", [measure(Path(sys.argv[1]))]).read_text())
