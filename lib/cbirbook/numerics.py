"""Arithmetic that the compiled loops of several methods share."""

import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
import numpy as np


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


def calls_fast_exp(function: Callable[..., Any]) -> Callable[..., Any]:
    """Name a loop after this file's content, below its ``njit(cache=True)``.

    numba watches only the loop's own file, and would go on running an outdated `fast_exp`.
    """
    function.__qualname__ += f"_{zlib.crc32(Path(__file__).read_bytes())}"
    return function
