"""The claims about nested graph words, judged at 500 words a layer. The paper prints no score."""

import itertools
from collections.abc import Iterable, Iterator

import numpy as np

from cbirbook.chapters.graphwords.study import NESTED, SINGLE
from cbirbook.experiments.records import Records
from cbirbook.experiments.verdicts import (
    Comparison,
    Finding,
    claim,
    compare,
    everywhere,
    not_worse,
    similar,
)
from cbirbook.metrics import paired_bootstrap

TITLE = "Graph words"
_POINTS, *_GRAPHS = (variant.id for variant in SINGLE)
_ALL_LAYERS = NESTED[-1].id


def _contrasts(runs: Records, pairs: Iterable[tuple[str, str]]) -> list[Comparison]:
    """On each subset, the first variant of each pair minus the second."""
    titles = runs.titles
    return [
        compare(
            part.where(variant_id=a), part.where(variant_id=b), f"{titles[a]} against {titles[b]}"
        )
        for (_, part), (a, b) in itertools.product(runs.by("subset"), pairs)
    ]


def _usual(runs: Records) -> Records:
    return runs.where("figure4", n_words=500)


def _by_object(runs: Records) -> Iterator[Comparison]:
    """Within one object, only the queries are left to resample."""
    for (subset,), part in runs.by("subset"):
        scores = part.table.set_index("variant_id")["per_query"].map(np.array)
        objects = np.array(part.about["objects"])
        for name, layer in itertools.product(np.unique(objects), (SINGLE[0], SINGLE[-1])):
            mine = objects == name
            gap = paired_bootstrap(scores[_ALL_LAYERS][mine], scores[layer.id][mine])
            yield Comparison(subset, f"{name}, layer {layer.title}", gap, part.about["metric"])


@claim("One layer of graphs scores like single points", "Fig. 4: similar curves")
def single_layers(runs: Records) -> Finding:
    return everywhere(_contrasts(_usual(runs), [(layer, _POINTS) for layer in _GRAPHS]), similar)


@claim("All four layers beat each single one", "Fig. 4")
def nesting_helps(runs: Records) -> Finding:
    return everywhere(_contrasts(_usual(runs), [(_ALL_LAYERS, layer.id) for layer in SINGLE]))


@claim("Each added layer improves the score", "Section 5.2")
def each_layer_helps(runs: Records) -> Finding:
    steps = itertools.pairwise([_POINTS, *(variant.id for variant in NESTED)])
    return everywhere(_contrasts(_usual(runs), [(more, fewer) for fewer, more in steps]))


@claim("For each object, nesting is as good as the better of points and graphs", "Figs. 5 and 6")
def per_object(runs: Records) -> Finding:
    return everywhere(_by_object(_usual(runs)), not_worse)


@claim("50 words score worse than 500", "Fig. 4")
def too_few_words(runs: Records) -> Finding:
    return everywhere(
        compare(part.where(n_words=500), part.where(n_words=50))
        for _, part in runs.where("figure4", variant_id=_ALL_LAYERS).by("subset")
    )


@claim("The largest dictionary scores worse than 500 words", "Fig. 4")
def too_many_words(runs: Records) -> Finding:
    return everywhere(
        compare(part.where(n_words=500), part.where(n_words=part.table["n_words"].max()))
        for _, part in runs.where("figure4", variant_id=_ALL_LAYERS).by("subset")
    )


@claim("L1 ranks better than L2 and Hamming", "Section 4.2")
def l1_is_best(runs: Records) -> Finding:
    return everywhere(
        _contrasts(runs.where("choices"), [("default", "l2"), ("default", "hamming")])
    )


@claim("The graphs' edges help, at the paper's α", "Sections 1 and 3; not measured")
def topology_helps(runs: Records) -> Finding:
    return everywhere(_contrasts(runs.where("topology"), [("paper", "no-edges")]))


@claim("For single points, the squared distance can stand in for ρ", "Appendix")
def approximation(runs: Records) -> Finding:
    return everywhere(_contrasts(runs.where("choices"), [("points", "kernel-points")]), not_worse)
