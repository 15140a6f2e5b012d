"""Run the commands of the book's pages, as a reader would."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from cbirbook import chapters
from cbirbook.experiments import records
from cbirbook.experiments.verdicts import written
from cbirbook.kernels import own_kernel
from cbirbook.locations import book_dir


def blocks(page, languages):
    text = (book_dir() / "book" / f"{page}.md").read_text("utf-8")
    return re.findall(rf"^```({languages})\n(.*?)^```", text, re.M | re.S)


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
    if blocks(path.stem, "bash|python")
]


@pytest.mark.parametrize("page", PAGES)
def test_the_commands_work(page, demo, album, tmp_path):
    (tmp_path / "notebooks").symlink_to(book_dir() / "notebooks")
    shutil.copy(demo.paths[5], tmp_path / "query.jpg")
    for language, code in blocks(page, "bash|python"):
        assert run(language, code, tmp_path).strip() or "papermill" in code


def test_one_class_and_one_entry_reach_evaluate_and_sweeps(album, checkout, tmp_path):
    (_, code), (_, commands) = blocks("own-signature", "python|console")
    with (checkout.library / "experiments" / "methods.py").open("a") as table:
        table.write(re.sub(r"(from cbirbook.experiments import|print\().*", "", code))
    output = run("bash", commands.replace("$ ", ""), tmp_path, **checkout.variables)
    score = float(re.search(r"maxres on album: ([\d.]+)", output)[1])
    row = (tmp_path / "maxres" / "results.csv").read_text().splitlines()[1].split(",")
    assert float(row[3]) == pytest.approx(score, abs=0.01)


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
