"""The claims about nested graph words, judged at 500 words a layer."""

from collections.abc import Iterator

import numpy as np

from cbirbook.experiments.records import Records
from cbirbook.experiments.studies.graphwords import NESTED, SINGLE
from cbirbook.experiments.verdicts.rules import (
    MARGINS,
    Comparison,
    Finding,
    compare,
    everywhere,
    not_worse,
    similar,
)
from cbirbook.metrics import paired_bootstrap


def contrasts(runs: Records, pairs: list[tuple[str, str]]) -> Iterator[Comparison]:
    """On each subset, the first variant of each pair minus the second."""
    for _, part in runs.by("subset"):
        for a, b in pairs:
            yield compare(part.where(variant=a), part.where(variant=b), f"{a} against {b}")


def _per_object(runs: Records) -> Iterator[Comparison]:
    """Within one object, only the queries are left to resample."""
    for (subset,), part in runs.by("subset"):
        scores = {
            name: np.array(cell.table["per_query"].item()) for (name,), cell in part.by("variant")
        }
        objects = np.array(part.about["objects"])
        for name in np.unique(objects):
            for layer in ("1", "10"):
                gap = paired_bootstrap(
                    scores[NESTED[-1]][objects == name], scores[layer][objects == name]
                )
                yield Comparison(f"{subset}, {name}, layer {layer}", gap, MARGINS["mAP"])


def findings(runs: Records) -> dict[str, Finding]:
    curves, choices = runs.where("figure4"), runs.where("choices")
    usual, nested = curves.where(n_words=500), list(curves.where(variant=NESTED[-1]).by("subset"))
    return {
        "single_layers": everywhere(
            contrasts(usual, [(layer, "1") for layer in SINGLE[1:]]), similar
        ),
        "nesting_helps": everywhere(contrasts(usual, [(NESTED[-1], layer) for layer in SINGLE])),
        "each_layer_helps": everywhere(
            contrasts(usual, list(zip(NESTED, ["1", *NESTED], strict=False)))
        ),
        "per_object": everywhere(_per_object(usual), not_worse),
        "too_few_words": everywhere(
            compare(p.where(n_words=500), p.where(n_words=50)) for _, p in nested
        ),
        "too_many_words": everywhere(
            compare(p.where(n_words=500), p.where(n_words=p.table["n_words"].max()))
            for _, p in nested
        ),
        "l1_is_best": everywhere(
            contrasts(
                choices, [("the default", "L2 distance"), ("the default", "Hamming distance")]
            )
        ),
        "topology_helps": everywhere(
            contrasts(runs.where("topology"), [("α = 0.0001, the paper's", "α = 0")])
        ),
        "approximation": everywhere(
            contrasts(choices, [("single points", "single points, by the kernel")]), not_worse
        ),
    }
