"""Discretise numeric columns, and measure the association of binned columns with the class."""

import math

import numpy as np
from scipy.special import xlogy


def binned(values: np.ndarray, cuts: np.ndarray) -> np.ndarray:
    """Return each value's bin, from 0. A value on a cut goes below it, and NaN gets an extra last bin."""
    bins = np.zeros(len(values), int)
    for cut in cuts:  # with few cuts, several times as fast as a binary search for each value
        bins += values > cut
    bins[np.isnan(values)] = len(cuts) + 1
    return bins


def width_cuts(values: np.ndarray, n_bins: int) -> np.ndarray:
    """Return ascending cut points for `n_bins` bins of equal width. NaN is ignored.

    >>> width_cuts(np.array([0.0, 1, 9]), 3).tolist()
    [3.0, 6.0]
    """
    return np.linspace(np.nanmin(values), np.nanmax(values), n_bins + 1)[1:-1]


def mdl_cuts(values: np.ndarray, classes: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    """Return ascending cut points by the MDL criterion. `classes` are codes from 0, and NaN is ignored.

    >>> mdl_cuts(np.arange(8.0), np.array([0, 0, 0, 0, 1, 1, 1, 1])).tolist()
    [3.5]
    """
    known = ~np.isnan(values)
    distinct, value_codes = np.unique(values[known], return_inverse=True)
    n_classes = int(classes.max()) + 1
    cells = value_codes * n_classes + classes[known]
    if weights is not None:
        weights = weights[known]
    counts = np.bincount(cells, weights, len(distinct) * n_classes)
    below = np.vstack([np.zeros(n_classes), counts.reshape(-1, n_classes).cumsum(axis=0)])
    cuts = []
    spans = [(0, len(distinct))]
    while spans:
        start, end = spans.pop()
        if end - start <= 1:
            continue
        size = _accepted_cut(below[start + 1 : end + 1] - below[start])
        if size:
            cuts.append(start + size)
            spans += [(start, start + size), (start + size, end)]
    firsts = np.sort(np.array(cuts, int))
    return (distinct[firsts - 1] + distinct[firsts]) / 2


def _accepted_cut(cumulative: np.ndarray) -> int:
    """Return the number of distinct values below the best cut, or 0 if MDL rejects that cut."""
    whole = cumulative[-1]
    left = cumulative[:-1]
    right = whole - left
    costs = _bits(left) + _bits(right)
    best = int(np.argmax(costs <= costs.min() + 1e-9))
    parts = np.array([whole, left[best], right[best]])
    n = whole.sum()
    n_classes = np.count_nonzero(parts, axis=1)
    entropies = _bits(parts) / parts.sum(axis=1)
    penalty = math.log2(n - 1) + math.log2(3 ** int(n_classes[0]) - 2) - (n_classes * entropies) @ [1, -1, -1]
    gain = entropies[0] - costs[best] / n
    if gain > max(penalty / n, 1e-12):
        return best + 1
    return 0


def _bits(counts: np.ndarray) -> np.ndarray:
    """Return each row's entropy times its total."""
    totals = counts.sum(axis=1)
    return (xlogy(totals, totals) - xlogy(counts, counts).sum(axis=1)) / math.log(2)


class Contingency:
    """Each column's joint distribution of bin and class, with the columns' tables stacked vertically."""

    def __init__(self, bins: np.ndarray, classes: np.ndarray) -> None:
        sizes = bins.max(axis=0) + 1
        self._starts = np.cumsum(sizes) - sizes
        n_classes = classes.max() + 1
        cells = (bins + self._starts) * n_classes + classes[:, None]
        counts = np.bincount(cells.ravel(), minlength=sizes.sum() * n_classes)
        self._joint = counts.reshape(-1, n_classes) / len(classes)
        self._bin_shares = self._joint.sum(axis=1)
        self._class_shares = np.bincount(classes) / len(classes)

    def n_values(self) -> np.ndarray:
        """Return the number of non-empty bins in each column."""
        return self._sum_by_column((self._bin_shares > 0).astype(int))

    def gini_gain(self) -> np.ndarray:
        """Return the decrease in Gini impurity when the rows are split by the column, one branch per bin."""
        return self._round(self._purity_given_bin() - (self._class_shares**2).sum())

    def mutual_information(self) -> np.ndarray:
        """Return each column's mutual information with the class, in bits."""
        joint = self._sum_by_column(_entropy_terms(self._joint).sum(axis=1))
        return self._round(self._bin_entropy() + _entropy_terms(self._class_shares).sum() - joint)

    def gain_ratio(self) -> np.ndarray:
        """Return the mutual information as a share of the column's own entropy."""
        return self._round(_ratio(self.mutual_information(), self._bin_entropy()))

    def symmetrical_tau(self) -> np.ndarray:
        """Return the share of errors saved in guessing the class from the bin and the bin from the class."""
        given_class = self._sum_by_column(_ratio(self._joint**2, self._class_shares).sum(axis=1))
        chance = self._sum_by_column(self._bin_shares**2) + (self._class_shares**2).sum()
        return self._round(_ratio(given_class + self._purity_given_bin() - chance, 2 - chance))

    def _purity_given_bin(self) -> np.ndarray:
        return self._sum_by_column(_ratio((self._joint**2).sum(axis=1), self._bin_shares))

    def _bin_entropy(self) -> np.ndarray:
        return self._sum_by_column(_entropy_terms(self._bin_shares))

    def _sum_by_column(self, per_bin: np.ndarray) -> np.ndarray:
        return np.add.reduceat(per_bin, self._starts)

    @staticmethod
    def _round(scores: np.ndarray) -> np.ndarray:
        """Remove rounding noise, so that equal scores tie."""
        return scores.round(12).clip(0)


def _entropy_terms(shares: np.ndarray) -> np.ndarray:
    return -xlogy(shares, shares) / np.log(2)


def _ratio(above: np.ndarray, below: np.ndarray) -> np.ndarray:
    return above / np.where(below > 1e-12, below, np.inf)
