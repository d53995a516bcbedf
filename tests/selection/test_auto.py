import numpy as np
import pandas as pd
import pytest

from lithier import AutoSelector, ConditionalSelector
from lithier.datasets.catalogue import CATALOGUE
from lithier.files import shipped


def test_it_adds_nothing_where_the_significant_columns_lose_nothing():
    X = np.random.default_rng(0).normal(size=(400, 700))
    selector = AutoSelector().fit(X, (X[:, 3] > 0) ^ (X[:, 647] > 0))
    assert selector.support_[[3, 647]].all() and selector.n_features_ <= 3 and not selector.added_.size


@pytest.mark.filterwarnings("ignore:Set aside")
def test_it_widens_up_to_all_columns_but_ids_by_any_number_of_threads():
    X = pd.read_csv(shipped("data", "uci", "monk2.csv"))
    y = X.pop("class")
    X.insert(0, "id", range(len(X)))
    assert not ConditionalSelector().fit(X, y).n_features_
    one, two = (AutoSelector(n_jobs=n_jobs).fit(X, y) for n_jobs in (1, 2))
    assert sorted(one.added_) == [1, 2, 3, 4, 5, 6] and one.added_.tolist() == two.added_.tolist()


def test_it_widens_for_a_class_too_rare_to_move_the_accuracy():
    # The first column marks twice as many rows as are rare; the parity of the other four picks among them.
    flags = (np.arange(5000)[:, None] >> np.arange(4)) % 2
    is_marked = np.arange(5000) < 48
    y = is_marked & (flags.sum(axis=1) % 2 == 1)
    X = np.column_stack([is_marked, flags])
    assert ConditionalSelector().fit(X, y).n_features_ == 1
    assert AutoSelector().fit(X, y).n_features_ == 5


def test_copies_of_a_row_are_no_further_evidence():
    X = np.random.default_rng(0).normal(size=(150, 12)).repeat(4, axis=0)
    assert ConditionalSelector().fit(X, X[:, 0] > 0).n_features_ > 6
    assert AutoSelector().fit(X, X[:, 0] > 0).get_support(indices=True).tolist() == [0]


def test_a_table_too_short_to_check_keeps_all():
    assert AutoSelector().fit([[1, 5], [2, 6], [3, 5], [4, 6]], [0, 0, 1, 1]).n_features_ == 2


def test_madelon(real_data):
    X = pd.read_csv(real_data("tabular/madelon.csv.gz"))
    y, true = X.pop("class"), set(CATALOGUE["madelon"].relevant)
    found = set(AutoSelector().fit(X, y).get_feature_names_out())
    assert found >= true and len(found - true) <= 3
