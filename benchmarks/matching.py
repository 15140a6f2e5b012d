"""ASMK* against the `asmk` package: ``python -m benchmarks.matching``."""

import time

import numpy as np
from threadpoolctl import threadpool_limits

from cbirbook import datasets
from cbirbook.experiments import records
from cbirbook.matching import ASMK, InvertedFile, WordFinder
from cbirbook.retrieval.methods.matching import AsmkSettings, quantize
from cbirbook.retrieval.photos import Photos, describe
from tests.oracles.matching import PackageAsmk

ROUNDS = 3


class Ours:
    """With the package's steps, and like it without a rotation."""

    def __init__(self, centres: np.ndarray, selectivity: float, n_assignments: int) -> None:
        self.model = ASMK(centres, selectivity=selectivity, rotate=False)
        self.n_assignments = n_assignments

    def entries(self, image: np.ndarray, k: int):
        return self.model.encode(image, self.finder.nearest(image, k))

    def build(self, collection: list[np.ndarray]) -> None:
        self.finder = WordFinder(self.model.centres)
        entries = [self.entries(image, 1) for image in collection]
        self.file = InvertedFile(entries, len(self.model.centres))

    def similarities(self, queries: list[np.ndarray]) -> np.ndarray:
        asked = (self.entries(query, self.n_assignments) for query in queries)
        found = np.array([self.model.similarities(query, self.file) for query in asked])
        np.argsort(-found)  # the package sorts too
        return found


def measure() -> list[dict]:
    """From descriptors to the file, and from a query's to its ranking. Both find the words."""
    data, settings = datasets.load("holidays"), AsmkSettings()
    photos = Photos(data.photos)
    centres, _ = quantize(photos, settings.n_words, settings.sample_size, settings.seed)
    images = [describe(photos[number], "rootsift") for number in range(len(photos))]
    kept = [number for number, image in enumerate(images) if len(image)]  # the package needs some
    collection = [images[number] for number in kept]
    queries = [images[number] for number in np.intersect1d(data.queries, kept)]
    shared = (centres, settings.selectivity, settings.n_assignments)
    rivals = {"cbirbook": Ours(*shared), "asmk": PackageAsmk(*shared)}
    seconds = {(name, step): [] for name in rivals for step in ("build", "rank")}
    found = {}
    with threadpool_limits(1):
        for _ in range(ROUNDS):
            for name, rival in rivals.items():
                start = time.process_time()
                rival.build(collection)
                built = time.process_time()
                found[name] = rival.similarities(queries)
                seconds[name, "build"].append(built - start)
                seconds[name, "rank"].append(time.process_time() - built)
    return [
        {
            "name": name,
            "n_images": len(collection),
            "n_queries": len(queries),
            "build_ms": round(1e3 * np.median(seconds[name, "build"]) / len(collection), 1),
            "rank_ms": round(1e3 * np.median(seconds[name, "rank"]) / len(queries), 1),
            "largest_gap": float(f"{np.abs(found[name] - found['asmk']).max():.1g}"),
        }
        for name in rivals
    ]


if __name__ == "__main__":
    print(records.write("benchmarks", "matching", measure()).read_text())
