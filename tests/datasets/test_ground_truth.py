"""judgements.csv, Oxford's text files and the revisited pickle."""

import os
import pickle
import unicodedata
from dataclasses import replace

import numpy as np
import pytest

from cbirbook import datasets
from cbirbook.datasets import Dataset
from cbirbook.experiments import evaluate, notebooks
from tests.oracles.ranking import walked_ap

STEMS = [f"p{number:02}" for number in range(30)]
FILES = ["a/1.jpg", "a/2.jpg", "b/1.jpg", "b/café, au lait.jpg", "5.jpg"]
ROWS = [
    ["query", "image", "label", "x0", "y0", "x1", "y1"],
    ["a/1.jpg", "2.jpg", "good", "", "", "", ""],
    ["a/1.jpg", "b/1.jpg", "junk", "", "", "", ""],
    ["5.jpg", '"café, au lait.jpg"', "good", "1.5", "2", "30", "40"],
    ["5.jpg", "5.jpg", "good", "", "", "", ""],
]


def csv(rows=ROWS, delimiter=","):
    return "".join(delimiter.join(row) + "\n" for row in rows)


def touch(root, names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(name)
    return root


@pytest.fixture
def judged(tmp_path):
    def load(text, name="judgements.csv"):
        root = touch(tmp_path / "set", FILES)
        (root / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return datasets.load(root)

    return load


def test_junk_and_the_query_are_left_out_unless_it_is_listed(judged):
    data = judged(csv())
    names = np.array(data.names)
    assert names[data.queries].tolist() == ["5.jpg#query", "a/1.jpg"]
    boxed, plain = (names[data.rank(n, np.zeros(6))].tolist() for n in (0, 1))
    assert boxed == sorted(FILES) and plain == ["5.jpg", "a/2.jpg", "b/café, au lait.jpg"]
    assert [photo.box for photo in data.photos] == [*[None] * 5, (1.5, 2, 30, 40)]
    assert data.n_photos == 5 and "5 photos" in data.explanation
    unlisted = judged(csv(ROWS[:-1]))
    assert "5.jpg" not in names[unlisted.rank(0, np.zeros(6))]
    itself = judged(csv([*ROWS, ["a/1.jpg", "a/1.jpg", "good"]]))
    assert "a/1.jpg" in names[itself.rank(1, np.zeros(6))]
    assert judged(csv([*ROWS[:2], *ROWS[3:]])).fingerprint != data.fingerprint


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + csv().replace("\n", "\r\n"),
        csv().replace("\n", "\r"),
        "sep=;\n" + csv(delimiter=";").replace("1.5", "1,5"),
        csv(delimiter="\t"),
        csv(delimiter=", "),
        "My labels,,\n\n" + csv().replace("query,image", " Query ,IMAGE") + ",,,\n\n",
        csv([["note", *row[::-1], ""] for row in ROWS]),
        csv().replace("good", "Good").replace("a/", ".\\a\\").replace("b/1", "set/b/1"),
        unicodedata.normalize("NFD", csv()).replace(".jpg", ""),
        csv([ROWS[0], *ROWS[:0:-1], ROWS[1]]),
    ],
)
def test_as_spreadsheets_save_it(judged, text):
    assert judged(text).fingerprint == judged(csv()).fingerprint


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (csv().replace("2.jpg", "3.jpg"), "line 2: there is no photo '3.jpg'"),
        (csv().replace("b/1", "1"), "line 3: '1.jpg' could be a/1.jpg or b/1.jpg"),
        (csv().replace("junk", "bad"), "line 3: the label must be good or junk, not 'bad'"),
        (csv() + "a/1.jpg,2.jpg,junk", "line 6: 2.jpg is both good and junk"),
        (csv() + ",2.jpg,good", "line 6: the query is empty"),
        (csv() + "5.jpg,2.jpg,good,1,2,3,4", "line 6: a second box"),
        (csv().replace("1.5", "1,5"), "line 4: there are more cells"),
        (csv().replace(",30,", ',"1,030",'), "could be 1030 or 1.030"),
        (csv().replace(",30,", ",,"), "line 4: a box is four numbers"),
        (csv().replace(",30,", ",1,"), "x0 must be below x1"),
        (csv().replace("1.5,2,30,40", "0.1,0.1,0.9,1"), "in pixels"),
        (csv().replace("x0,y0,x1,y1", "xmin,ymin,xmax,ymax"), "columns must be x0,y0,x1,y1"),
        (csv().replace("x0,y0,x1,y1", "x1,y1,x2,y2"), "columns must be x0,y0,x1,y1"),
        (csv().replace("good", "junk"), "no line with the label good"),
        (csv(ROWS[1:]), "start with the line query,image,label"),
        (csv().encode("cp1252"), "must be UTF-8"),
        (csv().encode("utf-16"), "must be UTF-8"),
    ],
)
def test_a_mistake_is_named(judged, text, message):
    with pytest.raises(ValueError, match=message):
        judged(text)


