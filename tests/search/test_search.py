import errno
import os
import shutil
from pathlib import Path

import pytest
from PIL import Image

from cbirbook.search import PhotoIndex, build_index
from tests.search.helpers import SMALL, search


@pytest.mark.parametrize("method", ["best", "vlad", "fisher", "serve", "egf", "lgf"])
def test_an_unseen_view_finds_its_object(demo, album, tmp_path, method):
    before = sorted(album.rglob("*"))
    build_index(album, tmp_path / "i", method, **SMALL | {"n_words": 32})
    hits = search(tmp_path / "i", demo.paths[5])
    assert hits[0].path.parent == album / demo.labels[5]
    assert [hit.score for hit in hits] == sorted((hit.score for hit in hits), reverse=True)
    assert sorted(album.rglob("*")) == before


def test_a_large_photo_is_looked_at_smaller_and_takes_no_more_room(rng, album, index):
    noise = Image.fromarray(rng.integers(256, size=(150, 200, 3), dtype="uint8"))
    size = index.stat().st_size
    for number in range(4):
        noise.rotate(90 * number).resize((2000, 1500)).save(album / f"{number}.jpg")
    build_index(album, index)
    assert 4 * 24_000 < index.stat().st_size - size < 4 * 35_000
    with PhotoIndex(index) as photos:
        frames = photos._photos.sketch(0).frames
    assert len(frames) == 1000 and 600 < frames[:, 0].max() < 640


def test_two_plain_photos_are_enough_for_the_defaults(tmp_path):
    for name, size in [("a.png", (40, 40)), ("b.png", (90, 30))]:
        Image.linear_gradient("L").resize(size).save(tmp_path / name)
    build_index(tmp_path, tmp_path / "i")
    assert search(tmp_path / "i", tmp_path / "b.png")[0].path.name == "b.png"


def test_bad_files_are_named_and_counted(cli, demo, album, index):
    (album / "empty.jpg").touch()
    (album / "dangling.png").symlink_to("nowhere")
    (album / "loop").symlink_to(album)
    Image.new("RGB", (50, 50)).save(album / "blank.png")
    shutil.copy(demo.paths[0], album / os.fsdecode(b"caf\xe9.jpg"))
    result = cli("index", album, "--out", index)
    assert "14 photos; 2 added, 0 dropped, 2 skipped" in result.stdout
    assert "empty.jpg" in result.stderr and "dangling.png" in result.stderr
    assert len(cli("search", index, demo.paths[0], "--top", 99).stdout.splitlines()) == 13
    assert "blank or tiny" in cli("search", index, album / "blank.png").stderr


def test_a_folder_that_cannot_be_listed_is_skipped(album, index, monkeypatch):
    def scandir(path, real=os.scandir):
        if Path(path).name == "private":
            raise PermissionError(errno.EACCES, "Permission denied", path)
        return real(path)

    (album / "private").mkdir()
    monkeypatch.setattr(os, "scandir", scandir)
    (message,) = build_index(album, index).skipped
    assert "private" in message


def test_a_method_that_needs_labels_says_so(cli, album, tmp_path):
    assert "needs labels" in cli("index", album, "--out", tmp_path / "i", "--method", "lde").stderr


def test_files_that_are_not_read_are_counted(cli, album):
    for name in ("a.CR2", "b.cr2", "c.mov", ".DS_Store"):
        (album / name).touch()
    for _ in range(2):  # the index among the photos is not one of them
        result = cli("index", album, "--out", album / "index", "--method", "vlad")
        assert "Files left out: 3 (2 .cr2, 1 .mov), such as a.CR2." in result.stderr
        assert "12 photos" in result.stdout and "3 other files left out" in result.stdout
