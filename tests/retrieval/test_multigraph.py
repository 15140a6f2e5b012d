import numpy as np
import pytest
from PIL import Image

from cbirbook import datasets
from cbirbook.experiments import evaluate
from cbirbook.experiments.evaluation import encoder_for, score
from cbirbook.manifold import MultiGraphEmbedding
from cbirbook.retrieval.cache import Cache
from cbirbook.retrieval.methods import multigraph

SMALL = {"n_words": 8, "sample_size": 3000}


@pytest.mark.parametrize("signature", ["bovw", "vlad", "fisher", "serve"])
def test_every_signature_embeds(album, signature):
    assert evaluate(album, "egf", signature=signature, **SMALL).score > 40  # chance is about 25


@pytest.mark.parametrize(
    ("method", "settings"),
    [
        ("lgf", {}),
        ("lgf", {"combine": "score"}),
        ("lgf", {"hold_out": True}),
        ("pca", {}),
        ("expansion", {}),
        ("diffusion", {}),
    ],
)
def test_a_blank_image_ranks_last(album, method, settings):
    Image.new("RGB", (99, 99)).save(album / "0-blank.png")
    result = evaluate(album, method, **SMALL, **settings)
    assert 0 not in np.concatenate(result.top) and result.score > 40


def test_large_collections_switch_to_landmarks_and_say_so(album, monkeypatch):
    assert evaluate(album, "lgf", **SMALL).details["landmarks"] is None
    monkeypatch.setattr(multigraph, "EXACT_LIMIT", 11)
    monkeypatch.setattr(multigraph, "N_LANDMARKS", 6)
    assert evaluate(album, "lgf", **SMALL).details["landmarks"] == 6
    assert evaluate(album, "lgf", exact=True, **SMALL).details["landmarks"] is None


def test_folds_hold_out_each_query_once_and_leave_it_a_match(album, demo):
    for data, n_folds in [(datasets.load(album), 3), (demo, 1)]:
        folds = data.folds()
        assert len(folds) == n_folds
        assert sorted(np.concatenate([queries for _, queries in folds])) == data.queries.tolist()
        for training, queries in folds:
            assert not set(training) & set(queries)
            assert set(data.labels[queries]) <= set(data.labels[training])


def test_one_decomposition_serves_every_energy(album, monkeypatch):
    fits, fit = [], MultiGraphEmbedding.fit
    expected = evaluate(album, "lgf", energy=0.9, **SMALL).score
    monkeypatch.setattr(MultiGraphEmbedding, "fit", lambda self, X: fits.append(1) or fit(self, X))
    data, cache = datasets.load(album), Cache()
    encoders = [encoder_for("lgf", SMALL | {"energy": energy}) for energy in (0.6, 0.9)]
    scores = [score(data, "lgf", encoder, cache).score for encoder in encoders]
    assert len(fits) == 3 and scores[1] == expected
