"""Turn a model's margins into probabilities, by a curve that is fitted to answers whose truth is known."""

from typing import NamedTuple

import numpy as np

N_RANKED = 16  # the number of top classes per row that get their own probability
_N_PIECES = 10
_EXTRAPOLATION = 100.0  # how far the curve extends linearly beyond the margins seen
# With few rows the slopes are noisy, so they are shrunk to a prior.
_PRIOR_SLOPE = 4.0
_SHRINKAGE = 0.25
_MAX_ROWS = 100_000


class Calibration(NamedTuple):
    """A piecewise linear curve from a class's margin to its log odds.

    For single-label data, the ranked classes compete with each other and with "none of these", whose log odds
    are 0, so a class is likely if it leads the rest. For multi-label data, each class is independent. The
    curve is increasing, so probabilities keep the order of the scores.
    """

    margins: np.ndarray
    log_odds: np.ndarray
    exclusive: bool

    def probabilities(self, margins: np.ndarray) -> np.ndarray:
        """Return the probability that the class at each rank is right, and 0 for an unfilled rank."""
        on_curve = np.interp(margins, self.margins, self.log_odds)
        log_odds = np.where(np.isfinite(margins), on_curve, -np.inf)
        return np.exp(log_odds - _log_total(log_odds, self.exclusive))

    @staticmethod
    def fit(margins: np.ndarray, right: np.ndarray, exclusive: bool) -> "Calibration":
        """Fit the most likely curve, given the ranks at which the rankings had a true class."""
        from scipy.optimize import minimize  # slow to import, and predicting does not need it

        rows = np.random.default_rng(0).permutation(len(right))[:_MAX_ROWS]
        margins = margins[rows]
        right = right[rows]
        filled = np.isfinite(margins)
        knots = _knots(margins[:, :3][filled[:, :3]])
        widths = np.diff(knots)
        middle = len(knots) // 2
        # How much of each piece lies between the middle knot and a margin.
        offsets = widths * (np.arange(len(widths)) < middle)
        lengths = np.clip(margins[filled][:, None] - knots[:-1], 0, widths) - offsets
        # The parameters are the height at the middle knot, and then each piece's slope.
        prior = [0] + [_PRIOR_SLOPE] * len(widths)
        bounds = [(None, None), *[(0.1, None)] * len(widths)]

        def cost(values: np.ndarray) -> tuple[float, np.ndarray]:
            """Return the penalised negative log likelihood, and its gradient."""
            height = values[0]
            slopes = values[1:]
            log_odds = np.full(margins.shape, -np.inf)
            log_odds[filled] = height + lengths @ slopes
            log_total = _log_total(log_odds, exclusive)
            errors = (np.exp(log_odds - log_total) - right)[filled]
            deviations = values - prior
            total = log_total.sum() - log_odds[right].sum() + _SHRINKAGE * deviations @ deviations / 2
            gradient = np.append(errors.sum(), errors @ lengths) + _SHRINKAGE * deviations
            return total, gradient

        height, *slopes = minimize(cost, prior, jac=True, bounds=bounds).x
        rises = np.cumsum([0, *(slopes * widths)])
        return Calibration(knots, height + rises - rises[middle], exclusive)


def _knots(margins: np.ndarray) -> np.ndarray:
    quantiles = np.quantile(margins, np.arange(1, _N_PIECES) / _N_PIECES)
    inner = np.unique(quantiles.round(3))
    return np.array([inner[0] - _EXTRAPOLATION, *inner, inner[-1] + _EXTRAPOLATION])


def _log_total(log_odds: np.ndarray, exclusive: bool) -> np.ndarray:
    """Return the log of the summed odds of a class and everything that it competes with."""
    if exclusive:
        return np.logaddexp.reduce(log_odds[:, :N_RANKED], axis=1, keepdims=True, initial=0.0)
    return np.logaddexp(log_odds, 0)
