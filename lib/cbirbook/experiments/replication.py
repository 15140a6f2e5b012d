"""Rerun the book's experiments on the benchmarks at hand, and rewrite their records."""

import importlib
import json
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from cbirbook import datasets
from cbirbook.datasets import Dataset
from cbirbook.experiments import cache, encoding, records
from cbirbook.experiments.evaluation import evaluate, settings_for
from cbirbook.experiments.methods import METHODS
from cbirbook.experiments.settings import unknown
from cbirbook.experiments.studies.plan import Experiment, Run
from cbirbook.parallel import track

#: The chapters that judge a paper, and all that have records.
PAPERS = ("serve", "multigraph", "voting", "graphwords")
STUDIES = (*PAPERS, "scoreboard")


def study(chapter: str) -> ModuleType:
    """The module that lists a chapter's ``EXPERIMENTS``."""
    if chapter not in STUDIES:
        raise unknown("chapter with records", chapter, STUDIES)
    return importlib.import_module(f"cbirbook.experiments.studies.{chapter}")


def replicate(chapter: str, only: Sequence[str] = ()) -> Iterator[Path]:
    """Yield each record as it is written. Every finished run is cached, so a second try resumes.

    The records of benchmarks that are not at hand stay as they are.
    """
    experiments: list[Experiment] = study(chapter).EXPERIMENTS
    for name in only:
        if name not in (names := [experiment.name for experiment in experiments]):
            raise unknown("experiment", name, names)
    at_hand = datasets.available()
    for name in at_hand:
        wanted = [
            experiment
            for experiment in experiments
            if name in experiment.datasets
            and experiment.installed
            and set(experiment.needs) <= set(at_hand)
            and (not only or experiment.name in only)
        ]
        if wanted:
            yield from _replicate_on(datasets.load(name), chapter, wanted)


def _replicate_on(dataset: Dataset, chapter: str, experiments: list[Experiment]) -> Iterator[Path]:
    others = sorted({name for experiment in experiments for name in experiment.needs})
    stamp = (
        cache.code_version(__name__, study(chapter).__name__),
        dataset.fingerprint,
        [datasets.load(name).fingerprint for name in others],
    )

    def key(run: Run) -> str:
        return cache.key(stamp, run.method, settings_for(run.method, run.settings))

    def row(run: Run) -> records.Row:
        return _remembered(
            key(run), lambda: records.row_of(evaluate(dataset, run.method, **run.settings))
        )

    # Runs with one seed and one feature share their passes over the photos.
    batches: dict[object, list[Run]] = {}
    for run in (run for experiment in experiments for run in experiment.runs):
        if cache.load(key(run)) is None:
            settings = settings_for(run.method, run.settings)
            batches.setdefault((settings.get("seed"), settings.get("features")), []).append(run)
    for batch in track(list(batches.values()), f"{chapter} on {dataset.title}"):
        needs = (METHODS[r.method].recipes(**settings_for(r.method, r.settings)) for r in batch)
        encoding.prepare(dataset, [recipe for recipes in needs for recipe in recipes])
        with cache.sharing_models():
            for run in track(batch, "runs"):
                row(run)
    for experiment in experiments:
        rows = [{"variant": run.variant} | row(run) for run in experiment.runs]
        if experiment.measure:
            name = cache.key(stamp, chapter, experiment.name)
            rows += _remembered(name, partial(experiment.measure, dataset))
        yield records.write(chapter, experiment.name, rows, dataset)


def _remembered(name: str, compute: Callable[[], Any]) -> Any:
    entry = cache.cached(name, lambda: {"json": np.array(json.dumps(compute()).encode())})
    return json.loads(entry["json"].item())
