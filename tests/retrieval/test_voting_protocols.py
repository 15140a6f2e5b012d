from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from sklearn.cluster import KMeans

from cbirbook import datasets
from cbirbook.experiments import evaluate
from cbirbook.experiments.evaluation import encoder_for
from cbirbook.retrieval.photos import Photos, Picture, describe
from cbirbook.voting import ClassVoter


def as_set(descriptors):
    return {row.tobytes() for row in descriptors}


def queries_seen(data, monkeypatch, **settings):
    """For each fit, the queries whose descriptors reached it or its k-means, and its labels."""
    fit, kmeans, clustered, seen = ClassVoter.fit, KMeans.fit, [], []
    own = {
        query: as_set(describe(Picture(data.photos[query]), "rootsift")) for query in data.queries
    }

    def watch_fit(self, X, y, centres):
        given = as_set(np.vstack([*X, clustered.pop()]))
        seen.append(({query for query, rows in own.items() if rows & given}, len(y)))
        return fit(self, X, y, centres)

    monkeypatch.setattr(KMeans, "fit", lambda self, X: clustered.append(X) or kmeans(self, X))
    monkeypatch.setattr(ClassVoter, "fit", watch_fit)
    return evaluate(data, "lde", n_clusters=10, **settings), seen


def test_by_default_no_query_reaches_fit_or_kmeans(album, empty_cache, monkeypatch):
    data = datasets.load(album)
    _, seen = queries_seen(data, monkeypatch)
    assert seen == [(set(training), 8) for training, _ in data.folds()]
    assert all(
        not known & set(queries)
        for (known, _), (_, queries) in zip(seen, data.folds(), strict=True)
    )


def test_the_run_that_does_see_them_says_so(album, empty_cache, monkeypatch):
    result, seen = queries_seen(datasets.load(album), monkeypatch, protocol="queries-in-training")
    assert seen == [(set(range(12)), 12)] and "queries in training" in repr(result)


def test_the_labels_of_queries_change_nothing(demo):
    labels = demo.labels.copy()
    labels[demo.queries] = "unknown"
    for method, settings in [("lde", {"n_clusters": 20}), ("serve-labels", {})]:
        true, hidden = (
            evaluate(d, method, **settings) for d in (demo, replace(demo, labels=labels))
        )
        assert (true.per_query == hidden.per_query).all()


@pytest.mark.parametrize("preset", ["default", "paper"])
def test_a_blank_image_ranks_last(album, preset):
    Image.new("RGB", (99, 99)).save(album / "0-blank.png")
    assert 0 not in np.concatenate(evaluate(album, "lde", preset=preset, n_clusters=10).top)


@pytest.mark.parametrize("how", ["image", "neighbours"])
def test_a_set_without_classes_runs_without_labels(demo, rng, how):
    data = replace(demo, labels=None)
    result = evaluate(data, "lde", n_clusters=30, pre_classification=how)
    assert result.details["uses_labels"] is False

    def random_score():
        rankings = (data.rank(number, rng.random(len(data))) for number in range(48))
        return np.mean([data.score(number, ranking) for number, ranking in enumerate(rankings)])

    assert result.score > 40 > 3 * max(random_score() for _ in range(50))


def test_a_setting_overrides_its_preset(album):
    settings = evaluate(album, "lde", preset="paper", weight=0.5, n_clusters=10).settings
    assert (settings["weight"], settings["ranking"], settings["features"]) == (0.5, "g2", "sift")


def test_a_share_of_0_is_the_farthest_class_and_one_vote_is_one_in_all(album):
    data = datasets.load(album)
    training = data.folds()[0][0]

    def votes(**settings):
        encoder = encoder_for("lde", {"preset": "paper", "n_clusters": 10, **settings})
        return encoder.fit_transform(Photos(data.photos), training, data.labels[training])

    assert (votes(share=0) == votes(scheme="farthest", share=1)).all()
    assert votes(share=1).sum() < votes().sum() < -100
    np.testing.assert_allclose(votes(one_vote=True).sum(axis=1), 0, atol=1e-6)
