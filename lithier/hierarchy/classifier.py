"""The relaxed hierarchy as a scikit-learn classifier."""

from numbers import Integral, Real
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils.extmath import row_norms
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from lithier.compiled.rows import as_matrix, as_rows
from lithier.errors import LithierError
from lithier.hierarchy.class_split import split_by_classes
from lithier.hierarchy.decisions import MOST_RANKED, decision_values, in_label_set
from lithier.hierarchy.document_split import split_by_documents
from lithier.hierarchy.documents import Documents
from lithier.hierarchy.graph import Graph, link
from lithier.hierarchy.routing import Routes, route
from lithier.hierarchy.solver import Descent
from lithier.hierarchy.training import Trainer

MAX_CLASSES = 100_000
_MOST_COLUMNS_OF_A_TABLE = 1000


class LabelSets(NamedTuple):
    """What training saw of an indicator matrix. Predictions keep to it."""

    fewest: int  # labels in a row
    most: int
    is_sparse: bool
    dtype: np.dtype


class RelaxedHierarchyClassifier(ClassifierMixin, BaseEstimator):
    """A graph of class sets, learned from the data, with linear SVMs at its nodes (Du et al. 2018).

    A class whose documents do not clearly belong down one branch is put down several, so that an early
    mistake need not block it. A path scores exp(-sum max(0, 1 - margin)^2) and a class its best path.
    Scores lie in [0, 1] and rank classes and documents by confidence; they are not probabilities.
    It is fastest on rows of unit length, as `LeastInformationTransformer` gives them.

    For several labels a row, give `fit` a matrix of 0 and 1 with a column a class, dense or sparse.

    The paper's classifier is ``split="documents", beam=1, prune=0, C=1``.

    Parameters
    ----------
    delta : in (0, 1]. Smaller values share more classes between branches; 1 shares none.
    split : ``"classes"`` makes one wide node over balanced groups of similar classes, and past 64 groups
        another level. ``"documents"`` splits each node in two by 2-means on its documents. ``"none"`` gives
        a flat one-vs-rest SVM.
    beam : how many nodes of each level a document may visit.
    C : the SVMs' cost of a margin error.
    prune : weights of this size or less are dropped, where rows have unit length; with longer or shorter rows
        the size follows that of the weights. Above 0 it also allows shortcuts that cost about as little:
        weights are kept in 8 bits, features that a node's rows hold in like proportions are trained as one,
        and the solver stops on its mean step, not its largest. 0 gives the exact SVMs.
    leaf_size : for ``"classes"``, the most classes in a group before relaxing.
    max_nodes : for ``"documents"``, the size at which the remaining nodes become leaves.
    shared : for ``"documents"``, ``"drop"`` leaves a class that goes down both branches out of the SVM,
        and ``"both"`` trains on it with both labels, as the paper reads literally.
    features_per_class : if given, each node keeps this many features for each of its classes, chosen by
        information gain. The paper leaves this to future work.
    tol, max_passes : when the solver stops. If the passes run out on rows longer than 1 in at most 1,000
        columns, as on an unscaled table, liblinear's primal solver finds the same SVM.
    n_jobs : threads; -1 uses all cores. The model is the same for any number.
    random_state : seeds the clustering and the solver's order of rows.

    Attributes
    ----------
    classes_ : the labels, or an indicator matrix's column numbers; `graph_` refers to them by position.
    label_sets_ : a `LabelSets` if `y` was an indicator matrix, and else None.
    graph_ : the hierarchy, a `Graph`.
    weights_ : the SVMs' weights and biases.

    >>> X, y = [[1, 0, 0], [0, 1, 0], [0, 0, 1]], ["a", "b", "c"]
    >>> RelaxedHierarchyClassifier().fit(X, y).predict([[0, 0.9, 0.1]]).tolist()
    ['b']
    """

    def __init__(
        self,
        delta: float = 0.6,
        *,
        split: str = "classes",
        beam: int = 4,
        C: float = 2.0,
        prune: float = 0.02,
        leaf_size: int = 100,
        max_nodes: int = 2000,
        shared: str = "drop",
        features_per_class: int | None = None,
        tol: float = 0.1,
        max_passes: int = 20,
        n_jobs: int | None = -1,
        random_state: Any = 0,
    ) -> None:
        self.delta = delta
        self.split = split
        self.beam = beam
        self.C = C
        self.prune = prune
        self.leaf_size = leaf_size
        self.max_nodes = max_nodes
        self.shared = shared
        self.features_per_class = features_per_class
        self.tol = tol
        self.max_passes = max_passes
        self.n_jobs = n_jobs
        self.random_state = random_state

    def build(self, X: Any, y: Any) -> Graph:
        """The hierarchy alone, untrained. `fit` takes it back, for those who time or store the two apart."""
        return self._build(self._documents(X, y), self._seed())

    def fit(self, X: Any, y: Any, graph: Graph | None = None) -> Self:
        """Build the hierarchy, unless one from `build` is given, and train its SVMs."""
        documents, seed = self._documents(X, y), self._seed()
        if graph is not None and len(graph.classes(0)) != len(self.classes_):
            raise LithierError("The graph was built for other classes than those in y.")
        self.graph_ = graph or self._build(documents, seed)
        if self.label_sets_:  # no branch excludes another
            self.graph_ = self.graph_.with_svm_a_branch(self.graph_.n_branches > 1)
        length = float(row_norms(as_matrix(documents.rows)).max())
        scale = _scale_of_weights(length)
        exact = bool(self.prune == 0 or scale != 1)  # the solver's shortcuts are made for rows of unit length
        is_table = scale != 1 and length > 1 and documents.rows.n_columns <= _MOST_COLUMNS_OF_A_TABLE
        descent = Descent(float(self.C), float(self.tol), int(self.max_passes), exact, is_table)
        floor = float(self.prune) * scale
        trainer = Trainer(documents, self.graph_, descent, floor, self.shared, self.features_per_class, seed)
        self.weights_ = trainer.train(self.n_jobs)
        if self.prune > 0 and length > 0 and self.weights_.is_empty():
            raise LithierError(
                f"prune={self.prune:g} drops every weight, so the model would tell no rows apart. Lower it."
            )
        return self

    def predict(self, X: Any) -> Any:
        """Each row's best label. After fitting to an indicator matrix, such a matrix, sparse if that was."""
        check_is_fitted(self, "weights_")
        if not self.label_sets_:
            return self.classes_[self.route(X).classes[:, 0]]
        routes = self.route(X, self.label_sets_.most)
        rows, places = np.nonzero(in_label_set(routes, at_least_one=self.label_sets_.fewest > 0))
        entries = np.ones(len(rows), self.label_sets_.dtype), (rows, routes.classes[rows, places])
        indicators = sparse.csr_matrix(entries, shape=(len(routes.classes), len(self.classes_)))
        return indicators if self.label_sets_.is_sparse else indicators.toarray()

    def decision_function(self, X: Any) -> np.ndarray:
        """Each row's margin for each class; for two exclusive classes one value, positive for the second.

        In a flat model it is the SVM's margin, and a longer path gets the margin that would score as it does.
        Classes that the beam did not reach, or that rank below the best 256, share a value under the rest.
        """
        routes = self.route(X, MOST_RANKED)
        return decision_values(routes, len(self.classes_), exclusive=not self.label_sets_)

    def predict_top_k(self, X: Any, k: int = 5) -> tuple[np.ndarray, np.ndarray]:
        """Each row's k best labels and their scores; None and 0 where the beam reached fewer than k."""
        routes = self.route(X, k)
        return np.append(self.classes_.astype(object), [None])[routes.classes], routes.scores

    def route(self, X: Any, k: int = 1) -> Routes:
        """The search in full: class positions, scores, the leaves reached and the SVMs evaluated."""
        check_is_fitted(self, "weights_")
        check_count("k", k)
        check_count("beam", self.beam)
        rows = as_rows(validate_data(self, X, reset=False, accept_sparse="csr", dtype=np.float32))
        return route(rows, self.graph_, self.weights_, self.beam, min(k, len(self.classes_)), self.n_jobs)

    def _build(self, documents: Documents, seed: int) -> Graph:
        if self.split == "documents":
            return split_by_documents(documents, self.delta, self.max_nodes, seed)
        if self.split == "classes":
            return split_by_classes(documents, self.delta, self.leaf_size, seed, self.n_jobs)
        return link({tuple(range(len(self.classes_))): []})

    def _documents(self, X: Any, y: Any) -> Documents:
        self.check_parameters()
        shape = y.shape if hasattr(y, "shape") else np.asarray(y).shape
        several = len(shape) == 2 and shape[1] > 1
        X, y = validate_data(self, X, y, accept_sparse="csr", dtype=np.float32, multi_output=several)
        if sparse.issparse(X) and not X.has_canonical_format:
            X = X.copy()
            X.sum_duplicates()
        if several:
            return Documents.with_label_sets(as_rows(X), self._learn_label_sets(y))
        return Documents.with_one_label(as_rows(X), self._learn_labels(y), len(self.classes_))

    def _learn_labels(self, y: np.ndarray) -> np.ndarray:
        # Hashing the labels and sorting the few distinct ones is far quicker than sorting them all.
        codes, labels = pd.factorize(y, sort=True, use_na_sentinel=False)
        self.classes_ = np.asarray(labels, dtype=y.dtype)
        self.label_sets_: LabelSets | None = None
        check_classification_targets(self.classes_.repeat(3))  # once each, they would pass for a regression
        check_class_count(self.classes_)
        return codes

    def _learn_label_sets(self, y: Any) -> sparse.csr_matrix:
        wanted = "A y with several columns must hold 0 and 1, with a column for each label, and some 1."
        if y.dtype.kind not in "biuf":
            raise LithierError(wanted)
        indicators = sparse.csr_matrix(y, dtype=np.float32, copy=True)
        indicators.sum_duplicates()
        indicators.eliminate_zeros()
        if not indicators.nnz or (indicators.data != 1).any():
            raise LithierError(wanted)
        sizes = np.diff(indicators.indptr)
        self.classes_ = np.arange(y.shape[1])
        self.label_sets_ = LabelSets(int(sizes.min()), int(sizes.max()), sparse.issparse(y), y.dtype)
        check_class_count(self.classes_)
        return indicators

    def _seed(self) -> int:
        return int(check_random_state(self.random_state).randint(2**31 - 1))

    def check_parameters(self) -> None:
        """Refuse a wrong parameter, by its name. `fit` does so too; this is for failing before other work."""
        _require(isinstance(self.delta, Real) and 0 < self.delta <= 1, "delta", self.delta, "in (0, 1]")
        _require(isinstance(self.C, Real) and 0 < self.C < np.inf, "C", self.C, "above 0")
        for name, choices in ("split", ("classes", "documents", "none")), ("shared", ("drop", "both")):
            _require(getattr(self, name) in choices, name, getattr(self, name), f"one of {choices}")
        for name in "prune", "tol":
            value = getattr(self, name)
            _require(isinstance(value, Real) and not value < 0, name, value, "0 or more")
        optional = [] if self.features_per_class is None else ["features_per_class"]
        for name in "beam", "leaf_size", "max_nodes", "max_passes", *optional:
            check_count(name, getattr(self, name))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.classifier_tags.multi_label = True
        return tags


def _scale_of_weights(length: float) -> float:
    """How large weights come out where the longest row has this length, against rows of unit length.

    Long rows reach their margins with small weights. Short rows fall short, and each adds little to a weight.
    """
    return 1.0 if length == 0 or round(length, 3) == 1 else min(length, 1 / length)


def check_class_count(classes: Any) -> None:
    """Refuse too few classes, or too many."""
    if len(classes) < 2:
        raise LithierError(f"There is only one class, {str(classes[0])!r}; training needs at least two.")
    if len(classes) > MAX_CLASSES:
        raise LithierError(
            f"There are {len(classes):,} classes, and the limit is {MAX_CLASSES:,}. "
            "Check that the labels are not ids, or merge rare classes."
        )


def check_count(name: str, value: Any) -> None:
    """Refuse a parameter that is not a whole number of 1 or more."""
    _require(isinstance(value, Integral) and int(value) >= 1, name, value, "a whole number of 1 or more")


def _require(holds: bool, name: str, value: Any, wanted: str) -> None:
    if not holds:
        raise LithierError(f"{name} must be {wanted}, not {value!r}.")
