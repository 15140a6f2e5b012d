"""The claims about LDE with negative voting, in the paper's setting with queries held out."""

from cbirbook.experiments.records import HOLIDAYS, Records
from cbirbook.experiments.verdicts.rules import (
    Finding,
    Rule,
    better,
    compare,
    everywhere,
    similar,
    untestable,
)

HALF = "farther half, g2"


def findings(runs: Records) -> dict[str, Finding]:
    tables = runs.where("tables", dataset="Holidays")

    def contrast(a: str, b: str, rule: Rule = better) -> Finding:
        def under(protocol: str) -> Finding:
            parts = tables.where(protocol=protocol).by("subset")
            return everywhere(
                (compare(p.where(variant=a), p.where(variant=b)) for _, p in parts), rule
            )

        held_out = under("held-out")
        leaked = under("queries-in-training").verdict
        return held_out._replace(ours=f"{held_out.ours}; with queries in training: {leaked}")

    projections = runs.where("paper-projections", protocol="held-out").by("subset")
    scores = {
        name: cell.score
        for (name,), cell in tables.where(subset=HOLIDAYS, variant=HALF).by("protocol")
    }
    return {
        "farthest_helps": contrast("farthest class, g2", "no negative votes, g2"),
        "half_helps": contrast(HALF, "farthest class, g2"),
        "g2_beats_g1": contrast(HALF, "farther half, g1"),
        "g3_is_like_g2": contrast("farther half, g3", HALF, similar),
        "projection_helps": everywhere(
            compare(part.where(projection="lde"), part.where(projection="none"))
            for _, part in projections
        ),
        "beats_unlabelled": everywhere(
            compare(
                part.where(variant="LDE, the paper's setting"),
                part.where(variant="SERVE, no labels"),
            )
            for _, part in runs.where("fair", dataset="Holidays").by("subset")
        ),
        "score": untestable(
            f"{scores['held-out']:.1f} on {HOLIDAYS}; "
            f"{scores['queries-in-training']:.1f} with queries in training"
        ),
    }
