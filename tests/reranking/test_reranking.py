import cv2
import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.decomposition import PCA

from cbirbook.experiments import evaluate
from cbirbook.features import sift
from cbirbook.metrics import unit_rows
from cbirbook.reranking import Sketch, Whitening, count_inliers, geometry, rerank


def test_whitening_agrees_with_a_shrunk_pca(rng):
    X = rng.normal(size=(60, 90)) * np.linspace(3, 0.5, 90)
    pca = PCA().fit(X)
    shrink = np.minimum(1, pca.singular_values_[4] / pca.singular_values_)
    expected = unit_rows(pca.transform(X) * shrink)
    products = expected @ expected.T
    found = Whitening(4).fit_transform(X)
    np.testing.assert_allclose(
        found @ found.T, products / products[~np.eye(60, dtype=bool)].std(), atol=1e-3
    )


@pytest.mark.parametrize("rows", [[0, 1], [0] * 30, [0, 1] * 15, [2] * 12])
def test_whitening_survives_copies_and_blanks(rng, rows):
    X = np.vstack([unit_rows(rng.normal(size=(2, 20))), np.zeros(20)])
    found = Whitening().fit(X[rows]).transform(X)
    assert np.isfinite(found).all() and not found[2].any()


def test_a_restored_query_counts_the_shrunk_axes_in_full(rng):
    X = rng.normal(size=(60, 90)) * np.linspace(3, 0.5, 90)
    whitening = Whitening(4, balance=False).fit(X)
    rows, centred = whitening.transform(X), X - X.mean(axis=0)
    pca = PCA().fit(X)
    shrunk = pca.transform(X) * np.minimum(1, pca.singular_values_[4] / pca.singular_values_)
    lengths = np.linalg.norm(shrunk, axis=1)
    expected = centred @ centred[7] / (lengths * lengths[7])
    np.testing.assert_allclose(rows @ whitening.restore(rows[7]), expected, atol=1e-4)


def test_matches_are_mutual_and_pass_the_ratio_test(demo):
    a, b = (Sketch.of(sift(p.read())).descriptors.astype(np.float32) for p in demo.photos[:2])
    halves = 512**2 - a @ b.T
    np.testing.assert_allclose(halves, cdist(a, b, "sqeuclidean") / 2, atol=0.01 * 512**2)
    nearest, (first, second) = halves.argmin(axis=0), np.sort(halves, axis=0)[:2]
    kept = np.flatnonzero((halves.min(axis=1)[nearest] == first) & (first < 0.81 * second))
    assert set(zip(*geometry._matches(a @ b.T), strict=True)) == set(
        zip(nearest[kept], kept, strict=True)
    )


def test_inliers_need_both_descriptors_and_geometry(photo, rng):
    turn = cv2.getRotationMatrix2D((160, 120), 50, 0.8)
    ours, turned = Sketch.of(sift(photo)), Sketch.of(sift(cv2.warpAffine(photo, turn, (320, 240))))
    assert count_inliers(ours, turned) > 80
    assert count_inliers(ours, turned._replace(frames=rng.permutation(turned.frames))) < 8
    assert count_inliers(ours, Sketch.of(sift(0 * photo))) == 0
    on_one_spot = ours._replace(frames=np.ones_like(ours.frames))
    assert count_inliers(on_one_spot, on_one_spot) <= 1


def test_rerank_by_hand():
    inliers, theirs = np.array([999, 0, 40, 999, 0]), np.array([0, 0, 2, 1, 0.0])
    scores = rerank(
        np.array([9, 3, 2, 1, -np.inf]),
        inliers.take,
        lambda images: theirs * images.item(),
        2,
        itself=0,
    )
    assert scores[1:].tolist() == pytest.approx([3, 2 + 3 * np.log(10) + 4, 3, -np.inf])
    assert scores.argmax() == 0


def test_best_beats_its_parts(album):
    small = {"n_words": 8, "sample_size": 5000}
    assert (
        evaluate(album, "best", sift_words=8, **small).score
        > evaluate(album, "serve", **small).score
    )
