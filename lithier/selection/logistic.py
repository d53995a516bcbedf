"""The significance of each feature in a logistic regression (Yacob et al. 2012, Table VI)."""

import warnings
from typing import Any

import numpy as np
from scipy import sparse
from scipy.optimize import linprog
from scipy.special import chdtrc, xlogy
from sklearn.linear_model import LogisticRegression

from lithier.parameters import Share
from lithier.selection.columns import ColumnSelector, Ranking

_NO_PENALTY = 1e8  # finite, so that the fit ends where classes separate


class LogisticSelector(ColumnSelector):
    """Keep the features whose removal from a binary or multinomial logistic regression is significant.

    The test is the likelihood ratio, since Wald's fails where classes separate. Numeric columns are not
    binned, and their missing values take the median. A categorical column's indicators are tested together.

    Attributes
    ----------
    scores_ : one minus each feature's p-value.
    separated_ : whether the features separate some classes perfectly, which makes the p-values doubtful.
    """

    score_name = "1 - p"

    def __init__(self, categorical: Any = None, alpha: Share = 0.05) -> None:
        self.categorical = categorical
        self.alpha = alpha

    def _numeric(self, values: np.ndarray, classes: np.ndarray) -> np.ndarray:
        known = values[~np.isnan(values)]
        return np.nan_to_num(values, nan=np.median(known) if known.size else 0)

    def _choose(self, columns: np.ndarray, classes: np.ndarray, categorical: np.ndarray) -> Ranking:
        self.separated_ = False
        if not columns.size:
            return super()._choose(columns, classes, categorical)
        blocks = [_block(*pair) for pair in zip(columns.T, categorical, strict=True)]
        owners = np.repeat(np.arange(len(blocks)), [block.shape[1] for block in blocks])
        design = np.hstack(blocks)
        full = _log_likelihood(design, classes)
        losses = np.array(
            [full - _log_likelihood(design[:, owners != i], classes) for i in range(len(blocks))]
        )
        p = chdtrc(np.bincount(owners) * classes.max(), 2 * losses.round(3).clip(0))
        self.separated_ = _separates(design, classes)
        return Ranking(np.argsort(p, kind="stable"), 1 - p, np.count_nonzero(p < self.alpha))


def _block(column: np.ndarray, is_category: bool) -> np.ndarray:
    if is_category:
        return (column[:, None] == np.unique(column)[1:]).astype(float)
    return ((column - column.mean()) / column.std())[:, None]


def _log_likelihood(design: np.ndarray, classes: np.ndarray) -> float:
    if not design.size:
        return xlogy(np.bincount(classes), np.bincount(classes) / len(classes)).sum()
    with warnings.catch_warnings(action="ignore"):  # of separation, which is reported by itself
        model = LogisticRegression(C=_NO_PENALTY, solver="newton-cholesky", tol=1e-8).fit(design, classes)
    return np.log(model.predict_proba(design)[np.arange(len(classes)), classes].clip(1e-300)).sum()


def _separates(design: np.ndarray, classes: np.ndarray) -> bool:
    """Whether some weights favour no row's rival class, and do favour some row's own."""
    design = np.column_stack([design, np.ones(len(design))])
    n_classes = classes.max() + 1
    margins = sparse.vstack(
        [
            sparse.kron(np.eye(n_classes)[[own]] - np.eye(n_classes)[[rival]], design[classes == own])
            for own in range(n_classes)
            for rival in range(n_classes)
            if rival != own
        ]
    )
    best = linprog(-np.ravel(margins.sum(axis=0)), -margins, np.zeros(margins.shape[0]), bounds=(-1, 1))
    return bool(best.success and best.fun < -1e-6)
