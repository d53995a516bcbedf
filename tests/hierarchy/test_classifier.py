import numpy as np
import pytest
from scipy import sparse
from sklearn.preprocessing import normalize
from sklearn.svm import LinearSVC

from lithier import LithierError, RelaxedHierarchyClassifier
from lithier.compiled.sparse import as_csr_arrays
from lithier.errors import LithierWarning
from lithier.hierarchy import building
from lithier.hierarchy.building import relax
from lithier.hierarchy.two_means import two_means
from lithier.hierarchy.unpacking import weight_matrix


def topics(n_classes, per_class=15, seed=0):
    """Neighbouring classes share words."""
    random = np.random.default_rng(seed)
    y = np.repeat(np.arange(n_classes), per_class)
    centres = 4 * y[:, None] + random.normal(0, 7, (len(y), 10)).round().astype(int)
    rows = np.repeat(np.arange(len(y)), 10)
    X = sparse.csr_matrix((np.ones(len(rows)), (rows, centres.ravel() % (4 * n_classes))))
    return normalize(X).astype(np.float32), y


def margins(model, X):
    return (X @ weight_matrix(model.weights_)).toarray() + model.weights_.biases


def svm_of(graph, node, branch):
    """The SVM that scores a branch, and the sign of its margin (0 if there is no SVM)."""
    first, end = graph.svm_starts[node : node + 2]
    if end - first > 1:
        return first + branch, 1
    return (first, 1 - 2 * branch) if end > first else (0, 0)


def exhaustive(model, X):
    """Every class's best path, by walking the whole graph."""
    graph, margin = model.graph_, margins(model, X)
    best = np.full((X.shape[0], len(model.classes_)), -np.inf)

    def walk(node, total):
        for branch, classes in enumerate(graph.branches(node)):
            svm, sign = svm_of(graph, node, branch)
            score = total - (np.maximum(0, 1 - sign * margin[:, svm]) ** 2 if sign else 0)
            if len(graph.children(node)):
                walk(graph.children(node)[branch], score)
            else:
                best[:, classes[0]] = np.maximum(best[:, classes[0]], score)

    walk(0, np.zeros(X.shape[0]))
    return np.exp(best)


@pytest.mark.parametrize(("settings", "slack"), [({"tol": 1e-4, "max_passes": 1000}, 1e-4), ({}, 0.02)])
def test_the_solver_reaches_liblinears_objective(settings, slack):
    X, y = topics(20)
    ours = RelaxedHierarchyClassifier(split="none", C=1, prune=0, **settings).fit(X, y)
    theirs = LinearSVC(C=1, tol=1e-8, max_iter=10**5).fit(X, y)

    def objectives(weights, biases):
        losses = np.maximum(0, 1 - (2 * np.eye(20)[y] - 1) * (X @ weights + biases)) ** 2
        return ((weights**2).sum(axis=0) + biases**2) / 2 + losses.sum(axis=0)

    reached = objectives(weight_matrix(ours.weights_).toarray(), ours.weights_.biases)
    assert reached == pytest.approx(objectives(theirs.coef_.T, theirs.intercept_), rel=slack)


@pytest.mark.parametrize(
    "settings", [{"split": "documents"}, {"leaf_size": 6, "delta": 0.3}, {"leaf_size": 15}, {"split": "none"}]
)
def test_a_full_beam_scores_as_exhaustive_search_does(settings):
    X, y = topics(24)
    model, queries = RelaxedHierarchyClassifier(beam=10**4, **settings).fit(X, y), topics(24, seed=1)[0]
    labels, scores = model.predict_top_k(queries, 5)
    expected = exhaustive(model, queries)
    assert scores == pytest.approx(-np.sort(-expected)[:, :5], abs=1e-5)
    assert scores == pytest.approx(np.take_along_axis(expected, labels.astype(int), 1), abs=1e-5)
    assert all(len(set(row)) == 5 for row in labels)
    assert scores.min() >= 0 and scores.max() <= 1


