"""A hierarchy or a flat model that keeps each SVM as a dense weight vector, and follows one path.

All solvers predict with one kernel here, so their times differ only by the SVMs that a row meets.
"""

from itertools import pairwise
from typing import Any, Literal, NamedTuple, Self, get_args

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.preprocessing import normalize
from sklearn.utils import Tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from lithier.compiled import kernel
from lithier.compiled.sparse import MAX_DENSE_VALUES, CsrArrays, as_csr_arrays
from lithier.errors import LithierError
from lithier.hierarchy.building import build_hierarchy
from lithier.hierarchy.graph import Graph
from lithier.hierarchy.labels import Documents, Labels
from lithier.hierarchy.libsvm import train_pairs
from lithier.hierarchy.settings import HierarchySettings
from lithier.hierarchy.training import train_hierarchy
from lithier.hierarchy.unpacking import weight_matrix

Solver = Literal["squared_hinge", "libsvm", "smo"]
# The paper's SVMs are solved exactly; the many-class preset stops earlier and prunes.
AS_IN_THE_PAPER: dict[str, Any] = {"beam": 1, "prune": 0, "max_passes": 100, "n_jobs": 1}
_DTYPES = np.float64, np.float32  # neither is converted


class DenseWeights(NamedTuple):
    """Each node's SVMs: for its pairs of branches (0, 1), (0, 2), ..., (1, 2), ..., or else one per branch.

    A pair's margin is positive for its first branch.
    """

    starts: np.ndarray  # the index of each node's first SVM
    values: np.ndarray  # for each node in turn, a flattened [feature, SVM] matrix
    biases: np.ndarray

    def of(self, node: int) -> tuple[np.ndarray, np.ndarray]:
        """Return views of a node's [feature, SVM] matrix and of its biases."""
        first, end = self.starts[node : node + 2].tolist()
        n_features = len(self.values) // len(self.biases)
        matrix = self.values[first * n_features : end * n_features].reshape(n_features, end - first)
        return matrix, self.biases[first:end]


class Decisions(NamedTuple):
    """For each row, its class's index and the number of SVMs evaluated."""

    classes: np.ndarray
    evaluations: np.ndarray


class _Rule(NamedTuple):
    """How a node's margins choose a branch."""

    is_one_vs_rest: bool
    first_wins_at_zero: bool


