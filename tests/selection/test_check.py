import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_matrix
from sklearn.datasets import load_digits
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_selection import SelectKBest

from lithier import LithierError, MHCCSelector, check_selection
from lithier.selection.check import CheckResult
from lithier.selection.columns import typed_columns
from lithier.selection.forest import N_FOLDS, ForestSample, sample_rows


def test_the_selection_never_sees_the_rows_that_judge_it():
    # Chosen on all rows, the best 10 of 5,000 noise columns would score far above chance.
    X, y = np.random.default_rng(0).normal(size=(100, 5000)), np.arange(100) % 2
    checked = check_selection(SelectKBest(k=10), X, y)
    assert checked.kept < 0.62 < checked.final and checked.times_kept.sum() == 50 and checked.stability < 0.4


@pytest.mark.filterwarnings("ignore:Set aside", "ignore:Every column")
def test_an_id_helps_neither_side_and_no_columns_score_the_commonest_class():
    X = pd.DataFrame({"row": range(100), "noise": np.random.default_rng(0).random(100)})
    checked = check_selection(MHCCSelector(), X, X["row"] < 60)
    assert checked.kept == 0.6 and checked.all < 0.7 and not checked.times_kept.any()


@pytest.mark.filterwarnings("ignore:Every column")
def test_a_class_of_one_row_and_numbers_past_float32_are_checked():
    X = 1e300 + 1e290 * (np.arange(30)[:, None] % 2)
    assert check_selection(MHCCSelector(), X, [0, 1] * 14 + [0, 2]).all == 29 / 30
    assert check_selection(MHCCSelector(), X, [0] * 29 + [1]).kept == 29 / 30


def test_a_sample_keeps_the_shares_of_classes_and_the_rare_ones():
    classes = np.repeat([0, 1, 2], [80_000, 19_997, 3])
    assert np.bincount(classes[sample_rows(classes)]).tolist() == [4000, 1000, 3]
    assert sorted(sample_rows(classes[::50])) == list(range(2000))


@pytest.mark.parametrize(
    ("kept", "standard_error", "is_worse"),
    [(0.84, 0.1, True), (0.87, 0.02, False), (0.87, 0.01, True), (0.895, 0.001, False), (0.99, 0.01, False)],
)
def test_clearly_worse_is_a_large_loss_or_a_sure_one(kept, standard_error, is_worse):
    checked = CheckResult(0.9, kept, standard_error, 0.9, 100, np.zeros(1), 1, 0.9, 0.9, 0)
    assert checked.is_clearly_worse is is_worse


@pytest.mark.filterwarnings("ignore:Set aside")
def test_copies_of_a_row_stay_in_one_fold_though_their_ids_differ():
    random = np.random.default_rng(0)
    X = pd.DataFrame(random.normal(size=(150, 4)).repeat(3, axis=0)).add_prefix("x").assign(id=range(450))
    checked = check_selection(MHCCSelector(), X, random.integers(4, size=150).repeat(3))
    assert checked.all < 0.4 and checked.kept < 0.4


def test_a_table_of_a_few_different_rows_is_checked_on_them():
    y = np.arange(200) % 2
    assert check_selection(MHCCSelector(), np.tile(y[:, None], 12), y).all == 1


def test_the_forest_is_as_accurate_as_scikit_learns_by_any_number_of_threads():
    X, y = load_digits(return_X_y=True)
    sample, columns = ForestSample(typed_columns(pd.DataFrame(X)), y), np.ones(64, bool)
    tests = ~sample.folds(N_FOLDS, 0)[0]
    ours, theirs = sample.is_right(tests, columns, 1), RandomForestClassifier(40, random_state=0)
    theirs.fit(X[sample.rows[~tests]], sample.classes[~tests])
    assert ours.mean() == pytest.approx(theirs.score(X[sample.rows[tests]], sample.classes[tests]), abs=0.02)
    assert ours.tolist() == sample.is_right(tests, columns, 2).tolist()


def test_a_bad_final_set_is_caught_though_the_folds_chose_well():
    X = np.random.default_rng(0).integers(2, size=(100, 2))
    misled = MHCCSelector().fit(X, X[:, 0])
    checked = check_selection(misled, X, X[:, 1])
    assert checked.kept == checked.all == 1 and checked.final < 0.7 and checked.is_clearly_worse


def test_a_noise_category_scores_as_chance_on_a_sorted_table():
    X = pd.DataFrame({"town": np.random.default_rng(0).integers(600, size=600).astype(str)})
    assert check_selection(MHCCSelector(), X, np.repeat([0, 1], 300)).all < 0.56


def test_a_selector_that_was_fitted_on_other_columns_is_fitted_again():
    X = pd.DataFrame(np.random.default_rng(0).integers(2, size=(100, 2)), columns=["a", "b"])
    assert check_selection(MHCCSelector().fit(X[["b", "a"]], X["a"]), X, X["a"]).final == 1
    with pytest.raises(LithierError, match="dense array"):
        check_selection(MHCCSelector(), csr_matrix(X), X["a"])
