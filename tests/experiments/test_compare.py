import csv
import json
import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pytest
from markdown_it import MarkdownIt
from scipy import stats

from cbirbook import datasets
from cbirbook.datasets.dataset import Dataset, RandomHalves, split_at_random
from cbirbook.experiments import Contender, compare, contest, evaluate, records
from cbirbook.experiments.estimates import Estimate, holm
from cbirbook.signatures import BoVW

SMALL = {"n_words": 4, "sample_size": 2000}
HOSTILE = ["=1+1 | <b>*a*</b> [x](y)", r"[\input{x}] $a_b^c$ & 5% #1 ~ -- é ε 猫", "*a\nb"]


def noisy(label, noise, seed=0):
    def vectors(data):
        generator = np.random.default_rng(seed)
        classes = np.unique(data.labels, return_inverse=True)[1]
        centres = np.random.default_rng(99).normal(size=(classes.max() + 1, 8))
        return data.names, centres[classes] + noise * generator.normal(size=(len(data), 8))

    return Contender(vectors=vectors, label=label)


def test_intervals_and_tests_are_scipys_on_the_groups_means(demo, album):
    contenders = [noisy("a", 0.8), noisy("b", 0.8, seed=1), noisy("c", 1.2, seed=2)]
    rows = compare([demo, album], contenders).rows
    assert [(row["dataset"], row["method"]) for row in rows][2:4] == [("demo", "c"), ("album", "a")]
    a, b, c = (
        evaluate(demo, vectors=one.vectors(demo)).per_query.reshape(24, 2).mean(axis=1)
        for one in contenders
    )
    for row, scores in zip(rows, (a, b, c), strict=False):
        interval = stats.ttest_1samp(scores, 0).confidence_interval()
        assert (row["score"], row["low"], row["high"]) == pytest.approx((scores.mean(), *interval))
    for row, scores in zip(rows[1:], (b, c), strict=False):
        test = stats.ttest_rel(scores, a)
        assert row["p_uncorrected"] == pytest.approx(test.pvalue)
        assert (row["difference_low"], row["difference_high"]) == pytest.approx(
            test.confidence_interval()
        )
    assert rows[0]["p"] is None and rows[2]["p"] == pytest.approx(4 * rows[2]["p_uncorrected"])
    assert all(0 <= row["low"] <= row["high"] <= 100 for row in rows)
    assert (rows[0]["bytes"], rows[0]["index_ms"]) == (32, None)


def test_holm_on_a_worked_example():
    assert holm([0.04, 0.005, 0.03, 0.01]) == pytest.approx([0.06, 0.02, 0.06, 0.03])
    assert holm([0.9, 0.6]) == [1, 1] and holm([]) == []
    assert Estimate.of([0, 0]).p_value() == Estimate.of([5, 7], ["one", "one"]).p_value() == 1


def test_the_command_keeps_the_order_and_averages_seeds(cli, album, tmp_path, empty_cache):
    names, vectors = noisy("", 1).vectors(datasets.load(album))
    np.savez(tmp_path / "v-album.npz", names=names, vectors=vectors)
    file = tmp_path / "v-{dataset}.npz"
    words = ["--method", "vlad:n_words=6,seed=5", "--vectors", f"{file}:label=Ours, new"]
    words += ["--method", "bovw", "--method", f"pca:vectors={file}", "--set", "n_words=4"]
    rows = json.loads(cli("compare", album, *words, "--seeds", 2, "--json").stdout)
    assert [row["method"] for row in rows[:3]] == ["vlad:n_words=6,seed=5", "Ours, new", "bovw"]
    runs = [
        [evaluate(album, "vlad", n_words=6, seed=seed) for seed in (5, 6)],
        [evaluate(album, vectors=(names, vectors))],
        [evaluate(album, "bovw", n_words=4, seed=seed) for seed in (0, 1)],
        [evaluate(album, "pca", vectors=(names, vectors), seed=seed) for seed in (0, 1)],
    ]
    expected = [np.mean([run.score for run in seeds]) for seeds in runs]
    assert [row["score"] for row in rows] == pytest.approx(expected)
    assert rows[0]["bytes"] == 4 * 6 * 64 and rows[0]["index_ms"] > 0
    assert json.loads(cli("compare", album, *words, "--seeds", 2, "--json").stdout)[0] == rows[0]


