"""The real network. What is built on its tokens is tested with a toy, in retrieval/test_tokens.py."""

import cv2
import numpy as np
import pytest
from PIL import Image

from cbirbook.experiments import evaluate
from cbirbook.features import network
from cbirbook.metrics import unit_rows
from cbirbook.search import PhotoIndex, build_index

pytestmark = pytest.mark.network


def test_the_tokens_are_those_of_the_models_own_recipe(photo):
    """Normalised by transformers' constants, at a size that needs no scaling."""
    import torch
    import transformers
    from transformers.image_utils import IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD

    image = photo[:168, :224]
    pixels = (image / 255 - IMAGENET_DEFAULT_MEAN) / IMAGENET_DEFAULT_STD
    model = transformers.Dinov2Model.from_pretrained(network.MODEL, revision=network.REVISION)
    with torch.no_grad():
        output = model(torch.tensor(pixels.transpose(2, 0, 1)[None], dtype=torch.float32))
    (tokens,) = network.dinov2([image], network.Sizing(12 * 16))
    np.testing.assert_allclose(tokens[0], unit_rows(output.pooler_output[0].numpy()), atol=1e-4)
    np.testing.assert_allclose(tokens, unit_rows(output.last_hidden_state[0].numpy()), atol=1e-4)


def test_a_batch_gives_what_each_photo_gives_alone(demo, photo):
    images = [photo, cv2.transpose(photo), 0 * photo, demo.photos[30].read()]
    sizing = network.Sizing(100)
    for image, tokens in zip(images, network.dinov2(images, sizing), strict=True):
        np.testing.assert_allclose(tokens, network.dinov2([image], sizing)[0], atol=1e-4)


def test_the_revision_is_pinned(monkeypatch):
    import transformers

    asked = {}
    load = transformers.AutoModel.from_pretrained
    monkeypatch.setattr(
        transformers.AutoModel,
        "from_pretrained",
        lambda name, **options: asked.update(options) or load(name, **options),
    )
    network._load.__wrapped__()
    assert len(asked["revision"]) == 40


@pytest.mark.parametrize(
    ("method", "settings", "floor"),
    [("dinov2", {}, 60), ("hybrid", {"sift_words": 16}, 75), ("bovw", {"features": "dinov2"}, 60)],
)
def test_it_finds_an_albums_objects(album, method, settings, floor):
    assert evaluate(album, method, **settings).score > floor


def test_a_hybrid_index_finds_a_screenshot_of_an_unseen_view(demo, album, tmp_path):
    from cbirbook.chapters.scoreboard.cases import on_a_phone

    on_a_phone(Image.open(demo.paths[5])).save(tmp_path / "query.png")
    build_index(album, tmp_path / "i", "hybrid", sift_words=16)
    with PhotoIndex(tmp_path / "i") as index:
        assert index.search(tmp_path / "query.png")[0].path.parent.name == demo.labels[5]
