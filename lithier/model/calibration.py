"""Calibrate probabilities, and set the thresholds that keep a precision. Both use out-of-fold answers."""

from typing import NamedTuple

import numpy as np

from lithier.errors import LithierError
from lithier.statistics.metrics import wilson

N_RANKED = 16  # the classes of a row that get a probability of their own
_N_PIECES = 10
_FAR = 100.0  # how far the curve runs on straight, beyond the margins that were seen
_USUAL_SLOPE, _PULL = 4.0, 0.25  # few rows say little, so each slope is drawn toward the usual one
_MAX_ANSWERS = 100_000  # that a model keeps
_CONFIDENCE = 0.8  # two-sided, so that the precision is under the lower end one time in ten
# How many times the allowed error one answer may have: see docs/benchmarks/precision.md.
MAX_ERROR_FACTOR = 1.5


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


class OutOfFoldAnswers(NamedTuple):
    """A row an answer. The first column is the class itself, and each further one a step up the code tree."""

    probabilities: np.ndarray  # NaN where the class has no such ancestor
    right: np.ndarray

    def subsampled(self) -> "OutOfFoldAnswers":
        """No more answers than it takes to set thresholds well."""
        kept = np.sort(np.random.default_rng(0).permutation(len(self.right))[:_MAX_ANSWERS])
        return OutOfFoldAnswers(self.probabilities[kept].astype(np.float32), self.right[kept])

    def thresholds(self, precision: float, max_error_factor: float = MAX_ERROR_FACTOR) -> np.ndarray:
        """For each step, the least probability at which it is accepted; infinite where it never is.

        Each step gets the answers that the steps before it left, and must hold the precision by itself.
        An average alone would let very sure answers pay for hopeless ones, and new texts that are unlike
        those of training bring more of the hopeless. So each answer must be fairly sure by itself, too.
        """
        if not 0 < precision <= 1:
            raise LithierError(f"The precision is a share, such as 0.95, not {precision!r}.")
        floor = max(1 - max_error_factor * (1 - precision), 0)
        thresholds, left, best = [], np.ones(len(self.right), bool), 0.0
        for probabilities, right in zip(self.probabilities.T, self.right.T, strict=True):
            offered = left & ~np.isnan(probabilities)
            candidates, bounds = _lower_bounds(probabilities[offered], right[offered])
            # Halfway to the next lower answer, or new rows that are a hair less sure would all be lost.
            halfway = (candidates + np.append(candidates[1:], 0)) / 2
            thresholds.append(max(halfway[bounds >= precision].min(initial=np.inf), floor))
            left &= ~(probabilities >= thresholds[-1])
            best = max(best, bounds.max(initial=0))
        if np.isinf(thresholds).all():
            raise LithierError(
                f"A precision of {precision:g} is out of reach: the cross-validation vouches for at most "
                f"{np.floor(best * 1000) / 1000:g}. Ask for less, or train on more or cleaner examples."
            )
        return np.array(thresholds)


def first_accepted_step(probabilities: np.ndarray, thresholds: np.ndarray) -> np.ndarray:
    """For each answer, the lowest step that is accepted, or -1 if none is."""
    sure = probabilities >= thresholds
    return np.where(sure.any(axis=1), sure.argmax(axis=1), -1)


def _lower_bounds(probabilities: np.ndarray, right: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each distinct threshold, falling, and a lower bound on the precision of the answers that reach it."""
    thresholds, places, counts = np.unique(-probabilities, return_inverse=True, return_counts=True)
    n_accepted = np.cumsum(counts)
    n_right = np.cumsum(np.bincount(places, right, len(thresholds)))
    return -thresholds, wilson(n_right / n_accepted, n_accepted, _CONFIDENCE)[0]
