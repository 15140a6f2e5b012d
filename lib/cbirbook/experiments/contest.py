"""Compare methods on data sets over seeds: which runs that takes, and where each comes from."""

import os
import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from cbirbook import parallel
from cbirbook.datasets import Dataset, load
from cbirbook.experiments import records
from cbirbook.experiments.contenders import Contender, Given
from cbirbook.experiments.costs import timed
from cbirbook.experiments.evaluation import score
from cbirbook.experiments.records import Row
from cbirbook.experiments.remembering import remembered, run_key, this_machine
from cbirbook.experiments.standings import Standings, standings
from cbirbook.progress import say, track
from cbirbook.retrieval.cache import Cache
from cbirbook.retrieval.fingerprint import fingerprint
from cbirbook.retrieval.method import Encoder
from cbirbook.retrieval.settings import spelt, unknown
from cbirbook.retrieval.vectors import Vectors, match

MAX_SEEDS = 100

_one_run_at_a_time = threading.Lock()  # processor time is the whole process's


@dataclass(frozen=True, eq=False)
class _Job:
    """One run that no record has."""

    dataset: Dataset
    method: str
    encoder: Encoder[Any]
    vectors: Vectors | None
    is_timed: bool


def compare(
    datasets: Given | Sequence[Given],
    methods: Sequence[Contender | str],
    seeds: int = 1,
    settings: Mapping[str, object] | None = None,
    reuse: bool = True,
) -> Standings:
    """Score every method on every data set, and test each against the first.

    Every name, setting and vector is checked before anything runs.

    Parameters
    ----------
    datasets : list of Dataset, str or path-like
    methods : list of Contender or str
        Text is read by `Contender.parse`.
    seeds : int
        How many seeds to average: 0 and those after it, unless a method's ``seed`` says otherwise.
    settings : mapping, optional
        Each goes to the methods that have it, and do not set it themselves.
    reuse : bool
        Take a run from the book's records, if one has the same photos, protocol and settings.
    """
    if not 1 <= seeds <= MAX_SEEDS:
        raise ValueError(f"seeds must be from 1 to {MAX_SEEDS}, not {seeds}")
    contenders, notes = _contenders(
        [methods] if isinstance(methods, str) else methods, settings or {}
    )
    given = [datasets] if isinstance(datasets, Dataset | str | os.PathLike) else datasets
    sets = _loaded(given)
    plans: dict[tuple[str, str], list[Row | _Job]] = {}
    for (title, dataset), source in zip(sets.items(), given, strict=True):
        _check_one_split(title, dataset, contenders)
        may_reuse = reuse and any(contender.vectors is None for contender in contenders)
        recorded = records.runs_on(dataset) if may_reuse else []
        for contender in contenders:
            # Labels are not in a fingerprint, and those of a set in memory may have been edited.
            is_unsure = source is dataset and contender.encoder().takes_labels
            own = contender.source(dataset, source)
            vectors = None if own is None else match(own, dataset)
            plans[title, contender.title] = _plan(
                dataset, contender, vectors, seeds, [] if is_unsure else recorded
            )
    jobs = [step for plan in plans.values() for step in plan if isinstance(step, _Job)]
    done = dict(track(_run_all(jobs), "compare", len(jobs)))
    runs = {
        cell: [done[step] if isinstance(step, _Job) else step for step in plan]
        for cell, plan in plans.items()
    }
    return standings(sets, runs, notes)


def _contenders(
    methods: Sequence[Contender | str], shared: Mapping[str, object]
) -> tuple[list[Contender], list[str]]:
    """Each with the shared settings that it takes, and a note on who took which."""
    if not methods:
        raise ValueError("name the methods to compare")
    contenders, known = [], set[str]()
    takers: dict[str, list[str]] = {name: [] for name in shared}
    for method in methods:
        contender = Contender.parse(method) if isinstance(method, str) else method
        if not isinstance(contender, Contender):
            raise ValueError("a method is a name, a file's name, or a Contender(vectors=…)")
        encoder = contender.encoder()
        names = set(encoder.settings.fields())
        if contender.vectors is not None:
            names -= set(encoder.replaced_by_vectors)
        known |= names
        taken = {name: value for name, value in shared.items() if name in names}
        for name in taken.keys() - contender.settings.keys():
            takers[name].append(contender.title)
        contenders.append(contender.with_defaults(taken))
    for name in set(shared) - known:
        raise unknown("setting", name, sorted(known))
    _refuse_repeats((contender.title for contender in contenders), "give one of them another label")
    return contenders, [
        f"With {name}={spelt(shared[name])}: {'; '.join(titles)}."
        for name, titles in takers.items()
        if titles
    ]


