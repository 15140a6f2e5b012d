"""Run the commands of the book's pages, as a reader would."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from cbirbook import chapters, datasets
from cbirbook.chapters.scoreboard.figures import scoreboard
from cbirbook.experiments import evaluate, records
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
    readme = (book_dir() / "README.md").read_text("utf-8")
    rows = re.findall(r"^\| `(\w+)`[^|]*\| (.+) \|$", readme, re.M)
    board = scoreboard(records.load("scoreboard"))
    subsets = [chapters.HOLIDAYS, chapters.UKBENCH, chapters.UCID, chapters.SIVAL, chapters.GROCERY]
    cells = board[["Descriptors", *subsets]].agg(" | ".join, axis=1)
    assert rows == list(cells.items())
