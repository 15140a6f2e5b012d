"""The difference between two recorded runs, and how it is written."""

from typing import NamedTuple

from cbirbook.experiments.estimates import Estimate
from cbirbook.experiments.records import Records
from cbirbook.metrics import Interval

#: Values this close are "similar": a hundredth of their range.
MARGINS = {"mAP": 1.0, "N-S": 0.04, "points": 1.0, "%": 1.0}
DIGITS = {"mAP": 1, "N-S": 2, "points": 1, "%": 0}


class Comparison(NamedTuple):
    """A difference on one subset. `setting` and `scores` are words for the reader."""

    subset: str
    setting: str
    estimate: Estimate
    metric: str
    scores: str = ""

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
    return Comparison("", "", Estimate.mean(parts), metric)


def written(score: float, metric: str) -> str:
    """A score with as many digits as its metric deserves."""
    return f"{score:.{DIGITS[metric]}f}"


def show(interval: Interval, metric: str) -> str:
    """ "+1.2 [+0.3, +2.0]", with as many digits as the metric deserves."""
    estimate, low, high = (f"{value:+.{DIGITS[metric]}f}" for value in interval)
    return f"{estimate} [{low}, {high}]".replace("-", "−")
