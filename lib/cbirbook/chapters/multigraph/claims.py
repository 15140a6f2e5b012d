"""The claims about multi-graph embedding."""

from collections.abc import Iterator

from cbirbook.chapters import HOLIDAYS, UCID
from cbirbook.experiments.records import Records
from cbirbook.experiments.verdicts import (
    Comparison,
    Finding,
    better,
    claim,
    compare,
    everywhere,
    not_worse,
    untestable,
)
from cbirbook.metrics import paired_bootstrap

TITLE = "Multi-graph"
_USUAL_ENERGIES = [0.7, 0.8]


def over_concatenation(runs: Records) -> Iterator[Comparison]:
    """Each way to use the three views, minus simply joining them."""
    for _, part in runs.where("baselines").by("subset"):
        for (variant,), cell in part.by("variant_id"):
            if variant != "joined":
                yield compare(cell, part.where(variant_id="joined"), part.titles[variant])


def _gains(runs: Records, experiment: str, **values: object) -> Iterator[Comparison]:
    """Each embedded view of an experiment, minus its signature alone."""
    embedded = runs.having(experiment, "unembedded").where(experiment, **values)
    columns = ("subset", "signature", "features", "method", "energy")
    for (subset, signature, feature, method, energy), cell in embedded.by(*columns):
        plain = runs.where("unembedded", subset=subset, method=signature, features=feature)
        yield compare(cell, plain, signature, feature, method, f"ε = {energy}")


@claim("On Holidays, no other m and d beat 10 and 1,024", "Fig. 6")
def subspaces(runs: Records) -> Finding:
    comparisons = []
    for (_, method), part in runs.where("figure6", dataset="Holidays").by("subset", "method"):
        chosen = part.where(n_subspaces=10, subspace_dim=1024)
        for (m, d), cell in part.by("n_subspaces", "subspace_dim"):
            if (m, d) != (10, 1024):
                comparisons.append(compare(chosen, cell, method, f"m = {m:g}, d = {d:g}"))
    return everywhere(comparisons, not_worse)


@claim("EGF and LGF improve one SERVE view on Holidays and UCID, at ε = 0.7 and 0.8", "Fig. 7")
def embedding_helps(runs: Records) -> Finding:
    return everywhere(_gains(runs, "figure7", energy=_USUAL_ENERGIES, dataset=["Holidays", "UCID"]))


@claim("They improve the LCS and LBP views on UKBench", "Fig. 7")
def embedding_helps_ukbench(runs: Records) -> Finding:
    return everywhere(
        _gains(runs, "figure7", energy=_USUAL_ENERGIES, dataset="UKBench", features=["lcs", "lbp"])
    )


@claim("LGF beats EGF in every setting", "Fig. 7")
def late_beats_early(runs: Records) -> Finding:
    views = runs.where("figure7", energy=_USUAL_ENERGIES)
    return everywhere(
        compare(cell.where(method="lgf"), cell.where(method="egf"), feature, f"ε = {energy}")
        for (_, feature, energy), cell in views.by("subset", "features", "energy")
    )


@claim("EGF has far fewer dimensions than LGF", "Fig. 7")
def early_is_shorter(runs: Records) -> Finding:
    views = runs.where("figure7", energy=_USUAL_ENERGIES)
    late = views.where(method="lgf").table["dimensions"].to_numpy()
    early = views.where(method="egf").table["dimensions"].to_numpy()
    saved = Comparison("all subsets", "", paired_bootstrap(late, early), "dimensions")
    return Finding(f"{early.mean():,.0f} against {late.mean():,.0f} on average", "", better(saved))


@claim("ε = 0.6 is worse than 0.7", "Section 5.4")
def low_energy(runs: Records) -> Finding:
    return everywhere(
        compare(cell.where(energy=0.7), cell.where(energy=0.6), feature, method)
        for (_, feature, method), cell in runs.where("figure7").by("subset", "features", "method")
    )


@claim("Dividing by δ helps", "Section 4.2; not measured")
def delta_helps(runs: Records) -> Finding:
    return everywhere(
        compare(part.where(variant_id="lgf"), part.where(variant_id="unscaled"))
        for _, part in runs.where("baselines").by("subset")
    )


@claim("Three fused views beat each single one", "Table 3")
def fusion_helps(runs: Records) -> Finding:
    single = runs.having("figure7", "baselines").where("figure7", energy=0.7)
    comparisons = []
    for (subset, feature, method), cell in single.by("subset", "features", "method"):
        fused = runs.where("baselines", subset=subset, variant_id=method)
        comparisons.append(compare(fused, cell, feature, method))
    return everywhere(comparisons)


@claim("LGF improves BoVW, VLAD+ and IFV too", "Fig. 8")
def helps_rivals(runs: Records) -> Finding:
    return everywhere(_gains(runs, "figures8-9", method="lgf", energy=0.8))


@claim("After LGF, SERVE is still the best signature", "Fig. 8")
def serve_stays_best(runs: Records) -> Finding:
    late = runs.having("figure7", "figures8-9").where(method="lgf", energy=0.8)
    rivals = late.where("figures8-9")
    comparisons = []
    for (subset, feature, name), cell in rivals.by("subset", "features", "signature"):
        serve = late.where("figure7", subset=subset, features=feature)
        comparisons.append(compare(serve, cell, feature, name))
    return everywhere(comparisons)


@claim("It beats the published methods on Holidays and UCID", "Table 4: 86.8 and 76.2 mAP")
def state_of_the_art(runs: Records) -> Finding:
    lgf = runs.where("baselines", variant_id="lgf")
    ours = [f"{lgf.where(subset=subset).score:.1f} on {subset}" for subset in (HOLIDAYS, UCID)]
    return untestable(" and ".join(ours))
