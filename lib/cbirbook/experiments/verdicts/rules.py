"""How intervals become verdicts."""

from collections.abc import Callable, Iterable
from typing import Literal, NamedTuple

from cbirbook.experiments.records import Records
from cbirbook.metrics import Interval

Verdict = Literal["holds", "does not hold", "inconclusive", "not testable here"]

#: Scores this close are "similar": a hundredth of each metric's range.
MARGINS = {"mAP": 1.0, "N-S": 0.04}


class Comparison(NamedTuple):
    """A difference in one setting, and the size below which it does not matter."""

    setting: str
    difference: Interval
    margin: float
    scores: str = ""


Rule = Callable[[Comparison], Verdict]


class Finding(NamedTuple):
    ours: str
    interval: str
    verdict: Verdict


def compare(a: Records, b: Records, *setting: object) -> Comparison:
    """How much better `a` scores than `b`."""
    name, metric = ", ".join(map(str, [a.about["subset"], *setting])), a.about["metric"]
    scores = f"{written(a.score, metric)} against {written(b.score, metric)}"
    return Comparison(name, a.minus(b), MARGINS[metric], scores)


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
    (_, low, high), margin = comparison.difference, comparison.margin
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
    interval = f"{show(weakest.difference, weakest.margin)} on {weakest.setting}"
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
    return f"{score:.{2 if metric == 'N-S' else 1}f}"


def show(interval: Interval, margin: float = 1) -> str:
    """ "+1.2 [+0.3, +2.0]", with as many digits as the margin needs."""
    estimate, low, high = (f"{value:+.{1 if margin >= 1 else 2}f}" for value in interval)
    return f"{estimate} [{low}, {high}]".replace("-", "−")
