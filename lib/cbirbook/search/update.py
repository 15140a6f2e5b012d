"""One run of `index` on an open file: encode what is lacking, and save it as it goes."""

import os
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from cbirbook.images import left_out
from cbirbook.reranking import Sketch
from cbirbook.retrieval.photos import Picture, training_photos
from cbirbook.search import probe
from cbirbook.search.extraction import Done, Job, in_path_order, work_on
from cbirbook.search.fits import Fit, as_stored
from cbirbook.search.format2 import SqliteIndex
from cbirbook.search.learning import Sample, TooFewPhotos, first_look, learn
from cbirbook.search.planning import Wish
from cbirbook.search.stored import Entry
from cbirbook.search.survey import File, Survey, is_many
from cbirbook.search.upgrading import carry_over, compact_twin
from cbirbook.search.writing import Content, Writer


@dataclass
class Update:
    """Each step leaves an index that can be searched, and from which a later run goes on.

    Attributes
    ----------
    entries : dict
        The photos that the index lists.
    skipped : dict
        For each photo that could not be read, a message.
    stretches : list of float
        How much longer each new row is than its vector.
    """

    index: SqliteIndex
    writer: Writer
    found: Survey
    wish: Wish
    drop_missing: bool
    entries: dict[str, Entry] = field(init=False)
    skipped: dict[str, str] = field(default_factory=dict)
    stretches: list[float] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.entries = dict(self.found.entries)
        self._known = set(self.found.known)
        self._encoded: set[str] = set()

    def run(self, before: dict[str, Entry], source: Fit | None) -> None:
        """`source` is the fit whose views stay, or None to learn new ones."""
        self.writer.set_photos(self.found.folder, before, self.entries)
        for abandoned in self.index.fits[1:]:
            if abandoned is not source:
                self.writer.remove_fit(abandoned)
        fit = self._learnt() if source is None else self._reused(source)
        self._encode_the_rest(fit)
        self._finish(fit)
        if fit.encoder.settings != self.wish.encoder.settings:
            fit.encoder = self.wish.encoder
            self.writer.rewrite_fit(fit)
        if self.drop_missing:
            readable = {name: own for name, own in self.entries.items() if name not in self.skipped}
            self.writer.set_photos(self.found.folder, self.entries, readable)
            self.entries = readable
        in_use = {entry.digest for entry in self.entries.values()}
        self.writer.sweep(len(in_use), keeps_sketches=fit.encoder.needs_sketches())

    def _reused(self, source: Fit) -> Fit:
        self.wish.encoder.views = source.encoder.views
        fit = source
        if self.wish.is_compact and not source.is_compact:
            fit = compact_twin(source, len(self.found.files))
            self.writer.add_fit(fit)
        if fit.made_from == self.index.fits[0].id:
            wanted = {entry.digest for entry in self.entries.values()}
            carry_over(self.index, self.writer, fit, wanted)
        return fit

    def _learnt(self) -> Fit:
        wish, folder = self.wish, self.found.folder
        self.writer.claim()
        if not self.index.fits:
            self.writer.remember(wish.plain())
        files = in_path_order(self.found.files)
        chosen = [files[n] for n in training_photos(len(files), wish.encoder.settings.seed)]
        look = partial(first_look, wish.encoder, wish.encoder.needs_sketches(), wish.is_compact)
        sample = Sample(folder, chosen, look, self.writer, self.skipped)
        try:
            rows, n_dimensions = learn(wish.method, wish.encoder, sample)
        except TooFewPhotos:
            raise too_few(self.found, self.skipped) from None
        probes = probe.repeatable(wish.encoder.views)
        fit = Fit(wish.method, wish.encoder, wish.is_compact, n_dimensions, probes, len(files))
        self.writer.add_fit(fit)
        for name, (entry, seen) in sample.seen.items():
            if folder / name in rows:
                self._add(fit, name, entry, *_coded(fit, rows.pop(folder / name)), seen.sketch)
        self.writer.save()
        self.writer.forget_findings()
        return fit

    def _encode_the_rest(self, fit: Fit) -> None:
        self._encoded = set(self.index.contents(fit))
        with_sketch = self.wish.encoder.needs_sketches()
        unsketched = self.index.unsketched(fit) if with_sketch else set()
        new, lacking_a_sketch = [], []
        for file in self.found.files:
            digest = self.entries[file.name].digest if file.name in self._known else None
            if digest not in self._encoded:
                new.append(file)
            elif digest in unsketched:
                lacking_a_sketch.append(file)
        new += self._encode(fit, lacking_a_sketch, with_vector=False, with_sketch=True)
        self._encode(fit, new, with_vector=True, with_sketch=with_sketch)

    def _encode(
        self, fit: Fit, files: list[File], with_vector: bool, with_sketch: bool
    ) -> list[File]:
        """Return those that turn out to have changed, and so to need a vector after all."""
        files = [file for file in in_path_order(files) if file.name not in self.skipped]
        if not files:
            return []
        self.writer.claim()
        jobs = (Job.of(self.found.folder, file) for file in files)
        task = partial(_encoded, fit, with_vector, with_sketch)
        prepare = fit.encoder.preparation() if with_vector else None
        changed = []
        with work_on(jobs, task, prepare, "indexing", len(files)) as results:
            for file, result in zip(files, results, strict=True):
                if not isinstance(result, Done):
                    _, self.skipped[file.name] = result
                elif with_vector or result.entry.digest in self._encoded:
                    self._add(fit, file.name, result.entry, *result.output)
                else:
                    changed.append(file)
        self.writer.save()
        return changed

    def _add(
        self,
        fit: Fit,
        name: str,
        entry: Entry,
        code: bytes | None,
        stretch: float,
        sketch: Sketch | None,
    ) -> None:
        content = Content(entry.digest, code, sketch, learnt=not fit.is_complete)
        self.writer.add_photo(fit, name, entry, content)
        self.entries[name] = entry
        self._known.add(name)
        self._encoded.add(entry.digest)
        if stretch:
            self.stretches.append(stretch)

    def _finish(self, fit: Fit) -> None:
        """Let the fit take the place of the old one, unless that would lose photos."""
        lost = [name for name, entry in self.entries.items() if entry.digest not in self._encoded]
        if not fit.is_complete and not self.drop_missing and self._is_a_loss(lost):
            raise cannot_encode_again(self.found, lost)
        if lost or not fit.is_complete:
            self.writer.complete(fit)
        for name in lost:
            del self.entries[name]

    def _is_a_loss(self, names: list[str]) -> bool:
        """A few that were moved or deleted during the run are not."""
        kept = set(self.found.kept)
        is_wanted = (name in kept or os.path.lexists(self.found.folder / name) for name in names)
        return is_many(len(names), len(self.entries)) or any(is_wanted)


