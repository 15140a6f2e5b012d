"""The rule, on made-up records whose truth is known."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from cbirbook import chapters
from cbirbook.chapters.scoreboard.figures import all_claims
from cbirbook.experiments import verdicts
from cbirbook.experiments.comparisons import Comparison, compare, over_the_strongest, overall
from cbirbook.experiments.estimates import Estimate
from cbirbook.experiments.plan import Reading
from cbirbook.experiments.records import Records
from cbirbook.experiments.verdicts import better, everywhere, not_worse, similar, under_each
from cbirbook.metrics import paired_bootstrap

READINGS = [Reading(name, name, "", {}) for name in "abcdef"]


def record(scores, subset="Made-up", metric="mAP"):
    """A run for each row of scores, as its seeds."""
    scores = np.atleast_2d(scores)
    about = {"subset": subset, "fingerprint": subset, "metric": metric, "weights": None}
    about["groups"] = about["queries"] = list(range(scores.shape[1]))
    rows = [
        {"subset": subset, "seed": seed, "score": row.mean(), "per_query": row, "split": about}
        for seed, row in enumerate(scores)
    ]
    return Records(pd.DataFrame(rows), {subset: about})


@pytest.fixture
def gap(rng):
    """Two made-up runs on 200 queries, with exactly this difference and standard error."""

    def made_up(difference, error=0.5, **about):
        noise = stats.zscore(rng.normal(size=200), ddof=1) * error * np.sqrt(200)
        difficulty = rng.uniform(0, 100, 200)
        runs = (record(scores, **about) for scores in (difficulty + difference + noise, difficulty))
        return compare(*runs, f"gap {difference}")

    return made_up


def null(rng, n_groups=100):
    return Comparison("Null", "", Estimate.of(rng.normal(size=n_groups)), "mAP")


def test_an_interval_is_that_of_a_paired_t_test(rng):
    a, b = rng.random((2, 30))
    test = stats.ttest_rel(a, b)
    assert record(a).minus(record(b))[1:] == pytest.approx(test.confidence_interval())
    widened = (Estimate.of(a) - Estimate.of(b)).interval(n_intervals=10)
    assert widened[1:] == pytest.approx(test.confidence_interval(0.995))


def test_a_group_counts_once_and_seeds_are_averaged(rng):
    a, b = rng.random((2, 3, 30))
    expected = stats.ttest_rel(a.mean(axis=0), b[0]).confidence_interval()
    assert record(a).minus(record(b[0]))[1:] == pytest.approx(expected)
    repeated = Estimate.of(a[0].repeat(4), np.arange(30).repeat(4))
    assert repeated.interval() == pytest.approx(Estimate.of(a[0]).interval())


def test_with_many_groups_it_agrees_with_the_bootstrap(rng):
    scores, groups, weights = rng.random(900), rng.integers(300, size=900), rng.random(900)
    resampled = paired_bootstrap(scores, 0 * scores, groups, weights)
    assert Estimate.of(scores, groups, weights).interval() == pytest.approx(resampled, abs=0.002)


def test_five_scenes_give_an_interval_that_holds_as_often_as_it_says(rng):
    intervals = [null(rng, 5).difference for _ in range(1500)]
    assert 0.93 < np.mean([low < 0 < high for _, low, high in intervals]) < 0.97


@pytest.mark.parametrize(
    ("difference", "error", "expected"),
    [
        (3, 0.5, ["holds", "holds", "reversed"]),
        (0.3, 0.1, ["holds", "holds", "holds"]),
        (0, 0.1, ["no clear difference", "holds", "holds"]),
        (0, 0, ["no clear difference", "holds", "holds"]),
        (-0.3, 0.1, ["reversed", "holds", "holds"]),
        (0.5, 2, ["no clear difference"] * 3),
        (-3, 0.5, ["reversed"] * 3),
    ],
)
def test_one_setting(gap, difference, error, expected):
    rules = (better, not_worse, similar)
    assert [everywhere([gap(difference, error)], rule).verdict for rule in rules] == expected


@pytest.mark.parametrize(
    ("differences", "expected", "count"),
    [
        ([4] * 17 + [0.01], "holds", "18 of 18 settings agree, 17 clearly"),
        ([0.6] * 9, "holds", "9 of 9 settings agree, 0 clearly"),
        ([3] * 57 + [-1.2], "holds", "57 of 58 settings agree, 57 clearly; 1 disagree, 0 clearly"),
        ([3] * 57 + [-6], "depends on the setting", "; 1 disagree, 1 clearly"),
        ([4, -4], "depends on the setting", "1 of 2 settings agree, 1 clearly"),
        ([20, -0.1, -0.1], "depends on the setting", "1 of 3 settings agree"),
        ([-3] * 5 + [0.2], "reversed", "5 disagree, 5 clearly"),
        ([0.3, -0.2, 0.1], "no clear difference", "2 of 3 settings agree, 0 clearly"),
    ],
)
def test_many_settings_are_counted(gap, differences, expected, count):
    finding = everywhere(map(gap, differences))
    assert finding.verdict == expected and count in finding.ours


def test_large_gaps_of_both_signs_are_not_similar(gap):
    assert everywhere([gap(5, 0.1), gap(-5, 0.1)], similar).verdict == "reversed"
    assert everywhere([gap(0.4, 0.1), gap(-0.4, 0.1)], similar).verdict == "holds"


def test_a_reading_with_a_clear_exception_is_not_merely_unsure(gap):
    made_up = {"a": [gap(2, 0.1)] * 3, "b": [gap(-3, 0.3), gap(4, 2.5), gap(4, 2.5)]}
    finding = under_each(READINGS[:2], lambda reading: made_up[reading.id])
    assert [found.verdict for _, found in finding.readings] == ["holds", "no clear difference"]
    assert finding.verdict == "depends on the reading"


def test_runs_are_compared_only_on_the_splits_that_both_have():
    one_split, three = record([1, 2, 3]), record([[1, 2, 3], [7, 8, 9], [7, 8, 9]])
    about = three.about
    three.table["split"] = [about, about | {"queries": [3, 4, 5]}, about | {"queries": [6, 7, 8]}]
    assert three.minus(one_split) == (0, 0, 0)
    assert compare(one_split, three).scores == "2.0 against 2.0"


def test_the_worst_clear_exception_is_named(gap):
    assert everywhere(map(gap, [5, -3, -6, 5])).interval.endswith("on Made-up, gap -6")


def test_settings_that_share_their_luck_are_not_more_evidence(gap):
    once = gap(0.6)
    assert everywhere([once] * 9).verdict == "no clear difference"
    elsewhere = [gap(0.6, subset=f"Set {number}") for number in range(9)]
    assert everywhere(elsewhere).verdict == "holds"


def test_unlike_metrics_are_averaged_as_hundredths_of_their_ranges(gap):
    mean = overall([gap(2), gap(0.16, subset="Other", metric="N-S")])
    assert (mean.estimate.value, mean.metric) == (pytest.approx(3), "points")


@pytest.mark.parametrize(
    ("differences", "expected"),
    [
        ([3, 5], "holds"),
        ([-3, -5], "reversed"),
        ([3, -3], "depends on the reading"),
        ([3, 0], "depends on the reading"),
        ([1.2, 1.1], "holds"),  # the second alone just fails to clear 0
        ([-1.2, -1.1], "reversed"),
        ([1.2, -0.3], "depends on the reading"),
        ([0.1, -0.1], "no clear difference"),
    ],
)
def test_readings_must_agree(gap, differences, expected):
    made_up = dict(zip("ab", differences, strict=True))
    finding = under_each(READINGS[:2], lambda reading: [gap(made_up[reading.id])])
    assert finding.verdict == expected and [title for title, _ in finding.readings] == ["a", "b"]


@pytest.mark.parametrize(("n_readings", "n_settings"), [(1, 1), (1, 18), (6, 3)])
def test_a_true_null_gets_another_verdict_one_time_in_twenty(rng, n_readings, n_settings):
    def comparisons(_):
        return [null(rng) for _ in range(n_settings)]

    found = [under_each(READINGS[:n_readings], comparisons).verdict for _ in range(250)]
    assert 0.01 < 1 - found.count("no clear difference") / 250 < 0.09


def test_the_luckiest_of_equal_rivals_reverses_no_claim(rng):
    def verdict():
        leads = [over_the_strongest(null(rng) for _ in range(6)) for _ in range(5)]
        return everywhere(leads).verdict

    assert [verdict() for _ in range(100)].count("no clear difference") >= 95


def test_weak_rivals_hide_no_loss_and_widen_no_interval(gap):
    found = everywhere([over_the_strongest([gap(20), gap(-1.1), gap(10)])])
    assert found.verdict == "reversed"


def test_a_claim_without_its_runs_is_not_testable(gap):
    @verdicts.claim("A beats B", "Table 1")
    def absent(runs):
        return everywhere([compare(runs.where(seed=7), runs)])

    judged = verdicts.judge([absent], record([1, 2]))
    assert judged.loc["absent", ["verdict", "ours"]].tolist() == [
        "not testable here",
        "not recorded",
    ]


def test_the_chapter_with_no_paper_answers_every_question_and_adds_nothing_to_the_tally():
    answers = chapters.questions("network")
    assert len(answers) and "not testable here" not in set(answers["verdict"])
    assert "network" not in set(all_claims()["chapter"])


@pytest.mark.parametrize("chapter", sorted(set(chapters.with_file("claims")) - {"network"}))
def test_the_tally_has_the_papers_claims_under_every_reading_and_none_of_ours(chapter):
    claims, ours = chapters.judge(chapter), chapters.questions(chapter)
    assert claims["paper"].str.contains("Section|Table|Fig|Appendix").all()
    assert len(ours) and not set(ours.index) & set(claims.index)
    assert "not recorded" not in {*claims["ours"], *ours["ours"]}
    titles = [reading.title for reading in chapters.readings(chapter)]
    assert titles in [[title for title, _ in found] for found in claims["readings"]]


@pytest.mark.parametrize(("chapter", "other"), [("graphwords", "Grocery"), ("voting", "UKBench")])
def test_a_set_that_the_paper_never_used_moves_no_verdict(chapter, other, monkeypatch):
    runs = chapters.load(chapter)
    before = chapters.judge(chapter)
    assert other in chapters.carry_over(chapter).to_csv()
    rest = Records(runs.table[runs.table["dataset"] != other], runs.subsets)
    monkeypatch.setattr(chapters, "load", lambda _: rest)
    assert chapters.judge(chapter).equals(before)


def test_wins_over_weak_rivals_do_not_count_towards_leading():
    table = chapters.load("serve").where("figure5").table
    means = table.pivot_table("score", "n_words", "method")
    n_led = (means.idxmax(axis=1) == "serve").sum()
    _, by_default = chapters.judge("serve").loc["every_size", "readings"][0]
    assert by_default.ours.startswith(f"{n_led} of {len(means)} settings agree")
