import numpy as np
import pytest
from PIL import Image
from threadpoolctl import threadpool_limits

from cbirbook.experiments import evaluate
from cbirbook.metrics import distances_within
from cbirbook.retrieval.methods.matching import quantize
from cbirbook.retrieval.photos import Photos, describe
from cbirbook.signatures import BoVW

SMALL = {"n_words": 256, "sample_size": 20_000}


@pytest.mark.parametrize("method", ["he", "asmk"])
def test_the_rivals_beat_a_plain_bag_of_the_same_words(demo, method):
    photos = Photos(demo.photos)
    centres, _ = quantize(photos, **SMALL, seed=0)
    images = [describe(photos[number], "rootsift") for number in range(len(photos))]
    bags = BoVW(256, tfidf=True).fit(images, centres=centres).transform(images)
    distances = distances_within(bags)(demo.queries)
    plain = np.mean([demo.score(n, demo.rank(n, row)) for n, row in enumerate(distances)])
    assert evaluate(demo, method, **SMALL).score > plain + 5


@pytest.mark.parametrize("method", ["he", "asmk"])
def test_a_few_photos_get_fewer_words_and_a_blank_one_ranks_last(album, method):
    Image.new("RGB", (99, 99)).save(album / "0-blank.png")
    result = evaluate(album, method)
    assert result.details["words"] < 8192 and result.score > 70
    assert 0 not in np.concatenate(result.top)


@pytest.mark.parametrize(
    ("method", "setting"),
    [
        ("he", {"n_bits": 16}),
        ("he", {"max_distance": 30}),
        ("he", {"geometry": False}),
        ("he", {"smoothing": 1}),
        ("asmk", {"rotate": False}),
        ("asmk", {"selectivity": 1}),
        ("asmk", {"n_assignments": 4}),
    ],
)
def test_each_setting_reaches_the_ranking(album, method, setting):
    usual, changed = (evaluate(album, method, **given) for given in ({}, setting))
    assert not np.array_equal(usual.top, changed.top)


def test_he_ranks_alike_on_any_number_of_threads(demo):
    scores = []
    for n_threads in (1, 2):
        with threadpool_limits(n_threads):
            scores.append(evaluate(demo, "he", n_words=512).score)
    assert scores[0] == scores[1]
