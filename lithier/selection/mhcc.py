"""Decision-tree feature ranking with the Manhattan hierarchical cluster criterion."""

from collections.abc import Sequence
from typing import Any, Literal, get_args, get_type_hints

import numpy as np
from numpy.polynomial import Polynomial

from lithier.errors import LithierError, suggest
from lithier.registry import Count
from lithier.selection.bins import Contingency, binned, width_cuts
from lithier.selection.columns import Column, ColumnSelector, Ranking, RankingSummary, best_first


class MHCCSelector(ColumnSelector):
    """Rank features by Gini gain, and cut where their mutual information stops falling (Yacob et al. 2012).

    The feature of highest Gini gain comes first; the rows in its pure branches are dropped; and so on.
    The signed differences of neighbours' mutual information are accumulated, and a cubic is fitted to them
    over x = 1..n-1. The first x features are kept, x being the first point where the cubic does not rise;
    if it always rises, all are kept. The paper's discretiser was never published, so MDL is used instead.

    Parameters
    ----------
    categorical : "all", list of str or int, mask or None, default=None
        The columns whose numbers stand for categories: ``"all"``, or their names, positions or mask. A column
        that is not numeric is always categorical.
    tolerance : float, default=0.0
        A slope of at most this many bits per feature counts as not rising.
    discretiser : {"mdl", "quantiles", "widths"}, default="mdl"
        How numbers are binned: by MDL, or into bins of equal counts or of equal widths.
    bins : int, default=10
        The number of bins, for ``"quantiles"`` and ``"widths"``.
    degree : int, default=3
        The degree of the polynomial.
    order : {"gini", "information"}, default="gini"
        Rank and accumulate by Gini gain, as the paper does, or by falling mutual information.
    differences : {"signed", "absolute"}, default="signed"
        Accumulate them with their signs, as the paper's Table I does, or without, as a Manhattan distance
        would.
    cut : {"slope", "maximum"}, default="slope"
        ``"slope"`` is the rule above. ``"maximum"`` keeps the features up to the polynomial's first local
        maximum among the fitted points: its x rounded down, and at least 1; or all, if there is none. With a
        `tolerance`, that is where the slope falls through it.
    origin : bool, default=False
        Also fit the point (0, 0), the first feature's distance from itself. The cut is still at x >= 1.
    numeric : "all", list of str or int, mask or None, default=None
        The columns whose numbers are measures, though they may look like an id, named in the same ways.

    Attributes
    ----------
    ranking_ : ndarray of shape (n_features_in_,)
        The columns' positions, best first. Ids and then constants come last.
    scores_ : ndarray of shape (n_features_in_,)
        Each feature's mutual information with the class, in bits. The ranking does not follow it.
    distances_ : ndarray of float
        The accumulated differences, at x = 1..n-1.
    curve_ : ndarray of float
        The fitted polynomial's coefficients, lowest power first.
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

    Examples
    --------
    >>> X, y = [["a", "x"], ["a", "y"], ["b", "x"], ["b", "y"]], [0, 1, 0, 1]
    >>> MHCCSelector().fit(X, y).ranking_.tolist()
    [1, 0]
    """

    score_name = "mutual information, bits"

    def __init__(
        self,
        categorical: Any = None,
        tolerance: float = 0.0,
        discretiser: Literal["mdl", "quantiles", "widths"] = "mdl",
        bins: Count = 10,
        degree: Count = 3,
        order: Literal["gini", "information"] = "gini",
        differences: Literal["signed", "absolute"] = "signed",
        cut: Literal["slope", "maximum"] = "slope",
        origin: bool = False,
        numeric: Any = None,
    ) -> None:
        self.categorical = categorical
        self.tolerance = tolerance
        self.discretiser = discretiser
        self.bins = bins
        self.degree = degree
        self.order = order
        self.differences = differences
        self.cut = cut
        self.origin = origin
        self.numeric = numeric

    def outline(self) -> RankingSummary:
        """Return the data for a table or figure of the ranking and its cutoff, as JSON."""
        return super().outline() | {
            "numbers": (self.ranking_ + 1).tolist(),
            "information": self.scores_[self.ranking_].tolist(),
            "distances": self.distances_.tolist(),
            "curve": self.curve_.tolist(),
        }

    def _select(self, columns: Sequence[Column], classes: np.ndarray, groups: np.ndarray | None) -> Ranking:
        for name in "discretiser", "order", "differences", "cut":
            choices = get_args(get_type_hints(MHCCSelector.__init__)[name])
            value = getattr(self, name)
            if value not in choices:
                raise LithierError(f"There is no {name} {value!r}. {suggest(str(value), choices)}")
        self.distances_ = np.zeros(0)
        self.curve_ = np.zeros(1)
        return super()._select(columns, classes, groups)

    def _bin(self, values: np.ndarray, classes: np.ndarray) -> np.ndarray:
        if self.discretiser == "mdl":
            return super()._bin(values, classes)
        if self.discretiser == "quantiles":
            from lithier.selection.quantiles import quantile_cuts  # numba is slow to import

            return binned(values, quantile_cuts(np.sort(values), self.bins))
        return binned(values, width_cuts(values, self.bins))

    def _rank(self, bins: np.ndarray, classes: np.ndarray) -> Ranking:
        information = Contingency(bins, classes).mutual_information()
        order = gini_order(bins, classes) if self.order == "gini" else best_first(information)
        # The columns with one bin rank last, and their information of 0 belongs to the curve.
        n_with_one_bin = len(self._candidates) - len(order)
        falls = -np.diff(np.pad(information[order], (0, n_with_one_bin)))
        if self.differences == "absolute":
            falls = abs(falls)
        self.distances_ = np.cumsum(falls)
        first = 0 if self.origin else 1
        x = np.arange(first, len(falls) + 1)
        if len(x) < 2:  # one point has no slope
            self.curve_ = np.append(self.distances_, 0.0)
            return Ranking(order, information, len(order))
        curve = Polynomial.fit(x, np.append(0, self.distances_)[x], min(self.degree, len(x) - 1))
        self.curve_ = curve.convert().coef.astype(float)
        rise = curve.deriv() - self.tolerance
        if self.cut == "slope":
            does_not_rise = rise(x) <= 1e-12
            cuts = x[(x > 0) & does_not_rise]
        else:
            cuts = _falling_roots(rise, x[0], x[-1])
        return Ranking(order, information, min([*cuts, len(order)]))


