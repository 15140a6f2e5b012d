"""What a search takes, and what it says of each hit."""

import json
import os
import pickle
import shutil
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pytest
from PIL import ExifTags, Image, ImageOps

from cbirbook.search import PhotoIndex, build_index, groups
from cbirbook.search.evidence import Evidence
from tests.search.helpers import SMALL, search


def elements(sheet):
    """Each tag with its attributes, and each piece of text under the tag None."""
    found, parser = [], HTMLParser()
    parser.handle_data = lambda text: found.append((None, text))
    parser.handle_starttag = lambda tag, attributes: found.append((tag, dict(attributes)))
    parser.feed(sheet.read_text("utf-8"))
    return found


def test_each_hit_says_whether_it_is_a_match(cli, demo, album, index):
    result = cli("search", index, demo.paths[5], "--json")
    hits = json.loads(result.stdout)
    is_true = [Path(hit["path"]).parent.name == demo.labels[5] for hit in hits]
    assert [hit["match"] for hit in hits] == [hit["inliers"] >= 8 for hit in hits] == is_true
    assert sum(is_true) == 3 and "No match" not in result.stderr
    lines = cli("search", index, demo.paths[5]).stdout.splitlines()
    assert [line.split()[1] == "match" for line in lines] == is_true


@pytest.mark.parametrize("options", [[], ["--json"]])
def test_a_query_with_no_match_says_so(cli, demo, index, tmp_path, options):
    result = cli("search", index, demo.paths[-1], "--html", tmp_path / "sheet", *options)
    assert result.exit_code == 0 and "No match" in result.stderr
    assert (None, "No match") in elements(tmp_path / "sheet")


def test_a_hit_is_still_a_path_and_a_score(demo, index):
    hit = pickle.loads(pickle.dumps(search(index, demo.paths[5])[0]))
    path, score = hit
    assert hit == (path, score) and hit.match and hit.inliers > 8


def test_without_keypoints_there_are_no_inliers(demo, album, tmp_path):
    build_index(album, tmp_path / "i", "vlad", **SMALL)
    hits = search(tmp_path / "i", demo.paths[0])
    assert [hit.inliers for hit in hits] == [None] * 10
    assert hits[0].match and not hits[-1].match


def test_a_photo_with_too_few_keypoints_still_matches_itself(album, index):
    Image.linear_gradient("L").save(album / "smooth.png")
    build_index(album, index)
    first, second = search(index, album / "smooth.png", 2)
    assert first.match and first.inliers < 8 and not second.match


def test_only_a_bare_similarity_must_stand_out_more_among_more_photos():
    assert Evidence(None, 6, 0.3).is_match(100) and not Evidence(None, 6, 0.3).is_match(100_000)
    assert not Evidence(None, 30, 0.7).is_match(100, is_whitened=True)
    assert Evidence(8, 0, 0).is_match(100_000) and not Evidence(7, 30, 0.5).is_match(100)


def test_the_same_pixels_search_alike_however_they_come(demo, index, tmp_path):
    picture = Image.open(demo.paths[5]).resize((1400, 1100))
    picture.save(tmp_path / "query.png")
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    picture.rotate(90, expand=True).save(tmp_path / "turned.png", exif=exif)
    pixels = np.asarray(picture)
    forms = [picture, picture.convert("RGBA"), Image.open(tmp_path / "turned.png"), pixels]
    forms += [pixels / 255, pixels * np.uint16(257), np.asfortranarray(pixels)]
    with PhotoIndex(index) as photos:
        for box in (None, (300, 200, 1200, 900)):
            expected = photos.search(tmp_path / "query.png", box=box)
            assert [photos.search(form, box=box) for form in forms] == [expected] * len(forms)
        for mode in ("L", "P", "CMYK"):
            assert photos.search(picture.convert(mode))[0].path.parent.name == demo.labels[5]


@pytest.mark.parametrize(
    ("query", "message"),
    [
        (np.zeros((3, 50, 60), np.uint8), "the shape"),
        (np.zeros((0, 50), np.uint8), "the shape"),
        (np.ones((50, 50), int), "not int"),
        (np.full((50, 50), 255.0), "not between 0 and 1"),
        (np.zeros((50, 50), np.uint8), "blank or tiny"),
        (b"bytes", "a query is a path"),
    ],
)
def test_what_is_not_an_image_is_refused(index, query, message):
    with pytest.raises(ValueError, match=message):
        search(index, query)


