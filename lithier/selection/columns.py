"""The base class of column selectors, with their input (typed columns) and their result (a ranking)."""

from collections.abc import Sequence
from numbers import Integral
from typing import Any, NamedTuple, NotRequired, Self, TypedDict

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_is_fitted, column_or_1d, validate_data

from lithier.errors import LithierError, quoted_list, suggest, warn
from lithier.formats.ids import MIN_ROWS_FOR_ID, NEARLY_ALL, GroupColumn, find_group, is_numeric_id
from lithier.formats.labels import CLASSES_ONLY_ADVICE
from lithier.selection.bins import binned, mdl_cuts
from lithier.selection.frames import as_pandas

_NUMERIC = ("integer", "floating", "mixed-integer-float", "decimal", "empty")
_WHY_IDS = "as an id. If it holds only numbers, and they are a measure, name it in --numeric, or in `numeric`"


class Column(NamedTuple):
    """A typed column. `values` are floats with NaN for missing, or category codes with one for missing."""

    name: Any
    values: np.ndarray
    is_category: bool

    @staticmethod
    def of(name: Any, cells: pd.Series, is_category: bool) -> "Column":
        """Convert a frame's column. Infinity counts as missing."""
        if is_category:
            return Column(name, _category_codes(cells), True)
        values = cells.to_numpy(float, na_value=np.nan)
        if np.isinf(values).any():
            values = np.where(np.isinf(values), np.nan, values)
        return Column(name, values, False)

    def is_constant(self) -> bool:
        """Return whether all rows have the same value, or all are missing."""
        if np.isnan(self.values[0]):
            return bool(np.isnan(self.values).all())
        return bool((self.values == self.values[0]).all())

    def is_unique_category(self) -> bool:
        """Return whether nearly every row has a category of its own, which makes the column an id."""
        if not self.is_category:
            return False
        sizes = np.bincount(self.values)
        n_rows = len(self.values)
        n_others = n_rows - sizes.max()  # the commonest may be a blank
        if len(sizes) < MIN_ROWS_FOR_ID:
            return len(sizes) == n_rows > 3
        return bool(n_others >= n_rows / 2 and len(sizes) - 1 >= NEARLY_ALL * n_others)


def _category_codes(cells: pd.Series) -> np.ndarray:
    """Number the cells in the order of their text, with missing ones last.

    Codes in order of appearance would leak the class in a table that is sorted by class.
    """
    if not isinstance(cells.dtype, pd.CategoricalDtype):
        cells = cells.astype(str).where(cells.notna()).astype("category")
    texts = np.array([str(category) for category in cells.array.categories.tolist()], object)
    _, place_of_category = np.unique(texts, return_inverse=True)
    places = np.append(place_of_category, len(texts))[cells.array.codes]  # a missing cell has the code -1
    is_used = np.bincount(places) > 0
    return (is_used.cumsum() - 1)[places]


class RowIds(NamedTuple):
    """What identifies a table's rows. Unique categories are always ids, and need not be listed."""

    columns: Sequence[int] = ()  # the positions of the columns that are ids
    groups: np.ndarray | None = None  # a number for each row, if rows come in groups

    def mask(self, columns: Sequence[Column]) -> np.ndarray:
        """Return the mask of all ids among the table's columns."""
        is_id = np.array([column.is_unique_category() for column in columns], bool)
        is_id[list(self.columns)] = True
        return is_id


class Ranking(NamedTuple):
    """Columns best first, a score for each column, and the number of top columns that are kept."""

    order: np.ndarray
    scores: np.ndarray
    n_kept: int | np.integer

    @staticmethod
    def of_nothing() -> "Ranking":
        """Return the ranking of no columns."""
        return Ranking(np.zeros(0, int), np.zeros(0), 0)

    def among(self, ranked: np.ndarray, others: np.ndarray) -> "Ranking":
        """Embed the ranking in a wider table, in which its columns are at `ranked`.

        The `others` are ranked last, with a score of 0.
        """
        scores = np.zeros(len(ranked) + len(others))
        scores[ranked] = self.scores
        return Ranking(np.concatenate([ranked[self.order], others]), scores, self.n_kept)


