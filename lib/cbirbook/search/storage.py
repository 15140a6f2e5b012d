"""The index file: a zip of one JSON manifest and NumPy arrays. Nothing in it is a pickle."""

import contextlib
import json
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from cbirbook.reranking import Sketch
from cbirbook.retrieval.method import SearchEncoder
from cbirbook.search import state

FORMAT = 1
MANIFEST = "cbirbook-index.json"


class IndexWriter:
    """Adds members to a new index."""

    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive = archive
        self._n_arrays = 0

    def array(self, name: str, values: np.ndarray) -> None:
        with self._archive.open(f"{name}.npy", "w", force_zip64=True) as member:
            np.save(member, values, allow_pickle=False)

    def sketch(self, digest: str, sketch: Sketch) -> None:
        for part, values in sketch._asdict().items():
            self.array(f"{part}/{digest}", values)

    def probes(self, answers: list[np.ndarray]) -> None:
        for number, values in enumerate(answers):
            self.array(f"probes/{number}", values)

    def described(self, method: str, encoder: SearchEncoder[Any]) -> dict[str, Any]:
        """Add the encoder's arrays, and return the rest of it, for `manifest`."""

        def add(values: np.ndarray) -> str:
            self._n_arrays += 1
            name = f"encoder/{self._n_arrays}"
            self.array(name, values)
            return name

        return state.describe(method, encoder, add)

    def manifest(self, **fields: object) -> None:
        self._archive.writestr(MANIFEST, json.dumps({"format": FORMAT, **fields}))


class IndexFile:
    """An index, open for reading. Every member is checked against its checksum as it is read.

    Attributes
    ----------
    folder : Path
    photos : list of dict
        Each photo's "path" below `folder`, its "size", "mtime_ns" and "digest", and whether the
        encoder was "learnt" with it in the collection.
    method : str
    encoder : SearchEncoder
    rows : ndarray of shape (n_photos, n_dimensions), int8
    scales : ndarray of shape (n_photos,)
        A photo's vector is its row times its scale.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            self._archive = zipfile.ZipFile(path)
            self._archive.getinfo(MANIFEST)
        except (zipfile.BadZipFile, KeyError, NotImplementedError, UnicodeError):
            raise ValueError(f"{path} is not a cbirbook index, or is damaged") from None
        with self._reading():
            manifest = json.loads(self._archive.read(MANIFEST))
            version = int(manifest["format"])
        if version > FORMAT:
            raise ValueError(f"{path} has the newer format {version}: upgrade cbirbook to open it")
        with self._reading():
            self.folder = Path(manifest["folder"])
            self.photos = manifest["photos"]
            self.method, self.encoder = state.restore(manifest["encoder"], self._array)
            self.rows = self._array("rows")
            self.scales = self._array("scales")
            if not len(self.photos) == len(self.rows) == len(self.scales):
                raise ValueError("its lists of photos and of vectors differ")
        self.has_sketches = self.encoder.needs_sketches()

    def sketch(self, number: int) -> Sketch:
        with self._reading():
            digest = self.photos[number]["digest"]
            return Sketch(*(self._array(f"{part}/{digest}") for part in Sketch._fields))

    def probes(self) -> list[np.ndarray]:
        """What a user's code gave for fixed input when the index was made, if that is known."""
        n_probes = sum(name.startswith("probes/") for name in self._archive.namelist())
        with self._reading():
            return [self._array(f"probes/{number}") for number in range(n_probes)]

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
            raise ValueError(
                f"{self.path} is damaged ({error}): delete it and index again"
            ) from error