def test_a_box_picks_one_thing_of_a_large_photo(cli, demo, index, tmp_path):
    wall = Image.new("RGB", (6000, 3000), "grey")
    wall.paste(Image.open(demo.paths[5]), (100, 100))
    wall.paste(Image.open(demo.paths[23]), (5000, 2000))
    wall.save(query := tmp_path / "wall.jpg", quality=95)
    for box, number in [("100,100,420,400", 5), ("5000, 2000, 5320, 2300", 23)]:
        hits = json.loads(cli("search", index, query, "--box", box, "--json").stdout)
        assert {Path(hit["path"]).parent.name for hit in hits if hit["match"]} == {
            demo.labels[number]
        }
    assert "lies outside" in cli("search", index, query, "--box", "7000,0,8000,900").stderr
    for box in ("1,2,3", "9,0,1,5", "a,b,c,d", "0,0,nan,5", "0,0,inf,5"):
        assert "a box is four numbers" in cli("search", index, query, "--box", box).stderr


def test_many_queries_in_one_command(cli, demo, index, tmp_path):
    (folder := tmp_path / "queries").mkdir()
    inside = shutil.copy(demo.paths[23], folder)
    alone = [json.loads(cli("search", index, q, "--json").stdout) for q in (demo.paths[5], inside)]
    assert json.loads(cli("search", index, folder, "--json").stdout)[0]["hits"] == alone[1]
    (folder / "broken.jpg").touch()
    result = cli("search", index, demo.paths[5], folder, "--json", "--html", tmp_path / "sheet")
    assert json.loads(result.stdout) == [
        {"query": str(demo.paths[5]), "hits": alone[0]},
        {"query": inside, "hits": alone[1]},
    ]
    assert result.exit_code == 1 and "broken.jpg" in result.stderr
    assert elements(tmp_path / "sheet").count((None, "Matches")) == 2
    (tmp_path / "empty").mkdir()
    assert "no photos in" in cli("search", index, tmp_path / "empty").stderr


def test_the_outline_is_where_the_query_lies_in_the_photo(demo, album, index, tmp_path):
    """The photo is large, and in a frame, so neither its scale nor its origin is the sketch's."""
    scene = Image.open(demo.paths[-1]).resize((1500, 1200))
    scene.paste(Image.open(demo.paths[90]).resize((600, 500)), (800, 100))
    ImageOps.expand(scene, (0, 400), "black").save(album / "scene.png")
    build_index(album, index)
    with PhotoIndex(index) as photos:
        hit, *_, stranger = photos.search(demo.paths[90])
        corners = photos.outline(hit) * (1500, 2000)
        assert photos.outline(stranger) is None
    assert hit.path.name == "scene.png"
    assert (corners > (800, 500)).all() and (corners < (1400, 1000)).all()
    assert (np.ptp(corners, axis=0) > (400, 300)).all()


def test_the_sheet_shows_why_and_a_name_stays_text(cli, demo, album, index, tmp_path):
    awkward = Path(shutil.copy(demo.paths[4], album / '<b>&"é #?.jpg'))
    build_index(album, index)
    result = cli("search", index, awkward, "--top", 6, "--json", "--html", tmp_path / "sheet.html")
    hits, page = json.loads(result.stdout), elements(tmp_path / "sheet.html")
    assert page.count((None, str(awkward))) == 2
    assert [own["alt"] for tag, own in page if tag == "img"].count(awkward.name) == 2
    links = [own["href"] for tag, own in page if tag == "a"]
    assert links[1:] == [Path(hit["path"]).as_uri() for hit in hits]
    matches = page[: page.index((None, "Alike, but not matches"))]
    assert [tag for tag, _ in matches].count("svg") == [tag for tag, _ in page].count("svg") == 4
    assert (None, f"2. Score {hits[1]['score']:.2f}, {hits[1]['inliers']} inliers") in matches


