"""Machines unlike ours: containers, Windows, other builds of a library."""

import os
import shutil
import subprocess
import sys
from importlib import metadata
from pathlib import Path

import cv2
import numpy as np
import psutil
import pytest

from cbirbook import experiments
from cbirbook.experiments import evaluate, records
from cbirbook.retrieval import cache, fingerprint

COMMAND = "from cbirbook.cli import main\nmain({}, standalone_mode=False)\n"


def test_an_install_and_a_home_that_cannot_be_written(checkout, album, tmp_path):
    """A file where a folder should be stops even root, as a read-only mount would."""
    for folder in [checkout.library, *checkout.library.glob("**/[a-z]*/")]:
        shutil.rmtree(folder / "__pycache__", ignore_errors=True)
        if folder.is_dir():
            (folder / "__pycache__").touch()
    (tmp_path / "file").touch()
    variables = {"PATH": os.environ["PATH"], "HOME": str(tmp_path / "file" / "home")}

    def run(*words):
        command = [sys.executable, "-m", "cbirbook", *words]
        done = subprocess.run(
            command, env=variables | checkout.variables, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return done

    assert "n_words=64" in run("methods").stdout
    done = run(
        "evaluate", "demo", "--method", "bovw", "--set", "n_words=8", "--set", "features=lbp"
    )
    assert done.stdout == f"{evaluate('demo', 'bovw', n_words=8, features='lbp')}\n"
    assert done.stderr.count("cannot be written") == 1 and "CBIRBOOK_CACHE" in done.stderr


def test_a_read_only_cache_still_serves(empty_cache, monkeypatch, rng):
    def refuse(*_, **__):
        raise PermissionError(13, "Permission denied")

    store, rows = cache.Cache(), rng.random(3)
    store.store("old", {"rows": rows})
    monkeypatch.setattr(os, "utime", refuse)
    monkeypatch.setattr(cache, "replacing", refuse)
    assert (store.load("old")["rows"] == rows).all()
    with pytest.warns(UserWarning, match=r"cannot be written \(Permission denied\)"):
        assert store.cached("new", lambda: {"rows": rows})["rows"] is rows


def test_any_package_may_provide_cv2(monkeypatch):
    def version(name):
        if name.startswith("opencv"):
            raise metadata.PackageNotFoundError(name)
        return metadata.version(name)

    for module in (records, fingerprint):
        monkeypatch.setattr(module, "version", version)
    assert records.provenance()["versions"]["opencv"] == cv2.__version__
    assert fingerprint.covered("cbirbook.features.sift")["cv2"] == cv2.__version__


def test_no_file_is_replaced_while_it_is_open(cli, album, demo, tmp_path, monkeypatch):
    replaced = []

    def as_on_windows(source, target, replace=os.replace):
        if {str(source), str(target)} & {file.path for file in psutil.Process().open_files()}:
            raise PermissionError(13, "The file is being used by another process")
        replaced.append(os.path.split(target)[1])
        replace(source, target)

    monkeypatch.setattr(os, "replace", as_on_windows)
    index, sheet = tmp_path / "index", tmp_path / "sheet"
    shutil.copy(Path(__file__).parent / "files" / "format-1-vlad.index", index)
    for new in demo.paths[100:102]:
        shutil.copy(new, album)
        assert cli("index", album, "--out", index, "--drop-missing").exit_code == 0
        assert cli("search", index, new, "--html", sheet).exit_code == 0
    assert (replaced.count("index"), replaced.count("sheet")) == (1, 2)


def test_opencv_out_of_memory_says_so(cli, album, monkeypatch):
    def allocate(*_, **__):
        cv2.resize(np.zeros((1, 1)), (2**30, 2**25))

    monkeypatch.setattr(experiments.Contender, "evaluate", allocate)
    assert "Error: out of memory" in cli("evaluate", album, "--method", "vlad").stderr


def test_the_list_of_methods_comes_without_importing_them_and_follows_edits(checkout, empty_cache):
    def listed(*words):
        code = COMMAND.format(["methods", *words]) + "import sys; print('numpy' in sys.modules)"
        *lines, has_numpy = checkout.python(code)
        return "\n".join(lines), has_numpy == "True"

    first, _ = listed()
    assert listed() == (first, False)
    meanings, has_numpy = listed("fisher")
    assert "n_iter=25  (for fitting)" in meanings and not has_numpy
    checkout.edit("retrieval/methods/signatures.py", "fitting(25,", "fitting(26,")
    assert listed()[0] == first.replace("n_iter=25", "n_iter=26") != first

    outside = "import mine\nMETHODS[mine.NAME] = best.BEST\n\n\ndef method_named"
    checkout.edit("experiments/methods.py", "def method_named", outside)
    for name in ("one", "another"):
        (checkout.root / "mine.py").write_text(f"NAME = {name!r}")
        assert f"\n{name}: " in listed()[0]
