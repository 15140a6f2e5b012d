"""The claims about LDE with negative voting, and our own questions."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from cbirbook.chapters import HOLIDAYS, both
from cbirbook.chapters.voting.study import JUDGED_READINGS, WEIGHTINGS
from cbirbook.experiments.comparisons import Comparison, compare
from cbirbook.experiments.plan import Reading
from cbirbook.experiments.records import Records
from cbirbook.experiments.verdicts import (
    Finding,
    Rule,
    better,
    claim,
    everywhere,
    not_worse,
    question,
    under_each,
    untestable,
)

TITLE = "Negative voting"
PAPER_SET, OTHER_SET = "Holidays", "UKBench"

#: The rows of Tables I and II that the claims set against each other, and how.
_CONTRASTS: dict[str, tuple[str, str, Rule]] = {
    "farthest beats none": ("farthest", "positive", better),
    "half beats farthest": ("half", "farthest", better),
    "g2 beats g1": ("half", "half-g1", better),
    "g2 is no worse than g3": ("half", "half-g3", not_worse),
}
_ONE_CLASS: dict[str, Any] = {"one_vote": False, "absent": 0.0}


def as_read(tables: Records, variant: str, reading: Reading) -> Records:
    """A row of Tables I and II. Its "one farthest class" is one class under every reading."""
    row = tables.where(variant_id=variant)
    is_half = row.table["scheme"].iloc[0] == "half"
    return row.where(**reading.settings | ({} if is_half else _ONE_CLASS))


def _gaps(tables: Records, a: str, b: str, reading: Reading) -> Iterator[Comparison]:
    for _, part in tables.by("subset"):
        yield compare(as_read(part, a, reading), as_read(part, b, reading))


def _contrast(runs: Records, name: str, readings: list[Reading] = JUDGED_READINGS) -> Finding:
    a, b, rule = _CONTRASTS[name]
    return under_each(readings, partial(_gaps, both(runs, "tables"), a, b), rule)


def by_resolution(runs: Records) -> dict[str, dict[int, Finding]]:
    """The claims of Tables I and II on UKBench, at each size of the photos, with queries held out."""
    sizes = list(runs.where("resolution").by("max_side"))
    return {
        f"{reading.title}: {name}": {
            side: everywhere(_gaps(tables, a, b, reading), rule) for (side,), tables in sizes
        }
        for reading in WEIGHTINGS
        for name, (a, b, rule) in _CONTRASTS.items()
        if reading is WEIGHTINGS[0] or a != "farthest"
    }


@claim("A vote against the farthest class helps", "Section VII-A, Table I: 18.78 to 27.74")
def farthest_helps(runs: Records) -> Finding:
    distinct = [r for r in JUDGED_READINGS if _ONE_CLASS.items() <= r.settings.items()]
    return _contrast(runs, "farthest beats none", distinct)


@claim("Votes against the farther half help more", "Section VII-A, Table I: 27.74 to 89.28")
def half_helps(runs: Records) -> Finding:
    return _contrast(runs, "half beats farthest")


@claim(
    "The weighted rank distances g2 and g3 beat g1",
    "Section VII-B, Table II: 38.95 to 89.28 and 89.17",
)
def g2_beats_g1(runs: Records) -> Finding:
    tables = both(runs, "tables")

    def gaps(reading: Reading) -> Iterator[Comparison]:
        for name, variant in [("g2", "half"), ("g3", "half-g3")]:
            for gap in _gaps(tables, variant, "half-g1", reading):
                yield gap._replace(setting=name)

    return under_each(JUDGED_READINGS, gaps)


@claim("g2 is no worse than g3", "Section VII-B, Table II: 89.28 and 89.17")
def g3_is_like_g2(runs: Records) -> Finding:
    return _contrast(runs, "g2 is no worse than g3")


def _beats(runs: Records, rival: str) -> Finding:
    tables = both(runs.having("tables", "rivals"), "tables")

    def leads(reading: Reading) -> Iterator[Comparison]:
        for (subset,), part in tables.by("subset"):
            theirs = runs.where("rivals", subset=subset, method=rival)
            yield compare(as_read(part, "half", reading), theirs)

    return under_each(JUDGED_READINGS, leads)


@claim("It beats Hamming embedding with weak geometry", "Section VII-C, Table III: 75.07 to 89.28")
def beats_he(runs: Records) -> Finding:
    return _beats(runs, "he")


@claim(
    "It beats the state of the art (here ASMK*, in place of three rivals that we did not run)",
    "Section VII-C, Table III",
)
def state_of_the_art(runs: Records) -> Finding:
    return _beats(runs, "asmk")


@claim("It scores 89.28 mAP on Holidays", "Table III")
def score(runs: Records) -> Finding:
    half = both(runs, "tables").where(subset=HOLIDAYS, variant_id="half")
    best: dict[str, float] = {}
    for reading in JUDGED_READINGS:
        protocol = reading.settings["protocol"]
        best[protocol] = max(best.get(protocol, 0), half.where(**reading.settings).score)
    return untestable(
        f"on {HOLIDAYS}, a part of that set, these readings give at most {best['held-out']:.1f} with "
        f"the queries held out, and {best['queries-in-training']:.1f} with them in training"
    )


@question("With whole votes and the queries held out, the LDE projection helps")
def projection_helps(runs: Records) -> Finding:
    return _projection_gain(runs.where("paper-projections", protocol="held-out"))


@question("In our default variant, the LDE projection helps")
def projection_helps_default(runs: Records) -> Finding:
    return _projection_gain(runs.where("projections"))


def _projection_gain(runs: Records) -> Finding:
    return everywhere(
        compare(part.where(projection="lde"), part.where(projection="none"))
        for _, part in runs.by("subset")
    )
