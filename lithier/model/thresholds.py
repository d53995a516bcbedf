"""Set the probability at which an answer is accepted, so that the accepted answers keep a precision.

The evidence is a set of answers whose truth is known: those of a cross-validation, or of a checked sample.
The labels of one row tend to be right or wrong together, so a row is one trial however many it has.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Self, TypeVar

import numpy as np
import scipy

from lithier.errors import LithierError
from lithier.statistics.metrics import wilson

USUAL_PRECISIONS = (0.8, 0.9, 0.95, 0.99)
RISK = 0.1  # the chance that the true precision is below the one asked
# One answer's error probability may be this multiple of the allowed error; see
# results/benchmarks/precision.md.
MAX_ERROR_FACTOR = 1.5
MAX_ANSWERS = 100_000  # the most that a model stores
_MAX_TESTS = 200
_MORE_ROWS = [digit * 10**power for power in range(1, 5) for digit in range(1, 10)]  # 10, 20, ..., 90,000


@dataclass(frozen=True)
class KnownAnswers(ABC):
    """One row per answer. Column 0 is the predicted class, and each further one a step up the taxonomy."""

    probabilities: np.ndarray  # NaN where the class has no such ancestor
    right: np.ndarray
    rows: np.ndarray  # a number that the answers of one input row share

    def subsampled(self) -> Self:
        """Return a random subsample that is large enough to set thresholds well."""
        shuffled = np.random.default_rng(0).permutation(len(self.right))
        kept = np.sort(shuffled[:MAX_ANSWERS])
        return type(self)(self.probabilities[kept], self.right[kept], self.rows[kept])

    @abstractmethod
    def thresholds(self, precision: float) -> np.ndarray:
        """Return the minimum probability at which each step is accepted, or infinity if it never is."""


Known = TypeVar("Known", bound=KnownAnswers)


class OutOfFoldAnswers(KnownAnswers):
    """The answers of a cross-validation. New texts may differ, so the thresholds keep a reserve."""

    def thresholds(self, precision: float, max_error_factor: float = MAX_ERROR_FACTOR) -> np.ndarray:
        """Give each step the answers that the earlier steps rejected. Each must meet the precision by itself.

        A constraint on only the average would let very confident answers make up for very unlikely ones, and
        texts unlike the training data have more of the latter. So each answer must also reach a minimum
        probability.
        """
        floor = max(1 - max_error_factor * (1 - precision), 0)
        thresholds = []
        remaining = np.ones(len(self.right), bool)
        best = 0.0
        for probabilities, right in zip(self.probabilities.T, self.right.T, strict=True):
            offered = remaining & ~np.isnan(probabilities)
            candidates, bounds = _lower_bounds(probabilities[offered], right[offered], self.rows[offered])
            # Go halfway to the next lower answer, or slightly less confident new rows would all be rejected.
            halfway = (candidates + np.append(candidates[1:], 0)) / 2
            lowest = halfway[bounds >= precision].min(initial=np.inf)
            threshold = max(lowest, floor)
            thresholds.append(threshold)
            remaining &= ~(probabilities >= threshold)  # NaN remains too
            best = max(best, bounds.max(initial=0))
        if np.isinf(thresholds).all():
            raise LithierError(
                f"A precision of {precision:g} is out of reach: the cross-validation supports at most "
                f"{np.floor(best * 1000) / 1000:g}. Ask for less, or train on more or cleaner examples."
            )
        return np.array(thresholds)


class SampleAnswers(KnownAnswers):
    """The answers for a checked random sample of the real work. They need no reserve."""

    def thresholds(self, precision: float) -> np.ndarray:
        """Find one threshold for the classes, and one for all ancestors on the rows that it rejects.

        A sample is too small to test each level of ancestors by itself.
        """
        thresholds = self._thresholds(precision)
        if np.isinf(thresholds).all():
            more = self.more_rows_needed(precision)
            if more:
                remedy = f"About {more:,} more checked rows would show it. Check those, or ask for less."
            else:
                remedy = "More checked rows would not help. Ask for less, or train on more texts like these."
            raise LithierError(
                f"A precision of {precision:g} is out of reach of the checked sample. {remedy}"
            )
        return thresholds

    def more_rows_needed(self, precision: float, steps: slice = slice(None)) -> int | None:
        """Estimate how many more such rows would show the precision at one of these steps, if any would."""
        by_step = zip(self.probabilities.T[steps], self.right.T[steps], strict=True)
        curves = [_error_curve(probabilities, right) for probabilities, right in by_step]
        curves = [errors for errors in curves if len(errors)]
        n_trials = _count_trials(self.rows)
        trials_per_row = n_trials / len(np.unique(self.rows))
        for more in _MORE_ROWS:
            n_rows = round(n_trials + more * trials_per_row)
            for errors in curves:
                outcome = partial(_expected_outcome, errors, n_rows)
                if most_accepted(outcome, n_rows, precision, self._risk):
                    return more
        return None

    @property
    def _risk(self) -> float:
        """The classes share the risk with their ancestors."""
        return RISK / min(self.right.shape[1], 2)

    def _thresholds(self, precision: float) -> np.ndarray:
        thresholds = np.full(self.right.shape[1], np.inf)
        thresholds[0] = self._lowest_threshold(np.ones(len(self.right), bool), slice(0, 1), precision)
        if len(thresholds) > 1:
            rejected = (self.probabilities[:, 0] < thresholds[0]) & ~np.isnan(self.probabilities[:, 1])
            thresholds[1:] = self._lowest_threshold(rejected, slice(1, None), precision)
        return thresholds

    def _lowest_threshold(self, offered: np.ndarray, steps: slice, precision: float) -> float:
        probabilities = self.probabilities[offered, steps]
        right = self.right[offered, steps]
        rows = self.rows[offered]
        surest = np.fmax.reduce(probabilities, axis=1)
        # The threshold that accepts no answer, one answer, and so on. The last accepts any.
        by_count = np.append(np.inf, np.sort(surest)[::-1])
        by_count[max(len(right), 1) :] = 0
        n_trials = round(_count_trials(rows))

        def threshold(size: int) -> float:
            return float(by_count[size * len(right) // max(n_trials, 1)])

        def outcome(size: int) -> tuple[float, float]:
            step = first_accepted_step(probabilities, threshold(size))
            accepted = np.flatnonzero(step >= 0)  # more, where probabilities are tied
            n_accepted = _count_trials(rows[accepted])
            n_errors = int(np.sum(~right[accepted, step[accepted]]))
            return n_accepted, n_errors * n_accepted / len(accepted)

        return threshold(most_accepted(outcome, n_trials, precision, self._risk))


def _error_curve(probabilities: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Estimate the error rate of the surest answer, of the two surest, and so on."""
    n_offered = np.sum(~np.isnan(probabilities))
    order = np.argsort(-probabilities)[:n_offered]
    # A few right answers at the top may be luck, so they count for no more than their probabilities.
    n_right = np.minimum(np.cumsum(right[order]), np.cumsum(probabilities[order], dtype=float))
    errors = 1 - n_right / np.arange(1, len(order) + 1)
    return np.minimum.accumulate(errors[::-1])[::-1]  # and an early error may be bad luck


