"""From a search's margins to probabilities, by one rising curve that is fitted to out-of-fold predictions."""

from typing import NamedTuple

import numpy as np

N_RANKED = 16  # the classes of a row that get a probability of their own
_N_PIECES = 10
_FAR = 100.0  # how far the curve runs on straight, beyond the margins that were seen
_USUAL_SLOPE, _PULL = 4.0, 0.25  # few rows say little, so each slope is drawn toward the usual one


class Calibration(NamedTuple):
    """A piecewise linear curve from a class's margin to its log odds.

    With one label a text, the ranked classes compete with each other and with "none of these", whose log odds
    are 0; so a class is likely where it leads the rest. With several labels, each class stands alone.
    Since the curve rises, probabilities keep the order of the scores.
    """

    margins: np.ndarray
    log_odds: np.ndarray
    exclusive: bool

    def probabilities(self, margins: np.ndarray) -> np.ndarray:
        """For each place of each row's ranking, the chance that its class is right; 0 if it is unfilled."""
        log_odds = np.where(np.isfinite(margins), np.interp(margins, self.margins, self.log_odds), -np.inf)
        return np.exp(log_odds - _log_total(log_odds, self.exclusive))

    @staticmethod
    def fit(margins: np.ndarray, right: np.ndarray, exclusive: bool) -> "Calibration":
        """The likeliest curve, given which places of the rankings held a true class."""
        from scipy.optimize import minimize  # slow to import, and predicting does not need it

        filled = np.isfinite(margins)
        knots = _knots(margins[:, :3][filled[:, :3]])
        widths, middle = np.diff(knots), len(knots) // 2
        # How much of each piece lies between the middle knot and a margin.
        climbs = np.clip(margins[filled][:, None] - knots[:-1], 0, widths) - widths * (
            np.arange(len(widths)) < middle
        )

        def cost(values: np.ndarray) -> tuple[float, np.ndarray]:
            height, slopes = values[0], values[1:]
            log_odds = np.full(margins.shape, -np.inf)
            log_odds[filled] = height + climbs @ slopes
            log_total = _log_total(log_odds, exclusive)
            errors = (np.exp(log_odds - log_total) - right)[filled]
            strays = values - [0, *[_USUAL_SLOPE] * len(slopes)]
            total = log_total.sum() - log_odds[right].sum() + _PULL * strays @ strays / 2
            return total, np.append(errors.sum(), errors @ climbs) + _PULL * strays

        start, bounds = [0, *[_USUAL_SLOPE] * len(widths)], [(None, None), *[(0.1, None)] * len(widths)]
        height, *slopes = minimize(cost, start, jac=True, bounds=bounds).x
        rises = np.cumsum([0, *(slopes * widths)])
        return Calibration(knots, height + rises - rises[middle], exclusive)


def _knots(margins: np.ndarray) -> np.ndarray:
    inner = np.unique(np.quantile(margins, np.arange(1, _N_PIECES) / _N_PIECES).round(3))
    return np.array([inner[0] - _FAR, *inner, inner[-1] + _FAR])


def _log_total(log_odds: np.ndarray, exclusive: bool) -> np.ndarray:
    """The logarithm of the sum of all that a class competes with, itself included."""
    if exclusive:
        return np.logaddexp.reduce(log_odds[:, :N_RANKED], axis=1, keepdims=True, initial=0.0)
    return np.logaddexp(log_odds, 0)
