"""The claims about the SERVE signature, and our own questions."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from cbirbook.chapters import HOLIDAYS, both
from cbirbook.chapters.serve.study import READINGS
from cbirbook.experiments.comparisons import Comparison, compare, over_the_strongest
from cbirbook.experiments.estimates import Estimate
from cbirbook.experiments.plan import Reading
from cbirbook.experiments.records import Records
from cbirbook.experiments.verdicts import (
    Finding,
    claim,
    everywhere,
    question,
    under_each,
    untestable,
)
from cbirbook.features.keypoints import MAX_KEYPOINTS
from cbirbook.plots.style import label

TITLE = "SERVE"
_RIVALS = ("bovw", "vlad", "fisher")


def _as_read(cell: Records, method: str, reading: Reading) -> Records:
    """One signature's runs of one descriptor. Only SERVE's normalisation is open."""
    settings = dict(reading.settings) if method == "serve" else {}
    has_keypoints = cell.table["features"].iloc[0] == "rootsift"
    settings["max_keypoints"] = (
        reading.settings["max_keypoints"] if has_keypoints else MAX_KEYPOINTS
    )
    return cell.where(method=method, **settings)


def leads(table: Records, rival: str, reading: Reading = READINGS[0]) -> Iterator[Comparison]:
    """SERVE minus a rival, in each cell of a table like Table 1."""
    for (_, feature), cell in table.by("subset", "features"):
        ours, theirs = (_as_read(cell, method, reading) for method in ("serve", rival))
        yield compare(ours, theirs, label(feature))


def against(runs: Records, rival: str) -> Iterator[Comparison]:
    """Those of Table 1 itself, in our default reading."""
    return leads(runs.where("table1"), rival)


def without(runs: Records, ablation: str) -> Iterator[Comparison]:
    """SERVE minus one of its ablations, on each subset and feature."""
    for (_, feature), cell in runs.where("ablation").by("subset", "features"):
        whole, ablated = (cell.where(variant_id=name) for name in ("default", ablation))
        yield compare(whole, ablated, label(feature))


def by_resolution(runs: Records) -> dict[str, dict[int, Finding]]:
    """Table 1's three claims on UKBench, at each size of the photos, in our default reading."""
    sizes = list(runs.where("resolution").by("max_side"))
    return {
        f"SERVE beats {label(rival)}": {
            side: everywhere(leads(table, rival)) for (side,), table in sizes
        }
        for rival in _RIVALS
    }


def _time_saved(runs: Records, quick: str, slow: str) -> Iterator[Comparison]:
    """The rounds of a timing take the place of queries."""
    for (subset, feature), cell in runs.where("table2").by("subset", "features"):
        ms = cell.table.set_index("method")["ms"]
        saved = 100 * (1 - np.divide(ms[quick], ms[slow]))
        setting = f"{label(feature)}, {label(quick)} against {label(slow)}"
        yield Comparison(subset, setting, Estimate.of(saved, source=subset), "%")


@claim("SERVE beats BoVW by far, with each descriptor on each set", "Section 5.3, Table 1")
def beats_bovw(runs: Records) -> Finding:
    return under_each(READINGS, partial(leads, both(runs, "table1"), "bovw"))


@claim("SERVE beats VLAD+ consistently, if only just with LBP", "Section 5.3, Table 1")
def beats_vlad(runs: Records) -> Finding:
    return under_each(READINGS, partial(leads, both(runs, "table1"), "vlad"))


@claim("SERVE beats IFV, with each descriptor on each set", "Section 5.3, Table 1")
def beats_fisher(runs: Records) -> Finding:
    return under_each(READINGS, partial(leads, both(runs, "table1"), "fisher"))


@claim("With RootSIFT on Holidays, SERVE leads at every vocabulary size", "Section 5.3, Fig. 5")
def every_size(runs: Records) -> Finding:
    def comparisons(reading: Reading) -> Iterator[Comparison]:
        for (_, k), cell in both(runs, "figure5").by("subset", "n_words"):
            ours = _as_read(cell, "serve", reading)
            yield over_the_strongest(
                compare(ours, _as_read(cell, rival, reading), f"K = {k:.0f}", label(rival))
                for rival in _RIVALS
            )

    return under_each(READINGS, comparisons)


@claim("A larger vocabulary scores better still (here 256 words against 64)", "Section 5.3, Fig. 5")
def more_words(runs: Records) -> Finding:
    def comparisons(reading: Reading) -> Iterator[Comparison]:
        for (_, method), cell in both(runs, "figure5").by("subset", "method"):
            curve = _as_read(cell, method, reading)
            yield compare(curve.where(n_words=256), curve.where(n_words=64), label(method))

    return under_each(READINGS, comparisons)


@claim("SERVE takes less time to compute than IFV", "Section 5.3, Table 2")
def faster_than_fisher(runs: Records) -> Finding:
    return everywhere(_time_saved(runs, "serve", "fisher"))


@claim("VLAD+ and BoVW take less time than SERVE", "Section 5.3, Table 2")
def slower_than_vlad(runs: Records) -> Finding:
    return everywhere([*_time_saved(runs, "vlad", "serve"), *_time_saved(runs, "bovw", "serve")])


@claim("SERVE's scores, such as 53.65 mAP on Holidays with RootSIFT", "Table 1")
def scores(runs: Records) -> Finding:
    ours = runs.where("table1", subset=HOLIDAYS, features="rootsift", method="serve")
    return untestable(f"{ours.score:.1f} mAP on {HOLIDAYS}, which is only a part of that set")


@question("Equation 3 with no normalisation at all beats VLAD+")
def as_printed(runs: Records) -> Finding:
    comparisons = []
    for (_, feature), cell in runs.having("ablation", "table1").by("subset", "features"):
        ours = cell.where("ablation", variant_id="as-printed")
        comparisons.append(compare(ours, cell.where("table1", method="vlad"), label(feature)))
    return everywhere(comparisons)


@question("Once intra-normalised, SERVE gains by the soft weight φ")
def soft_helps(runs: Records) -> Finding:
    return everywhere(without(runs, "hard"))


@question("Once intra-normalised, SERVE gains by equalising")
def equalising_helps(runs: Records) -> Finding:
    return everywhere(without(runs, "unequalised"))
