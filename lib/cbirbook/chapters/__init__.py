"""All that each chapter needs besides its notebook, in a folder that has the notebook's name.

``study.py`` lists its ``EXPERIMENTS``, ``claims.py`` has its ``TITLE`` and its paper's claims, and
``figures.py`` draws. A chapter has only those that it needs.
"""

import importlib
import tomllib
from collections.abc import Sequence
from pathlib import Path
from types import ModuleType
from typing import Any

import pandas as pd

from cbirbook.experiments import notebooks, records, verdicts
from cbirbook.experiments.plan import Experiment, Reading
from cbirbook.images import MAX_SIDE
from cbirbook.locations import book_dir
from cbirbook.retrieval.settings import unknown

#: The subsets that the book's prose speaks of. Its tables show every recorded subset.
HOLIDAYS, UKBENCH, UCID = "Holidays-811", "UKBench-800", "UCID-500"
SIVAL, GROCERY = "SIVAL-240", "Grocery-1356"
#: The benchmarks on which a query looks for other shots of the same thing.
INSTANCE_SETS = ("holidays", "ukbench", "ucid")
EVERY_SET = (*INSTANCE_SETS, "sival", "grocery")
#: Longest sides at which UKBench is rerun: its own 640 pixels, that of our Holidays, and less.
SIDES = (MAX_SIDE, 400, 256)


def with_file(part: str) -> list[str]:
    """The chapters that have a "study", "claims" or "figures", in the book's order."""
    here = Path(__file__).parent
    return [name for name in notebooks.chapters() if (here / name / f"{part}.py").exists()]


def recorded(part: str = "study") -> list[str]:
    """Those of them whose experiments have been run."""
    return list(filter(records.exist, with_file(part)))


def experiments(chapter: str, only: Sequence[str] = ()) -> list[Experiment]:
    """All of a chapter's experiments, or those with these names."""
    planned = _module(chapter, "study").EXPERIMENTS
    names = dict.fromkeys(experiment.name for experiment in planned)
    for name in only:
        if name not in names:
            raise unknown("experiment", name, names)
    return [experiment for experiment in planned if experiment.name in (only or names)]


def load(chapter: str) -> records.Records:
    """A chapter's records, with each variant under the title that its study gives it today."""
    runs = records.load(chapter)
    for experiment in experiments(chapter):
        titles = {run.variant.id: run.variant.title for run in experiment.runs if run.variant}
        if titles:
            table = runs.table
            known = (table["experiment"] == experiment.name) & table["variant_id"].isin(titles)
            table.loc[known, "variant"] = table.loc[known, "variant_id"].map(titles)
    return runs


def title(chapter: str) -> str:
    """The short name under which the scoreboard lists its claims."""
    return str(_module(chapter, "claims").TITLE)


def judge(chapter: str) -> pd.DataFrame:
    """A verdict on each claim of a chapter's paper, computed from the records.

    If the chapter names a ``PAPER_SET``, only the runs on that count.
    """
    return _judge_on(chapter, getattr(_module(chapter, "claims"), "PAPER_SET", None))


def carry_over(chapter: str) -> pd.DataFrame:
    """The same claims on the chapter's ``OTHER_SET``, of which its paper says nothing."""
    judged = _judge_on(chapter, _module(chapter, "claims").OTHER_SET)
    return judged[judged["verdict"] != "not testable here"]


def questions(chapter: str) -> pd.DataFrame:
    """The answers to our own questions, by the same rule."""
    return verdicts.judge([item for item in _claims(chapter) if not item.paper], load(chapter))


def both(runs: records.Records, experiment: str) -> records.Records:
    """An experiment under the default reading and under the others, where both are recorded."""
    names = [experiment, f"{experiment}-readings"]
    return runs.having(*names).where(names)


def printed(chapter: str) -> dict[str, Any]:
    """The figures that a chapter's paper prints."""
    return tomllib.loads((book_dir() / "data" / "papers" / f"{chapter}.toml").read_text("utf-8"))


def readings(chapter: str) -> list[Reading]:
    """The reasonable readings of a chapter's paper, the default first."""
    listed = printed(chapter)["readings"]
    default = next(iter(listed.values()))["settings"]
    return [
        Reading(name, entry["title"], entry["why"], default | entry["settings"])
        for name, entry in listed.items()
    ]


def _claims(chapter: str) -> list[verdicts.Claim]:
    defined = vars(_module(chapter, "claims")).values()
    return [value for value in defined if isinstance(value, verdicts.Claim)]


def _judge_on(chapter: str, dataset: str | None) -> pd.DataFrame:
    runs = load(chapter) if dataset is None else load(chapter).where(dataset=dataset)
    return verdicts.judge([item for item in _claims(chapter) if item.paper], runs)


def _module(chapter: str, part: str) -> ModuleType:
    if chapter not in with_file(part):
        raise unknown(f"chapter with a {part}.py", chapter, with_file(part))
    return importlib.import_module(f"{__name__}.{chapter}.{part}")
