"""Learn a vocabulary from a sample of the photos, and decode and search each of them only once."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from cbirbook import parallel
from cbirbook.images import Photo
from cbirbook.reranking import Sketch
from cbirbook.retrieval.cache import Cache
from cbirbook.retrieval.method import SearchEncoder
from cbirbook.retrieval.photos import Output, Photos, Picture, Preparation
from cbirbook.search.encoders import index_encoder
from cbirbook.search.extraction import Done, Job, work_on
from cbirbook.search.fits import as_stored
from cbirbook.search.stored import Entry
from cbirbook.search.survey import File
from cbirbook.search.writing import Writer

#: So many bytes of pixels wait in memory for the second pass. Further photos are decoded again.
HELD_BYTES = 400_000_000


class TooFewPhotos(Exception):
    """Fewer than two of the sample can be read."""


class Seen(NamedTuple):
    """What the first pass keeps of a photo."""

    shown: Photo
    sketch: Sketch | None
    pixels: np.ndarray | None


class Sample(Photos):
    """The training photos. A pass yields nothing for one that cannot be read, and goes on.

    Their keypoints and tokens wait in the index, so that a kill does not lose them.

    Attributes
    ----------
    seen : dict
        The entry and the `Seen` of each photo that has been read, by its name.
    skipped : dict
        What was wrong with each that could not be.
    """

    def __init__(
        self,
        folder: Path,
        files: Sequence[File],
        look: Callable[[Picture], Seen],
        writer: Writer,
        skipped: dict[str, str],
    ) -> None:
        super().__init__([Photo(folder / file.name) for file in files], Cache(only=[]))
        self.seen: dict[str, tuple[Entry, Seen]] = {}
        self.skipped = skipped
        self._jobs = [Job.of(folder, file) for file in files]
        self._look = look
        self._writer = writer
        self._room = 0 if parallel.client.get() else HELD_BYTES  # pixels are not worth sending

    def map_some(
        self,
        numbers: Iterable[int],
        function: Callable[[int, Picture], Output],
        description: str,
        prepare: Preparation | None = None,
    ) -> Iterator[Output]:
        chosen = [n for n in numbers if self._jobs[n].file.name not in self.skipped]
        task = partial(_with_a_first_look, function, self._look, self._room > 0)
        with work_on(map(self._job, chosen), task, prepare, description, len(chosen)) as results:
            for result in results:
                if isinstance(result, Done):
                    yield self._take_in(result)
                else:
                    name, self.skipped[name] = result
                    self.seen.pop(name, None)
        self._writer.save()
        if sum(job.file.name not in self.skipped for job in self._jobs) < 2:
            raise TooFewPhotos

    def _job(self, number: int) -> Job:
        job = self._jobs[number]
        job = replace(job, number=number, findings=self._writer.findings(job.file.name))
        if job.file.name not in self.seen:
            return job
        _, seen = self.seen[job.file.name]
        return replace(job, photo=seen.shown, pixels=seen.pixels, is_shown=True)

    def _take_in(self, done: Done) -> Any:
        output, seen = done.output
        if done.findings:
            self._writer.add_findings(done.name, done.findings)
        if seen is not None:
            self._room -= 0 if seen.pixels is None else seen.pixels.nbytes
            self.seen[done.name] = (
                done.entry,
                seen if self._room > 0 else seen._replace(pixels=None),
            )
        return output


def _with_a_first_look(
    function: Callable[[int, Picture], Output],
    look: Callable[[Picture], Seen],
    with_pixels: bool,
    job: Job,
    picture: Picture,
) -> tuple[Output, Seen | None]:
    seen = None if job.is_shown else look(picture)
    if seen and not with_pixels:
        seen = seen._replace(pixels=None)
    return function(job.number, picture), seen


def first_look(
    encoder: SearchEncoder[Any], with_sketch: bool, is_compact: bool, picture: Picture
) -> Seen:
    shown = encoder.shown(picture)
    sketch = as_stored(Sketch.of(shown.keypoints()), is_compact) if with_sketch else None
    return Seen(shown.photo, sketch, shown.pixels())


def learn(
    method: str, encoder: SearchEncoder[Any], sample: Sample
) -> tuple[dict[Path, np.ndarray], int]:
    """Fit the encoder. Return the rows that came of it, and the length of a vector.

    A twin is fitted and only its views are taken, as those are all that the index will hold.
    """
    twin = index_encoder(method, encoder.settings.plain())
    rows = twin.fit_encode(sample)
    encoder.views = twin.views

    def by_both(_: int, picture: Picture) -> tuple[np.ndarray, np.ndarray]:
        return encoder.encode(picture), twin.encode(picture)

    found: list[tuple[np.ndarray, np.ndarray]] = []
    for number in range(len(sample)):
        found += sample.map_some([number], by_both, "checking")
        if len(found) == 2:
            break
    if not all(np.allclose(ours, theirs, atol=1e-4) for ours, theirs in found):
        raise ValueError(f"{method} learns something outside its views, which an index cannot hold")
    return rows, len(encoder.vector(found[0][0]))
