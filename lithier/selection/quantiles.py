"""Cut many columns at once into bins of about equal counts, without regard to the class.

This is apart from `bins`, whose users then need not import numba.
"""

from collections.abc import Sequence

import numpy as np

from lithier.compiled import kernel


@kernel(allocates=True)
def quantile_cuts(ordered: np.ndarray, n_bins: int) -> np.ndarray:
    """Return ascending cut points for at most `n_bins` bins, as equal in size as ties allow.

    The values are sorted, and NaN is ignored. Each cut is the largest value of its bin. It moves to the
    nearest point where the value changes, so a column that is mostly one value is still cut.

    >>> quantile_cuts(np.array([1.0, 2, 3, 4, 5, 6]), 3).tolist()
    [2.0, 4.0]
    >>> quantile_cuts(np.array([0.0, 1, 9, 9, 9, 9, 9, 9]), 2).tolist()
    [1.0]
    """
    n_known = len(ordered)
    while n_known and np.isnan(ordered[n_known - 1]):
        n_known -= 1
    changes = np.empty(n_known, np.int64)  # the rows at which a new value starts
    n_changes = 0
    for row in range(1, n_known):
        changes[n_changes] = row
        n_changes += ordered[row] != ordered[row - 1]
    cuts = np.empty(min(n_changes, n_bins - 1))
    n_cuts = 0
    nearest = 0
    for i in range(len(cuts)):
        if n_changes < n_bins:
            nearest = i
        else:
            wanted = (i + 1) * n_known / n_bins
            while nearest + 1 < n_changes and changes[nearest + 1] - wanted < wanted - changes[nearest]:
                nearest += 1
        cut = ordered[changes[nearest] - 1]
        if not n_cuts or cut > cuts[n_cuts - 1]:
            cuts[n_cuts] = cut
            n_cuts += 1
    return cuts[:n_cuts]


def quantile_bins(columns: np.ndarray, n_bins: Sequence[int]) -> np.ndarray:
    """Return `bins[i, column, row]`, as bytes, with each column cut at its quantiles into `n_bins[i]`."""
    bins = np.zeros((len(n_bins), *columns.shape), np.uint8)
    ordered = np.sort(columns, axis=1)
    for i, number in enumerate(n_bins):
        _bin_at_quantiles(columns, ordered, number, bins[i])
    return bins


@kernel(allocates=True)
def _bin_at_quantiles(columns: np.ndarray, ordered: np.ndarray, n_bins: int, out: np.ndarray) -> None:
    """Add each value's bin to `out`, which starts at 0. Bins are numbered as in `bins.binned`."""
    for column in range(len(columns)):
        values = columns[column]
        bins = out[column]
        cuts = quantile_cuts(ordered[column], n_bins)
        for cut in cuts:
            for row in range(len(values)):
                bins[row] += values[row] > cut
        for row in range(len(values)):
            if np.isnan(values[row]):
                bins[row] = len(cuts) + 1


def frequency_bins(columns: np.ndarray, n_bins: Sequence[int]) -> np.ndarray:
    """Like `quantile_bins`, for category codes. The commonest comes first, and the rarest share the last bin.

    >>> frequency_bins(np.array([[0, 1, 2, 2, 3, 3, 3]]), [3]).tolist()
    [[[2, 2, 1, 1, 0, 0, 0]]]
    """
    n_codes = columns.max() + 1
    cells = columns + n_codes * np.arange(len(columns))[:, None]
    sizes = np.bincount(cells.ravel(), minlength=len(columns) * n_codes).reshape(len(columns), n_codes)
    ranks = np.argsort(-sizes, kind="stable").argsort().ravel()
    return np.array([ranks.clip(max=number - 1).astype(np.uint8)[cells] for number in n_bins])
