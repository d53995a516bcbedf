import numpy as np
import pytest
from scipy import sparse
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import load_digits, load_wine, make_blobs
from sklearn.metrics import f1_score
from sklearn.multiclass import OneVsRestClassifier
from sklearn.preprocessing import normalize
from sklearn.svm import LinearSVC

from lithier import LithierError, RelaxedHierarchyClassifier

EXACT = {"tol": 1e-4, "max_passes": 1000, "prune": 0}


def blobs(n_classes):
    X, y = make_blobs(20 * n_classes, 30, centers=n_classes, cluster_std=4, random_state=0)
    return normalize(X), y


def tagged(n_labels, fewest=1, seed=0):
    """Each label of a row adds two of its own four words."""
    random = np.random.default_rng(seed)
    X, Y = np.zeros((40 * n_labels, 4 * n_labels)), np.zeros((40 * n_labels, n_labels), int)
    for words, labels in zip(X, Y, strict=True):
        for label in random.choice(n_labels, random.integers(fewest, min(n_labels, 3) + 1), replace=False):
            labels[label], words[4 * label + random.choice(4, 2, replace=False)] = 1, 1
    return normalize(X), Y


@pytest.mark.parametrize("n_classes", [2, 5])
def test_a_flat_models_decisions_are_its_margins_above_1_too(n_classes):
    X, y = blobs(n_classes)
    oracle = LinearSVC(C=2, tol=1e-8).fit(X, y).decision_function(2 * X)
    assert oracle.max() > 1.5
    assert RelaxedHierarchyClassifier(**EXACT).fit(X, y).decision_function(2 * X) == pytest.approx(
        oracle, abs=0.01
    )


@pytest.mark.parametrize("settings", [{"leaf_size": 4, "beam": 2}, {"split": "documents", "beam": 1}])
def test_the_largest_decision_is_the_prediction(settings):
    X, y = blobs(24)
    model = RelaxedHierarchyClassifier(**settings).fit(X, y)
    queries = np.vstack([X, 3 * X, np.random.default_rng(0).normal(size=X.shape)])
    values = model.decision_function(queries)
    assert np.isfinite(values).all() and (values.argmax(axis=1) == model.predict(queries)).all()


@pytest.mark.parametrize("wrapper", [CalibratedClassifierCV, OneVsRestClassifier])
def test_scikit_learns_wrappers_take_the_classifier(wrapper):
    X, y = blobs(6)
    assert wrapper(RelaxedHierarchyClassifier(leaf_size=3)).fit(X, y).score(X, y) > 0.95


@pytest.mark.parametrize("n_labels", [2, 7])
def test_a_flat_model_of_label_sets_is_one_vs_rest(n_labels):
    X, Y = tagged(n_labels, fewest=0)
    oracle = OneVsRestClassifier(LinearSVC(C=2, tol=1e-8)).fit(X, Y).decision_function(X)
    model = RelaxedHierarchyClassifier(**EXACT).fit(X, Y)
    assert model.decision_function(X) == pytest.approx(oracle, abs=0.01)
    assert (model.predict(X) == Y).all() and model.classes_.tolist() == list(range(n_labels))


@pytest.mark.parametrize("settings", [{"leaf_size": 5}, {"leaf_size": 2}, {"split": "documents", "delta": 1}])
def test_label_sets_are_found_across_groups(settings):
    (X, Y), (queries, truth) = tagged(20), tagged(20, seed=1)
    predicted = RelaxedHierarchyClassifier(**settings).fit(X, sparse.csr_array(Y)).predict(queries)
    assert sparse.issparse(predicted) and predicted.getnnz(axis=1).min() == 1
    assert f1_score(truth, predicted, average="micro") > 0.9


@pytest.mark.parametrize("split", ["classes", "documents"])
def test_a_label_that_no_row_has_is_never_predicted(split):
    X, Y = tagged(6)
    Y = np.hstack([Y, np.zeros((len(Y), 6), int)])
    assert not RelaxedHierarchyClassifier(split=split, leaf_size=2).fit(X, Y).predict(X)[:, 6:].any()


@pytest.mark.parametrize("Y", [[[0, 2], [1, 0]], [[0, 0], [0, 0]], [["a", "b"], ["b", "a"]]])
def test_a_matrix_that_is_no_indicator_is_refused(Y):
    with pytest.raises(LithierError, match="0 and 1"):
        RelaxedHierarchyClassifier().fit(np.eye(2), Y)


def test_pruning_every_weight_is_an_error():
    with pytest.raises(LithierError, match="prune=100 drops every weight"):
        RelaxedHierarchyClassifier(prune=100).fit(*blobs(3))


@pytest.mark.parametrize("factor", [1, 100, 0.001])
def test_pruning_follows_the_scale_of_the_features(factor):
    X, y = load_digits(return_X_y=True)
    models = (RelaxedHierarchyClassifier(prune=prune).fit(X[::2] * factor, y[::2]) for prune in (0.02, 0))
    pruned, exact = (model.score(X[1::2] * factor, y[1::2]) for model in models)
    assert pruned > exact - 0.01


def test_an_unscaled_table_gets_the_svm_that_liblinear_finds():
    X, y = load_wine(return_X_y=True)
    ours, theirs = (model.fit(X[::2], y[::2]) for model in (RelaxedHierarchyClassifier(), LinearSVC(C=2)))
    assert np.mean(ours.predict(X[1::2]) == theirs.predict(X[1::2])) > 0.95
