"""Decision-tree feature ranking with the Manhattan hierarchical cluster criterion."""

from typing import Any

import numpy as np
from numpy.polynomial import Polynomial

from lithier.selection.columns import ColumnSelector, Ranking
from lithier.selection.contingency import Contingency


class MHCCSelector(ColumnSelector):
    """Rank features by Gini gain, and cut where their mutual information stops falling (Yacob et al. 2012).

    The feature of highest Gini gain comes first; the rows in its pure branches are dropped; and so on.
    The signed differences of neighbours' mutual information are accumulated, and a cubic is fitted to them
    over x = 1..n-1. The first x features are kept, x being the first point where the cubic does not rise;
    if it always rises, all are kept. The paper's discretiser was never published, so MDL stands in for it.

    Parameters
    ----------
    categorical : see `ColumnSelector`, which also has `ranking_` and `support_`.
    tolerance : a slope of at most this many bits a feature counts as not rising.

    Attributes
    ----------
    scores_ : each feature's mutual information with the class, in bits. The ranking does not follow it.
    distances_ : the accumulated differences, at x = 1..n-1.
    curve_ : the fitted polynomial's coefficients, lowest power first.

    >>> X, y = [["a", "x"], ["a", "y"], ["b", "x"], ["b", "y"]], [0, 1, 0, 1]
    >>> MHCCSelector().fit(X, y).ranking_.tolist()
    [1, 0]
    """

    score_name = "mutual information, bits"

    def __init__(self, categorical: Any = None, tolerance: float = 0.0) -> None:
        self.categorical = categorical
        self.tolerance = tolerance

    def outline(self) -> dict[str, Any]:
        return super().outline() | {"distances": self.distances_.tolist(), "curve": self.curve_.tolist()}

    def _choose(self, columns: np.ndarray, classes: np.ndarray, categorical: np.ndarray) -> Ranking:
        self.distances_, self.curve_ = np.zeros(0), np.zeros(1)
        return super()._choose(columns, classes, categorical)

    def _rank(self, bins: np.ndarray, classes: np.ndarray) -> Ranking:
        order = gini_order(bins, classes)
        information = Contingency(bins, classes).mutual_information()
        # The columns with one bin rank last, and their information of 0 belongs to the curve.
        ranked = np.pad(information[order], (0, self.n_features_in_ - len(order)))
        self.distances_ = np.cumsum(-np.diff(ranked))
        x = np.arange(1, len(ranked))
        if len(x) < 2:  # one point has no slope
            self.curve_ = np.append(self.distances_, 0.0)
            return Ranking(order, information, len(order))
        curve = Polynomial.fit(x, self.distances_, min(3, len(x) - 1))
        self.curve_ = curve.convert().coef.astype(float)
        level = x[curve.deriv()(x) <= self.tolerance + 1e-12]
        return Ranking(order, information, min([*level, len(order)]))


def gini_order(bins: np.ndarray, classes: np.ndarray) -> np.ndarray:
    order, waiting = [], list(range(bins.shape[1]))
    while waiting and len(classes):
        order.append(waiting.pop(int(Contingency(bins[:, waiting], classes).gini_gain().argmax())))
        branches = bins[:, order[-1]]
        one_class = np.zeros(branches.max() + 1, int)
        one_class[branches] = classes
        mixed = np.isin(branches, branches[classes != one_class[branches]])
        bins, classes = bins[mixed], classes[mixed]
    return np.array(order + waiting)
