"""Measures of how binned columns go with the class, for all columns at once."""

import numpy as np
from scipy.special import xlogy


class Contingency:
    """The joint shares of bin and class, the columns' tables stacked one below another."""

    def __init__(self, bins: np.ndarray, classes: np.ndarray) -> None:
        sizes = bins.max(axis=0) + 1
        self._starts = np.cumsum(sizes) - sizes
        n_classes = classes.max() + 1
        cells = (bins + self._starts) * n_classes + classes[:, None]
        counts = np.bincount(cells.ravel(), minlength=sizes.sum() * n_classes)
        self._joint = counts.reshape(-1, n_classes) / len(classes)
        self._of_bin = self._joint.sum(axis=1)
        self._of_class = np.bincount(classes) / len(classes)

    def n_values(self) -> np.ndarray:
        """How many of each column's bins hold a row."""
        return self._by_column((self._of_bin > 0).astype(int))

    def gini_gain(self) -> np.ndarray:
        """The fall in Gini impurity when the rows are split by the column, a branch for each bin."""
        return self._settled(self._purity_given_bin() - (self._of_class**2).sum())

    def mutual_information(self) -> np.ndarray:
        """What the column tells of the class, in bits."""
        joint = self._by_column(_entropy_terms(self._joint).sum(axis=1))
        return self._settled(self._bin_entropy() + _entropy_terms(self._of_class).sum() - joint)

    def gain_ratio(self) -> np.ndarray:
        """The mutual information as a share of the column's own entropy."""
        return self._settled(_ratio(self.mutual_information(), self._bin_entropy()))

    def symmetrical_tau(self) -> np.ndarray:
        """The share of errors saved in guessing the class from the bin and the bin from the class."""
        given_class = self._by_column(_ratio(self._joint**2, self._of_class).sum(axis=1))
        chance = self._by_column(self._of_bin**2) + (self._of_class**2).sum()
        return self._settled(_ratio(given_class + self._purity_given_bin() - chance, 2 - chance))

    def _purity_given_bin(self) -> np.ndarray:
        return self._by_column(_ratio((self._joint**2).sum(axis=1), self._of_bin))

    def _bin_entropy(self) -> np.ndarray:
        return self._by_column(_entropy_terms(self._of_bin))

    def _by_column(self, of_bins: np.ndarray) -> np.ndarray:
        return np.add.reduceat(of_bins, self._starts)

    @staticmethod
    def _settled(scores: np.ndarray) -> np.ndarray:
        """Without rounding noise, so that equal scores tie."""
        return scores.round(12).clip(0)


def _entropy_terms(shares: np.ndarray) -> np.ndarray:
    return -xlogy(shares, shares) / np.log(2)


def _ratio(above: np.ndarray, below: np.ndarray) -> np.ndarray:
    return above / np.where(below > 1e-12, below, np.inf)
