"""Check a selection: does a random forest do as well on the kept columns as on all? Also compare methods."""

import warnings
from collections.abc import Iterator, Sequence
from itertools import combinations, compress
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import clone

from lithier.errors import LithierError, warn
from lithier.formats.feature_table import FeatureTable
from lithier.registry import Kind, of_kind
from lithier.selection.columns import Column, ColumnSelector, RowIds, class_codes, infer_ids, typed_columns
from lithier.selection.forest import MIN_ROWS, N_FOLDS, ForestSample, recall_weights
from lithier.selection.frames import as_pandas
from lithier.selection.logistic import LogisticSelector, count_coefficients
from lithier.statistics.groups import count_testable

_LARGE_LOSS = 0.05
_SMALL_LOSS = 0.01
_MAX_COEFFICIENTS = 200  # beyond this, the logistic regressions would take longer than all the rest


class CheckResult(NamedTuple):
    """The scores of a check.

    Attributes
    ----------
    all : float
        The accuracy with all columns except for ids.
    kept : float
        The accuracy with the columns that were kept in each fold.
    standard_error : float
        The standard error of the difference between the two.
    final : float
        The accuracy with the columns selected on the whole table, which is optimistic.
    rows : int
        How many rows were tested, each once.
    times_kept : ndarray of shape (n_features,)
        For each column, the number of folds that kept it.
    stability : float
        The mean Jaccard overlap of two folds' sets.
    recall_all : float
        The macro recall with all columns except for ids.
    recall_kept : float
        The macro recall with the columns that were kept in each fold.
    recall_standard_error : float
        The standard error of the difference between those two.
    """

    all: float
    kept: float
    standard_error: float
    final: float
    rows: int
    times_kept: np.ndarray
    stability: float
    recall_all: float
    recall_kept: float
    recall_standard_error: float

    @property
    def loses_accuracy(self) -> bool:
        """Whether the selection loses accuracy.

        It does if the folds' sets lose more than 1 point and two standard errors, or if they or the final set
        lose more than 5 points.

        The final set counts because an unstable method may do well in the folds and badly on the whole.
        """
        is_sure = round(self.all - self.kept, 12) > max(_SMALL_LOSS, 2 * self.standard_error)
        return is_sure or round(self.all - min(self.kept, self.final), 12) > _LARGE_LOSS

    @property
    def is_clearly_worse(self) -> bool:
        """Whether it `loses_accuracy`, or more than 5 points and two standard errors of macro recall."""
        lost_recall = self.recall_all - self.recall_kept
        return self.loses_accuracy or lost_recall > max(_LARGE_LOSS, 2 * self.recall_standard_error)


def check_selection(
    selector: Any,
    X: Any,
    y: Any,
    n_jobs: int | None = -1,
    groups: Any = None,
    categorical: Any = None,
    numeric: Any = None,
) -> CheckResult:
    """Cross-validate a random forest on all columns of `X`, and on those that `selector` keeps.

    A clone of the selector is fitted inside each of 5 folds, and never sees the test rows or their copies. A
    longer table is subsampled to about 5,000 rows.

    Parameters
    ----------
    selector : estimator
        Any selector with `get_support`, fitted or not.
    X : array-like or data frame of shape (n_samples, n_features)
        The table, with numbers, categories and missing values.
    y : array-like of shape (n_samples,)
        The class of each row.
    n_jobs : int or None, default=-1
        The number of threads for the forests; -1 uses all cores.
    groups : array-like of shape (n_samples,), str or None, default=None
        A value for each row, such as its patient, or the name of the column of `X` that has one. The rows of
        a group stay in one fold. By default it is a repeated id, such as `patient_id`; ``""`` says that there
        is none.
    categorical : "all", list of str or int, mask or None, default=None
        The columns whose numbers stand for categories: ``"all"``, or their names, positions or mask. By
        default they are the selector's own.
    numeric : "all", list of str or int, mask or None, default=None
        The columns whose numbers are measures, though they may look like an id. By default they are the
        selector's own.

    Examples
    --------
    >>> from lithier import MHCCSelector
    >>> X = np.random.default_rng(0).integers(2, size=(100, 2))
    >>> checked = check_selection(MHCCSelector(), X, X[:, 1])
    >>> checked.kept, checked.times_kept.tolist()
    (1.0, [0, 5])
    """
    if sparse.issparse(X):
        raise LithierError("The check takes a DataFrame or a dense array. Give it X.toarray().")
    X = as_pandas(X)
    y = as_pandas(y)
    frame = pd.DataFrame(X, copy=False)
    classes = class_codes(np.ravel(y))
    if len(frame) != len(classes) or len(frame) < MIN_ROWS:
        raise LithierError(f"The check needs at least {MIN_ROWS} rows, and a class for each.")
    if categorical is None:
        categorical = getattr(selector, "categorical", None)
    if numeric is None:
        numeric = getattr(selector, "numeric", None)
    columns = typed_columns(frame, categorical, numeric)
    ids = infer_ids(frame, columns, classes, groups, categorical, numeric)
    checker = SelectionChecker(frame, columns, classes, ids, n_jobs)
    if not _has_seen_columns(selector, X):
        selector = _fit_clone(selector, X, y, ids)
    return checker.check(selector)


