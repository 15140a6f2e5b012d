"""The claims about multi-graph embedding, each under three widths of the kernel."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

import numpy as np

from cbirbook.chapters import HOLIDAYS, UCID, both
from cbirbook.chapters.multigraph.study import OWN_WIDTHS, READINGS
from cbirbook.experiments.comparisons import Comparison, compare, over_the_strongest, overall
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
    under_each,
    untestable,
)
from cbirbook.plots.style import label

TITLE = "Multi-graph"
_USUAL_ENERGIES = [0.7, 0.8]
#: m·d may reach 3D, and SERVE of RootSIFT has 4,096 dimensions.
_BOUND = 3 * 4096
#: How the paper fuses the views for its best score on each set, with LGF at ε = 0.8.
BEST_FUSION = {"Holidays": "feature", "UKBench": "feature", "UCID": "score"}

#: From the runs under one reading to some comparisons.
Asking = Callable[[Records], Iterable[Comparison]]


def _judged(embedded: Records, ask: Asking, rule: Rule = better) -> Finding:
    def comparisons(reading: Reading) -> Iterable[Comparison]:
        return ask(embedded.where(**reading.settings))

    return under_each(READINGS, comparisons, rule)


def _named(*values: object) -> list[str]:
    return [f"ε = {value}" if isinstance(value, float) else label(value) for value in values]


def _contrast(column: str, a: Any, b: Any, by: list[str], runs: Records) -> list[Comparison]:
    """The runs where `column` is `a` minus those where it is `b`, for each value of the others."""
    return [
        compare(cell.where(**{column: a}), cell.where(**{column: b}), *_named(*values))
        for (_, *values), cell in runs.by("subset", *by)
    ]


def _gains(runs: Records, embedded: Records) -> Iterator[Comparison]:
    """Each embedded view, minus its signature alone."""
    plain = runs.where("unembedded")
    columns = ("subset", "signature", "features", "method", "energy")
    for (subset, signature, feature, *rest), cell in embedded.by(*columns):
        alone = plain.where(subset=subset, method=signature, features=feature)
        yield compare(cell, alone, *_named(signature, feature, *rest))


def _figure7(runs: Records) -> Records:
    return both(runs.having("figure7", "unembedded"), "figure7")


def _others(runs: Records, method: str) -> Records:
    """The other signatures at ε = 0.8, where the paper finds that they gain most."""
    complete = runs.having("figures8-9", "figure7", "figure7-readings", "unembedded")
    return both(complete, "figures8-9").where(method=method, energy=0.8)


def _without(runs: Records, **values: Any) -> Records:
    left_out = runs.where(**values).table.index
    return Records(runs.table.drop(left_out), runs.subsets)


def _subspaces(is_rival: Callable[[int], bool], runs: Records) -> Iterator[Comparison]:
    """The paper's m and d, minus each other pair whose product `is_rival`."""
    for (_, method), part in runs.by("subset", "method"):
        chosen = part.where(n_subspaces=10, subspace_dim=1024)
        for (m, d), cell in part.by("n_subspaces", "subspace_dim"):
            if (m, d) != (10, 1024) and is_rival(m * d):
                yield compare(chosen, cell, label(method), f"m = {m:g}, d = {d:g}")


def _serve_leads(runs: Records, others: Records) -> Iterator[Comparison]:
    """SERVE minus its strongest rival. The paper says "overall", so descriptors are averaged."""
    serve = both(runs, "figure7")
    shared = ("subset", "method", "energy", "bandwidth")
    for values, part in others.by(*shared):
        ours = serve.where(**dict(zip(shared, values, strict=True)))
        leads = []
        for (name,), rival in part.by("signature"):
            gaps = [compare(ours.where(features=f), cell) for (f,), cell in rival.by("features")]
            leads.append(overall(gaps)._replace(subset=values[0], setting=label(name)))
        yield over_the_strongest(leads)


def over_rivals(runs: Records, fused: Records) -> Iterator[Comparison]:
    """The paper's best method on each set, minus each rival that we ran."""
    for (subset, name), part in fused.by("subset", "dataset"):
        ours = part.where(method="lgf", energy=0.8, combine=BEST_FUSION[name])
        for (rival,), cell in runs.where("rivals", subset=subset).by("method"):
            yield compare(ours, cell, label(rival))


def _over_the_stronger(runs: Records, fused: Records) -> Iterator[Comparison]:
    for _, part in fused.by("subset"):
        yield over_the_strongest(over_rivals(runs, part))


def over_concatenation(runs: Records) -> Iterator[Comparison]:
    """Each way to use the three views, minus simply joining them."""
    for _, part in runs.where("baselines").by("subset"):
        for (variant,), cell in part.by("variant_id"):
            if variant != "joined":
                yield compare(cell, part.where(variant_id="joined"), part.titles[variant])


