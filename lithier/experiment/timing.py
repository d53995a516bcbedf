"""Measure times. A split's cells are timed in turns, so that a slow spell of the machine hits them alike."""

import warnings
from collections.abc import Callable, Sequence
from math import ceil
from statistics import median
from timeit import Timer

import numpy as np
from scipy import sparse
from sklearn.base import clone
from sklearn.utils import _safe_indexing

from lithier.config.schema import Timing
from lithier.experiment.split import Split
from lithier.experiment.train import Problem
from lithier.hierarchy.dense import DenseHierarchyClassifier
from lithier.hierarchy.estimator import RelaxedHierarchyClassifier
from lithier.model.estimator import TextClassifier

Stopwatch = Callable[[], float]  # takes one timing, and returns the seconds of one call
MAX_IN_TURNS = 12  # their models are all in memory at once
_SECONDS_PER_TIMING = 0.02  # long enough for the clock, and short enough for the machine to stay as it is


def warm_up(problem: Problem) -> None:
    """Fit a copy of a lithier classifier, so that loading its kernels is not part of the timed fit."""
    if isinstance(problem.classifier, DenseHierarchyClassifier):  # a full fit by libsvm is slow
        clone(problem.classifier).fit(sparse.identity(16, np.float32, "csr"), np.arange(16) % 4)
    elif isinstance(problem.classifier, RelaxedHierarchyClassifier | TextClassifier):
        clone(problem.classifier).fit(problem.train, problem.labels)


def prediction_stopwatch(problem: Problem, split: Split, timing: Timing) -> Stopwatch:
    """Return a stopwatch for predicting some test rows. It repeats a quick call, and gives the mean."""
    chosen = np.random.default_rng(split.seed).permutation(len(split.test.rows))[: timing.documents]
    classifier = problem.classifier
    rows = _safe_indexing(problem.test, chosen)
    timer = Timer(lambda: classifier.predict(rows))
    n_calls = ceil(_SECONDS_PER_TIMING / max(timer.timeit(1), 1e-6))
    return lambda: timer.timeit(n_calls) / n_calls


def time_in_turns(stopwatches: Sequence[Stopwatch], n_turns: int) -> list[float]:
    """Return each stopwatch's median over the turns.

    >>> clock = iter([1, 10, 3, 30, 2, 20])
    >>> time_in_turns([clock.__next__, clock.__next__], 3)
    [2, 20]
    """
    with warnings.catch_warnings(action="ignore"):  # each cell has recorded its own
        turns = [[stopwatch() for stopwatch in stopwatches] for _ in range(n_turns)]
    return [median(seconds) for seconds in zip(*turns, strict=True)]
