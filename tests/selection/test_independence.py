import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import chi2, chi2_contingency, norm
from scipy.stats.contingency import crosstab

from lithier.selection.independence import BinnedTable


def by_scipy(values, strata, classes):
    pearson = ratio = freedom = 0
    for rows in (strata == stratum for stratum in np.unique(strata)):
        table = crosstab(values[rows], classes[rows]).count
        result = chi2_contingency(table, correction=False)
        pearson += result.statistic * (rows.sum() - 1) / rows.sum()
        ratio += chi2_contingency(table, correction=False, lambda_="log-likelihood").statistic
        freedom += result.dof
    return -chi2.logsf(min(pearson, ratio), freedom) if freedom else 0


@given(st.integers(0, 999), st.integers(2, 300), st.integers(2, 5))
def test_both_ways_of_counting_agree_with_scipy(seed, n_rows, n_classes):
    random = np.random.default_rng(seed)
    codes = random.integers([[2], [5], [3], [3]], size=(4, n_rows)).astype(np.uint8)
    classes = (codes[0] * codes[2] + random.integers(2, size=n_rows)) % n_classes
    table = BinnedTable(codes, classes)

    def expected(strata):
        return pytest.approx([by_scipy(column, strata, classes) for column in codes], abs=1e-5)

    assert table.evidence() == expected(np.zeros(n_rows))
    assert table.evidence((2,)) == expected(codes[2])
    assert table.evidence_given_each(table.bit_sets(), [0, 2])[1] == expected(codes[2])
    assert table.evidence((1, 2)) == expected(codes[1] * 10 + codes[2])


def test_evidence_stays_right_where_p_underflows():
    classes = np.arange(10_000) % 2
    # A perfect two-by-two table has Pearson's statistic n, and one degree of freedom is a squared normal.
    expected = -np.log(2) - norm.logsf(np.sqrt(9999))
    assert BinnedTable(classes[None].astype(np.uint8), classes).evidence() == pytest.approx([expected])
