"""The claims about the SERVE signature."""

from collections.abc import Iterator

from cbirbook.experiments.records import HOLIDAYS, Records
from cbirbook.experiments.verdicts.rules import Comparison, Finding, compare, everywhere, untestable
from cbirbook.metrics import paired_bootstrap


def against(runs: Records, rival: str) -> Iterator[Comparison]:
    """SERVE minus a rival, in each cell of Table 1."""
    for (_, feature), cell in runs.where("table1").by("subset", "features"):
        yield compare(cell.where(method="serve"), cell.where(method=rival), feature)


def without(runs: Records, variant: str) -> Iterator[Comparison]:
    """SERVE minus one of its ablations, on each subset and feature."""
    for (_, feature), cell in runs.where("ablation").by("subset", "features"):
        yield compare(cell.where(variant="default"), cell.where(variant=variant), feature)


def _faster(runs: Records, quick: str, slow: str) -> Iterator[Comparison]:
    for (subset, feature), cell in runs.where("table2").by("subset", "features"):
        ms = cell.table.set_index("method")["ms"]
        saved = paired_bootstrap(ms[slow], ms[quick])
        yield Comparison(f"{subset}, {feature} (ms saved)", saved, margin=0)


def findings(runs: Records) -> dict[str, Finding]:
    sizes = runs.where("figure5")
    printed_form = (
        compare(
            cell.where("ablation", variant="equation 3 as printed"),
            cell.where("table1", method="vlad"),
            feature,
        )
        for (_, feature), cell in runs.where(n_words=64).by("subset", "features")
    )
    ours = runs.where("table1", subset=HOLIDAYS, features="rootsift", method="serve")
    return {
        "beats_bovw": everywhere(against(runs, "bovw")),
        "beats_vlad": everywhere(against(runs, "vlad")),
        "beats_fisher": everywhere(against(runs, "fisher")),
        "as_printed": everywhere(printed_form),
        "every_size": everywhere(
            compare(cell.where(method="serve"), cell.where(method=rival), f"K = {k:.0f}", rival)
            for (_, k), cell in sizes.by("subset", "n_words")
            for rival in ("bovw", "vlad", "fisher")
        ),
        "more_words": everywhere(
            compare(cell.where(n_words=256), cell.where(n_words=64), method)
            for (_, method), cell in sizes.by("subset", "method")
        ),
        "soft_helps": everywhere(without(runs, "without φ")),
        "equalising_helps": everywhere(without(runs, "without equalising")),
        "faster_than_fisher": everywhere(_faster(runs, "serve", "fisher")),
        "slower_than_vlad": everywhere(_faster(runs, "vlad", "serve")),
        "scores": untestable(f"{ours.score:.1f} mAP on {HOLIDAYS}, a different set"),
    }
