import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.special import softmax
from skimage.feature import fisher_vector
from sklearn.base import clone
from sklearn.decomposition import PCA
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.mixture import GaussianMixture
from sklearn.pipeline import make_pipeline

from cbirbook.features import lbp, lcs, root, sift
from cbirbook.signatures import SERVE, VLAD, BoVW, FisherVector
from cbirbook.signatures.sums import softmax_terms, variance_floor, word_variances
from tests.oracles.mixture import as_sklearn

every_signature = pytest.mark.parametrize("kind", [BoVW, VLAD, FisherVector, SERVE])
FEATURES = {"rootsift": lambda image: root(sift(image).descriptors), "lcs": lcs, "lbp": lbp}


@pytest.fixture(scope="module", params=FEATURES)
def described(request, demo):
    return [FEATURES[request.param](photo.read()) for photo in demo.photos[::24]]


@pytest.fixture
def clouds(rng):
    return [
        rng.normal(rng.normal(size=5), rng.uniform(0.3, 2, 5), (n, 5)) for n in (90, 150, 7, 200)
    ]


@pytest.mark.parametrize("normalization", ["none", "l2", "power", "intra"])
def test_vlad_agrees_with_vlfeat(vlfeat, described, normalization):
    vlad = VLAD(16, normalization=normalization, random_state=0).fit(described)
    expected = vlfeat.vlad(described[0], vlad.centres_, normalization)
    np.testing.assert_allclose(vlad.transform(described[:1])[0], expected, atol=5e-4)


@pytest.mark.parametrize("normalization", ["none", "power"])
def test_fisher_agrees_with_vlfeat(vlfeat, described, normalization):
    fisher = FisherVector(16, normalization=normalization, random_state=0).fit(described)
    mixture = fisher.weights_, fisher.means_, fisher.variances_
    expected = vlfeat.fisher(described[0], *mixture, normalization)
    assert np.linalg.norm(fisher.transform(described[:1])[0] - expected) < 2e-3 * np.linalg.norm(
        expected
    )


def test_fisher_agrees_with_scikit_image(described):
    fisher = FisherVector(16, normalization="none", random_state=0).fit(described)
    by_mean, by_deviation = np.split(fisher_vector(described[0], as_sklearn(fisher))[16:], 2)
    expected = np.r_[by_mean, -by_deviation]
    np.testing.assert_allclose(fisher.transform(described[:1])[0], expected, atol=2e-3)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_em_agrees_with_scikit_learn(clouds):
    start, end = (FisherVector(3, n_iter=n, random_state=0).fit(clouds) for n in (0, 8))
    expected = GaussianMixture(
        3, covariance_type="diag", tol=0, max_iter=8, reg_covar=variance_floor(np.vstack(clouds)),
        weights_init=start.weights_ / start.weights_.sum(dtype=float),
        means_init=start.means_, precisions_init=1 / start.variances_,
    ).fit(np.vstack(clouds))  # fmt: skip
    np.testing.assert_allclose(end.means_, expected.means_, atol=1e-3)
    np.testing.assert_allclose(end.variances_, expected.covariances_, atol=1e-3)


@pytest.mark.parametrize("equalize", ["learnt", "image"])
def test_serve_is_equations_1_to_3(clouds, equalize):
    serve = SERVE(4, equalize=equalize, normalization="none", random_state=0).fit(clouds)
    pooled, image, centres = np.vstack(clouds), clouds[3], serve.centres_
    sigma = np.sqrt(0.25 * cdist(pooled, centres, "sqeuclidean").min(axis=1).mean())
    source = pooled if equalize == "learnt" else image
    expected = np.zeros_like(centres)
    for x in image:
        distances = np.linalg.norm(x - centres, axis=1)
        kernel = np.exp(-(distances**2) / (2 * sigma**2)) / (np.sqrt(2 * np.pi) * sigma)
        i = distances.argmin()
        spread = source[cdist(source, centres).argmin(axis=1) == i].std(axis=0)
        spread = spread.clip(np.sqrt(1e-3 * pooled.var(axis=0).mean()))
        size = (cdist(image, centres).argmin(axis=1) == i).sum()
        expected[i] += kernel[i] / kernel.sum() * (x - centres[i]) / spread / size
    np.testing.assert_allclose(serve.transform([image])[0], expected.ravel(), rtol=1e-4, atol=1e-5)


