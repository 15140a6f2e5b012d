"""Sweeps, on a one-cell chapter so that they are quick. test_docs.py sweeps a real one."""

import contextlib
import csv
import os
import shutil
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import nbformat
import pytest
from distributed import Client

from cbirbook import parallel, sources
from cbirbook.experiments import evaluate, notebooks, sweeps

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

    def execute(source, benchmarks):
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

    monkeypatch.setattr(sweeps, "_execute", execute)
    with pytest.raises(KeyboardInterrupt):
        sweep()
    assert [row["status"] for row in table()] == ["ok", "ok", "waiting", "waiting"]
    assert (sweep(), sweep(), sweep(n_words="64"), sweep(n_words=8)) == (2, 0, 0, 4)
    with next(album.rglob("*.jpg")).open("ab") as file:
        file.write(b"changed")
    assert sweep() == 4


def test_a_run_that_may_have_seen_edited_code_is_not_kept(album, tmp_path, monkeypatch):
    def execute(source, benchmarks):
        monkeypatch.setattr(sources, "is_edited", lambda module: module.endswith("bovw"))
        return b'{"cells": []}', ""

    monkeypatch.setattr(sweeps, "_execute", execute)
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


def test_someone_elses_results_are_left_alone(cli, tmp_path):
    (tmp_path / "results.csv").write_text("mine")
    assert "not from a sweep" in cli("sweep", "datasets", "--grid", "seed=0", "--out", ".").stderr
    assert (tmp_path / "results.csv").read_text() == "mine"


@pytest.fixture
def dask_cluster(tmp_path):
    """A real scheduler and two worker processes on loopback, with a cache of their own."""
    file, processes = tmp_path / "scheduler.json", []

    def start(*words):
        command = [
            sys.executable,
            "-m",
            "dask",
            *words,
            "--scheduler-file",
            file,
            "--host",
            "127.0.0.1",
        ]
        environment = os.environ | {
            "CBIRBOOK_CACHE": str(tmp_path / "workers"),
            "TMPDIR": str(tmp_path),
        }
        processes.append(
            subprocess.Popen(
                [*command, "--no-dashboard", "--dashboard-address", "127.0.0.1:0"],
                env=environment,
                stderr=subprocess.DEVNULL,
                start_new_session=True,
            )
        )

    try:
        start("scheduler", "--port", "0")
        for name in "ab":
            start("worker", "--nthreads", "1", "--no-nanny", "--name", name)
        with Client(scheduler_file=str(file), timeout=60, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=60)
            yield client, processes[1]
    finally:
        for process in processes:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()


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
