"""Hwang et al.'s threshold on the gain ratio."""

from typing import Any

import numpy as np

from lithier.selection.columns import ColumnSelector, Ranking, best_first
from lithier.selection.contingency import Contingency


class HwangSelector(ColumnSelector):
    """Keep the features whose gain ratio is above the mean plus `k` standard deviations.

    A reconstruction from Yacob et al.'s account, which gives no k. `scores_` are the gain ratios.
    """

    score_name = "gain ratio"

    def __init__(self, categorical: Any = None, k: float = 0.0) -> None:
        self.categorical = categorical
        self.k = k

    def _rank(self, bins: np.ndarray, classes: np.ndarray) -> Ranking:
        ratios = Contingency(bins, classes).gain_ratio()
        of_all = np.pad(ratios, (0, len(self._candidates) - len(ratios)))  # a column with one bin scores 0
        threshold = of_all.mean() + self.k * of_all.std()
        return Ranking(best_first(ratios), ratios, np.count_nonzero(ratios > threshold + 1e-12))