def _expected_outcome(errors: np.ndarray, n_rows: int, n_accepted: int) -> tuple[int, int]:
    """Return the trials and errors among the surest of `n_rows` rows that follow this error curve."""
    n_on_curve = -(-n_accepted * len(errors) // n_rows)  # rounded up
    return n_accepted, round(n_accepted * errors[n_on_curve - 1])


def _count_trials(rows: np.ndarray) -> float:
    """Return how many equal trials these answers are worth, if each row is all right or all wrong.

    That is the number of rows where each has as many answers, and else fewer (Kish 1965).

    >>> _count_trials(np.array([0, 0, 1, 1])), _count_trials(np.array([0, 0, 0, 1]))
    (2.0, 1.6)
    """
    sizes = np.bincount(rows)
    return float(sizes.sum() ** 2 / max(sizes @ sizes, 1))


def most_accepted(
    outcome: Callable[[int], tuple[float, float]], n_rows: int, precision: float, risk: float
) -> int:
    """Return how many of a sample's surest rows are shown to keep the precision.

    `outcome(n)` gives the numbers of trials and of errors when the n surest are accepted. Ever larger n are
    tested by the exact binomial, until one fails. Tests in a fixed order can each take the whole risk (Learn
    then Test, Angelopoulos et al. 2021).
    """
    sizes = _sizes_to_test(n_rows, precision, risk) if precision < 1 else []
    best = 0
    for size in sizes:
        n_trials, n_errors = outcome(size)
        # The binomial's tail, in the form that also takes counts that are not whole.
        if n_errors >= n_trials or scipy.special.betainc(n_trials - n_errors, n_errors + 1, precision) > risk:
            break
        best = size
    return best


def _sizes_to_test(n_rows: int, precision: float, risk: float) -> list[int]:
    """Return the sizes at which a test bears one more error, and last the whole sample.

    A test between two of these would be harder to pass than the next. A small test fails by a single error,
    and so ends the sequence by chance; a large one is too late for a model that is sure of few rows. So the
    first is near the geometric mean of the smallest test that can pass and the whole sample.
    """
    n_errors = np.unique(np.linspace(0, n_rows * (1 - precision), _MAX_TESTS).astype(int))
    sizes = np.ceil(scipy.special.bdtrin(n_errors, risk, 1 - precision))
    if not sizes[0] <= n_rows:
        return []
    geometric_mean = np.sqrt(sizes[0] * n_rows)
    first = sizes[np.argmin(np.abs(sizes - geometric_mean))]
    tested = sizes[(sizes >= first) & (sizes < n_rows)]
    return [*tested.astype(int).tolist(), n_rows]


def first_accepted_step(probabilities: np.ndarray, thresholds: np.ndarray | float) -> np.ndarray:
    """Return, for each answer, the lowest step that is accepted, or -1 if none is."""
    is_accepted = probabilities >= thresholds
    return np.where(is_accepted.any(axis=1), is_accepted.argmax(axis=1), -1)


def _lower_bounds(
    probabilities: np.ndarray, right: np.ndarray, rows: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the distinct thresholds, descending, and a lower bound on the precision at each."""
    thresholds, threshold_of_answer, counts = np.unique(
        -probabilities, return_inverse=True, return_counts=True
    )
    n_accepted = np.cumsum(counts)
    n_right = np.cumsum(np.bincount(threshold_of_answer, right, len(thresholds)))
    # `_count_trials` at each threshold: a row's answer after k others adds 2k + 1 to the sum of squares.
    order = np.lexsort([threshold_of_answer, rows])
    n_before = np.arange(len(rows)) - np.searchsorted(rows[order], rows[order])
    squares = np.cumsum(np.bincount(threshold_of_answer[order], 2 * n_before + 1, len(thresholds)))
    n_trials = n_accepted**2 / squares
    low, _ = wilson(n_right / n_accepted, n_trials, 1 - 2 * RISK)
    return -thresholds, low
