import subprocess

import nbformat
import pytest

from cbirbook.experiments import book, notebooks

FAILURE = """myst_nb.core.execute.base.ExecutionError: ./serve.ipynb
Traceback (most recent call last):
\x1b[31mImageError\x1b[39m: cannot read a.jpg
The above exception was the direct cause of the following exception:
RuntimeError: see above
"""


def test_a_folder_of_someone_elses_pages_is_refused(cli, tmp_path):
    (tmp_path / "html").mkdir()
    (tmp_path / "html" / "index.html").write_text("mine")
    result = cli("book", "--out", tmp_path)
    assert result.exit_code == 1 and "not this book's" in result.stderr
    assert (tmp_path / "html" / "index.html").read_text() == "mine"


def test_a_folders_name_reaches_every_chapter_as_text(album, tmp_path, monkeypatch):
    awkward = album.rename(album.with_name('it\'s "$(x)" é\\n'))
    seen = []

    def read_instead_of_building(command, cwd, **options):
        for chapter in notebooks.chapters():
            for cell in nbformat.read(f"{cwd}/notebooks/{chapter}.ipynb", 4).cells:
                if "injected-parameters" in cell.metadata.get("tags", []):
                    exec(cell.source, {}, values := {})
                    seen.append(values)
        return subprocess.CompletedProcess(command, 1, stderr=FAILURE)

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(subprocess, "run", read_instead_of_building)
    with pytest.raises(ValueError, match=r"build: ./serve.ipynb; ImageError: cannot read a.jpg$"):
        book.build(awkward.name, tmp_path / "out")
    assert seen == [{"dataset": str(awkward)}] * len(notebooks.chapters())
