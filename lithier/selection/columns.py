"""What the selectors of table columns share: their input, and the form of their result."""

from numbers import Integral
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_is_fitted, column_or_1d, validate_data

from lithier.errors import LithierError, some, suggest, warn
from lithier.selection.mdl import mdl_cuts

_NUMERIC = ("integer", "floating", "mixed-integer-float", "decimal", "empty")
_FEWEST_ROWS_OF_AN_ID = 10


class Ranking(NamedTuple):
    """Columns best first, a score for each column, and how many of the first are kept."""

    order: np.ndarray
    scores: np.ndarray
    n_kept: int | np.integer


class ColumnSelector(SelectorMixin, BaseEstimator):
    """A selector for arrays and DataFrames with numeric, categorical and missing values.

    Numeric columns are cut into bins by MDL, and missing values form a bin. A column with one bin, or with
    another category in nearly every row, ranks last and is never kept. Ties go to the earlier column.

    Parameters
    ----------
    categorical : ``"all"``, or names, positions or a mask of the columns whose numbers stand for
        categories. A column that does not hold numbers is categorical anyway.

    Attributes
    ----------
    ranking_ : the columns' positions, best first.
    scores_ : a score for each column, in the columns' order.
    support_ : the mask of kept columns, which are the first `n_features_` of the ranking.
    """

    score_name = "score"  # what `scores_` measure, for the heading in `lithier select`

    def __init__(self, categorical: Any = None) -> None:
        self.categorical = categorical

    def fit(self, X: Any, y: Any) -> Self:
        frame, classes = self._validate(X, y)
        categorical = self._categorical_mask(frame)
        columns = [
            self._prepare(name, column, classes, is_category)
            for (name, column), is_category in zip(frame.items(), categorical, strict=True)
        ]
        varies = np.array([np.ptp(column) > 0 for column in columns])
        usable, rest = np.flatnonzero(varies), np.flatnonzero(~varies)
        if not usable.size:
            warn(
                f"Every column ({some(frame.columns)}) has one bin, so none is kept. "
                "If their numbers stand for categories, say so: --categorical all, or categorical='all'."
            )
        ranking = self._choose(np.column_stack(columns)[:, usable], classes, categorical[usable])
        constant = (frame.iloc[:, rest].nunique(dropna=False) <= 1).to_numpy()
        self.ranking_ = np.concatenate([usable[ranking.order], rest[~constant], rest[constant]])
        if usable.size and not categorical[self.ranking_[0]]:
            _warn_of_an_id(frame.iloc[:, self.ranking_[0]])
        self.scores_ = np.zeros(len(columns))
        self.scores_[usable] = ranking.scores
        self.n_features_ = int(ranking.n_kept)
        self.support_ = np.isin(np.arange(len(columns)), self.ranking_[: self.n_features_])
        return self

    def outline(self) -> dict[str, Any]:
        """What a figure of the result needs, as JSON."""
        names = getattr(self, "feature_names_in_", np.arange(1, self.n_features_in_ + 1))
        return {"ranking": names[self.ranking_].tolist(), "n_kept": self.n_features_}

    def _choose(self, columns: np.ndarray, classes: np.ndarray, categorical: np.ndarray) -> Ranking:
        return self._rank(columns, classes) if columns.size else Ranking(np.zeros(0, int), np.zeros(0), 0)

    def _rank(self, bins: np.ndarray, classes: np.ndarray) -> Ranking:
        raise NotImplementedError

    def _prepare(self, name: Any, column: pd.Series, classes: np.ndarray, is_category: bool) -> np.ndarray:
        if not is_category:
            values = column.to_numpy(float, na_value=np.nan)
            return self._numeric(np.where(np.isfinite(values), values, np.nan), classes)
        codes, categories = pd.factorize(column.astype(str).where(column.notna()), use_na_sentinel=False)
        if len(categories) == len(codes) > 3 or len(categories) >= max(
            _FEWEST_ROWS_OF_AN_ID, 0.9 * len(codes)
        ):
            warn(f"The column {name!r} differs in nearly every row, as an id does. It ranks last.")
            return np.zeros_like(codes)
        return codes

    def _numeric(self, values: np.ndarray, classes: np.ndarray) -> np.ndarray:
        cuts = mdl_cuts(values, classes)
        return np.where(np.isnan(values), len(cuts) + 1, np.searchsorted(cuts, values))

    def _validate(self, X: Any, y: Any) -> tuple[pd.DataFrame, np.ndarray]:
        if not isinstance(X, pd.DataFrame):
            has_words = isinstance(X, list) and np.asarray(X).dtype.kind == "U"
            X = check_array(X, dtype=object if has_words else None, ensure_all_finite=False, estimator=self)
        validate_data(self, X, y, skip_check_array=True)
        y = column_or_1d(y, warn=True)
        if len(y) != len(X) or not X.size or pd.isna(y).any():
            raise LithierError(f"X has the shape {X.shape}, and y must have a class for each of its rows.")
        check_classification_targets(y)
        classes, names = pd.factorize(y, sort=True)
        if len(names) < 2:
            raise LithierError(f"There is only one class, {some(names)}; selection needs at least two.")
        return pd.DataFrame(X), classes

    def _categorical_mask(self, frame: pd.DataFrame) -> np.ndarray:
        mask = np.array([infer_dtype(column) not in _NUMERIC for _, column in frame.items()])
        named = [] if self.categorical is None else self.categorical
        if isinstance(named, str):
            named = range(len(mask)) if named == "all" else [named]
        elif np.asarray(named).dtype == bool:
            named = np.flatnonzero(named)
        for column in named:
            if isinstance(column, Integral) and -len(mask) <= int(column) < len(mask):
                mask[int(column)] = True
            elif column in frame.columns:
                mask |= frame.columns == column
            else:
                raise LithierError(f"There is no column {column!r}. {suggest(str(column), map(str, frame))}")
        return mask

    def _get_support_mask(self) -> np.ndarray:
        check_is_fitted(self)
        return self.support_

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.target_tags.required = True
        return tags


def _warn_of_an_id(best: pd.Series) -> None:
    if len(best) >= _FEWEST_ROWS_OF_AN_ID and best.is_unique and not (best.astype(float) % 1).any():
        warn(
            f"The best column, {best.name!r}, is another whole number in every row. If it is an id, drop it."
        )


def best_first(scores: np.ndarray) -> np.ndarray:
    return np.argsort(-scores, kind="stable")
