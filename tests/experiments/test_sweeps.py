"""Sweeps, on a one-cell chapter so that they are quick. test_docs.py sweeps a real one."""

import csv
import os
import shutil
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import nbformat
import pytest

from cbirbook import parallel, sources
from cbirbook.experiments import evaluate, load_plugin, notebooks, register, sweeps
from cbirbook.kernels import Kernel
from cbirbook.plots.sweep import draw
from tests.experiments.test_plugins import PLUGIN

CELLS = [
    'dataset: str = "demo"\nmethod: str = "bovw"\nseed: int = 0\nsample_size: int = 2000',
    """
from cbirbook.experiments import evaluate, parameters
from cbirbook.plots import page
data, settings = parameters.start("datasets", globals())
page.report(evaluate(data, method, **settings))
""",
]


@pytest.fixture(autouse=True)
def short_chapter(tmp_path, monkeypatch):
    cells = [nbformat.v4.new_code_cell(source) for source in CELLS]
    cells[0].metadata.tags = ["parameters"]
    metadata = nbformat.read(notebooks.notebook("datasets"), 4).metadata
    nbformat.write(
        nbformat.v4.new_notebook(cells=cells, metadata=metadata), tmp_path / "short.ipynb"
    )
    monkeypatch.setattr(notebooks, "notebook", lambda chapter: tmp_path / "short.ipynb")
    monkeypatch.chdir(tmp_path)


def add_cell(tmp_path, source):
    book = nbformat.read(tmp_path / "short.ipynb", 4)
    book.cells.append(nbformat.v4.new_code_cell(source))
    nbformat.write(book, tmp_path / "short.ipynb")


def table():
    with open("out/results.csv", encoding="utf-8") as file:  # noqa: PTH123
        return list(csv.DictReader(file))


def test_a_failed_run_is_reported_and_values_stay_text(cli, album, tmp_path):
    name = '=cmd|"{x}" é'
    album.rename(tmp_path / name)
    result = cli(
        "sweep", "datasets", "--grid", "n_words=9999,4", "--set", f"dataset={name}", "--out", "out"
    )
    assert result.exit_code == 1 and "1 of 2 runs failed" in result.stderr
    failed, done = table()
    assert failed["status"] == "failed" and "cannot learn 9999 words" in failed["error"]
    assert done["dataset"] == f"'{name}" and (tmp_path / "out" / done["notebook"]).exists()
    assert float(done["score"]) == evaluate(name, "bovw", n_words=4, sample_size=2000).score
    assert (tmp_path / "out" / "results.png").stat().st_size > 5000


def test_it_resumes_and_never_mistakes_another_run(album, tmp_path, monkeypatch):
    started = []

    def execute(kernel, source):
        started.append(source)
        if len(started) == 3:
            raise KeyboardInterrupt
        return b'{"cells": [{"outputs": [{"metadata": {"cbirbook": {"score": 1}}}]}]}', ""

    def sweep(**fixed):
        before = len(started)
        sweeps.sweep(
            "datasets", {"seed": [0, 1, 2, 3]}, tmp_path / "out", {"dataset": album} | fixed
        )
        return len(started) - before

    monkeypatch.setattr(Kernel, "run", execute)
    with pytest.raises(KeyboardInterrupt):
        sweep()
    assert [row["status"] for row in table()] == ["ok", "ok", "waiting", "waiting"]
    assert (sweep(), sweep(), sweep(n_words="64"), sweep(n_words=8)) == (2, 0, 0, 4)
    with next(album.rglob("*.jpg")).open("ab") as file:
        file.write(b"changed")
    assert sweep() == 4


def test_a_run_that_may_have_seen_edited_code_is_not_kept(album, tmp_path, monkeypatch):
    def execute(kernel, source):
        monkeypatch.setattr(sources, "is_edited", lambda module: module.endswith("bovw"))
        return b'{"cells": []}', ""

    monkeypatch.setattr(Kernel, "run", execute)
    with pytest.warns(UserWarning, match="was edited"):
        (row,) = sweeps.sweep("datasets", {"seed": [0]}, tmp_path / "out", {"dataset": album})
    assert row["status"] == "failed" and "edited during the sweep" in row["error"]


@pytest.mark.parametrize(
    ("grid", "message"),
    [
        ("nwords=4,8", "did you mean 'n_words'"),
        ("n_words=4,[8]", "whole number"),
        ("dataset=demo,nil", "neither"),
    ],
)
def test_a_mistake_stops_it_before_any_run(cli, tmp_path, grid, message):
    result = cli("sweep", "datasets", "--grid", grid, "--out", "out")
    assert result.exit_code == 1 and message in result.stderr and not (tmp_path / "out").exists()


def test_a_grid_may_mix_methods_and_no_point_sees_the_one_before(album, tmp_path):
    add_cell(tmp_path, "assert 'left' not in globals()\nleft = 1")
    grid = {"method": ["serve", "vlad"], "bandwidth": [0.01, 8]}
    rows = sweeps.sweep("datasets", grid, "out", {"dataset": album, "n_words": 4})
    asked = [("serve", {"bandwidth": 0.01}), ("serve", {"bandwidth": 8}), ("vlad", {})]
    scores = [evaluate(album, m, n_words=4, sample_size=2000, **more).score for m, more in asked]
    assert [row["score"] for row in rows] == scores and len(set(scores)) == 3
    assert [row["bandwidth"] for row in table()] == ["0.01", "8", ""]
    with pytest.raises(ValueError, match="unknown parameter 'energy'"):
        sweeps.sweep("datasets", grid, "out", {"energy": 0.5})


