"""The difference between two recorded runs, and how it is written."""

import math
from collections.abc import Iterable
from typing import NamedTuple

from cbirbook.experiments.estimates import Estimate
from cbirbook.experiments.records import Records
from cbirbook.metrics import Interval

#: Values this close are "similar": a hundredth of their range.
MARGINS = {"mAP": 1.0, "N-S": 0.04, "points": 1.0, "%": 1.0}
DIGITS = {"mAP": 1, "N-S": 2, "points": 1, "%": 0}


class Comparison(NamedTuple):
    """A difference on one subset. `setting` and `scores` are words for the reader.

    `n_choices` counts the differences of which it was picked as the lowest.
    """

    subset: str
    setting: str
    estimate: Estimate
    metric: str
    scores: str = ""
    n_choices: int = 1

    def interval(self, n_intervals: int) -> Interval:
        """Its interval as one of so many. The lowest of several is below 0 by luck more often."""
        is_loss = self.estimate.value < 0
        return self.estimate.interval(n_intervals * (self.n_choices if is_loss else 1))

    @property
    def difference(self) -> Interval:
        """The estimate, with a 95% interval that takes no account of other comparisons."""
        return self.estimate.interval()

    @property
    def margin(self) -> float:
        """The size below which the difference does not matter."""
        return MARGINS[self.metric]

    @property
    def place(self) -> str:
        return ", ".join(filter(None, [self.subset, self.setting]))


def compare(a: Records, b: Records, *setting: object) -> Comparison:
    """How much better `a` scores than `b`."""
    a, b = a.paired_with(b)
    metric = a.about["metric"]
    scores = f"{written(a.score, metric)} against {written(b.score, metric)}"
    gap = a.estimate() - b.estimate()
    return Comparison(a.about["subset"], ", ".join(map(str, setting)), gap, metric, scores)


def overall(comparisons: list[Comparison]) -> Comparison:
    """Their mean. Unlike metrics are averaged as points, which are hundredths of their ranges."""
    metrics = {comparison.metric for comparison in comparisons}
    metric = metrics.pop() if len(metrics) == 1 else "points"
    parts = [c.estimate * (MARGINS[metric] / c.margin) for c in comparisons]
    n_choices = math.prod(comparison.n_choices for comparison in comparisons)
    return Comparison("", "", Estimate.mean(parts), metric, n_choices=n_choices)


def over_the_strongest(leads: Iterable[Comparison]) -> Comparison:
    """The lowest of one method's leads over its rivals. A clearly weaker rival was no choice."""
    lowest, *others = sorted(leads, key=lambda lead: lead.estimate.value)
    n_close = sum((other.estimate - lowest.estimate).interval().low <= 0 for other in others)
    return lowest._replace(n_choices=1 + n_close)


def written(score: float, metric: str) -> str:
    """A score with as many digits as its metric deserves."""
    exact = round(score, 9)  # or the mean of three times 3.995 would round the other way
    return f"{exact:.{DIGITS[metric]}f}"


def show(interval: Interval, metric: str) -> str:
    """ "+1.2 [+0.3, +2.0]", with as many digits as the metric deserves."""
    estimate, low, high = (f"{value:+.{DIGITS[metric]}f}" for value in interval)
    return f"{estimate} [{low}, {high}]".replace("-", "−")
