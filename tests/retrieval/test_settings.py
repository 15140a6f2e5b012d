import inspect
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
import pytest

from cbirbook.experiments import METHODS, evaluate
from cbirbook.experiments.evaluation import encoder_for
from cbirbook.experiments.pipelines.signatures import signature_method
from cbirbook.graphwords import GraphWords
from cbirbook.manifold import MultiGraphEmbedding
from cbirbook.reranking import Whitening
from cbirbook.signatures import SERVE, VLAD, BoVW, FisherVector
from cbirbook.voting import ClassVoter


class Mine(VLAD):
    def __init__(
        self,
        n_words: int = 4,
        shift: Annotated[float, "added to each value"] = 0.0,
        limit: float | None = None,
        scales: tuple[float, ...] = (1.0,),
        order: Literal[1, 2] = 2,
        steps=3,
        mask=None,
        random_state=None,
    ):
        super().__init__(n_words, random_state=random_state)
        self.shift, self.limit, self.scales = shift, limit, scales
        self.order, self.steps, self.mask = order, steps, mask


@pytest.fixture(autouse=True)
def mine(monkeypatch):
    monkeypatch.setitem(METHODS, "mine", signature_method(Mine))


@pytest.mark.parametrize(
    ("method", "name", "given", "value"),
    [
        ("serve", "n_words", "16", 16),
        ("serve", "n_words", np.int64(16), 16),
        ("serve", "bandwidth", ".5", 0.5),
        ("serve", "bandwidth", "1e-3", 0.001),
        ("serve", "bandwidth", 8, 8.0),
        ("serve", "soft", "FALSE", False),
        ("serve", "soft", 0, False),
        ("serve", "soft", np.True_, True),
        ("serve", "equalize", "none", "none"),
        ("serve", "vocabulary", Path("a"), "a"),
        ("serve", "vocabulary", 2024, "2024"),
        ("serve", "vocabulary", "none", "none"),
        ("lgf", "n_landmarks", "None", None),
        ("lgf", "n_landmarks", "50", 50),
        ("graphwords", "layers", "1+4", (1, 4)),
        ("graphwords", "layers", [1, 4], (1, 4)),
        ("graphwords", "layers", 7, (7,)),
        ("mine", "shift", "-0.5", -0.5),
        ("mine", "limit", "none", None),
        ("mine", "limit", "-2", -2.0),
        ("mine", "scales", "1e+3+-2,.5", (1000.0, -2.0, 0.5)),
        ("mine", "order", "1", 1),
        ("mine", "steps", "-1", -1),
        ("mine", "mask", True, True),
    ],
)
def test_spellings(method, name, given, value):
    settings = encoder_for(method, {name: given}).settings
    assert getattr(settings, name) == value and type(getattr(settings, name)) is type(value)
    assert type(settings).parse(settings.plain()) == settings  # as records and indexes hold them


@pytest.mark.parametrize(
    ("method", "given", "message"),
    [
        ("serve", {"n_words": True}, "a whole number"),
        ("serve", {"n_words": 1.5}, "a whole number"),
        ("serve", {"bandwidth": "inf"}, "a number"),
        ("serve", {"seed": -1}, "greater than or equal to 0"),
        ("lgf", {"energy": 2}, "less than or equal to 1"),
        ("lgf", {"exact": True, "n_landmarks": 9}, "cannot go with"),
        ("graphwords", {"layers": "1+31"}, "less than or equal to 30"),
        ("graphwords", {"layers": ""}, "at least 1"),
        ("mine", {"scales": "1+nan"}, "a number"),
    ],
)
def test_a_bad_value_is_refused_before_anything_runs(method, given, message):
    with pytest.raises(ValueError, match=message):
        encoder_for(method, given)


def test_a_users_parameters_reach_her_class():
    (recipe,) = encoder_for("mine", {"shift": "-1", "scales": "2+3"}).recipes()
    assert (recipe.signature.n_words, recipe.signature.shift, recipe.signature.scales) == (
        4,
        -1,
        (2, 3),
    )


def test_every_setting_is_explained(cli):
    for name, method in METHODS.items():
        explained = cli("methods", name).stdout
        for setting in method.settings.fields().values():
            assert len(setting.meaning) > 9 and setting.meaning in explained
    assert "added to each value" in cli("methods", "mine").stdout
    assert "expand=True  (for querying)" in cli("methods", "best").stdout


@pytest.mark.parametrize(
    ("method", "kind"),
    [
        ("bovw", BoVW),
        ("vlad", VLAD),
        ("fisher", FisherVector),
        ("serve", SERVE),
        ("lgf", MultiGraphEmbedding),
        ("lde", ClassVoter),
        ("graphwords", GraphWords),
        ("best", Whitening),
    ],
)
def test_a_method_has_its_estimators_parameters_and_defaults(method, kind):
    parameters = inspect.signature(kind).parameters
    expected = {name: parameters[name].default for name in parameters}
    assert METHODS[method].settings().taken_by(kind) == {
        name: default
        for name, default in expected.items()
        if name not in ("random_state", "fusion")
    }


SMALL = {"n_words": 8, "sift_words": 8, "n_clusters": 8, "n_seeds": 20, "n_medians": 10}


def another_value(setting):
    if setting.choices:
        return next(choice for choice in setting.choices if choice != setting.default)
    if setting.kind is bool:
        return not setting.default
    return setting.default + 1 if isinstance(setting.default, int) else setting.default / 2


@pytest.mark.parametrize("method", ["lgf", "expansion", "diffusion", "lde", "graphwords", "best"])
def test_a_setting_for_querying_computes_nothing_new(method, album, empty_cache):
    settings = METHODS[method].settings.fields()
    small = {name: SMALL[name] for name in settings if name in SMALL}
    evaluate(album, method, **small)
    before = set(empty_cache.rglob("*.npz"))
    changes = {name: another_value(s) for name, s in settings.items() if s.purpose == "querying"}
    assert changes
    evaluate(album, method, **small, **changes)
    assert before and set(empty_cache.rglob("*.npz")) == before
    evaluate(album, method, **small, seed=1234)
    assert set(empty_cache.rglob("*.npz")) > before