def _loaded(given: Sequence[Given]) -> dict[str, Dataset]:
    """Each set by its title, or by its path where two folders have one name."""
    if not given:
        raise ValueError("name the data sets on which to compare")
    sets = []
    for source in given:
        sets.append(source if isinstance(source, Dataset) else load(source))
        say(sets[-1].explanation)
    own = [dataset.title for dataset in sets]
    titles = [
        title if own.count(title) == 1 or isinstance(source, Dataset) else str(source)
        for title, source in zip(own, given, strict=True)
    ]
    _refuse_repeats(titles, "each data set needs a name of its own")
    return dict(zip(titles, sets, strict=True))


def _refuse_repeats(titles: Iterable[str], advice: str) -> None:
    seen = set()
    for title in titles:
        if title in seen:
            raise ValueError(f"{title} is given twice: {advice}")
        seen.add(title)


def _check_one_split(title: str, dataset: Dataset, contenders: list[Contender]) -> None:
    seeds = {contender.encoder().settings.seed for contender in contenders}
    if len({dataset.for_seed(seed).queries.tobytes() for seed in seeds}) > 1:
        raise ValueError(f"the seed draws the split of {title}, so all methods need the same seed")


def _plan(
    dataset: Dataset, contender: Contender, vectors: Vectors | None, seeds: int, recorded: list[Row]
) -> list[Row | _Job]:
    """For each seed, its recorded row or the job that makes one. One of them is timed, if it can be."""
    encoders = [contender.encoder(later) for later in range(seeds)]
    method = contender.method or contender.title
    found = [
        _recorded(dataset, method, encoder, recorded) if vectors is None else None
        for encoder in encoders
    ]
    is_timed = any(row and "query_ms" in row for row in found)
    plan: list[Row | _Job] = []
    for encoder, row in zip(encoders, found, strict=True):
        plan.append(row or _Job(dataset, method, encoder, vectors, not is_timed))
        is_timed = is_timed or row is None
    return plan


def _recorded(
    dataset: Dataset, method: str, encoder: Encoder[Any], recorded: list[Row]
) -> Row | None:
    """No record can vouch for a user's code, or for another data set that a setting names."""
    if not recorded or encoder.settings.data_sets() or fingerprint(*encoder.code()) is None:
        return None
    queries = dataset.for_seed(encoder.settings.seed).queries.tolist()
    wanted = (method, encoder.settings.plain(), queries)
    same = [row for row in recorded if (row["method"], row["settings"], row["queries"]) == wanted]
    return max(same, key=lambda row: "query_ms" in row, default=None)


def _run_all(jobs: list[_Job]) -> Iterator[tuple[_Job, Row]]:
    if (dask := parallel.client.get()) is None:
        return ((job, _run(job)) for job in jobs)
    task = parallel.for_a_worker(_run)
    # Inside a partial, Dask does not take a job apart in search of other tasks.
    futures = [dask.submit(partial(task, job), pure=False) for job in jobs]
    return ((job, future.result()) for job, future in zip(jobs, futures, strict=True))


def _run(job: _Job) -> Row:
    cache = Cache()
    key = None
    if job.vectors is None:
        split = job.dataset.for_seed(job.encoder.settings.seed)
        run = run_key(split.digest, job.method, job.encoder, cache)
        machine = this_machine() if job.is_timed else None
        key = run and cache.key("contest", [_row], run, machine)
    with _one_run_at_a_time:
        return dict(remembered(cache, key, partial(_row, job, cache)))


def _row(job: _Job, cache: Cache) -> Row:
    """As a record would have it, but with no rounding."""
    if job.is_timed:
        result, costs = timed(job.dataset, job.method, job.encoder, job.vectors)
    else:
        result, costs = score(job.dataset, job.method, job.encoder, cache, job.vectors), {}
    exact = {"score": result.score, "per_query": result.per_query.tolist()}
    return records.row_of(result) | exact | costs