def _fit_clone(selector: Any, X: Any, y: Any, ids: RowIds) -> Any:
    if isinstance(selector, ColumnSelector):
        return clone(selector).fit_as_read(X, y, ids)
    return clone(selector).fit(X, y)


def _has_seen_columns(selector: Any, X: Any) -> bool:
    if hasattr(selector, "feature_names_in_") and isinstance(X, pd.DataFrame):
        return list(selector.feature_names_in_) == list(X.columns)
    return getattr(selector, "n_features_in_", None) == np.shape(X)[1]


class SelectionChecker:
    """The folds of one table. Forests are cached, so selectors that keep the same columns share them."""

    def __init__(
        self,
        frame: pd.DataFrame,
        columns: Sequence[Column],
        classes: np.ndarray,
        ids: RowIds,
        n_jobs: int | None,
    ) -> None:
        is_id = ids.mask(columns)
        self._usable = ~is_id & [not column.is_constant() for column in columns]
        self._sample = ForestSample([*compress(columns, self._usable)], classes, ids.groups)
        _refuse_too_few_groups(self._sample)
        self._folds = self._sample.folds(N_FOLDS, 0)
        self._frame = frame.take(self._sample.rows)
        # So that no selector, ours or another's, can choose an id within a fold.
        for position in np.flatnonzero(is_id):
            self._frame.isetitem(position, np.zeros(len(self._frame)))
        self._n_jobs = n_jobs
        self._hits: dict[tuple[int, bytes], np.ndarray] = {}

    @staticmethod
    def of_file(data: FeatureTable, n_jobs: int | None) -> "SelectionChecker":
        """Return the folds of a table that was read from a file."""
        if len(data.frame) < MIN_ROWS:
            raise LithierError(f"The check needs at least {MIN_ROWS} rows.")
        columns = typed_columns(data.frame)
        return SelectionChecker(data.frame, columns, class_codes(data.labels), ids_of_file(data), n_jobs)

    def check(self, fitted: Any) -> CheckResult:
        """Score a selector that was fitted to the whole table."""
        return self.score(self.select(fitted), fitted.get_support())

    def select(self, selector: Any) -> list[np.ndarray]:
        """Return, per fold, the mask of the columns that a clone of the selector keeps."""
        with warnings.catch_warnings(action="ignore"):  # they are issued once, for the whole table
            return [self._select(selector, ~is_test) for is_test in self._folds]

    def score(self, masks: Sequence[np.ndarray], final: np.ndarray) -> CheckResult:
        """Score each fold's mask and the whole table's mask against all columns."""
        with_all = self._is_right([self._usable] * N_FOLDS)
        with_kept = self._is_right(masks)
        with_final = self._is_right([final] * N_FOLDS)
        losses = with_all.astype(int) - with_kept
        weights = recall_weights(self._sample.classes)
        return CheckResult(
            all=float(with_all.mean()),
            kept=float(with_kept.mean()),
            standard_error=self._sample.standard_error((losses - losses.mean()) / len(losses)),
            final=float(with_final.mean()),
            rows=len(losses),
            times_kept=np.sum(masks, axis=0),
            stability=float(np.mean([_jaccard(*pair) for pair in combinations(masks, 2)])),
            recall_all=float(weights @ with_all),
            recall_kept=float(weights @ with_kept),
            recall_standard_error=self._sample.standard_error(weights * losses),
        )

    def _select(self, selector: Any, is_train: np.ndarray) -> np.ndarray:
        classes = self._sample.classes[is_train]
        if np.ptp(classes) == 0:
            return np.zeros_like(self._usable)
        groups = self._sample.groups
        ids = RowIds() if groups is None else RowIds(groups=groups[is_train])
        return _fit_clone(selector, self._frame[is_train], classes, ids).get_support()

    def _is_right(self, masks: Sequence[np.ndarray]) -> np.ndarray:
        """Return whether each row is predicted correctly, out of fold, from its fold's columns."""
        is_right = np.zeros(len(self._frame), bool)
        for fold, (is_test, mask) in enumerate(zip(self._folds, masks, strict=True)):
            key = (fold, mask.tobytes())
            if key not in self._hits:
                self._hits[key] = self._sample.is_right(is_test, mask[self._usable], self._n_jobs)
            is_right[is_test] = self._hits[key]
        return is_right


