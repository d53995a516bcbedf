"""Cut a numeric column into bins without looking at the class. `mdl` has the cuts that do look."""

import numpy as np


def quantile_cuts(values: np.ndarray, n_bins: int) -> np.ndarray:
    """Rising cut points for at most `n_bins` bins, as near to equal in rows as ties allow. NaN is ignored.

    Each cut is the largest value of its bin. It moves to the nearest place where the value changes, so a
    column that is mostly one value is still cut.

    >>> quantile_cuts(np.array([1.0, 2, 3, 4, 5, 6]), 3).tolist()
    [2.0, 4.0]
    >>> quantile_cuts(np.array([0.0, 1, 9, 9, 9, 9, 9, 9]), 2).tolist()
    [1.0]
    """
    rising = np.sort(values[~np.isnan(values)])
    changes = np.flatnonzero(rising[1:] != rising[:-1]) + 1
    if len(changes) >= n_bins:
        wanted = np.arange(1, n_bins) * len(rising) / n_bins
        changes = np.unique(changes[np.searchsorted((changes[1:] + changes[:-1]) / 2, wanted)])
    return rising[changes - 1]


def width_cuts(values: np.ndarray, n_bins: int) -> np.ndarray:
    """Rising cut points for `n_bins` bins of equal width. NaN is ignored.

    >>> width_cuts(np.array([0.0, 1, 9]), 3).tolist()
    [3.0, 6.0]
    """
    return np.linspace(np.nanmin(values), np.nanmax(values), n_bins + 1)[1:-1]