def test_a_name_cannot_command_a_terminal(cli, demo, album, index):
    shutil.copy(demo.paths[0], album / "a\x1b[2J\nb.jpg")
    build_index(album, index)
    assert len(cli("search", index, demo.paths[0], "--top", 2).stdout.splitlines()) == 2
    assert "a�[2J�b.jpg" in cli("groups", index).stdout


def test_a_moved_folder_gets_a_hint_that_works(cli, demo, album, index, encoded):
    moved = album.rename(album.with_name("moved"))
    result = cli("search", index, demo.paths[5])
    assert f"`cbirbook index NEW_FOLDER --out {index}`" in result.stderr
    assert result.stdout.count("(missing)") == 10
    build_index(moved, index)
    result = cli("search", index, demo.paths[5])
    assert "NEW_FOLDER" not in result.stderr and str(moved) in result.stdout and not encoded


def test_a_replaced_photo_is_not_shown_with_the_old_ones_score(cli, demo, index, tmp_path):
    replaced, touched, *_ = search(index, demo.paths[5])
    shutil.copy(demo.paths[-1], replaced.path)
    os.utime(touched.path, (0, 0))
    result = cli("search", index, demo.paths[5], "--top", 2, "--html", tmp_path / "sheet")
    assert ["(changed)" in line for line in result.stdout.splitlines()] == [True, False]
    assert "brings the index up to date" in result.stderr
    hits = json.loads(cli("search", index, demo.paths[5], "--top", 2, "--json").stdout)
    assert [hit.get("state") for hit in hits] == ["changed", None]
    shown = [own["alt"] for tag, own in elements(tmp_path / "sheet") if tag == "img"]
    assert shown == [demo.paths[5].name, touched.path.name]


def test_groups_are_the_scenes_and_copies_are_marked(cli, demo, album, index):
    scenes = [sorted(folder.iterdir()) for folder in sorted(album.iterdir())]
    original = scenes[0][0]
    picture = Image.open(original)
    picture.resize((picture.width * 3 // 4, picture.height * 3 // 4)).rotate(90, expand=True).save(
        album / "small.jpg"
    )
    shutil.copy(original, album / "same.jpg")
    shutil.copy(demo.paths[-1], album / "alone.jpg")
    for name in ("blank-1.png", "blank-2.png"):
        Image.new("RGB", (50, 50)).save(album / name)
    build_index(album, index)
    scenes[0] += [album / "same.jpg", album / "small.jpg"]
    blanks = [album / "blank-1.png", album / "blank-2.png"]
    found = json.loads(cli("groups", index, "--json").stdout)
    assert found == [list(map(str, paths)) for paths in [*scenes, blanks]]
    lines = cli("groups", index).stdout.splitlines()
    assert [line.strip() for line in lines if "copy" in line] == [
        f"{album / 'same.jpg'}  (copy of {original})",
        f"{album / 'small.jpg'}  (copy of {original})",
        f"{blanks[1]}  (copy of {blanks[0]})",
    ]


def test_a_file_is_never_called_a_copy_of_one_that_has_gone(album, index):
    original = min(album.rglob("*.jpg"))
    Image.open(original).save(album / "smaller.jpg", quality=60)
    build_index(album, index)
    original.unlink()
    with PhotoIndex(index) as photos:
        assert photos.groups()[0].copies == {original: album / "smaller.jpg"}


def test_a_stored_photo_is_as_close_to_others_as_its_file_is(album, index, monkeypatch):
    original = min(album.rglob("*.jpg"))
    Image.open(original).save(album / "resaved.jpg", quality=80)
    build_index(album, index, shortlist=0)
    seen = []
    monkeypatch.setattr(Evidence, "is_match", lambda self, *_: seen.append(self.closeness))
    with PhotoIndex(index) as photos:
        photos.search(original, 2)
        photos._photos.search_by(0, 2)
    assert seen[2:] == pytest.approx(seen[:2], abs=0.08) and seen[1] < 0.95


def test_a_match_in_one_direction_joins_no_groups(index, monkeypatch):
    matches = {0: {1: False}, 1: {0: False, 2: False}, 2: {3: False}, 3: {2: False}}
    monkeypatch.setattr(groups, "_matches", lambda _, __, number: matches.get(number, {}))
    with PhotoIndex(index) as photos:
        assert [len(group.paths) for group in photos.groups()] == [2, 2]
