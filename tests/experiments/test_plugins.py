import json
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from cbirbook import datasets, parallel
from cbirbook.experiments import compare, evaluate, load_plugin, register
from cbirbook.features import Keypoints, lbp, root, sift, surf
from cbirbook.matching import HammingEmbedding
from cbirbook.retrieval.methods import matching
from cbirbook.signatures import SERVE, Signature

SIGNATURE = (Path(__file__).parents[1] / "own_signature.py").read_text()
PLUGIN = f"""{SIGNATURE}
from cbirbook.experiments import register

register("maxres")(MaxResidual)
print("loaded")


@register("tiles", side=16)
def tiles(pixels, side):
    return pixels[::side, ::side].reshape(-1, 3) / 255
"""
SMALL = {"n_words": 4, "sample_size": 2000}
MANY = {"n_words": 200, "sample_size": 2000}  # or every photo holds every word, and idf is 0

pytestmark = pytest.mark.usefixtures("forget_plugins")


@pytest.fixture
def plugin(tmp_path):
    (tmp_path / "mine.py").write_text(PLUGIN)
    return tmp_path / "mine.py"


@pytest.mark.parametrize("method", ["egf", "lgf", "pca", "expansion", "diffusion", "best"])
def test_a_signature_works_in_every_pipeline(album, method):
    """Ours under another name must give our rankings, and with another default it must not."""
    register("copy")(SERVE)
    register("changed", normalization="none")(SERVE)
    setting, more = ("signature", {"features": "rootsift"})
    if method == "best":
        setting, more = ("sift_signature", {"sift_words": 4, "shortlist": 0})
    ours, copy, changed = (
        evaluate(album, method, **SMALL, **more, **{setting: name}).top
        for name in ("serve", "copy", "changed")
    )
    assert np.array_equal(ours, copy) and not np.array_equal(ours, changed)


@pytest.mark.parametrize(
    ("method", "ours", "settings"),
    [
        *((name, "lbp", SMALL) for name in ("bovw", "vlad", "fisher", "serve", "lgf", "pca")),
        ("serve-labels", "lbp", {}),
        ("best", "lbp", SMALL),
        ("graphwords", "surf", {"n_words": 9, "n_seeds": 20, "n_medians": 9, "layers": "1+4"}),
    ],
)
def test_a_descriptor_works_in_every_pipeline(album, method, ours, settings):
    def as_cached(pixels):
        found = surf(pixels)
        return Keypoints(**vars(found) | {"descriptors": found.descriptors.astype(np.float16)})

    register("copy")(lbp if ours == "lbp" else as_cached)
    runs = [evaluate(album, method, features=name, **settings) for name in (ours, "copy")]
    assert np.array_equal(runs[0].top, runs[1].top)


def rootsift(pixels):
    found = sift(pixels)
    as_cached = found.descriptors.astype(np.float16).astype(np.float32)
    return replace(found, descriptors=root(as_cached))


@pytest.mark.parametrize(
    ("method", "own", "settings"),
    [
        ("he", rootsift, {}),
        ("he", lambda pixels: rootsift(pixels).descriptors, {"geometry": False}),
        ("asmk", lambda pixels: rootsift(pixels).descriptors, {}),
    ],
)
def test_a_descriptor_works_in_the_rivals(album, method, own, settings):
    register("copy")(own)
    register("fewer")(lambda pixels: own(pixels)[:100])
    ours, copy, fewer = (
        evaluate(album, method, features=name, **MANY, **settings).top
        for name in ("rootsift", "copy", "fewer")
    )
    assert np.array_equal(ours, copy) and not np.array_equal(ours, fewer)


def test_the_rivals_take_a_descriptor_that_answers_in_another_order_each_time(album):
    calls = Counter()

    def shuffled(pixels):
        """The first answer for a photo gives the vocabulary, so that one keeps its order."""
        rows = rootsift(pixels).descriptors
        calls[pixels.tobytes()] += 1
        call = calls[pixels.tobytes()]
        return rows if call == 1 else np.random.default_rng(call).permutation(rows)

    register("shuffled")(shuffled)
    ours, own = (evaluate(album, "asmk", features=n, **MANY) for n in ("rootsift", "shuffled"))
    assert np.array_equal(ours.top, own.top)


def test_he_learns_its_medians_from_the_whole_of_a_photo(album, monkeypatch):
    """A descriptor that is its own height in the photo has its median halfway down."""
    register("height")(lambda pixels: np.linspace(0, 1, 1000)[:, None])
    monkeypatch.setattr(matching, "MEDIAN_SAMPLE", 1000)
    models = []
    fit = HammingEmbedding.fit
    monkeypatch.setattr(
        HammingEmbedding, "fit", lambda self, *data: models.append(self) or fit(self, *data)
    )
    evaluate(album, "he", features="height", geometry=False, n_words=1, n_bits=1)
    assert abs(models[0].medians_.item()) == pytest.approx(0.5, abs=0.05)


def test_best_has_a_view_of_each_descriptor_that_it_is_given(album, plugin):
    load_plugin(plugin)
    result = evaluate(album, "best", features="rootsift+tiles", sift_words=2, **SMALL)
    assert result.details["dimensions"] == 2 * 2 * 64 + 4 * 3


@pytest.mark.parametrize(
    ("method", "settings"), [("vlad", SMALL), ("asmk", SMALL), ("lde", {"n_clusters": 4})]
)
def test_an_edited_descriptor_is_not_served_from_the_cache(album, method, settings):
    tops = []
    for step in (16, 23):
        register("mine")(lambda pixels, step=step: pixels[::step, ::step].reshape(-1, 3))
        tops.append(evaluate(album, method, features="mine", **settings).top)
    assert not np.array_equal(*tops)


