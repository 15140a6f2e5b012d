"""Run each chapter through papermill, and compare its scores with the stored ones."""

import json
import platform
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest
from papermill import inspect_notebook

from cbirbook.experiments import evaluate, parameters
from cbirbook.experiments.notebooks import chapters, declared, notebook, reported, with_parameters
from cbirbook.kernels import Kernel, own_kernel

CHAPTERS = chapters()
STORED = Path(__file__).with_name("chapter_scores.json")
# The sample is all the descriptors, so one keypoint more or less does not draw another.
_WORDS = {"n_words": 16, "sample_size": 500_000}
SMALL = {
    "datasets": _WORDS,
    "serve": _WORDS,
    "multigraph": _WORDS,
    "voting": {"n_clusters": 60},
    "graphwords": {"n_words": 50, "n_seeds": 50, "n_medians": 20},
    "scoreboard": _WORDS | {"sift_words": 16, "shortlist": 10},
    "network": _WORDS,
}
#: In mAP, on any processor. Without its vector instructions OpenCV finds slightly other keypoints,
#: which moved ranks of votes by up to 1.4, SERVE as printed by 0.6, and all else by under 0.2.
TOLERANCE = 0.5
TOLERANCES = {"serve": 1.0, "voting": 2.0}

#: Mistakes that these tests exist to catch: the chapter, and code that makes the mistake.
FAULTS = {
    "VLAD for SERVE": ("serve", "SERVE.encode = VLAD.encode"),
    "EGF for LGF": ("multigraph", "METHODS['lgf'] = METHODS['egf']"),
    "SERVE for best": (
        "scoreboard",
        "METHODS['best'] = replace(METHODS['best'], encoder=lambda settings: "
        "encoder_for('serve', {}))",
    ),
    "no negative votes": (
        "voting",
        "Tally.votes = lambda self, *_: self.nearest.astype(float)",
    ),
    "step AP for trapezoid": (
        "datasets",
        "dataset.average_precision = lambda hits, _: metrics.average_precision(hits, 'step')",
    ),
}
_FAULTS_NEED = """
from dataclasses import replace
from cbirbook import metrics
from cbirbook.datasets import dataset
from cbirbook.experiments import METHODS
from cbirbook.experiments.evaluation import encoder_for
from cbirbook.signatures import SERVE, VLAD
from cbirbook.voting import Tally
"""


def papermill(source, folder, variables=None, **values):
    command = [sys.executable, "-m", "papermill", source, "out.ipynb", "--no-progress-bar"]
    for name, value in values.items():
        command += ["-p", name, str(value)]
    with own_kernel() as environment:
        environment |= variables or {}
        return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)


@pytest.fixture(scope="module")
def fixed_cache(tmp_path_factory):
    """What is computed from fixed words must not reach the other tests' cache."""
    return tmp_path_factory.mktemp("fixed")


@pytest.fixture
def scores(fixed_cache, tmp_path, request):
    def run(chapter, fault="", whole=False, **variables):
        book = nbformat.read(notebook(chapter), 4)
        if not whole:
            last = max(n for n, cell in enumerate(book.cells) if "page.report" in cell.source)
            live = book.cells[: last + 1]
            # A fault must show in the scores, whatever the chapter's own checks make of it.
            for cell in live:
                if cell.cell_type == "code" and "assert " in cell.source:
                    cell.source = cell.source.replace("assert ", "assert True or ")
            book.cells = live
        may_learn = request.config.getoption("--store-scores")
        setup = f"from tests import fixed_words\nfixed_words.install({may_learn})\n"
        setup += f"exec({_FAULTS_NEED + fault!r}, {{}})"
        book.cells.insert(0, nbformat.v4.new_code_cell(setup))
        nbformat.write(book, tmp_path / "in.ipynb")
        variables |= {"CBIRBOOK_CACHE": str(fixed_cache), "PYTHONPATH": str(STORED.parents[1])}
        done = papermill("in.ipynb", tmp_path, variables, **SMALL.get(chapter, {}))
        assert done.returncode == 0, done.stderr
        return reported(tmp_path / "out.ipynb")

    return run


def stored(chapter, times=1):
    """Two methods can score alike, so their dimensions count too. A cut spectrum's may move by 1%."""
    values = json.loads(STORED.read_text())[chapter]
    tolerance = times * TOLERANCES.get(chapter, TOLERANCE)
    expected = {name: pytest.approx(value, abs=tolerance) for name, value in values.items()}
    return expected | {"dimensions": pytest.approx(values["dimensions"], rel=times * 0.01)}


