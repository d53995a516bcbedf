"""How close cells are to printed ones, against values worked by hand."""

import pandas as pd
import pytest

from lithier.report import closeness


def series(*values):
    return pd.Series(values)


def test_scores_are_compared_in_points_and_other_metrics_left_out():
    found = closeness.of_means(
        series(0.82, 0.70, 0.5, 12), series(0.80, 0.76, None, 10), series(True, True, True, False)
    )
    assert found.gaps == pytest.approx([2, 6]) and found.agreement.startswith("1 of 2 ")
    assert (found.mean_gap, found.largest_gap) == ("4 points", "6 points")


def test_scores_that_mostly_round_to_the_printed_ones_are_counted(figures_in):
    found = closeness.of_means(
        series(0.15594, 0.27006, 0.3), series(0.1559, 0.2701, 0.31), series(True, True, True)
    )
    assert found.gaps == pytest.approx([0.004, 0.004, 1])
    assert figures_in(found.agreement) == [3, 3, 2, 2]  # close, of all, within so many points; and rounding


def test_counts_must_be_equal(figures_in):
    found = closeness.of_means(series(150, 4), series(150, 5), series(False, False))
    assert figures_in(found.agreement) == [1, 2] and found.gaps.tolist() == [0, 1]


def test_t_tests_agree_in_direction_and_significance():
    ours = series(3.2, -5, 3.1, -1), series(0.04, 0.01, 0.06, 0.4)
    found = closeness.of_t_tests(*ours, series(9, 5, 3.3, 2), series(0.003, 0.01, 0.045, 0.1))
    assert found.agreement.startswith("2 of 4 ") and found.gaps == pytest.approx([5.8, 10, 0.2, 3])


def test_without_a_printed_p_the_gap_in_t_is_still_given():
    found = closeness.of_t_tests(series(3.0), series(0.04), series(2.5), series(float("nan")))
    assert found.gaps.tolist() == [0.5] and "no p" in found.agreement


def test_sets_are_compared_in_any_order():
    found = closeness.of_sets(series("4 3", "1 2 5", "", "1 2", None), series("3 4", "1 4 5", "7", "", "1"))
    assert found.agreement.startswith("1 of 3 ") and found.gaps.tolist() == [0, 2, 1]


def test_nothing_printed_is_no_closeness():
    assert closeness.of_means(series(0.8), series(float("nan")), series(True)) is None
