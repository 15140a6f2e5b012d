"""What follows from the ranks, against pytrec_eval; and the files that show them."""

import html
import re

import numpy as np
import pytest
import pytrec_eval

from cbirbook import datasets
from cbirbook.datasets import Dataset
from cbirbook.experiments import evaluate
from cbirbook.experiments.trec import write_trec
from cbirbook.plots.failures import write_failures
from cbirbook.plots.recall import precision_recall

pytestmark = pytest.mark.filterwarnings("ignore:Most vectors")  # ties are meant


def generated(rng, n_images):
    """Classes of unequal sizes, names with spaces, and vectors that often tie."""
    labels = rng.integers(n_images // 6, size=n_images)
    names = [f"#photo {number}%.jpg" for number in range(n_images)]
    queries = [image for image in range(20) if (labels == labels[image]).sum() > 1]
    matches = [np.flatnonzero(labels == labels[query]) for query in queries]
    data = Dataset("toy", names, queries, matches, range(n_images), "step", labels[queries])
    vectors = rng.integers(1, 4, (n_images, 4))[labels] + rng.integers(2, size=(n_images, 4))
    return evaluate(data, vectors=(names, vectors))


def test_the_measures_are_those_of_pytrec_eval_on_our_run_file(rng, tmp_path):
    result = generated(rng, 120)
    run, qrels = (path.read_text().splitlines() for path in write_trec(result, tmp_path / "a.run"))
    measures = {"map", "recall.1,5", "P.5", "success.5", "iprec_at_recall"}
    judge = pytrec_eval.RelevanceEvaluator(pytrec_eval.parse_qrel(qrels), measures)
    found = list(judge.evaluate(pytrec_eval.parse_run(run)).values())
    _, curve = result.precision_recall(3)
    ours = {
        "map": result.score,
        "recall_1": result.recall_at(1),
        "recall_5": result.recall_at(5),
        "P_5": result.precision_at(5),
        "success_5": result.success_at(5),
        **{f"iprec_at_recall_{n / 2:.2f}": value for n, value in enumerate(curve)},
    }
    theirs = {name: 100 * np.mean([query[name] for query in found]) for name in ours}
    assert ours == pytest.approx(theirs) and len(found) == len(result.per_query)
    assert result.mean_average_precision("step") == pytest.approx(result.score)
    (line,) = precision_recall({"_a $b$": result}).axes[0].lines
    assert line.get_xydata()[[0, 50, 100]] == pytest.approx(np.c_[[0, 50, 100], curve])


def test_a_worked_example():
    """The matches are second and fourth, once the junk is gone."""
    names = list("qabcde")
    data = Dataset("toy", names, [0], [[3, 5]], range(6), "trapezoid", [0], junk=[[2]])
    result = evaluate(data, vectors=(names, np.c_[np.ones(6), np.arange(6)]))
    assert result.ranks[0].tolist() == [2, 4] and result.matches[0].tolist() == [3, 5]
    assert (result.precision_at(10), result.precision_at(10, capped=True)) == (20, 50)
    assert result.mean_average_precision() == pytest.approx(100 * (1 / 2 + 1 / 3 + 1 / 2) / 4)


def test_ranks_go_deeper_than_a_run_file(rng, tmp_path):
    names = [f"{number}.jpg" for number in range(1500)]
    data = Dataset("toy", names, [0], [[1499]], range(1500), "step", [0])
    result = evaluate(data, vectors=(names, np.c_[np.full(1500, 999), np.arange(1500)]))
    assert result.ranks[0].tolist() == [1499] and len(result.top[0]) == 10
    with pytest.warns(UserWarning, match="below it: 1"):
        run, _ = write_trec(result, tmp_path / "a.run")
    assert len(run.read_text().splitlines()) == 1000


def test_another_ground_truth_is_never_replaced(rng, tmp_path):
    result = generated(rng, 30)
    _, qrels = write_trec(result, tmp_path / "a.run")
    write_trec(result, tmp_path / "a.txt")
    qrels.write_text("q 0 d 1\nq 0 e 2\n")
    with pytest.raises(ValueError, match="another ground truth"):
        write_trec(result, tmp_path / "a.run")
    assert qrels.read_text().endswith("e 2\n")


def test_the_page_names_the_worst_query_and_its_missed_match(album, tmp_path):
    hostile = "<script>&\"'.jpg"
    first = min(album.rglob("*.jpg"))
    first.rename(first.with_name(hostile))
    data = datasets.load(album)
    perfect = np.repeat(np.eye(4), 3, axis=0)
    flawed = perfect.copy()
    flawed[0] = [-1, 1, 0, 0]
    ours, theirs = (evaluate(data, vectors=(data.names, rows)) for rows in (flawed, perfect))
    write_failures(ours, tmp_path / "page.html", theirs, n_queries=2)
    page = (tmp_path / "page.html").read_text()
    worst, _ = page.split("<h2>")[1:]
    captions = [tuple(map(html.unescape, c)) for c in re.findall("<b>(.*?)</b><br>(.*?)<", worst)]
    assert captions[:2] == [("Query", data.names[0]), ("✗ Wrong, at rank 1", data.names[3])]
    assert captions[4] == ("Missed match, at rank 10 (the rival's: 1)", data.names[1])
    assert "<script" not in page and "Losses: 3 of 12" in page and hostile in data.names[0]
    write_failures(theirs, tmp_path / "page.html", ours)
    assert "<h2>" not in (tmp_path / "page.html").read_text()


@pytest.mark.parametrize(
    ("option", "name"),
    [("--html", "a.html"), ("--trec", "a.run"), *(("--plot", f"a.{k}") for k in ("png", "pdf"))],
)
def test_a_report_replaces_only_its_like(cli, album, tmp_path, option, name):
    words = ["evaluate", album, "--method", "bovw", "--set", "n_words=4", option, tmp_path / name]
    if option != "--trec":
        words += ["--against", "vlad:n_words=4"]
    assert cli(*words).exit_code == cli(*words).exit_code == 0
    (tmp_path / name).write_text("mine")
    refused = cli(*words)
    assert "choose another name" in refused.stderr and not refused.stdout
    assert (tmp_path / name).read_text() == "mine"