@pytest.mark.parametrize("chapter", CHAPTERS)
def test_chapter_gives_its_stored_scores(chapter, scores, tmp_path, request):
    found = scores(chapter, whole=True)
    cells = nbformat.read(tmp_path / "out.ipynb", 4).cells
    outputs = [output for cell in cells for output in cell.get("outputs", [])]
    assert not [output for output in outputs if output.get("name") == "stderr"]
    if request.config.getoption("--store-scores"):
        rounded = {k: round(v, 2) if isinstance(v, float) else v for k, v in found.items()}
        everything = json.loads(STORED.read_text()) | {chapter: rounded}
        STORED.write_text(json.dumps(everything, indent=2) + "\n")
        pytest.skip("stored, not compared")
    assert found == stored(chapter)


@pytest.mark.parametrize("fault", FAULTS)
def test_a_wrong_method_fails(fault, scores):
    """By twice the tolerance, so that no processor's rounding could hide it."""
    chapter, code = FAULTS[fault]
    assert scores(chapter, code) != stored(chapter, times=2)


@pytest.mark.skipif(platform.machine() != "x86_64", reason="names x86 kernels")
@pytest.mark.parametrize("chapter", CHAPTERS)
def test_the_scores_hold_under_another_processors_rounding(chapter, scores):
    assert scores(chapter, OPENBLAS_CORETYPE="Nehalem") == stored(chapter)


KEY_SETTINGS = {
    "serve": {"bandwidth": 2},
    "multigraph": {"bandwidth": 0.5, "energy": 0.4},
    "voting": {"weight": 0.1, "share": 0.1},
    "graphwords": {"alpha": 0.01},
}
TOYS = {
    "serve": "draw.residuals(",
    "multigraph": "draw.toy_manifold(",
    "voting": "draw.vote_histograms(",
    "graphwords": "draw.kernel_matrices(",
}


@pytest.fixture(scope="module")
def kernel():
    with Kernel() as shared:
        yield shared


def executed(kernel, source, path):
    path.write_bytes((outcome := kernel.run(source))[0])
    assert not outcome[1]
    return nbformat.read(path, 4)


@pytest.mark.parametrize("chapter", CHAPTERS)
def test_a_sweeps_point_is_one_run_with_its_picture(chapter, kernel, album, tmp_path):
    settings = SMALL[chapter] | KEY_SETTINGS.get(chapter, {})
    source = with_parameters(chapter, settings | {"dataset": str(album)}, whole=False)
    book = executed(kernel, source, tmp_path / "out.ipynb")
    code = "".join(cell.source for cell in book.cells)
    assert code.count("evaluate(") == 1 and "chapters.load(" not in code and "glue" not in code
    assert "image/png" in str(book.cells[-1].outputs)
    expected = evaluate(album, declared(chapter)["method"], **settings)
    assert reported(tmp_path / "out.ipynb")["score"] == expected.score


@pytest.mark.parametrize("chapter", KEY_SETTINGS)
def test_each_key_setting_is_declared_and_moves_a_toy_figure(chapter, kernel, album, tmp_path):
    def figures(**changed):
        values = SMALL[chapter] | changed | {"dataset": str(album)}
        book = nbformat.reads(with_parameters(chapter, values).decode(), 4)
        toy = next(n for n, cell in enumerate(book.cells) if TOYS[chapter] in cell.source)
        book.cells = book.cells[: toy + 1]
        done = executed(kernel, nbformat.writes(book).encode(), tmp_path / "out.ipynb")
        return done.cells[-1].outputs[-1].data["image/png"]

    usual = figures()
    for name, value in KEY_SETTINGS[chapter].items():
        assert name in declared(chapter) and figures(**{name: value}) != usual


def test_plain_papermill_stops_at_a_misspelt_name(tmp_path):
    run = papermill(notebook("serve"), tmp_path, nwords=8)
    assert run.returncode and "did you mean 'n_words'" in run.stderr


@pytest.mark.parametrize("chapter", CHAPTERS)
def test_every_parameter_is_described(chapter):
    found = inspect_notebook(str(notebook(chapter)))
    assert {"dataset", "seed"} <= set(found) and all(entry["help"] for entry in found.values())


@pytest.mark.parametrize("chapter", CHAPTERS)
def test_notebook_is_stored_clean(chapter):
    cells = [cell for cell in nbformat.read(notebook(chapter), 4).cells if cell.cell_type == "code"]
    assert not any(cell.outputs or cell.execution_count for cell in cells)
    assert sum("parameters" in cell.metadata.get("tags", []) for cell in cells) == 1


@pytest.mark.parametrize("chapter", CHAPTERS)
def test_no_variable_of_a_chapter_could_be_taken_for_a_setting(chapter):
    reserved = parameters.setting_names(chapter) | {"dataset", "method"}
    for cell in nbformat.read(notebook(chapter), 4).cells:
        if cell.cell_type == "code" and "parameters" not in cell.metadata.get("tags", []):
            assert not parameters._assigned(cell.source) & reserved
