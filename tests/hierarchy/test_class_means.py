import numpy as np
import pytest
from sklearn.preprocessing import normalize

from lithier import LithierError, RelaxedHierarchyClassifier
from lithier.hierarchy.unpacking import weight_matrix

EMBEDDING, LENGTH = np.arange(200, 208), 0.7
EXACT = {"prune": 0, "tol": 1e-5, "max_passes": 1000}


def rows(n_classes, size, n_terms=3):
    """Rows of unit length: random terms, and an embedding near the class's centre."""
    random, y = np.random.default_rng(0), np.arange(n_classes).repeat(size)
    terms = random.permuted(np.tile(np.arange(200) < n_terms, (len(y), 1)), axis=1)
    vectors = random.normal(0.5, size=(n_classes, 8))[y] + random.normal(0, 0.5, (len(y), 8))
    return np.hstack([normalize(terms) * np.sqrt(1 - LENGTH**2), normalize(vectors) * LENGTH]), y


def both(X, y, **settings):
    """The classifier without the blend, and with it."""
    return [RelaxedHierarchyClassifier(**settings).fit(X, y, None, columns) for columns in ((), EMBEDDING)]


def margins(model, X):
    return X @ weight_matrix(model.weights_) + model.weights_.biases


def cosine_margins(X, y, groups):
    """The cosine to each group's mean, rescaled so that 1 stays and the usual one to another class is -1."""
    vectors = normalize(X[:, EMBEDDING])
    means = normalize([vectors[y == code].mean(axis=0) for code in np.unique(y)])
    usual = (vectors @ means.T)[y[:, None] != np.unique(y)].mean()
    cosines = vectors @ normalize([means[group].sum(axis=0) for group in groups]).T
    return 2 * (cosines - usual) / (1 - usual) - 1


@pytest.mark.parametrize(
    ("size", "n_terms", "share"),
    [(1, 3, 0.8), (4, 3, 0.64), ([1, 7] * 10, 3, 0.64), (13, 3, 0.16), (1, 200, 0.6)],
)
def test_the_cosines_share_fades_with_the_number_and_length_of_examples(size, n_terms, share):
    X, y = rows(20, size, n_terms)
    plain, blended = both(X, y, **EXACT)
    expected = (1 - share) * margins(plain, X) + share * cosine_margins(X, y, np.arange(20)[:, None])
    assert blended.decision_function(X) == pytest.approx(expected, abs=1e-4)


def test_two_classes_share_one_blended_svm():
    X, y = rows(2, 4)
    plain, blended = both(X, y, **EXACT)
    expected = 0.36 * plain.decision_function(X) + 0.64 * cosine_margins(X, y, [[0], [1]]) @ [-0.5, 0.5]
    assert blended.decision_function(X) == pytest.approx(expected, abs=1e-4)


def test_groups_are_blended_too_and_cost_a_path_less():
    X, y = rows(12, 4)
    plain, blended = both(X, y, leaf_size=3, **EXACT)
    graph = blended.graph_
    groups = [classes for node in range(graph.n_nodes) for classes in graph.branches(node)]
    expected = 0.36 * margins(plain, X) + 0.64 * cosine_margins(X, y, groups)
    expected[:, :4] = 1 - 0.36 * (1 - expected[:, :4])
    assert len(graph.children(0)) == 4 and margins(blended, X) == pytest.approx(expected, abs=1e-4)


def test_merged_columns_give_the_training_rows_the_same_blend():
    X, y = rows(5, 1)
    X[1:4, EMBEDDING] = 0  # texts without an embedding; its columns are then rare, and can be merged
    X[4, EMBEDDING] = X[0, EMBEDDING] * np.repeat([1, -1], 4)
    X = normalize(X)
    exact, merged = both(X, y, **EXACT)[1], both(X, y, **EXACT | {"prune": 1e-6})[1]
    assert margins(merged, X) == pytest.approx(margins(exact, X), abs=0.03)


@pytest.mark.parametrize(
    ("size", "settings"),
    [(16, {}), (2, {"split": "none"}), (2, {"split": "documents"}), (2, {"features_per_class": 5})],
)
def test_many_examples_and_the_papers_svms_are_not_blended(size, settings):
    X, y = rows(6, size)
    assert np.array_equal(*(margins(model, X) for model in both(X, y, **settings)))


def test_sets_of_labels_are_not_blended():
    X, y = rows(6, 2)
    assert np.array_equal(*(margins(model, X) for model in both(X, np.eye(6)[y] + np.eye(6)[y - 1])))


@pytest.mark.parametrize("value", [0, 0.25])
def test_embeddings_that_are_all_alike_are_not_blended(value):
    X, y = rows(6, 2)
    X[:, EMBEDDING] = value
    assert np.array_equal(*(margins(model, X) for model in both(X, y)))


@pytest.mark.parametrize("columns", [[208], [-1], [1.0], [True]])
def test_embedding_columns_must_be_columns(columns):
    with pytest.raises(LithierError, match="from 0 to 207"):
        RelaxedHierarchyClassifier().fit(*rows(3, 1), embedding_columns=columns)


@pytest.mark.parametrize(
    ("n_classes", "size", "is_flat"),
    [(40, 1, True), (41, 1, False), (6, [1, 1, 2] * 2, True), (6, [1, 2] * 3, False)],
)
def test_one_example_a_class_makes_a_flat_model_up_to_a_limit(n_classes, size, is_flat):
    graph = RelaxedHierarchyClassifier(leaf_size=2).build(*rows(n_classes, size))
    assert (graph.n_nodes == 1) == is_flat
