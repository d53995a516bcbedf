"""How a model's answers fared out of fold, and which of them can be accepted at a given precision."""

from typing import NamedTuple

import numpy as np

from lithier.errors import LithierError
from lithier.statistics.proportions import wilson

_MOST_ANSWERS = 100_000  # that a model keeps
_CONFIDENCE = 0.8  # two-sided, so that the precision is under the lower end one time in ten
# How many times the allowed error one answer may have: see docs/benchmarks/precision.md.
MOST_TIMES_THE_ERROR = 1.5


class TrackRecord(NamedTuple):
    """A row an answer. The first column is the class itself, and each further one a step up the code tree."""

    probabilities: np.ndarray  # NaN where the class has no such ancestor
    right: np.ndarray

    def thinned(self) -> "TrackRecord":
        """No more answers than it takes to set thresholds well."""
        kept = np.sort(np.random.default_rng(0).permutation(len(self.right))[:_MOST_ANSWERS])
        return TrackRecord(self.probabilities[kept].astype(np.float32), self.right[kept])

    def thresholds(self, precision: float, most_times: float = MOST_TIMES_THE_ERROR) -> np.ndarray:
        """For each step, the least probability at which it is accepted; infinite where it never is.

        Each step gets the answers that the steps before it left, and must hold the precision by itself.
        An average alone would let very sure answers pay for hopeless ones, and new texts that are unlike
        those of training bring more of the hopeless. So each answer must be fairly sure by itself, too.
        """
        if not 0 < precision <= 1:
            raise LithierError(f"The precision is a share, such as 0.95, not {precision!r}.")
        floor = max(1 - most_times * (1 - precision), 0)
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


def first_sure_step(probabilities: np.ndarray, thresholds: np.ndarray) -> np.ndarray:
    """For each answer, the lowest step that is accepted, or -1 if none is."""
    sure = probabilities >= thresholds
    return np.where(sure.any(axis=1), sure.argmax(axis=1), -1)


def _lower_bounds(probabilities: np.ndarray, right: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each distinct threshold, falling, and a lower bound on the precision of the answers that reach it."""
    thresholds, places, counts = np.unique(-probabilities, return_inverse=True, return_counts=True)
    n_accepted = np.cumsum(counts)
    n_right = np.cumsum(np.bincount(places, right, len(thresholds)))
    return -thresholds, wilson(n_right / n_accepted, n_accepted, _CONFIDENCE)[0]
