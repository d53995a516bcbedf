"""The areas under the ROC and the precision-recall curve, for many weightings of the same rows at once.

A class's scores are sorted once, which makes a bootstrap hundreds of times as quick as calls of scikit-learn.
"""

from typing import NamedTuple

import numpy as np

from lithier.compiled import kernel


class Areas(NamedTuple):
    """Each weighting's mean over the classes that some rows have and some do not; NaN if there is none."""

    roc_auc: np.ndarray
    average_precision: np.ndarray


def mean_areas(is_member: np.ndarray, scores: np.ndarray, weights: np.ndarray) -> Areas:
    """Rank each class against the rest. The first two are by [row, class], and the last by [row, weighting].

    >>> areas = mean_areas(np.array([[1], [0], [1], [0]]), np.array([[4], [3], [2], [2]]), np.ones((4, 1)))
    >>> areas.roc_auc.item(), areas.average_precision.item()
    (0.625, 0.75)
    """
    is_member = is_member.astype(bool)
    weights = np.ascontiguousarray(weights, float)
    mixed = np.flatnonzero(is_member.any(axis=0) & ~is_member.all(axis=0))
    if not len(mixed):
        return Areas(*np.full((2, weights.shape[1]), np.nan))
    totals = np.zeros((2, weights.shape[1]))
    for column in mixed:
        order = np.argsort(-scores[:, column])
        totals += _areas(order, scores[order, column].astype(float), is_member[order, column], weights)
    return Areas(*totals / len(mixed))


@kernel(allocates=True, error_model="numpy")
def _areas(rows: np.ndarray, scores: np.ndarray, is_member: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Walk down the ranking. Rows with one score pass the threshold together."""
    n_weightings = weights.shape[1]
    areas = np.zeros((2, n_weightings))
    above = np.zeros((2, n_weightings))  # the weights of the others, and of the members
    tied = np.zeros((2, n_weightings))
    for i in range(len(rows)):
        side = 1 if is_member[i] else 0
        for k in range(n_weightings):
            tied[side, k] += weights[rows[i], k]
        if i + 1 < len(rows) and scores[i + 1] == scores[i]:
            continue
        for k in range(n_weightings):
            areas[0, k] += tied[0, k] * (above[1, k] + tied[1, k] / 2)
            above[0, k] += tied[0, k]
            above[1, k] += tied[1, k]
            areas[1, k] += tied[1, k] * above[1, k] / (above[0, k] + above[1, k])
            tied[0, k] = 0.0
            tied[1, k] = 0.0
    for k in range(n_weightings):
        areas[0, k] /= above[0, k] * above[1, k]
        areas[1, k] /= above[1, k]
    return areas
