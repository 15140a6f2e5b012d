"""A user's own vectors, matched by name to the images of a data set."""

import os
import warnings
import zipfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from cbirbook.datasets import Dataset
from cbirbook.datasets.names import CROP, Names
from cbirbook.metrics import unit_rows

#: An ``.npz`` file, a mapping with the same two keys, or the pair (names, vectors).
Source = str | os.PathLike[str] | Mapping[str, Any] | tuple[Sequence[Any], ArrayLike]

_ROWS_AT_ONCE = 4096
_ABSENT = -1


class Vectors(NamedTuple):
    """A row of unit length for each image, in the data set's order."""

    rows: np.ndarray
    title: str
    lacks_crops: bool  # so the queries' whole photos stand in for their boxes


def match(source: Source, dataset: Dataset) -> Vectors:
    """Every image must have exactly one finite vector, and every vector an image."""
    is_file = isinstance(source, str | os.PathLike)
    title = Path(str(source)).name if is_file else "vectors"
    try:
        names, table = _checked(*_unpacked(source))
        row_of, lacks_crops = _rows_by_image(names, dataset)
        rows = _unit(table, row_of, names)
    except ValueError as error:
        raise ValueError(f"{source if is_file else title}: {error}") from None
    if len(blank := np.flatnonzero(~rows.any(axis=1))):
        warnings.warn(
            f"Vectors of zeros in {title}: {len(blank):,}, such as that of "
            f"{names[row_of[blank[0]]]}. They rank last, and as queries score 0.",
            stacklevel=2,
        )
    if 2 * len({hash(row.tobytes()) for row in rows}) < len(rows):
        warnings.warn(
            f"Most vectors in {title} repeat another. Ties go to the earlier file, which can lift "
            "a score above chance.",
            stacklevel=2,
        )
    return Vectors(rows, title, lacks_crops)


def _unpacked(source: Source) -> tuple[Any, Any]:
    if isinstance(source, str | os.PathLike):
        return _read(Path(source).expanduser())
    if isinstance(source, Mapping):
        return _named_arrays(source)
    if not isinstance(source, tuple) or len(source) != 2:
        raise ValueError("give a pair, (names, array), so that each row is matched to its photo")
    return source


def _read(path: Path) -> tuple[Any, Any]:
    how = "np.savez(path, names=names, vectors=vectors)"
    with path.open("rb") as file:
        if not zipfile.is_zipfile(file):
            raise ValueError(f"it is not a whole .npz file: write one with {how}")
        file.seek(0)
        try:
            with np.load(file, allow_pickle=False) as arrays:
                return _named_arrays(arrays)
        except (zipfile.BadZipFile, EOFError) as error:
            raise ValueError(f"it is damaged ({error})") from None
        except ValueError as error:
            if "allow_pickle" not in str(error):
                raise
            raise ValueError(
                "it holds Python objects, which are never unpickled. Save the names as "
                "[str(name) for name in names], and the vectors as one array of numbers"
            ) from None


def _named_arrays(arrays: Mapping[str, Any]) -> tuple[Any, Any]:
    if "names" not in arrays or "vectors" not in arrays:
        held = ", ".join(map(str, list(arrays)[:5])) or "none"
        raise ValueError(f"it needs the arrays names and vectors, and has {held}")
    return arrays["names"], arrays["vectors"]


def _checked(names: Any, vectors: Any) -> tuple[list[str], np.ndarray]:
    listed = np.asarray(names, object)
    if listed.ndim != 1 or not all(isinstance(name, str | bytes | os.PathLike) for name in listed):
        raise ValueError("names must be one list of text, with a file's name in each place")
    table = np.asarray(vectors)
    if table.dtype.kind not in "biuf":
        raise ValueError(f"vectors must be real numbers, not {table.dtype}")
    if table.ndim != 2 or len(table) != len(listed) or not table.shape[1]:
        hint = ". Transpose it" if table.shape[1:] == listed.shape else ""
        raise ValueError(
            f"vectors must have the shape ({len(listed)}, D), a row for each name, "
            f"not {table.shape}{hint}"
        )
    return list(map(os.fsdecode, listed)), table


def _rows_by_image(names: list[str], dataset: Dataset) -> tuple[np.ndarray, bool]:
    wanted = dataset.names
    finder = Names(wanted, dataset.root)
    row_of = np.full(len(dataset), _ABSENT)
    for row, name in enumerate(names):
        try:
            image = finder.find(name)
        except ValueError as error:
            raise ValueError(f"in {dataset.title}, {error}") from None
        if row_of[image] != _ABSENT:
            hint = f": call its box {name}{CROP}" if wanted[image] + CROP in wanted else ""
            raise ValueError(
                f"{wanted[image]} is named twice, in rows {row_of[image]} and {row}{hint}"
            )
        row_of[image] = row
    crops = [image for image in dataset.queries.tolist() if _is_crop(wanted[image], dataset, image)]
    lacks_crops = bool(crops) and bool((row_of[crops] == _ABSENT).all())
    if lacks_crops:
        row_of[crops] = row_of[[finder.find(wanted[image].rpartition(CROP)[0]) for image in crops]]
    if len(missing := np.flatnonzero(row_of == _ABSENT)):
        raise ValueError(
            f"there is no vector for {wanted[missing[0]]} of {dataset.title} "
            f"({len(missing):,} missing in all)"
        )
    return row_of, lacks_crops


def _is_crop(name: str, dataset: Dataset, image: int) -> bool:
    return not name.endswith(dataset.paths[image].name)


def _unit(table: np.ndarray, row_of: np.ndarray, names: list[str]) -> np.ndarray:
    """In double precision if they were given in it, so that near ties fall as the user's own do."""
    rows = np.empty((len(row_of), table.shape[1]), np.promote_types(table.dtype, np.float32))
    for start in range(0, len(rows), _ROWS_AT_ONCE):
        chosen = row_of[start : start + _ROWS_AT_ONCE]
        block = table[chosen].astype(np.float64)
        largest = np.abs(block).max(axis=1, keepdims=True)
        if len(bad := np.flatnonzero(~np.isfinite(largest))):
            raise ValueError(f"the vector of {names[chosen[bad[0]]]} holds a NaN or an infinity")
        block /= np.where(largest > 0, largest, 1)  # or the squares could overflow
        rows[start : start + _ROWS_AT_ONCE] = unit_rows(block)
    return rows
