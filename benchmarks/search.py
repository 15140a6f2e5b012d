"""Indexing and searching: ``python -m benchmarks.search``. It reads every photo in CBIRBOOK_DATA."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks.measure import isolated
from benchmarks.multigraph import generated
from cbirbook import datasets
from cbirbook.experiments import records
from cbirbook.experiments.timing import interleaved
from cbirbook.images import find_files, is_image
from cbirbook.locations import data_dir
from cbirbook.search import PhotoIndex, build_index
from cbirbook.search.vectors import quantize, similarities


def index(folder: Path, out: Path) -> dict:
    return {"n_images": build_index(folder, out).n_photos, "bytes": out.stat().st_size}


def index_and_search(every: int) -> dict:
    """Index from a cold cache. Then search with ten UKBench photos, of 640 × 480 pixels."""
    queries = datasets.load("ukbench").paths[::80][:10]
    with tempfile.TemporaryDirectory() as scratch:
        folder, out = Path(scratch, "photos"), Path(scratch, "index")
        folder.mkdir()
        for number, path in enumerate([p for p in find_files(data_dir()) if is_image(p)][::every]):
            (folder / f"{number}{path.suffix}").symlink_to(path.absolute())
        row = isolated(index, folder, out)
        with PhotoIndex(out) as photos:
            loaded = [seconds(photos.search, query) for query in queries]
        command = [sys.executable, "-m", "cbirbook", "search", out]
        whole = [
            seconds(subprocess.run, [*command, q], capture_output=True, check=True)
            for q in queries[:3]
        ]
    return row | {
        "query_seconds": round(np.median(loaded), 3),
        "command_seconds": round(np.median(whole), 2),
    }


def seconds(function, *arguments, **options) -> float:
    start = time.perf_counter()
    function(*arguments, **options)
    return time.perf_counter() - start


def against_faiss() -> list[dict]:
    """One query's ten nearest among 100,000 generated signatures of 4,096 dimensions."""
    import faiss

    signatures = generated(100_000)
    flat = faiss.IndexFlatIP(signatures.shape[1])
    flat.add(signatures)
    rows, scales = map(np.array, zip(*map(quantize, signatures), strict=True))
    rivals = {
        "cbirbook": lambda q=0: np.argsort(
            -similarities(rows, scales, signatures[q]), kind="stable"
        )[:10],
        "faiss IndexFlatIP": lambda q=0: flat.search(signatures[q : q + 1], 10)[1][0],
    }
    truth = {q: set(rivals["faiss IndexFlatIP"](q)) for q in range(0, 100_000, 2000)}
    return [
        {
            "name": name,
            "ms": round(1e3 * np.median(times), 1),
            "recall": np.mean([len(truth[q] & set(rivals[name](q))) / 10 for q in truth]).round(3),
        }
        for name, times in interleaved(rivals, 20).items()
    ]


if __name__ == "__main__":
    print(records.write("benchmarks", "flat-search", against_faiss()).read_text())
    print(
        records.write(
            "benchmarks", "index", [index_and_search(10), index_and_search(1)]
        ).read_text()
    )
