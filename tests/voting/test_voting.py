import numpy as np
import pytest
from scipy.linalg import subspace_angles
from scipy.spatial.distance import cdist
from sklearn.base import clone
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from cbirbook.voting import (
    ClassVoter,
    LocalDiscriminantEmbedding,
    Tally,
    class_ranks,
    lde,
    rank_distance,
    standardize,
)
from tests.oracles.lde import literal_axes


@pytest.fixture
def labelled(rng):
    labels = rng.integers(5, size=120)
    return rng.normal(size=(5, 9))[labels] + rng.normal(size=(120, 9)) * rng.uniform(
        0.2, 2, 9
    ), labels


@pytest.fixture
def images(rng):
    looks = rng.normal(size=(6, 25, 8))
    return [looks[c] + 0.2 * rng.normal(size=(25, 8)) for c in range(6) for _ in range(2)], list(
        "aabbccddeeff"
    )


def test_the_worked_example_of_figure_3():
    found = [
        rank_distance([[2, 3, 9, 1, 0]], [[4, 8, 1, 0, 2]], g).item() for g in ("g1", "g2", "g3")
    ]
    assert found == pytest.approx([8, 1.32055, 1.23933], abs=5e-6)


def test_rank_distances_are_the_sums_over_all_classes(rng):
    votes = rng.integers(-20, 20, (7, 200))
    ranks = class_ranks(votes)
    terms = np.abs(ranks[:3, None] - ranks) * np.exp(-ranks[:3, None])
    np.testing.assert_allclose(rank_distance(votes[:3], votes, "g2"), terms.sum(axis=2))
    shuffled = 5 * votes[:, rng.permutation(200)]  # only the order of votes counts
    np.testing.assert_allclose(rank_distance(shuffled[:3], shuffled, "g3"), (terms**2).sum(axis=2))


@pytest.mark.parametrize(
    ("query", "kind", "message"),
    [([1, 2], "g1", "one row per image"), ([[1]], "g1", "1 classes"), ([[1, 2]], "g4", "kind")],
)
def test_bad_votes(query, kind, message):
    with pytest.raises(ValueError, match=message):
        rank_distance(query, [[1, 2]], kind)


@pytest.mark.parametrize(("k", "ridge"), [(1, 0), (4, 0.1), (40, 3)])
@pytest.mark.parametrize("strip", [500, 1 << 22])
def test_lde_spans_the_literal_subspace(labelled, k, ridge, strip, monkeypatch):
    monkeypatch.setattr(lde, "_DISTANCES_AT_ONCE", strip)
    points, labels = labelled
    model = clone(LocalDiscriminantEmbedding(3, n_neighbours=k, ridge=ridge)).fit(
        points, labels.astype(str)
    )
    assert (
        subspace_angles(model.components_.T, literal_axes(points, labels, 3, k, ridge)).max() < 1e-8
    )
    assert model.transform(points).shape == (120, 3)


def test_the_rival_projections_agree_with_scikit_learn(labelled):
    points, labels = labelled
    assert subspace_angles(lde.pca_axes(points, 3), PCA(3).fit(points).components_.T).max() < 1e-8
    expected = LinearDiscriminantAnalysis(solver="eigen").fit(points, labels).scalings_[:, :3]
    assert subspace_angles(lde.lda_axes(points, labels, 3, 0), expected).max() < 1e-8


@pytest.mark.parametrize("labels", [[0], [0, 0, 0], [0, 1, 2], [0, 0, 1]])
def test_lde_survives_few_points_and_few_classes(rng, labels):
    points = rng.normal(size=(len(labels), 128))
    assert np.isfinite(LocalDiscriminantEmbedding().fit_transform(points, labels)).all()


@pytest.mark.parametrize("leave_out", [False, True])
@pytest.mark.parametrize(
    ("share", "one_vote"), [(0.5, False), (0.5, True), (0, False), (0.7, True), (1, False)]
)
def test_the_tally_is_each_descriptors_vote(images, leave_out, share, one_vote):
    X, y = images[0][1:], np.array(images[1][1:])  # class "a" has one image
    voter = ClassVoter(6, n_components=4, random_state=0).fit(X, y)
    pooled, owners = np.vstack(X), np.arange(11).repeat(25)
    words = cdist(pooled, voter.centres_).argmin(axis=1)
    expected = np.zeros((4, 11, 6))
    for x, image, word in zip(pooled, owners, words, strict=True):
        V, known = (
            voter.clusters_[word].axes,
            (words == word) & ((owners != image) | (not leave_out)),
        )
        distances = {
            c: np.linalg.norm((x - pooled[known & (y[owners] == name)].mean(axis=0)) @ V)
            for c, name in enumerate("abcdef")
            if (known & (y[owners] == name)).any()
        }
        order = sorted(distances, key=distances.get)
        absent = [c for c in range(6) if c not in distances]
        far = order[1:][-max(1, int(share * len(order))) :]
        part = 1 / max(1, len(far)) if one_vote else 1
        ballots = [(order[:1], 1), (order[1:][-1:], 1), (far, part), (absent, part)]
        for table, (classes, vote) in enumerate(ballots):
            expected[table, image, classes] += vote
    found = voter.tally(X, y if leave_out else None, share=share, one_vote=one_vote)
    np.testing.assert_allclose(found, expected, atol=1e-9)


def test_the_schemes():
    tally = Tally(*np.array([[[5, 1]], [[0, 2]], [[1, 4]], [[2, 0]]]))
    assert tally.votes("none").tolist() == [[5, 1]]
    assert tally.votes("farthest").tolist() == [[5, -1]]
    assert tally.votes("half", weight=0.5, absent=0.5).tolist() == [[4, -1]]


def test_standardising_removes_a_large_class_and_a_long_image(rng):
    votes, n, training = 50 * rng.random((30, 4)), np.full(30, 100), np.arange(20)
    expected = standardize(votes, n, training, training % 4)
    lengths = rng.integers(1, 5, 30)
    found = standardize(
        (votes + np.array([90, 0, 0, 0])) * lengths[:, None], n * lengths, training, training % 4
    )
    np.testing.assert_allclose(found, expected)


@pytest.mark.parametrize("projection", ["lde", "lda", "pca", "none"])
def test_empty_clusters_and_a_query_with_no_keypoints(images, projection):
    X, y = images
    centres = np.vstack([X[0], np.full((1, 8), 99)]).astype(np.float32)
    voter = ClassVoter(26, projection=projection).fit(X[::2], y[::2], centres)
    votes = voter.tally([*X[1::2], np.zeros((0, 8)), centres[-1:]]).votes("none")
    assert voter.classes_[votes[:6].argmax(axis=1)].tolist() == list("abcdef")
    assert not votes[6:].any() and not voter.tally([np.zeros((0, 8))]).votes().any()


def test_the_origin_does_not_move_a_vote(rng):
    X = [rng.integers(256, size=(200, 16)).astype(np.float32) / 256 for _ in range(6)]
    y = [0, 0, 1, 1, 2, 2]

    def votes(shift):
        moved = [x + shift for x in X]
        return ClassVoter(4).fit(moved, y, X[0][:4] + shift).tally(moved).votes()

    assert (votes(1000) == votes(0)).all()
