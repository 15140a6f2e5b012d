"""Keeping an index up to date: what it costs, and what it must never lose."""

import errno
import os
import shutil
from pathlib import Path

import pytest
from PIL import Image

from cbirbook.retrieval import photos as photos_module
from cbirbook.search import PhotoIndex, build_index, learning, planning, survey, writing
from tests.search.helpers import SMALL, SMALL_BEST, count, search

pytestmark = pytest.mark.filterwarnings("ignore:Some of these photos")


@pytest.fixture
def decoded(on_decoding):
    """Each file that is decoded from now on, once for each time."""
    paths = []
    on_decoding(paths.append)
    return paths


def test_a_first_index_decodes_each_photo_once(album, tmp_path, decoded):
    build_index(album, tmp_path / "i", **SMALL_BEST)
    assert sorted(decoded) == sorted(album.rglob("*.jpg"))


def test_photos_that_memory_cannot_hold_give_the_same_index(
    demo, album, index, monkeypatch, decoded
):
    monkeypatch.setattr(learning, "HELD_BYTES", 1_000_000)
    build_index(album, index.with_name("i"), **SMALL_BEST)
    assert 12 < len(decoded) <= 24
    assert search(index.with_name("i"), demo.paths[5]) == search(index, demo.paths[5])


def test_photos_beyond_the_training_sample_are_encoded(album, tmp_path, monkeypatch):
    monkeypatch.setattr(photos_module, "MAX_TRAINING_PHOTOS", 5)
    assert build_index(album, tmp_path / "i", **SMALL_BEST).n_photos == 12
    for path in album.rglob("*.jpg"):
        assert search(tmp_path / "i", path, 1)[0].path == path
    assert not build_index(album, tmp_path / "i").learnt


def test_nothing_of_a_photo_reaches_the_cache(demo, album, tmp_path, empty_cache):
    build_index(album, tmp_path / "i", **SMALL_BEST)
    shutil.copy(demo.paths[-1], album)
    build_index(album, tmp_path / "i")
    search(tmp_path / "i", demo.paths[5])
    assert not list(empty_cache.rglob("*.npz")) and not count(tmp_path / "i", "findings")


def test_nothing_of_a_dropped_photo_stays_in_the_file(album, index):
    path = sorted(album.rglob("*.jpg"))[4]
    with PhotoIndex(index) as photos:
        traces = [photos._photos.vectors.codes[4], *photos._photos.sketch(4)]
    traces = [trace.tobytes()[100:132] for trace in traces] + [
        f"{path.parent.name}/{path.name}".encode()
    ]
    size = index.stat().st_size
    assert all(trace in index.read_bytes() for trace in traces)
    path.unlink()
    build_index(album, index)
    assert not any(trace in index.read_bytes() for trace in traces)
    assert index.stat().st_size < size


def test_a_run_with_nothing_to_do_reads_no_photo_and_writes_no_byte(album, index, decoded):
    before = index.read_bytes()
    summary = build_index(album, index)
    assert (summary.n_added, summary.n_dropped, decoded) == (0, 0, [])
    assert index.read_bytes() == before


def test_an_update_encodes_only_what_is_new(demo, album, index, encoded):
    first, second, third, *_ = sorted(album.rglob("*.jpg"))
    first.unlink()
    renamed = second.rename(second.with_name("renamed.jpg"))
    shutil.copy(demo.paths[-1], third)
    summary = build_index(album, index)
    assert (summary.n_photos, summary.learnt, len(encoded)) == (11, False, 1)
    assert search(index, demo.paths[-1])[0].path == third
    assert search(index, renamed)[0].path == renamed
    assert first not in [hit.path for hit in search(index, demo.paths[0], 99)]
    assert count(index, "vectors") == count(index, "sketches") == 11


def test_photos_that_swap_names_or_all_move_are_followed(album, index, encoded):
    first, *_, last = sorted(album.rglob("*.jpg"))
    spare = first.rename(album / "spare")
    last.rename(first)
    spare.rename(last)
    build_index(album, index)
    assert search(index, first)[0].path == first
    for folder in list(album.iterdir()):
        folder.rename(album / f"new {folder.name}")
    summary = build_index(album, index)
    assert (summary.n_photos, summary.n_kept, encoded) == (12, 0, [])


