"""Our questions about DINOv2. The papers predate it, so none of these is a claim of theirs."""

from collections.abc import Iterator

from cbirbook import chapters
from cbirbook.chapters import INSTANCE_SETS
from cbirbook.chapters.scoreboard.study import over_seeds
from cbirbook.experiments.comparisons import Comparison, compare
from cbirbook.experiments.records import Records
from cbirbook.experiments.verdicts import Finding, everywhere, question

TITLE = "A network's features"


def serve_leads(runs: Records, rival: str) -> Iterator[Comparison]:
    """SERVE minus a rival, on patch tokens, for each subset and number of words."""
    for (_, k), cell in runs.where("signatures").by("subset", "n_words"):
        yield compare(cell.where(method="serve"), cell.where(method=rival), f"K = {k:.0f}")


def gains(runs: Records, experiment: str, after: str, before: str) -> Iterator[Comparison]:
    """One variant minus another, on each subset."""
    for _, part in runs.where(experiment).by("subset"):
        yield compare(part.where(variant_id=after), part.where(variant_id=before))


def gains_by_patches(runs: Records) -> Iterator[Comparison]:
    """The network's two views minus its class token alone."""
    alone = over_seeds(chapters.load("scoreboard"), "dinov2")
    return _on_shared_subsets(runs.where("additions", variant_id="network"), alone)


def gains_by_verifying(runs: Records) -> Iterator[Comparison]:
    """`hybrid` minus the same views with no shortlist."""
    hybrid = over_seeds(chapters.load("scoreboard"), "hybrid")
    unverified = runs.where("additions", variant_id="rootsift")
    return _on_shared_subsets(hybrid, unverified)


def hybrid_leads(rival: str) -> Iterator[Comparison]:
    board = chapters.load("scoreboard")
    return _on_shared_subsets(over_seeds(board, "hybrid"), over_seeds(board, rival))


def _on_shared_subsets(ours: Records, theirs: Records) -> Iterator[Comparison]:
    for (subset,), part in ours.by("subset"):
        if subset in set(theirs.table["subset"]):
            yield compare(part, theirs.where(subset=subset))


def on_instance_sets(runs: Records) -> Records:
    """The runs on the sets whose queries look for other shots of the same thing."""
    names = [name for name in runs.table["dataset"].unique() if name.lower() in INSTANCE_SETS]
    return runs.where(dataset=names)


@question("On patch tokens, SERVE beats VLAD+ on Holidays, UKBench and UCID")
def serve_beats_vlad(runs: Records) -> Finding:
    return everywhere(serve_leads(on_instance_sets(runs), "vlad"))


@question("There it beats IFV too")
def serve_beats_fisher(runs: Records) -> Finding:
    return everywhere(serve_leads(on_instance_sets(runs), "fisher"))


@question("On patch tokens, SERVE beats VLAD+ on all five sets")
def serve_beats_vlad_everywhere(runs: Records) -> Finding:
    return everywhere(serve_leads(runs, "vlad"))


@question("On all five it beats IFV")
def serve_beats_fisher_everywhere(runs: Records) -> Finding:
    return everywhere(serve_leads(runs, "fisher"))


@question("LGF improves the class token")
def graphs_help(runs: Records) -> Finding:
    return everywhere(gains(runs, "graphs", "lgf", "plain"))


@question("A view of SERVE over the patch tokens adds to the class token")
def patches_add(runs: Records) -> Finding:
    return everywhere(gains_by_patches(runs))


@question("A view of RootSIFT adds to the network's two views")
def rootsift_adds(runs: Records) -> Finding:
    return everywhere(gains(runs, "additions", "rootsift", "network"))


@question("Views of colour and texture add to those three")
def dense_views_add(runs: Records) -> Finding:
    return everywhere(gains(runs, "additions", "dense", "rootsift"))


@question("Verifying SIFT's keypoints, with the expansion that it allows, adds to those three")
def verifying_adds(runs: Records) -> Finding:
    return everywhere(gains_by_verifying(runs))


@question("hybrid beats best")
def hybrid_beats_best(runs: Records) -> Finding:
    return everywhere(hybrid_leads("best"))


@question("hybrid beats dinov2")
def hybrid_beats_the_network(runs: Records) -> Finding:
    return everywhere(hybrid_leads("dinov2"))
