"""Kills, full disks, damage, and several processes at one index."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import cv2
import pytest
from distributed import LocalCluster, get_worker

from cbirbook.retrieval import photos as photos_module
from cbirbook.search import PhotoIndex, build_index, lease, writing
from tests.search.helpers import SMALL, SMALL_BEST, count, search, sql

FORMAT_1 = Path(__file__).parents[1] / "files" / "format-1-best.index"
#: Indexes with every step saved, and at some call of a method of `Writer` does `action`.
SCRIPT = """
import os, resource, signal, sys
from cbirbook.retrieval import photos
from cbirbook.search import build_index, writing
writing.SAVE_SECONDS, photos.MAX_TRAINING_PHOTOS = 0, 6
calls, method = [], writing.Writer.{step}
def counted(self, *arguments):
    calls.append(1)
    if len(calls) == {call}:
        {action}
    return method(self, *arguments)
writing.Writer.{step} = counted
build_index({album!r}, {index!r}, **{settings!r})
"""
KILL = "os.kill(os.getpid(), signal.SIGKILL)"
#: So much that SQLite has begun to change the file itself.
KILL_IN_A_WRITE = (
    "self.database.run('BEGIN'); self.database.run('DELETE FROM photos'); "
    f"self.database.run(\"INSERT INTO findings VALUES ('', 0, randomblob(9000000))\"); {KILL}"
)
FILL_THE_DISK = (
    "signal.signal(signal.SIGXFSZ, signal.SIG_IGN); "
    "resource.setrlimit(resource.RLIMIT_FSIZE, [self.database.path.stat().st_size] * 2)"
)
on_posix = pytest.mark.skipif(os.name != "posix", reason="uses signals")


def start(album, index, step, call, action, **settings):
    script = SCRIPT.format(**locals() | {"album": str(album), "index": str(index)})
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    return subprocess.Popen([sys.executable, "-c", script], text=True, **pipes)


def stopped(*arguments, **settings):
    """What a run that does not end well writes to standard error."""
    process = start(*arguments, **settings)
    _, errors = process.communicate(timeout=120)
    assert process.returncode in (1, -signal.SIGKILL)
    return errors


@pytest.fixture
def out(tmp_path, monkeypatch):
    monkeypatch.setattr(photos_module, "MAX_TRAINING_PHOTOS", 6)
    (tmp_path / "out").mkdir()
    return tmp_path / "out" / "index"


@on_posix
def test_a_first_run_that_is_killed_can_be_searched_and_goes_on(demo, album, out, encoded):
    stopped(album, out, "add_photo", 10, KILL_IN_A_WRITE, **SMALL_BEST)
    with pytest.warns(UserWarning, match="9 of 12 photos so far"):
        assert len(search(out, demo.paths[5], 99)) == 9
    assert list(out.parent.iterdir()) == [out]
    summary = build_index(album, out)
    assert (summary.n_photos, summary.learnt, len(encoded)) == (12, False, 3)
    build_index(album, out.with_name("unbroken"), **SMALL_BEST)
    assert search(out, demo.paths[5], 99) == search(out.with_name("unbroken"), demo.paths[5], 99)


@on_posix
def test_a_kill_while_learning_keeps_the_keypoints_and_the_settings(demo, album, out, monkeypatch):
    stopped(album, out, "add_findings", 5, KILL, **SMALL_BEST)
    assert list(out.parent.iterdir()) == [out]
    with pytest.raises(ValueError, match="until its vocabulary is learnt"):
        search(out, demo.paths[5])
    detected, create = [], cv2.SIFT.create
    counting = SimpleNamespace(create=lambda *a, **k: detected.append(1) or create(*a, **k))
    monkeypatch.setattr(cv2, "SIFT", counting)
    assert build_index(album, out).n_photos == 12
    assert len(detected) == 12 - 4
    build_index(album, out.with_name("unbroken"), **SMALL_BEST)
    assert search(out, demo.paths[5], 99) == search(out.with_name("unbroken"), demo.paths[5], 99)


@on_posix
def test_the_old_index_answers_until_a_new_method_is_whole(demo, album, index, out, encoded):
    before = search(index, demo.paths[5])
    stopped(album, index, "add_photo", 9, KILL, method="vlad", **SMALL)
    assert search(index, demo.paths[5]) == before
    assert not build_index(album, index).learnt and len(encoded) == 4
    assert search(index, demo.paths[0])[0].score == pytest.approx(1, abs=0.01)
    assert (count(index, "vectors"), count(index, "sketches")) == (12, 0)


@on_posix
def test_a_full_disk_leaves_an_index_to_search_and_to_go_on_with(demo, album, index, out):
    shutil.move(index, out)
    for path in demo.paths[100:104]:
        shutil.copy(path, album)
    assert f"OSError: cannot use {out}" in stopped(album, out, "add_photo", 3, FILL_THE_DISK)
    assert list(out.parent.iterdir()) == [out] and len(search(out, demo.paths[5], 99)) == 14
    assert build_index(album, out).n_added == 2


@on_posix
def test_a_full_disk_before_there_is_anything_to_search_leaves_nothing(album, out):
    assert "cannot use" in stopped(album, out, "add_findings", 3, FILL_THE_DISK, **SMALL_BEST)
    assert not list(out.parent.iterdir())


@on_posix
@pytest.mark.parametrize("action", [KILL, FILL_THE_DISK], ids=["kill", "full"])
def test_an_upgrade_that_fails_leaves_format_1_as_it_was(album, out, action):
    shutil.copy(FORMAT_1, out)
    stopped(album, out, "add_content", 5, action)
    assert out.read_bytes() == FORMAT_1.read_bytes()
    assert action == KILL or list(out.parent.iterdir()) == [out]
    assert build_index(album, out, drop_missing=True).n_photos == 12
    assert list(out.parent.iterdir()) == [out]


def test_a_search_works_beside_a_writer_and_a_second_writer_is_told(cli, demo, album, index):
    for path in demo.paths[100:103]:
        shutil.copy(path, album)
    writer = start(album, index, "add_photo", 2, "print('waiting', flush=True); input()")
    assert writer.stdout.readline() == "waiting\n"
    with PhotoIndex(index) as photos:
        assert len(photos.search(demo.paths[5], 99)) == 13
        assert (
            f"another `index`, process {writer.pid}" in cli("index", album, "--out", index).stderr
        )
        assert build_index(album, shutil.copy(index, index.with_name("copy"))).n_added == 2
        _, errors = writer.communicate("\n", timeout=120)
        assert writer.returncode == 0, errors
        assert len(photos.search(demo.paths[5], 99)) == 13
    assert len(search(index, demo.paths[5], 99)) == 15
    assert not sql(index, "SELECT * FROM facts WHERE name = 'writer'")


@pytest.mark.parametrize(("age", "is_refused"), [(0, True), (lease.LAPSE_SECONDS + 1, False)])
def test_a_writer_on_another_machine_lapses(cli, album, index, age, is_refused):
    writer = {"host": "elsewhere", "pid": 1, "file": index.stat().st_ino, "seen": time.time() - age}
    sql(index, f"INSERT INTO facts VALUES ('writer', '{json.dumps(writer)}')")
    assert ("on elsewhere" in cli("index", album, "--out", index).stderr) == is_refused


def test_a_writer_that_was_overtaken_stops(demo, album, index, monkeypatch):
    shutil.copy(demo.paths[-1], album)
    add_photo = writing.Writer.add_photo

    def overtaken(*arguments):
        sql(index, "DELETE FROM facts WHERE name = 'writer'")
        add_photo(*arguments)

    monkeypatch.setattr(writing.Writer, "add_photo", overtaken)
    with pytest.raises(OSError, match="run this one again"):
        build_index(album, index)
    assert count(index, "photos") == 12


def test_ctrl_c_saves_what_was_done(demo, album, index, monkeypatch):
    for path in demo.paths[100:103]:
        shutil.copy(path, album)
    add_photo = writing.Writer.add_photo

    def interrupted(*arguments):
        add_photo(*arguments)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(writing, "SAVE_SECONDS", 999)
        patch.setattr(writing.Writer, "add_photo", interrupted)
        build_index(album, index)
    assert build_index(album, index).n_added == 2


def test_ctrl_c_never_saves_half_a_photo(demo, album, index, monkeypatch):
    shutil.copy(demo.paths[-1], album)

    def interrupt(_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(writing, "with_checksum", interrupt)
        build_index(album, index)
    assert len(search(index, demo.paths[5], 99)) == 12


@pytest.mark.parametrize("settings", [{}, {"seed": 1}])
def test_an_open_index_follows_a_writer_that_removes_what_it_needs(demo, album, index, settings):
    with PhotoIndex(index) as photos:
        min(album.rglob("*.jpg")).unlink()
        build_index(album, index, **settings)
        assert photos.search(demo.paths[5]) == search(index, demo.paths[5])
        assert len(photos) == 11


def test_a_cluster_makes_the_same_index(cli, demo, album, out, on_decoding, empty_cache):
    build_index(album, out.with_name("here"), **SMALL_BEST)
    workers = []  # anywhere else, asking for the worker fails
    options = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": "127.0.0.1:0"}
    words = [word for name, value in SMALL_BEST.items() for word in ("--set", f"{name}={value}")]
    on_decoding(lambda _: workers.append(get_worker()))
    with LocalCluster(n_workers=1, threads_per_worker=2, processes=False, **options) as cluster:
        scheduler = ["--scheduler", cluster.scheduler_address]
        assert "12 photos" in cli("index", album, "--out", out, *words, *scheduler).stdout
        (album / "broken.jpg").touch()
        assert "broken.jpg" in cli("index", album, "--out", out, *scheduler).stderr
    on_decoding(lambda _: None)
    theirs, ours = (dict(search(path, demo.paths[5], 3)) for path in (out, out.with_name("here")))
    assert theirs == pytest.approx(ours, rel=0.01)  # a worker's BLAS may round otherwise
    assert len(workers) >= 12 and not list(empty_cache.rglob("*.npz"))


def flipped(table):
    def flip(index):
        content = max((row for (row,) in sql(index, f"SELECT content FROM {table}")), key=len)
        data = bytearray(index.read_bytes())
        data[data.index(content[200:232])] ^= 1
        index.write_bytes(data)

    return flip


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda index: os.truncate(index, index.stat().st_size - 99), "is damaged"),
        (lambda index: os.truncate(index, 40_960), "is damaged"),
        (flipped("vectors"), "is damaged (a checksum"),
        (flipped("sketches"), "is damaged (a checksum"),
        (flipped("parts"), "is damaged (a checksum"),
        (lambda index: sql(index, "DELETE FROM vectors WHERE id = 3"), "is damaged"),
        (lambda index: sql(index, "DROP TABLE photos"), "is damaged"),
        (lambda index: sql(index, "PRAGMA user_version = 3"), "newer format 3"),
        (lambda index: sql(index, "PRAGMA application_id = 0"), "not a cbirbook index"),
    ],
)
def test_a_damaged_or_newer_index_gets_a_message(cli, demo, index, damage, message):
    damage(index)
    result = cli("search", index, demo.paths[0])
    assert result.exit_code == 1 and message in result.stderr


@pytest.mark.parametrize("kind", ["photo", "database", "one byte"])
def test_another_file_is_never_replaced(cli, demo, album, index, tmp_path, kind):
    precious = tmp_path / "precious"
    if kind == "database":
        sql(precious, "CREATE TABLE accounts (name)")
    else:
        precious.write_bytes(demo.paths[0].read_bytes() if kind == "photo" else b"\n")
    before = precious.read_bytes()
    assert "not a cbirbook index" in cli("index", album, "--out", precious).stderr
    assert "not a contact sheet" in cli("search", index, demo.paths[0], "--html", precious).stderr
    assert precious.read_bytes() == before


def test_an_index_may_have_any_name_or_start_as_an_empty_file(demo, album, tmp_path):
    awkward = tmp_path / "a b?mode=ro#%41é.index"
    awkward.touch()
    build_index(album, awkward, "vlad", **SMALL)
    assert len(search(awkward, demo.paths[5])) == 10
