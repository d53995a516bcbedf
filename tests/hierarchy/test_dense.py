import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import load_iris, make_classification
from sklearn.preprocessing import MinMaxScaler, normalize
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import parametrize_with_checks

from lithier import LithierError
from lithier.errors import LithierWarning
from lithier.experiment.build_hierarchy import build_graph, count_evaluations, shape_of
from lithier.experiment.train import Problem
from lithier.hierarchy.dense import DenseHierarchyClassifier
from lithier.hierarchy.estimator import libsvm, rh, svm


def topics(n_classes, per_class=15, seed=0):
    """Sparse rows of unequal lengths, with some negative values. Neighbouring classes share words."""
    random = np.random.default_rng(seed)
    y = random.permutation(np.repeat(np.arange(n_classes), per_class))
    words = (6 * y[:, None] + random.normal(0, 7, (len(y), 10)).round().astype(int)) % (6 * n_classes)
    values = random.normal(1, 0.7, words.shape) * random.uniform(0.1, 1, (len(y), 1))
    return sparse.coo_matrix((values.ravel(), (np.repeat(np.arange(len(y)), 10), words.ravel()))).tocsr(), y


def margins(model, X, node=0):
    weights, biases = model.weights_.of(node)
    return X @ weights + biases


@parametrize_with_checks([DenseHierarchyClassifier(solver="smo"), libsvm()])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("precomputed_rows", [0, 1000])
def test_the_flat_model_is_libsvms_even_where_votes_are_equal(dtype, precomputed_rows, monkeypatch):
    monkeypatch.setattr("lithier.hierarchy.libsvm._MAX_PRECOMPUTED_ROWS", precomputed_rows)
    (X, y), queries = topics(9, 40), topics(9, 200, seed=1)[0].astype(dtype)
    ours = libsvm(C=3).fit(X.astype(dtype), y)
    theirs = SVC(C=3, kernel="linear", decision_function_shape="ovo").fit(X.astype(dtype), y)
    expected = theirs.decision_function(queries)
    assert margins(ours, queries) == pytest.approx(expected, abs=1e-12)
    votes = np.eye(9)[np.where(expected > 0, *np.triu_indices(9, 1))].sum(axis=1)
    assert np.sum(np.sort(votes)[:, -1] == np.sort(votes)[:, -2]) > 10
    assert ours.predict(queries).tolist() == theirs.predict(queries).tolist()


def test_a_dense_table_gets_libsvms_answers():
    X, y = load_iris(return_X_y=True)
    queries = np.random.default_rng(0).uniform(X.min(axis=0), X.max(axis=0), (2000, 4))
    assert (libsvm().fit(X, y).predict(queries) == SVC(kernel="linear").fit(X, y).predict(queries)).all()


def test_a_margin_of_zero_goes_where_libsvm_and_weka_send_it():
    X, y, queries = [[0], [2]], ["a", "b"], [[0.9], [1], [1.1]]
    assert libsvm().fit(X, y).predict(queries).tolist() == ["a", "b", "b"]
    assert SVC(kernel="linear").fit(X, y).predict(queries).tolist() == ["a", "b", "b"]
    assert svm(solver="smo").fit(X, y).predict(queries).tolist() == ["a", "a", "b"]  # from WEKA 3.6.14


def test_smo_gives_the_weights_that_weka_prints():
    # WEKA 3.6.14 prints a + b - 1, positive for q, where a = (x0 + 2) / 4 and b = (x1 - 4) / 4.
    model = svm(solver="smo").fit([[-2, 4, 5], [0, 6, 5], [2, 8, 5], [1, 7, 5]], list("ppqq"))
    weights, biases = model.weights_.of(0)
    assert [*weights[:, 0], *biases] == pytest.approx([-0.25, -0.25, 0, 1.5], abs=1e-3)


def test_smo_scales_by_the_rows_of_all_classes_even_far_from_zero():
    X, y = topics(4)
    X = np.column_stack([X.toarray(), 1e6 + y + np.arange(len(y)) % 3, -5.0 - np.arange(len(y)) % 7])
    scaled = MinMaxScaler().fit_transform(X)
    oracle = SVC(kernel="linear", decision_function_shape="ovo", tol=1e-8).fit(scaled, y)
    model = svm(solver="smo").fit(sparse.csr_matrix(X), y)
    assert margins(model, X) == pytest.approx(oracle.decision_function(scaled), abs=0.005)


