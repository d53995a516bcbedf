"""A user's own estimators, which declare no tags, through the real command line."""

import sys

import numpy as np
import pytest
from scipy import sparse
from sklearn.base import BaseEstimator

from lithier.errors import LithierError
from lithier.experiment.sparse_rows import sparse_first

MODULE = """
import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin

CALLS = []

class Centroid(BaseEstimator):
    def __init__(self, needs="nothing"):
        self.needs = needs

    def fit(self, X, y):
        CALLS.append(sparse.issparse(X))
        self.n_fits_ = getattr(self, "n_fits_", 0) + 1
        if self.needs == "dense_in_fit" and sparse.issparse(X):
            X.data[:] = 0
            len(X)
        if self.needs == "mending":
            X.no_such_thing
        self.classes_, self.rows_ = np.unique(y), X
        self.means_ = np.array([np.asarray(X[y == name].mean(axis=0)).ravel() for name in self.classes_])
        return self

    def predict(self, X):
        assert self.n_fits_ == 1
        if self.needs == "dense_in_predict":
            len(X), len(self.rows_)
        if self.needs == "shapes" and sparse.issparse(X):
            return self.classes_[:1]
        return self.classes_[np.asarray(X @ self.means_.T).argmax(axis=1)]

class Declared(Centroid):
    def __sklearn_tags__(self):
        return super().__sklearn_tags__()

class Halves(TransformerMixin, BaseEstimator):
    def fit(self, X, y):
        return self

    def transform(self, X):
        return sparse.csr_matrix((np.repeat(X.data / 2, 2), np.repeat(X.indices, 2), 2 * X.indptr), X.shape)

class TfRf(TransformerMixin, BaseEstimator):
    def __init__(self, dense=False):
        self.dense = dense

    def fit(self, X, y):
        CALLS.append((sparse.issparse(X), sorted(set(y))))
        df = np.array([np.asarray((X[y == name] > 0).sum(axis=0)).ravel() for name in np.unique(y)])
        self.rf_ = np.log2(2 + df / np.maximum(1, df.sum(axis=0) - df)).max(axis=0)
        return self

    def transform(self, X):
        return X * self.rf_ if self.dense else X.multiply(self.rf_)

class First(TransformerMixin, BaseEstimator):
    def __init__(self, dense=False):
        self.dense = dense

    def fit(self, X, y):
        CALLS.append(sparse.issparse(X))
        return self

    def transform(self, X):
        return X[: len(X) if self.dense else None, :12]
"""
DATA = "dataset: {path: corpus.csv}\n"


@pytest.fixture
def calls(write, corpus, tmp_path, monkeypatch):
    corpus(per_class=20)
    write("own.py", MODULE)
    monkeypatch.syspath_prepend(tmp_path)
    yield __import__("own").CALLS
    del sys.modules["own"]


@pytest.mark.parametrize(
    ("needs", "were_sparse"),
    [
        ("nothing", [True]),
        *((needs, [True, False]) for needs in ("dense_in_fit", "dense_in_predict", "shapes")),
    ],
)
def test_a_classifier_gets_sparse_rows_first_and_scores_as_on_dense_ones(run, calls, needs, were_sparse):
    runs = run(DATA + f"classifier: {{name: [own.Centroid, own.Declared], needs: {needs}}}").table()
    assert calls == [*were_sparse, False]
    assert runs["accuracy"][0] == runs["accuracy"][1] > 0.8


def test_a_pipeline_around_it_gets_sparse_rows_too(run, calls):
    run(DATA + "classifier: {name: sklearn.pipeline.Pipeline, steps: [own.Centroid]}")
    assert calls == [True]


def test_rows_too_large_to_be_dense_say_why_and_name_the_tag(run, calls, monkeypatch):
    monkeypatch.setattr("lithier.compiled.sparse.MAX_DENSE_VALUES", 10)
    run(DATA + "classifier: own.Centroid")
    tried = run(DATA + "classifier: {name: own.Centroid, needs: dense_in_fit}", fails=True).stderr
    assert "Centroid fails on sparse rows (TypeError" in tried and "`input_tags.sparse`" in tried
    assert "its tag `input_tags.sparse` is false" in run(DATA + "classifier: own.Declared", fails=True).stderr


def test_a_fault_on_both_kinds_of_rows_shows_both_errors(run, calls):
    message = run(DATA + "classifier: {name: own.Centroid, needs: mending}", fails=True).stderr
    assert "on sparse rows (AttributeError" in message and "on dense ones (AttributeError" in message


def test_a_weighting_gets_the_class_names_and_either_kind_of_rows(run, calls):
    runs = run(
        DATA + "weighting: {name: own.TfRf, dense: [false, true], rescale: l2}\nclassifier: svm"
    ).table()
    assert calls == [(is_sparse, ["food", "law", "sport"]) for is_sparse in (True, True, False)]
    assert runs["accuracy"][0] == runs["accuracy"][1] > 0.8


def test_a_weighting_may_store_an_entry_in_two_parts(run, calls):
    runs = run(DATA + "features: words\nweighting: [own.Halves, none]\nclassifier: svm").table()
    assert runs["f1"][0] == runs["f1"][1] > 0.7


def test_a_selector_gets_either_kind_of_rows(run, calls):
    runs = run(DATA + "selection: {name: own.First, dense: [false, true]}\nclassifier: naive_bayes").table()
    assert calls == [True, True, False]
    assert runs["n_features"].tolist() == [12, 12] and runs["accuracy"].nunique() == 1


def test_numpy_refuses_the_sparse_rows_at_once_and_libsvm_can_be_wrapped(run, corpus):
    class Projector(BaseEstimator):
        def fit(self, X, y):
            return self

        def predict(self, X):
            return np.dot(X, np.ones((X.shape[1], 2)))[:, 0]

    rows = sparse.csr_matrix(np.eye(3))
    fitted = sparse_first(Projector()).fit(rows, [0, 1, 1])
    assert fitted.predict(rows).tolist() == [1, 1, 1] and "not an array" in fitted._failure
    corpus()
    config = "dataset: {path: corpus.csv}\nclassifier: {name: sklearn.multiclass.OneVsRestClassifier, "
    assert run(config + "estimator: {name: libsvm}}").table()["accuracy"][0] > 0.7


def test_code_for_sparse_rows_may_hand_them_to_numpy():
    class WithBias(BaseEstimator):
        def fit(self, X, y):
            self.total_ = np.log1p(X).sum()
            return self

        def predict(self, X):
            return sparse.hstack([X.multiply(2), np.ones((X.shape[0], 1))]).sum(axis=1).A1

    rows = sparse.csr_matrix(np.eye(3))
    fitted = sparse_first(WithBias()).fit(rows, [0, 1, 1])
    assert fitted.predict(rows).tolist() == [3, 3, 3] and fitted.total_ == pytest.approx(3 * np.log(2))
    assert not fitted._failure


def test_a_fault_behind_np_dot_is_named_beside_the_refusal():
    class Misspelt(BaseEstimator):
        def fit(self, X, y):
            return self

        def predict(self, X):
            return np.dot(X, np.ones((X.shape[1], 2))).argmax(axsi=1)

    rows = sparse.csr_matrix(np.eye(3))
    with pytest.raises(LithierError, match=r"not an array.*axsi"):
        sparse_first(Misspelt()).fit(rows, [0, 1, 1]).predict(rows)
