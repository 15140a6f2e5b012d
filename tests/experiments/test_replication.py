import json
import shutil

import joblib
import pytest

from cbirbook import chapters, datasets
from cbirbook.chapters.serve import study as serve
from cbirbook.experiments import evaluate, records, replication
from cbirbook.experiments.plan import Experiment, Run, at_sizes, grid
from cbirbook.retrieval.cache import Cache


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
    monkeypatch.setattr(replication, "_row", lambda *_: pytest.fail("a run was repeated"))
    cli("replicate", "serve")
    assert small_study.read_text() == first


def test_a_run_at_another_size_is_recorded_as_such(small_study):
    runs = at_sizes(grid("serve", n_words=4, sample_size=2000), [1024, 64])
    list(replication.replicate({"serve": [Experiment("small", ["holidays"], runs)]}))
    recorded = records.load("serve").where("small")
    live = evaluate(datasets.load("holidays").scaled(64), "serve", n_words=4, sample_size=2000)
    assert recorded.where(max_side=64).score == pytest.approx(live.score, abs=1e-3)
    assert recorded.where(max_side=1024).score > live.score


def test_each_seed_is_recorded_with_the_split_that_it_drew(small_study, demo, tmp_path):
    for number, path in enumerate(demo.paths[:24]):
        name = "AB"[number // 12]
        (tmp_path / "data" / "sival" / name).mkdir(parents=True, exist_ok=True)
        shutil.copy(
            path, tmp_path / "data" / "sival" / name / f"sunD{number % 6}_{name}_{number}.jpg"
        )
    small = {"n_words": 4, "sample_size": 2000}
    experiment = Experiment("scenes", ["sival-scenes"], grid("bovw", **small, seed=[0, 1]))
    list(replication.replicate({"serve": [experiment]}))
    recorded = records.load("serve").where("scenes")
    live = [evaluate("sival-scenes", "bovw", **small, seed=seed) for seed in (0, 1)]
    assert set(live[0].dataset.groups) != set(live[1].dataset.groups)
    for split, result in zip(recorded.table["split"], live, strict=True):
        assert split["queries"] == result.dataset.queries.tolist()
        assert [f"sunD{group}" for group in split["groups"]] == result.dataset.groups.tolist()
    estimate = recorded.estimate()
    assert estimate.value == pytest.approx((live[0].score + live[1].score) / 2, abs=0.01)
    assert len(estimate.pulls) == len({*live[0].dataset.groups, *live[1].dataset.groups})


def timings():
    """Replicate `serve`'s real timing, a record at a time."""
    twice = [Experiment(name, ["holidays"], measure=serve.time_encoding) for name in "ab"]
    for path in replication.replicate({"serve": twice}):
        record = json.loads(path.read_text())
        yield record["machine"], record["rows"]


def test_a_timing_is_reused_only_to_resume_and_only_on_its_own_machine(
    small_study, empty_cache, monkeypatch
):
    interrupted = next(timings())
    with monkeypatch.context() as patch:
        patch.setattr(joblib, "cpu_count", lambda: 99)
        machine, rows = next(timings())
    assert "99 cores" in machine and rows != interrupted[1]
    resumed, _ = timings()
    assert resumed == interrupted
    assert next(timings()) != interrupted


def test_other_images_under_a_recorded_name_become_a_subset_of_their_own(cli, small_study):
    cli("replicate", "serve")
    first = small_study.read_bytes()
    with datasets.load("holidays").paths[0].open("ab") as file:
        file.write(b"changed")
    cli("replicate", "serve")
    subsets = set(records.load("serve").where("small").table["subset"])
    assert subsets == {"Holidays-12", f"Holidays-12-{datasets.load('holidays').fingerprint[:6]}"}
    assert small_study.read_bytes() == first


@pytest.mark.parametrize("chapter", chapters.with_file("study"))
def test_all_that_the_book_records_can_be_resumed(chapter, demo):
    """An import that the fingerprint does not know would turn the cache off without a word."""
    cache = Cache()
    for experiment in chapters.experiments(chapter):
        for method in {run.method for run in experiment.runs}:
            assert replication._run_key("photos", Run(method, {}), cache)
        if experiment.measure:
            assert replication._measurement_key(demo, chapter, experiment, cache)