def test_descriptors_can_be_joined(album, plugin):
    load_plugin(plugin)
    joined = evaluate(album, "vlad", features="tiles+lbp", **SMALL)
    assert joined.details["dimensions"] == 4 * (3 + 58)
    with pytest.raises(ValueError, match="did you mean 'tiles'"):
        evaluate(album, "vlad", features="lbp+tile")
    with pytest.raises(ValueError, match="tiles must give Keypoints"):
        evaluate(album, "graphwords", features="tiles")
    with pytest.raises(ValueError, match=r"tiles must give Keypoints\. Or set geometry=false"):
        evaluate(album, "he", features="tiles", **SMALL)


@pytest.mark.parametrize(
    "words",
    [
        "--method maxres",
        "--method lgf --set signature=maxres --set features=lbp",
        "--method serve --set features=tiles",
        "--method best --set features=tiles --set shortlist=0 --set balance=false",
    ],
)
def test_an_index_works_with_the_plugin_and_asks_for_it(cli, album, plugin, forget_plugins, words):
    index, query = plugin.with_name("index"), min(album.rglob("*.jpg"))
    build = ["index", album, "--out", index]
    assert not cli(*build, *words.split(), "--set", "n_words=4", "--plugin", plugin).exit_code
    forget_plugins()
    found = json.loads(cli("search", index, query, "--json", "--plugin", plugin).stdout)
    assert (found[0]["path"], found[0]["score"]) == (str(query), pytest.approx(1, abs=0.01))
    forget_plugins()
    if "maxres" not in words.split():  # whose class is enough, and is still defined in this process
        before = index.read_bytes()
        assert "--plugin" in cli("search", index, query).stderr
        assert "--plugin" in cli(*build).stderr and index.read_bytes() == before


@pytest.mark.parametrize(("old", "new"), [("** self.power", "** 0.8"), ("/ 255", "% 7")])
def test_a_search_notices_an_edit_until_the_index_is_made_again(cli, album, plugin, old, new):
    index, query = plugin.with_name("index"), min(album.rglob("*.jpg"))
    build = ["index", album, "--out", index, "--plugin", plugin]
    search = ["search", index, query, "--top", 1, "--plugin", plugin]
    cli(*build, "--method", "maxres", "--set", "features=tiles", "--set", "n_words=4")
    plugin.write_text(PLUGIN.replace(old, new))
    assert "has changed since" in cli(*search).stderr
    assert not cli(*build).exit_code
    score, *_, path = cli(*search).stdout.split()
    assert (score, path) == ("1.00", str(query))


class Broken(Signature):
    def encode(self, descriptors):
        return np.full(3, np.nan)


@pytest.mark.parametrize(
    ("own", "message"),
    [
        (lambda pixels: pixels.mean(axis=(0, 1)), r"shape \(n, D\).*of shape \(3,\) for .*view"),
        (lambda pixels: None, "but gave None"),
        (lambda pixels: np.full((9, 2), np.inf), "a NaN or an infinity for .*view"),
        (lambda pixels: replace(sift(pixels), angle=np.zeros(1)), "keypoints' angle as .*view"),
        (lambda pixels: replace(sift(pixels, 1)[:1], size=[np.nan]), "keypoints' size as finite"),
    ],
)
def test_a_wrong_descriptor_is_named(album, own, message):
    register("mine")(own)
    with pytest.raises(ValueError, match=message):
        evaluate(album, "vlad", features="mine")


def test_a_signature_of_nans_gets_no_score(album):
    register("broken")(Broken)
    with pytest.raises(ValueError, match=r"Broken\.encode gave a NaN"):
        evaluate(album, "broken", **SMALL)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x = 1", "registers nothing"),
        ("x = 1\n1 / 0", "mine.py, line 2: ZeroDivisionError"),
        ("def f(:", "SyntaxError"),
        (PLUGIN.replace('"maxres"', '"serve"'), "'serve' is taken"),
        (PLUGIN.replace('"tiles"', '"maxres"'), "cannot name both"),
        (PLUGIN.replace('"tiles"', '"a+b"'), "takes a name such as"),
        (PLUGIN.replace("(MaxResidual)", "(dict)"), "or a subclass of Signature"),
    ],
)
def test_a_wrong_plugin_gets_one_line(cli, plugin, text, message):
    plugin.write_text(text)
    result = cli("methods", "--plugin", plugin)
    assert result.exit_code == 1 and message in result.stderr.splitlines()[-1]


def test_workers_get_the_code_without_the_file(dask_cluster, album, plugin, empty_cache, rng):
    load_plugin(plugin)
    plugin.unlink()
    names = datasets.load(album).names
    np.savez(plugin.with_name("mine.npz"), names=names, vectors=rng.random((12, 3)))
    methods = ["maxres", "lgf:signature=maxres", str(plugin.with_name("mine.npz"))]
    settings = SMALL | {"features": "tiles"}

    def scores():
        rows = compare([album], ["bovw:features=rootsift", *methods], 2, settings).rows
        assert all(row["index_ms"] > 0 for row in rows[:-1])
        return [evaluate(album, "maxres", **settings).score, *(row["score"] for row in rows)]

    with parallel.cluster(dask_cluster[0].scheduler.address):
        remote = scores()
    assert not list(empty_cache.rglob("keypoints*"))  # the workers did that
    assert remote == scores()
