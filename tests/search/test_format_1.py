"""Indexes that release 0.1.0 made of 12 demo photos. These files must never be regenerated."""

import json
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest

from cbirbook.experiments import METHODS
from cbirbook.experiments.pipelines.signatures import signature_method
from cbirbook.features import network
from cbirbook.retrieval.method import Method, SearchEncoder, SearchSettings
from cbirbook.search import PhotoIndex, build_index, storage
from cbirbook.signatures import SERVE
from tests.own_signature import MaxResidual
from tests.search.test_search import rewrite

FILES = Path(__file__).parents[1] / "files"
QUERY = FILES / "format-1-query.png"
SCORES = json.loads((FILES / "format-1.json").read_text())
#: The fields that 0.1.0 did not write, with the values that they always had there.
GAINED = {"max_keypoints": 2000}
GAINED_BY_BEST = {
    "features": "all",
    "trim": False,
    "rescale": False,
    "standout": None,
    "skip_stamps": False,
    "expand_weight": 1.0,
}


def scores(index):
    with PhotoIndex(index) as photos:
        return {hit.path.name: hit.score for hit in photos.search(QUERY, top=99)}


def manifest(index):
    with zipfile.ZipFile(index) as archive:
        return json.loads(archive.read(storage.MANIFEST))


@pytest.mark.parametrize(
    "method",
    [pytest.param(name, marks=[pytest.mark.network] * (name == "dinov2")) for name in SCORES],
)
def test_it_opens_and_gives_the_scores_that_it_gave(method):
    assert scores(FILES / f"format-1-{method}.index") == pytest.approx(SCORES[method], abs=0.002)


def test_a_networks_index_searches_by_whatever_the_network_gives(monkeypatch):
    with zipfile.ZipFile(FILES / "format-1-dinov2.index") as archive:
        rows = np.load(archive.open("rows.npy")) * np.load(archive.open("scales.npy"))[:, None]

    def fourth_row(images, sizing):
        assert sizing.grid(*images[0].shape[:2]) == (16, 16)  # as it was made
        return [rows[3:4] / np.linalg.norm(rows[3])]

    monkeypatch.setattr(network, "dinov2", fourth_row)
    found = scores(FILES / "format-1-dinov2.index")
    assert [found[name] for name in sorted(found)] == pytest.approx(rows @ rows[3], abs=0.002)


@pytest.mark.parametrize("method", sorted(set(SCORES) - {"dinov2"}))
def test_an_update_keeps_every_stored_field(method, album, tmp_path, monkeypatch):
    """What is read and written again is what 0.1.0 wrote and `GAINED`, so nothing else drifts."""
    monkeypatch.setitem(METHODS, "maxres", signature_method(MaxResidual))
    old = FILES / f"format-1-{method}.index"
    with zipfile.ZipFile(tmp_path / "new", "w") as archive:
        file = storage.IndexFile(old)
        written = storage.IndexWriter(archive).described(file.method, file.encoder)
        file.close()

    def contents(value, index):
        if isinstance(value, list):
            return [contents(item, index) for item in value]
        if not isinstance(value, dict):
            return value
        if "array" in value:
            return zipfile.Path(index, f"{value['array']}.npy").read_bytes()
        return {name: contents(item, index) for name, item in value.items()}

    before = manifest(old)["encoder"]["fields"]
    for view in before["views"]:
        view["fields"] |= GAINED
    assert contents(written["fields"]["views"], tmp_path / "new") == contents(before["views"], old)
    build_index(album, shutil.copy(old, tmp_path / "updated"))
    after = manifest(tmp_path / "updated")["encoder"]["fields"]
    gained = {name: GAINED[name] for name in GAINED if name in METHODS[method].settings.fields()}
    if method == "best":
        gained |= GAINED_BY_BEST
    assert after["settings"]["fields"] == before["settings"]["fields"] | {"hold_out": True} | gained


@pytest.mark.parametrize("method", ["best", "dinov2"])
def test_an_update_says_that_todays_defaults_differ(method, album, tmp_path, toy_network):
    old = shutil.copy(FILES / f"format-1-{method}.index", tmp_path / "old")
    (note,) = [note for note in build_index(album, old, trim=True).notes if "earlier" in note]
    assert ("rescale=False" if method == "best" else "keep_shape=False") in note
    assert "trim" not in note
    small = {"n_words": 4, "sift_words": 4} if method == "best" else {}
    assert not build_index(album, tmp_path / "new", method, **small).notes


