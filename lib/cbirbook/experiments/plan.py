"""The terms in which a chapter lists its experiments."""

import itertools
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from cbirbook.datasets import Dataset
from cbirbook.images import MAX_SIDE

SEEDS = [0, 1, 2]


class Variant:
    """Some settings that a chapter speaks of as one. Code uses its `id`, and readers its `title`."""

    def __init__(self, id: str, title: str, /, **settings: Any) -> None:
        self.id = id
        self.title = title
        self.settings = settings

    def __repr__(self) -> str:
        return f"Variant({self.id!r}, {self.title!r}, **{self.settings!r})"


@dataclass(frozen=True)
class Reading:
    """One way to fill in what a paper leaves open. A chapter's readings all name the same settings."""

    id: str
    title: str
    why: str
    settings: dict[str, Any]


@dataclass(frozen=True)
class Run:
    """A call of `evaluate`, on photos that are scaled down to `max_side`."""

    method: str
    settings: dict[str, Any]
    variant: Variant | None = None
    max_side: int = MAX_SIDE


@dataclass(frozen=True)
class Experiment:
    """What goes into one record on each of `datasets`: runs, or a measurement of another kind.

    `needs` names further benchmarks or subsets that the runs read. If it needs an extra that is not
    `installed`, its records stay as they are.
    """

    name: str
    datasets: Sequence[str]
    runs: Sequence[Run] = ()
    measure: Callable[[Dataset], list[dict[str, Any]]] | None = None
    needs: Sequence[str] = ()
    installed: bool = True

    def runs_on(self, name: str, at_hand: Sequence[str]) -> bool:
        """Whether it is for this benchmark, and has all that it needs."""
        return name in self.datasets and self.installed and set(self.needs) <= set(at_hand)


def grid(method: str | list[str], **settings: Any) -> list[Run]:
    """A run for every combination of the values that are lists. The last varies fastest."""
    axes = [value if isinstance(value, list) else [value] for value in (method, *settings.values())]
    return [
        Run(name, dict(zip(settings, values, strict=True)))
        for name, *values in itertools.product(*axes)
    ]


def variants(listed: Iterable[Variant], **shared: Any) -> list[Run]:
    """The `grid` of each variant's changes to the `shared` settings. Either names the ``method``."""
    return [
        replace(run, variant=variant)
        for variant in listed
        for run in grid(**shared | variant.settings)
    ]


def reread(runs: Sequence[Run], readings: Iterable[Reading]) -> list[Run]:
    """The runs again under each of these readings."""
    return [
        replace(run, settings=run.settings | reading.settings)
        for reading in readings
        for run in runs
    ]


def at_sizes(runs: Sequence[Run], sides: Iterable[int]) -> list[Run]:
    """The runs again for each longest side of the photos."""
    return [replace(run, max_side=side) for side in sides for run in runs]


def cumulative(steps: Iterable[Variant]) -> list[Variant]:
    """Each step's changes together with those of all before it."""

    def add(before: Variant, step: Variant) -> Variant:
        return Variant(step.id, step.title, **before.settings | step.settings)

    return list(itertools.accumulate(steps, add))
