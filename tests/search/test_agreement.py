"""An index is `evaluate` with the queries held out."""

import shutil

import numpy as np
import pytest

from cbirbook import datasets
from cbirbook.experiments import METHODS, evaluate
from cbirbook.experiments.pipelines.signatures import signature_method
from cbirbook.search import PhotoIndex, build_index, loading, vectors
from cbirbook.search.encoders import indexable
from tests.own_signature import MaxResidual

SMALL = {"n_words": 8, "sift_words": 8, "sample_size": 3000, "shortlist": 8}


@pytest.fixture(scope="module")
def split(demo, tmp_path_factory):
    """Six objects, each with four training photos and two queries."""
    root = tmp_path_factory.mktemp("split")
    for number, path in enumerate(demo.paths[:36]):
        folder = root / ("test" if number in demo.queries else "train") / path.parent.name
        folder.mkdir(parents=True, exist_ok=True)
        shutil.copy(path, folder)
    return root


@pytest.fixture(autouse=True)
def stand_ins(monkeypatch, toy_network):
    monkeypatch.setitem(METHODS, "maxres", signature_method(MaxResidual))


class Unrounded(vectors.ByteVectors):
    """Codes that hold floats."""

    def products(self, queries, numbers, ends):
        rows = self.codes.view(np.float32)[numbers, :-1]
        blocks = zip(np.hsplit(queries, ends[:-1]), np.hsplit(rows, ends[:-1]), strict=True)
        return np.stack([ours @ theirs.T for ours, theirs in blocks], axis=1)

    def mean_of(self, numbers):
        return self.codes.view(np.float32)[numbers, :-1].mean(axis=0)


CASES = [(method, {}) for method in [*indexable(), "maxres"]]
CASES += [("vlad", {"max_keypoints": 20}), ("dinov2", {"whiten": False, "shortlist": 0})]
CASES += [("serve", {"features": "all"}), ("lgf", {"exact": True}), ("best", {"expand": False})]


@pytest.mark.parametrize(("method", "changes"), CASES)
def test_index_and_evaluate_rank_alike(split, tmp_path, monkeypatch, method, changes):
    """Exactly so, but for the index's rounding to 8 bits, which moves a score by little."""
    settings = {k: v for k, v in SMALL.items() if k in METHODS[method].settings.fields()} | changes
    data = datasets.load(split)
    result = evaluate(data, method, hold_out=True, **settings)

    def searched(file):
        build_index(split / "train", file, method, compact=False, **settings)
        with PhotoIndex(file) as index:
            return [dict(index.search(data.paths[query], top=99)) for query in data.queries]

    rounded = searched(tmp_path / "rounded")
    monkeypatch.setattr(vectors, "quantize", lambda vector: (vector.astype(np.float32), 1.0))
    monkeypatch.setattr(loading, "ByteVectors", Unrounded)
    exact = searched(tmp_path / "exact")
    for top, scores, rounded_scores in zip(result.top, exact, rounded, strict=True):
        in_its_order = [scores[data.paths[image]] for image in top]
        assert in_its_order == pytest.approx(list(scores.values())[:10], abs=1e-5)  # float32's ties
        assert rounded_scores == pytest.approx(scores, abs=0.01 * max(1, *scores.values()))


def test_a_large_photo_is_scaled_down_as_in_evaluate(split, tmp_path):
    settings = SMALL | {"longest_side": 200}
    data = datasets.load(split)
    result = evaluate(data, "best", hold_out=True, **settings)
    assert not np.array_equal(result.top, evaluate(data, "best", hold_out=True, **SMALL).top)
    build_index(split / "train", tmp_path / "i", compact=False, **settings)
    with PhotoIndex(tmp_path / "i") as index:
        found = [[hit.path for hit in index.search(data.paths[q], top=4)] for q in data.queries]
    assert found == [[data.paths[image] for image in top[:4]] for top in result.top]


def test_an_index_of_graphs_says_what_it_is(cli, split, tmp_path):
    small = ["--method", "lgf", "--set", "n_words=8", "--out", tmp_path / "i"]
    note = cli("index", split / "train", *small).stderr
    paper = evaluate(split, "lgf", n_words=8, hold_out=True, residual=0).details["dimensions"]
    assert "hold_out=true" in note and f"the paper's {paper:,} dimensions, and 1,744 of" in note
    assert "cannot be false" in cli("index", split / "train", *small, "--set", "hold_out=0").stderr


def test_an_index_says_where_else_it_differs(split, tmp_path):
    def notes(**settings):
        return " ".join(build_index(split / "train", tmp_path / "i", "vlad", **settings).notes)

    assert notes(n_words=8) == ""
    assert "by their cosine" in notes(normalization="none")
    for path in sorted((split / "train").rglob("*.jpg"))[:2]:
        shutil.copy(path, tmp_path)
    assert "support only" in build_index(tmp_path, tmp_path / "j", "vlad", n_words=999).notes[0]
