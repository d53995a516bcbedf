"""How sure a share is, and how well probabilities match what happens."""

from statistics import NormalDist

import numpy as np

_N_BINS = 15


def wilson(
    share: np.ndarray | float, n: np.ndarray | int, confidence: float
) -> tuple[np.ndarray, np.ndarray]:
    """Wilson's two-sided interval for a share of n trials.

    >>> [round(float(end), 3) for end in wilson(0.9, 100, 0.95)]
    [0.826, 0.945]
    """
    z = NormalDist().inv_cdf((1 + confidence) / 2)
    middle, reach = share + z**2 / (2 * n), z * np.sqrt(share * (1 - share) / n + z**2 / (4 * n**2))
    return (middle - reach) / (1 + z**2 / n), (middle + reach) / (1 + z**2 / n)


def thresholds_by_tenths(scores: np.ndarray) -> np.ndarray:
    """The scores that all rows reach, that nine tenths of them reach, and so on to one tenth."""
    return np.quantile(scores, 1 - np.arange(10, 0, -1) / 10, method="lower")


def calibration_error(probabilities: np.ndarray, right: np.ndarray) -> float:
    """The mean gap between probability and share right, over 15 bins of equal width, by their rows."""
    bins = np.minimum((probabilities * _N_BINS).astype(int), _N_BINS - 1)
    return float(np.abs(np.bincount(bins, probabilities - right)).sum() / len(right))