@pytest.mark.parametrize("changes", [[{"expand": False}], [{"shortlist": 0}, {"shortlist": 1}]])
def test_a_setting_for_querying_encodes_nothing(demo, album, index, encoded, tmp_path, changes):
    before = search(index, demo.paths[5])
    for change in changes:
        assert not build_index(album, index, **change).learnt
        assert count(index, "sketches") == (0 if change == {"shortlist": 0} else 12)
    assert not encoded
    build_index(album, tmp_path / "fresh", **SMALL_BEST, **change)
    assert before != search(index, demo.paths[5]) == search(tmp_path / "fresh", demo.paths[5])
    assert build_index(album, index, n_axes=0).learnt
    assert count(index, "fits") == 1 and count(index, "vectors") == 12


def test_compacting_reads_no_photo_and_ranks_as_a_compact_index(demo, album, index, decoded):
    whole = index.with_name("whole")
    build_index(album, whole, compact=False, **SMALL_BEST)
    size = whole.stat().st_size
    assert "--compact" in build_index(album, whole).notes[0] and whole.stat().st_size == size
    decoded.clear()
    assert not build_index(album, whole, compact=True).learnt and not decoded
    assert whole.stat().st_size < 1.1 * index.stat().st_size < 0.7 * size
    ours, theirs = search(whole, demo.paths[5], 3), search(index, demo.paths[5], 3)
    assert dict(ours) == pytest.approx(dict(theirs), rel=0.03)
    assert {hit.inliers for hit in ours} == {hit.inliers for hit in theirs}
    assert build_index(album, whole, compact=False).learnt


def grow(demo, folder, index):
    """Add photos one by one, and list whether each run learnt."""
    folder.mkdir()
    learnt = []
    for number, path in enumerate(demo.paths[::18], 1):
        shutil.copy(path, folder / f"{number}.jpg")
        if number == 1:
            with pytest.raises(ValueError, match="two readable photos"):
                build_index(folder, index)
            continue
        learnt.append(build_index(folder, index, **SMALL_BEST).learnt)
        assert search(index, path)[0].path.name == f"{number}.jpg"
    return learnt


def test_it_grows_from_two_photos_and_learns_again_at_each_doubling(demo, tmp_path):
    learnt = grow(demo, tmp_path / "photos", tmp_path / "grown")
    assert learnt == [True, False, True, False, False, False, True]
    build_index(tmp_path / "photos", tmp_path / "fresh", **SMALL_BEST)
    assert search(tmp_path / "grown", demo.paths[1]) == search(tmp_path / "fresh", demo.paths[1])


def test_one_more_photo_never_has_a_large_collection_encoded_again(demo, tmp_path, monkeypatch):
    monkeypatch.setattr(planning, "MAX_TRAINING_PHOTOS", 2)
    learnt = grow(demo, tmp_path / "photos", tmp_path / "grown")
    assert learnt == [True, False, True, False, False, False, False]
    for number, path in enumerate(demo.paths[1::18]):
        shutil.copy(path, tmp_path / "photos" / f"more-{number}.jpg")
    assert build_index(tmp_path / "photos", tmp_path / "grown").learnt


def test_files_that_cannot_be_read_are_not_growth(album, index):
    for number in range(20):
        (album / f"{number}.jpg").write_text("not a photo")
    summary = build_index(album, index)
    assert not summary.learnt and len(summary.skipped) == 20


def refuse_listing(monkeypatch, folder):
    def scandir(path, real=os.scandir):
        if path == str(folder):
            raise PermissionError(errno.EACCES, "Permission denied", path)
        return real(path)

    monkeypatch.setattr(os, "scandir", scandir)


