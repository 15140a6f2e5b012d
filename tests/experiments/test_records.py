import json
import shutil

import pytest

from cbirbook.experiments import evaluate, records, replication
from cbirbook.experiments.evaluation import settings_for
from cbirbook.experiments.studies import serve
from cbirbook.experiments.studies.plan import Experiment, grid
from cbirbook.experiments.verdicts import rules
from cbirbook.locations import results_dir
from cbirbook.metrics import Interval


@pytest.fixture
def small_study(album, tmp_path, monkeypatch):
    (tmp_path / "data" / "holidays").mkdir(parents=True)
    for number, path in enumerate(sorted(album.rglob("*.jpg"))):
        shutil.copy(
            path, tmp_path / "data" / "holidays" / f"{100000 + number // 3 * 100 + number % 3}.jpg"
        )
    monkeypatch.setenv("CBIRBOOK_DATA", str(tmp_path / "data"))
    monkeypatch.setenv("CBIRBOOK_RESULTS", str(tmp_path / "results"))
    runs = grid(["bovw", "serve"], n_words=4, sample_size=2000, seed=[0, 1])
    monkeypatch.setattr(serve, "EXPERIMENTS", [Experiment("small", ["holidays", "ucid"], runs)])
    return tmp_path / "results" / "serve" / "small.Holidays-12.json"


def test_replicate_records_what_evaluate_gives_and_resumes(cli, small_study, monkeypatch):
    assert cli("replicate", "serve").stdout.strip() == str(small_study)
    runs = records.load("serve").where("small")
    live = evaluate("holidays", "serve", n_words=4, sample_size=2000, seed=1)
    assert runs.where(method="serve", seed=1).score == pytest.approx(live.score, abs=1e-3)
    assert runs.about["fingerprint"] == live.dataset.fingerprint
    a, b = runs.where(method="serve"), runs.where(method="bovw")
    assert a.minus(b).estimate == pytest.approx(a.score - b.score, abs=0.01)
    with pytest.raises(ValueError, match="several configurations"):
        _ = runs.score
    first = small_study.read_text()
    small_study.unlink()
    monkeypatch.setattr(replication, "evaluate", None)
    cli("replicate", "serve")
    assert small_study.read_text() == first


@pytest.mark.parametrize(("text", "message"), [('{"format": 2}', "upgrade"), ('{"form', "damaged")])
def test_an_unreadable_record_is_named(small_study, text, message):
    small_study.parent.mkdir(parents=True)
    small_study.write_text(text)
    with pytest.raises(ValueError, match=f"small.*{message}"):
        records.load("serve")


@pytest.mark.parametrize("chapter", replication.STUDIES)
def test_the_records_are_those_of_the_planned_runs_with_todays_defaults(chapter):
    for experiment in replication.study(chapter).EXPERIMENTS:
        planned = [settings_for(run.method, run.settings) for run in experiment.runs]
        for name in experiment.datasets:
            files = (results_dir() / chapter).glob(f"{experiment.name}.*.json")
            found = [json.loads(file.read_text()) for file in files]
            found = [record for record in found if record["dataset"]["name"].lower() == name]
            assert found, f"{experiment.name} is not recorded on {name}"
            for record in found:
                runs = [row for row in record["rows"] if "per_query" in row]
                expected = planned or [settings_for(row["method"], {}) for row in runs]
                assert [row["settings"] for row in runs] == expected


@pytest.mark.parametrize(
    ("low", "high", "expected"),
    [
        (0.1, 0.5, ("holds", "holds", "holds")),
        (2, 4, ("holds", "holds", "does not hold")),
        (-0.5, 0.5, ("does not hold", "holds", "holds")),
        (-2, 2, ("inconclusive",) * 3),
        (-4, -2, ("does not hold",) * 3),
    ],
)
def test_verdict_rules(low, high, expected):
    comparison = rules.Comparison("x", Interval((low + high) / 2, low, high), margin=1)
    assert (
        tuple(rule(comparison) for rule in (rules.better, rules.not_worse, rules.similar))
        == expected
    )
    clear_win = rules.Comparison("y", Interval(5, 4, 6), margin=1)
    assert rules.everywhere([clear_win, comparison]).verdict == expected[0]
