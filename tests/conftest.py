import functools
import os
import shutil
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest
from click.testing import CliRunner

from cbirbook import datasets, parallel
from cbirbook.cli import main
from cbirbook.experiments import METHODS, plugins
from cbirbook.features import network
from cbirbook.retrieval.methods.signatures import SIGNATURES
from cbirbook.retrieval.own import DESCRIPTORS
from tests.oracles import vlfeat as vlfeat_oracle

PROJECT = Path(__file__).parents[1]


def pytest_addoption(parser):
    parser.addoption(
        "--store-scores", action="store_true", help="rewrite tests/chapter_scores.json"
    )


@pytest.fixture(scope="session", autouse=True)
def session_cache(tmp_path_factory):
    """Tests start cold, and leave the user's cache alone."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CBIRBOOK_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.delenv("CBIRBOOK_CACHE_GB", raising=False)
        patch.delenv("CBIRBOOK_RESULTS", raising=False)
        yield
        shutil.rmtree(os.environ["CBIRBOOK_CACHE"])


@pytest.fixture
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("CBIRBOOK_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def forget_plugins(monkeypatch):
    """Undo what a test registers: when it ends, and whenever it calls this."""
    tables = [METHODS, SIGNATURES, DESCRIPTORS, plugins.loaded, parallel.on_every_worker]
    before = list(map(dict, tables))
    monkeypatch.setattr(sys, "path", list(sys.path))

    def forget():
        plugins._registered.clear()
        for table, entries in zip(tables, before, strict=True):
            table.clear()
            table.update(entries)

    yield forget
    forget()


@pytest.fixture
def toy_network(monkeypatch):
    """In place of DINOv2: each patch's token is its own pixels. It lists its batches' shapes."""
    batches = []

    def forward(inputs):
        batches.append(inputs.shape)
        n, height, width, _ = inputs.shape
        grid = inputs.reshape(n, height // 14, 14, width // 14, 14, 3).swapaxes(2, 3)
        patches = grid.reshape(n, -1, 14 * 14 * 3)[..., : network.WIDTH]
        thumbnails = [cv2.resize(image, (16, 8), interpolation=cv2.INTER_AREA) for image in inputs]
        return np.hstack([np.reshape(thumbnails, (n, 1, network.WIDTH)), patches])

    # It passes for our own code, so that tokens are cached as the real ones are.
    forward.__module__ = network.__name__
    monkeypatch.setattr(network, "_forward", forward)
    monkeypatch.setattr(network, "_load", functools.partial(len, ""))
    monkeypatch.setattr(network._load, "__module__", network.__name__, raising=False)
    monkeypatch.setattr(network, "MODEL", "toy")
    return batches


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def vlfeat():
    if vlfeat_oracle.library is None:
        pytest.skip(vlfeat_oracle.MISSING)
    return vlfeat_oracle


@pytest.fixture(scope="session")
def demo(session_cache):
    return datasets.load("demo")


@pytest.fixture(scope="session")
def photo(demo):
    return demo.photos[0].read()


@pytest.fixture
def album(demo, tmp_path):
    """A user's folder: four groups of three photos."""
    for first in range(0, 72, 18):
        for path in demo.paths[first : first + 3]:
            (tmp_path / "album" / path.parent.name).mkdir(parents=True, exist_ok=True)
            shutil.copy(path, tmp_path / "album" / path.parent.name)
    return tmp_path / "album"


@pytest.fixture
def cli():
    return lambda *words: CliRunner().invoke(main, list(map(str, words)), catch_exceptions=False)


@pytest.fixture(scope="session")
def benchmark_named():
    def load(name):
        if not os.environ.get("CBIRBOOK_DATA") or name not in datasets.available():
            pytest.skip(f"needs {name} under CBIRBOOK_DATA")
        return datasets.load(name)

    return load


class Checkout:
    """A copy of the project to edit, and to run in other processes."""

    def __init__(self, root):
        self.root = root
        self.library = root / "lib" / "cbirbook"
        self.variables = {"PYTHONPATH": str(root / "lib")}
        for name in ("lib", "notebooks", "data"):
            shutil.copytree(PROJECT / name, root / name)
        shutil.copy(PROJECT / "_toc.yml", root)

    def edit(self, file, old, new):
        text = (self.library / file).read_text("utf-8")
        assert old in text
        (self.library / file).write_text(text.replace(old, new, 1), "utf-8")

    def python(self, code):
        """The lines that the code prints."""
        done = subprocess.run(
            [sys.executable, "-B", "-c", code],
            cwd=self.root,
            env=os.environ | self.variables,
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stderr
        return done.stdout.splitlines()


@pytest.fixture
def checkout(tmp_path):
    return Checkout(tmp_path / "checkout")
