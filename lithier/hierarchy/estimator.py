"""The relaxed hierarchy as a scikit-learn classifier, and its presets for configs.

The arguments of `rh`, `wide`, `svm` and `libsvm` are the keys that a config gives those classifiers.
"""

from collections.abc import Sequence
from typing import Any, Literal, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from lithier.compiled.sparse import CsrArrays, as_csr_arrays
from lithier.errors import LithierError
from lithier.hierarchy.building import build_hierarchy
from lithier.hierarchy.dense import AS_IN_THE_PAPER, DenseHierarchyClassifier, Solver
from lithier.hierarchy.graph import Graph
from lithier.hierarchy.labels import Documents, Labels
from lithier.hierarchy.search import (
    MAX_RANKED,
    Routes,
    choose_labels,
    decision_values,
    label_matrix,
    route,
    top_labels,
)
from lithier.hierarchy.settings import HierarchySettings, check_count
from lithier.hierarchy.training import train_hierarchy
from lithier.registry import Count, Positive, Seed, Share


class RelaxedHierarchyClassifier(ClassifierMixin, BaseEstimator, HierarchySettings):
    """A graph of class sets, learned from the data, with linear SVMs at its nodes (Du et al. 2018).

    A class whose documents do not clearly belong down one branch is put down several, so that an early
    mistake need not block it. A path scores exp(-sum max(0, 1 - margin)^2) and a class its best path.
    Scores lie in [0, 1] and rank classes and documents by confidence; they are not probabilities.
    It is fastest on rows of unit length, such as `LeastInformationTransformer` returns.

    For multi-label data, give `fit` a dense or sparse 0/1 matrix with one column per class.

    The paper's classifier is ``split="documents", beam=1, prune=0, C=1``.

    Parameters
    ----------
    delta : float, default=0.6
        In (0, 1]. Smaller values share more classes between branches; 1 shares none.
    split : {"classes", "documents", "none"}, default="classes"
        ``"classes"`` makes one wide node over balanced groups of similar classes, and adds another level
        beyond 64 groups. ``"documents"`` splits each node in two by 2-means on its documents. ``"none"``
        gives a flat one-vs-rest SVM.
    beam : int, default=4
        How many nodes of each level a document may visit.
    C : float, default=2.0
        The SVMs' cost of a margin error.
    prune : float, default=0.02
        Weights of at most this size are dropped. The value is for rows of unit length, and is rescaled for
        longer or shorter rows. Above 0 it also enables approximations that lose about as little: weights are
        stored in 8 bits, features that are proportional within a node's rows are trained as one, and on rows
        of unit length the solver stops on its mean step, not its largest. 0 gives the exact SVMs.
    leaf_size : int, default=100
        For ``"classes"``, the maximum number of classes in a group before relaxing. With fewer than 1.5 rows
        a class, up to 20 times as many classes make a flat model.
    max_nodes : int, default=2000
        For ``"documents"``, the number of nodes at which the remaining nodes become leaves.
    shared : {"drop", "both"}, default="drop"
        For ``"documents"``, ``"drop"`` leaves a class that goes down both branches out of the SVM, and
        ``"both"`` trains on it with both labels, as the paper reads literally.
    features_per_class : int or None, default=None
        If given, each node keeps this many features for each of its classes, chosen by information gain. The
        paper leaves this to future work.
    tol : float, default=0.1
        The solver stops after a pass over all rows whose steps are no larger than this, in units of margin.
        With `prune` above 0 and rows of unit length, a mean step of half this is enough too.
    max_passes : int, default=20
        The most passes of the solver. If it runs out of them on data with row norms above 1 and at most 1,000
        columns, such as an unscaled table, liblinear's primal solver finds the same SVM.
    n_jobs : int or None, default=-1
        The number of threads; -1 uses all cores. The model is the same for any number.
    random_state : int, RandomState or None, default=0
        Seeds the clustering and the solver's order of rows.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels, or an indicator matrix's column numbers; `graph_` refers to them by position.
    label_sets_ : LabelSets or None
        The fewest and the most labels of a training row if `y` was an indicator matrix, and otherwise None.
    graph_ : Graph
        The hierarchy.
    weights_ : Weights
        The SVMs' weights and biases.
    n_features_in_ : int
        The number of columns seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names, if `X` was a data frame whose column names are all strings.

    Examples
    --------
    >>> X, y = [[1, 0, 0], [0, 1, 0], [0, 0, 1]], ["a", "b", "c"]
    >>> RelaxedHierarchyClassifier().fit(X, y).predict([[0, 0.9, 0.1]]).tolist()
    ['b']
    """

    def build(self, X: Any, y: Any) -> Graph:
        """Return the untrained hierarchy, which `fit` accepts, so that the steps can be timed separately.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The training rows.
        y : array-like of shape (n_samples,), or 0/1 matrix of shape (n_samples, n_classes)
            The label, or the labels, of each row.
        """
        rows, labels = self._validate(X, y)
        return build_hierarchy(Documents.of(rows, labels), self, self.draw_seed())

    def fit(
        self, X: Any, y: Any, graph: Graph | None = None, embedding_columns: Sequence[int] | np.ndarray = ()
    ) -> Self:
        """Build the hierarchy, unless one from `build` is given, and train its SVMs.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The training rows.
        y : array-like of shape (n_samples,), or 0/1 matrix of shape (n_samples, n_classes)
            The label, or the labels, of each row.
        graph : Graph or None, default=None
            A hierarchy that `build` returned for the same classes. By default one is built.
        embedding_columns : sequence of int, default=()
            The numbers of the columns that hold a sentence embedding. Under ``split="classes"``, with one
            label a row and fewer than 16 rows a class on average, each SVM is then blended with the cosine to
            its class's mean embedding.
        """
        rows, labels = self._validate(X, y)
        columns = np.asarray(embedding_columns)
        if columns.size:
            is_valid = columns.dtype.kind in "iu" and np.isin(columns, range(rows.n_columns)).all()
            if not is_valid:
                raise LithierError(
                    f"embedding_columns must be column numbers from 0 to {rows.n_columns - 1}."
                )
        self.graph_, self.weights_ = train_hierarchy(rows, labels, self, graph, columns)
        return self

    def predict(self, X: Any) -> Any:
        """Return each row's best label; or an indicator matrix, if `fit` was given one.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The rows to classify.
        """
        check_is_fitted(self, "weights_")
        sets = self.label_sets_
        if not sets:
            return self.classes_[self.route(X).classes[:, 0]]
        routes = self.route(X, sets.most)
        matrix = label_matrix(routes, choose_labels(routes, sets), len(self.classes_))
        if sets.form == "sparse":
            return matrix.astype(self._label_dtype)
        return matrix.toarray().astype(self._label_dtype)

    def decision_function(self, X: Any) -> np.ndarray:
        """Return each row's margin per class; for two exclusive classes, one value, positive for the second.

        In a flat model this is the SVM's margin. A longer path gets the margin that would give a single SVM
        the same score. Classes that the beam did not reach, or that rank below the best 256, share a value
        below all others.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The rows to classify.
        """
        routes = self.route(X, MAX_RANKED)
        return decision_values(routes, len(self.classes_), exclusive=not self.label_sets_)

    def predict_top_k(self, X: Any, k: int = 5) -> tuple[np.ndarray, np.ndarray]:
        """Return each row's k best labels and their scores, with None and 0 if the beam reached fewer.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The rows to classify.
        k : int, default=5
            How many labels to rank.
        """
        routes = self.route(X, k)
        return top_labels(routes, self.classes_, k)

    def route(self, X: Any, k: int = 1) -> Routes:
        """Return the full search result: class indices, scores, leaves reached and SVMs evaluated.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The rows to classify.
        k : int, default=1
            How many classes to rank.
        """
        check_is_fitted(self, "weights_")
        check_count("k", k)
        check_count("beam", self.beam)
        rows = as_csr_arrays(validate_data(self, X, reset=False, accept_sparse="csr", dtype=np.float32))
        return route(rows, self.graph_, self.weights_, self.beam, min(k, len(self.classes_)), self.n_jobs)

    def _validate(self, X: Any, y: Any) -> tuple[CsrArrays, Labels]:
        self.check_parameters()
        shape = y.shape if hasattr(y, "shape") else np.asarray(y).shape
        is_multilabel = len(shape) == 2 and shape[1] > 1
        X, y = validate_data(self, X, y, accept_sparse="csr", dtype=np.float32, multi_output=is_multilabel)
        if sparse.issparse(X) and not X.has_canonical_format:
            X = X.copy()
            X.sum_duplicates()
        labels = Labels.of_indicators(y) if is_multilabel else Labels.of_single(y)
        check_classification_targets(labels.classes.repeat(3))  # all-unique labels would look like regression
        self.classes_ = labels.classes
        self.label_sets_ = labels.sets
        self._label_dtype = y.dtype
        return as_csr_arrays(X), labels

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.classifier_tags.multi_label = True
        return tags