def _falling_roots(slope: Polynomial, low: int, high: int) -> np.ndarray:
    """Return where the slope falls through 0 between `low` and `high`, rounded down, and at least 1."""
    roots: np.ndarray = slope.trim(1e-12).roots()  # without the terms that are only rounding error
    roots = roots[np.isreal(roots)].real.round(9)
    return roots[(low <= roots) & (roots <= high) & (slope.deriv()(roots) < 0)].astype(int).clip(1)


def gini_order(bins: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """Order the columns greedily by Gini gain, on the rows that are in no earlier column's pure branch."""
    order = []
    is_waiting = np.ones(bins.shape[1], bool)
    while is_waiting.any() and len(classes):
        waiting = np.flatnonzero(is_waiting)
        gains = Contingency(bins[:, waiting], classes).gini_gain()
        for column in waiting[best_first(gains)]:  # the gains hold until a row is dropped
            order.append(column)
            is_waiting[column] = False
            is_mixed = _is_in_mixed_branch(bins[:, column], classes)
            if not is_mixed.all():
                bins = bins[is_mixed]
                classes = classes[is_mixed]
                break
    return np.array([*order, *np.flatnonzero(is_waiting)])


def _is_in_mixed_branch(branches: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """Return whether each row's branch has several classes."""
    one_class = np.zeros(branches.max() + 1, int)
    one_class[branches] = classes
    is_mixed = np.zeros(len(one_class), bool)
    is_mixed[branches[classes != one_class[branches]]] = True
    return is_mixed[branches]