@pytest.mark.parametrize("shared", ["drop", "both"])
@pytest.mark.parametrize("solver", ["libsvm", "smo"])
def test_each_node_is_an_svm_on_its_own_rows_and_a_row_follows_their_votes(solver, shared):
    (X, y), queries = topics(12, 25), topics(12, seed=1)[0].toarray()
    X = normalize(X) if solver == "libsvm" else X  # or the root stays a leaf
    model = rh(0.4, C=0.5, shared=shared, solver=solver).fit(X, y)
    graph, X = model.graph_, X.toarray()
    assert graph.summary()["largest_leaf"] > 2 and len(graph.shared_classes(0))
    nodes, classes, evaluations = np.zeros(len(queries)), np.full(len(queries), -1), np.zeros(len(queries))
    for node in range(graph.n_nodes):  # parents come first
        branches, choices, here = graph.branches(node), np.zeros(len(queries), int), nodes == node
        if len(branches) > 1:
            if shared == "drop" and len(graph.children(node)):
                branches = [np.setdiff1d(*branches), np.setdiff1d(*branches[::-1])]
            parts = [X[np.isin(y, branch)] for branch in branches]
            rows, asked = np.vstack(parts), queries
            if solver == "smo":
                scaler = MinMaxScaler().fit(rows)
                rows, asked = scaler.transform(rows), scaler.transform(queries)
            oracle = SVC(C=0.5, kernel="linear", decision_function_shape="ovo")
            oracle.fit(rows, np.repeat(range(len(parts)), list(map(len, parts))))
            expected = oracle.decision_function(asked).reshape(len(asked), -1)
            sign = -1 if len(parts) == 2 else 1  # scikit-learn turns a binary SVM round
            assert margins(model, queries, node) == pytest.approx(sign * expected, rel=0.01, abs=0.01)
            choices, evaluations[here] = oracle.predict(asked), evaluations[here] + expected.shape[1]
        if len(graph.children(node)):
            nodes[here] = graph.children(node)[choices[here]]
        else:
            classes[here] = graph.classes(node)[choices[here]]
    assert model.predict(queries).tolist() == classes.tolist()
    assert model.route(queries).evaluations.tolist() == evaluations.tolist()


def test_the_graph_is_the_default_solvers_and_smo_clusters_unit_rows():
    X, y = topics(12)

    def graph(solver, rows):
        return [part.tolist() for part in rh(solver=solver).set_params(random_state=3).fit(rows, y).graph_]

    assert graph("libsvm", X) == graph("squared_hinge", X) != graph("smo", X)
    assert graph("smo", X) == graph("squared_hinge", normalize(X))
    with pytest.warns(LithierWarning, match="max_nodes=3"):
        assert rh(1, max_nodes=3, solver="smo").build(X, y).n_nodes == 3


def test_a_study_gets_the_shape_and_the_evaluations():
    X, y = topics(5)
    problem = Problem(libsvm(), X, y, X)
    graph = build_graph(problem)
    assert shape_of(graph) == {"nodes": 1, "depth": 0, "largest_leaf": 5}
    problem.classifier.fit(X, y, graph=graph)
    assert count_evaluations(problem) == {"evaluations": 10}
    with pytest.raises(LithierError, match="built for other classes"):
        libsvm().fit(*topics(4), graph=graph)


@pytest.mark.parametrize("form", [np.array, sparse.csr_matrix])
def test_several_labels_are_refused(form):
    with pytest.raises(LithierError, match=r"one label per row.*its defaults"):
        rh(solver="libsvm").build(np.eye(2), form([[1, 1], [0, 1]]))


def test_too_many_weights_are_refused_before_training():
    with pytest.raises(LithierError, match="4,950 SVMs on 50,000 features"):
        libsvm().fit(sparse.eye(100, 50_000, format="csr"), np.arange(100))


@pytest.mark.parametrize("preset", [rh, svm])
def test_dense_weights_predict_as_the_usual_ones(preset):
    X, y = make_classification(900, 30, n_informative=12, n_classes=7, class_sep=2, random_state=0)
    X = normalize(X)
    usual, dense = (preset(dense=dense).fit(X[:600], y[:600]).route(X[600:]) for dense in (False, True))
    assert np.array_equal(dense.classes, usual.classes[:, 0]) and len(set(dense.classes)) == 7
    assert np.array_equal(dense.evaluations, usual.evaluations)


@pytest.mark.parametrize("n_classes", [2, 5])
def test_the_flat_models_scores_are_those_of_svc(n_classes):
    X, y = make_classification(200, 12, n_informative=6, n_classes=n_classes, random_state=0)
    expected = SVC(kernel="linear").fit(X, y).decision_function(X)
    assert libsvm().fit(X, y).decision_function(X) == pytest.approx(expected, abs=0.02)
