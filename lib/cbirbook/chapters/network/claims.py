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


def _of_scenes(runs: Records) -> Records:
    names = [name for name in runs.table["dataset"].unique() if name.lower() in INSTANCE_SETS]
    return runs.where(dataset=names)


@question("On patch tokens, SERVE beats VLAD+ at finding other shots of a scene")
def serve_beats_vlad(runs: Records) -> Finding:
    return everywhere(serve_leads(_of_scenes(runs), "vlad"))


@question("There it beats IFV too")
def serve_beats_fisher(runs: Records) -> Finding:
    return everywhere(serve_leads(_of_scenes(runs), "fisher"))


@question("On patch tokens, SERVE beats VLAD+ on all five sets")
def serve_beats_vlad_everywhere(runs: Records) -> Finding:
    return everywhere(serve_leads(runs, "vlad"))


@question("On all five it beats IFV")
def serve_beats_fisher_everywhere(runs: Records) -> Finding:
    return everywhere(serve_leads(runs, "fisher"))


@question("LGF improves the class token")
def graphs_help(runs: Records) -> Finding:
    return everywhere(gains(runs, "graphs", "lgf", "plain"))


@question("A view of RootSIFT adds to the network's two views")
def rootsift_adds(runs: Records) -> Finding:
    return everywhere(gains(runs, "additions", "rootsift", "network"))


@question("Views of colour and texture add to those three")
def dense_views_add(runs: Records) -> Finding:
    return everywhere(gains(runs, "additions", "dense", "rootsift"))


@question("Verifying SIFT's keypoints adds to those three")
def verifying_adds(runs: Records) -> Finding:
    return everywhere(gains_by_verifying(runs))


@question("hybrid beats best")
def hybrid_beats_best(runs: Records) -> Finding:
    return everywhere(hybrid_leads("best"))


@question("hybrid beats DINOv2")
def hybrid_beats_the_network(runs: Records) -> Finding:
    return everywhere(hybrid_leads("dinov2"))
