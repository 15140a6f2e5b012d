"""Memory of `evaluate` at UKBench's full size and a tenth: ``python -m benchmarks.memory``.

A part of UKBench is repeated to reach the size. LCS is the heaviest feature, and is never cached,
so a repeated photo costs as much as a new one. IFV is the longest signature.
"""

import itertools
import tempfile
from pathlib import Path

from benchmarks.measure import isolated
from cbirbook import datasets
from cbirbook.experiments import evaluate, records


def encode_and_rank(n_images: int) -> dict:
    with tempfile.TemporaryDirectory() as folder:
        for number, path in zip(range(n_images), itertools.cycle(datasets.load("ukbench").paths)):
            Path(folder, f"ukbench{number:05}.jpg").symlink_to(path)
        result = evaluate(folder, "fisher", features="lcs")
    return {"n_images": n_images, "signatures_gb": 4e-9 * n_images * result.details["dimensions"]}


if __name__ == "__main__":
    rows = [isolated(encode_and_rank, n_images) for n_images in (1020, 10_200)]
    print(records.write("benchmarks", "memory", rows).read_text())
