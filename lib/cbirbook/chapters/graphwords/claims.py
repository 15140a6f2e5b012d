"""The claims about nested graph words, and our own questions. The paper prints no score."""

import itertools
from collections.abc import Callable, Iterable, Iterator
from functools import partial

import numpy as np

from cbirbook.chapters.graphwords.study import NESTED, POINTS, READINGS, SINGLE
from cbirbook.experiments.comparisons import Comparison, compare, over_the_strongest
from cbirbook.experiments.estimates import Estimate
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
    similar,
    under_each,
    untestable,
)

TITLE = "Graph words"
PAPER_SET, OTHER_SET = "SIVAL", "Grocery"

_SEEDS, *_GRAPHS = (variant.id for variant in SINGLE)
_POINTS = [variant.id for variant in POINTS]
_ALL_LAYERS = NESTED[-1].id
_USUAL_SIZE = 500
#: The experiments that together are our Fig. 4.
_CURVES = ["figure4", "points"]

Pairs = list[tuple[str, str]]
#: From the runs under one reading to some comparisons.
Asking = Callable[[Records], Iterable[Comparison]]


def _judged(runs: Records, experiments: list[str], ask: Asking, rule: Rule = better) -> Finding:
    """Only the paper's own set is run under every reading."""
    reread = [f"{experiments[0]}-readings"] if PAPER_SET in set(runs.table["dataset"]) else []
    chosen = runs.having(*experiments, *reread).where([*experiments, *reread])

    def comparisons(reading: Reading) -> Iterable[Comparison]:
        return ask(chosen.where(**reading.settings))

    return under_each(READINGS if reread else READINGS[:1], comparisons, rule)


def _contrasts(pairs: Pairs, runs: Records) -> Iterator[Comparison]:
    """On each subset and at each size, the first variant of each pair minus the second."""
    titles = runs.titles
    for (_, size), part in runs.by("subset", "n_words"):
        for a, b in pairs:
            setting = f"{titles[a]} against {titles[b]}, {size:,.0f} words"
            yield compare(part.where(variant_id=a), part.where(variant_id=b), setting)


def _in_figure4(runs: Records, ask: Asking, rule: Rule = better) -> Finding:
    return _judged(runs, _CURVES, ask, rule)


def _leads(runs: Records, leader: str, rivals: list[str]) -> Finding:
    def at_each_size(curves: Records) -> Iterator[Comparison]:
        for _, part in curves.by("subset", "n_words"):
            yield over_the_strongest(_contrasts([(leader, rival) for rival in rivals], part))

    return _in_figure4(runs, at_each_size)


def _on_object(runs: Records, name: str) -> Estimate:
    """One object's score. Where all its queries are one group, each counts as one of its own."""
    seeds = []
    for scores, split in zip(runs.table["per_query"], runs.table["split"], strict=True):
        mine = np.array(split["objects"]) == name
        groups = np.array(split["groups"])[mine]
        if len(set(groups)) == 1:
            groups = np.array(split["queries"])[mine]
        seeds.append(Estimate.of(np.array(scores)[mine], groups, source=runs.about["subset"]))
    return Estimate.mean(seeds)


def _over_the_better(runs: Records) -> Iterator[Comparison]:
    """On each object, nesting minus the better of the largest graphs and their points."""
    for (subset,), part in runs.where(n_words=_USUAL_SIZE).by("subset"):
        for name in np.unique(part.about["objects"]):
            nested, *single = (
                _on_object(part.where(variant_id=variant), name)
                for variant in (_ALL_LAYERS, _GRAPHS[-1], _POINTS[-1])
            )
            metric = part.about["metric"]
            yield over_the_strongest(Comparison(subset, name, nested - s, metric) for s in single)


def _points_lead(name: str, runs: Records) -> Iterator[Comparison]:
    """On one object and at each size, the points of the largest graphs minus those graphs."""
    for (subset, size), part in runs.by("subset", "n_words"):
        if name in part.about["objects"]:
            points, graphs = (part.where(variant_id=v) for v in (_POINTS[-1], _GRAPHS[-1]))
            gap = _on_object(points, name) - _on_object(graphs, name)
            yield Comparison(subset, f"{size:,.0f} words", gap, part.about["metric"])


def _sizes(larger: int, smaller: int, runs: Records) -> Iterator[Comparison]:
    """Each of the paper's curves at one size, minus the same at another."""
    drawn = [*_POINTS, *_GRAPHS, *(variant.id for variant in NESTED)]
    for (_, variant), curve in runs.where(variant_id=drawn).by("subset", "variant_id"):
        yield compare(
            curve.where(n_words=larger), curve.where(n_words=smaller), runs.titles[variant]
        )


