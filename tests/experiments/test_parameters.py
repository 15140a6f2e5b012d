"""Typed, injected or run twice, a setting takes effect or is refused."""

import re
import shutil

import nbformat
import pytest
from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config

from cbirbook.experiments import evaluate, notebooks, register
from cbirbook.signatures import SERVE
from tests.test_chapters import papermill


def cells_of(chapter):
    """Its parameters cell, and the cell that reads it."""
    cells = nbformat.read(notebooks.notebook(chapter), 4).cells
    return cells[2].source, cells[3].source


CELL, START = cells_of("serve")
CELL = re.sub("bandwidth: .*\n", "", CELL)  # so that it is a setting that the cell does not declare


@pytest.fixture
def run(demo):
    """Run cells as a reader would, in one kernel, and return the settings."""
    shell = InteractiveShell(config=Config({"HistoryManager": {"enabled": False}}))
    shell.run_cell("from cbirbook.experiments import parameters", store_history=True)

    def run(*cells):
        for cell in cells:
            shell.run_cell(cell, store_history=True).raise_error()
        return shell.user_ns.get("settings")

    return run


def test_a_typed_setting_takes_effect_until_its_line_is_deleted(run):
    assert run(CELL, START)["bandwidth"] == 0.25
    assert run(f"{CELL}\nbandwidth = 8", START)["bandwidth"] == 8
    assert run(CELL, START)["bandwidth"] == 0.25


def test_a_declared_none_leaves_a_setting_to_its_preset(run):
    cell, start = cells_of("voting")
    paper = cell.replace('= "default"', '= "paper"')
    assert run(cell, start)["weight"] == 0.005
    assert run(paper, start)["weight"] == 1
    assert run(paper.replace("weight = None", "weight = 0.005"), start)["weight"] == 0.005


def test_a_users_method_keeps_its_own_defaults(run, forget_plugins):
    register("wide", bandwidth=4.0, n_words=8)(SERVE)
    cell = cells_of("serve")[0].replace('= "serve"', '= "wide"')
    assert run(cell, START).items() >= {"bandwidth": 4, "n_words": 8}.items()
    assert run(cell.replace("= 64", "= 32"), START)["n_words"] == 32
    assert run(cell, "# Parameters\nbandwidth = 0.25\n", START)["bandwidth"] == 0.25


def test_a_setting_may_be_typed_in_a_cell_of_its_own(run):
    settings = run("soft = False", CELL, "scratch = 1\nbandwidth = 8", START)
    assert (settings["soft"], settings["bandwidth"]) == (False, 8)
    assert run("n_words = 5", START)["n_words"] == 5


def test_a_loops_variable_is_no_setting_and_what_is_one_is_printed(run, capsys):
    assert run(CELL, "for bandwidth in (1, 8): pass", CELL, START)["bandwidth"] == 0.25
    assert not capsys.readouterr().out
    run("bandwidth = 8", CELL, START)
    assert capsys.readouterr().out == "Not at their defaults: bandwidth=8.0\n"


def test_saving_the_notebook_changes_nothing(run, tmp_path, monkeypatch):
    book = nbformat.read(notebooks.notebook("serve"), 4)
    monkeypatch.setattr(notebooks, "notebook", lambda chapter: tmp_path / "saved.ipynb")

    def typed(lines):
        book.cells[2].source = f"{CELL}\n{lines}"
        nbformat.write(book, tmp_path / "saved.ipynb")
        assert notebooks.declared("serve")["n_words"] == 64
        return run(book.cells[2].source, START)

    assert typed("bandwidth = 1 / 64\n_mine = list(range(3))")["bandwidth"] == 1 / 64
    with pytest.raises(ValueError, match="did you mean 'bandwidth'"):
        typed("bandwith = 8")


def test_injected_values_outlast_a_second_start_and_run_once(run):
    injected = "# Parameters\nbandwidth = 8\nn_words = _runs.pop()\n"
    first = run("_runs = [5]", CELL, injected, START)
    assert (first["bandwidth"], first["n_words"]) == (8, 5)
    with pytest.raises(SyntaxError):
        run("not python (")
    assert run("x = 1", START) == run(START) == first


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ([f"{CELL}\nbandwith = 8"], "did you mean 'bandwidth'"),
        ([CELL.replace(": str", "") + "\nbandwith = 8"], "did you mean 'bandwidth'"),
        ([CELL, START, f"{CELL}\nbandwith = 8"], "did you mean 'bandwidth'"),
        ([CELL, "# Parameters\nnwords = 8\n"], "did you mean 'n_words'"),
        ([f"{CELL}\nbandwidth = 'wide'"], "must be a number"),
        ([CELL, "method = 'vlad'\nbandwidth = 8"], "unknown parameter 'bandwidth'"),
        ([CELL, "method = 'lgf'"], "unknown method 'lgf'"),
    ],
)
def test_what_cannot_take_effect_is_refused(run, cells, message):
    with pytest.raises(ValueError, match=message):
        run(*cells, START)


def test_a_declared_setting_that_the_method_lacks_is_refused_only_if_changed(run):
    cell, start = cells_of("multigraph")
    cell = cell.replace('"lgf"', '"pca"')
    assert "energy" not in run(cell, start)
    with pytest.raises(ValueError, match="unknown parameter 'energy'"):
        run(cell.replace("0.7", "0.9"), start)


@pytest.mark.parametrize("name", ["2024", "007", "2024_01", "2024.10"])
def test_a_folder_may_have_a_number_for_its_name(run, album, monkeypatch, name):
    monkeypatch.chdir(album.rename(album.with_name(name)).parent)
    number = float(name) if "." in name else int(name)  # as papermill reads it
    run(CELL, f"# Parameters\ndataset = {number}\n", START, f"assert data.name == {name!r}")
    shutil.copytree(name, f"0{name}")
    with pytest.raises(ValueError, match="could be the folder"):
        run(START)


def test_through_papermill(album, tmp_path):
    """The real thing: a typed setting, an injected one, a numbered folder, and two starts."""
    album = album.rename(tmp_path / "2024")
    book = nbformat.read(notebooks.notebook("serve"), 4)
    book.cells[2].source += "\nbandwidth = 8"
    report = "page.report(evaluate(data, method, **settings))"
    book.cells[4:] = map(nbformat.v4.new_code_cell, [START, report])
    nbformat.write(book, tmp_path / "in.ipynb")
    done = papermill("in.ipynb", tmp_path, dataset=2024, n_words=8, normalization="l2")
    assert done.returncode == 0, done.stderr
    expected = evaluate(album, "serve", n_words=8, normalization="l2", bandwidth=8).score
    assert notebooks.reported(tmp_path / "out.ipynb")["score"] == expected
    assert expected != evaluate(album, "serve", n_words=8, normalization="l2").score
