"""Mohammadi et al.'s importance of a tree's nodes."""

from typing import Any

import numpy as np

from lithier.parameters import Share
from lithier.selection.columns import ColumnSelector, Ranking, best_first
from lithier.selection.contingency import Contingency
from lithier.selection.zhou import branches


class MohammadiSelector(ColumnSelector):
    """Keep the fewest features that hold `share` of the importance in a full multiway Gini tree.

    A node's importance is the rise in balanced training error when its subtree becomes a leaf. `scores_`
    are the features' shares of the total. A reconstruction from Yacob et al.'s account.
    """

    score_name = "share of importance"

    def __init__(self, categorical: Any = None, share: Share = 0.95) -> None:
        self.categorical = categorical
        self.share = share

    def _rank(self, bins: np.ndarray, classes: np.ndarray) -> Ranking:
        class_sizes, importance = np.bincount(classes), np.zeros(bins.shape[1])

        def subtree_error(rows: np.ndarray) -> float:
            shares = np.bincount(classes[rows], minlength=len(class_sizes)) / class_sizes
            as_leaf = shares.sum() - shares.max()
            if np.count_nonzero(shares) == 1:
                return 0.0
            table = Contingency(bins[rows], classes[rows])
            gains = np.where(table.n_values() > 1, table.gini_gain(), -1)
            if gains.max() < 0:
                return as_leaf
            best = int(gains.argmax())
            error = sum(map(subtree_error, branches(rows, bins[rows, best])))
            importance[best] += as_leaf - error
            return error

        subtree_error(np.arange(len(classes)))
        if importance.sum() < 1e-12:
            return Ranking(np.arange(len(importance)), np.zeros(len(importance)), 0)
        scores = (importance / importance.sum()).round(12)
        order = best_first(scores)
        return Ranking(order, scores, min(1 + np.sum(scores[order].cumsum() < self.share - 1e-9), len(order)))
