"""The index file: a zip of one JSON manifest and NumPy arrays. Nothing in it is a pickle.

The attributes of the classes in `_classes` are part of the format. To rename one, raise `FORMAT`
and migrate in `IndexFile`; the index of each format in ``tests/files`` must still open.
"""

import contextlib
import json
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from cbirbook.experiments.encoding import Projection
from cbirbook.manifold import MultiGraphEmbedding
from cbirbook.manifold.graph import Graph, Spectrum
from cbirbook.reranking import Sketch, Whitening
from cbirbook.search.encoder import Encoder, View
from cbirbook.signatures import Signature

FORMAT = 1
MANIFEST = "cbirbook-index.json"


def _classes() -> dict[str, type]:
    """The only classes that an index may name."""
    kinds: list[type] = [Signature]
    for kind in kinds:
        kinds += kind.__subclasses__()
    kinds += [Encoder, View, Projection, Whitening, MultiGraphEmbedding, Graph, Spectrum]
    return {kind.__name__: kind for kind in kinds}


class IndexWriter:
    """Adds members to a new index."""

    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive, self._n_arrays = archive, 0

    def array(self, name: str, values: np.ndarray) -> None:
        with self._archive.open(f"{name}.npy", "w", force_zip64=True) as member:
            np.save(member, values, allow_pickle=False)

    def sketch(self, digest: str, sketch: Sketch) -> None:
        for part, values in sketch._asdict().items():
            self.array(f"{part}/{digest}", values)

    def manifest(self, encoder: Encoder, **fields: object) -> None:
        text = json.dumps({"format": FORMAT, **fields, "encoder": self._plain(encoder)})
        self._archive.writestr(MANIFEST, text)

    def _plain(self, value: Any) -> Any:
        if isinstance(value, np.ndarray):
            self._n_arrays += 1
            self.array(name := f"encoder/{self._n_arrays}", value)
            return {"array": name}
        if isinstance(value, list | tuple):
            return [self._plain(item) for item in value]
        if isinstance(value, dict):
            return {"fields": {name: self._plain(item) for name, item in value.items()}}
        if type(value) in _classes().values():
            return {"class": type(value).__name__} | self._plain(vars(value))
        return value.item() if isinstance(value, np.generic) else value


class IndexFile:
    """An index, open for reading. Every member is checked against its checksum as it is read.

    Attributes
    ----------
    folder : Path
    photos : list of dict
        Each photo's "path" below `folder`, its "size", "mtime_ns" and "digest", and whether the
        encoder was "learnt" with it in the collection.
    encoder : Encoder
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
            self.folder, self.photos = Path(manifest["folder"]), manifest["photos"]
            self.encoder: Encoder = self._restored(manifest["encoder"])
            self.rows, self.scales = self._array("rows"), self._array("scales")
            if not len(self.photos) == len(self.rows) == len(self.scales):
                raise ValueError("its lists of photos and of vectors differ")

    def sketch(self, number: int) -> Sketch:
        with self._reading():
            return Sketch(
                *(self._array(f"{part}/{self.photos[number]['digest']}") for part in Sketch._fields)
            )

    def close(self) -> None:
        self._archive.close()

    def _array(self, name: str) -> np.ndarray:
        with self._archive.open(f"{name}.npy") as member:
            return np.lib.format.read_array(member, allow_pickle=False)

    def _restored(self, value: Any) -> Any:
        if isinstance(value, list):
            return [self._restored(item) for item in value]
        if not isinstance(value, dict):
            return value
        if "array" in value:
            return self._array(value["array"])
        fields = {name: self._restored(item) for name, item in value["fields"].items()}
        if "class" not in value:
            return fields
        restored: object = object.__new__(_classes()[value["class"]])
        vars(restored).update(fields)
        return restored

    @contextlib.contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # zipfile, json and NumPy each report damage in their own ways
            raise ValueError(
                f"{self.path} is damaged ({error}): delete it and index again"
            ) from error
