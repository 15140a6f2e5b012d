"""Read the lists and numbers in a pickle, without running anything that it names."""

import pickle
import re
from pathlib import Path
from typing import Any

import numpy as np


def read_plain(path: Path) -> Any:
    """Lists, dicts, text and numbers as they are; NumPy's arrays of numbers or text as lists."""
    try:
        with path.open("rb") as file:
            return _Reader(file, encoding="latin-1").load()
    except _Refused as error:
        raise ValueError(f"{path} is refused, as it holds more than data: {error}") from None
    except OSError:
        raise
    except Exception as error:  # a damaged pickle may raise anything
        raise ValueError(f"{path} is damaged, or is no pickle ({error})") from None


class _Refused(Exception):
    """The pickle asks for code."""


class _Reader(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        """Even NumPy's own functions would trust the file, so ours stand in for them."""
        stand_ins = {
            "numpy.dtype": lambda code, *_: _Type(code),
            "numpy.ndarray": None,
            "numpy._reconstruct": lambda *_: _Array(),
            "numpy._frombuffer": lambda data, kind, *_: kind.read(data),
            "numpy.scalar": lambda kind, data: kind.read(data)[0],
            "_codecs.encode": lambda text, _: text.encode("latin-1"),
            "__builtin__.bytes": lambda: b"",
        }
        known_as = f"{module.partition('.')[0]}.{name}"
        if known_as not in stand_ins:
            raise _Refused(f"it would call {module}.{name}")
        return stand_ins[known_as]


class _Type:
    def __init__(self, code: str) -> None:
        if not re.fullmatch(r"[iufU]\d+", code):
            raise _Refused(f"it has an array of the type {code}")
        self._type = np.dtype(code)

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self._type = self._type.newbyteorder(state[1])

    def read(self, data: bytes | str) -> list[Any]:
        if isinstance(data, str):  # as Python 2 wrote bytes
            data = data.encode("latin-1")
        return np.frombuffer(data, self._type).tolist()


class _Array(list[Any]):
    def __setstate__(self, state: tuple[Any, ...]) -> None:
        _, _, kind, _, data = state
        self.extend(kind.read(data))
