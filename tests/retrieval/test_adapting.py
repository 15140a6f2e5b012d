"""The collections on which a fixed recipe gives wrong answers."""

import numpy as np
import pytest
from PIL import Image

from cbirbook import datasets
from cbirbook.chapters.scoreboard import cases
from cbirbook.experiments import evaluate
from cbirbook.experiments.evaluation import encoder_for
from cbirbook.metrics import average_precision
from cbirbook.reranking import Whitening
from cbirbook.retrieval.photos import Photos
from cbirbook.retrieval.ranking import Gallery, Ranker
from cbirbook.search import PhotoIndex, build_index
from tests.stamps import labelled

SMALL = {"n_words": 8, "sift_words": 16, "sample_size": 5000}


def mean_ap(X, labels, **changes):
    whitening = Whitening(changes.pop("n_axes", 16)).fit(X)
    rows = whitening.transform(X)
    gallery = Gallery(
        products=lambda vectors, _: (vectors @ rows.T)[:, None],
        mean_of=lambda numbers: rows[numbers].mean(axis=0),
        sketch=None,
    )
    steps = {"standout": 4.0, "shortlist": 0, "skip_stamps": True, "expand": True} | changes
    ranker = Ranker([whitening], [1], rescale=True, expand_weight=0.5, **steps)
    found = []
    for query in range(0, len(X), 3):
        order = np.argsort(-ranker.scores(rows[query], None, gallery, query))
        assert order[0] == query
        found.append(average_precision(labels[order[1:]] == labels[query], "step"))
    return 100 * np.mean(found)


def test_two_tiers_serve_few_subjects_and_many_scenes_alike(rng):
    subjects = np.repeat(np.arange(4), 60)
    few = 0.4 * rng.normal(size=(4, 400))[subjects] + rng.normal(size=(240, 400))
    assert mean_ap(few, subjects, standout=None) < 60 < 75 < mean_ap(few, subjects)

    scenes = np.repeat(np.arange(120), 2)
    weather = 0.5 * rng.normal(size=(240, 5)) @ rng.normal(size=(5, 400))
    many = 0.8 * rng.normal(size=(120, 400))[scenes] + rng.normal(size=(240, 400)) + weather
    assert mean_ap(many, scenes, n_axes=0) < 60 < 90 < mean_ap(many, scenes)


def test_standouts_help_to_order_the_rest(rng):
    subjects, sittings = np.repeat(np.arange(4), 60), np.repeat(np.arange(40), 6)
    X = 0.3 * rng.normal(size=(4, 400))[subjects] + rng.normal(size=(240, 400))
    X += 0.8 * rng.normal(size=(40, 400))[sittings]
    assert mean_ap(X, subjects) > mean_ap(X, subjects, expand=False) + 1


def changed(album, change, every=1):
    for number, path in enumerate(sorted(album.rglob("*.jpg"))[::every]):
        change(Image.open(path), number).save(path, quality=95)


@pytest.mark.parametrize(
    ("change", "rule"),
    [
        (labelled, {"skip_stamps": False}),
        (cases.on_a_phone, {"skip_stamps": False, "trim": False}),
    ],
)
def test_a_stranger_with_the_same_overlay_is_no_match(demo, album, tmp_path, change, rule):
    changed(album, change, every=2)
    change(Image.open(demo.paths[5])).save(tmp_path / "query.jpg", quality=95)

    def highest_stranger(file, **settings):
        build_index(album, file, **SMALL, **settings)
        with PhotoIndex(file) as index:
            hits = index.search(tmp_path / "query.jpg", top=12)
        return max(hit.score for hit in hits if hit.path.parent.name != demo.labels[5])

    assert highest_stranger(tmp_path / "today") < 4 < highest_stranger(tmp_path / "not", **rule)


def test_a_screenshot_searches_as_its_picture_does(demo, album, tmp_path):
    picture = Image.open(demo.paths[5])
    cases.on_a_phone(picture).save(tmp_path / "screenshot.png")
    picture.save(tmp_path / "picture.png")
    build_index(album, tmp_path / "i", **SMALL)
    with PhotoIndex(tmp_path / "i") as index:
        assert index.search(tmp_path / "screenshot.png") == index.search(tmp_path / "picture.png")


def test_frames_do_not_change_an_evaluation(album):
    paths = sorted(album.rglob("*.jpg"))
    for path in paths:
        Image.open(path).save(path.with_suffix(".png"))
        path.unlink()
    before = evaluate(album, "best", **SMALL)
    for path in (path.with_suffix(".png") for path in paths[::2]):
        cases.on_a_phone(Image.open(path)).save(path)
    assert np.array_equal(evaluate(album, "best", **SMALL).top, before.top)
    assert not np.array_equal(evaluate(album, "best", trim=False, **SMALL).top, before.top)


def test_colour_and_texture_survive_dusk(album):
    changed(album, cases.at_dusk, every=2)
    steady, plain = (
        evaluate(album, "best", features=features, shortlist=0, **SMALL).score
        for features in ("even-lcs+soft-lbp", "lcs+lbp")
    )
    assert steady > plain + 10


def test_on_a_split_no_query_helps_another(album):
    photos = Photos(datasets.load(album).photos)
    query, other_query, candidates = 0, 1, np.arange(2, 12)
    encoder = encoder_for("best", SMALL | {"features": "rootsift"})
    rows = encoder.fit_transform(photos, candidates, None)

    def distances():
        return encoder.distances(rows, photos, candidates)(np.array([query]))[0, candidates]

    with_the_other = distances()
    rows[other_query] = 0
    assert np.isfinite(with_the_other).all() and np.array_equal(distances(), with_the_other)