@claim("Graphs of 4 or 7 nodes score much like the points that they use", "Section 5.1, Fig. 4")
def single_layers(runs: Records) -> Finding:
    pairs = list(zip(_GRAPHS[:2], _POINTS[:2], strict=True))
    return _in_figure4(runs, partial(_contrasts, pairs), similar)


@claim(
    "Graphs of 10 nodes seem slightly ahead of other layers and of points", "Section 5.1, Fig. 4"
)
def largest_lead(runs: Records) -> Finding:
    return _leads(runs, _GRAPHS[-1], [_SEEDS, *_GRAPHS[:-1], *_POINTS])


@claim("All four layers together beat each single layer", "Section 5.2, Fig. 4")
def nesting_helps(runs: Records) -> Finding:
    return _leads(runs, _ALL_LAYERS, [_SEEDS, *_GRAPHS])


@claim("They beat a bag of the SURF points that the graphs use", "Section 5.2, Fig. 4")
def nesting_beats_points(runs: Records) -> Finding:
    return _leads(runs, _ALL_LAYERS, _POINTS)


@claim("Each added layer improves the score", "Section 5.2, Fig. 4")
def each_layer_helps(runs: Records) -> Finding:
    steps = itertools.pairwise([_SEEDS, *(variant.id for variant in NESTED)])
    pairs = [(more, fewer) for fewer, more in steps]
    return _in_figure4(runs, partial(_contrasts, pairs))


@claim(
    "On some objects, points beat graphs (here the apple, the one of its examples that we have)",
    "Section 5.1, Fig. 5",
)
def points_win_somewhere(runs: Records) -> Finding:
    return _in_figure4(runs, partial(_points_lead, "apple"))


@claim(
    "On each object, nesting is at least as good as the better of points and graphs",
    "Section 5.2, Figs. 5 and 6",
)
def per_object(runs: Records) -> Finding:
    return _in_figure4(runs, _over_the_better, not_worse)


@claim("Too few words lower the score (here 50 against 500)", "Section 5.1, Fig. 4")
def too_few_words(runs: Records) -> Finding:
    return _in_figure4(runs, partial(_sizes, _USUAL_SIZE, 50))


@claim("So do 5,000 words from 12,500 medians (here against 2,000)", "Section 5.1, Fig. 4")
def too_many_words(runs: Records) -> Finding:
    largest = runs.where("figure4").table["n_words"].max()
    if largest < 5000:
        return untestable(
            "not run on SIVAL, as the four objects of our part give only 2,000 medians"
        )
    return _in_figure4(runs, partial(_sizes, 2000, 5000))


@claim("L1 ranks better than the Euclidean and Hamming distances", "Section 4.2")
def l1_is_best(runs: Records) -> Finding:
    pairs = [("default", "l2"), ("default", "hamming")]
    return _judged(runs, ["choices"], partial(_contrasts, pairs))


@claim("If β is large enough, the distance of two points approximates their ρ", "Appendix")
def approximation(runs: Records) -> Finding:
    """This is arithmetic on every pair of some real descriptors, so it needs no interval."""
    close = runs.where("kernel").table.groupby("beta")["close"].min()
    ours = (
        f"up to a factor, within a tenth for {close.iloc[-1]:.0%} of pairs at β = {close.index[-1]:g}"
        f", and for {close.iloc[0]:.0%} at the paper's {close.index[0]:g}"
    )
    return Finding(ours, "", "holds" if close.iloc[-1] > 0.5 else "reversed")


@question("At the paper's size and α, the graphs' edges help")
def topology_helps(runs: Records) -> Finding:
    pairs = [("paper", "no-edges"), ("paper", "shuffled")]
    return everywhere(_contrasts(pairs, runs.where("edges")))


@question("Nesting beats its seeds with as many words in all, found in the paper's way")
def more_than_words(runs: Records) -> Finding:
    return everywhere(
        compare(part.where(variant_id="nested"), part.where(variant_id="points-2000"))
        for _, part in runs.where("controls", dataset=[PAPER_SET, OTHER_SET]).by("subset")
    )


@question("It still does if the seeds' words are found by plain k-means")
def beats_k_means(runs: Records) -> Finding:
    def gaps(part: Records) -> Iterator[Comparison]:
        plain = part.where(variant_id="k-means-seeds")
        for (size,), nested in part.where(variant_id=_ALL_LAYERS).by("n_words"):
            in_all = len(SINGLE) * size
            if in_all in set(plain.table["n_words"]):
                yield compare(nested, plain.where(n_words=in_all), f"{in_all:,.0f} words")

    curves = runs.having(*_CURVES).where(_CURVES)
    return everywhere(gap for _, part in curves.by("subset") for gap in gaps(part))