@pytest.mark.parametrize("how", ["unmounted", "dead folder link", "dead links", "closed"])
def test_photos_out_of_reach_are_kept(how, cli, album, index, tmp_path, monkeypatch, encoded):
    folder = min(album.iterdir())
    query = shutil.copy(min(folder.iterdir()), tmp_path)
    before = search(index, query)
    drive = tmp_path / "drive"
    with monkeypatch.context() as patch:
        if how == "closed":
            refuse_listing(patch, folder)
        elif how == "dead folder link":
            folder.rename(drive)
            folder.symlink_to("nowhere")
        else:
            folder.rename(drive)
            folder.mkdir()
        for path in drive.iterdir() if how == "dead links" else []:
            (folder / path.name).symlink_to("nowhere")
        result = cli("index", album, "--out", index)
        assert "12 photos; 0 added, 0 dropped" in result.stdout and "3 kept" in result.stdout
        assert "out of reach" in result.stderr and folder.name in result.stderr
        assert search(index, query) == before
        assert "cannot be read" in cli("index", album, "--out", index, "--method", "vlad").stderr
        dropped = shutil.copy(index, tmp_path / "dropped")
        assert "9 photos" in cli("index", album, "--out", dropped, "--drop-missing").stdout
    if how != "closed":
        folder.unlink() if folder.is_symlink() else shutil.rmtree(folder)
        drive.rename(folder)
    summary = build_index(album, index)
    assert (summary.n_photos, summary.n_kept, summary.notes, encoded) == (12, 0, [], [])


def test_photos_moved_out_of_a_folder_that_stays_are_not_kept_twice(album, index):
    (album / "new").mkdir()
    for path in list(min(album.iterdir()).iterdir()):
        path.rename(album / "new" / path.name)
    summary = build_index(album, index)
    assert (summary.n_photos, summary.n_kept) == (12, 0)