def ids_of_file(data: FeatureTable) -> RowIds:
    """Return what identifies a file's rows. Its other ids were read as categories."""
    return RowIds(groups=data.group.numbers) if data.group else RowIds()


def _refuse_too_few_groups(sample: ForestSample) -> None:
    if sample.groups is None or sample.has_groups_for(N_FOLDS):
        return
    raise LithierError(
        f"The table has {count_testable(sample.classes, sample.groups)} group(s) to test, and the check's "
        f"{N_FOLDS} folds need one each. Groups with copies of one row count as one, and a group that shares "
        "no class with another only trains. Name a column with more values in --group (in Python, `groups`), "
        "or skip the check with --no-check."
    )


def _jaccard(one: np.ndarray, other: np.ndarray) -> float:
    either = np.count_nonzero(one | other)
    return np.count_nonzero(one & other) / either if either else 1.0


class Trial(NamedTuple):
    """One method's result on the whole table, and its check."""

    method: str
    selected: list[str]
    seconds: float  # to select, without the check
    checked: CheckResult


def make_selector(method: str, n_jobs: int, **settings: Any) -> ColumnSelector:
    """Create the registry's column selector of this name, with `n_jobs` if it takes that."""
    selector = of_kind(Kind.COLUMN_SELECTOR)[method].load()(**settings)
    if "n_jobs" in selector.get_params():
        selector.set_params(n_jobs=n_jobs)
    return selector


def all_selectors(n_jobs: int) -> dict[str, ColumnSelector]:
    """Return each column selector at its defaults, and `conditional` also with `smallest`, by name."""
    selectors = {method: make_selector(method, n_jobs) for method in of_kind(Kind.COLUMN_SELECTOR)}
    return selectors | {"conditional --smallest": make_selector("conditional", n_jobs, smallest=True)}


def compare_selectors(
    selectors: dict[str, ColumnSelector], data: FeatureTable, n_jobs: int
) -> Iterator[Trial]:
    """Yield each selector's trial on the same folds. Skip with a warning any that rejects the table."""
    folds = SelectionChecker.of_file(data, n_jobs)
    for method, selector in selectors.items():
        try:
            _refuse_if_slow(selector, data.frame, data.labels)
            masks = folds.select(selector)  # first, so that loading compiled code is not timed
            start = perf_counter()
            selector.fit_as_read(data.frame, data.labels, ids_of_file(data))
            seconds = perf_counter() - start
        except LithierError as error:
            warn(f"{method} is left out. {error}")
            continue
        selected = data.frame.columns[selector.ranking_[: selector.n_features_]].tolist()
        yield Trial(method, selected, seconds, folds.score(masks, selector.support_))


def _refuse_if_slow(selector: ColumnSelector, frame: pd.DataFrame, labels: np.ndarray) -> None:
    if not isinstance(selector, LogisticSelector):
        return
    columns = [
        column for column in typed_columns(frame) if not (column.is_unique_category() or column.is_constant())
    ]
    n_coefficients = count_coefficients(columns, len(set(labels)))
    if n_coefficients > _MAX_COEFFICIENTS:
        raise LithierError(
            f"It has {n_coefficients:,} coefficients here, and past {_MAX_COEFFICIENTS} it is too slow to "
            "compare. --method runs it alone."
        )
