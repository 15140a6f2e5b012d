import json
import shutil

import numpy as np
import pytest
from PIL import Image
from sklearn.cluster import KMeans

from cbirbook import datasets
from cbirbook.experiments import evaluate
from cbirbook.retrieval import views
from cbirbook.retrieval.photos import Photos
from cbirbook.retrieval.views import Recipe
from cbirbook.signatures import SERVE, VLAD, BoVW

SMALL = {"n_words": 8, "sample_size": 3000}


@pytest.mark.parametrize("features", ["rootsift", "lcs", "lbp", "all"])
def test_blank_and_tiny_images_rank_last(album, features):
    Image.new("RGB", (320, 240), "white").save(album / "0-blank.jpg")
    Image.effect_noise((6, 6), 50).save(album / "0-tiny.png")
    result = evaluate(album, "serve", features=features, **SMALL)
    assert np.isfinite(result.per_query).all()
    assert not {0, 1} & set(np.concatenate(result.top))


def test_a_blank_query_gets_no_credit_for_the_order_of_the_files(album):
    Image.new("RGB", (99, 99)).save(min(album.iterdir()) / "0.png")
    assert evaluate(album, "bovw", **SMALL).per_query[0] == 0


def test_the_cache_follows_content_and_settings(album, monkeypatch):
    first = evaluate(album, "vlad", **SMALL)
    before = sorted(album.rglob("*"))
    with monkeypatch.context() as patch:
        patch.setattr(KMeans, "fit", None)
        moved = shutil.copytree(album, album.with_name("moved"))
        assert evaluate(moved, "vlad", **SMALL).score == first.score
    assert sorted(album.rglob("*")) == before
    assert evaluate(album, "vlad", seed=1, **SMALL).score != first.score
    paths = first.dataset.paths
    shutil.copy(paths[0], paths[-1])
    assert evaluate(album, "vlad", **SMALL).top[0][0] == len(paths) - 1


def test_sharing_a_pass_changes_nothing(album, empty_cache):
    photos = Photos(datasets.load(album).photos)
    recipes = [Recipe(kind(8), "lbp", sample_size=3000) for kind in (VLAD, SERVE)]
    views.prepare(photos, recipes)
    together = views.signatures(photos, recipes[1])
    shutil.rmtree(empty_cache)
    assert (views.signatures(photos, recipes[1]) == together).all()


def test_a_broken_file_stops_the_run(cli, album):
    (album / "broken.jpg").touch()
    result = cli("evaluate", album, "--method", "bovw")
    assert result.exit_code == 1 and "broken.jpg" in result.stderr and not result.stdout


def test_json_is_alone_on_standard_output(cli, album):
    result = cli(
        "evaluate", album, "--method", "bovw", "--set", "n_words=8", "--set", "tfidf=true", "--json"
    )
    expected = evaluate(album, "bovw", n_words=8, tfidf=True).score
    wanted = {"metric": "mAP", "score": expected, "n_images": 12, "n_queries": 12}
    assert json.loads(result.stdout).items() >= wanted.items()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("demo --method surve", "did you mean 'serve'"),
        ("demo --method serve --set nwords=3", "did you mean 'n_words'"),
        ("demo --method serve --set features=sift", "did you mean 'rootsift'"),
        ("demo --method serve --set n_words=[1,2]", "whole number"),
        ("demo --method serve --set bandwidth=nan", "a number"),
        ("demo --method serve --set soft=maybe", "true or false"),
        ("demo --method serve --set n_words=0", "n_words must be greater than 0"),
        ("demo --method serve --set seed", "NAME=VALUE"),
        ("nowhere --method serve", "neither a folder"),
        ("demo", "Missing option"),
    ],
)
def test_a_mistake_gets_one_line(cli, words, message):
    result = cli("evaluate", *words.split())
    assert result.exit_code and message in result.stderr.strip().splitlines()[-1]


def test_only_the_strongest_keypoints_are_learnt_from_and_encoded(album):
    photos = Photos(datasets.load(album).photos)
    recipe = Recipe(BoVW(12, normalization="none"), "rootsift", max_keypoints=1)
    (view,) = views.learn(photos, [recipe])
    (counts,) = views.encode(photos, [view])
    assert sorted(counts.argmax(axis=1)) == list(range(12)) and counts.sum() == 12
    few, all_of_them = (evaluate(album, "vlad", n_words=4, max_keypoints=n) for n in (3, 2000))
    assert few.score < all_of_them.score
