import numpy as np
import pytest
from scipy.special import expit, softmax
from statsmodels.stats.proportion import proportion_confint

from lithier import LithierError
from lithier.model.calibration import Calibration
from lithier.model.thresholds import OutOfFoldAnswers, first_accepted_step
from lithier.statistics.metrics import calibration_error, wilson


def margins(n_rows):
    return -np.sort(-np.random.default_rng(0).normal(-0.3, 0.6, (n_rows, 5)))


def test_a_planted_curve_is_found_for_exclusive_classes():
    ranked, random = margins(20_000), np.random.default_rng(1)
    true = softmax(np.column_stack([2.5 * ranked + 1, np.zeros(len(ranked))]), axis=1)
    drawn = (true.cumsum(axis=1) < random.random((len(true), 1))).sum(axis=1)
    found = Calibration.fit(ranked, drawn[:, None] == np.arange(5), True).probabilities(ranked)
    assert np.abs(found - true[:, :5]).mean() < 0.005
    assert (np.diff(found) <= 0).all()


def test_a_planted_curve_is_found_for_sets_and_an_unfilled_place_gets_nothing():
    ranked = margins(20_000)
    right = np.random.default_rng(1).random(ranked.shape) < expit(6 * ranked - 1)
    curve = Calibration.fit(ranked, right, False)
    assert np.abs(curve.probabilities(ranked) - expit(6 * ranked - 1)).mean() < 0.005
    assert curve.probabilities(np.array([[0, -np.inf]]))[0, 1] == 0


def test_the_interval_is_statsmodels_and_the_calibration_error_worked_by_hand():
    assert wilson(17 / 20, 20, 0.8) == pytest.approx(proportion_confint(17, 20, 0.2, "wilson"))
    assert calibration_error(np.array([0.9, 0.9, 0.3, 1.0]), np.array([1, 0, 0, 1])) == pytest.approx(1.1 / 4)


def test_a_threshold_allows_for_its_own_error():
    # 95 of the 100 answers at 0.8 or more are right, which vouches for 0.914; the first 50 for 0.968.
    probabilities = np.repeat([0.9, 0.8, 0.5], 50)[:, None]
    record = OutOfFoldAnswers(probabilities, (np.arange(150) < 95)[:, None], np.arange(150))
    thresholds = [record.thresholds(asked)[0] for asked in (0.5, 0.7, 0.92)]
    assert thresholds == pytest.approx([0.25, 0.65, 0.88])  # halfway to the next answers, or 1.5 errors
    with pytest.raises(LithierError, match=r"out of reach.*at most 0\.968"):
        record.thresholds(0.99)


def test_an_ancestor_is_judged_on_the_answers_that_the_leaf_left():
    probabilities = np.repeat([[0.9, 0.99], [0.4, 0.95], [0.3, 0.6], [0.2, np.nan]], 100, axis=0)
    right = np.repeat([[True, True], [False, True], [False, False], [False, False]], 100, axis=0)
    thresholds = OutOfFoldAnswers(probabilities, right, np.arange(400)).thresholds(0.6)
    assert thresholds == pytest.approx([0.65, 0.775])
    assert first_accepted_step(probabilities[::100], thresholds).tolist() == [0, 1, -1, -1]


def test_sure_answers_do_not_pay_for_one_that_is_far_less_sure_than_was_asked():
    probabilities = np.repeat([0.999, 0.85, 0.06], [9800, 100, 100])[:, None]
    # All of them together are right 99 times in 100.
    record = OutOfFoldAnswers(probabilities, probabilities > 0.5, np.arange(10_000))
    assert [record.thresholds(asked)[0] for asked in (0.9, 0.95)] == pytest.approx([0.85, 0.925])