def test_one_path_follows_the_signs_of_the_margins():
    X, y = topics(12)
    model = RelaxedHierarchyClassifier(split="documents", beam=1).fit(X, y)
    graph, routes = model.graph_, model.route(X)
    for margin, leaf, n_evaluations in zip(
        margins(model, X), routes.leaves[:, 0], routes.evaluations, strict=True
    ):
        node = steps = 0
        while len(graph.children(node)):
            node, steps = graph.children(node)[int(margin[graph.svm_starts[node]] < 0)], steps + 1
        assert (leaf, n_evaluations) == (node, steps + np.diff(graph.svm_starts)[node])


def test_equation_5_worked_by_hand():
    leanings = np.array([-0.9, -0.3, 0.1, 0.5])
    assert relax((0, 1, 2, 3), leanings, 1.0) == [(0, 1), (2, 3)]
    assert relax((0, 1, 2, 3), leanings, 0.6) == [(0, 1, 2), (1, 2, 3)]
    assert relax((0, 1, 2, 3), leanings, 0.4) == []  # the left child would be the node itself


def test_two_means_ends_with_each_row_at_its_nearer_centre():
    X = topics(8)[0]
    second, dense = two_means(as_csr_arrays(X), np.random.default_rng(0)), X.toarray()
    distances = [((dense - dense[side].mean(axis=0)) ** 2).sum(axis=1) for side in (~second, second)]
    assert (second == (distances[1] < distances[0])).all()


def test_nodes_with_one_class_set_are_one_node(monkeypatch):
    monkeypatch.setattr(building, "_split_node", lambda _, node, *__: [node[:-1], node[1:]] * (len(node) > 1))
    graph = RelaxedHierarchyClassifier(split="documents").fit(*topics(6)).graph_
    assert graph.n_nodes == 6 + 5 + 4 + 3 + 2 + 1  # as a tree it would have 63


def test_past_64_groups_there_is_another_level_and_the_search_still_finds_the_best_path():
    X, y = topics(260, per_class=4)
    model = RelaxedHierarchyClassifier(leaf_size=3, beam=10**4).fit(X, y)
    assert model.graph_.summary()["depth"] == 2 and len(model.graph_.children(0)) == 16
    assert model.predict_top_k(X[::9], 1)[1][:, 0] == pytest.approx(
        exhaustive(model, X[::9]).max(axis=1), abs=1e-5
    )
    assert model.set_params(beam=4).score(X, y) > 0.9


def test_a_group_that_is_nearest_to_most_documents_stays_small():
    # Each class has a document of its own word and one of a common word. The first 50 have many of those.
    y = np.concatenate([np.arange(400), np.arange(400), np.arange(50).repeat(20)])
    words = np.where(np.arange(len(y)) < 400, y, 400)
    X = sparse.csr_matrix((np.ones(len(y)), (np.arange(len(y)), words)))
    assert RelaxedHierarchyClassifier(leaf_size=50).build(X, y).summary()["largest_leaf"] == 50 + 100


def test_groups_are_balanced_and_relaxing_only_adds_to_them():
    X, y = topics(40)
    strict, relaxed = (RelaxedHierarchyClassifier(delta, leaf_size=10).fit(X, y).graph_ for delta in (1, 0.3))
    assert [len(group) for group in strict.branches(0)] == [10] * 4
    assert not len(strict.shared_classes(0)) and len(relaxed.shared_classes(0))
    assert all(any(set(group) <= set(wider) for wider in relaxed.branches(0)) for group in strict.branches(0))


@pytest.mark.parametrize(
    "settings", [{"leaf_size": 20}, {"split": "documents"}, {"split": "none", "features_per_class": 2}]
)
def test_the_model_is_the_same_for_any_number_of_threads(settings):
    X, y = topics(70)
    one, many = (RelaxedHierarchyClassifier(n_jobs=n_jobs, **settings).fit(X, y) for n_jobs in (1, 5))
    assert np.array_equal(margins(one, X), margins(many, X))


