"""The claims about LDE with negative voting, in the paper's setting with queries held out."""

from cbirbook.chapters import HOLIDAYS
from cbirbook.experiments.records import Records
from cbirbook.experiments.verdicts import (
    Finding,
    Rule,
    better,
    claim,
    compare,
    everywhere,
    similar,
    untestable,
)

TITLE = "Negative voting"


def _contrast(runs: Records, a: str, b: str, rule: Rule = better) -> Finding:
    """One row of the paper's tables against another, and how it goes if the queries train."""

    def under(protocol: str) -> Finding:
        parts = runs.where("tables", dataset="Holidays", protocol=protocol).by("subset")
        pairs = [(part.where(variant_id=a), part.where(variant_id=b)) for _, part in parts]
        return everywhere((compare(*pair) for pair in pairs), rule)

    held_out = under("held-out")
    leaked = under("queries-in-training").verdict
    return held_out._replace(ours=f"{held_out.ours}; with queries in training: {leaked}")


@claim("A vote against the farthest class helps", "Table I: 18.78 to 27.74")
def farthest_helps(runs: Records) -> Finding:
    return _contrast(runs, "farthest", "positive")


@claim("Votes against the farther half help more", "Table I: 27.74 to 89.28")
def half_helps(runs: Records) -> Finding:
    return _contrast(runs, "half", "farthest")


@claim("The weighted rank distance g2 beats g1", "Table II: 38.95 to 89.28")
def g2_beats_g1(runs: Records) -> Finding:
    return _contrast(runs, "half", "half-g1")


@claim("g3 scores like g2", "Table II: 89.17 and 89.28")
def g3_is_like_g2(runs: Records) -> Finding:
    return _contrast(runs, "half-g3", "half", similar)


@claim("The LDE projection helps", "Sections I and III; not measured")
def projection_helps(runs: Records) -> Finding:
    return everywhere(
        compare(part.where(projection="lde"), part.where(projection="none"))
        for _, part in runs.where("paper-projections", protocol="held-out").by("subset")
    )


@claim("It beats methods that use no labels (here, SERVE)", "Table III")
def beats_unlabelled(runs: Records) -> Finding:
    return everywhere(
        compare(part.where(variant_id="lde-paper"), part.where(variant_id="serve"))
        for _, part in runs.where("fair", dataset="Holidays").by("subset")
    )


@claim("It scores 89.28 mAP on Holidays", "Table III")
def score(runs: Records) -> Finding:
    half = runs.where("tables", subset=HOLIDAYS, variant_id="half")
    held_out = half.where(protocol="held-out").score
    leaked = half.where(protocol="queries-in-training").score
    return untestable(f"{held_out:.1f} on {HOLIDAYS}; {leaked:.1f} with queries in training")
