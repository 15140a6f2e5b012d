import numpy as np
import pytest
from scipy.stats import median_abs_deviation

from cbirbook.reranking import fuse, in_two_tiers, standard_scores


def test_standard_scores_are_scipys_robust_ones_in_a_large_collection(rng):
    similarities = np.append(rng.normal(2, 3, 20_000), [500] * 100)
    expected = similarities - np.median(similarities)
    expected /= median_abs_deviation(similarities, scale="normal")
    found = standard_scores(np.append(similarities, -np.inf))
    np.testing.assert_allclose(found[:-1], expected, rtol=2e-3, atol=2e-3)
    assert found[-1] == -np.inf


@pytest.mark.parametrize("n_photos", [2, 5, 12])
def test_a_few_strangers_do_not_stand_out_by_a_chance_small_spread(rng, n_photos):
    highest = [fuse(rng.normal(size=(3, n_photos)), [1, 1, 1]).max() for _ in range(500)]
    assert max(highest) < 4


@pytest.mark.parametrize("similarities", [[0.0] * 5000 + [1], [-np.inf] * 3, [7.0]])
def test_copies_and_blanks_give_no_nan_and_no_huge_score(similarities):
    found = fuse(np.array([similarities] * 2), [1, 2])
    assert not np.isnan(found).any() and found.max() < 30


def test_a_view_that_is_loud_for_this_query_does_not_drown_a_sure_one(rng):
    sure, loud = rng.normal(size=1000), 10 * rng.normal(size=1000)
    sure[7], loud[7] = 12, 0
    assert (sure + loud).argmax() != 7
    assert fuse(np.array([sure, loud]), [1, 1]).argmax() == 7
    assert fuse(np.array([sure, loud]), [1, 9]).argmax() != 7


def test_two_tiers_by_hand():
    close = np.array([9, 5, 3, 1, 0, -np.inf])
    broad = np.array([0, 50, 0.1, 300, 200, -np.inf])
    scores = in_two_tiers(close, broad, standout=4)
    assert np.argsort(-scores).tolist() == [0, 1, 3, 4, 2, 5]
    assert scores[[0, 1, 2, 5]].tolist() == pytest.approx([9, 5, 0.1, -np.inf], abs=1e-3)
