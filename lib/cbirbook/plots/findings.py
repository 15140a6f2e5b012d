"""Claims, their evidence and their readings, as tables whose cells are HTML."""

from collections.abc import Mapping, Sequence
from html import escape
from typing import Any

import pandas as pd

from cbirbook.experiments.plan import Reading
from cbirbook.experiments.verdicts import Finding


def of_claims(claims: pd.DataFrame, folded: bool) -> pd.DataFrame:
    """Each claim with its place in the paper, then its verdict with the evidence.

    `folded` hides the lines of the single readings until a reader asks for them.
    """
    rows = [
        {"Claim": _claim(row), "Verdict and evidence": _verdict(row, folded)}
        for row in claims.to_dict("records")
    ]
    return pd.DataFrame(rows)


def of_readings(readings: Sequence[Reading]) -> pd.DataFrame:
    """Why each reading is reasonable, and the settings by which it differs from the first."""
    rows = []
    for reading in readings:
        changed = [
            f"<code>{escape(f'{name}={value}'.lower())}</code>"
            for name, value in reading.settings.items()
            if reading is readings[0] or value != readings[0].settings[name]
        ]
        name = f"<b>{escape(reading.title)}</b><br>{' '.join(changed)}"
        rows.append({"Reading": name, "Why it is reasonable": escape(reading.why)})
    return pd.DataFrame(rows)


def by_size(findings: Mapping[str, Mapping[int, Finding]], full_side: int) -> pd.DataFrame:
    """Each claim's verdict at each longest side of the photos, which is at most `full_side`."""
    rows = [
        {
            "Claim": escape(text),
            "Verdict and evidence": _list(
                [(f"{min(side, full_side):.0f} pixels", found) for side, found in by_side.items()]
            ),
        }
        for text, by_side in findings.items()
    ]
    return pd.DataFrame(rows)


def _claim(row: Mapping[Any, Any]) -> str:
    place = f"<br><small>{escape(row['paper'])}</small>" if row["paper"] else ""
    return escape(row["claim"]) + place


def _verdict(row: Mapping[Any, Any], folded: bool) -> str:
    headline = f"<b>{escape(row['verdict'].capitalize())}</b>"
    if not row["readings"]:
        return f"{headline}<br><small>{_evidence(row['ours'], row['interval'])}</small>"
    summary = f"<summary>{_evidence(row['ours'], row['interval'])}</summary>"
    return (
        f"{headline}<details{'' if folded else ' open'}>{summary}{_list(row['readings'])}</details>"
    )


def _list(findings: Sequence[tuple[str, Finding]]) -> str:
    items = (
        f"<li>{escape(title)}: <b>{found.verdict}</b>. "
        f"<small>{_evidence(found.ours, found.interval)}</small></li>"
        for title, found in findings
    )
    return f"<ul>{''.join(items)}</ul>"


def _evidence(ours: str, interval: str) -> str:
    return escape("; ".join(filter(None, [ours, interval])))
