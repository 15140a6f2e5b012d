"""The cache never serves what other code would compute otherwise, and keeps what it would not."""

import functools
import sys

import pytest

from cbirbook import datasets, parallel, sources
from cbirbook.experiments import METHODS, evaluate, records
from cbirbook.experiments.evaluation import encoder_for, score
from cbirbook.retrieval import cache, fingerprint
from cbirbook.signatures import BoVW

SCORE = """
from cbirbook.experiments import evaluate
print(evaluate({album!r}, {method!r}, n_words=8, sample_size=3000, features="lbp").score)
"""
OWN = """
import helper
from cbirbook.experiments.pipelines.signatures import signature_method
from cbirbook.signatures import VLAD
class Mine(VLAD):
    def encode(self, descriptors):
        return helper.change(super().encode(descriptors))
METHODS["mine"] = signature_method(Mine)
"""


@pytest.mark.parametrize("home", ["script", "module", "library"])
def test_an_edit_to_a_users_helper_takes_effect(checkout, album, empty_cache, home):
    code = f"from cbirbook.experiments import METHODS\n{OWN}"
    if home == "module":
        (checkout.root / "cbirbook_mine.py").write_text(code)
        code = "import cbirbook_mine"
    if home == "library":
        with (checkout.library / "experiments" / "methods.py").open("a") as table:
            table.write(OWN)
        code = ""
    scores = []
    for change in ("row", "row[:3]"):
        (checkout.root / "helper.py").write_text(f"def change(row): return {change}")
        scores += checkout.python(code + SCORE.format(album=str(album), method="mine"))
    assert scores[0] != scores[1]
    assert not list(empty_cache.rglob("signatures-*"))


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("cbirbook.signatures.VLAD.encode", lambda self, descriptors: descriptors[0]),
        ("cbirbook.signatures.vlad.normalize", lambda blocks, how: blocks.ravel()[:3]),
        ("cbirbook.retrieval.views.ROOTSIFT_DIMENSIONS", 2),
    ],
)
def test_what_a_running_program_replaces_takes_effect_and_leaves_no_trace(
    album, empty_cache, monkeypatch, name, value
):
    def patched():
        with monkeypatch.context() as patch:
            patch.setattr(name, value)
            return evaluate(album, "vlad", n_words=8).score

    on_a_cold_cache = patched()
    assert evaluate(album, "vlad", n_words=8).score != on_a_cold_cache == patched()


EDIT = """
from pathlib import Path
path = Path("lib/cbirbook/signatures/bovw.py")
path.write_text(path.read_text().replace("* self.idf_)[:, None]", "* self.idf_)[:2, None]"))
"""


@pytest.mark.parametrize("imported", ["cbirbook", "cbirbook.experiments"])
def test_an_edit_after_the_import_is_stored_under_neither_hash(
    checkout, album, empty_cache, imported
):
    """The edited process runs the old code, or the new if it had not reached that module yet."""
    run = SCORE.format(album=str(album), method="bovw")
    original = (checkout.library / "signatures" / "bovw.py").read_bytes()
    (during,) = checkout.python(f"import {imported}\n{EDIT}{run}")
    (new,) = checkout.python(run)
    (checkout.library / "signatures" / "bovw.py").write_bytes(original)
    (old,) = checkout.python(run)
    assert old != new and during == (new if imported == "cbirbook" else old)


