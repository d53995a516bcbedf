"""Cut a numeric column into bins by Fayyad and Irani's minimum description length rule."""

import math

import numpy as np
from scipy.special import xlogy


def mdl_cuts(values: np.ndarray, classes: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    """The cut points, rising. `classes` are codes from 0, and NaN values are ignored.

    >>> mdl_cuts(np.arange(8.0), np.array([0, 0, 0, 0, 1, 1, 1, 1])).tolist()
    [3.5]
    """
    known = ~np.isnan(values)
    distinct, places = np.unique(values[known], return_inverse=True)
    n_classes = int(classes.max()) + 1
    cells = places * n_classes + classes[known]
    counts = np.bincount(cells, None if weights is None else weights[known], len(distinct) * n_classes)
    below = np.vstack([np.zeros(n_classes), counts.reshape(-1, n_classes).cumsum(axis=0)])
    cuts, spans = [], [(0, len(distinct))]
    while spans:
        start, end = spans.pop()
        if end - start > 1 and (size := _accepted_cut(below[start + 1 : end + 1] - below[start])):
            cuts.append(start + size)
            spans += [(start, start + size), (start + size, end)]
    firsts = np.sort(np.array(cuts, int))
    return (distinct[firsts - 1] + distinct[firsts]) / 2


def _accepted_cut(cumulative: np.ndarray) -> int:
    """How many distinct values lie below the best cut, or 0 if that cut does not pay for itself."""
    whole, left = cumulative[-1], cumulative[:-1]
    right = whole - left
    costs = _bits(left) + _bits(right)
    best = int(np.argmax(costs <= costs.min() + 1e-9))
    parts = np.array([whole, left[best], right[best]])
    n, kinds, entropies = whole.sum(), np.count_nonzero(parts, axis=1), _bits(parts) / parts.sum(axis=1)
    price = math.log2(n - 1) + math.log2(3 ** int(kinds[0]) - 2) - (kinds * entropies) @ [1, -1, -1]
    return best + 1 if entropies[0] - costs[best] / n > max(price / n, 1e-12) else 0


def _bits(counts: np.ndarray) -> np.ndarray:
    """Each row's entropy times its total."""
    totals = counts.sum(axis=1)
    return (xlogy(totals, totals) - xlogy(counts, counts).sum(axis=1)) / math.log(2)