Hierarchy = RelaxedHierarchyClassifier | DenseHierarchyClassifier


def _as_in_the_paper(solver: Solver, dense: bool, **settings: Any) -> Hierarchy:
    if solver == "squared_hinge" and not dense:
        return RelaxedHierarchyClassifier(**AS_IN_THE_PAPER, **settings)
    return DenseHierarchyClassifier(solver=solver, **settings)


def rh(
    delta: Share = 0.6,
    C: Positive = 1.0,
    shared: Literal["drop", "both"] = "drop",
    max_nodes: Count = 2000,
    solver: Solver = "squared_hinge",
    dense: bool = False,
) -> Hierarchy:
    """Use the relaxed hierarchy of Du et al.: split by documents, one path, no pruning. `solver` and `dense`
    are as in `svm`.
    """
    return _as_in_the_paper(
        solver, dense, delta=delta, split="documents", C=C, shared=shared, max_nodes=max_nodes
    )


def wide(
    delta: Share = 0.6,
    C: Positive = 2.0,
    beam: Count = 4,
    features_per_class: Count | None = None,
    random_state: Seed | None = None,
) -> RelaxedHierarchyClassifier:
    """Use the many-class hierarchy of `lithier train`. Without a `random_state` it gets the cell's seed."""
    return RelaxedHierarchyClassifier(
        delta, C=C, beam=beam, features_per_class=features_per_class, n_jobs=1, random_state=random_state
    )


def svm(C: Positive = 1.0, solver: Solver = "squared_hinge", dense: bool = False) -> Hierarchy:
    """Use a flat linear SVM. `squared_hinge` is one-vs-rest. `libsvm` is one-vs-one with the hinge loss, and
    `smo` is that on columns scaled to [0, 1], as in WEKA. Those two keep dense weight vectors; `dense` does
    so for the first too, to time it with the same kernel.
    """
    return _as_in_the_paper(solver, dense, split="none", C=C)


def libsvm(C: Positive = 1.0) -> Hierarchy:
    """Use libsvm's linear one-vs-one SVM, with each pair as one weight vector: `svm` with that solver."""
    return svm(C, "libsvm")