KEYS = """
from cbirbook.experiments.evaluation import score
from cbirbook.features import sift
from cbirbook.retrieval.fingerprint import fingerprint
from cbirbook.retrieval.methods import lde, signatures
from cbirbook.retrieval.photos import Picture
from cbirbook.retrieval import views
from cbirbook.signatures import SERVE, BoVW
print("keypoints", fingerprint(Picture, sift))
print("bovw", fingerprint(views.signatures, BoVW))
print("serve", fingerprint(views.signatures, SERVE))
print("votes", fingerprint(lde.count_votes))
print("run", fingerprint(score, lde.Lde))
"""
EDITS = [
    ("datasets/loading.py", "there are no images in", "no photo is in", ""),
    ("datasets/ucid.py", "scoring=", "scoring = 'step' and ", ""),
    ("images/formats.py", "empty, damaged or not a picture", "not a photo", ""),
    ("signatures/serve.py", "# equation 1", "# the first equation", ""),
    ("signatures/serve.py", "VLAD with each residual", "As VLAD, with each residual", ""),
    ("retrieval/methods/lde.py", "the weight of a vote against", "what a vote against weighs", ""),
    ("retrieval/methods/lde.py", "rows.clip(0)", "rows.clip(1)", "run"),
    ("metrics.py", "(found + 1) /", "(found + 2) /", "run"),
    ("signatures/bovw.py", "1 + holders", "2 + holders", "bovw"),
    ("numerics.py", "range(5)", "range(4)", "serve run"),
    ("voting/lde.py", "X.mean(axis=0)", "X.min(axis=0)", "votes run"),
    ("images/reading.py", "MAX_SIDE = 1024", "MAX_SIDE = 800", "keypoints bovw serve votes run"),
]


def test_an_edit_discards_just_the_stages_whose_numbers_it_can_move(checkout):
    before = checkout.python(KEYS)
    assert "None" not in "".join(before)
    for file, old, new, moved in EDITS:
        checkout.edit(file, old, new)
        after = checkout.python(KEYS)
        assert [line.split()[0] for line in after if line not in before] == moved.split(), new
        before = after


def test_compiled_loops_follow_an_edit_to_the_function_that_they_share(checkout):
    code = """
import numpy as np
from cbirbook.signatures.sums import softmax_terms
print(softmax_terms(np.float32([[0], [-1]]), np.int32([0]), 1.0))
"""
    before = checkout.python(code)
    checkout.edit("numerics.py", "range(5)", "range(2 + 2)")
    assert checkout.python(code) != before


def test_another_processors_rounding_has_keys_of_its_own(monkeypatch):
    here = fingerprint.fingerprint(BoVW)
    monkeypatch.setattr(fingerprint, "processor", lambda: "another")
    assert fingerprint.fingerprint(BoVW) != here


def dotted(code):
    return [f"{item.__module__}.{item.__qualname__}" for item in code]


SMALL = {"n_words": 8, "sift_words": 8, "n_clusters": 8, "n_seeds": 20, "n_medians": 10}


@pytest.mark.parametrize("method", METHODS)
def test_a_key_covers_every_function_that_ran(method, album, empty_cache, monkeypatch, toy_network):
    """The keys come from reading the code. This watches it run, on one thread."""
    module_of = {str(path): module for module, path in sources.FILES.items()}
    covered_by = functools.cache(fingerprint.covered)
    roots_of, open_stages, missed, seen = {}, [], set(), set()

    def watch(frame, event, _):
        module = module_of.get(frame.f_code.co_filename) if event == "call" else None
        if frame.f_code.co_name == "<module>":  # numba evaluates such code while it compiles
            return
        if module and module not in fingerprint._NEUTRAL and open_stages and open_stages[-1]:
            name = f"{module}.{frame.f_code.co_qualname.partition('.')[0]}"
            seen.add(name)
            missed.update(name for covered in open_stages if name not in covered)

    def within(covered, function, *arguments):
        open_stages.append(covered)
        try:
            return function(*arguments)
        finally:
            open_stages.pop()

    class Watched(cache.Cache):
        def key(self, stage, code, *inputs):
            name = within(None, super().key, stage, code, *inputs)
            roots_of[name] = dotted(code)
            return name

        def cached(self, name, compute):
            covered = within(None, covered_by, *roots_of[name])
            return super().cached(name, lambda: within(covered, compute))

    monkeypatch.setattr(parallel, "cpu_count", lambda: 1)
    encoder = encoder_for(
        method, {k: SMALL[k] for k in METHODS[method].settings.fields() if k in SMALL}
    )
    of_run = fingerprint.covered(*dotted([score, records.row_of, *encoder.code()]))
    data, store = datasets.load(album), Watched()
    sys.setprofile(watch)
    try:
        within(of_run, score, data, method, encoder, store)
    finally:
        sys.setprofile(None)
    assert "cbirbook.images.reading.read_image" in seen and None not in roots_of
    assert missed <= {"cbirbook.files.replacing", "cbirbook.locations.cache_dir"}
