"""The three selectors that Yacob et al. compare MHCC with: those of Hwang, Zhou and Mohammadi."""

from typing import Any

import numpy as np
from scipy.special import chdtrc

from lithier.registry import Share
from lithier.selection.bins import Contingency
from lithier.selection.columns import ColumnSelector, Ranking, best_first

_SIGNIFICANCE = 0.05


class HwangSelector(ColumnSelector):
    """Keep the features whose gain ratio is above the mean plus `k` standard deviations.

    A reconstruction from Yacob et al.'s account, which gives no k.

    Parameters
    ----------
    categorical : "all", list of str or int, mask or None, default=None
        The columns whose numbers stand for categories: ``"all"``, or their names, positions or mask. A column
        that is not numeric is always categorical.
    k : float, default=0.0
        How many standard deviations above the mean a gain ratio must be.
    numeric : "all", list of str or int, mask or None, default=None
        The columns whose numbers are measures, though they may look like an id, named in the same ways.

    Attributes
    ----------
    ranking_ : ndarray of shape (n_features_in_,)
        The columns' positions, best first. Ids and then constants come last.
    scores_ : ndarray of shape (n_features_in_,)
        Each column's gain ratio.
    support_ : ndarray of shape (n_features_in_,)
        The mask of kept columns, which are the first `n_features_` of the ranking.
    n_features_ : int
        The number of kept columns.
    ids_ : ndarray of int
        The positions of the columns that were set aside as ids.
    constants_ : ndarray of int
        The positions of the columns that were set aside as constant.
    n_features_in_ : int
        The number of columns seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names, if `X` was a data frame whose column names are all strings.
    """

    score_name = "gain ratio"

    def __init__(self, categorical: Any = None, k: float = 0.0, numeric: Any = None) -> None:
        self.categorical = categorical
        self.k = k
        self.numeric = numeric

    def _rank(self, bins: np.ndarray, classes: np.ndarray) -> Ranking:
        ratios = Contingency(bins, classes).gain_ratio()
        n_with_one_bin = len(self._candidates) - len(ratios)  # each of those scores 0
        all_ratios = np.pad(ratios, (0, n_with_one_bin))
        threshold = all_ratios.mean() + self.k * all_ratios.std()
        return Ranking(best_first(ratios), ratios, np.count_nonzero(ratios > threshold + 1e-12))


class ZhouSelector(ColumnSelector):
    """Keep the features of a multiway tree that splits by symmetrical tau while tau is significant.

    A reconstruction from Yacob et al.'s account. The root is always split. The method itself ranks nothing,
    so a feature's score is the sum of tau over its nodes, each weighted by its share of the rows.

    Parameters
    ----------
    categorical : "all", list of str or int, mask or None, default=None
        The columns whose numbers stand for categories: ``"all"``, or their names, positions or mask. A column
        that is not numeric is always categorical.
    numeric : "all", list of str or int, mask or None, default=None
        The columns whose numbers are measures, though they may look like an id, named in the same ways.

    Attributes
    ----------
    ranking_ : ndarray of shape (n_features_in_,)
        The columns' positions, best first. Ids and then constants come last.
    scores_ : ndarray of shape (n_features_in_,)
        Each column's weighted sum of tau.
    support_ : ndarray of shape (n_features_in_,)
        The mask of kept columns, which are the first `n_features_` of the ranking.
    n_features_ : int
        The number of kept columns.
    ids_ : ndarray of int
        The positions of the columns that were set aside as ids.
    constants_ : ndarray of int
        The positions of the columns that were set aside as constant.
    n_features_in_ : int
        The number of columns seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names, if `X` was a data frame whose column names are all strings.
    """

    score_name = "weighted tau"

    def _rank(self, bins: np.ndarray, classes: np.ndarray) -> Ranking:
        scores = np.zeros(bins.shape[1])
        used = np.zeros(bins.shape[1], bool)
        nodes = [np.arange(len(classes))]
        while nodes:
            rows = nodes.pop()
            table = Contingency(bins[rows], classes[rows])
            taus = table.symmetrical_tau()
            n_values = table.n_values()
            best = int(taus.argmax())
            n_classes = len(np.unique(classes[rows]))
            statistic = (len(rows) - 1) * (n_classes - 1) * taus[best]
            freedom = (n_values[best] - 1) * (n_classes - 1)
            if len(rows) == len(classes) or (freedom and chdtrc(freedom, statistic) < _SIGNIFICANCE):
                used[best] = True
                scores[best] += taus[best] * len(rows) / len(classes)
                nodes += branches(rows, bins[rows, best])
        used_first = best_first(np.where(used, scores, -1))  # the root is used even if its tau is 0
        return Ranking(used_first, scores, used.sum())


def branches(rows: np.ndarray, values: np.ndarray) -> list[np.ndarray]:
    """Return the rows of each child of a node that splits on these values, with one child per value."""
    return [rows[values == value] for value in np.unique(values)]


class MohammadiSelector(ColumnSelector):
    """Keep the fewest features that make up `share` of the importance in a full multiway Gini tree.

    A node's importance is the rise in balanced training error when its subtree becomes a leaf. A
    reconstruction from Yacob et al.'s account.

    Parameters
    ----------
    categorical : "all", list of str or int, mask or None, default=None
        The columns whose numbers stand for categories: ``"all"``, or their names, positions or mask. A column
        that is not numeric is always categorical.
    share : float, default=0.95
        In (0, 1]. The share of the total importance that the kept features must have.
    numeric : "all", list of str or int, mask or None, default=None
        The columns whose numbers are measures, though they may look like an id, named in the same ways.

    Attributes
    ----------
    ranking_ : ndarray of shape (n_features_in_,)
        The columns' positions, best first. Ids and then constants come last.
    scores_ : ndarray of shape (n_features_in_,)
        Each column's share of the total importance.
    support_ : ndarray of shape (n_features_in_,)
        The mask of kept columns, which are the first `n_features_` of the ranking.
    n_features_ : int
        The number of kept columns.
    ids_ : ndarray of int
        The positions of the columns that were set aside as ids.
    constants_ : ndarray of int
        The positions of the columns that were set aside as constant.
    n_features_in_ : int
        The number of columns seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names, if `X` was a data frame whose column names are all strings.
    """

    score_name = "share of importance"

    def __init__(self, categorical: Any = None, share: Share = 0.95, numeric: Any = None) -> None:
        self.categorical = categorical
        self.share = share
        self.numeric = numeric

    def _rank(self, bins: np.ndarray, classes: np.ndarray) -> Ranking:
        class_sizes = np.bincount(classes)
        importance = np.zeros(bins.shape[1])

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
            error = sum([subtree_error(child) for child in branches(rows, bins[rows, best])])
            importance[best] += as_leaf - error
            return error

        subtree_error(np.arange(len(classes)))
        if importance.sum() < 1e-12:
            return Ranking(np.arange(len(importance)), np.zeros(len(importance)), 0)
        scores = (importance / importance.sum()).round(12)
        order = best_first(scores)
        n_short_of_share = np.sum(scores[order].cumsum() < self.share - 1e-9)
        return Ranking(order, scores, min(1 + n_short_of_share, len(order)))