def test_a_workbook_is_not_passed_over_for_the_subfolders(judged):
    with pytest.raises(ValueError, match=r"save it as judgements\.csv"):
        judged(b"PK", "Judgments.xlsx")


def test_nor_is_a_file_one_folder_down(judged):
    with pytest.raises(ValueError, match=r"name the folder .*set$"):
        datasets.load(judged(csv()).folder.parent)


def test_a_method_sees_the_querys_box_and_the_others_whole(album):
    first, second, *_ = sorted(album.rglob("*.jpg"))
    rows = [ROWS[0], [*(str(p.relative_to(album)) for p in (first, second)), "good", *"0099"]]
    (album / "judgements.csv").write_text(csv(rows))
    assert evaluate(album, "bovw", n_words=4).is_blank.all()  # nine pixels show nothing
    (album / "judgements.csv").write_text(csv(rows).replace("9,9", "300,200"))
    assert not evaluate(album, "bovw", n_words=4).is_blank.any()


def test_where_every_photo_is_a_query_each_is_still_held_out(tmp_path):
    rows = [[stem, STEMS[number ^ 1], "good"] for number, stem in enumerate(STEMS)]
    touch(tmp_path, [f"{stem}.jpg" for stem in STEMS])
    (tmp_path / "judgements.csv").write_text(csv([ROWS[0], *rows]))
    data = datasets.load(tmp_path)
    assert len(set(data.groups)) == 15
    assert sorted(np.concatenate([part for _, part in data.folds()])) == list(range(30))
    assert all(len(rest) > 20 and not {*rest} & {*part} for rest, part in data.folds())