def test_a_stored_limit_on_keypoints_is_kept_to(tmp_path):
    def limited(n):
        index = Path(shutil.copy(FILES / "format-1-serve.index", tmp_path))
        feature = '"feature": "rootsift"'
        rewrite(index, lambda text: text.replace(feature, f'{feature}, "max_keypoints": {n}'))
        return scores(index)

    assert limited(2000) == pytest.approx(SCORES["serve"], abs=0.002)
    assert limited(5) != pytest.approx(SCORES["serve"], abs=0.02)


def test_a_new_option_on_a_class_takes_its_default(checkout):
    checkout.edit(
        "signatures/serve.py",
        "soft: bool = True,",
        "soft: bool = True, gain=1,",
    )
    checkout.edit("signatures/serve.py", "self.soft = soft", "self.soft, self.gain = soft, gain")
    checkout.edit("signatures/serve.py", "return normalize(", "return self.gain * normalize(")
    (score,) = checkout.python(f"""
from cbirbook.search import PhotoIndex
print(PhotoIndex({str(FILES / "format-1-serve.index")!r}).search({str(QUERY)!r})[0].score)
""")
    assert float(score) == pytest.approx(max(SCORES["serve"].values()), abs=0.002)


def test_what_the_table_has_no_field_for_is_refused_and_not_lost(album, tmp_path, monkeypatch):
    learn = SERVE.learn
    monkeypatch.setattr(SERVE, "learn", lambda self, *X: learn(self, *X) or setattr(self, "x_", 1))
    with pytest.raises(ValueError, match=r"no field for SERVE\.x_"):
        build_index(album, tmp_path / "i", "serve", n_words=4)
    assert not (tmp_path / "i").exists()


def test_an_index_that_needs_a_users_class_says_so(tmp_path):
    command = [sys.executable, "-m", "cbirbook", "search", FILES / "format-1-maxres.index", QUERY]
    done = subprocess.run(command, cwd=tmp_path, env=os.environ, capture_output=True, text=True)
    assert done.returncode == 1 and "needs your own signature, the class MaxResidual" in done.stderr
    assert "damaged" not in done.stderr and "delete" not in done.stderr


def test_vectors_from_a_users_code_are_not_kept_by_an_update(album, tmp_path, monkeypatch):
    monkeypatch.setitem(METHODS, "maxres", signature_method(MaxResidual))
    build_index(album, tmp_path / "i", "maxres", n_words=4)
    encode = MaxResidual.encode
    monkeypatch.setattr(MaxResidual, "encode", lambda self, found: encode(self, found)[::-1])
    build_index(album, tmp_path / "i")
    with PhotoIndex(tmp_path / "i") as photos:
        assert photos.search(next(album.rglob("*.jpg")))[0].score == pytest.approx(1, abs=0.01)


class Unusual(MaxResidual):
    """All of this could be indexed by 0.1.0."""

    def __init__(
        self,
        n_words=4,
        limit: float = None,  # noqa: RUF013
        top: float = np.inf,
        scales=[1, 2],  # noqa: B006
        grid=((1, 1), (2, 2)),
        random_state=None,
    ):
        super().__init__(n_words, random_state=random_state)
        self.limit, self.top, self.scales, self.grid = limit, top, scales, grid

    def learn(self, pooled, images):
        self.inner_ = MaxResidual(self.n_words).fit(images, centres=self.centres_)

    def encode(self, descriptors):
        return self.inner_.encode(descriptors)


def test_a_signature_with_unusual_fields_is_stored_whole(album, tmp_path, monkeypatch):
    monkeypatch.setitem(METHODS, "unusual", signature_method(Unusual))
    build_index(album, tmp_path / "i", "unusual", scales="3+4")
    build_index(album, tmp_path / "i")
    with PhotoIndex(tmp_path / "i") as photos:
        assert photos.search(next(album.rglob("*.jpg")))[0].score == pytest.approx(1, abs=0.01)
        assert photos._file.encoder.views[0].signature.scales == [3, 4]


def test_a_stored_setting_that_is_refused_today_does_not_lock_the_index(tmp_path):
    index = Path(shutil.copy(FILES / "format-1-lgf.index", tmp_path))
    rewrite(index, lambda text: text.replace('"n_landmarks": null', '"n_landmarks": 0'))
    assert scores(index) == pytest.approx(SCORES["lgf"], abs=0.002)


def test_an_encoder_that_learns_outside_its_views_is_refused(album, tmp_path, monkeypatch):
    class Centred(SearchEncoder):
        mean = 0

        def fit(self, photos):
            self.mean = photos[1].pixels().mean()
            return self

        def encode(self, picture):
            return picture.pixels().mean(axis=(0, 1)) - self.mean

    monkeypatch.setitem(METHODS, "centred", Method("centred", SearchSettings, Centred))
    with pytest.raises(ValueError, match="outside its views"):
        build_index(album, tmp_path / "i", "centred")
