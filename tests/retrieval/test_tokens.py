import sys

import numpy as np
import pytest
from PIL import Image

from cbirbook import datasets, parallel
from cbirbook.experiments import evaluate
from cbirbook.experiments.costs import timed
from cbirbook.experiments.evaluation import encoder_for
from cbirbook.features import network
from cbirbook.features.network import Sizing
from cbirbook.retrieval.photos import Photos
from cbirbook.search import PhotoIndex, build_index

SMALL = {"n_words": 4, "sift_words": 4, "sample_size": 2000}


def n_seen(batches):
    return sum(shape[0] for shape in batches)


@pytest.mark.parametrize(
    ("size", "grid"),
    [((300, 400), (21, 28)), ((1024, 768), (28, 21)), ((50, 50), (24, 24)), ((1, 9000), (1, 576))],
)
def test_a_photo_keeps_its_shape(size, grid):
    assert Sizing().grid(*size) == grid
    assert Sizing(256, keep_shape=False).grid(*size) == (16, 16)


def test_photos_of_one_shape_share_a_batch_and_keep_their_order(toy_network, demo, photo):
    images = [photo, np.rot90(photo), 0 * photo, *(other.read() for other in demo.photos[1:9])]
    tokens = network.dinov2(images)
    assert toy_network == [(8, 294, 392, 3), (1, 294, 392, 3), (1, 392, 294, 3)]
    assert tokens[2].shape == (1, 384) and not tokens[2].any()
    for image, found in zip(images, tokens, strict=True):
        np.testing.assert_array_equal(found, network.dinov2([image])[0])


def test_runs_share_one_pass_of_the_network_in_batches(toy_network, album, empty_cache):
    evaluate(album, "hybrid", **SMALL)
    assert sorted(shape[0] for shape in toy_network) == [4, 8]
    evaluate(album, "dinov2")
    evaluate(album, "fisher", features="dinov2", n_words=2)
    assert evaluate(album, "lgf", features="dinov2-class").score > 0
    assert n_seen(toy_network) == 12
    evaluate(album, "dinov2", n_patches=12)
    assert n_seen(toy_network) == 24 and toy_network[-1][1:3] == (42, 56)


def test_the_class_token_alone_keeps_no_patches(toy_network, album, empty_cache):
    evaluate(album, "dinov2")
    sizes = [path.stat().st_size for path in empty_cache.rglob("tokens-*.npz")]
    assert len(sizes) == 12 and max(sizes) < 2000


def test_an_index_shows_the_network_each_photo_once_and_leaves_no_tokens(
    toy_network, demo, album, tmp_path, empty_cache
):
    build_index(album, tmp_path / "i", "hybrid", **SMALL)
    assert n_seen(toy_network) == 12
    for number in (5, 6):
        Image.open(demo.paths[number]).save(album / f"{number}.png")
    toy_network.clear()
    build_index(album, tmp_path / "i")
    assert [shape[0] for shape in toy_network] == [2]
    with PhotoIndex(tmp_path / "i") as index:
        assert index.search(demo.paths[5])[0].path.name == "5.png"
    assert not list(empty_cache.rglob("tokens-*"))


def test_a_timed_run_counts_the_network_though_its_tokens_are_cached(toy_network, album):
    evaluate(album, "dinov2")
    toy_network.clear()
    timed(datasets.load(album), "dinov2", encoder_for("dinov2", {}))
    assert n_seen(toy_network) > 12


@pytest.mark.parametrize("missing", ["torch", "transformers"])
@pytest.mark.parametrize("words", ["dinov2", "hybrid", "serve --set features=dinov2"])
def test_a_missing_extra_is_named(cli, album, monkeypatch, empty_cache, missing, words):
    monkeypatch.setattr(parallel, "cpu_count", lambda: 1)  # no thread may outlive these patches
    monkeypatch.setitem(sys.modules, "torch", sys)  # any module will do, and imports quickly
    monkeypatch.setitem(sys.modules, missing, None)
    result = cli("evaluate", album, "--method", *words.split())
    assert result.exit_code == 1 and "extra `dinov2`" in result.stderr


def test_a_shortlist_without_whitening_is_refused():
    with pytest.raises(ValueError, match="needs whiten=true"):
        encoder_for("dinov2", {"whiten": False, "shortlist": 5})


def test_hybrid_counts_the_class_token_twice(toy_network, album):
    encoder = encoder_for("hybrid", SMALL).fit(Photos(datasets.load(album).photos))
    features = [view.feature for view in encoder.views]
    weights = dict(zip(features, encoder.ranker().weights, strict=True))
    assert weights == {"dinov2": 1, "dinov2-class": 2, "rootsift": 1}
