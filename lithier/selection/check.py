"""Check a selection: does a random forest do as well on the kept columns as on all?"""

import warnings
from collections.abc import Sequence
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier

from lithier.errors import LithierError
from lithier.selection.columns import typed_columns
from lithier.selection.forest_input import rank_matrix, sample_rows
from lithier.selection.target import class_codes
from lithier.threads import thread_map

N_FOLDS = 5
FEWEST_ROWS = 2 * N_FOLDS
_N_BATCHES, _TREES_A_BATCH = 4, 10  # a whole forest would not fit in memory with thousands of classes
_LARGE_LOSS, _SMALL_LOSS = 0.05, 0.01


class Checked(NamedTuple):
    """What the check found. Accuracies are over the `rows` that it used, each tested once."""

    all: float  # the accuracy with all columns, but ids
    kept: float  # the accuracy with the columns that the selector kept in each fold
    standard_error: float  # of the difference between the two
    final: float  # the accuracy with the columns kept on the whole table: flattered, as they saw every row
    rows: int
    times_kept: np.ndarray  # for each column, the number of folds that kept it
    stability: float  # the mean Jaccard overlap of two folds' sets

    @property
    def is_clearly_worse(self) -> bool:
        """Whether the folds' sets lose over 1 point and two standard errors, or they or the final set over 5.

        The final set counts because an unstable method may do well in the folds and badly on the whole.
        """
        is_sure = round(self.all - self.kept, 12) > max(_SMALL_LOSS, 2 * self.standard_error)
        return is_sure or round(self.all - min(self.kept, self.final), 12) > _LARGE_LOSS


def check_selection(selector: Any, X: Any, y: Any, n_jobs: int | None = -1) -> Checked:
    """Cross-validate a random forest on all columns of `X`, and on those that `selector` keeps.

    The selector may be any with `get_support`, fitted to this table or not yet. A copy of it is fitted inside
    each of 5 folds, and never sees the rows that judge it. Of a longer table about 5,000 rows are used.

    >>> from lithier import MHCCSelector
    >>> X = np.random.default_rng(0).integers(2, size=(100, 2))
    >>> checked = check_selection(MHCCSelector(), X, X[:, 1])
    >>> checked.kept, checked.times_kept.tolist()
    (1.0, [0, 5])
    """
    folds = Folds(X, y, getattr(selector, "categorical", None), n_jobs)
    fitted = selector if _has_seen_columns(selector, X) else clone(selector).fit(X, y)
    return folds.score(folds.select(selector), fitted.get_support())


def _has_seen_columns(selector: Any, X: Any) -> bool:
    if hasattr(selector, "feature_names_in_") and isinstance(X, pd.DataFrame):
        return list(selector.feature_names_in_) == list(X.columns)
    return getattr(selector, "n_features_in_", None) == np.shape(X)[1]


class Folds:
    """One table's folds. Selectors that are checked on them share the forests of the sets that they share."""

    def __init__(self, X: Any, y: Any, categorical: Any = None, n_jobs: int | None = -1) -> None:
        if sparse.issparse(X):
            raise LithierError("The check takes a DataFrame or a dense array. Give it X.toarray().")
        frame, classes = pd.DataFrame(X, copy=False), class_codes(np.ravel(y))
        if len(frame) != len(classes) or len(frame) < FEWEST_ROWS:
            raise LithierError(f"The check needs at least {FEWEST_ROWS} rows, and a class for each.")
        columns, rows = typed_columns(frame, categorical), sample_rows(classes)
        ids = [place for place, column in enumerate(columns) if column.is_id()]
        self._usable = np.array([not (column.is_id() or column.is_constant()) for column in columns])
        self._frame, self._classes = frame.take(rows), classes[rows]
        for place in ids:  # within a fold they no longer count the rows, and might pass for numbers
            self._frame.isetitem(place, np.zeros(len(rows)))
        self._matrix, self._n_jobs = rank_matrix(columns, rows), n_jobs
        self._fold = np.arange(len(rows)) % N_FOLDS  # the rows are grouped by class, so this stratifies
        self._hits: dict[tuple[int, bytes], np.ndarray] = {}

    def select(self, selector: Any) -> list[np.ndarray]:
        """The mask of columns that a copy of the selector keeps on each fold's training rows."""
        with warnings.catch_warnings(action="ignore"):  # they are given once, for the whole table
            return [self._select(selector, fold) for fold in range(N_FOLDS)]

    def score(self, masks: Sequence[np.ndarray], final: np.ndarray) -> Checked:
        """Score each fold's mask, and the whole table's, beside all columns."""
        with warnings.catch_warnings(action="ignore"):  # scikit-learn's, of classes with few rows
            with_all, with_kept, with_final = (
                np.concatenate([self._is_right(fold, mask) for fold, mask in enumerate(each)])
                for each in ([self._usable] * N_FOLDS, masks, [final] * N_FOLDS)
            )
        losses = with_all.astype(int) - with_kept
        return Checked(
            all=float(with_all.mean()),
            kept=float(with_kept.mean()),
            standard_error=float(losses.std() / np.sqrt(len(losses))),
            final=float(with_final.mean()),
            rows=len(losses),
            times_kept=np.sum(masks, axis=0),
            stability=float(np.mean([_overlap(*pair) for pair in combinations(masks, 2)])),
        )

    def _select(self, selector: Any, fold: int) -> np.ndarray:
        trains = self._fold != fold
        if np.ptp(self._classes[trains]) == 0:
            return np.zeros_like(self._usable)
        return clone(selector).fit(self._frame[trains], self._classes[trains]).get_support()

    def _is_right(self, fold: int, mask: np.ndarray) -> np.ndarray:
        """For each of the fold's rows, whether a forest on these columns of the other rows gets its class."""
        key, tests = (fold, mask.tobytes()), self._fold == fold
        if key not in self._hits:
            matrix = self._matrix[:, mask]
            predicted = _predict(matrix[~tests], self._classes[~tests], matrix[tests], self._n_jobs)
            self._hits[key] = predicted == self._classes[tests]
        return self._hits[key]


def _predict(train: np.ndarray, classes: np.ndarray, test: np.ndarray, n_jobs: int | None) -> np.ndarray:
    """A forest's classes for the rows of `test`; without columns, the commonest class."""
    if not train.size:
        return np.full(len(test), np.bincount(classes).argmax())
    train = np.asfortranarray(train)

    def votes(seed: int) -> np.ndarray:
        forest = RandomForestClassifier(_TREES_A_BATCH, random_state=seed, n_jobs=1)
        return forest.fit(train, classes).predict_proba(test)

    return np.unique(classes)[np.sum(thread_map(votes, range(_N_BATCHES), n_jobs), axis=0).argmax(axis=1)]


def _overlap(one: np.ndarray, other: np.ndarray) -> float:
    either = np.count_nonzero(one | other)
    return np.count_nonzero(one & other) / either if either else 1.0
