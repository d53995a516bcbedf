import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import accuracy_score, f1_score, precision_recall_fscore_support

from lithier.statistics.metrics import ClassCounts, indicators, score_predictions

ROWS = st.lists(st.tuples(st.integers(0, 5), st.integers(0, 5), st.floats(0.1, 3)), min_size=1, max_size=30)


def by_class(truth, prediction, weight):
    return np.array(ClassCounts.of(indicators(truth, 6), indicators(prediction, 6), weight).by_class())


@given(ROWS)
def test_scores_are_scikit_learns(rows):
    truth, prediction, _ = map(np.array, zip(*rows, strict=True))
    macro = precision_recall_fscore_support(truth, prediction, average="macro", zero_division=0)
    expected = [accuracy_score(truth, prediction), *macro[:3], f1_score(truth, prediction, average="micro")]
    report = score_predictions(indicators(truth, 6), indicators(prediction, 6), "abcdef")
    assert list(report[:5]) == pytest.approx(expected)


@given(ROWS)
def test_weighted_scores_are_scikit_learns(rows):
    truth, prediction, weight = map(np.array, zip(*rows, strict=True))
    expected = precision_recall_fscore_support(
        truth, prediction, labels=range(6), sample_weight=weight, zero_division=0
    )
    assert by_class(truth, prediction, weight) == pytest.approx(np.array(expected[:3]))


def test_each_column_of_weights_is_scored_as_if_alone():
    random = np.random.default_rng(0)
    (truth, prediction), weights = random.integers(4, size=(2, 50)), random.exponential(size=(50, 3))
    alone = [by_class(truth, prediction, column) for column in weights.T]
    assert by_class(truth, prediction, weights) == pytest.approx(np.stack(alone, axis=-1))
