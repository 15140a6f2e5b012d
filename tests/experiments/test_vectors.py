import json
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from cbirbook import datasets
from cbirbook.experiments import evaluate
from cbirbook.retrieval import views
from cbirbook.retrieval.photos import Photos
from cbirbook.signatures import SERVE
from tests.oracles.ranking import walked_ap


@pytest.fixture
def mine(album, rng):
    """Names and vectors, in another order than the set's, and of very unequal lengths."""
    names = rng.permutation(datasets.load(album).names).tolist()
    return names, rng.normal(size=(12, 6)) * 10.0 ** rng.integers(-30, 30, (12, 1))


def test_they_are_matched_by_name_and_ranked_by_cosine(cli, album, mine, tmp_path):
    names, vectors = mine
    expected = []
    for name, distances in zip(names, cdist(vectors, vectors, "cosine"), strict=True):
        good = {other for other in names if Path(other).parent == Path(name).parent} - {name}
        expected.append(walked_ap(np.array(names)[np.argsort(distances)], good, {name}))
    np.savez(tmp_path / "mine.npz", names=np.array(names, "S"), vectors=vectors.astype("f4"))
    printed = json.loads(
        cli("evaluate", album, "--vectors", tmp_path / "mine.npz", "--json").stdout
    )
    assert printed["score"] == pytest.approx(np.mean(expected)) and printed["n_images"] == 12
    paths = [album / name for name in names]
    assert evaluate(album, vectors=(paths, vectors)).score == pytest.approx(np.mean(expected))


@pytest.mark.parametrize(
    ("method", "settings"),
    [
        *((name, {}) for name in ("egf", "lgf", "pca", "expansion", "diffusion")),
        ("lgf", {"combine": "score", "energy": 0.9, "seed": 1}),
        ("lgf", {"hold_out": True}),
    ],
)
def test_a_method_treats_them_as_it_does_its_own_signatures(demo, method, settings):
    recipe = views.Recipe(SERVE(8), "rootsift", settings.get("seed", 0), 3000)
    training = demo.folds()[0][0] if "hold_out" in settings else None
    rows = views.signatures(Photos(demo.photos), recipe, training)
    own = evaluate(demo, method, features="rootsift", n_words=8, sample_size=3000, **settings)
    fed = evaluate(demo, method, vectors=(demo.names[::-1], 5 * rows[::-1]), **settings)
    assert fed.score == pytest.approx(own.score, abs=0.05) and "n_words" not in fed.settings
    assert abs(fed.score - evaluate(demo, vectors=(demo.names, rows)).score) > 0.1


def with_value(vectors, value):
    vectors[3, 2] = value
    return vectors


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda n, v: (n[:3] + n[4:], v[1:]), "no vector for {3} of album .1 missing"),
        (lambda n, v: ([*n, "stray.jpg"], v[[*range(12), 0]]), "there is no photo 'stray.jpg'"),
        (lambda n, v: ([*n, f"./{n[3]}"], v[[*range(12), 0]]), "{3} is named twice"),
        (lambda n, v: ([Path(x).name for x in n], v), "could be .* or .*: write its whole path"),
        (lambda n, v: (n, v[:7]), r"shape \(12, D\), a row for each name, not \(7, 6\)"),
        (lambda n, v: (n, v.T), "Transpose it"),
        (lambda n, v: (n, v[:, None]), r"not \(12, 1, 6\)"),
        (lambda n, v: (n, v.astype(str)), "real numbers"),
        (lambda n, v: (range(12), v), "names must be one list of text"),
        (lambda n, v: (n, with_value(v, np.nan)), "the vector of {3} holds a NaN"),
        (lambda n, v: (n, with_value(v, -np.inf)), "the vector of {3} holds a NaN"),
        (lambda n, v: v, "give a pair"),
        (lambda n, v: {"names": n, "X": v}, "needs the arrays names and vectors, and has names, X"),
    ],
)
def test_a_mistake_is_named(album, mine, change, message):
    with pytest.raises(ValueError, match=message.format(*mine[0])):
        evaluate(album, vectors=change(*mine))


def test_collapsed_vectors_get_a_warning(album, mine):
    with pytest.warns(UserWarning, match="repeat another"):
        evaluate(album, vectors=(mine[0], np.ones((12, 3))))


@pytest.mark.parametrize("method", [None, "expansion", "lgf"])
def test_a_vector_of_zeros_is_a_blank_photo(album, mine, method):
    names, vectors = mine
    vectors[names.index(min(names))] = 0
    with pytest.warns(UserWarning, match=min(names)):
        result = evaluate(album, method, vectors=mine)
    assert result.per_query[0] == 0 and {ranking[-1] for ranking in result.rankings[1:]} == {0}
    assert result.recall_at(99) == pytest.approx(100 * 11 / 12)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--vectors objects.npz", "never unpickled"),
        ("--vectors plain.npy", "not a whole .npz"),
        ("--vectors none.npz", "No such file"),
        ("--vectors mine.npz --method serve", "can be fed to egf, lgf, pca, expansion, diffusion"),
        ("--vectors mine.npz --method lgf --set n_words=8", "n_words would do nothing"),
        ("--method serve:n_words=8", "with --set"),
        ("--method serve --method lgf", "use `cbirbook compare`"),
        ("--vectors mine.npz --vectors=mine.npz", "use `cbirbook compare`"),
    ],
)
def test_the_commands_refusals(cli, album, mine, tmp_path, monkeypatch, words, message):
    monkeypatch.chdir(tmp_path)
    names, vectors = mine
    np.savez("mine.npz", names=names, vectors=vectors)
    np.savez("objects.npz", names=list(map(Path, names)), vectors=vectors)
    np.save("plain.npy", vectors)
    result = cli("evaluate", album, *words.split())
    assert result.exit_code and message in result.stderr and not result.stdout
