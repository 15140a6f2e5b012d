"""What a compact index costs in accuracy: ``python -m benchmarks.compact``."""

import tempfile
from dataclasses import replace
from pathlib import Path
from unittest import mock

import numpy as np

from benchmarks.albums import link, sizes
from cbirbook import datasets
from cbirbook.datasets import Dataset
from cbirbook.experiments import evaluate, records
from cbirbook.experiments.plan import SEEDS
from cbirbook.reranking.stamps import Verifier
from cbirbook.retrieval.methods.best import BestSettings
from cbirbook.search import PhotoIndex, build_index


def shortlist_only(verifier: Verifier, others: list, verify=Verifier.inliers) -> list:
    """The inliers of hits beyond the shortlist move no score, and would take most of the time."""
    is_shortlist = len(others) <= BestSettings().shortlist
    return verify(verifier, others) if is_shortlist else [None] * len(others)


def compare(data: Dataset, seed: int) -> dict:
    """Both learn from the photos that are not queries, and rank only those."""
    collection = np.setdiff1d(data.candidates, data.queries)
    data = replace(data, candidates=collection)
    with tempfile.TemporaryDirectory() as scratch:
        folder, out = Path(scratch).resolve() / "photos", Path(scratch, "index")
        links = link([data.paths[image] for image in collection], folder)
        image_of = dict(zip(links, collection, strict=True))
        build_index(folder, out, seed=seed)
        scores = []
        with PhotoIndex(out) as photos:
            for number, query in enumerate(data.queries):
                with mock.patch.object(Verifier, "inliers", shortlist_only):
                    hits = photos.search(data.paths[query], top=len(photos))
                scores.append(data.score(number, np.array([image_of[hit.path] for hit in hits])))
        return sizes(out) | {
            "name": data.title,
            "seed": seed,
            "whole": round(evaluate(data, "best", hold_out=True, seed=seed).score, 2),
            "compact": round(np.average(scores, weights=data.weights), 2),
        }


if __name__ == "__main__":
    uncropped = replace(datasets.load("sival"), use_boxes=False, halves=None)
    sets = [datasets.load("holidays"), datasets.load("ucid"), uncropped]
    rows = [compare(data, seed) for data in sets for seed in SEEDS]
    print(records.write("benchmarks", "compact", rows).read_text())
