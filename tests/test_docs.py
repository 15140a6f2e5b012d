"""Run the ``bash`` and ``python`` blocks of the book's pages, as a reader would."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from cbirbook.experiments.chapters import own_kernel
from cbirbook.locations import book_dir

BLOCKS = {
    page.stem: blocks
    for page in sorted((book_dir() / "book").glob("*.md"))
    if (blocks := re.findall(r"^```(bash|python)\n(.*?)^```", page.read_text("utf-8"), re.M | re.S))
}


@pytest.mark.parametrize("page", BLOCKS)
def test_the_commands_work(page, album):
    folder = album.parent
    (folder / "notebooks").symlink_to(book_dir() / "notebooks")
    with own_kernel() as environment:
        environment["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{environment['PATH']}"
        for language, code in BLOCKS[page]:
            command = ["bash", "-ec", code] if language == "bash" else [sys.executable, "-c", code]
            run = subprocess.run(
                command, cwd=folder, env=environment, capture_output=True, text=True
            )
            assert run.returncode == 0, f"{code}\n{run.stderr}"
