import numpy as np
import pytest
from scipy import sparse
from scipy.stats import norm
from sklearn.datasets import load_iris
from sklearn.naive_bayes import CategoricalNB, GaussianNB

from lithier.baselines.classifiers import BayesNet, NaiveBayes
from lithier.baselines.network import JavaRandom


def test_the_generator_gives_javas_numbers():
    # From `new java.util.Random(seed)` on OpenJDK 17.
    assert JavaRandom(0).next_double() == 0.730967787376657
    random = JavaRandom(1)
    assert [random.next_int(bound) for bound in (100, 100, 64, 2**30 + 1)] == [85, 88, 26, 874970313]


def test_naive_bayes_is_scikit_learns_where_no_floor_binds():
    X, y = load_iris(return_X_y=True)
    assert NaiveBayes().fit(X, y).predict_proba(X) == pytest.approx(
        GaussianNB().fit(X, y).predict_proba(X), abs=1e-6
    )


def test_a_deviation_is_at_least_a_sixth_of_the_mean_gap():
    model = NaiveBayes().fit(sparse.csr_matrix([[0], [0], [2], [6]]), list("aabb"))  # gaps of 2 and 4
    densities = np.array([norm.pdf(1, 0, 3 / 6), norm.pdf(1, 4, 2)])
    assert model.predict_proba([[1]])[0] == pytest.approx(densities / densities.sum())


def test_the_bayes_net_is_categorical_naive_bayes_over_its_bins():
    X, y = load_iris(return_X_y=True)
    X = X - [5.8, 3, 0, 0.2]  # zeros and negative values, as LIF gives
    model = BayesNet().fit(sparse.csr_matrix(X), y)
    assert model.cuts_[0] == pytest.approx([5.55 - 5.8, 6.15 - 5.8])
    bins = np.column_stack(
        [np.searchsorted(cuts, column) for cuts, column in zip(model.cuts_, X.T, strict=True)]
    )
    assert model.predict_proba(X) == pytest.approx(CategoricalNB(alpha=0.5).fit(bins, y).predict_proba(bins))
