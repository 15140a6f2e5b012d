"""A verdict on each claim of the papers, computed from the records."""

import importlib
import tomllib
from typing import Any

import pandas as pd

from cbirbook.experiments import records
from cbirbook.locations import book_dir


def printed(chapter: str) -> dict[str, Any]:
    """The figures and claims that a chapter's paper prints."""
    return tomllib.loads((book_dir() / "data" / "papers" / f"{chapter}.toml").read_text("utf-8"))


def judge(chapter: str) -> pd.DataFrame:
    """One row per claim: claim, paper, ours, interval and verdict."""
    rules = importlib.import_module(f"{__name__}.{chapter}")
    findings = rules.findings(records.load(chapter))
    return pd.DataFrame.from_dict(
        {
            name: claim | findings[name]._asdict()
            for name, claim in printed(chapter)["claims"].items()
        },
        orient="index",
    )
