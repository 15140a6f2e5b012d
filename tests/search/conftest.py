import shutil
from pathlib import Path

import pytest
import pyvips

from cbirbook.search import build_index, fits
from tests.search.helpers import SMALL_BEST


@pytest.fixture(scope="session")
def built(demo, tmp_path_factory):
    """The photos of `album`, and their index."""
    root = tmp_path_factory.mktemp("built")
    for first in range(0, 72, 18):
        for path in demo.paths[first : first + 3]:
            (root / "album" / path.parent.name).mkdir(parents=True, exist_ok=True)
            shutil.copy(path, root / "album" / path.parent.name)
    build_index(root / "album", root / "index", **SMALL_BEST)
    shutil.rmtree(root / "album")
    return root / "index"


@pytest.fixture
def index(built, album, tmp_path):
    """An index of `album`, made by following the folder's move."""
    path = shutil.copy(built, tmp_path / "album.index")
    build_index(album, path)
    return path


@pytest.fixture
def on_decoding(monkeypatch):
    """Have a function called with each JPEG that is decoded."""
    load = pyvips.Image.jpegload_source

    def watch(function):
        def watched(source, **options):
            picture = load(source, **options)
            if "shrink" in options:  # or else only the header is read
                function(Path(source.filename()))
            return picture

        monkeypatch.setattr(pyvips.Image, "jpegload_source", watched)

    return watch


@pytest.fixture
def encoded(monkeypatch):
    """An item for each vector that is encoded into an index from now on."""
    rows = []
    code_of = fits.Fit.code_of

    def counting(fit, vector):
        rows.extend([vector] if vector.any() else [])
        return code_of(fit, vector)

    monkeypatch.setattr(fits.Fit, "code_of", counting)
    return rows
