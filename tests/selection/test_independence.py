import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import chi2, chi2_contingency, norm
from scipy.stats.contingency import crosstab

from lithier.selection.independence import BinnedTable, design_effects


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
def test_evidence_agrees_with_scipy(seed, n_rows, n_classes):
    random = np.random.default_rng(seed)
    codes = random.integers([[2], [5], [3], [3]], size=(4, n_rows)).astype(np.uint8)
    classes = (codes[0] * codes[2] + random.integers(2, size=n_rows)) % n_classes
    table = BinnedTable(codes, classes)
    for given_columns, strata in ((), np.zeros(n_rows)), ((2,), codes[2]), ((1, 2), codes[1] * 10 + codes[2]):
        evidence, _ = table.strongest(np.array([given_columns], int))
        assert evidence == pytest.approx([by_scipy(column, strata, classes) for column in codes], abs=1e-5)


def test_the_strongest_test_is_found_among_unequal_freedoms():
    random = np.random.default_rng(0)
    sizes = random.choice([2, 3, 7], size=(12, 1))
    codes = random.integers(sizes, size=(12, 150)).astype(np.uint8)
    classes = random.integers(3, size=150)
    expected = np.array([[by_scipy(column, partner, classes) for column in codes] for partner in codes])
    each_twice = np.tile(np.arange(12), 2)[:, None]  # the first of two equal tests is the one that counts
    evidence, tests = BinnedTable(codes, classes).strongest(each_twice, n_jobs=5)
    assert evidence == pytest.approx(expected.max(axis=0), abs=1e-5)
    assert tests.tolist() == expected.argmax(axis=0).tolist()


def test_design_effects_follow_kappa():
    groups = np.array([2, 0, 1, 0, 1, 2])
    classes = groups  # constant in each group, so a likeness of 1
    codes = np.array([[1, 0, 0, 0, 1, 1], [0, 0, 0, 0, 0, 0]], np.uint8)
    # The first column agrees in 2 of the 3 pairs within groups, and in 4 of the 12 between: kappa is 1/2.
    assert design_effects(codes[None], classes, groups) == pytest.approx([1.5, 1])


def test_evidence_stays_right_where_p_underflows():
    classes = np.arange(10_000) % 2
    # A perfect two-by-two table has Pearson's statistic n, and one degree of freedom is a squared normal.
    expected = -np.log(2) - norm.logsf(np.sqrt(9999))
    evidence, _ = BinnedTable(classes[None].astype(np.uint8), classes).strongest(np.array([()], int))
    assert evidence == pytest.approx([expected])


def test_columns_past_one_block_get_their_own_evidence():
    random = np.random.default_rng(0)
    codes = random.integers(3, size=(600, 70)).astype(np.uint8)
    classes = random.integers(2, size=70)
    evidence, _ = BinnedTable(codes, classes).strongest(np.array([[599]]))
    assert evidence == pytest.approx([by_scipy(column, codes[599], classes) for column in codes], abs=1e-5)
