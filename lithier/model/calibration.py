"""Calibrate probabilities, and set the thresholds that achieve a precision, from out-of-fold answers."""

from typing import NamedTuple

import numpy as np

from lithier.errors import LithierError
from lithier.statistics.metrics import wilson

N_RANKED = 16  # the number of top classes per row that get their own probability
_N_PIECES = 10
_EXTRAPOLATION = 100.0  # how far the curve extends linearly beyond the margins seen
_PRIOR_SLOPE, _SHRINKAGE = 4.0, 0.25  # with few rows the slopes are noisy, so shrink them to this prior
_MAX_ANSWERS = 100_000  # the most that a model stores
_CONFIDENCE = 0.8  # two-sided, so the true precision is below the lower bound one time in ten
# One answer's error probability may be this multiple of the allowed error: see docs/benchmarks/precision.md.
MAX_ERROR_FACTOR = 1.5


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
        log_odds = np.where(np.isfinite(margins), np.interp(margins, self.margins, self.log_odds), -np.inf)
        return np.exp(log_odds - _log_total(log_odds, self.exclusive))

    @staticmethod
    def fit(margins: np.ndarray, right: np.ndarray, exclusive: bool) -> "Calibration":
        """Fit the most likely curve, given the ranks at which the rankings had a true class."""
        from scipy.optimize import minimize  # slow to import, and predicting does not need it

        filled = np.isfinite(margins)
        knots = _knots(margins[:, :3][filled[:, :3]])
        widths, middle = np.diff(knots), len(knots) // 2
        # How much of each piece lies between the middle knot and a margin.
        offsets = widths * (np.arange(len(widths)) < middle)
        lengths = np.clip(margins[filled][:, None] - knots[:-1], 0, widths) - offsets

        def cost(values: np.ndarray) -> tuple[float, np.ndarray]:
            height, slopes = values[0], values[1:]
            log_odds = np.full(margins.shape, -np.inf)
            log_odds[filled] = height + lengths @ slopes
            log_total = _log_total(log_odds, exclusive)
            errors = (np.exp(log_odds - log_total) - right)[filled]
            deviations = values - [0, *[_PRIOR_SLOPE] * len(slopes)]
            total = log_total.sum() - log_odds[right].sum() + _SHRINKAGE * deviations @ deviations / 2
            return total, np.append(errors.sum(), errors @ lengths) + _SHRINKAGE * deviations

        start, bounds = [0, *[_PRIOR_SLOPE] * len(widths)], [(None, None), *[(0.1, None)] * len(widths)]
        height, *slopes = minimize(cost, start, jac=True, bounds=bounds).x
        rises = np.cumsum([0, *(slopes * widths)])
        return Calibration(knots, height + rises - rises[middle], exclusive)


def _knots(margins: np.ndarray) -> np.ndarray:
    inner = np.unique(np.quantile(margins, np.arange(1, _N_PIECES) / _N_PIECES).round(3))
    return np.array([inner[0] - _EXTRAPOLATION, *inner, inner[-1] + _EXTRAPOLATION])


def _log_total(log_odds: np.ndarray, exclusive: bool) -> np.ndarray:
    """Return the log of the summed odds of a class and everything that it competes with."""
    if exclusive:
        return np.logaddexp.reduce(log_odds[:, :N_RANKED], axis=1, keepdims=True, initial=0.0)
    return np.logaddexp(log_odds, 0)


class OutOfFoldAnswers(NamedTuple):
    """One row per answer. Column 0 is the predicted class, and each further one a step up the taxonomy."""

    probabilities: np.ndarray  # NaN where the class has no such ancestor
    right: np.ndarray

    def subsampled(self) -> "OutOfFoldAnswers":
        """Return a random subsample that is large enough to set thresholds well."""
        kept = np.sort(np.random.default_rng(0).permutation(len(self.right))[:_MAX_ANSWERS])
        return OutOfFoldAnswers(self.probabilities[kept].astype(np.float32), self.right[kept])

    def thresholds(self, precision: float, max_error_factor: float = MAX_ERROR_FACTOR) -> np.ndarray:
        """Return the minimum probability at which each step is accepted, or infinity if it never is.

        Each step gets the answers that the earlier steps rejected, and must meet the precision by itself. A
        constraint on only the average would let very confident answers make up for very unlikely ones, and
        texts unlike the training data have more of the latter. So each answer must also reach a minimum
        probability.
        """
        if not 0 < precision <= 1:
            raise LithierError(f"The precision is a share, such as 0.95, not {precision!r}.")
        floor = max(1 - max_error_factor * (1 - precision), 0)
        thresholds, remaining, best = [], np.ones(len(self.right), bool), 0.0
        for probabilities, right in zip(self.probabilities.T, self.right.T, strict=True):
            offered = remaining & ~np.isnan(probabilities)
            candidates, bounds = _lower_bounds(probabilities[offered], right[offered])
            # Go halfway to the next lower answer, or slightly less confident new rows would all be rejected.
            halfway = (candidates + np.append(candidates[1:], 0)) / 2
            thresholds.append(max(halfway[bounds >= precision].min(initial=np.inf), floor))
            remaining &= ~(probabilities >= thresholds[-1])
            best = max(best, bounds.max(initial=0))
        if np.isinf(thresholds).all():
            raise LithierError(
                f"A precision of {precision:g} is out of reach: the cross-validation supports at most "
                f"{np.floor(best * 1000) / 1000:g}. Ask for less, or train on more or cleaner examples."
            )
        return np.array(thresholds)


def first_accepted_step(probabilities: np.ndarray, thresholds: np.ndarray) -> np.ndarray:
    """Return, for each answer, the lowest step that is accepted, or -1 if none is."""
    is_accepted = probabilities >= thresholds
    return np.where(is_accepted.any(axis=1), is_accepted.argmax(axis=1), -1)


def _lower_bounds(probabilities: np.ndarray, right: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the distinct thresholds, descending, and a lower bound on the precision at each."""
    thresholds, threshold_of_answer, counts = np.unique(
        -probabilities, return_inverse=True, return_counts=True
    )
    n_accepted = np.cumsum(counts)
    n_right = np.cumsum(np.bincount(threshold_of_answer, right, len(thresholds)))
    return -thresholds, wilson(n_right / n_accepted, n_accepted, _CONFIDENCE)[0]