def test_softmax_agrees_with_scipy(rng):
    scores = (rng.normal(size=(9, 500)) * rng.uniform(0, 40, 500)).astype(np.float32)
    expected = softmax(0.5 * scores, axis=0)
    shares = softmax_terms(scores, scores.argmax(axis=0), 0.5)
    np.testing.assert_allclose(scores * shares, expected, atol=5e-6)


def test_serve_without_its_two_ideas_is_vlad(clouds):
    plain = SERVE(4, soft=False, equalize="none", random_state=0).fit_transform(clouds)
    np.testing.assert_allclose(plain, VLAD(4, random_state=0).fit_transform(clouds), atol=1e-6)


def test_tfidf_agrees_with_scikit_learn(clouds):
    counts = BoVW(12, normalization="none", random_state=0).fit_transform(clouds)
    assert counts.sum(axis=1).tolist() == [90, 150, 7, 200]
    weighted = BoVW(12, tfidf=True, normalization="l2", random_state=0).fit_transform(clouds)
    np.testing.assert_allclose(
        weighted, TfidfTransformer().fit_transform(counts).toarray(), atol=1e-6
    )


def test_adaptation_centres_the_residuals_of_the_new_collection(clouds):
    vlad = VLAD(4, normalization="none", random_state=0).fit(clouds)
    other = [cloud + 0.5 for cloud in clouds]
    assert np.abs(vlad.transform(other).sum(axis=0)).max() > 10
    np.testing.assert_allclose(vlad.adapt(other).transform(other).sum(axis=0), 0, atol=1e-3)


@every_signature
def test_order_and_repetition_of_descriptors_do_not_matter(kind, clouds, rng):
    image = clouds[1]
    rows = (
        kind(4, random_state=0)
        .fit(clouds)
        .transform([image, rng.permutation(image), image.repeat(9, 0)])
    )
    np.testing.assert_allclose(rows, rows[[0, 0, 0]], atol=1e-4)
    assert np.linalg.norm(rows[0]) == pytest.approx(1, abs=1e-5)


@every_signature
def test_it_is_a_scikit_learn_transformer(kind, clouds):
    signature = kind(n_words=4, random_state=1)
    with pytest.raises(NotFittedError):
        signature.transform(clouds)
    assert make_pipeline(clone(signature), PCA(2)).fit_transform(clouds).shape == (4, 2)
    assert (clone(signature).fit_transform(clouds) == signature.fit_transform(clouds)).all()


@every_signature
@pytest.mark.parametrize("distinct", [1, 3])
def test_empty_words_and_zero_variances_stay_finite(kind, distinct, rng):
    training = np.eye(3)[:distinct].repeat(20, axis=0)
    rows = (
        kind(8, random_state=0)
        .fit([training])
        .transform([training, training[:1], 50 * rng.normal(size=(9, 3)), np.zeros((0, 3))])
    )
    assert np.isfinite(rows).all() and not rows[-1].any()


@every_signature
def test_bad_input_is_explained(kind, clouds):
    with pytest.raises(ValueError, match="cannot learn 64 words from 7 descriptors"):
        kind().fit([clouds[2]])
    fitted = kind(4).fit(clouds)
    for images, message in [
        (clouds[0], r"one \(n, D\) array per image"),
        ([np.ones((2, 3))], "3-D descriptors, not 5-D"),
        ([np.full((2, 5), np.nan)], "NaN"),
        ([], "no images"),
    ]:
        with pytest.raises(ValueError, match=message):
            fitted.transform(images)


@every_signature
@pytest.mark.parametrize("shift", [10, 1000])
def test_the_origin_does_not_matter(kind, shift, rng):
    """The values lie on a grid, so that float32 holds them exactly after the shift too."""
    X = [rng.integers(256, size=(3000, 32)).astype(np.float32) / 256 for _ in range(3)]
    near = kind(8).fit(X, centres=X[0][:8])
    far = kind(8).fit([x + shift for x in X], centres=X[0][:8] + shift)
    moved = far.transform([x + shift for x in X]) - near.transform(X)
    # The Fisher vector keeps means that it has learnt, to float32's 6e-5 at 1,000.
    assert np.linalg.norm(moved, axis=1).max() < (0.02 if kind is FisherVector else 1e-5)


def test_a_words_variance_is_exact_far_from_the_origin(rng):
    x = rng.integers(256, size=(5000, 4)).astype(np.float32) / 256
    found = word_variances(x + 30_000, np.zeros(len(x), np.int32), 1)[0]
    np.testing.assert_allclose(found, x.var(axis=0, dtype=float), rtol=1e-4)
