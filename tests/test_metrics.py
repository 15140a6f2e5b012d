import numpy as np
import pytest
from scipy import stats
from scipy.spatial.distance import cdist
from sklearn.metrics import average_precision_score

from cbirbook.metrics import (
    average_precision,
    distances_within,
    ns_score,
    paired_bootstrap,
    stable_order,
    unit_rows,
)


def test_worked_examples():
    assert average_precision([False, True]) == 0.25
    assert average_precision([False, True], "step") == 0.5
    assert average_precision([True, True, False]) == 1
    assert average_precision([False, False]) == average_precision([]) == 0
    assert ns_score([1, 0, 1, 1, 1]) == 3


def test_both_aps_agree_with_independent_forms(rng):
    for _ in range(50):
        hits = rng.random(30) < 0.3
        hits[rng.integers(30)] = True
        precision = np.r_[1, hits.cumsum() / np.arange(1, 31)]
        area = np.trapezoid(precision, np.r_[0, hits.cumsum() / hits.sum()])
        assert average_precision(hits) == pytest.approx(area)
        step = average_precision_score(hits, -np.arange(30))
        assert average_precision(hits, "step") == pytest.approx(step)
        assert area <= step + 1e-12


@pytest.mark.parametrize("arguments", [([0.3, 0.9],), ([[True]],), ([True], "steps")])
def test_bad_input(arguments):
    with pytest.raises(ValueError, match="must be"):
        average_precision(*arguments)


def test_distances_put_blank_images_last_and_tie_copies(rng):
    rows = unit_rows(rng.normal(size=(37, 501))).astype(np.float32)
    rows[5], rows[36] = 0, rows[2]
    found = distances_within(rows)(np.arange(37))
    assert np.isinf(found[:, 5]).all() and np.isinf(found[5]).all()
    assert (found[:, 36] == found[:, 2]).all()
    np.testing.assert_allclose(found[:5, :5], cdist(rows[:5], rows[:5], "sqeuclidean"), atol=1e-5)


def test_bootstrap_agrees_with_the_t_interval(rng):
    a, b = rng.normal(1, 1, 400), rng.normal(0, 1, 400)
    expected = stats.ttest_rel(a, b).confidence_interval()
    assert paired_bootstrap(a, b) == pytest.approx(((a - b).mean(), *expected), abs=0.01)


def test_copies_within_a_group_do_not_narrow_the_interval(rng):
    a, b = rng.normal(size=(2, 40))
    copied = paired_bootstrap(a.repeat(9), b.repeat(9), groups=np.arange(40).repeat(9))
    assert copied == pytest.approx(paired_bootstrap(a, b))
    assert paired_bootstrap([1, 0], [0, 0], weights=[3, 1]).estimate == 0.75


@pytest.mark.parametrize("n", [0, 1, 2, 50, 5000])
def test_stable_order_is_numpys(rng, n):
    values = rng.integers(n // 2 + 1, size=n).astype(np.float32)
    values[rng.random(n) < 0.2] = np.inf
    values[rng.random(n) < 0.1] = np.nan
    assert (stable_order(values) == np.argsort(values, kind="stable")).all()
