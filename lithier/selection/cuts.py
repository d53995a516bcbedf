"""Cut a numeric column into bins without looking at the class. `mdl` has the cuts that do look."""

import numpy as np


class Quantiles:
    """A column, sorted once so that it can be cut into several numbers of bins. NaN is ignored."""

    def __init__(self, values: np.ndarray) -> None:
        self._rising = np.sort(values[~np.isnan(values)])
        self._changes = np.flatnonzero(self._rising[1:] != self._rising[:-1]) + 1

    def cuts(self, n_bins: int) -> np.ndarray:
        """Rising cut points for at most `n_bins` bins, as near to equal in rows as ties allow.

        Each cut is the largest value of its bin. It moves to the nearest place where the value changes, so a
        column that is mostly one value is still cut.

        >>> Quantiles(np.array([1.0, 2, 3, 4, 5, 6])).cuts(3).tolist()
        [2.0, 4.0]
        >>> Quantiles(np.array([0.0, 1, 9, 9, 9, 9, 9, 9])).cuts(2).tolist()
        [1.0]
        """
        changes = self._changes
        if len(changes) >= n_bins:
            wanted = np.arange(1, n_bins) * len(self._rising) / n_bins
            after = np.searchsorted(changes, np.ceil(wanted).astype(int)).clip(max=len(changes) - 1)
            below, above = changes[(after - 1).clip(0)], changes[after]
            changes = np.unique(np.where(wanted - below <= above - wanted, below, above))
        return self._rising[changes - 1]


def width_cuts(values: np.ndarray, n_bins: int) -> np.ndarray:
    """Rising cut points for `n_bins` bins of equal width. NaN is ignored.

    >>> width_cuts(np.array([0.0, 1, 9]), 3).tolist()
    [3.0, 6.0]
    """
    return np.linspace(np.nanmin(values), np.nanmax(values), n_bins + 1)[1:-1]
