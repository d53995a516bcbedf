import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import accuracy_score, precision_recall_fscore_support

from lithier.statistics.metrics import Tallies


def scores(truth, prediction, weight):
    return Tallies.of(truth, prediction, weight).scores()


@given(st.lists(st.tuples(st.integers(0, 5), st.integers(0, 5), st.floats(0.1, 3)), min_size=1, max_size=30))
def test_weighted_scores_are_scikit_learns(rows):
    truth, prediction, weight = map(np.array, zip(*rows, strict=True))
    macro = precision_recall_fscore_support(
        truth, prediction, average="macro", sample_weight=weight, zero_division=0
    )
    expected = [accuracy_score(truth, prediction, sample_weight=weight), *macro[:3]]
    assert list(scores(truth, prediction, weight)) == pytest.approx(expected)


def test_each_column_of_weights_is_scored_as_if_alone():
    random = np.random.default_rng(0)
    (truth, prediction), weights = random.integers(4, size=(2, 50)), random.exponential(size=(50, 3))
    alone = [scores(truth, prediction, column) for column in weights.T]
    assert np.transpose(scores(truth, prediction, weights)) == pytest.approx(np.array(alone))