class RankingSummary(TypedDict):
    """The data for a figure of a selection. It is plain JSON, so that the runner can cache it."""

    ranking: list[str | int]  # the columns' names, or their numbers from 1
    n_kept: int
    numbers: NotRequired[list[int]]  # of the ranked columns, from 1; for MHCC, as are the rest
    information: NotRequired[list[float]]
    distances: NotRequired[list[float]]
    curve: NotRequired[list[float]]


class ColumnSelector(SelectorMixin, BaseEstimator):
    """A selector for arrays and frames of pandas or Polars, with numeric, categorical and missing values.

    Ids and constant columns are set aside first, with a warning, so they do not affect other columns. The
    other numeric columns are discretised by MDL, and missing values form a bin. A column with one bin is
    never kept. Ties go to the earlier column.

    A subclass implements `_rank`, which is given the bins, or `_select`, which is given the raw columns.

    Parameters
    ----------
    categorical : "all", list of str or int, mask or None, default=None
        The columns whose numbers stand for categories: ``"all"``, or their names, positions or mask. A column
        that is not numeric is always categorical.
    numeric : "all", list of str or int, mask or None, default=None
        The columns whose numbers are measures, though they may look like an id, named in the same ways.

    Attributes
    ----------
    ranking_ : ndarray of shape (n_features_in_,)
        The columns' positions, best first. Ids and then constants come last.
    scores_ : ndarray of shape (n_features_in_,)
        A score for each column, in the columns' order.
    support_ : ndarray of shape (n_features_in_,)
        The mask of kept columns, which are the first `n_features_` of the ranking.
    n_features_ : int
        The number of kept columns.
    ids_ : ndarray of int
        The positions of the columns that were set aside as ids.
    constants_ : ndarray of int
        The positions of the columns that were set aside as constant.
    n_features_in_ : int
        The number of columns seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names, if `X` was a data frame whose column names are all strings.
    """

    categorical: Any = None
    numeric: Any = None
    score_name = "score"  # what `scores_` measure, for the heading in `lithier select`

    def __init__(self, categorical: Any = None, numeric: Any = None) -> None:
        self.categorical = categorical
        self.numeric = numeric

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Rank the columns of `X` by their information about the classes `y`, and choose how many to keep.

        Parameters
        ----------
        X : array-like or data frame of shape (n_samples, n_features)
            The table, with numbers, categories and missing values.
        y : array-like of shape (n_samples,)
            The class of each row.
        groups : array-like of shape (n_samples,), str or None, default=None
            A value for each row, such as its patient, or the name of the column of `X` that has one; ``""``
            says that there is none. By default it is a repeated id, such as `patient_id`, unless
            `categorical` or `numeric` names that. The selectors that test and cross-validate do not take the
            rows of one group for independent.
        """
        frame, classes = self._validate(X, y)
        columns = typed_columns(frame, self.categorical, self.numeric)
        ids = infer_ids(frame, columns, classes, groups, self.categorical, self.numeric)
        return self._fit(columns, classes, ids)

    def fit_as_read(self, X: Any, y: Any, ids: RowIds) -> Self:
        """Fit to a table whose ids are settled, so that no part of its rows is judged differently.

        Parameters
        ----------
        X : array-like or data frame of shape (n_samples, n_features)
            The table, with numbers, categories and missing values.
        y : array-like of shape (n_samples,)
            The class of each row.
        ids : RowIds
            The positions of the columns that are ids, and the group of each row if rows come in groups.
        """
        frame, classes = self._validate(X, y)
        return self._fit(typed_columns(frame, self.categorical, self.numeric), classes, ids)

    def _fit(self, columns: Sequence[Column], classes: np.ndarray, ids: RowIds) -> Self:
        is_id = ids.mask(columns)
        self.ids_ = np.flatnonzero(is_id)
        self.constants_ = np.flatnonzero(~is_id & [column.is_constant() for column in columns])
        _warn_of_columns_set_aside(columns, self.ids_, _WHY_IDS)
        _warn_of_columns_set_aside(columns, self.constants_, "with the same value in every row")
        set_aside = np.concatenate([self.ids_, self.constants_])
        self._candidates = np.setdiff1d(np.arange(len(columns)), set_aside)
        ranking = self._select([columns[i] for i in self._candidates], classes, ids.groups)
        self.ranking_, self.scores_, n_kept = ranking.among(self._candidates, set_aside)
        self.n_features_ = int(n_kept)
        self.support_ = np.isin(np.arange(len(columns)), self.ranking_[: self.n_features_])
        return self

    def transform(self, X: Any) -> Any:
        """Return the kept columns of `X`, as an array, or as the frame that `set_output` asks for.

        Parameters
        ----------
        X : array-like or data frame of shape (n_samples, n_features)
            A table with the columns that `fit` was given.
        """
        return super().transform(as_pandas(X))  # scikit-learn keeps the types of columns only for pandas

    def outline(self) -> RankingSummary:
        """Return the data for a figure of the result, as JSON."""
        names = getattr(self, "feature_names_in_", np.arange(1, self.n_features_in_ + 1))
        return {"ranking": names[self.ranking_].tolist(), "n_kept": self.n_features_}

    def _select(self, columns: Sequence[Column], classes: np.ndarray, groups: np.ndarray | None) -> Ranking:
        """Rank the columns that were not set aside. `classes` and `groups` are codes from 0."""
        bins = []
        for column in columns:
            if column.is_category:
                bins.append(column.values)
            else:
                bins.append(self._bin(column.values, classes))
        varies = np.array([np.ptp(codes) > 0 for codes in bins], bool)
        usable = np.flatnonzero(varies)
        rest = np.flatnonzero(~varies)
        if usable.size:
            ranking = self._rank(np.column_stack([bins[i] for i in usable]), classes)
            return ranking.among(usable, rest)
        if columns:
            warn(
                f"Every column ({quoted_list(column.name for column in columns)}) has one bin, so none is "
                "kept. If their numbers stand for categories, say so: --categorical all, or "
                "categorical='all'."
            )
        return Ranking.of_nothing().among(usable, rest)

    def _rank(self, bins: np.ndarray, classes: np.ndarray) -> Ranking:
        """Rank the columns of `bins`. Each contains codes from 0, with at least two distinct ones."""
        raise NotImplementedError

    def _bin(self, values: np.ndarray, classes: np.ndarray) -> np.ndarray:
        return binned(values, mdl_cuts(values, classes))

    def _validate(self, X: Any, y: Any) -> tuple[pd.DataFrame, np.ndarray]:
        X = as_pandas(X)
        if not isinstance(X, pd.DataFrame):
            has_words = isinstance(X, list) and np.asarray(X).dtype.kind == "U"
            dtype = object if has_words else None
            X = check_array(X, dtype=dtype, ensure_all_finite=False, estimator=self)
        validate_data(self, X, y, skip_check_array=True)
        y = column_or_1d(as_pandas(y), warn=True)
        if len(y) != len(X) or not X.size or pd.isna(y).any():
            raise LithierError(f"X has the shape {X.shape}, and y must have a class for each of its rows.")
        if not isinstance(X, pd.DataFrame):
            X = pd.DataFrame(np.asfortranarray(X), copy=False)  # makes each column contiguous
        return X, class_codes(y)

    def _get_support_mask(self) -> np.ndarray:
        check_is_fitted(self)
        return self.support_

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.string = True
        tags.target_tags.required = True
        return tags


def typed_columns(frame: pd.DataFrame, categorical: Any = None, numeric: Any = None) -> list[Column]:
    """Return the frame's columns as numbers or categories. The parameters are as in `ColumnSelector`."""
    declared = _mask_of(frame, categorical) & ~_mask_of(frame, numeric)
    return [
        Column.of(name, cells, is_declared or infer_dtype(cells) not in _NUMERIC)
        for (name, cells), is_declared in zip(frame.items(), declared, strict=True)
    ]


