from dataclasses import replace

import numpy as np
import pytest

from cbirbook import datasets
from cbirbook.datasets import sival

TRUTH = "# note:\n\nucid00001.png:\n  ucid00003.png\n  ucid00900.png\n\nucid00002.png:\n  ucid00901.png\n"
SIVAL = [
    f"{name.lower()}/{scene}_{name}_{shot:03}.jpg"
    for name in ("Apple", "WD40Can")
    for scene in ("fluor1", "sunD3")
    for shot in range(2)
]
BOXES = "image,x0,y0,x1,y1\n" + "".join(f"{name},1,2,30,{40 + i}\n" for i, name in enumerate(SIVAL))


def names(dataset, images):
    return [dataset.paths[image].name for image in images]


def test_holidays(folder):
    data = datasets.load(folder(f"jpg/{n}.jpg" for n in (100000, 100001, 100002, 100100, 100201)))
    assert names(data, data.queries) == ["100000.jpg"]
    assert data.dropped_queries == ("100100.jpg", "100200.jpg")
    ranking = data.rank(0, np.array([0, 1, 2, 1, 9]))
    assert ranking.tolist() == [1, 3, 2, 4]  # without the query, and the tie goes by index
    assert data.score(0, ranking) == pytest.approx(100 * (1 + (1 / 2 + 2 / 3) / 2) / 2)


@pytest.mark.parametrize(
    "files",
    [
        [f"{n}.jpg" for n in (120000, 120001, 130500, 130530)],
        [f"ukbench{n:05}.jpg" for n in range(4)],
        [f"{n}.jpg" for n in range(100000, 101600)],
        SIVAL,
        [
            f"{side}/{mug}/{mug}_001.jpg"
            for side in ("train", "test")
            for mug in ("Red-Mug", "Tin-Mug")
        ],
    ],
)
def test_file_names_alone_give_no_title(folder, files):
    root = folder(f"mine/{file}" for file in files) / "mine"
    data = datasets.load(root)
    assert (data.title, data.is_part) == ("mine", False)
    assert ("named like those of" in "".join(data.notes)) != ("Mug" in files[0])


def test_a_benchmarks_own_folder_gives_its_title(folder, monkeypatch):
    root = folder(f"holidays/{n}.jpg" for n in (100000, 100001))
    monkeypatch.setenv("CBIRBOOK_DATA", str(root))
    assert datasets.load("holidays").title == datasets.load(root / "holidays").title == "Holidays-2"