def test_a_resumed_change_of_method_waits_for_photos_out_of_reach(album, index, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(writing.Writer, "add_photo", interrupt)
        build_index(album, index, "vlad", **SMALL)
    for path in min(album.iterdir()).iterdir():
        path.unlink()
    with pytest.raises(ValueError, match="3 cannot be read"):
        build_index(album, index)
    assert count(index, "photos") == 12


def test_a_silent_edit_is_noticed_when_sketches_are_added(demo, album, index):
    build_index(album, index, shortlist=0)
    path = min(album.rglob("*.jpg"))
    status = path.stat()
    path.write_bytes(path.read_bytes().replace(b"JFIF\0\1\1", b"JFIF\0\1\2"))
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert build_index(album, index, shortlist=5).n_added == 1
    assert search(index, path)[0].path == path


def test_a_photo_without_a_sketch_does_not_make_a_reader_load_again(demo, album, index):
    build_index(album, index, shortlist=0)
    for path in min(album.iterdir()).iterdir():
        path.unlink()
    build_index(album, index, shortlist=30)
    with PhotoIndex(index) as photos:
        shutil.copy(demo.paths[-1], album)
        build_index(album, index)
        assert photos.search(demo.paths[5])[0].inliers == 0 and len(photos) == 12


def test_an_unmounted_collection_is_kept_whole(album, index):
    shutil.rmtree(album)
    album.mkdir()
    summary = build_index(album, index)
    assert (summary.n_photos, summary.n_kept, summary.n_dropped) == (12, 12, 0)
    assert build_index(album, index, drop_missing=True).n_photos == count(index, "vectors") == 0


@pytest.mark.parametrize("lose", [Path.unlink, lambda path: path.write_bytes(b"")])
def test_growth_waits_for_photos_that_are_kept(demo, album, index, lose):
    for path in list(min(album.iterdir()).iterdir()):
        lose(path)
    for number, path in enumerate(demo.paths[100:114]):
        shutil.copy(path, album / f"{number}.jpg")
    summary = build_index(album, index)
    assert (summary.n_photos, summary.learnt) == (26, False)


def test_dropping_many_takes_the_users_word(album, index):
    first, second, third, _ = sorted(album.iterdir())
    shutil.rmtree(first)
    assert build_index(album, index).n_dropped == 3
    shutil.rmtree(second)
    shutil.rmtree(third)
    summary = build_index(album, index)
    assert (summary.n_dropped, summary.n_kept) == (0, 6) and "--drop-missing" in summary.notes[0]
    assert build_index(album, index, drop_missing=True).n_dropped == 6


@pytest.mark.parametrize(("most", "n_photos"), [(3, 4), (3, 30), (50, 500), (100, 100_000)])
def test_how_many_are_many(most, n_photos):
    assert not survey.is_many(most, n_photos) and survey.is_many(most + 1, n_photos)


def test_a_photo_that_has_become_unreadable_is_kept_until_told(album, index):
    min(album.rglob("*.jpg")).write_bytes(b"")
    summary = build_index(album, index)
    assert (summary.n_photos, summary.n_kept, len(summary.skipped)) == (12, 1, 1)
    assert build_index(album, index, drop_missing=True).n_photos == 11


@pytest.fixture
def other(demo, album, tmp_path):
    """Other photos, under the very names of the album's."""
    for path, source in zip(sorted(album.rglob("*.jpg")), demo.paths[100:], strict=False):
        target = tmp_path / "other" / path.relative_to(album)
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(source, target)
    return tmp_path / "other"


def test_another_collection_does_not_replace_this_one(cli, album, index, other):
    before = index.read_bytes()
    result = cli("index", other, "--out", index)
    assert result.exit_code == 1 and f"is the index of {album}" in result.stderr
    assert index.read_bytes() == before


def test_nor_if_this_ones_drive_is_away(album, index, other):
    away = album.rename(album.with_name("away"))
    summary = build_index(other, index)
    assert (summary.n_photos, summary.n_kept) == (24, 12)
    away.rename(album)
    query = min(album.rglob("*.jpg"))
    assert search(index, query)[0].path == query


def test_a_subfolder_or_a_parent_of_the_collection(album, index, encoded):
    query = max(album.rglob("*.jpg"))
    summary = build_index(min(album.iterdir()), index)
    assert (summary.n_kept, summary.n_added, summary.n_dropped) == (9, 3, 3)
    assert search(index, query)[0].path == query
    summary = build_index(album.parent, index)
    assert (summary.n_photos, summary.n_kept, encoded) == (12, 0, [])
    assert search(index, query)[0].path == query


@pytest.mark.parametrize("is_first_run", [True, False])
@pytest.mark.parametrize("change", [Path.unlink, lambda path: Image.new("L", (99, 99)).save(path)])
def test_a_photo_that_changes_during_a_run_is_skipped_and_named(
    demo, album, index, on_decoding, is_first_run, change
):
    fickle = Path(shutil.copy(demo.paths[-1], album / "fickle.jpg"))
    shutil.copy(demo.paths[-2], album / "steady.jpg")
    on_decoding(lambda path: path == fickle and change(path))
    summary = build_index(album, index.with_name("new") if is_first_run else index, **SMALL_BEST)
    (message,) = summary.skipped
    assert summary.n_photos == 13 and summary.learnt == is_first_run and "fickle.jpg" in message


def test_a_drive_that_goes_while_all_is_encoded_again_loses_nothing(
    demo, album, index, monkeypatch
):
    before = search(index, demo.paths[5])
    look, away = survey.survey, album.with_name("away")

    def survey_and_unmount(*arguments):
        found = look(*arguments)
        shutil.copytree(album, away)
        for folder in sorted(album.iterdir())[:2]:
            shutil.rmtree(folder)
        return found

    with monkeypatch.context() as patch:
        patch.setattr("cbirbook.search.building.survey", survey_and_unmount)
        with pytest.raises(ValueError, match="6 cannot be read"):
            build_index(album, index, "vlad", **SMALL)
    assert search(index, demo.paths[5]) == before
    shutil.rmtree(album)
    away.rename(album)
    assert build_index(album, index).n_photos == 12
    assert search(index, demo.paths[0])[0].score == pytest.approx(1, abs=0.01)  # now a cosine
