"""Selectors of terms, and scikit-learn's for any data. A function's arguments are its keys in a config."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_selection import SelectFromModel, SelectorMixin, SelectPercentile, mutual_info_classif
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from lithier.registry import Count, Percentage
from lithier.text.weighting import chi_square, information_gain, least_information_gain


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


def keep_all() -> None:
    """Keep every feature."""


def mutual_information(percentile: Percentage = 50) -> SelectPercentile:
    """Keep the best `percentile` of the features by scikit-learn's `mutual_info_classif`."""
    return SelectPercentile(mutual_info_classif, percentile=percentile)


def forest_importance(trees: Count = 100) -> SelectFromModel:
    """Keep the features of above-average importance in a random forest, by `SelectFromModel`."""
    return SelectFromModel(RandomForestClassifier(trees))
