"""Vectors and descriptors as bits, against the plain arithmetic that they stand for."""

import numpy as np
import pytest

from cbirbook.features import sift
from cbirbook.metrics import unit_rows
from cbirbook.reranking import Sketch, binary, count_inliers, fuse
from cbirbook.search import PhotoIndex, bits, collection, vectors
from tests.search.helpers import search

ENDS = [5000, 5300]


def table(codes):
    return np.array([np.frombuffer(code, np.uint8) for code in codes])


@pytest.fixture
def rows(rng):
    """Alike to any degree, with most of their length in a few dimensions."""
    rows = rng.normal(size=(200, ENDS[-1])) * rng.pareto(2, ENDS[-1])
    rows += np.linspace(0, 3, 200)[:, None] * rows[0]
    return np.hstack([unit_rows(block) for block in np.hsplit(rows, ENDS[:-1])]).astype(np.float32)


@pytest.mark.parametrize("n_bits", [bits.QUERY_BITS, 1])
def test_products_of_bits_are_near_the_true_ones(rows, n_bits):
    stored = bits.BitVectors(table(bits.code_of(row, ENDS) for row in rows), ENDS)
    (found,) = stored.products(rows[:1], np.arange(200), n_bits)
    true = np.array([block @ block[0] for block in np.hsplit(rows, ENDS[:-1])])
    variance = np.pi / 2 - 1  # of a normal variable about its scaled sign
    if n_bits == 1:  # two vectors' signs agree by their angle, and each is scaled by √(π/2)
        true, variance = np.arcsin(true.clip(max=1)), (np.pi / 2) ** 2
    assert np.sqrt(np.square(found - true).mean()) < np.sqrt(variance / bits.LEAST_BITS)


def test_the_mean_of_codes_points_as_the_true_mean_does(rows):
    stored = bits.BitVectors(table(bits.code_of(row, ENDS) for row in rows), ENDS)
    found, true = stored.mean_of(np.arange(20)), rows[:20].mean(axis=0)
    assert found @ true == pytest.approx(true @ true, rel=0.02)


def test_a_blank_photo_is_not_ranked_and_a_blank_view_counts_nothing(rows):
    rows[1], rows[2, : ENDS[0]] = 0, 0
    stored = bits.BitVectors(table(bits.code_of(row, ENDS) for row in rows), ENDS)
    found = stored.products(rows[[0, 2]], np.array([2, 1]))
    assert np.isneginf(found[:, :, 1]).all() and not found[:, 0, 0].any() and found[1, 1, 0] > 0.9


def test_products_of_bytes_are_near_the_true_ones(rng):
    rows = rng.normal(size=(20, 999)).astype(np.float32)
    rows[3] = 0
    stored = vectors.ByteVectors(table(vectors.code_of(*vectors.quantize(row)) for row in rows))
    expected = np.where(rows.any(axis=1), rows @ rows[0], -np.inf)
    np.testing.assert_allclose(
        stored.products(rows[:1], np.arange(20), np.array([999]))[0, 0], expected, atol=1
    )


def test_binary_matches_are_the_mutual_nearest_that_pass_the_ratio_test(rng):
    ours = rng.integers(256, size=(300, 16), dtype=np.uint8)
    noise = rng.integers(256, size=(2, 200, 16), dtype=np.uint8)
    theirs = ours[rng.integers(300, size=200)] ^ (noise[0] & noise[1] | (noise[0] & 3))
    distances = np.unpackbits(ours[:, None] ^ theirs, axis=2).sum(axis=2)
    expected = []
    for j, column in enumerate(distances.T):
        i, (least, runner_up) = column.argmin(), np.sort(column)[:2]
        if least == distances[i].min() and least < binary.RATIO * runner_up:
            expected.append((least, j, i))
    assert 50 < len(expected) < 190
    assert list(zip(*binary.matches(ours, theirs), strict=True)) == [
        (i, j) for _, j, i in sorted(expected)
    ]


def test_a_compact_sketch_verifies_as_a_whole_one_does(demo):
    query, same, other = (Sketch.of(sift(demo.photos[n].read())) for n in (0, 1, 40))
    assert same.compact().descriptors.shape == (len(same.frames), 16)
    assert count_inliers(query, same.compact()) > 0.7 * count_inliers(query, same) > 8
    assert count_inliers(query, other.compact()) < 6


def test_the_best_of_a_large_collection_survive_the_rough_look(demo, index, monkeypatch):
    in_full = search(index, demo.paths[5], 3)
    monkeypatch.setattr(collection, "ALL_SCORED", 5)
    monkeypatch.setattr(collection, "N_LIKELY", 4)
    with PhotoIndex(index) as photos:
        numbers, _ = photos._photos._likely(photos._photos.vectors.mean_of([0]), 4, map)
        assert 0 in numbers and len(numbers) < 12
        assert set(dict(photos.search(demo.paths[5], 3))) == set(dict(in_full))
        assert len(photos.search(demo.paths[5], 99)) == 12


def test_what_is_usual_is_taken_from_the_sample_and_not_from_the_likely(rng):
    everyone = rng.normal(size=(2, 20_000))
    likely = np.argsort(-everyone.sum(axis=0))[:2000]
    chosen = np.concatenate([np.arange(1000), likely])
    scores = fuse(everyone[:, chosen], [1, 1], sample=np.arange(1000))
    np.testing.assert_allclose(scores, fuse(everyone, [1, 1])[chosen], atol=0.3)
