"""Term scores from presence alone: chi-square, IG and LIG. Each suits `SelectKBest`."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np
from scipy import sparse
from scipy.special import rel_entr
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, check_X_y, validate_data

from lithier.parameters import Count
from lithier.text.information import least_information

Divergence = Callable[[np.ndarray, np.ndarray], np.ndarray]

# Terms are scored in blocks of this many class-by-term cells, which bounds memory with many classes.
_BLOCK_CELLS = 1 << 22


def chi_square(X: Any, y: Any) -> np.ndarray:
    """scikit-learn's chi-square statistic on the 0/1 matrix of presence."""

    def pearson(seen: np.ndarray, expected: np.ndarray) -> np.ndarray:
        return (seen - expected) ** 2 / expected

    return _score(X, y, pearson, count_absence=False) * len(y)


def information_gain(X: Any, y: Any) -> np.ndarray:
    """The mutual information, in nats, of each term's presence and the class (Du et al. 2018, eq. 10).

    >>> information_gain([[1, 1], [0, 1]], ["a", "b"]).round(3)
    array([0.693, 0.   ])
    """
    return _score(X, y, rel_entr)


def least_information_gain(X: Any, y: Any) -> np.ndarray:
    """The sum over classes, and over present and absent, of |g(joint) - g(product of marginals)|.

    This is eq. 11 of Du et al. 2018, whose last "=" is read as "+".

    >>> least_information_gain([[1, 1], [0, 1]], ["a", "b"]).round(3)
    array([1.693, 0.   ])
    """
    return _score(X, y, lambda joint, product: abs(least_information(joint) - least_information(product)))


def _score(X: Any, y: Any, divergence: Divergence, count_absence: bool = True) -> np.ndarray:
    counts, class_sizes = _class_by_term(X, y)
    n_documents = class_sizes.sum()
    priors = class_sizes / n_documents
    holders = np.asarray(counts.sum(axis=0)).ravel()
    varying = np.flatnonzero((holders > 0) & (holders < n_documents))
    scores = np.zeros(len(holders))
    step = max(1, _BLOCK_CELLS // len(class_sizes))
    for start in range(0, len(varying), step):
        terms = varying[start : start + step]
        present = counts[:, terms].toarray()
        for cells in (present, class_sizes - present) if count_absence else (present,):
            parts = divergence(cells / n_documents, priors * (cells.sum(axis=0) / n_documents))
            # Sorted, so that terms with the same counts in other classes tie to the last bit.
            scores[terms] += np.sort(parts, axis=0).sum(axis=0)
    return scores


def _class_by_term(X: Any, y: Any) -> tuple[sparse.csc_matrix, np.ndarray]:
    """How many documents of each class hold each term, and the classes' sizes as a column."""
    X, y = check_X_y(X, y, accept_sparse="csr")
    codes = np.unique(y, return_inverse=True)[1]
    members = sparse.csr_matrix((np.ones(len(y)), (codes, np.arange(len(y)))))
    return (members @ sparse.csr_matrix(X != 0)).tocsc(), np.bincount(codes)[:, None]


class TermSelector(SelectorMixin, BaseEstimator):
    """Keep the `k` terms of highest score. Unlike in `SelectKBest`, ties go to the earlier column."""

    def __init__(self, score_func: Callable[[Any, Any], np.ndarray] = chi_square, k: int = 2000) -> None:
        self.score_func = score_func
        self.k = k

    def fit(self, X: Any, y: Any) -> Self:
        """Score and rank the terms, which are the columns of `X`, for the classes `y`."""
        X, y = validate_data(self, X, y, accept_sparse="csr")
        check_classification_targets(y)
        self.scores_ = self.score_func(X, y)
        self.ranking_ = np.argsort(-self.scores_, kind="stable")
        return self

    def _get_support_mask(self) -> np.ndarray:
        check_is_fitted(self)
        mask = np.zeros(self.n_features_in_, dtype=bool)
        mask[self.ranking_[: self.k]] = True
        return mask

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.target_tags.required = True
        return tags


def by_chi_square(k: Count = 2000) -> TermSelector:
    """Keep the `k` terms of highest chi-square."""
    return TermSelector(chi_square, k)


def by_information_gain(k: Count = 2000) -> TermSelector:
    """Keep the `k` terms of highest information gain."""
    return TermSelector(information_gain, k)


def by_least_information_gain(k: Count = 2000) -> TermSelector:
    """Keep the `k` terms of highest Least Information Gain."""
    return TermSelector(least_information_gain, k)
