"""The claims about the SERVE signature."""

from collections.abc import Iterator

from cbirbook.chapters import HOLIDAYS
from cbirbook.experiments.records import Records
from cbirbook.experiments.verdicts import (
    Comparison,
    Finding,
    claim,
    compare,
    everywhere,
    untestable,
)
from cbirbook.metrics import paired_bootstrap

TITLE = "SERVE"


def against(runs: Records, rival: str) -> Iterator[Comparison]:
    """SERVE minus a rival, in each cell of Table 1."""
    for (_, feature), cell in runs.where("table1").by("subset", "features"):
        yield compare(cell.where(method="serve"), cell.where(method=rival), feature)


def without(runs: Records, ablation: str) -> Iterator[Comparison]:
    """SERVE minus one of its ablations, on each subset and feature."""
    for (_, feature), cell in runs.where("ablation").by("subset", "features"):
        yield compare(cell.where(variant_id="default"), cell.where(variant_id=ablation), feature)


def _faster(runs: Records, quick: str, slow: str) -> Iterator[Comparison]:
    for (subset, feature), cell in runs.where("table2").by("subset", "features"):
        ms = cell.table.set_index("method")["ms"]
        saved = paired_bootstrap(ms[slow], ms[quick])
        yield Comparison(subset, f"{feature} (ms saved)", saved, "ms")


@claim("SERVE beats BoVW with every feature on every set", "Table 1: 9 of 9")
def beats_bovw(runs: Records) -> Finding:
    return everywhere(against(runs, "bovw"))


@claim("SERVE beats VLAD+ with every feature on every set", "Table 1: 9 of 9")
def beats_vlad(runs: Records) -> Finding:
    return everywhere(against(runs, "vlad"))


@claim("SERVE beats IFV with every feature on every set", "Table 1: 9 of 9")
def beats_fisher(runs: Records) -> Finding:
    return everywhere(against(runs, "fisher"))


@claim(
    "Equation 3, with no normalisation and Euclidean ranking, beats VLAD+",
    "Section 3.1 and Table 1",
)
def as_printed(runs: Records) -> Finding:
    comparisons = []
    for (_, feature), cell in runs.having("ablation", "table1").by("subset", "features"):
        ours = cell.where("ablation", variant_id="as-printed")
        comparisons.append(compare(ours, cell.where("table1", method="vlad"), feature))
    return everywhere(comparisons)


@claim("SERVE leads at every vocabulary size", "Fig. 5")
def every_size(runs: Records) -> Finding:
    return everywhere(
        compare(cell.where(method="serve"), cell.where(method=rival), f"K = {k:.0f}", rival)
        for (_, k), cell in runs.where("figure5").by("subset", "n_words")
        for rival in ("bovw", "vlad", "fisher")
    )


@claim("More than 64 words score better", "Section 5.3")
def more_words(runs: Records) -> Finding:
    return everywhere(
        compare(cell.where(n_words=256), cell.where(n_words=64), method)
        for (_, method), cell in runs.where("figure5").by("subset", "method")
    )


@claim("The soft weight φ helps", "Section 3.1; not measured")
def soft_helps(runs: Records) -> Finding:
    return everywhere(without(runs, "hard"))


@claim("Equalising by σᵢ helps", "Section 3.1; not measured")
def equalising_helps(runs: Records) -> Finding:
    return everywhere(without(runs, "unequalised"))


@claim("SERVE is faster to compute than IFV", "Table 2: 1.4 to 1.5 times")
def faster_than_fisher(runs: Records) -> Finding:
    return everywhere(_faster(runs, "serve", "fisher"))


@claim("SERVE is slower to compute than VLAD+", "Table 2: 1.4 to 1.5 times")
def slower_than_vlad(runs: Records) -> Finding:
    return everywhere(_faster(runs, "vlad", "serve"))


@claim("The absolute scores of SERVE", "Table 1: 53.65 mAP on Holidays with RootSIFT")
def scores(runs: Records) -> Finding:
    ours = runs.where("table1", subset=HOLIDAYS, features="rootsift", method="serve")
    return untestable(f"{ours.score:.1f} mAP on {HOLIDAYS}, a different set")