class DenseHierarchyClassifier(ClassifierMixin, BaseEstimator):
    """A relaxed hierarchy or a flat model, with any of three solvers. Ties go to the earlier branch.

    Parameters
    ----------
    delta : float, default=0.6
        In (0, 1]. Smaller values share more classes between branches; 1 shares none.
    split : {"classes", "documents", "none"}, default="documents"
        How the graph is built, which is that of `RelaxedHierarchyClassifier`. ``"none"`` is the flat model.
    C : float, default=1.0
        The SVMs' cost of a margin error.
    max_nodes : int, default=2000
        For ``"documents"``, the number of nodes at which the remaining nodes become leaves.
    shared : {"drop", "both"}, default="drop"
        Whether a class that goes down several branches is left out of the SVM, or trains with each label.
    solver : {"libsvm", "smo", "squared_hinge"}, default="libsvm"
        ``"libsvm"`` votes one-vs-one, by SVMs with the hinge loss and a free bias; its flat model predicts as
        ``SVC(kernel="linear")`` does. ``"smo"`` does as WEKA's SMO: it also scales each column to [0, 1] over
        the rows that a node trains on, and gives a margin of exactly 0 to the first branch. Its rows are
        taken to be unscaled, so 2-means gets them at unit length. ``"squared_hinge"`` has the one-vs-rest
        SVMs of `RelaxedHierarchyClassifier`.
    random_state : int, RandomState or None, default=0
        Seeds the clustering and the solver's order of rows.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels; `graph_` refers to them by position.
    graph_ : Graph
        The hierarchy.
    weights_ : DenseWeights
        The SVMs' weights, which apply to the columns as they are given.

    Examples
    --------
    >>> X, y = [[1, 0, 0], [0, 1, 0], [0, 0, 1]], ["a", "b", "c"]
    >>> DenseHierarchyClassifier(split="none").fit(X, y).predict([[0, 0.9, 0.1]]).tolist()
    ['b']
    """

    def __init__(
        self,
        delta: float = 0.6,
        *,
        split: str = "documents",
        C: float = 1.0,
        max_nodes: int = 2000,
        shared: str = "drop",
        solver: Solver = "libsvm",
        random_state: Any = 0,
    ) -> None:
        self.delta = delta
        self.split = split
        self.C = C
        self.max_nodes = max_nodes
        self.shared = shared
        self.solver = solver
        self.random_state = random_state

    def build(self, X: Any, y: Any) -> Graph:
        """Return the untrained hierarchy, which `fit` accepts, so that the steps can be timed separately."""
        return self._build(*self._validate(X, y))

    def fit(self, X: Any, y: Any, graph: Graph | None = None) -> Self:
        """Build the hierarchy, unless one from `build` is given, and train its SVMs."""
        matrix, labels = self._validate(X, y)
        if graph is None:
            graph = self._build(matrix, labels)
        elif len(graph.classes(0)) != len(labels.classes):
            raise LithierError("The graph was built for other classes than those in y.")
        if self.solver == "squared_hinge":
            self.weights_ = self._train_one_vs_rest(matrix, labels, graph)
        else:
            self.weights_ = self._train_one_vs_one(matrix, labels, graph)
        self.graph_ = graph
        return self

    def predict(self, X: Any) -> np.ndarray:
        """Return each row's label."""
        codes = self.route(X).classes
        return self.classes_[codes]

    @available_if(lambda self: self.split == "none")
    def decision_function(self, X: Any) -> np.ndarray:
        """Return a flat model's score per class, as `SVC` does; for two classes, one for the second."""
        check_is_fitted(self, "weights_")
        weights, biases = self.weights_.of(0)
        margins = validate_data(self, X, reset=False, accept_sparse="csr", dtype=_DTYPES) @ weights + biases
        if len(self.classes_) == 2:
            return -margins[:, 0]
        if self.solver == "squared_hinge":
            return margins
        # For each pair's SVM, an indicator of its first class and one of its second.
        first_codes, second_codes = np.triu_indices(len(self.classes_), 1)
        identity = np.eye(len(self.classes_))
        first = identity[first_codes]
        second = identity[second_codes]
        votes = (margins >= 0) @ first + (margins < 0) @ second
        sums = margins @ (first - second)
        return votes + sums / (3 * (np.abs(sums) + 1))  # too small to outweigh a vote

    def route(self, X: Any) -> Decisions:
        """Return each row's class index and the number of SVMs evaluated for it."""
        check_is_fitted(self, "weights_")
        X = validate_data(self, X, reset=False, accept_sparse="csr", dtype=_DTYPES)
        rows = as_csr_arrays(X, X.dtype)  # in their own precision, as libsvm would take them
        n_rows = len(rows.starts) - 1
        width = int(np.diff(self.weights_.starts).max())
        decisions = Decisions(classes=np.empty(n_rows, np.int64), evaluations=np.zeros(n_rows, np.int64))
        margins = np.empty(width)
        votes = np.empty(len(self.classes_), np.int64)
        rule = _Rule(
            is_one_vs_rest=self.solver == "squared_hinge", first_wins_at_zero=self.solver != "libsvm"
        )
        _descend(rows, self.graph_, self.weights_, rule, margins, votes, decisions)
        return decisions

    def _train_one_vs_one(self, matrix: sparse.csr_matrix, labels: Labels, graph: Graph) -> DenseWeights:
        starts = np.append(0, np.cumsum(graph.n_branches * (graph.n_branches - 1) // 2))
        weights = _allocate(starts, matrix.shape[1])
        documents = Documents.of(as_csr_arrays(matrix), labels)
        for node in np.flatnonzero(graph.n_branches > 1).tolist():
            dropped = np.zeros(0, int)
            if self.shared == "drop":
                dropped = graph.shared_classes(node)
            branches = []
            for classes in graph.branches(node):
                rows, _ = documents.of_classes(np.setdiff1d(classes, dropped))
                branches.append(rows)
            node_weights, node_biases = weights.of(node)
            train_pairs(matrix, branches, float(self.C), self.solver == "smo", node_weights, node_biases)
        return weights

    def _train_one_vs_rest(self, matrix: sparse.csr_matrix, labels: Labels, graph: Graph) -> DenseWeights:
        weights = _allocate(graph.svm_starts, matrix.shape[1])
        _, trained = train_hierarchy(as_csr_arrays(matrix), labels, self._settings(), graph)
        weights.biases[:] = trained.biases
        by_svm = weight_matrix(trained).tocsc()
        for node, (first, end) in enumerate(pairwise(graph.svm_starts)):
            node_weights, _ = weights.of(node)
            node_weights[:] = by_svm[:, first:end].toarray()
        return weights

    def _settings(self) -> HierarchySettings:
        settings = {key: value for key, value in self.get_params().items() if key != "solver"}
        return HierarchySettings(**settings, **AS_IN_THE_PAPER)

    def _build(self, matrix: sparse.csr_matrix, labels: Labels) -> Graph:
        if self.solver == "smo":
            matrix = normalize(matrix)
        documents = Documents.of(as_csr_arrays(matrix), labels)
        del matrix  # the scaled copy may be large
        settings = self._settings()
        return build_hierarchy(documents, settings, settings.draw_seed())

    def _validate(self, X: Any, y: Any) -> tuple[sparse.csr_matrix, Labels]:
        self._settings().check_parameters()
        if self.solver not in get_args(Solver):
            raise LithierError(f"solver must be one of {get_args(Solver)}, not {self.solver!r}.")
        shape = y.shape if hasattr(y, "shape") else np.asarray(y).shape
        if len(shape) == 2 and shape[1] > 1:
            raise LithierError(
                "These SVMs take one label per row, and the rows have several. "
                "Use `svm` or `rh` at its defaults."
            )
        X, y = validate_data(self, X, y, accept_sparse="csr", dtype=_DTYPES)
        matrix = sparse.csr_matrix(X, dtype=np.float64, copy=True)
        matrix.sum_duplicates()
        labels = Labels.of_single(y)
        check_classification_targets(labels.classes.repeat(3))  # all-unique labels would look like regression
        self.classes_ = labels.classes
        return matrix, labels

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


def _allocate(starts: np.ndarray, n_features: int) -> DenseWeights:
    n_svms = int(starts[-1])
    if n_svms * n_features > MAX_DENSE_VALUES:
        raise LithierError(
            f"{n_svms:,} SVMs on {n_features:,} features are past the limit of "
            f"{MAX_DENSE_VALUES:,} weights. Keep fewer terms, or use `svm` at its defaults."
        )
    return DenseWeights(starts.astype(np.uint64), np.zeros(n_svms * n_features), np.zeros(n_svms))


@kernel
def _descend(
    rows: CsrArrays,
    graph: Graph,
    weights: DenseWeights,
    rule: _Rule,
    margins: np.ndarray,
    votes: np.ndarray,
    decisions: Decisions,
) -> None:
    """Take each row from the root to a class, down the branch that wins at each node."""
    for row in range(len(decisions.classes)):
        node = 0
        while True:
            decisions.evaluations[row] += weights.starts[node + 1] - weights.starts[node]
            _fill_margins(rows, row, weights, node, margins)
            first_child, first_class = graph.child_starts[node], graph.class_starts[node]
            n_children = graph.child_starts[node + 1] - first_child
            n_branches = n_children if n_children else graph.class_starts[node + 1] - first_class
            if rule.is_one_vs_rest and n_branches > 2:
                branch = _largest(margins, np.uint64(n_branches))
            else:
                branch = _vote(margins, np.uint64(n_branches), rule.first_wins_at_zero, votes)
            if not n_children:
                decisions.classes[row] = graph.class_codes[first_class + branch]
                break
            node = graph.child_nodes[first_child + branch]


@kernel(inline="always")
def _fill_margins(rows: CsrArrays, row: int, weights: DenseWeights, node: int, margins: np.ndarray) -> None:
    """Put the row's margin for each of the node's SVMs in `margins`. Unsigned indices let it vectorise."""
    first, values = weights.starts[node], weights.values
    width, block = weights.starts[node + 1] - first, first * np.uint64(rows.n_columns)
    entry, end = rows.starts[row], rows.starts[row + 1]
    if width == 1:  # the sum can stay in a register
        total = weights.biases[first]
        for position in range(entry, end):
            total += rows.values[position] * values[block + rows.columns[position]]
        margins[0] = total
    elif width:
        for svm in range(width):
            margins[svm] = weights.biases[first + svm]
        while entry + np.uint64(4) <= end:  # four features for each load and store of the margins
            a, x = _feature(rows, entry, block, width)
            b, y = _feature(rows, entry + np.uint64(1), block, width)
            c, z = _feature(rows, entry + np.uint64(2), block, width)
            d, w = _feature(rows, entry + np.uint64(3), block, width)
            for svm in range(width):
                pair = x * values[a + svm] + y * values[b + svm]
                margins[svm] += pair + (z * values[c + svm] + w * values[d + svm])
            entry += np.uint64(4)
        for position in range(entry, end):
            a, x = _feature(rows, position, block, width)
            for svm in range(width):
                margins[svm] += x * values[a + svm]


@kernel(inline="always")
def _feature(
    rows: CsrArrays, entry: np.uint64, block: np.uint64, width: np.uint64
) -> tuple[np.uint64, np.float64]:
    """Return where the weights of an entry's feature start, and the entry's value."""
    return block + rows.columns[entry] * width, np.float64(rows.values[entry])


@kernel(inline="always")
def _vote(
    margins: np.ndarray, n_branches: np.uint64, first_wins_at_zero: bool, votes: np.ndarray
) -> np.int64:
    """Return the first branch with the most votes. Wins are unpredictable, so they are added, not tested."""
    for branch in range(n_branches):
        votes[branch] = 0
    svm, best, most = np.uint64(0), np.int64(0), -1
    for branch in range(n_branches):
        total, later = votes[branch], np.uint64(branch) + np.uint64(1)
        for rival in range(n_branches - later):
            margin = margins[svm + rival]
            wins = np.int64((margin > 0) | ((margin == 0) & first_wins_at_zero))
            total += wins
            votes[later + rival] += 1 - wins
        svm += n_branches - later
        best, most = np.int64(branch) if total > most else best, max(total, most)
    return best


@kernel(inline="always")
def _largest(margins: np.ndarray, n_branches: np.uint64) -> np.int64:
    """Return the first branch with the largest margin."""
    best, most = np.int64(0), -np.inf
    for branch in range(n_branches):
        best, most = np.int64(branch) if margins[branch] > most else best, max(margins[branch], most)
    return best
