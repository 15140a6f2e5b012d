"""VLFeat through ctypes, as an independent implementation to compare with."""

import ctypes.util
from ctypes import c_int, c_size_t, c_void_p

import numpy as np

MISSING = "VLFeat is absent: install Debian's libvlfeat-dev"
_path = ctypes.util.find_library("vl")
library = ctypes.CDLL(_path) if _path else None

_FLOAT = c_int(1)
VLAD_FLAGS = {"l2": 0, "intra": 1, "power": 2, "none": 4}
FISHER_FLAGS = {"none": 0, "l2": 2, "power": 3}


def _pointer(array):
    assert array.dtype.itemsize == 4 and array.flags.c_contiguous
    return array.ctypes.data_as(c_void_p)


def _new(function, *arguments):
    function.restype = c_void_p
    return c_void_p(function(*arguments))


def use_one_thread():
    library.vl_set_num_threads(c_size_t(1))


def vlad(descriptors, centres, normalization="intra"):
    n, (k, d) = len(descriptors), centres.shape
    kmeans = _new(library.vl_kmeans_new, _FLOAT, c_int(1))  # 1 is the squared Euclidean distance
    library.vl_kmeans_set_centers(kmeans, _pointer(centres), c_size_t(d), c_size_t(k))
    words = np.empty(n, np.uint32)
    library.vl_kmeans_quantize(kmeans, _pointer(words), None, _pointer(descriptors), c_size_t(n))
    library.vl_kmeans_delete(kmeans)
    assignments = np.zeros((n, k), np.float32)
    assignments[np.arange(n), words] = 1
    out = np.empty(k * d, np.float32)
    library.vl_vlad_encode(
        _pointer(out), _FLOAT, _pointer(centres), c_size_t(d), c_size_t(k),
        _pointer(descriptors), c_size_t(n), _pointer(assignments), c_int(VLAD_FLAGS[normalization]),
    )  # fmt: skip
    return out


def fisher(descriptors, weights, means, variances, normalization="power"):
    k, d = means.shape
    out, weights = np.empty(2 * k * d, np.float32), weights.astype(np.float32)
    library.vl_fisher_encode(
        _pointer(out), _FLOAT, _pointer(means), c_size_t(d), c_size_t(k),
        _pointer(variances), _pointer(weights), _pointer(descriptors), c_size_t(len(descriptors)),
        c_int(FISHER_FLAGS[normalization]),
    )  # fmt: skip
    return out


def lbp(grey, cell):
    height, width = grey.shape
    pixels = grey.astype(np.float32)
    out = np.zeros((58, (height // cell) * (width // cell)), np.float32)
    extractor = _new(library.vl_lbp_new, c_int(0), c_int(0))
    library.vl_lbp_process(
        extractor,
        _pointer(out),
        _pointer(pixels),
        c_size_t(width),
        c_size_t(height),
        c_size_t(cell),
    )
    library.vl_lbp_delete(extractor)
    return out.T
