import json
import shutil
from pathlib import Path

import nbformat
import numpy as np
import pytest
from matplotlib.figure import Figure

from cbirbook import chapters
from cbirbook.chapters.serve import study
from cbirbook.experiments import METHODS, evaluate, notebooks, records
from cbirbook.experiments.comparisons import Comparison, written
from cbirbook.experiments.estimates import Estimate
from cbirbook.experiments.evaluation import encoder_for
from cbirbook.images import MAX_SIDE
from cbirbook.locations import shipped_results_dir
from cbirbook.plots import page, recorded


@pytest.fixture
def results(tmp_path, monkeypatch):
    monkeypatch.setenv("CBIRBOOK_RESULTS", str(tmp_path / "results"))
    return tmp_path / "results"


@pytest.mark.parametrize(("text", "message"), [('{"format": 3}', "upgrade"), ('{"form', "damaged")])
def test_an_unreadable_record_is_named(results, text, message):
    (results / "serve").mkdir(parents=True)
    (results / "serve" / "small.Holidays-12.json").write_text(text)
    with pytest.raises(ValueError, match=f"small.*{message}"):
        records.load("serve")


@pytest.mark.parametrize("chapter", chapters.with_file("study"))
def test_the_records_are_those_of_the_planned_runs_with_todays_defaults(chapter):
    def in_full(method, settings):
        return encoder_for(method, settings).settings

    def as_recorded(row):
        return in_full(
            row["method"], {**METHODS[row["method"]].settings.FORMERLY, **row["settings"]}
        )

    for experiment in chapters.experiments(chapter):
        planned = [in_full(run.method, run.settings) for run in experiment.runs]
        sides = [run.max_side for run in experiment.runs]
        for name in experiment.datasets:
            files = (shipped_results_dir() / chapter).glob(f"{experiment.name}.*.json")
            found = [json.loads(file.read_text()) for file in files]
            found = [record for record in found if record["dataset"]["name"].lower() == name]
            assert found, f"{experiment.name} is not recorded on {name}"
            for record in found:
                runs = [row for row in record["rows"] if "per_query" in row]
                expected = planned or [in_full(row["method"], {}) for row in runs]
                assert list(map(as_recorded, runs)) == expected
                assert not sides or [row.get("max_side", MAX_SIDE) for row in runs] == sides


@pytest.mark.parametrize("chapter", chapters.with_file("study"))
def test_each_recorded_run_has_the_id_of_its_planned_variant(chapter):
    runs = records.load(chapter)
    for experiment in filter(lambda experiment: experiment.runs, chapters.experiments(chapter)):
        planned = [run.variant.id if run.variant else "" for run in experiment.runs]
        for (name, _), part in runs.where(experiment.name).by("dataset", "subset"):
            if name.lower() in experiment.datasets:
                assert part.table["variant_id"].tolist() == planned


def test_a_record_of_format_1_opens_with_one_split_for_all_its_seeds(results):
    stored = Path(__file__).parents[1] / "files" / "format-1-record.json"
    (results / "old").mkdir(parents=True)
    shutil.copy(stored, results / "old" / "topology.SIVAL-240.json")
    record, runs = json.loads(stored.read_bytes()), records.load("old")
    for column in ("per_query", "score", "variant"):
        assert runs.table[column].tolist() == [row[column] for row in record["rows"]]
    assert runs.table["seed"].tolist() == [0, 1, 2]
    assert runs.table["split"].tolist() == [record["dataset"]] * 3
    assert runs.estimate().value == pytest.approx(runs.score, abs=0.01)


def test_a_setting_that_came_after_a_record_has_its_default_there():
    table1 = records.load("serve").where("table1")
    assert len(table1.where(hold_out=False).table) == len(table1.table)


@pytest.mark.parametrize(("method", "then"), [("best", "skip_stamps"), ("dinov2", "keep_shape")])
def test_an_old_run_is_not_taken_for_one_with_todays_defaults(results, demo, method, then):
    row = {"method": method, "settings": {"seed": 0}, "details": {}, "score": 1.0}
    records.write("old", method, [row | {"per_query": [1] * len(demo.queries)}], demo)
    assert records.load("old").table[then].tolist() == [False]
    (run,) = records.runs_on(demo)
    assert run["settings"] != METHODS[method].settings().plain()


def test_a_variant_can_be_reworded_without_a_rerun(monkeypatch):
    before = chapters.judge("serve")
    for variant in study.ABLATION:
        monkeypatch.setattr(variant, "title", f"{variant.title}, reworded")
    assert chapters.judge("serve").equals(before)
    shown = recorded.variants(chapters.load("serve").where("ablation"), "features")
    assert shown.index.tolist() == [variant.title for variant in study.ABLATION]


def show_recorded(chapter):
    """Run the cells that show a chapter's records, or quote them."""
    cells = nbformat.read(notebooks.notebook(chapter), 4).cells
    code = [cell.source for cell in cells if cell.cell_type == "code"]
    code = [source for source in code if "best_to_worst(" not in source]  # drawn only for sweeps
    first = next(n for n, source in enumerate(code) if "chapters.load(" in source)
    names, live_cells = {}, 0
    for source in [code[0], *code[first:]]:
        try:
            exec(source, names)
        except NameError as error:  # it needs the chapter's live example
            assert error.name != "runs"
            live_cells += 1
    assert live_cells < (len(code) - first) / 2
    return names


@pytest.mark.parametrize("chapter", chapters.with_file("study"))
def test_a_new_subset_with_any_one_experiment_breaks_no_page(chapter, results, monkeypatch):
    """As after ``replicate --only``, or a `replicate` that was stopped."""
    (results / chapter).mkdir(parents=True)
    added = set()
    for path in (shipped_results_dir() / chapter).glob("*.json"):
        record = json.loads(path.read_bytes())
        subset = f"{record['dataset']['name']}-{record['experiment']}"
        record["dataset"] |= {"subset": subset, "fingerprint": subset}
        copy = results / chapter / f"{record['experiment']}.{subset}.json"
        copy.write_text(json.dumps(record))
        added.add(subset)
    monkeypatch.setattr(page, "quote", lambda **values: None)
    monkeypatch.setattr(Figure, "draw", lambda *_: None)
    assert added <= set(show_recorded(chapter)["runs"].subsets)


def test_a_chart_takes_its_subset_and_metric_from_the_comparison():
    gap = Comparison("Mine, 2024", "a, b", Estimate.of([1, 2, 4]), "%")
    (axes,) = recorded.intervals({"gain": [gap]}, "gain").axes
    assert (axes.get_title(), axes.get_xlabel()) == ("Mine, 2024", "gain (%)")


def test_no_setting_is_hidden_by_a_column_of_the_same_name(album):
    row = records.row_of(evaluate(album, "bovw", n_words=4))
    columns = {*row, *row["details"], "variant", "experiment", "dataset", "subset", "split"}
    assert not {name for method in METHODS.values() for name in method.settings.fields()} & columns


def test_the_mean_of_equal_scores_is_written_as_they_are():
    assert written(np.mean([3.995] * 3), "N-S") == written(3.995, "N-S")