def test_views_along_a_street_are_not_all_one_group(tmp_path):
    rows = [[STEMS[n], STEMS[n + step], "good"] for n in range(2, 28) for step in (-2, -1, 1, 2)]
    touch(tmp_path, [f"{stem}.jpg" for stem in STEMS])
    (tmp_path / "judgements.csv").write_text(csv([ROWS[0], *rows]))
    assert datasets.load(tmp_path).groups.tolist() == [n // 3 * 3 for n in range(26)]


@pytest.fixture
def scene(tmp_path, rng):
    """Photos, their vectors, and for the last three a shuffle of the rest into three lists."""
    root = touch(tmp_path / "set", [f"jpg/{stem}.jpg" for stem in STEMS])
    lists = [np.split(rng.permutation(27)[:12], 3) for _ in range(3)]
    vectors = rng.normal(size=(30, 5))
    unit = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    return root, lists, vectors, np.argsort(-unit[27:] @ unit.T)


def test_oxfords_files(scene):
    root, lists, vectors, rankings = scene
    (root / "gt").mkdir()
    expected = []
    for number, (good, ok, junk) in enumerate(lists):
        good = [*good, 27 + number]
        (root / "gt" / f"q_{number}_query.txt").write_text(f"oxc1_p{27 + number} 1.5 2 30 40\n")
        for part, images in {"good": good, "ok": ok, "junk": junk}.items():
            text = "".join(f"{STEMS[image]}\r\n" for image in images)
            (root / "gt" / f"q_{number}_{part}.txt").write_text(text)
        expected.append(walked_ap(rankings[number], {*good, *ok}, {*junk}))
    whole = evaluate(root, vectors=(STEMS, vectors))
    assert whole.per_query == pytest.approx(expected) and "not cropped" in repr(whole)
    crops = [f"{stem}.jpg#query" for stem in STEMS[27:]]
    cropped = evaluate(root, vectors=([*STEMS, *crops], np.vstack([vectors, -vectors[27:]])))
    assert [ranking[-1] for ranking in cropped.rankings] == [27, 28, 29]
    assert "caveat" not in cropped.details and "left out" not in cropped.dataset.explanation
    with pytest.raises(ValueError, match=r"no vector for jpg/p29\.jpg#query"):
        evaluate(root, vectors=([*STEMS, *crops[:2]], np.vstack([vectors, vectors[:2]])))
    (root / "jpg" / "p29.jpg").unlink()
    part = datasets.load(root)
    assert part.dropped_queries == ("p29",) and "missing: 1, such as p29" in part.explanation


def write_pickle(root, lists, as_numpy=False, protocol=2):
    plain = (lambda values: values) if as_numpy else np.ndarray.tolist
    gnd = [
        {"easy": plain(easy), "hard": plain(hard), "junk": list(plain(junk))}
        | {"bbx": plain(np.array([1.5, 2, 30, 40], ">f4"))}
        for easy, hard, junk in lists
    ]
    content = {"gnd": gnd, "imlist": plain(np.array(STEMS[:27])), "qimlist": STEMS[27:]}
    (root / "gnd_rtoy.pkl").write_bytes(pickle.dumps(content, protocol))


@pytest.mark.parametrize(("as_numpy", "protocol"), [(False, 0), (True, 2), (True, 4), (True, 5)])
def test_the_three_levels(scene, as_numpy, protocol, monkeypatch):
    root, lists, vectors, rankings = scene
    lists[1][1] = np.zeros(0, int)
    write_pickle(root, lists, as_numpy, protocol)
    for level, counted in {":easy": [0], "": [0, 1], ":medium": [0, 1], ":Hard": [1]}.items():
        expected = []
        for ranking, parts in zip(rankings, lists, strict=True):
            if good := {image for place in counted for image in parts[place]}:
                junk = {*np.concatenate(parts), 27, 28, 29} - good
                expected.append(walked_ap(ranking, good, junk))
        result = evaluate(f"{root}{level}", vectors=(STEMS, vectors))
        assert result.per_query == pytest.approx(expected)
    assert result.dataset.dropped_queries == ("p28.jpg",) and result.dataset.title == "set:hard"
    assert result.dataset.photos[27].box == (1.5, 2, 30, 40)
    monkeypatch.chdir(root.parent)
    assert notebooks.anchored("set:hard") == f"{root}:hard"


class MakesAFolder:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return os.mkdir, (str(self.path),)


def test_a_pickle_is_never_run(scene, tmp_path):
    root, lists, *_ = scene
    for content in (MakesAFolder(tmp_path / "ran"), np.array([{}], object)):
        (root / "gnd_rtoy.pkl").write_bytes(pickle.dumps({"gnd": content}))
        with pytest.raises(ValueError, match="holds more than data"):
            datasets.load(root)
    assert not (tmp_path / "ran").exists()
    for content, message in [(b"\x80\x02}q", "damaged"), (pickle.dumps([]), "must hold imlist")]:
        (root / "gnd_rtoy.pkl").write_bytes(content)
        with pytest.raises(ValueError, match=message):
            datasets.load(root)
    lists[0][0][0] = 27
    write_pickle(root, lists)
    with pytest.raises(ValueError, match="do not agree"):
        datasets.load(root)


def test_two_ground_truths_are_refused(scene):
    root, lists, *_ = scene
    write_pickle(root, lists)
    (root / "judgements.csv").write_text("query,image,label\np00,p01,good")
    with pytest.raises(ValueError, match="each a ground truth"):
        datasets.load(root)
    assert len(datasets.load(f"{root}:easy").queries) == 3


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"matches": [["b.jpg"]]}, r"matches\[0\] must hold image numbers.*'b.jpg'"),
        ({"matches": [1]}, "must be a list"),
        ({"matches": [[3]]}, "holds 3, but the images are 0 to 2"),
        ({"matches": [[-1]]}, "holds -1"),
        ({"matches": [[0]]}, "could only score 0"),
        ({"matches": [[1], [2]]}, "matches needs an entry for each of the 1 queries"),
        ({"candidates": [0, 2]}, "could only score 0"),
        ({"candidates": [True, True, True]}, "candidates must hold image numbers"),
        ({"candidates": [1, 1, 2]}, "the image 1 twice"),
        ({"junk": [[1]]}, "share an image"),
        ({"labels": "ab"}, "labels needs an entry for each of the 3 paths"),
        ({"scoring": "mAP"}, "scoring must be one of"),
    ],
)
def test_a_dataset_built_by_hand_is_checked(change, message):
    data = Dataset("mine", ["a.jpg", "b.jpg", "c.jpg"], [0], [{1}], range(3), "step", ["x"])
    assert data.score(0, data.rank(0, np.array([0, 2, 1]))) == 50
    assert data.names == ["a.jpg", "b.jpg", "c.jpg"]
    with pytest.raises(ValueError, match=message):
        replace(data, **change)
