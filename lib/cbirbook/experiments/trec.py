"""A run and its ground truth in the two text formats that TREC's tools read."""

import os
import re
import warnings
from pathlib import Path
from urllib.parse import quote

from cbirbook.experiments.result import DEPTH, Result
from cbirbook.outputs import check_replaceable, write_text


def write_trec(result: Result, path: str | os.PathLike[str]) -> tuple[Path, Path]:
    """Write the run to `path`, and its ground truth beside it with the suffix ``.qrels``.

    A result's score is minus its rank, so that no tool can break a tie another way. Junk is in
    neither file, and a blank query is in the ground truth only.
    """
    run, qrels = files_of(path)
    names = list(map(_one_word, result.dataset.names))
    tag = _one_word(f"cbirbook-{result.title}")
    queries = [names[image] for image in result.dataset.queries]
    ranked = (
        f"{query} Q0 {names[image]} {rank} {-rank} {tag}\n"
        for query, ranking, is_blank in zip(queries, result.rankings, result.is_blank, strict=True)
        for rank, image in enumerate([] if is_blank else ranking.tolist(), 1)
    )
    judged = (
        f"{query} 0 {names[image]} 1\n"
        for query, matches in zip(queries, result.matches, strict=True)
        for image in sorted(matches.tolist())
    )
    truth = "".join(judged)
    if qrels.exists() and qrels.read_bytes() != truth.encode(errors="backslashreplace"):
        raise ValueError(f"{qrels} holds another ground truth: delete it, or choose another name")
    write_text(run, "".join(ranked))
    write_text(qrels, truth)
    if n_lost := sum(int((ranks > DEPTH).sum()) for ranks in result.ranks):
        warnings.warn(
            f"A TREC run ends at rank {DEPTH:,}. Matches that lie below it: {n_lost:,}.",
            stacklevel=2,
        )
    return run, qrels


def files_of(path: str | os.PathLike[str]) -> tuple[Path, Path]:
    """The two files that `write_trec` would write, unless the run would replace someone else's."""
    run = Path(path).expanduser()
    qrels = run.with_suffix(".qrels")
    if run == qrels:
        raise ValueError(f"{run} is the name of the ground truth: give the run another suffix")
    check_replaceable(run, rb"\A\S+ Q0 \S+ 1 -1 cbirbook-", "a run from cbirbook")
    return run, qrels


def _one_word(name: str) -> str:
    """Columns are parted by spaces, and a line that starts with # is a comment."""
    return re.sub(r"[\s%]|^#", lambda found: quote(found[0]), name)