def infer_ids(
    frame: pd.DataFrame,
    columns: Sequence[Column],
    classes: np.ndarray,
    groups: Any,
    categorical: Any,
    numeric: Any,
) -> RowIds:
    """Settle the ids of a table from Python, as `read_features` does for a file. See `ColumnSelector.fit`."""
    is_measure = _mask_of(frame, numeric)
    is_id = np.zeros(len(columns), bool)
    for position, column in enumerate(columns):
        if not column.is_category and not is_measure[position]:
            is_id[position] = is_numeric_id(str(column.name), column.values, classes)
    if groups is None:
        is_feature = is_measure.copy()
        if not _is_all(categorical):
            is_feature |= _mask_of(frame, categorical)
        groups = find_group(frame, classes, frame.columns[is_feature])
        if groups is None:
            return RowIds(np.flatnonzero(is_id).tolist())
        warn(
            f"{groups!r} is a repeated id, so it groups the folds. If it is a feature, name it in "
            "`categorical`, or give groups=''."
        )
    if isinstance(groups, str):
        if not groups:
            return RowIds(np.flatnonzero(is_id).tolist())
        groups = frame.iloc[:, int(_mask_of(frame, [groups]).argmax())]
    if np.shape(groups) != (len(frame),):
        raise LithierError(
            f"`groups` must have a value for each of the {len(frame):,} rows, or name a column."
        )
    cells = pd.Series(as_pandas(groups), dtype=object)
    if isinstance(cells.name, str):
        is_id |= frame.columns == cells.name
    texts = cells.where(cells.notna(), "").astype(str).tolist()
    group = GroupColumn.of(str(cells.name), texts)
    return RowIds(np.flatnonzero(is_id).tolist(), group.numbers)