def test_a_full_download_is_not_a_part(folder):
    numbers = [100000 + 100 * (i % 500) + i // 500 for i in range(1491)]
    data = datasets.load(folder(f"jpg/{n}.jpg" for n in numbers))
    assert (data.title, len(data.queries), data.notes) == ("Holidays", 500, [])


def test_ukbench(folder):
    files = [f"{kind}/ukbench{n:05}.jpg" for n in range(7) for kind in ("full", "thumbnails")]
    data = datasets.load(folder(files))
    assert (len(data), data.metric, len(data.dropped_queries)) == (7, "N-S", 3)
    assert data.score(0, data.rank(0, np.array([0, 1, 2, 9, 3, 9, 9]))) == 3  # the query counts


@pytest.mark.parametrize("pattern", ["ucid{:05}.tif", "UCID-1338/{}.tif"])
@pytest.mark.parametrize(
    "truth", [TRUTH, "\ufeff" + TRUTH.replace("\n", " \r\n").replace("  ", "\t")]
)
def test_ucid(folder, pattern, truth):
    file = "ucid.v2.groundtruth.txt"
    data = datasets.load(folder([file, *map(pattern.format, (1, 2, 3, 10))], **{file: truth}))
    assert (data.queries.tolist(), data.matches[0].tolist(), data.labels) == ([0], [2], None)
    assert len(data.dropped_queries) == 1 and data.dropped_queries[0] in data.notes[-1]


def test_sival(folder):
    data = datasets.load(folder(SIVAL))
    assert "whole images" in data.notes[0] and data.photos[0].box is None
    assert sorted([*data.queries, *data.candidates]) == list(range(8))
    assert data.labels[data.queries].tolist() == ["apple"] * 2 + ["wd40can"] * 2
    assert set(data.groups) <= {"fluor1", "sunD3"} and data.scoring == "step"
    saved_by_excel = (
        "\ufeff" + BOXES.replace("\n", "\r\n").replace("/", "\\").replace(",", ";") + ";;;;\r\n"
    )
    boxed = datasets.load(folder(["boxes.csv"], **{"boxes.csv": saved_by_excel}))
    assert boxed.photos[1].box == (1, 2, 30, 41)


@pytest.mark.parametrize("by_scene", [False, True])
def test_the_seed_draws_sivals_split(folder, by_scene):
    files = [f"{name}/sunD{n // 3}_{name}_{n:03}.jpg" for name in "AB" for n in range(18)]
    root = folder(files)
    data = sival.read(root, [root / file for file in files], by_scene).scaled(300)
    drawn = [data.for_seed(seed) for seed in range(3)]
    assert len({tuple(split.queries) for split in drawn}) == 3
    assert drawn[0].fingerprint == data.fingerprint and drawn[2].for_seed(0) is drawn[2]
    with pytest.warns(UserWarning, match="no candidates, and do not count"):
        edited = replace(data, candidates=data.candidates[1:])
    assert edited.for_seed(1) is edited
    for split in drawn:
        assert sorted([*split.queries, *split.candidates]) == list(range(36))
        assert len(split.queries) == 18 and split.max_side == 300
        assert [name[:5] for name in names(split, split.queries)] == split.groups.tolist()
        assert all(set(found) <= set(split.candidates) for found in split.matches)
        trained_on = {name[:5] for name in names(split, split.candidates)}
        assert trained_on.isdisjoint(split.groups) == by_scene


def test_a_scaled_set_has_smaller_photos_of_its_own_digest(demo):
    small = demo.scaled(100)
    assert max(small.photos[0].read().shape) == 100 < max(demo.photos[0].read().shape)
    assert small.photos[0].digest != demo.photos[0].digest and "100 pixels" in small.explanation


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (BOXES.replace("image", "file"), "start with the line"),
        (BOXES.replace(",30,41", ",x,41"), "line 3"),
        (BOXES.replace(",30,41", ",0,41"), "line 3: x0 must be below"),
        (BOXES.replace(SIVAL[2], "other.jpg"), f"no box for {SIVAL[2]}"),
        (f"{BOXES}{SIVAL[0]},0,0,9,9", "a second box"),
    ],
)
def test_bad_boxes(folder, text, message):
    with pytest.raises(ValueError, match=message):
        datasets.load(folder([*SIVAL, "boxes.csv"], **{"boxes.csv": text}))


def test_grocery_download_keeps_packages_and_averages_per_product(folder):
    shots = [
        ("train", "A", 1),
        ("train", "B", 1),
        ("test", "A", 1),
        ("test", "A", 2),
        ("test", "B", 1),
    ]
    files = [
        f"{split}/Packages/Milk/{name}-Milk/{name}-Milk_{n:03}.jpg" for split, name, n in shots
    ]
    others = ["train/Fruit/Kiwi/Kiwi_001.jpg", "val/Packages/Milk/A/A_001.jpg", "train.txt"]
    root = folder(
        [f"dataset/{f}" for f in files + others], **{"dataset/train.txt": "\n".join(files)}
    )
    data = datasets.load(root)
    assert (data.title, len(data), data.weights.tolist()) == ("Grocery", 5, [0.5, 0.5, 1])
    (root / "dataset" / files[2]).unlink()
    assert datasets.load(root).title == root.name


@pytest.mark.parametrize(
    ("files", "message"),
    [
        (["notes.txt"], "no images"),
        (["a.jpg", "b.jpg"], "one subfolder per group"),
        (["a/1.jpg", "b/2.jpg"], "no query has its matches"),
        (["100000.jpg", "100001.jpg", "100001 copy.jpg"], "100001 copy.jpg does not belong"),
        (["100000.jpg", "100000.png"], "same number"),
        (["ucid00001.tif"], "needs its ground truth"),
        (["ucid00001.tif", "ucid.v2.groundtruth.txt"], "line 1"),
    ],
)
def test_bad_folders(folder, files, message):
    with pytest.raises(ValueError, match=message):
        datasets.load(folder(files))


def test_an_absent_benchmark_says_how_to_get_it(tmp_path, monkeypatch):
    monkeypatch.setenv("CBIRBOOK_DATA", str(tmp_path))
    with pytest.raises(ValueError, match="cbirbook fetch ucid"):
        datasets.load("ucid")


def test_the_demo_set_is_the_same_every_time(demo, empty_cache):
    again = datasets.load("demo")
    assert again.paths != demo.paths and again.fingerprint == demo.fingerprint
    assert (len(demo), len(demo.queries), len(set(demo.labels))) == (144, 48, 24)
    assert demo.boxed().fingerprint != demo.fingerprint