@claim(
    "m = 10 and d = 1,024 score best (here against the other pairs with that product)",
    "Section 5.4, Fig. 6",
)
def subspaces(runs: Records) -> Finding:
    # Smaller products score far less, and would decide the mean alone.
    ask = partial(_subspaces, lambda product: product == 10 * 1024)
    return _judged(both(runs, "figure6"), ask)


@claim("Going past m·d = 3D is likely to do harm", "Section 4.1")
def bound(runs: Records) -> Finding:
    return _judged(both(runs, "figure6"), partial(_subspaces, lambda product: product > _BOUND))


def _own_widths(runs: Records) -> dict[str, float]:
    """Each descriptor's best bandwidth on Holidays, over both embeddings and both usual ε."""
    views = _figure7(runs).where(subset=HOLIDAYS, energy=_USUAL_ENERGIES)
    means = views.table.pivot_table("score", "bandwidth", "features")
    return {str(feature): float(width) for feature, width in means.idxmax().items()}


def _helps_serve(runs: Records, **values: Any) -> Finding:
    """The descriptors want different widths, so these claims get one more reading."""
    views = _figure7(runs).where(energy=_USUAL_ENERGIES, **values)
    widths = _own_widths(runs)

    def gains(reading: Reading) -> Iterator[Comparison]:
        for (feature,), part in views.by("features"):
            settings: dict[str, Any] = {"bandwidth": widths[feature]} | reading.settings
            yield from _gains(runs, part.where(**settings))

    return under_each([*READINGS, OWN_WIDTHS], gains)


@claim("On Holidays and UCID, LGF improves SERVE at ε = 0.7 and 0.8", "Section 5.4, Fig. 7")
def late_helps(runs: Records) -> Finding:
    return _helps_serve(runs, method="lgf", dataset=["Holidays", "UCID"])


@claim("So does EGF", "Section 5.4, Fig. 7")
def early_helps(runs: Records) -> Finding:
    return _helps_serve(runs, method="egf", dataset=["Holidays", "UCID"])


@claim("On UKBench both improve SERVE too, with LCS and LBP", "Section 5.4, Fig. 7")
def embedding_helps_ukbench(runs: Records) -> Finding:
    return _helps_serve(runs, features=["lcs", "lbp"], dataset="UKBench")


@claim("On UKBench, EGF makes SERVE of RootSIFT worse at every ε", "Section 5.4, Fig. 7")
def early_harms(runs: Records) -> Finding:
    views = _figure7(runs).where(
        dataset="UKBench", method="egf", features="rootsift", energy=[0.6, *_USUAL_ENERGIES]
    )

    def losses(embedded: Records) -> list[Comparison]:
        return [gain._replace(estimate=gain.estimate * -1) for gain in _gains(runs, embedded)]

    return _judged(views, losses)


@claim("ε = 0.6 is too low: 0.7 scores better", "Section 5.4, Fig. 7")
def low_energy(runs: Records) -> Finding:
    return _judged(_figure7(runs), partial(_contrast, "energy", 0.7, 0.6, ["features", "method"]))


@claim("LGF beats EGF consistently, on single views", "Section 5.4, Fig. 7")
def late_beats_early(runs: Records) -> Finding:
    views = _figure7(runs).where(energy=_USUAL_ENERGIES)
    return _judged(views, partial(_contrast, "method", "lgf", "egf", ["features", "energy"]))


@claim("EGF has far fewer dimensions than LGF", "Sections 4.2.3 and 5.4, Fig. 7")
def early_is_shorter(runs: Records) -> Finding:
    def saved(views: Records) -> Iterator[Comparison]:
        """The seeds take the place of queries."""
        for (subset, *values), cell in views.by("subset", "features", "energy"):
            early, late = (cell.where(method=name).table["dimensions"] for name in ("egf", "lgf"))
            shares = 100 * (1 - np.divide(early.to_numpy(), late.to_numpy()))
            estimate = Estimate.of(shares, source=subset)
            yield Comparison(subset, ", ".join(_named(*values)), estimate, "%")

    return _judged(_figure7(runs).where(energy=_USUAL_ENERGIES), saved)


@claim("Dividing by δ adds to the score (here of fused views)", "Section 4.2.1")
def delta_helps(runs: Records) -> Finding:
    complete = runs.having("delta", "table3", "table3-readings")
    fused = complete.where(["delta", "table3", "table3-readings"], energy=0.7, combine="feature")
    return _judged(fused, partial(_contrast, "scale", True, False, ["method"]))


