"""Run the commands of the book's pages, as a reader would."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from cbirbook import chapters, datasets
from cbirbook.experiments import evaluate, records
from cbirbook.experiments.verdicts import written
from cbirbook.kernels import own_kernel
from cbirbook.locations import book_dir


def blocks(page):
    """Each block to run, as (language, "", code), and each file to write, as ("", name, text)."""
    text = (book_dir() / "book" / f"{page}.md").read_text("utf-8")
    start = r"(?:(bash|python)|\{code-block\} \w+\n:caption: (\S+)\n)"
    return re.findall(rf"^```{start}\n(.*?)^```", text, re.M | re.S)


def run(language, code, folder, **variables):
    command = [sys.executable, "-c", code] if language == "python" else ["bash", "-ec", code]
    with own_kernel() as environment:
        environment["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{environment['PATH']}"
        done = subprocess.run(
            command, cwd=folder, env=environment | variables, capture_output=True, text=True
        )
    assert done.returncode == 0, f"{code}\n{done.stderr}"
    return done.stdout


PAGES = [
    path.stem
    for path in sorted((book_dir() / "book").glob("*.md"))
    if any(language for language, _, _ in blocks(path.stem))
]


@pytest.mark.parametrize("page", PAGES)
def test_the_commands_work(page, demo, album, tmp_path):
    (tmp_path / "notebooks").symlink_to(book_dir() / "notebooks")
    shutil.copy(demo.paths[5], tmp_path / "query.jpg")
    for language, name, code in blocks(page):
        if name:
            (tmp_path / name).write_text(code)
            datasets.load(album)  # it may be a ground truth
        else:
            assert run(language, code, tmp_path).strip() or "papermill" in code
    if page == "compare":
        table = (tmp_path / "table.tex").read_text()
        assert f"{evaluate(demo, vectors=tmp_path / 'mine.npz').score:.1f} [" in table
        assert re.findall(r"^\{(\w+)\} &", table, re.M) == ["Method", "Ours", "serve", "lgf"]


def test_the_readme_quotes_the_records():
    readme, runs = (book_dir() / "README.md").read_text("utf-8"), records.load("scoreboard")
    rows = re.findall(r"^\| `(\w+)`[^|]*((?:\| [\d.]+ †? ?){5})\|", readme, re.M)
    assert len(rows) >= 5
    subsets = [chapters.HOLIDAYS, chapters.UKBENCH, chapters.UCID, chapters.SIVAL, chapters.GROCERY]
    for method, cells in rows:
        found = [runs.where(method, subset=subset) for subset in subsets]
        assert re.findall(r"[\d.]+", cells) == [
            written(cell.score, cell.about["metric"]) for cell in found
        ]
