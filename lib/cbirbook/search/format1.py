"""Read an index of format 1: a zip of one JSON manifest and NumPy arrays."""

import contextlib
import json
import zipfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from cbirbook.reranking import Sketch
from cbirbook.search import state, vectors
from cbirbook.search.fits import Fit
from cbirbook.search.stored import Entry, Stored, check_format, damaged, not_an_index

MANIFEST = "cbirbook-index.json"


class ZipIndex(Stored):
    """Every member is checked against its checksum as it is read."""

    def __init__(self, path: Path) -> None:
        self.path = path
        with contextlib.ExitStack() as on_failure:
            try:
                self._archive = on_failure.enter_context(zipfile.ZipFile(path))
                self._archive.getinfo(MANIFEST)
            except (zipfile.BadZipFile, KeyError, NotImplementedError, UnicodeError):
                raise not_an_index(path) from None
            self._read_manifest()
            on_failure.pop_all()

    def _read_manifest(self) -> None:
        with self._reading():
            manifest = json.loads(self._archive.read(MANIFEST))
            version = int(manifest["format"])
        check_format(self.path, version)
        with self._reading():
            self.folder = Path(manifest["folder"])
            self._photos = manifest["photos"]
            method, encoder = state.restore(manifest["encoder"], self._array)
            self._rows = self._array("rows")
            self._scales = self._array("scales")
            if not len(self._photos) == len(self._rows) == len(self._scales):
                raise ValueError("its lists of photos and of vectors differ")
            n_probes = sum(name.startswith("probes/") for name in self._archive.namelist())
            probes = [self._array(f"probes/{number}") for number in range(n_probes)]
            n_files, n_dimensions = self._rows.shape
        self.fits = [Fit(method, encoder, False, n_dimensions, probes, n_files, is_complete=True)]
        self._has_sketches = encoder.needs_sketches()

    def n_photos(self) -> int:
        return len(self._photos)

    def photos(self) -> dict[str, Entry]:
        with self._reading():
            return {
                own["path"]: Entry(*map(own.__getitem__, Entry._fields)) for own in self._photos
            }

    def contents(self, fit: Fit) -> dict[str, bool]:
        with self._reading():
            return {photo["digest"]: photo["learnt"] for photo in self._photos}

    def codes(self, fit: Fit) -> Iterator[tuple[str, bytes]]:
        places = {photo["digest"]: number for number, photo in enumerate(self._photos)}
        for digest, number in places.items():
            yield digest, vectors.code_of(self._rows[number], self._scales[number])

    def sketch(self, fit: Fit, digest: str) -> Sketch | None:
        if not self._has_sketches:
            return None
        with self._reading():
            return Sketch(*(self._array(f"{part}/{digest}") for part in Sketch._fields))

    def close(self) -> None:
        self._archive.close()

    def _array(self, name: str) -> np.ndarray:
        with self._archive.open(f"{name}.npy") as member:
            return np.lib.format.read_array(member, allow_pickle=False)

    @contextlib.contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except state.NeedsCode as error:
            raise ValueError(f"{self.path} {error}") from None
        except Exception as error:  # zipfile, json and NumPy each report damage in their own ways
            raise damaged(self.path, error) from error