def test_each_node_keeps_features_in_proportion_to_its_classes():
    model = RelaxedHierarchyClassifier(1, leaf_size=10, features_per_class=2, prune=0).fit(*topics(40))
    weights, starts = weight_matrix(model.weights_).toarray(), model.graph_.svm_starts
    used = [weights[:, starts[node] : starts[node + 1]].any(axis=1).sum() for node in range(5)]
    assert used == [80, 20, 20, 20, 20]


@pytest.mark.parametrize("shared", ["drop", "both"])
def test_a_shared_class_is_left_out_of_a_nodes_svm_or_given_both_labels(shared):
    X, y = topics(12)
    exact = {"tol": 1e-3, "max_passes": 999, "prune": 0}
    model = RelaxedHierarchyClassifier(0.4, split="documents", shared=shared, **exact).fit(X, y)
    left, right = (np.isin(y, branch) for branch in model.graph_.branches(0))
    assert (left & right).any()
    if shared == "drop":
        left, right = left & ~right, right & ~left
    oracle = LinearSVC(C=2, tol=1e-8).fit(
        sparse.vstack([X[left], X[right]]), [1] * left.sum() + [0] * right.sum()
    )
    assert margins(model, X)[:, 0] == pytest.approx(oracle.decision_function(X), abs=0.01)


def test_a_class_in_both_of_two_groups_is_welcome_in_both():
    X, y = topics(24)
    model = RelaxedHierarchyClassifier(0.2, leaf_size=12).fit(X, y)
    in_both = np.isin(y, model.graph_.shared_classes(0))
    assert len(model.graph_.children(0)) == 2 and in_both.any()
    for branch in 0, 1:
        svm, sign = svm_of(model.graph_, 0, branch)
        assert np.median(sign * margins(model, X)[in_both, svm]) > 0.5


@pytest.mark.parametrize("X", [np.ones((6, 3)), np.zeros((6, 3))])
def test_identical_rows_make_a_leaf(X):
    assert RelaxedHierarchyClassifier(split="documents").fit(X, [0, 1, 2] * 2).graph_.n_nodes == 1


def test_past_the_node_budget_nodes_become_leaves():
    with pytest.warns(LithierWarning, match="max_nodes=5"):
        assert (
            RelaxedHierarchyClassifier(1, split="documents", max_nodes=5).fit(*topics(30)).graph_.n_nodes == 5
        )


def test_int64_indices_are_accepted():
    X, y = topics(5)
    wide = sparse.csr_array((X.data, X.indices.astype(np.int64), X.indptr.astype(np.int64)), X.shape)
    assert (
        RelaxedHierarchyClassifier().fit(wide, y).predict(wide)
        == RelaxedHierarchyClassifier().fit(X, y).predict(X)
    ).all()


@pytest.mark.parametrize(
    "settings", [{"delta": 0}, {"delta": 1.5}, {"beam": 0}, {"split": "rows"}, {"C": -1}]
)
def test_wrong_parameters_are_named(settings):
    with pytest.raises(LithierError, match=f"{next(iter(settings))} must be"):
        RelaxedHierarchyClassifier(**settings).fit(*topics(3))


def test_long_rows_train_unmerged_and_in_any_order_to_liblinears_margins():
    random = np.random.default_rng(0)
    y = random.integers(3, size=90)
    X = normalize(
        sparse.csr_matrix(
            (random.random((90, 3000)) < 0.25 + 0.1 * (np.arange(3000) % 3 == y[:, None])) * 1.0
        )
    )
    X = sparse.hstack([X, X], format="csr") / np.sqrt(2)  # columns that merging would join
    model = RelaxedHierarchyClassifier(prune=1e-6, tol=1e-4, max_passes=1000).fit(X, y)
    assert len(np.unique(model.weights_.entries["start"])) == 6000
    assert np.allclose(margins(model, X), LinearSVC(C=2, tol=1e-6).fit(X, y).decision_function(X), atol=0.02)


def test_groups_whose_classes_have_no_rows_are_built():
    X, y = topics(4)
    labels = np.zeros((len(y), 600), int)
    labels[np.arange(len(y)), y] = 1
    assert RelaxedHierarchyClassifier(leaf_size=2).fit(X, labels).predict(X)[:, 4:].sum() == 0
