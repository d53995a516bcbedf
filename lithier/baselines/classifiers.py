"""The papers' other classifiers, with WEKA's defaults. A function's arguments are its keys in a config."""

from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from scipy import sparse
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.ensemble import RandomForestClassifier
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from lithier.baselines.network import NetworkClassifier
from lithier.registry import Count
from lithier.selection.bins import mdl_cuts


class WekaForest(RandomForestClassifier):
    """scikit-learn's forest with WEKA's number of features per split, which `max_features` cannot express."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Grow the trees, each split choosing among floor(log2 features) + 1 features."""
        self.max_features = np.shape(X)[1].bit_length()
        return super().fit(X, y, sample_weight)


def random_forest(trees: Count = 100) -> RandomForestClassifier:
    """Use a random forest with floor(log2 features) + 1 candidate features per split."""
    return WekaForest(trees, criterion="entropy")


def network(epochs: Count = 500, max_hidden: Count | None = None) -> NetworkClassifier:
    """Use the neural network of Yacob et al.'s Table V."""
    return NetworkClassifier(epochs, max_hidden)


class _Bayes(ClassifierMixin, BaseEstimator):
    def fit(self, X: Any, y: Any) -> Self:
        X, y = validate_data(self, X, y, accept_sparse="csc", dtype=np.float64)
        check_classification_targets(y)
        self.classes_, classes, sizes = np.unique(y, return_inverse=True, return_counts=True)
        self._learn(sparse.csc_matrix(X), classes, sizes)
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        X = validate_data(self, X, reset=False, accept_sparse="csc", dtype=np.float64)
        return softmax(self._log_joint(sparse.csc_matrix(X)), axis=1)

    def predict(self, X: Any) -> np.ndarray:
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def _learn(self, X: sparse.csc_matrix, classes: np.ndarray, sizes: np.ndarray) -> None:
        raise NotImplementedError

    def _log_joint(self, X: sparse.csc_matrix) -> np.ndarray:
        raise NotImplementedError

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


class NaiveBayes(_Bayes):
    """Gaussian naive Bayes.

    A standard deviation is at least a sixth of the mean gap between the column's values.
    """

    def _learn(self, X: sparse.csc_matrix, classes: np.ndarray, sizes: np.ndarray) -> None:
        averaging = sparse.csr_matrix((1 / sizes[classes], (classes, np.arange(len(classes)))))
        self.means_ = (averaging @ X).toarray()
        variances = (averaging @ X.power(2)).toarray() - self.means_**2
        gaps = np.array(
            [_mean_gap(values, has_zeros=len(rows) < len(classes)) for rows, values in _columns(X)]
        )
        self.variances_ = np.maximum(variances, (gaps / 6) ** 2)
        self.log_priors_ = np.log((sizes + 1) / (sizes + 1).sum())

    def _log_joint(self, X: sparse.csc_matrix) -> np.ndarray:
        # The square is expanded, so that zeros cost nothing.
        zero_terms = (self.means_**2 / self.variances_ + np.log(self.variances_)).sum(axis=1)
        nonzero_terms = X.power(2) @ (1 / self.variances_).T - 2 * (X @ (self.means_ / self.variances_).T)
        return self.log_priors_ - (zero_terms + nonzero_terms) / 2


def _mean_gap(values: np.ndarray, has_zeros: bool) -> float:
    """Return the mean gap between a sparse column's distinct values, or 1 if it has only one."""
    zeros = [0] if has_zeros else []
    distinct = np.union1d(values, zeros)
    if len(distinct) <= 1:
        return 1
    return np.ptp(distinct) / (len(distinct) - 1)


class BayesNet(_Bayes):
    """Naive Bayes on MDL bins, with 0.5 added to each count: a net in which the class is the only parent."""

    def _learn(self, X: sparse.csc_matrix, classes: np.ndarray, sizes: np.ndarray) -> None:
        self.cuts_ = []
        self.log_shares_ = []
        for rows, values in _columns(X):
            # Represent a class's zeros by a single value, weighted by their number.
            zeros = sizes - np.bincount(classes[rows], minlength=len(sizes))
            value_classes = np.concatenate([classes[rows], np.flatnonzero(zeros)])
            weights = np.concatenate([np.ones(len(rows)), zeros[zeros > 0]])
            values = np.pad(values, (0, len(value_classes) - len(rows)))
            cuts = mdl_cuts(values, value_classes, weights)
            counts = np.full((len(cuts) + 1, len(sizes)), 0.5)
            np.add.at(counts, (np.searchsorted(cuts, values), value_classes), weights)
            self.cuts_.append(cuts)
            self.log_shares_.append(np.log(counts / counts.sum(axis=0)))
        self.log_priors_ = np.log((sizes + 0.5) / (sizes + 0.5).sum())

    def _log_joint(self, X: sparse.csc_matrix) -> np.ndarray:
        zero_terms = self.log_priors_.copy()
        nonzero_terms = np.zeros((X.shape[0], len(self.classes_)))
        for (rows, values), cuts, log_shares in zip(_columns(X), self.cuts_, self.log_shares_, strict=True):
            zero_term = log_shares[np.searchsorted(cuts, 0)]
            zero_terms += zero_term
            nonzero_terms[rows] += log_shares[np.searchsorted(cuts, values)] - zero_term
        return zero_terms + nonzero_terms


def _columns(X: sparse.csc_matrix) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Iterate over the row indices and values stored in each column."""
    return zip(np.split(X.indices, X.indptr[1:-1]), np.split(X.data, X.indptr[1:-1]), strict=True)
