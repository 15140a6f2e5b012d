from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.preprocessing import normalize

from cbirbook.features import Keypoints, root, sift
from cbirbook.matching import ASMK, HammingEmbedding, InvertedFile, WordFinder
from tests.oracles.matching import PackageAsmk, literal_asmk, literal_he


def several_nearest(descriptors, centres, k=1):
    return WordFinder(centres).nearest(descriptors, k)


def keypoints(rng, descriptors):
    n = len(descriptors)
    size, angle = rng.uniform(2, 60, n), rng.uniform(0, 2 * np.pi, n)
    return Keypoints(np.zeros((n, 2)), size, angle, np.ones(n), descriptors.astype(np.float32))


@pytest.fixture
def scene(rng):
    """Words, a collection, and a query that is a noisy view of its first image."""
    centres = rng.normal(size=(60, 96)).astype(np.float32)
    collection = [
        keypoints(rng, centres[rng.integers(50, size=n)] + rng.normal(size=(n, 96)))
        for n in (40, 25, 60, 33, 8)
    ]
    first = collection[0]
    query = replace(
        first,
        descriptors=(first.descriptors + 0.5 * rng.normal(size=(40, 96))).astype(np.float32),
        angle=(first.angle + rng.normal(6.2, 0.1, 40)) % (2 * np.pi),  # across the wrap
        size=first.size * rng.uniform(1, 3, 40),
    )
    return centres, collection, query


def he_scores(model, centres, collection, query):
    def words(image):
        return several_nearest(image.descriptors, centres)[:, 0]

    pooled = np.vstack([image.descriptors for image in collection])
    model.fit(pooled, np.concatenate(list(map(words, collection))), centres)
    file = InvertedFile([model.encode(image, words(image)) for image in collection], len(centres))
    return model.similarities(model.encode(query, words(query)), file)


def asmk_scores(model, collection, queries, k=1):
    def entries(image, k):
        return model.encode(image, several_nearest(image, model.centres, k))

    file = InvertedFile([entries(image, 1) for image in collection], len(model.centres))
    return np.array([model.similarities(entries(query, k), file) for query in queries])


@pytest.mark.parametrize(("n", "n_words", "k"), [(0, 5, 2), (7, 3, 3), (600, 2100, 5)])
@pytest.mark.parametrize(("width", "shift"), [(16, 1000), (128, 0)])
def test_the_nearest_words_are_those_of_brute_force(rng, n, n_words, k, width, shift):
    spreads = 0.97 ** rng.permutation(width)
    points, centres = (np.float32(rng.normal(shift, spreads, (m, width))) for m in (n, n_words))
    assert (several_nearest(points, centres, k) == np.argsort(cdist(points, centres))[:, :k]).all()


@pytest.mark.parametrize(
    ("n_bits", "max_distance", "smoothing"), [(64, 24, None), (64, 30, 7), (80, 40, 1), (8, 3, 13)]
)
def test_he_is_its_literal_form(scene, n_bits, max_distance, smoothing):
    centres, collection, query = scene
    geometry = {"smoothing": smoothing} if smoothing else {"geometry": False}
    model = HammingEmbedding(n_bits, max_distance=max_distance, **geometry, random_state=0)
    # An even number in each word, so that no descriptor lies on its own median.
    collection += [keypoints(np.random.default_rng(1), x.descriptors + 0.01) for x in collection]
    found = he_scores(model, centres, collection, query)
    expected = literal_he(query, collection, centres, model.axes_, max_distance, smoothing)
    np.testing.assert_allclose(found, expected, atol=1e-9)
    np.testing.assert_allclose(model.axes_.T @ model.axes_, np.eye(n_bits), atol=1e-5)
    assert found.argmax() == 0


