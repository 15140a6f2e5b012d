"""Tests on real photographs. They run when CBIRBOOK_DATA holds the recorded subsets."""

import pytest

from cbirbook.experiments import evaluate, records


@pytest.mark.parametrize(
    ("name", "chapter", "experiment", "method", "floor"),
    [
        ("holidays", "serve", "table1", "serve", 68),
        ("ukbench", "serve", "table1", "serve", 3.65),
        ("holidays", "multigraph", "baselines", "lgf", 86),
        ("holidays", "voting", "fair", "lde", 75),
        ("sival", "graphwords", "choices", "graphwords", 68),
        ("holidays", "multigraph", "rivals", "asmk", 84),
        ("holidays", "scoreboard", "best", "best", 94),
        ("sival", "scoreboard", "best", "best", 85),
    ],
)
def test_defaults_reach_their_floor_and_their_record(
    benchmark_named, name, chapter, experiment, method, floor
):
    data, runs = benchmark_named(name), records.load(chapter)
    if runs.subsets.get(data.title, {}).get("fingerprint") != data.fingerprint:
        pytest.skip(f"there is no record of these {len(data)} images")
    result = evaluate(data, method)
    settings = {name: value for name, value in result.settings.items() if value is not None}
    recorded = runs.where(experiment, subset=data.title, method=method, **settings)
    assert result.score >= floor
    assert result.score == pytest.approx(recorded.score, abs=0.03 if data.metric == "N-S" else 2.5)
