import numpy as np
import pytest
from scipy import sparse
from sklearn.preprocessing import normalize
from sklearn.svm import LinearSVC

from lithier import RelaxedHierarchyClassifier
from lithier.compiled.sparse import as_csr_arrays, as_matrix
from lithier.hierarchy.graph import link
from lithier.hierarchy.search import route
from lithier.hierarchy.training import take_merged
from lithier.hierarchy.unpacking import weight_matrix
from lithier.model.migration import weights_from_matrix


@pytest.mark.parametrize("n_svms", [3, 16, 17, 300])
def test_dense_and_listed_runs_give_back_the_matrix_and_its_margins(n_svms):
    random = np.random.default_rng(0)
    dense = random.normal(size=(70, n_svms)) * (random.random((70, n_svms)) < np.linspace(0, 1, 70)[:, None])
    matrix, biases = sparse.csr_matrix(dense, dtype=np.float32), random.normal(size=n_svms).astype(np.float32)
    graph, X = link({tuple(range(n_svms)): []}), sparse.random(20, 70, 0.3, "csr", np.float32, random)
    weights = weights_from_matrix(matrix, biases, graph.svm_starts)
    assert len(weights.values) and (len(weights.dense) or n_svms == 3)
    assert (weight_matrix(weights) != matrix).nnz == 0
    routes = route(as_csr_arrays(X), graph, weights, 1, n_svms, 1)
    assert routes.margins == pytest.approx(
        np.take_along_axis(X @ dense + biases, routes.classes, 1), abs=1e-4
    )


def test_merging_worked_by_hand():
    # Columns 0 and 1 are as 3 to -4. Column 2 has their rows, in other proportions; 3 and 4 are in most rows.
    X = np.array([[3, -4, 1, 1, 1], [6, -8, 5, 1, 1], [0, 0, 0, 1, 1], [0, 0, 0, 0, 0]])
    rows, columns = take_merged(as_csr_arrays(X), np.arange(4))
    assert as_matrix(rows).toarray()[:2] == pytest.approx(np.array([[5, 1, 1, 1], [10, 5, 1, 1]]))
    assert columns.columns.tolist() == [0, 0, 1, 2, 3]
    assert columns.shares == pytest.approx([0.6, -0.8, 1, 1, 1])


def test_a_stored_zero_is_no_value():
    X = sparse.csr_matrix(([0.0, 2, 0, 3], [0, 1, 2, 0], [0, 3, 4]), shape=(2, 3))
    rows, columns = take_merged(as_csr_arrays(X), np.arange(2))
    assert columns.features.tolist() == [0, 1] and as_matrix(rows).toarray().tolist() == [[0, 2], [3, 0]]


def test_the_shortcuts_lead_to_liblinears_svms():
    words = sparse.random(200, 150, 0.05, "csr", random_state=0)
    X, y = normalize(sparse.hstack([words, -2 * words[:, :80]], "csr")), np.arange(200) % 5
    ours = RelaxedHierarchyClassifier(prune=1e-6, tol=1e-4, max_passes=1000).fit(X, y).weights_
    theirs = LinearSVC(C=2, tol=1e-8, max_iter=10**5).fit(X, y)
    assert ours.dense.dtype == np.int8 and len(ours.dense) <= 150
    assert weight_matrix(ours).toarray() == pytest.approx(
        theirs.coef_.T, abs=np.abs(theirs.coef_).max() / 200
    )
    assert ours.biases == pytest.approx(theirs.intercept_, abs=1e-3)
