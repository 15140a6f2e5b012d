import numpy as np
import pytest
from scipy.spatial.distance import cdist, pdist, squareform
from sklearn.base import clone
from sklearn.utils import get_tags

from cbirbook.manifold import ExactEmbedding, MultiGraphEmbedding, diffuse, expand, neighbour_graph
from cbirbook.metrics import unit_rows

both_fusions = pytest.mark.parametrize("fusion", ["early", "late"])
both_paths = pytest.mark.parametrize("n_landmarks", [None, 20])


@pytest.fixture
def X(rng):
    return unit_rows(rng.normal(size=(15, 80)).repeat(3, axis=0) + 0.6 * rng.normal(size=(45, 80)))


def literal(X, subspaces, fusion, energy):
    def laplacian(columns):
        squared = pdist(X @ np.eye(X.shape[1])[:, columns]) ** 2
        G = np.exp(-squareform(squared) / np.median(squared))
        root = np.diag(G.sum(axis=1) ** -0.5)
        return root @ G @ root

    def embed(L):
        values, vectors = np.linalg.eigh(L)
        k = next(k for k in range(1, len(L) + 1) if values[-k:].sum() >= energy * values.sum())
        E = vectors[:, -k:] / np.linalg.norm(vectors[:, -k:], axis=1, keepdims=True)
        return E / pdist(E).std()

    Ls = [laplacian(columns) for columns in subspaces]
    return embed(np.mean(Ls, axis=0)) if fusion == "early" else np.hstack(list(map(embed, Ls)))


@both_fusions
@pytest.mark.parametrize("energy", [0.6, 0.8])
@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float64, 1e-8), (np.float32, 2e-3)])
def test_it_agrees_with_a_literal_transcription(X, fusion, energy, dtype, tolerance):
    model = MultiGraphEmbedding(fusion, energy=energy, random_state=0)
    found = model.fit_transform(X.astype(dtype))
    assert [len(set(columns)) for columns in model.subspaces_] == [24] * 10
    expected = literal(X, model.subspaces_, fusion, energy)
    np.testing.assert_allclose(pdist(found), pdist(expected), rtol=tolerance)


@both_fusions
@pytest.mark.parametrize("n_landmarks", [None, 20, 99])
def test_transform_puts_fitted_images_where_they_were(X, fusion, n_landmarks):
    model = MultiGraphEmbedding(fusion, n_landmarks=n_landmarks, random_state=0)
    np.testing.assert_allclose(model.fit_transform(X)[:5], model.transform(X[:5]), atol=1e-8)


@both_fusions
@both_paths
def test_unseen_images_land_beside_their_group(X, fusion, n_landmarks):
    seen = np.arange(45) % 3 > 0
    model = MultiGraphEmbedding(fusion, energy=0.8, n_landmarks=n_landmarks, random_state=0)
    known = model.fit_transform(X[seen])
    assert (cdist(model.transform(X[~seen]), known).argmin(axis=1) // 2 == np.arange(15)).all()


def test_the_residual_finds_groups_that_no_landmark_knows(X):
    def share_right(residual):
        model = MultiGraphEmbedding(n_landmarks=4, residual=residual, random_state=0)
        distances = squareform(pdist(model.fit_transform(X))) + 1e9 * np.eye(45)
        return np.mean(distances.argmin(axis=1) // 3 == np.arange(45) // 3)

    assert share_right(0.5) == 1 > share_right(0)


@both_paths
def test_recut_is_a_fresh_fit_without_a_decomposition(X, n_landmarks):
    model = MultiGraphEmbedding(n_landmarks=n_landmarks, random_state=0).fit(X)
    again = model.recut(0.9)
    assert again.spectra_ is model.spectra_ and model.n_components_ < again.n_components_
    np.testing.assert_allclose(again.transform(X), clone(again).fit_transform(X), atol=1e-8)


def test_order_of_images_and_their_scale_do_not_matter(X, rng):
    order, model = rng.permutation(45), MultiGraphEmbedding(random_state=0)
    expected = pdist(model.fit_transform(X)[order])
    np.testing.assert_allclose(pdist(model.fit_transform(1e3 * X[order])), expected, rtol=1e-6)


@both_fusions
@both_paths
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("rows", [[0, 1], [0, 0], [0, 0, 0, 0, 0, 0, 7], [*range(45), 3, 3]])
@pytest.mark.parametrize("energy", [0.01, 0.7, 1])
def test_copies_and_tiny_collections_stay_finite(X, fusion, n_landmarks, dtype, rows, energy):
    model = MultiGraphEmbedding(fusion, energy=energy, n_landmarks=n_landmarks, random_state=0)
    assert np.isfinite(model.fit_transform(X[rows].astype(dtype))).all()
    assert np.isfinite(model.transform(1e3 * X.astype(dtype))).all()


def test_a_blank_image_stays_out_of_the_graph(X):
    model = MultiGraphEmbedding(random_state=0)
    with_blank = model.fit_transform(np.vstack([X, np.zeros(80)]))
    assert not with_blank[-1].any()
    np.testing.assert_allclose(pdist(with_blank[:-1]), pdist(model.fit_transform(X)), rtol=1e-6)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"subspace_dim": 81, "n_subspaces": 1}, "signature's 80 dimensions"),
        ({"energy": 0}, "energy"),
        ({"bandwidth": 0}, "bandwidth"),
        ({"fusion": "middle"}, "fusion"),
        ({"n_landmarks": 1}, "n_landmarks"),
    ],
)
def test_bad_settings(X, settings, message):
    with pytest.raises(ValueError, match=message):
        MultiGraphEmbedding(**settings).fit(X)


def test_too_few_and_too_many_images_are_refused():
    with pytest.raises(ValueError, match="at least two"):
        MultiGraphEmbedding().fit([[1.0] * 9, [0.0] * 9])
    with pytest.raises(ValueError, match=r"GB of memory.*n_landmarks"):
        MultiGraphEmbedding().fit(np.ones((1_000_000, 4)))


def test_diffusion_solves_its_linear_system(X):
    cosines = X @ X.T - 9 * np.eye(45)
    W = np.where(cosines >= np.sort(cosines)[:, [-4]], cosines**3, 0)
    graph = neighbour_graph(X, 4)
    np.testing.assert_allclose(expand(X, graph, np.arange(3)), (X + W @ X)[:3])
    W = np.minimum(W, W.T)
    S = W / np.sqrt(np.outer(W.sum(axis=1), W.sum(axis=1)))
    expected = np.linalg.inv(np.eye(45) - 0.5 * S)[:3]
    np.testing.assert_allclose(diffuse(graph, np.arange(3), 0.5), expected, atol=1e-12)


@both_fusions
def test_without_landmarks_it_is_the_papers_embedding_and_still_a_transformer(X, fusion):
    extended = MultiGraphEmbedding(fusion, random_state=0)
    exact = ExactEmbedding(fusion, random_state=0)
    assert (extended.fit_transform(X) == exact.fit_transform(X)).all()
    assert get_tags(extended).transformer_tags is not None


def test_subspaces_may_be_asked_to_pass_the_papers_bound(X):
    model = ExactEmbedding(subspace_dim=60, random_state=0)
    found = model.fit_transform(X)
    assert sum(map(len, model.subspaces_)) == 600 > 3 * X.shape[1]
    expected = literal(X, model.subspaces_, "late", 0.7)
    np.testing.assert_allclose(pdist(found), pdist(expected), atol=1e-6)