@claim("Three views, fused in either way, are far better than each one", "Section 5.5, Table 3")
def fusion_helps(runs: Records) -> Finding:
    single = both(runs, "figure7")

    def gains(fused: Records) -> Iterator[Comparison]:
        shared = ("subset", "bandwidth", "method", "energy")
        for values, part in fused.by(*shared):
            views = single.where(**dict(zip(shared, values, strict=True)))
            for (feature,), view in views.by("features"):
                for (level,), cell in part.by("combine"):
                    yield compare(cell, view, *_named(*values[2:], level, feature))

    return _judged(both(runs.having("table3", "figure7", "figure7-readings"), "table3"), gains)


@claim("With fused views too, LGF beats EGF", "Table 3: 12 of 12")
def fused_late_beats_early(runs: Records) -> Finding:
    ask = partial(_contrast, "method", "lgf", "egf", ["combine", "energy"])
    return _judged(both(runs, "table3"), ask)


@claim("With fused views, ε = 0.8 beats 0.7 on Holidays and UKBench", "Table 3: 8 of 8")
def fused_energy(runs: Records) -> Finding:
    fused = both(runs, "table3").where(dataset=["Holidays", "UKBench"])
    return _judged(fused, partial(_contrast, "energy", 0.8, 0.7, ["method", "combine"]))


@claim("LGF improves BoVW, VLAD+ and IFV too", "Section 5.6, Fig. 8")
def helps_rivals(runs: Records) -> Finding:
    return _judged(_others(runs, "lgf"), partial(_gains, runs))


@claim("So does EGF, except for VLAD+ of RootSIFT", "Section 5.6, Fig. 9")
def early_helps_rivals(runs: Records) -> Finding:
    views = _without(_others(runs, "egf"), signature="vlad", features="rootsift")
    return _judged(views, partial(_gains, runs))


@claim("After LGF, SERVE is best overall on each set", "Section 5.6, Fig. 8")
def serve_stays_best(runs: Records) -> Finding:
    return _judged(_others(runs, "lgf"), partial(_serve_leads, runs))


@claim("After EGF, too", "Section 5.6, Fig. 9")
def serve_stays_best_early(runs: Records) -> Finding:
    return _judged(_others(runs, "egf"), partial(_serve_leads, runs))


@claim(
    "Fused LGF beats the state of the art on Holidays and UCID (here the stronger of HE and ASMK*)",
    "Section 5.6, Tables 4a and 4c",
)
def state_of_the_art(runs: Records) -> Finding:
    fused = both(runs.having("table3", "rivals"), "table3").where(dataset=["Holidays", "UCID"])
    return _judged(fused, partial(_over_the_stronger, runs))


@claim("On UKBench it is comparable (here no worse than that rival)", "Section 5.6, Table 4b")
def comparable_on_ukbench(runs: Records) -> Finding:
    fused = both(runs.having("table3", "rivals"), "table3").where(dataset="UKBench")
    return _judged(fused, partial(_over_the_stronger, runs), not_worse)


@claim("It scores 86.8 mAP on Holidays and 76.2 on UCID", "Tables 3 and 4")
def scores(runs: Records) -> Finding:
    late = runs.where("table3", method="lgf", energy=0.8)
    cells = {
        subset: late.where(subset=subset, combine=BEST_FUSION[late.subsets[subset]["name"]])
        for subset in (HOLIDAYS, UCID)
    }
    ours = " and ".join(f"{cell.score:.1f} on {subset}" for subset, cell in cells.items())
    return untestable(f"{ours}, which are only parts of those sets")


def _tuned_gains(runs: Records, method: str) -> Iterator[Comparison]:
    """Each descriptor gets its best σ and ε on Holidays, and is checked on the other sets."""
    views = _figure7(runs).where(method=method, energy=_USUAL_ENERGIES)
    for (feature,), part in views.where(subset=HOLIDAYS).by("features"):
        (bandwidth, energy), _ = max(part.by("bandwidth", "energy"), key=lambda item: item[1].score)
        chosen = views.where(features=feature, bandwidth=bandwidth, energy=energy)
        yield from _gains(runs, chosen.where(dataset=["UKBench", "UCID"]))


@question("With each descriptor's σ and ε chosen on Holidays, LGF improves SERVE on the other sets")
def tuned_late_helps(runs: Records) -> Finding:
    return everywhere(_tuned_gains(runs, "lgf"))


@question("So does EGF")
def tuned_early_helps(runs: Records) -> Finding:
    return everywhere(_tuned_gains(runs, "egf"))


@question("At our defaults, LGF adds to three views that are simply joined")
def graph_adds(runs: Records) -> Finding:
    return everywhere(_contrast("variant_id", "lgf", "joined", [], runs.where("baselines")))


@question("At our defaults, LGF's ten graphs beat one graph of the whole signature")
def subspaces_add(runs: Records) -> Finding:
    return everywhere(_contrast("variant_id", "lgf", "one-graph", [], runs.where("baselines")))
