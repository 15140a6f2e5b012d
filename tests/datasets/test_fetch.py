import io
import re
import tarfile
import threading
import zipfile
from dataclasses import replace
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from cbirbook import chapters, datasets
from cbirbook.chapters.serve import study as serve
from cbirbook.datasets import BENCHMARKS, fetch
from cbirbook.experiments import records
from cbirbook.experiments.plan import Experiment, grid
from cbirbook.locations import book_dir
from cbirbook.plots import recorded

PHOTOS = {f"jpg/{n}.jpg": b"photo" for n in (100000, 100001, 100100, 100101)}


@pytest.fixture
def data(tmp_path, monkeypatch):
    (tmp_path / "data").mkdir()
    monkeypatch.setenv("CBIRBOOK_DATA", str(tmp_path / "data"))
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    for name, benchmark in BENCHMARKS.items():
        if isinstance(benchmark.full_size, int):
            monkeypatch.setitem(BENCHMARKS, name, replace(benchmark, full_size=4))
    return tmp_path / "data"


@pytest.fixture
def publish(tmp_path):
    """Serve an archive on loopback, and return its address."""
    site = tmp_path / "site"
    site.mkdir()
    server = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=site))
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()

    def publish(name, files, kept=1.0):
        if name.endswith(".zip"):
            with zipfile.ZipFile(site / name, "w") as archive:
                for path, content in files.items():
                    archive.writestr(path, content)
        elif files:
            with tarfile.open(site / name, "w:gz") as archive:
                for path, content in files.items():
                    member = tarfile.TarInfo(path)
                    if isinstance(content, str):
                        member.type, member.linkname, content = tarfile.SYMTYPE, content, b""
                    member.size = len(content)
                    archive.addfile(member, io.BytesIO(content))
        if kept < 1:
            whole = (site / name).read_bytes()
            (site / name).write_bytes(whole[: int(kept * len(whole))])
        return f"http://127.0.0.1:{server.server_port}/{name}"

    yield publish
    server.shutdown()
    server.server_close()


def test_holidays_comes_in_two_archives(cli, data, publish):
    items = list(PHOTOS.items())
    first, second = publish("1.tar.gz", dict(items[:2])), publish("2.tar.gz", dict(items[2:]))
    result = cli("fetch", "holidays", "--url", first, "--url", second)
    assert result.stdout.strip() == str(data / "holidays") and "100%" in result.stderr
    assert datasets.load("holidays").title == "Holidays"
    assert "already exists" in cli("fetch", "holidays", "--url", first).stderr


@pytest.mark.parametrize(
    ("name", "files"),
    [
        (
            "ukbench",
            {f"{d}/ukbench0000{n}.jpg": b"" for n in range(4) for d in ("full", "thumbnails")},
        ),
        (
            "ucid",
            {f"ucid0000{n}.tif": b"" for n in range(1, 5)}
            | {"ucid.v2.groundtruth.txt": b"ucid00001.png:\n ucid00002.png"},
        ),
        (
            "grocery",
            {
                f"G/dataset/{s}/Packages/K/{p}/{p}_001.jpg": b""
                for s in ("train", "test")
                for p in "AB"
            }
            | {f"G/dataset/{s}.txt": b"x/Packages/\n" * 2 for s in ("train", "test")}
            | {"G/dataset/train/Fruit/Kiwi/Kiwi_001.jpg": b""},
        ),
    ],
)
def test_each_layout_loads_once_fetched(data, publish, name, files):
    fetch.fetch(name, [publish("a.zip", files)])
    assert len(datasets.load(name)) == 4 and not datasets.load(name).is_part


@pytest.mark.parametrize(
    ("archive", "files", "kept", "reason"),
    [
        ("dead.tar.gz", {}, 1, "404"),
        ("a.tar.gz", PHOTOS, 0.6, "could not fetch"),
        ("a.zip", PHOTOS, 0.6, "could not fetch"),
        ("a.zip", dict(list(PHOTOS.items())[:3]), 1, "3 images, not 4"),
        ("a.zip", PHOTOS | {"../100200.jpg": b""}, 1, "unsafe path"),
        ("a.tar.gz", PHOTOS | {"jpg/100101.jpg": "100100.jpg"}, 1, "3 images, not 4"),
        ("a.tar.gz", PHOTOS | {"jpg/100101.jpg": bytes(2000)}, 1, "unpacks to more than"),
    ],
)
def test_a_failure_says_what_to_do_and_leaves_nothing(
    cli, data, publish, monkeypatch, archive, files, kept, reason
):
    monkeypatch.setattr(fetch, "MAX_UNPACKED", 1000)
    result = cli("fetch", "holidays", "--url", publish(archive, files, kept))
    assert result.exit_code == 1 and reason in result.stderr
    assert "INRIA" in result.stderr and str(data / "holidays") in result.stderr
    assert not list(data.iterdir())


def test_the_commands_of_the_how_to_page(cli, data, publish, demo, tmp_path, monkeypatch):
    photos = {
        name: demo.paths[n].read_bytes() for name, n in zip(PHOTOS, (0, 1, 30, 31), strict=True)
    }
    mirror = replace(BENCHMARKS["holidays"].source, urls=(publish("a.tar.gz", photos),))
    monkeypatch.setitem(BENCHMARKS, "holidays", replace(BENCHMARKS["holidays"], source=mirror))
    monkeypatch.setenv("CBIRBOOK_RESULTS", str(tmp_path / "results"))
    monkeypatch.setattr(chapters, "with_file", lambda part: ["serve"])
    monkeypatch.setattr(serve, "EXPERIMENTS", [Experiment("table1", ["holidays"], grid("serve"))])
    page = (book_dir() / "book" / "benchmarks.md").read_text("utf-8")
    assert [cli(*line.split()).exit_code for line in re.findall(r"\$ cbirbook (.*)", page)] == [
        0
    ] * 4
    shown = recorded.scores(
        records.load("serve").where("table1"), ["features", "method"], ["subset"]
    )
    assert {"Holidays", "Holidays-811"} <= set(shown.columns)  # the full set, beside the part


def test_sival_has_no_address(cli, data):
    result = cli("fetch", "sival")
    assert result.exit_code == 1 and "SIVAL.html" in result.stderr and str(data) in result.stderr
