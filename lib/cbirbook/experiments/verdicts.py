"""How intervals become verdicts."""

from collections.abc import Callable, Iterable
from typing import Literal, NamedTuple

import pandas as pd

from cbirbook.experiments.records import Records
from cbirbook.metrics import Interval

Verdict = Literal["holds", "does not hold", "inconclusive", "not testable here"]

#: Values this close are "similar": for a score, a hundredth of its range.
MARGINS = {"mAP": 1.0, "N-S": 0.04, "ms": 0.0, "dimensions": 1.0}
DIGITS = {"mAP": 1, "N-S": 2, "ms": 2, "dimensions": 1}


class Comparison(NamedTuple):
    """A difference on one subset. `setting` and `scores` are words for the reader."""

    subset: str
    setting: str
    difference: Interval
    metric: str
    scores: str = ""

    @property
    def margin(self) -> float:
        """The size below which the difference does not matter."""
        return MARGINS[self.metric]


Rule = Callable[[Comparison], Verdict]


class Finding(NamedTuple):
    ours: str
    interval: str
    verdict: Verdict


class Claim(NamedTuple):
    """What a paper says, in our words; where it says so; and how the records are asked."""

    text: str
    paper: str
    finding: Callable[[Records], Finding]


def claim(text: str, paper: str) -> Callable[[Callable[[Records], Finding]], Claim]:
    """Make a `Claim` of the function below. Its name is the claim's id."""
    return lambda finding: Claim(text, paper, finding)


def judge(claims: Iterable[Claim], runs: Records) -> pd.DataFrame:
    """One row per claim: claim, paper, ours, interval and verdict."""
    rows = {
        finding.__name__: {"claim": text, "paper": paper} | finding(runs)._asdict()
        for text, paper, finding in claims
    }
    return pd.DataFrame.from_dict(rows, orient="index")


def compare(a: Records, b: Records, *setting: object) -> Comparison:
    """How much better `a` scores than `b`."""
    metric = a.about["metric"]
    scores = f"{written(a.score, metric)} against {written(b.score, metric)}"
    return Comparison(a.about["subset"], ", ".join(map(str, setting)), a.minus(b), metric, scores)


def better(comparison: Comparison) -> Verdict:
    """Holds above zero. Fails below zero, or where any gain would be within the margin."""
    if comparison.difference.low > 0:
        return "holds"
    return "does not hold" if comparison.difference.high < comparison.margin else "inconclusive"


def not_worse(comparison: Comparison) -> Verdict:
    """Holds if any loss is within the margin, and fails if the loss is surely beyond it."""
    if comparison.difference.low > -comparison.margin:
        return "holds"
    return "does not hold" if comparison.difference.high < -comparison.margin else "inconclusive"


def similar(comparison: Comparison) -> Verdict:
    """Holds if the interval lies inside the margin, and fails if it lies outside."""
    _, low, high = comparison.difference
    margin = comparison.margin
    if -margin < low and high < margin:
        return "holds"
    return "does not hold" if low > margin or high < -margin else "inconclusive"


def everywhere(comparisons: Iterable[Comparison], rule: Rule = better) -> Finding:
    """A claim about every setting holds if it does in all, and fails if it does in one."""
    comparisons = list(comparisons)
    verdicts = [rule(comparison) for comparison in comparisons]
    order: list[Verdict] = ["does not hold", "inconclusive", "holds"]
    verdict = min(verdicts, key=order.index)
    weakest = min(
        (c for c, v in zip(comparisons, verdicts, strict=True) if v == verdict),
        key=lambda c: c.difference.estimate / (c.margin or 1),
    )
    place = ", ".join(filter(None, [weakest.subset, weakest.setting]))
    interval = f"{show(weakest.difference, weakest.metric)} on {place}"
    if len(verdicts) == 1:
        return Finding(weakest.scores, interval, verdict)
    tally = f"holds in {verdicts.count('holds')} of {len(verdicts)} settings"
    if failures := verdicts.count("does not hold"):
        tally += f", fails in {failures}"
    return Finding(tally, f"weakest: {interval}", verdict)


def untestable(ours: str) -> Finding:
    """For an absolute score on a full benchmark, or one of a method that we did not run."""
    return Finding(ours, "", "not testable here")


def written(score: float, metric: str) -> str:
    """A score with as many digits as its metric deserves."""
    return f"{score:.{DIGITS[metric]}f}"


def show(interval: Interval, metric: str) -> str:
    """ "+1.2 [+0.3, +2.0]", with as many digits as the metric deserves."""
    estimate, low, high = (f"{value:+.{DIGITS[metric]}f}" for value in interval)
    return f"{estimate} [{low}, {high}]".replace("-", "−")
