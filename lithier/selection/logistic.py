"""The significance of each feature in a logistic regression (Yacob et al. 2012, Table VI)."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse
from scipy.optimize import linprog
from scipy.special import chdtrc, xlogy
from sklearn.linear_model import LogisticRegression
from tqdm import tqdm

from lithier.errors import LithierError
from lithier.registry import Share
from lithier.selection.columns import Column, ColumnSelector, Ranking

_MAX_COEFFICIENTS = 1500  # there is one fit per column, and each step of a fit is cubic in this
_NO_PENALTY = 1e8  # finite, so that the fit converges even if classes are separable


class LogisticSelector(ColumnSelector):
    """Keep the features whose removal from a binary or multinomial logistic regression is significant.

    The test is the likelihood ratio, since Wald's fails if classes are separable. Numeric columns are not
    binned, and their missing values are replaced by the median. A categorical column's indicators are tested
    together. A model with more than 1,500 coefficients raises an error.

    Attributes
    ----------
    scores_ : one minus each feature's p-value.
    separated_ : whether the features separate some classes perfectly, which makes the p-values doubtful.
    """

    score_name = "1 - p"

    def __init__(self, categorical: Any = None, alpha: Share = 0.05, numeric: Any = None) -> None:
        self.categorical = categorical
        self.alpha = alpha
        self.numeric = numeric

    def _select(self, columns: Sequence[Column], classes: np.ndarray, groups: np.ndarray | None) -> Ranking:
        self.separated_ = False
        filled = [_impute_median(column) for column in columns]
        varies = np.array([not column.is_constant() for column in filled], bool)
        usable = np.flatnonzero(varies)
        rest = np.flatnonzero(~varies)
        ranking = Ranking.of_nothing()
        if usable.size:
            ranking = self._test([filled[j] for j in usable], classes)
        return ranking.among(usable, rest)

    def _test(self, columns: Sequence[Column], classes: np.ndarray) -> Ranking:
        _refuse_too_many_coefficients(columns, classes.max() + 1)
        widths = _widths(columns)
        design = np.hstack([_design_columns(column) for column in columns])
        source_columns = np.repeat(np.arange(len(columns)), widths)
        with tqdm(desc="regressions", total=len(columns) + 2, delay=1, leave=False, disable=None) as progress:
            likelihoods = []
            for left_out in None, *range(len(columns)):
                likelihoods.append(_log_likelihood(design[:, source_columns != left_out], classes))
                progress.update()
            self.separated_ = _separates(design, classes)
        losses = likelihoods[0] - np.array(likelihoods[1:])
        p = chdtrc(widths * classes.max(), 2 * losses.round(3).clip(0))
        return Ranking(np.argsort(p, kind="stable"), 1 - p, np.count_nonzero(p < self.alpha))


def _impute_median(column: Column) -> Column:
    if column.is_category:
        return column
    return column._replace(values=np.nan_to_num(column.values, nan=np.nanmedian(column.values)))


def count_coefficients(columns: Sequence[Column], n_classes: int) -> int:
    """Return the number of coefficients of the full model, without its intercepts."""
    return int(_widths(columns).sum() * (n_classes - 1))


def _widths(columns: Sequence[Column]) -> np.ndarray:
    return np.array([column.values.max() if column.is_category else 1 for column in columns], int)


def _refuse_too_many_coefficients(columns: Sequence[Column], n_classes: int) -> None:
    n_coefficients = count_coefficients(columns, n_classes)
    widths = _widths(columns)
    if n_coefficients > _MAX_COEFFICIENTS:
        widest = columns[int(widths.argmax())]
        cause = f"{len(columns):,} columns and {n_classes:,} classes"
        if widest.is_category and widths.max() > widths.sum() / 2:
            cause += f", with {widths.max() + 1:,} categories in {widest.name!r},"
        raise LithierError(
            f"A logistic regression on {cause} has {n_coefficients:,} coefficients, past the limit of "
            f"{_MAX_COEFFICIENTS:,}. The method 'conditional' takes such tables."
        )


def _design_columns(column: Column) -> np.ndarray:
    """Return a standardised number, or an indicator for each category except the first."""
    values = column.values
    if column.is_category:
        return (values[:, None] == np.unique(values)[1:]).astype(float)
    return ((values - values.mean()) / values.std())[:, None]


def _log_likelihood(design: np.ndarray, classes: np.ndarray) -> float:
    if not design.size:
        return xlogy(np.bincount(classes), np.bincount(classes) / len(classes)).sum()
    with warnings.catch_warnings(action="ignore"):  # separation is reported elsewhere
        model = LogisticRegression(C=_NO_PENALTY, solver="newton-cholesky", tol=1e-8).fit(design, classes)
    return np.log(model.predict_proba(design)[np.arange(len(classes)), classes].clip(1e-300)).sum()


def _separates(design: np.ndarray, classes: np.ndarray) -> bool:
    """Return whether some weights favour no row's wrong class, and favour some row's true class."""
    design = np.column_stack([design, np.ones(len(design))])
    n_classes = classes.max() + 1
    identity = np.eye(n_classes)
    margins = sparse.vstack(
        [
            sparse.kron(sparse.coo_array(identity[[true]] - identity[[wrong]]), design[classes == true])
            for true in range(n_classes)
            for wrong in range(n_classes)
            if wrong != true
        ]
    )
    best = linprog(-np.ravel(margins.sum(axis=0)), -margins, np.zeros(margins.shape[0]), bounds=(-1, 1))
    return bool(best.success and best.fun < -1e-6)
