"""How loops are compiled, and the arithmetic that those of several methods share."""

import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
import numpy as np
from numba.extending import intrinsic


def compiled(**options: Any) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """numba's `njit`, without the GIL, and kept on disk if any place for it can be written."""

    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        try:
            return numba.njit(cache=True, nogil=True, **options)(function)
        except RuntimeError:  # neither the install nor the home can, as in many a container
            return numba.njit(nogil=True, **options)(function)

    return decorate


@numba.njit(inline="always")
def fast_exp(x: np.float32) -> np.float32:
    """``exp(x)`` to 3e-6 for x ≤ 0, as ``exp(x/32)³²``. Unlike a call to libm, it vectorises."""
    one = np.float32(1)
    t = max(x, np.float32(-30)) * np.float32(1 / 32)  # e^-30 is nothing, and subnormals are slow
    y = one + t * np.float32(1 / 5) * (one + t * np.float32(1 / 6))
    y = one + t * np.float32(1 / 3) * (one + t * np.float32(1 / 4) * y)
    y = one + t * (one + t * np.float32(1 / 2) * y)
    for _ in range(5):
        y *= y
    return y


@intrinsic
def count_ones(_types: Any, bits: Any) -> tuple[Any, Callable[..., Any]]:
    """The processor's own instruction for it."""
    return numba.int64(numba.uint64), lambda _context, builder, _signature, x: builder.ctpop(x[0])


@numba.njit(inline="always")
def differing_bits(a: np.ndarray, i: int, b: np.ndarray, j: int) -> int:
    """The Hamming distance between row `i` of some 64-bit codes and row `j` of others."""
    distance = 0
    for part in range(a.shape[1]):
        distance += count_ones(a[i, part] ^ b[j, part])  # type: ignore[call-arg]
    return distance


def calls_helpers(function: Callable[..., Any]) -> Callable[..., Any]:
    """Name a loop after this file's content, below its `compiled`.

    numba watches only the loop's own file, and would go on running an outdated helper.
    """
    function.__qualname__ += f"_{zlib.crc32(Path(__file__).read_bytes())}"
    return function
