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
from cbirbook.search import PhotoIndex, build_index, format1
from cbirbook.search.upgrading import upgrade
from cbirbook.signatures import SERVE
from tests.own_signature import MaxResidual
from tests.search.helpers import rewrite, sql

pytestmark = pytest.mark.filterwarnings("ignore:.* is no longer there")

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
    "longest_side": 1024,
}


def scores(index):
    with PhotoIndex(index) as photos:
        return {hit.path.name: hit.score for hit in photos.search(QUERY, top=99)}


def manifest(index):
    with zipfile.ZipFile(index) as archive:
        return json.loads(archive.read(format1.MANIFEST))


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
def test_an_upgrade_keeps_every_stored_byte(method, tmp_path, monkeypatch):
    """What is read and written again is what 0.1.0 wrote and `GAINED`, so nothing else drifts."""
    monkeypatch.setitem(METHODS, "maxres", signature_method(MaxResidual))
    old = FILES / f"format-1-{method}.index"
    new = Path(shutil.copy(old, tmp_path))
    new.chmod(0o640)
    upgrade(format1.ZipIndex(new))
    assert scores(new) == scores(old) and new.stat().st_mode & 0o777 == 0o640
    assert sql(new, "SELECT name FROM facts") == [("folder",)]
    parts = dict(sql(new, "SELECT name, content FROM parts"))

    def contents(value, read):
        if isinstance(value, list):
            return [contents(item, read) for item in value]
        if not isinstance(value, dict):
            return value
        if "array" in value:
            return read(value["array"])
        return {name: contents(item, read) for name, item in value.items()}

    before = manifest(old)["encoder"]["fields"]
    after = json.loads(parts["fit.json"])["encoder"]["fields"]
    for view in before["views"]:
        view["fields"] |= GAINED
    views = contents(before["views"], lambda name: zipfile.Path(old, f"{name}.npy").read_bytes())
    assert contents(after["views"], parts.get) == views
    gained = {name: GAINED[name] for name in GAINED if name in METHODS[method].settings.fields()}
    if method == "best":
        gained |= GAINED_BY_BEST
    assert after["settings"]["fields"] == before["settings"]["fields"] | {"hold_out": True} | gained
    listed = "SELECT CAST(path AS TEXT), size, mtime_ns, digest, learnt FROM photos JOIN contents"
    photos = [tuple(photo.values()) for photo in manifest(old)["photos"]]
    assert sql(new, f"{listed} USING (digest) ORDER BY path") == photos


def test_index_upgrades_it_without_its_photos_and_can_then_compact_it(tmp_path):
    index = Path(shutil.copy(FILES / "format-1-best.index", tmp_path))
    (drive := tmp_path / "drive").mkdir()
    folder = json.dumps(manifest(index)["folder"])
    rewrite(
        index, lambda text: text.replace(f'"folder": {folder}', f'"folder": "{drive.as_posix()}"')
    )
    summary = build_index(drive, index)
    assert (summary.n_photos, summary.learnt) == (12, False)
    assert sql(index, "PRAGMA user_version") == [(2,)]
    with pytest.warns(UserWarning, match="not mounted"):
        assert scores(index) == pytest.approx(SCORES["best"], abs=0.002)
        size = index.stat().st_size
        build_index(drive, index, compact=True)
        assert set(list(scores(index))[:3]) == set(
            sorted(SCORES["best"], key=SCORES["best"].get)[-3:]
        )
    assert index.stat().st_size < size


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda data: data[:-99], "or is damaged"),
        (lambda data: flipped(data, data.index(b"rows.npy") + 999), "is damaged (Bad CRC"),
    ],
)
def test_a_damaged_one_gets_a_message(cli, tmp_path, damage, message):
    (tmp_path / "i").write_bytes(damage((FILES / "format-1-best.index").read_bytes()))
    result = cli("search", tmp_path / "i", QUERY)
    assert result.exit_code == 1 and message in result.stderr


def flipped(data, place):
    return data[:place] + bytes([data[place] ^ 1]) + data[place + 1 :]


def test_a_class_that_is_not_ours_is_never_built(cli, tmp_path):
    index = Path(shutil.copy(FILES / "format-1-best.index", tmp_path))
    rewrite(index, lambda text: text.replace('"Whitening"', '"Popen"'))
    assert "is damaged" in cli("search", index, QUERY).stderr


@pytest.mark.parametrize("method", ["best", "dinov2"])
def test_an_update_says_that_todays_defaults_differ(method, album, tmp_path, toy_network):
    old = shutil.copy(FILES / f"format-1-{method}.index", tmp_path / "old")
    summary = build_index(album, old, trim=True, drop_missing=True)
    (note,) = [note for note in summary.notes if "earlier" in note]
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
        assert photos._photos.fit.encoder.views[0].signature.scales == [3, 4]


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