@pytest.mark.parametrize("at_once", [1, 7, 1001])
def test_a_descriptor_on_its_median_gets_a_zero_in_any_company(rng, at_once):
    """So in each word, every bit is set for half of the descriptors, rounded down."""
    points = rng.random((1001, 128))
    words = rng.integers(20, size=len(points))
    model = HammingEmbedding(random_state=0).fit(points, words, rng.random((20, 128)))
    n_set = np.zeros((20, 64), int)
    for rows in np.array_split(rng.permutation(len(points)), len(points) // at_once):
        codes = model.encode(keypoints(rng, points[rows]), words[rows]).codes
        np.add.at(n_set, words[rows], np.unpackbits(codes.view(np.uint8), axis=1))
    assert (n_set == np.bincount(words)[:, None] // 2).all()


def test_he_with_every_pair_matching_is_the_cosine_of_tf_idf(scene):
    centres, collection, query = scene
    nearest = (cdist(image.descriptors, centres).argmin(axis=1) for image in [query, *collection])
    counts = np.array([np.bincount(words, minlength=60) for words in nearest])
    holders = (counts[1:] > 0).sum(axis=0)
    rows = normalize((counts * np.log(5 / holders.clip(1)))[:, holders > 0])
    found = he_scores(HammingEmbedding(max_distance=10**20, geometry=False), *scene)
    np.testing.assert_allclose(found, rows[1:] @ rows[0])


def test_geometry_tells_a_turned_copy_from_a_jumbled_one(scene, rng):
    centres, collection, _ = scene
    query = collection[2]
    turned = replace(query, angle=(query.angle + 2) % (2 * np.pi), size=query.size * 2)
    jumbled = keypoints(rng, query.descriptors)
    scores = {
        geometry: he_scores(
            HammingEmbedding(geometry=geometry, random_state=0),
            centres,
            [turned, jumbled, *collection[:2]],
            query,
        )
        for geometry in (False, True)
    }
    assert scores[False][0] == pytest.approx(scores[False][1])
    assert scores[True][0] > 0.9 * scores[False][0] > 2 * scores[True][1]


@pytest.mark.parametrize(("rotate", "selectivity", "k"), [(False, 3, 1), (True, 1.5, 3)])
def test_asmk_is_its_literal_form(scene, rotate, selectivity, k):
    centres, collection, query = scene
    images = [image.descriptors for image in collection]
    model = ASMK(centres, selectivity=selectivity, rotate=rotate, random_state=0)
    axes = model.axes if rotate else np.eye(96)
    expected = literal_asmk(query.descriptors, images, centres, axes, selectivity, k)
    np.testing.assert_allclose(asmk_scores(model, images, [query.descriptors], k)[0], expected)
    np.testing.assert_allclose(np.diag(asmk_scores(model, images, images)), 1)


@pytest.mark.parametrize(("rotate", "k"), [(False, 1), (True, 3)])
def test_asmk_agrees_with_the_asmk_package(demo, rng, rotate, k):
    """The package does not rotate, so it gets descriptors and words that are rotated already."""
    pytest.importorskip("asmk", reason="needs the package asmk, from the extra `benchmarks`")
    images = [root(sift(photo.read()).descriptors) for photo in demo.photos[:12]]
    centres = np.vstack(images)[::8] + rng.normal(0, 0.01, 128).astype(np.float32)
    model = ASMK(centres, rotate=rotate, random_state=0)
    axes = model.axes if rotate else np.eye(128, dtype=np.float32)
    rotated = [image @ axes for image in images]
    expected = PackageAsmk(centres @ axes, 3.0, k).build(rotated[2:]).similarities(rotated[:4])
    np.testing.assert_allclose(asmk_scores(model, images[2:], images[:4], k), expected, atol=1e-4)
    assert expected[:2].max() > 0.01


def test_an_image_with_no_keypoints_scores_nothing(scene):
    centres, collection, query = scene
    blank = query[:0]
    assert he_scores(HammingEmbedding(), centres, [blank, *collection], query)[0] == 0
    assert not he_scores(HammingEmbedding(), centres, collection, blank).any()
    both = [blank.descriptors, query.descriptors]
    assert asmk_scores(ASMK(centres), both, both).round(9).tolist() == [[0, 0], [0, 1]]


def test_what_a_compiled_loop_would_misread_is_refused(scene):
    centres, _, query = scene
    words = several_nearest(query.descriptors, centres)
    asmk, he = ASMK(centres), HammingEmbedding().fit(query.descriptors, words[:, 0], centres)
    file = InvertedFile([asmk.encode(query.descriptors, words)], 60)
    posed = he.encode(query, words[:, 0])
    mistakes = {
        "from 0 to 59": lambda: asmk.encode(query.descriptors, words + 60),
        "a row for each": lambda: asmk.encode(query.descriptors, words[1:]),
        "one word for each": lambda: he.encode(query, words),
        "not encoded alike": lambda: he.similarities(he.encode(query, words[:, 0]), file),
        "from 0 to 9": lambda: InvertedFile([asmk.encode(query.descriptors, words)], 10),
        "poses must": lambda: InvertedFile([posed._replace(poses=posed.poses + 32)], 60),
        "the 60 words": lambda: several_nearest(query.descriptors, centres, 61),
        "96 dimensions": lambda: HammingEmbedding(97).fit(query.descriptors, words[:, 0], centres),
    }
    for message, mistake in mistakes.items():
        with pytest.raises(ValueError, match=message):
            mistake()
