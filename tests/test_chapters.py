"""Run each chapter through papermill, and compare its scores with the stored ones."""

import json
import subprocess
import sys
from pathlib import Path

import cv2
import nbformat
import pytest
from papermill import inspect_notebook
from threadpoolctl import threadpool_info

from cbirbook.experiments.chapters import CHAPTERS, notebook, own_kernel, reported

STORED = Path(__file__).with_name("chapter_scores.json")
SMALL = {
    "datasets": {"n_words": 16, "sample_size": 10_000},
    "serve": {"n_words": 16, "sample_size": 10_000},
    "multigraph": {"n_words": 16, "sample_size": 10_000},
    "voting": {"n_clusters": 60},
    "graphwords": {"n_words": 50, "n_seeds": 50, "n_medians": 20},
    "scoreboard": {"sift_words": 16, "n_words": 16, "sample_size": 10_000, "shortlist": 10},
}
# Another kind of processor rounds differently, which acts on k-means like another seed.
PROCESSOR = " ".join(
    [
        *sorted(
            {
                str(pool.get("architecture"))
                for pool in threadpool_info()
                if pool["prefix"] == "libscipy_openblas"
            }
        ),
        cv2.getCPUFeaturesLine(),
    ]
)
TOLERANCE, TOLERANCE_ELSEWHERE = 1, 7


def papermill(source, folder, **parameters):
    command = [
        sys.executable,
        "-m",
        "papermill",
        source,
        "out.ipynb",
        "--no-progress-bar",
    ]
    for name, value in parameters.items():
        command += ["-p", name, str(value)]
    with own_kernel() as environment:
        return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)


@pytest.mark.parametrize("chapter", CHAPTERS)
def test_chapter_gives_its_stored_scores(chapter, tmp_path, request):
    run = papermill(notebook(chapter), tmp_path, **SMALL[chapter])
    assert run.returncode == 0, run.stderr
    cells = nbformat.read(tmp_path / "out.ipynb", 4).cells
    assert not [
        out for cell in cells for out in cell.get("outputs", []) if out.get("name") == "stderr"
    ]
    found, stored = reported(tmp_path / "out.ipynb"), json.loads(STORED.read_text())
    if request.config.getoption("--store-scores"):
        rounded = {k: round(v, 2) if isinstance(v, float) else v for k, v in found.items()}
        STORED.write_text(
            json.dumps(stored | {chapter: rounded, "processor": PROCESSOR}, indent=2) + "\n"
        )
        pytest.skip("stored, not compared")
    tolerance = TOLERANCE if stored["processor"] == PROCESSOR else TOLERANCE_ELSEWHERE
    assert found == pytest.approx(stored[chapter], abs=tolerance)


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
