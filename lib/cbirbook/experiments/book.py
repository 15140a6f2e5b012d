"""Execute the chapters and render the book."""

import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from cbirbook import datasets
from cbirbook.experiments.notebooks import anchored, chapters, with_parameters
from cbirbook.kernels import own_kernel
from cbirbook.locations import book_dir
from cbirbook.progress import say

_OUR_FILE = Path("_static", "cbirbook.css")


def build(dataset: str, out: Path) -> Path:
    """Render into ``out/html``, with warnings as errors, and return the path of ``index.html``.

    Nothing is deleted, and a folder that holds anything but an earlier build is refused.
    """
    pages = out.absolute() / "html"
    if pages.exists() and any(pages.iterdir()) and not (pages / _OUR_FILE).exists():
        raise ValueError(f"{pages} holds files that are not this book's: choose another --out")
    if dataset != "demo":
        say(datasets.load(dataset).explanation)
    dataset = anchored(dataset)
    pages.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch, own_kernel() as environment:
        source = Path(scratch)
        _copy_sources(source, dataset)
        command = [sys.executable, "-c", "from jupyter_book.cli.main import main; main()"]
        command += ["build", scratch, "--warningiserror", "--keep-going", "--quiet"]
        run = subprocess.run(
            command, env=environment, cwd=scratch, capture_output=True, text=True, errors="replace"
        )
        if run.returncode:
            raise ValueError(
                f"the book did not build: {_reasons(run.stderr.replace(scratch, '.'))}"
            )
        shutil.copytree(source / "_build" / "html", pages, dirs_exist_ok=True)
    return pages / "index.html"


def _copy_sources(target: Path, dataset: str) -> None:
    for name in ("_config.yml", "_toc.yml"):
        shutil.copyfile(book_dir() / name, target / name)
    for name in ("book", "notebooks"):
        shutil.copytree(book_dir() / name, target / name, copy_function=shutil.copyfile)
    if dataset != "demo":
        for chapter in chapters():
            source = with_parameters(chapter, {"dataset": dataset})
            (target / "notebooks" / f"{chapter}.ipynb").write_bytes(source)


def _reasons(log: str) -> str:
    """Sphinx's warnings, or the page that failed and its cell's error, without the tracebacks."""
    first_failure = re.sub(r"\x1b\[[\d;]*m", "", log).partition("The above exception")[0]
    pattern = r"(?<=\.ExecutionError: ).*|^\w+Error: .+|^\S+ (?:WARNING|ERROR): .*"
    return "; ".join(re.findall(pattern, first_failure, re.MULTILINE)) or log