def _encoded(
    fit: Fit, with_vector: bool, with_sketch: bool, _: Job, picture: Picture
) -> tuple[bytes | None, float, Sketch | None]:
    picture.pixels()  # so that an unreadable one gets the reader's own message
    code, stretch = _coded(fit, fit.encoder.encode(picture)) if with_vector else (None, 0.0)
    if not with_sketch:
        return code, stretch, None
    sketch = Sketch.of(fit.encoder.shown(picture).keypoints())
    return code, stretch, as_stored(sketch, fit.is_compact)


def _coded(fit: Fit, row: np.ndarray) -> tuple[bytes, float]:
    vector = fit.encoder.vector(row)
    stretch = np.linalg.norm(row) / np.linalg.norm(vector) if vector.any() else 0
    return fit.code_of(vector), float(stretch)


def too_few(found: Survey, skipped: dict[str, str]) -> ValueError:
    n_readable = len(found.files) - len(skipped)
    reason = f"an index needs two readable photos, and {found.folder} has {n_readable}."
    first_skipped = [*found.skipped, *skipped.values()][:1]
    return ValueError(" ".join([reason, *first_skipped, *left_out(found.others, found.folder)]))


def cannot_encode_again(found: Survey, names: list[str]) -> ValueError:
    return ValueError(
        f"every photo must be encoded again, but {len(names):,} cannot be read, such as "
        f"{found.folder / min(names)}: bring them back, or add --drop-missing. "
        "Until then the index searches as it did"
    )