def test_a_notebook_without_its_outputs_is_run_again(album, tmp_path):
    def sweep():
        return sweeps.sweep("datasets", {"n_words": [4, 6, 8]}, "out", {"dataset": album})

    first = sweep()
    cleared, damaged, kept = (tmp_path / "out" / row["notebook"] for row in first)
    book = nbformat.read(cleared, 4)
    for cell in book.cells:
        cell.outputs = []
    nbformat.write(book, cleared)
    damaged.write_text("{")
    before = kept.read_bytes()
    assert sweep() == first and kept.read_bytes() == before


def test_a_kernel_that_dies_fails_only_its_own_point(album, tmp_path):
    add_cell(tmp_path, "import os\nif seed == 0: os._exit(1)")
    rows = sweeps.sweep("datasets", {"seed": [0, 1]}, "out", {"dataset": album, "n_words": 4})
    assert [row["status"] for row in rows] == ["failed", "ok"] and "died" in rows[0]["error"]


def test_a_plugin_reaches_the_kernel_and_an_edit_to_it_counts(album, tmp_path, forget_plugins):
    fixed = {"dataset": album, "method": "maxres", "features": "tiles"}
    scores = []
    for text in (PLUGIN, PLUGIN.replace("/ 255", "% 7")):
        (tmp_path / "mine.py").write_text(text)
        load_plugin("mine.py")
        (row,) = sweeps.sweep("datasets", {"n_words": [4]}, "out", fixed)
        own = evaluate(album, "maxres", features="tiles", n_words=4, sample_size=2000)
        assert row["score"] == own.score
        scores.append(own.score)
    assert scores[0] != scores[1]
    register("here")(lambda pixels: pixels[0])
    with pytest.raises(ValueError, match="a notebook cannot see here"):
        sweeps.sweep("datasets", {"features": ["here"]}, "out")


def test_a_plugins_module_keeps_no_state_between_points(album, tmp_path, forget_plugins):
    (tmp_path / "my_helper.py").write_text("runs = []")
    (tmp_path / "mine.py").write_text(f"{PLUGIN}\nimport my_helper")
    add_cell(tmp_path, "from my_helper import runs\nassert not runs\nruns.append(1)")
    load_plugin("mine.py")
    rows = sweeps.sweep("datasets", {"seed": [0, 1]}, "out", {"dataset": album, "n_words": 4})
    assert [row["status"] for row in rows] == ["ok", "ok"]


def test_the_plot_has_numbers_in_their_places_and_seeds_as_a_band():
    points = [("serve", 30, 7), ("serve", 10, 1), ("serve", 15, 4), ("vlad", None, 2)]
    rows = [
        {"seed": seed, "method": method, "bandwidth": x and str(x), "score": y + 2 * seed}
        | {"status": "ok", "metric": "mAP"}
        for method, x, y in points
        for seed in (0, 1)
    ]
    (panel,) = draw(rows, ["seed", "method", "bandwidth"]).axes
    serve, vlad = (line.get_xydata().tolist() for line in panel.lines)
    assert serve == [[10, 2], [15, 5], [30, 8]] and vlad == [[10, 3], [15, 3], [30, 3]]
    corners = {tuple(corner) for corner in panel.collections[0].get_paths()[0].vertices}
    assert corners == {(10, 1), (10, 3), (15, 4), (15, 6), (30, 7), (30, 9)}


def test_someone_elses_results_are_left_alone(cli, tmp_path):
    (tmp_path / "results.csv").write_text("mine")
    assert "not from a sweep" in cli("sweep", "datasets", "--grid", "seed=0", "--out", ".").stderr
    assert (tmp_path / "results.csv").read_text() == "mine"


def test_dask_gives_the_local_results_even_if_a_worker_is_killed(
    dask_cluster, album, tmp_path, empty_cache
):
    client, worker = dask_cluster
    address, grid = client.scheduler.address, {"n_words": [4, 8]}
    with parallel.cluster(address):
        remote = evaluate(album, "vlad", n_words=4)
    assert len(list((tmp_path / "workers").rglob("*.npz"))) == 12  # they found the keypoints
    shutil.rmtree(empty_cache)
    assert (remote.per_query == evaluate(album, "vlad", n_words=4).per_query).all()

    def kill_once_both_are_busy():
        for _ in range(600):
            if (
                sum(
                    any("_execute" in str(key) for key in keys)
                    for keys in client.processing().values()
                )
                == 2
            ):
                return os.killpg(worker.pid, signal.SIGKILL)
            time.sleep(0.05)

    with ThreadPoolExecutor() as pool, parallel.cluster(address):
        pool.submit(kill_once_both_are_busy)
        rows = sweeps.sweep("datasets", grid, tmp_path / "out", {"dataset": album})
    assert worker.poll() == -signal.SIGKILL
    local = [evaluate(album, "bovw", n_words=n, sample_size=2000).score for n in grid["n_words"]]
    assert [row["score"] for row in rows] == local
