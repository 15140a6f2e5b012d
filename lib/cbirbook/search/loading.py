"""Read an index's photos, and their vectors into one array."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np

from cbirbook.search.bits import BitVectors
from cbirbook.search.fits import Fit
from cbirbook.search.stored import Entry, Stored, damaged
from cbirbook.search.vectors import ByteVectors

Vectors = BitVectors | ByteVectors

_PAGE_BYTES = 4096


def load(stored: Stored, fit: Fit) -> tuple[dict[str, Entry], Vectors]:
    """The photos that the fit has encoded, in the order of their names, and a row for each."""
    blank = np.frombuffer(fit.code_of(np.zeros(fit.n_dimensions, np.float32)), np.uint8)
    codes = np.empty((stored.n_photos(), len(blank)), np.uint8)
    with ThreadPoolExecutor(1) as pool:
        # Getting fresh memory can take as long as reading the file, so it is done meanwhile.
        pool.submit(codes.ravel()[::_PAGE_BYTES].fill, 0)
        encoded, listed = stored.contents(fit), stored.photos()
        photos = {name: listed[name] for name in sorted(listed) if listed[name].digest in encoded}
        _vectors(fit, blank[None].copy()).mean_of(np.zeros(1, int))  # and so is numba's start
    codes = codes[: len(photos)]
    _fill(codes, [entry.digest for entry in photos.values()], stored, fit)
    return photos, _vectors(fit, codes)


def _vectors(fit: Fit, codes: np.ndarray) -> Vectors:
    return BitVectors(codes, fit.ends) if fit.has_bits else ByteVectors(codes)


def _fill(codes: np.ndarray, digests: list[str], stored: Stored, fit: Fit) -> None:
    first_with: dict[str, int] = {}
    firsts = np.array([first_with.setdefault(own, row) for row, own in enumerate(digests)], int)
    memory, width = codes.ravel().data, codes.shape[1]
    for digest, code in stored.codes(fit):
        if len(code) != width:
            raise damaged(stored.path, "a vector has the wrong length")
        if (row := first_with.pop(digest, None)) is not None:
            memory[row * width : (row + 1) * width] = code
    if first_with:
        raise damaged(stored.path, "a photo has no vector")
    for copy in np.flatnonzero(firsts != np.arange(len(firsts))):
        codes[copy] = codes[firsts[copy]]
