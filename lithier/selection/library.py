"""Selections that suit texts and tables alike. A function's arguments are the selection's config keys."""

from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_selection import SelectFromModel, SelectPercentile, mutual_info_classif

from lithier.parameters import Count, Percentage


def keep_all() -> None:
    """Keep every feature."""


def mutual_information(percentile: Percentage = 50) -> SelectPercentile:
    """scikit-learn's `mutual_info_classif`, keeping the best `percentile`."""
    return SelectPercentile(mutual_info_classif, percentile=percentile)


def forest_importance(trees: Count = 100) -> SelectFromModel:
    """scikit-learn's `SelectFromModel` on a random forest: the features of more than mean importance."""
    return SelectFromModel(RandomForestClassifier(trees))
