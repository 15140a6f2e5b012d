"""How comparisons become verdicts. The chapter on data sets explains the rule."""

from collections.abc import Callable, Iterable, Sequence
from typing import Literal, NamedTuple

import pandas as pd

from cbirbook.experiments.comparisons import Comparison, compare, overall, show, written
from cbirbook.experiments.plan import Reading
from cbirbook.experiments.records import NotRecorded, Records

__all__ = [
    "Claim",
    "Finding",
    "Verdict",
    "better",
    "claim",
    "compare",
    "everywhere",
    "judge",
    "not_worse",
    "question",
    "show",
    "similar",
    "under_each",
    "untestable",
    "written",
]

Verdict = Literal[
    "holds",
    "reversed",
    "no clear difference",
    "depends on the setting",
    "depends on the reading",
    "not testable here",
]
_VERDICTS: dict[int, Verdict] = {1: "holds", -1: "reversed", 0: "no clear difference"}
#: From a difference and its margin to how far it lies on the claim's side. Below 0 is against it.
Rule = Callable[[float, float], float]


def better(difference: float, margin: float) -> float:
    """A beats B."""
    return difference


def not_worse(difference: float, margin: float) -> float:
    """A loses to B by less than the margin, if at all."""
    return difference + margin


def similar(difference: float, margin: float) -> float:
    """A and B are within the margin of each other."""
    return margin - abs(difference)


class Finding(NamedTuple):
    """What the records say. `readings` has the title and the finding of each, if there are several."""

    ours: str
    interval: str
    verdict: Verdict
    readings: tuple[tuple[str, "Finding"], ...] = ()


class Claim(NamedTuple):
    """What a paper says, in our words; where it says so; and how the records are asked."""

    text: str
    paper: str  # empty for a question of our own
    finding: Callable[[Records], Finding]


def claim(text: str, paper: str) -> Callable[[Callable[[Records], Finding]], Claim]:
    """Make a `Claim` of the function below. Its name is the claim's id."""
    return lambda finding: Claim(text, paper, finding)


def question(text: str) -> Callable[[Callable[[Records], Finding]], Claim]:
    """As `claim`, for a statement that we test and the paper does not. No tally counts it."""
    return claim(text, "")


def judge(claims: Iterable[Claim], runs: Records) -> pd.DataFrame:
    """One row per claim: claim, paper, ours, interval, verdict and readings."""
    rows = {}
    for text, paper, finding in claims:
        try:
            found = finding(runs)
        except NotRecorded:
            found = untestable("not recorded")
        rows[finding.__name__] = {"claim": text, "paper": paper} | found._asdict()
    return pd.DataFrame.from_dict(rows, "index", columns=["claim", "paper", *Finding._fields])


def untestable(ours: str) -> Finding:
    """For a claim that our data cannot decide, such as a score on a full benchmark."""
    return Finding(ours, "", "not testable here")


def everywhere(comparisons: Iterable[Comparison], rule: Rule = better) -> Finding:
    """Judge a claim about one setting or many, which no open point bears on."""
    listed = list(comparisons)
    return _weigh(listed, rule, n_readings=1, n_comparisons=len(listed))


def under_each(
    readings: Sequence[Reading],
    comparisons: Callable[[Reading], Iterable[Comparison]],
    rule: Rule = better,
) -> Finding:
    """Judge a claim under each reading. It has one verdict only if none speaks against it."""
    listed = {reading.title: list(comparisons(reading)) for reading in readings}
    n_comparisons = sum(map(len, listed.values()))
    findings = {
        title: _weigh(own, rule, len(listed), n_comparisons) for title, own in listed.items()
    }
    if len(findings) == 1:
        return findings[readings[0].title]
    verdicts = [finding.verdict for finding in findings.values()]
    counts = [
        f"{verdict} under {verdicts.count(verdict)} of {len(verdicts)}"
        for verdict in dict.fromkeys(verdicts)
    ]
    summary = f"{', '.join(counts)} readings"
    each = tuple(findings.items())
    if len(counts) == 1:
        return Finding(summary, "", verdicts[0], each)

    # An interval that just fails to clear the line does not show that its reading matters.
    joint = overall([overall(own) for own in listed.values()])
    side = _clear_side(joint, rule, 1)
    verdict = _VERDICTS[side]

    def is_only_unsure(own: list[Comparison]) -> bool:
        _, low, high = overall(own).estimate.interval(len(listed))
        has_exception = any(_clear_side(c, rule, n_comparisons) == -side for c in own)
        return low <= joint.estimate.value <= high and not has_exception

    for own, found in zip(listed.values(), verdicts, strict=True):
        if found != verdict and not (found == "no clear difference" and is_only_unsure(own)):
            return Finding(summary, "", "depends on the reading", each)
    interval = f"mean over all readings {show(joint.difference, joint.metric)} {joint.metric}"
    return Finding(summary, interval, verdict, each)


def _weigh(
    comparisons: list[Comparison], rule: Rule, n_readings: int, n_comparisons: int
) -> Finding:
    """The mean over the settings decides, unless the settings themselves tell another story."""
    if not comparisons:
        raise NotRecorded("there is nothing to compare")
    mean = overall(comparisons)
    on_the_whole = _clear_side(mean, rule, n_readings)
    interval = f"{show(mean.interval(n_readings), mean.metric)} {mean.metric}"
    if len(comparisons) == 1:
        (only,) = comparisons
        return Finding(only.scores, f"{interval} on {only.place}", _VERDICTS[on_the_whole])

    rooms = [rule(c.estimate.value, c.margin) / c.margin for c in comparisons]
    sides = [_clear_side(comparison, rule, n_comparisons) for comparison in comparisons]
    n_leaning = {1: sum(room > 0 for room in rooms), -1: sum(room < 0 for room in rooms)}
    if on_the_whole == 1 and not n_leaning[1]:  # large gaps of both signs have a "similar" mean
        on_the_whole = min(sides)
    is_contradicted = {1, -1} <= {on_the_whole, *sides}
    is_minority = on_the_whole != 0 and 2 * n_leaning[on_the_whole] <= len(comparisons)
    verdict = (
        "depends on the setting" if is_contradicted or is_minority else _VERDICTS[on_the_whole]
    )

    count = f"{n_leaning[1]} of {len(comparisons)} settings agree, {sides.count(1)} clearly"
    if n_leaning[-1]:
        count += f"; {n_leaning[-1]} disagree, {sides.count(-1)} clearly"
    interval = f"mean {interval}"
    if -1 in sides:
        against = [place for place, side in enumerate(sides) if side == -1]
        worst = comparisons[min(against, key=rooms.__getitem__)]
        gap = show(worst.interval(n_comparisons), worst.metric)
        interval += f"; worst {gap} on {worst.place}"
    return Finding(count, interval, verdict)


def _clear_side(comparison: Comparison, rule: Rule, n_intervals: int) -> int:
    """1 if its whole interval is on the claim's side, −1 if it is all against it, and else 0."""
    estimate, _, high = comparison.interval(n_intervals)
    room = rule(estimate, comparison.margin)
    reach = high - estimate + 1e-9  # so that two equal runs do not differ by their rounding
    return int(room > reach) - int(room < -reach)