def best_first(scores: np.ndarray) -> np.ndarray:
    """Return the positions by descending score. Ties go to the earlier position."""
    return np.argsort(-scores, kind="stable")


def _is_all(named: Any) -> bool:
    return isinstance(named, str) and named == "all"


def _mask_of(frame: pd.DataFrame, named: Any) -> np.ndarray:
    """Return the mask of the columns that are given as "all", names, positions or a mask."""
    mask = np.full(frame.shape[1], _is_all(named))
    if named is None or _is_all(named):
        return mask
    if isinstance(named, str):
        named = [named]
    elif np.asarray(named).dtype == bool:
        named = np.flatnonzero(named)
    for column in named:
        if isinstance(column, Integral) and -len(mask) <= int(column) < len(mask):
            mask[int(column)] = True
        elif column in frame.columns:
            mask |= frame.columns == column
        else:
            names = [str(name) for name in frame]
            raise LithierError(f"There is no column {column!r}. {suggest(str(column), names)}")
    return mask


def _warn_of_columns_set_aside(columns: Sequence[Column], positions: np.ndarray, why: str) -> None:
    if len(positions):
        warn(f"Set aside: {quoted_list(columns[i].name for i in positions)}, {why}.")


def class_codes(y: np.ndarray) -> np.ndarray:
    """Return each row's class as a code from 0, in the sorted order of the classes."""
    if y.dtype.kind == "f" and np.isfinite(y).all() and (y % 1).any():
        raise LithierError(f"y is continuous. {CLASSES_ONLY_ADVICE}")
    check_classification_targets(y)
    codes, names = pd.factorize(y, sort=True)
    if len(names) < 2:
        raise LithierError(f"There is only one class, {quoted_list(names)}; selection needs at least two.")
    return codes
