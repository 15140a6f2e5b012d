"""The claims about multi-graph embedding."""

from collections.abc import Iterator

from cbirbook.experiments.records import HOLIDAYS, UCID, Records
from cbirbook.experiments.verdicts.rules import (
    Comparison,
    Finding,
    better,
    compare,
    everywhere,
    not_worse,
    untestable,
)
from cbirbook.metrics import paired_bootstrap


def over_concatenation(runs: Records) -> Iterator[Comparison]:
    """Each way to use the three views, minus simply joining them."""
    for _, part in runs.where("baselines").by("subset"):
        for (variant,), cell in part.by("variant"):
            if variant != "concatenation":
                yield compare(cell, part.where(variant="concatenation"), variant)


def _gains(runs: Records, embedded: Records) -> Iterator[Comparison]:
    for (subset, name, feature, method, energy), cell in embedded.by(
        "subset", "signature", "features", "method", "energy"
    ):
        plain = runs.where("unembedded", subset=subset, method=name, features=feature)
        yield compare(cell, plain, name, feature, method, f"ε = {energy}")


def findings(runs: Records) -> dict[str, Finding]:
    views = runs.where("figure7", energy=[0.7, 0.8])
    rivals = runs.where("figures8-9", method="lgf")
    baselines = runs.where("baselines")
    late, early = (
        views.where(method=name).table["dimensions"].to_numpy() for name in ("lgf", "egf")
    )
    shorter = Comparison("all views (dimensions saved)", paired_bootstrap(late, early), 1)
    ours = [baselines.where(subset=subset, variant="LGF").score for subset in (HOLIDAYS, UCID)]
    return {
        "subspaces": everywhere(
            (
                compare(
                    part.where(n_subspaces=10, subspace_dim=1024),
                    cell,
                    method,
                    f"m = {m:g}, d = {d:g}",
                )
                for (_, method), part in runs.where("figure6", dataset="Holidays").by(
                    "subset", "method"
                )
                for (m, d), cell in part.by("n_subspaces", "subspace_dim")
                if (m, d) != (10, 1024)
            ),
            not_worse,
        ),
        "embedding_helps": everywhere(_gains(runs, views.where(dataset=["Holidays", "UCID"]))),
        "embedding_helps_ukbench": everywhere(
            _gains(runs, views.where(dataset="UKBench", features=["lcs", "lbp"]))
        ),
        "late_beats_early": everywhere(
            compare(cell.where(method="lgf"), cell.where(method="egf"), feature, f"ε = {energy}")
            for (_, feature, energy), cell in views.by("subset", "features", "energy")
        ),
        "early_is_shorter": Finding(
            f"{early.mean():,.0f} against {late.mean():,.0f} on average", "", better(shorter)
        ),
        "low_energy": everywhere(
            compare(cell.where(energy=0.7), cell.where(energy=0.6), feature, method)
            for (_, feature, method), cell in runs.where("figure7").by(
                "subset", "features", "method"
            )
        ),
        "delta_helps": everywhere(
            compare(part.where(variant="LGF"), part.where(variant="LGF without δ"))
            for _, part in baselines.by("subset")
        ),
        "fusion_helps": everywhere(
            compare(baselines.where(subset=subset, variant=method.upper()), cell, feature, method)
            for (subset, feature, method), cell in views.where(energy=0.7).by(
                "subset", "features", "method"
            )
        ),
        "helps_rivals": everywhere(_gains(runs, rivals.where(energy=0.8))),
        "serve_stays_best": everywhere(
            compare(
                views.where(subset=subset, features=feature, method="lgf", energy=0.8),
                cell,
                feature,
                name,
            )
            for (subset, feature, name), cell in rivals.where(energy=0.8).by(
                "subset", "features", "signature"
            )
        ),
        "state_of_the_art": untestable(f"{ours[0]:.1f} on {HOLIDAYS} and {ours[1]:.1f} on {UCID}"),
    }
