"""A mean over queries with its uncertainty, in a form that can be subtracted and averaged."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import stdtr, stdtrit

from cbirbook.metrics import Interval

#: The chance that we accept of any interval in a family missing its true value.
RISK = 0.05
_ROUNDING = 1e-9


@dataclass(frozen=True, eq=False)
class Estimate:
    """A value, and how far each independent group of queries pulls it.

    The pulls of two runs on the same queries largely cancel, so ``a - b`` is a paired comparison.
    """

    value: float
    pulls: pd.Series

    @classmethod
    def of(
        cls,
        scores: ArrayLike,
        groups: ArrayLike | None = None,
        weights: ArrayLike | None = None,
        source: str = "",
    ) -> "Estimate":
        """The weighted mean of each query's score.

        Queries of one group are not independent. Groups of another `source` are other groups.
        """
        values = np.asarray(scores, float)
        shares = np.ones(len(values)) if weights is None else np.asarray(weights, float)
        shares = shares / shares.sum()
        mean = float(shares @ values)
        names, group = np.unique(
            np.arange(len(values)) if groups is None else groups, return_inverse=True
        )
        pulls = np.bincount(group, shares * (values - mean))
        return cls(mean, pd.Series(pulls, _index(source, tuple(names.tolist()))))

    @classmethod
    def mean(cls, parts: Sequence["Estimate"]) -> "Estimate":
        """The mean of several. They may share all their groups, or some, or none."""
        return sum(parts[1:], parts[0]) * (1 / len(parts))

    def __add__(self, other: "Estimate") -> "Estimate":
        return Estimate(self.value + other.value, self.pulls.add(other.pulls, fill_value=0))

    def __sub__(self, other: "Estimate") -> "Estimate":
        return self + other * -1

    def __mul__(self, factor: float) -> "Estimate":
        return Estimate(self.value * factor, self.pulls * factor)

    def interval(self, n_intervals: int = 1) -> Interval:
        """Student's interval, with the groups as its sample.

        It is so wide that `n_intervals` of its kind all hold with a chance of 95% (Bonferroni).
        """
        n = len(self.pulls)
        if n < 2:
            return Interval(self.value, -np.inf, np.inf)
        reach = float(self._error * -stdtrit(n - 1, RISK / (2 * n_intervals)))
        return Interval(self.value, self.value - reach, self.value + reach)

    def p_value(self) -> float:
        """The chance of a value this far from 0 if the truth were 0, by Student's two-sided test.

        One group is no evidence, and gives 1.
        """
        n = len(self.pulls)
        if n < 2 or abs(self.value) < _ROUNDING:
            return 1.0
        return float(2 * stdtr(n - 1, -abs(self.value) / self._error)) if self._error else 0.0

    @property
    def _error(self) -> float:
        n = len(self.pulls)
        return float(np.sqrt(n / (n - 1) * np.square(self.pulls.to_numpy()).sum()))


def holm(p_values: Sequence[float]) -> list[float]:
    """Correct them for their number, so that the chance of any false one below α is at most α."""
    order = np.argsort(p_values)
    n_left = np.arange(len(order), 0, -1)
    corrected = np.empty(len(order))
    corrected[order] = np.maximum.accumulate(np.asarray(p_values)[order] * n_left)
    return corrected.clip(max=1).tolist()


@lru_cache(maxsize=256)
def _index(source: str, groups: tuple[object, ...]) -> pd.Index:
    """Thousands of runs have the same groups, and Series that share an index add quickly."""
    return pd.Index([f"{source}/{group}" for group in groups])
