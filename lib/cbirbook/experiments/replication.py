"""Rerun experiments on the benchmarks at hand, and rewrite their records."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path

from cbirbook import datasets
from cbirbook.datasets import Dataset
from cbirbook.experiments import records
from cbirbook.experiments.evaluation import encoder_for, score
from cbirbook.experiments.plan import Experiment, Run
from cbirbook.experiments.records import Row
from cbirbook.experiments.remembering import remembered, run_key, this_machine
from cbirbook.progress import track
from cbirbook.retrieval import views
from cbirbook.retrieval.cache import Cache
from cbirbook.retrieval.photos import Photos


def replicate(studies: Mapping[str, Sequence[Experiment]]) -> Iterator[Path]:
    """Yield each record as it is written. The records of benchmarks not at hand stay as they are.

    Finished runs are cached, so a second try resumes. A measurement may be a timing, so it is kept
    only for this machine, and only until the whole is done.
    """
    at_hand = datasets.available()
    copies = [(key, name) for key in datasets.BENCHMARKS for name in datasets.copies(key)]
    cache = Cache()
    measured = []
    for chapter, experiments in studies.items():
        for benchmark, name in copies:
            wanted = [item for item in experiments if item.runs_on(benchmark, at_hand)]
            if not wanted:
                continue
            dataset = datasets.load(name)
            runs = [run for experiment in wanted for run in experiment.runs]
            results = iter(_run_all(dataset, runs, cache, f"{chapter} on {dataset.title}"))
            for experiment in wanted:
                rows = [_variant(run) | next(results) for run in experiment.runs]
                if experiment.measure:
                    key = _measurement_key(dataset, chapter, experiment, cache)
                    rows += remembered(cache, key, partial(experiment.measure, dataset))
                    measured.append(key)
                yield records.write(chapter, experiment.name, rows, dataset)
    for key in measured:
        cache.forget(key)


def _run_all(dataset: Dataset, runs: list[Run], cache: Cache, description: str) -> list[Row]:
    """Each run's row. Those with one size, seed and feature share their passes over the photos."""
    batches: dict[tuple[int, int, object], list[int]] = {}
    for number, run in enumerate(runs):
        settings = encoder_for(run.method, run.settings).settings.plain()
        shared = (run.max_side, settings["seed"], settings.get("features"))
        batches.setdefault(shared, []).append(number)
    rows = {}
    for (max_side, *_), batch in track(list(batches.items()), description):
        scaled = dataset.scaled(max_side)
        content = scaled.digest
        keys = {number: _run_key(content, runs[number], cache) for number in batch}
        waiting = [runs[number] for number in batch if cache.load(keys[number]) is None]
        _prepare(scaled, waiting, cache)
        for number in track(batch, "runs"):
            compute = partial(_row, scaled, runs[number], cache)
            rows[number] = remembered(cache, keys[number], compute)
    return [rows[number] for number in range(len(runs))]


def _prepare(dataset: Dataset, runs: list[Run], cache: Cache) -> None:
    encoders = [encoder_for(run.method, run.settings) for run in runs]
    has_labels = dataset.labels is not None
    on_all_photos = [encoder for encoder in encoders if not encoder.protocol(has_labels).hold_out]
    recipes = [recipe for encoder in on_all_photos for recipe in encoder.recipes()]
    views.prepare(Photos(dataset.photos, cache), recipes)


def _row(dataset: Dataset, run: Run, cache: Cache) -> Row:
    encoder = encoder_for(run.method, run.settings)
    return records.row_of(score(dataset, run.method, encoder, cache))


def _variant(run: Run) -> Row:
    if run.variant is None:
        return {"variant": "", "variant_id": ""}
    return {"variant": run.variant.title, "variant_id": run.variant.id}


def _run_key(content: str, run: Run, cache: Cache) -> str | None:
    encoder = encoder_for(run.method, run.settings)
    return run_key(content, run.method, encoder, cache)


def _measurement_key(
    dataset: Dataset, chapter: str, experiment: Experiment, cache: Cache
) -> str | None:
    measure = experiment.measure
    function = getattr(measure, "func", measure)  # of a partial
    arguments = repr([getattr(measure, "args", ()), getattr(measure, "keywords", {})])
    inputs = [dataset.digest, chapter, experiment.name, arguments, this_machine()]
    return cache.key("measurement", [function], inputs)