def test_a_timed_run_takes_no_signature_from_the_cache(album, empty_cache):
    expected = evaluate(album, "vlad", n_words=5).score
    (cached,) = empty_cache.rglob("signatures-*")
    np.savez(cached, rows=np.ones((12, 3)))
    assert evaluate(album, "vlad", n_words=5).score != expected
    assert compare([album], ["vlad:n_words=5"]).rows[0]["score"] == expected


def test_a_note_says_which_rows_took_a_shared_setting(album):
    table = compare(album, ["bovw", "vlad:n_words=5"], settings={"n_words": 4})
    assert "With n_words=4: bovw." in table.notes


def test_where_the_seed_draws_the_split(album):
    groups = datasets.load(album)
    halves = RandomHalves(np.arange(12) % 3)
    data = split_at_random("halves", groups.paths, groups.labels, halves)
    scores = []
    for one in (data, data.for_seed(0)):
        expected = np.mean([evaluate(one, "bovw", seed=seed, **SMALL).score for seed in (0, 1)])
        assert compare(one, ["bovw"], 2, SMALL).rows[0]["score"] == pytest.approx(expected)
        scores.append(expected)
    assert scores[0] != scores[1]
    with pytest.raises(ValueError, match="all methods need the same seed"):
        compare(data, ["bovw", "bovw:seed=1"])


def test_one_group_is_not_tested_and_vectors_need_no_files(rng):
    data = Dataset("toy", list("abcd"), [0, 1], [[1], [0]], range(4), "step", ["one", "one"])
    table = compare(
        data, [Contender(vectors=(data.names, rng.random((4, 3))), label=n) for n in "xy"]
    )
    assert table.rows[1]["p"] is None and "nothing is tested" in repr(table)


def test_a_record_is_reused_only_where_everything_matches(cli, album, tmp_path, monkeypatch):
    monkeypatch.setenv("CBIRBOOK_RESULTS", str(tmp_path / "results"))
    data = datasets.load(album)
    marked = {"score": 1.0, "per_query": [1] * 12}
    row = records.row_of(evaluate(data, "bovw", **SMALL)) | marked
    smaller = row | {"max_side": 100, "settings": row["settings"] | {"seed": 1}}
    del row["settings"]["max_keypoints"]  # as if that setting were newer than the record
    records.write("mine", "bags", [row, smaller], data)

    def recorded(dataset=album, method="bovw", **options):
        return compare([dataset], [method], settings=SMALL, **options).rows[0]["recorded"]

    done = cli("compare", album, "--method", "bovw:n_words=4,sample_size=2000", "--seeds", 2)
    assert "reused 1 of 2 runs from the records (mine/bags.album.json)" in done.stderr
    second = evaluate(data, "bovw", seed=1, **SMALL).score
    assert (
        f"†  {(1 + second) / 2:.1f}" in done.stdout and "† From cbirbook's records" in done.stdout
    )
    assert recorded() == 1
    assert recorded(reuse=False) == recorded(method="bovw:tfidf=true") == 0
    assert recorded(replace(data, scoring="step")) == recorded(data.scaled(100)) == 0
    assert recorded(replace(data, per_object=True)) == 0
    with monkeypatch.context() as patch:
        patch.setattr(BoVW, "encode", lambda self, descriptors: descriptors.mean(axis=0))
        assert recorded() == 0
    with data.paths[0].open("ab") as file:
        file.write(b"changed")
    assert recorded() == 0


