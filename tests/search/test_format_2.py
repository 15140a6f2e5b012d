"""Indexes of format 2, of 8 demo photos. These files must never be regenerated."""

import json
import shutil
from pathlib import Path

import pytest

from cbirbook.search import build_index
from tests.own_signature import MaxResidual  # noqa: F401 - one of them needs the class
from tests.search.helpers import search

pytestmark = pytest.mark.filterwarnings("ignore:.* is no longer there")

FILES = Path(__file__).parents[1] / "files"
QUERY = FILES / "format-1-query.png"
HITS = json.loads((FILES / "format-2.json").read_text())


def hits(index):
    return {"/".join(hit.path.parts[-2:]): hit for hit in search(index, QUERY, 99)}


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=[pytest.mark.network] * (name == "hybrid")) for name in HITS]
)
def test_it_opens_and_gives_the_hits_that_it_gave(name):
    """Another processor may round a few of the query's bits the other way."""
    found = hits(FILES / f"format-2-{name}.index")
    scores = {path: score for path, (score, _) in HITS[name].items()}
    slack = 0.02 * max(scores.values()) if name in ("best", "hybrid") else 0.002
    assert {path: hit.score for path, hit in found.items()} == pytest.approx(scores, abs=slack)
    inliers = {path: count for path, (_, count) in HITS[name].items() if (count or 0) >= 8}
    assert {path: found[path].inliers for path in inliers} == pytest.approx(inliers, rel=0.15)


def test_photos_that_are_added_to_it_are_coded_as_its_own_were(demo, tmp_path):
    index = shutil.copy(FILES / "format-2-best.index", tmp_path)
    (folder := tmp_path / "photos" / demo.labels[0]).mkdir(parents=True)
    # The extra byte makes it a new file, whichever JPEG encoder wrote the demo here.
    (folder / "again.jpg").write_bytes(demo.paths[0].read_bytes() + b"\0")
    summary = build_index(folder.parent, index)
    assert (summary.n_photos, summary.learnt) == (9, False)
    with pytest.warns(UserWarning, match="not mounted"):
        found = hits(index)
    old, new = (found[f"{folder.name}/{name}"] for name in (demo.paths[0].name, "again.jpg"))
    assert (new.score, new.inliers) == pytest.approx((old.score, old.inliers), rel=0.05)
