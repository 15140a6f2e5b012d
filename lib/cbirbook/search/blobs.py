"""Fits, sketches and paths as the bytes that format 2 holds. None of them is a pickle."""

import io
import json
from collections.abc import Mapping

import numpy as np

from cbirbook.reranking import Sketch, binary
from cbirbook.search import state
from cbirbook.search.fits import Fit

_FIT = "fit.json"
_FIT_FIELDS = ("is_compact", "n_dimensions", "n_files", "made_from")
_FRAME = np.dtype("<f2")
_FRAME_BYTES = 4 * _FRAME.itemsize


def of_name(name: str) -> bytes:
    """A file's name need not be valid Unicode."""
    return name.encode(errors="surrogatepass")


def to_name(content: bytes) -> str:
    return content.decode(errors="surrogatepass")


def of_sketch(sketch: Sketch) -> bytes:
    return sketch.frames.astype(_FRAME).tobytes() + sketch.descriptors.tobytes()


def to_sketch(content: bytes, is_compact: bool) -> Sketch:
    width = binary.N_BYTES if is_compact else 128
    n_points = len(content) // (_FRAME_BYTES + width)
    frames = np.frombuffer(content, _FRAME, 4 * n_points)
    descriptors = np.frombuffer(content, np.uint8, offset=frames.nbytes)
    return Sketch(frames.reshape(n_points, 4), descriptors.reshape(n_points, width))


def of_fit(fit: Fit) -> dict[str, bytes]:
    """Its parts by name: one of JSON, and the arrays to which that refers."""
    parts: dict[str, bytes] = {}

    def add(values: np.ndarray) -> str:
        name, file = f"{len(parts) + 1}.npy", io.BytesIO()
        np.save(file, values, allow_pickle=False)
        parts[name] = file.getvalue()
        return name

    described = {name: getattr(fit, name) for name in _FIT_FIELDS}
    described["encoder"] = state.describe(fit.method, fit.encoder, add)
    described["probes"] = list(map(add, fit.probes))
    return parts | {_FIT: json.dumps(described).encode()}


def to_fit(parts: Mapping[str, bytes], id: int, is_complete: bool) -> Fit:
    def array(name: str) -> np.ndarray:
        return np.lib.format.read_array(io.BytesIO(parts[name]), allow_pickle=False)

    described = json.loads(parts[_FIT])
    method, encoder = state.restore(described["encoder"], array)
    fields = {name: described[name] for name in _FIT_FIELDS}
    probes = list(map(array, described["probes"]))
    return Fit(method, encoder, probes=probes, id=id, is_complete=is_complete, **fields)