def test_the_shipped_records_serve_the_books_table(benchmark_named, monkeypatch):
    monkeypatch.setattr(contest, "_run", None)
    rows = compare([benchmark_named("ucid-500")], ["serve", "lgf"], seeds=3).rows
    baselines = records.load("multigraph").where("baselines", subset="UCID-500", variant_id="lgf")
    assert [row["recorded"] for row in rows] == [3, 3] and rows[1]["index_ms"] > 0
    assert rows[1]["score"] == pytest.approx(baselines.score, abs=0.01)


def test_a_record_of_another_split_is_not_reused(benchmark_named):
    data = benchmark_named("sival-240")
    (first,) = [r for r in records.runs_on(data) if r["record"].startswith("scoreboard/serve.")]
    stale = first | {"settings": first["settings"] | {"seed": 1}}
    encoders = [Contender("serve").encoder(seed) for seed in (0, 1)]
    found = [contest._recorded(data, "serve", encoder, [first, stale]) for encoder in encoders]
    assert found == [first, None]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--method bovw --method surve", "did you mean 'serve'"),
        ("--method bovw --method lgf:enrgy=1", "did you mean 'energy'"),
        ("--method bovw --method vlad --set energy=0.5", "unknown setting 'energy'"),
        ("--method bovw --method vlad --set n_words=0", "greater than 0"),
        ("--method bovw --method bovw", "bovw is given twice"),
        ("--method bovw --vectors none.npz", "none.npz"),
        ("nowhere --method bovw", "neither a folder"),
        ("--method bovw --seeds 0", "seeds must be from 1"),
        ("--method bovw --seeds 1 --seeds 2", "--seeds is given more than once"),
        ("--method bovw --out table.xlsx", "must end in .csv, .md or .tex"),
        ("--method bovw --out paper.tex", "choose another name"),
    ],
)
def test_a_mistake_stops_it_before_any_run(cli, tmp_path, monkeypatch, words, message):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(contest, "_run", None)
    (tmp_path / "paper.tex").write_text("mine\n% Written by cbirbook compare.")
    result = cli("compare", "demo", *words.split())
    assert result.exit_code and message in result.stderr.splitlines()[-1]


@pytest.fixture
def hostile(demo):
    return compare(replace(demo, name="a_b&c"), [noisy(label, 1) for label in HOSTILE])


def test_labels_stay_text_in_a_spreadsheet_and_in_markdown(hostile, tmp_path):
    for name in ("t.csv", "t.md") * 2:
        hostile.save(tmp_path / name)
    with (tmp_path / "t.csv").open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    assert [row["method"] for row in rows] == [f"'{HOSTILE[0]}", *HOSTILE[1:]]
    assert float(rows[0]["score"]) == hostile.rows[0]["score"]
    tokens = MarkdownIt().enable("table").parse((tmp_path / "t.md").read_text("utf-8"))
    cells = [token.children for token in tokens if token.type == "inline"]
    shown = [(cell.type, cell.content) for (cell,) in cells[8:28:7]]
    assert shown == [("text", label.replace("\n", " ")) for label in HOSTILE]


@pytest.mark.skipif(
    not all(map(shutil.which, ["pdflatex", "pdftotext"])), reason="needs TeX Live and Poppler"
)
@pytest.mark.parametrize("main", ["t", "paper"])
def test_the_latex_compiles_alone_and_in_a_paper(hostile, tmp_path, main):
    hostile.save(tmp_path / "t.tex")
    paper = r"\documentclass[twocolumn]{article}\begin{document}\input{t}The end\end{document}"
    (tmp_path / "paper.tex").write_text(paper)
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", main]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
    text = subprocess.check_output(["pdftotext", f"{main}.pdf", "-"], cwd=tmp_path, text=True)
    assert r"[\input{x}]" in text and "& 5% #1" in text and "(U+732B)" in text and "*a b" in text
    assert f"{hostile.rows[0]['score']:.1f}" in text and ("The end" in text) == (main == "paper")
