import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from statsmodels.stats.multitest import multipletests

from lithier.statistics.significance import (
    holm,
    mean_ranks,
    paired,
    prediction_half_width,
    signed_ranks,
    slope,
)


def test_the_plain_test_is_scipys_and_the_corrected_one_worked_by_hand():
    oracle, plain = stats.ttest_1samp([1, 2, 4, 5], 0), paired([1, 2, 4, 5])
    assert (plain.t, plain.p, plain.low) == pytest.approx(
        (oracle.statistic, oracle.pvalue, oracle.confidence_interval().low)
    )
    assert paired([1, 2, 4, 5], overlap=3 / 7).t == pytest.approx(3 / np.sqrt((1 / 4 + 3 / 7) * 10 / 3))


@given(st.lists(st.floats(0, 1), min_size=1, max_size=8))
def test_holm_agrees_with_statsmodels(p):
    assert holm(p) == pytest.approx(multipletests(p, method="holm")[1])


def test_a_level_line_has_no_slope():
    assert slope(np.arange(4.0), np.full(4, 0.3))[::5] == (0, 1)


def test_the_prediction_interval_is_the_textbooks():
    runs = np.array([1.0, 2, 4, 5])
    expected = stats.t.ppf(0.975, 3) * runs.std(ddof=1) * np.sqrt(1 + 1 / 4)
    assert prediction_half_width(paired(runs), runs) == pytest.approx(expected)


def test_signed_ranks_on_the_example_of_rs_manual():
    """`wilcox.test(x, y, paired = TRUE, conf.int = TRUE)` on the depression scores of Hollander and Wolfe."""
    x = np.array([1.83, 0.50, 1.62, 2.48, 1.68, 1.88, 1.55, 3.06, 1.30])
    y = np.array([0.878, 0.647, 0.598, 2.05, 1.06, 1.29, 1.06, 3.14, 1.29])
    test = signed_ranks(x - y)
    assert (test.effect, test.low, test.high, test.p) == pytest.approx((0.46, 0.01, 0.786, 0.0390625))
    assert np.isnan(signed_ranks(x[:5]).low)


def test_a_ranking_worked_by_hand():
    merits = np.arange(1, 8)[:, None] * [3, 1, 2]  # the same order on each of seven sets
    found = mean_ranks(merits)
    assert found.ranks.tolist() == [1, 3, 2] and found.p == pytest.approx(np.exp(-7))
    assert found.pairwise[0, 1] == pytest.approx(3 * 2 / 2**7) and found.differ()[0, 1]
    assert not mean_ranks(np.ones((7, 3))).differ().any()


def test_signed_ranks_are_exact_with_ties_and_zeros_and_the_interval_agrees():
    few = signed_ranks(np.array([1, 1, 1, 1] + [0] * 10))
    assert (few.p, few.low, few.high) == (2 / 2**4, 0, 1)
    enough = signed_ranks(np.array([1, 1, 1, 2, 2, 3] + [0] * 10))
    assert (enough.p, enough.low, enough.high) == (2 / 2**6, 1, 3)
    tied = np.array([1, -1, 2, 2, -3, 4, 4, 4, 0, 0])
    every_sign = stats.PermutationMethod(n_resamples=2**10)
    assert signed_ranks(tied).p == pytest.approx(stats.wilcoxon(tied, method=every_sign).pvalue)
