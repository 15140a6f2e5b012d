"""The terms in which a chapter lists its experiments."""

import itertools
import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from cbirbook.datasets import Dataset

SEEDS = [0, 1, 2]
INSTANCE_SETS = ("holidays", "ukbench", "ucid")


@dataclass(frozen=True)
class Run:
    """A call of `evaluate`. `variant` is its name in the book's tables."""

    method: str
    settings: dict[str, Any]
    variant: str = ""


@dataclass(frozen=True)
class Experiment:
    """What goes into one record on each of `datasets`: runs, or a measurement of another kind.

    `needs` names further benchmarks that the runs read. If it needs an extra that is not
    `installed`, its records stay as they are.
    """

    name: str
    datasets: Sequence[str]
    runs: Sequence[Run] = ()
    measure: Callable[[Dataset], list[dict[str, Any]]] | None = None
    needs: Sequence[str] = ()
    installed: bool = True


def grid(method: str | list[str], variant: str = "", **settings: Any) -> list[Run]:
    """A run for every combination of the values that are lists. The last varies fastest."""
    axes = [value if isinstance(value, list) else [value] for value in (method, *settings.values())]
    return [
        Run(name, dict(zip(settings, values, strict=True)), variant)
        for name, *values in itertools.product(*axes)
    ]


def variants(method: str, named: dict[str, dict[str, Any]], **shared: Any) -> list[Run]:
    """The grid of each named change to the `shared` settings."""
    return [run for name, change in named.items() for run in grid(method, name, **shared | change)]


def cumulative(changes: dict[str, dict[str, Any]]) -> dict[str, dict[str, Any]]:
    """Each named change together with all those before it."""
    return dict(zip(changes, itertools.accumulate(changes.values(), operator.or_), strict=True))
