"""Work on each photo, here or on a cluster. One that cannot be read is skipped and named.

Nothing of a photo reaches the shared cache, where it would outlive the index.
"""

import contextlib
import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from cbirbook import parallel
from cbirbook.features.network import BATCH
from cbirbook.images import ImageError, Photo
from cbirbook.progress import track
from cbirbook.retrieval.cache import Arrays, Cache
from cbirbook.retrieval.photos import Picture, Preparation
from cbirbook.search.stored import Entry
from cbirbook.search.survey import File


@dataclass
class Job:
    """A photo, and what is already known of it.

    Attributes
    ----------
    file : File
    photo : Photo
    number : int
    pixels : ndarray, or None
    is_shown : bool
        Whether `photo` and `pixels` are the part that the method looks at.
    findings : dict, or None
        Its keypoints and tokens so far, if they are being kept.
    """

    file: File
    photo: Photo
    number: int = 0
    pixels: np.ndarray | None = None
    is_shown: bool = False
    findings: dict[str, Arrays] | None = None

    @classmethod
    def of(cls, folder: Path, file: File) -> "Job":
        return cls(file, Photo(folder / file.name))


class Done(NamedTuple):
    """A job's result, with all its findings if it has added any."""

    name: str
    entry: Entry
    output: Any
    findings: dict[str, Arrays] | None


@contextlib.contextmanager
def work_on(
    jobs: Iterable[Job],
    function: Callable[[Job, Picture], Any],
    prepare: Preparation | None,
    description: str,
    total: int,
) -> Iterator[Iterable[Done | tuple[str, str]]]:
    """For each job in turn, its result, or else its photo's name and what was wrong with it.

    The threads and the progress bar end with the block.
    """
    batches = _batches(jobs, BATCH if prepare else 1)
    results = parallel.stream_map(partial(_run, function, prepare), batches)
    bar = track((own for batch in results for own in batch), description, total)
    with contextlib.closing(results), bar:
        yield bar


@dataclass
class _Batch:  # Dask would look into a list, for tasks of its own
    jobs: list[Job]


def _batches(jobs: Iterable[Job], size: int) -> Iterator[_Batch]:
    remaining = iter(jobs)
    while batch := list(itertools.islice(remaining, size)):
        yield _Batch(batch)


class _Findings(Cache):
    """In place of the shared cache, for one photo."""

    def __init__(self, entries: dict[str, Arrays]) -> None:
        super().__init__(only=["keypoints", "tokens"])
        self.entries = dict(entries)

    def load(self, key: str | None) -> Arrays | None:
        return dict(self.entries[key]) if key in self.entries else None

    def store(self, key: str | None, arrays: Arrays) -> None:
        if key is not None:
            self.entries[key] = dict(arrays)


def _run(
    function: Callable[[Job, Picture], Any], prepare: Preparation | None, batch: _Batch
) -> list[Done | tuple[str, str]]:
    pictures = list(map(_picture_of, batch.jobs))
    if prepare:
        with contextlib.suppress(ImageError):  # then each is prepared alone, as it is encoded
            prepare(pictures)
    return [_result(function, *pair) for pair in zip(batch.jobs, pictures, strict=True)]


def _picture_of(job: Job) -> Picture:
    cache = Cache(only=[]) if job.findings is None else _Findings(job.findings)
    return Picture(job.photo, cache, job.pixels, job.is_shown)


def _result(
    function: Callable[[Job, Picture], Any], job: Job, picture: Picture
) -> Done | tuple[str, str]:
    path = job.photo.path
    try:
        digest = Photo(path).digest
        output = function(job, picture)
        _check_unchanged(path, job.file)
    except ImageError as error:
        return job.file.name, str(error)
    findings = picture.cache.entries if isinstance(picture.cache, _Findings) else {}
    has_grown = len(findings) > len(job.findings or {})
    entry = Entry(job.file.size, job.file.mtime_ns, digest)
    return Done(job.file.name, entry, output, findings if has_grown else None)


def _check_unchanged(path: Path, file: File) -> None:
    """Or else its digest and its vector might be those of two pictures."""
    with contextlib.suppress(OSError):
        status = path.stat()
        if (status.st_size, status.st_mtime_ns) == (file.size, file.mtime_ns):
            return
    raise ImageError(f"cannot read {path}: it was changed or moved during this run")


def in_path_order(files: Iterable[File]) -> Sequence[File]:
    """As a data set has them, so that one seed draws the same descriptors here and there."""
    return sorted(files, key=lambda file: file.name.split("/"))
