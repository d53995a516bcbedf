"""Zhou et al.'s tree, grown and stopped by the symmetrical tau."""

import numpy as np
from scipy.special import chdtrc

from lithier.selection.columns import ColumnSelector, Ranking, best_first
from lithier.selection.contingency import Contingency

_SIGNIFICANCE = 0.05


class ZhouSelector(ColumnSelector):
    """Keep the features of a multiway tree that splits by symmetrical tau while tau is significant.

    A reconstruction from Yacob et al.'s account. The root is always split. The method itself ranks nothing,
    so a feature's score is the sum of tau over its nodes, each weighted by its share of the rows.
    """

    score_name = "weighted tau"

    def _rank(self, bins: np.ndarray, classes: np.ndarray) -> Ranking:
        scores, used = np.zeros(bins.shape[1]), np.zeros(bins.shape[1], bool)
        nodes = [np.arange(len(classes))]
        while nodes:
            rows = nodes.pop()
            table = Contingency(bins[rows], classes[rows])
            taus, n_values = table.symmetrical_tau(), table.n_values()
            best, n_classes = int(taus.argmax()), len(np.unique(classes[rows]))
            statistic = (len(rows) - 1) * (n_classes - 1) * taus[best]
            freedom = (n_values[best] - 1) * (n_classes - 1)
            if len(rows) == len(classes) or (freedom and chdtrc(freedom, statistic) < _SIGNIFICANCE):
                used[best] = True
                scores[best] += taus[best] * len(rows) / len(classes)
                nodes += branches(rows, bins[rows, best])
        used_first = best_first(np.where(used, scores, -1))  # the root is used even if its tau is 0
        return Ranking(used_first, scores, used.sum())


def branches(rows: np.ndarray, values: np.ndarray) -> list[np.ndarray]:
    """The rows of each child of a node that splits on these values, one child for each value."""
    return [rows[values == value] for value in np.unique(values)]
