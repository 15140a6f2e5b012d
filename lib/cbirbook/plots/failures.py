"""A page of the queries on which a run loses most: one HTML file, with its pictures inside."""

import html
import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from cbirbook.experiments import Result
from cbirbook.plots.sheet import figure_of, write_page

_SHOWN = 3  # of a query's results, and of its missed matches


def write_failures(
    result: Result,
    path: str | os.PathLike[str],
    against: Result | None = None,
    n_queries: int = 20,
    titles: Sequence[str] = (),
) -> None:
    """Show each of the worst queries with its first wrong answers, and with the matches that it missed.

    A match is missed if a wrong answer comes before it. The worst queries are those with the lowest
    scores, or else those that fall furthest behind the run `against`. `titles` are the page's names
    for the run and for its rival.
    """
    if against is not None and against.dataset.fingerprint != result.dataset.fingerprint:
        raise ValueError("the two runs must be of the same data set, and of the same split")
    best = 4 if result.dataset.metric == "N-S" else 100
    losses = (best if against is None else against.per_query) - result.per_query
    losing = [number for number in np.argsort(-losses, kind="stable") if losses[number] > 1e-9]
    page = _Page(result, against)
    runs = [result] if against is None else [result, against]
    titles = titles or [run.title for run in runs]
    heading = " to ".join([f"Where {titles[0]} loses most", *titles[1:]])
    summary = [
        f"{title} scores {run.score:.2f} {run.dataset.metric} on {run.dataset.title}"
        for title, run in zip(titles, runs, strict=True)
    ]
    summary.append(f"Losses: {len(losing):,} of {len(losses):,} queries")
    body = f"<h1>{html.escape(heading)}</h1><p>{html.escape('. '.join(summary))}.</p>"
    body += "".join(map(page.section, losing[:n_queries]))
    write_page(Path(path).expanduser(), heading, body)


class _Page:
    def __init__(self, result: Result, against: Result | None) -> None:
        self.result = result
        self.against = against
        self.names = result.dataset.names
        self.photos = result.dataset.photos

    def section(self, number: int) -> str:
        result = self.result
        query = result.dataset.queries[number]
        unit = "N-S" if result.dataset.metric == "N-S" else "AP"
        heading = f"{self.names[query]}: {unit} {result.per_query[number]:.1f}"
        if self.against is not None:
            heading += f", against {self.against.per_query[number]:.1f}"
        figures = [self._figure(query, "Query", "query")]
        if result.is_blank[number]:
            heading += ". The query is blank, so it has no answer"
        else:
            figures += [*self._wrong_answers(number), *self._missed(number)]
        return f"<h2>{html.escape(heading)}</h2><section class='small'>{''.join(figures)}</section>"

    def _wrong_answers(self, number: int) -> list[str]:
        """The first wrong answers, since it is they that push the matches down."""
        ranking = self.result.rankings[number]
        wrong = np.flatnonzero(~np.isin(ranking, self.result.matches[number]))[:_SHOWN]
        wrong = wrong[wrong < self.result.ranks[number][-1]]
        return [self._figure(ranking[n], f"✗ Wrong, at rank {n + 1:,}", "wrong") for n in wrong]

    def _missed(self, number: int) -> list[str]:
        """Against another run, those that it places furthest ahead; or else the first missed."""
        matches, ranks = self.result.matches[number], self.result.ranks[number]
        missed = np.flatnonzero(ranks > np.arange(1, len(ranks) + 1)).tolist()
        titles = {place: f"Missed match, at rank {ranks[place]:,}" for place in missed}
        if (other := self.against) is not None:
            theirs = dict(zip(other.matches[number], other.ranks[number], strict=True))
            missed.sort(key=lambda place: 1 / ranks[place] - 1 / theirs[matches[place]])
            for place in missed:
                titles[place] += f" (the rival's: {theirs[matches[place]]:,})"
        return [self._figure(matches[place], titles[place], "missed") for place in missed[:_SHOWN]]

    def _figure(self, image: int, title: str, kind: str) -> str:
        return figure_of(self.photos[image], title, self.names[image], kind)
