"""Give an estimator sparse rows or dense ones, as it needs.

scikit-learn's tag `input_tags.sparse` is false unless a class sets it, and few classes outside scikit-learn
do. So an estimator that declares no tags is tried on sparse rows first, be it a classifier, a weighting or
a selector.
"""

from collections.abc import Callable
from copy import deepcopy
from functools import partial
from typing import Any, NoReturn, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.utils import get_tags

from lithier.compiled.sparse import to_dense
from lithier.errors import LithierError

_PACKAGES_WITH_TAGS = ("sklearn", "lithier")
_METHODS_OF_ROWS = ("predict", "predict_proba", "decision_function", "transform")


def sparse_first(estimator: Any) -> Any:
    """Return the estimator, inside a `SparseFirst` unless its tags say what it takes."""
    if not hasattr(estimator, "fit") or _is_tagged_sparse(estimator):
        return estimator
    # The tags of a pipeline or an ensemble come from those of its parts.
    parts = [estimator, *(part for part in estimator.get_params().values() if hasattr(part, "fit"))]
    if all(_declares_tags(part) for part in parts):
        return estimator
    return SparseFirst(estimator)


def densify_if_needed(estimator: Any, matrix: Any) -> Any:
    """Return the matrix, converted to dense if the estimator's tags say that it takes no sparse input."""
    if not sparse.issparse(matrix) or isinstance(estimator, SparseFirst) or _is_tagged_sparse(estimator):
        return matrix
    why = f"{type(estimator).__name__} needs dense rows, since its tag `input_tags.sparse` is false."
    return _to_dense(matrix, why)


class _NotANumber:
    """Sparse rows with their methods, which `np.log1p` calls, and without their operators."""

    def __init__(self, rows: sparse.csr_matrix) -> None:
        self._rows = rows

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self._rows, name)

    def _refuse(self, *operands: Any) -> NoReturn:
        raise TypeError("a sparse matrix is not an array")

    __mul__ = __rmul__ = __truediv__ = __float__ = _refuse


class _StrictRows(sparse.csr_matrix):
    """Sparse rows that `np.dot` refuses. It would take them for a number, and copy them per weight."""

    def __array__(self, *args: Any, **kwargs: Any) -> np.ndarray:
        return np.array(_NotANumber(self), dtype=object)


class SparseFirst(BaseEstimator):
    """Fit and apply an estimator on sparse rows. Once it fails on them, fit it afresh on dense ones."""

    def __init__(self, estimator: Any) -> None:
        self.estimator = estimator

    def fit(self, X: Any, y: Any) -> Self:
        """Fit a copy of the estimator."""
        self._fit("fit", X, y)
        return self

    def fit_transform(self, X: Any, y: Any) -> Any:
        """Fit a copy of the estimator, and return its output for the training rows."""
        return self._fit("fit_transform", X, y)

    def __getattr__(self, name: str) -> Any:
        """Offer what the estimator offers, so that `hasattr` gives its answers."""
        if name.startswith("_") or name in ("estimator", "fitted_"):
            raise AttributeError(name)
        found = getattr(getattr(self, "fitted_", self.estimator), name)
        if name in _METHODS_OF_ROWS:
            return partial(self._apply, name)
        return found

    def _fit(self, method: str, X: Any, y: Any) -> Any:
        self._fit_method = method
        self._training_rows = X
        self._training_labels = y
        self._failure = ""  # how it failed on sparse rows
        self._working: set[str] = set()  # the methods that have taken sparse rows
        return self._attempt(method, self._fit_afresh, X)

    def _fit_afresh(self, X: Any) -> Any:
        self.fitted_ = deepcopy(self.estimator)  # a failed attempt may have changed its state
        return getattr(self.fitted_, self._fit_method)(X, self._training_labels)

    def _apply(self, method: str, X: Any) -> Any:
        return self._attempt(method, lambda rows: getattr(self.fitted_, method)(rows), X)

    def _attempt(self, method: str, call: Callable[[Any], Any], X: Any) -> Any:
        if not sparse.issparse(X):
            return call(X)
        if self._failure:
            return call(self._dense(X))
        try:
            return self._call_sparse(method, call, X)
        except Exception as error:
            self._failure = _describe(error)
        return self._retry_dense(method, call, X)

    def _call_sparse(self, method: str, call: Callable[[Any], Any], X: Any) -> Any:
        # Other cells share the rows, so a first call gets a copy. Later ones, which are timed, do not.
        rows = X if method in self._working else _StrictRows(X, copy=True)
        result = call(rows)
        self._working.add(method)
        if isinstance(result, _StrictRows):
            result = sparse.csr_matrix(result)
        return _with_checked_shape(method, result, X.shape[0])

    def _retry_dense(self, method: str, call: Callable[[Any], Any], X: Any) -> Any:
        refit = method in _METHODS_OF_ROWS
        dense = self._dense(X)
        training = self._dense(self._training_rows) if refit else None
        try:
            if refit:  # what it stored while fitting may be sparse too
                self._fit_afresh(training)
            return call(dense)
        except Exception as error:
            if _describe(error) == self._failure:
                raise
            raise LithierError(f"{self._why_dense()}, and on dense ones ({_describe(error)}).") from error

    def _dense(self, X: Any) -> np.ndarray:
        if not sparse.issparse(X):
            return X
        advice = (
            "Or make it take SciPy's sparse matrices; with the tag `input_tags.sparse`, it gets no others."
        )
        return _to_dense(X, f"{self._why_dense()}, so it needs dense ones.", advice)

    def _why_dense(self) -> str:
        return f"{type(self.estimator).__name__} fails on sparse rows ({self._failure})"


def _with_checked_shape(method: str, result: Any, n_rows: int) -> Any:
    """Raise an error for a misshapen result, as code for arrays gives where `*` is a matrix product."""
    if method == "predict" or method.endswith("transform"):
        shape = np.shape(result)
        if shape[:1] != (n_rows,) or (method != "predict" and len(shape) != 2):
            raise ValueError(f"`{method}` gives the shape {shape} for {n_rows} rows")
    return result


def _is_tagged_sparse(estimator: Any) -> bool:
    try:
        return get_tags(estimator).input_tags.sparse
    except AttributeError:  # it, or a part of it, does not derive from `BaseEstimator`
        return False


def _declares_tags(estimator: Any) -> bool:
    """Return whether the tags are the author's word, and not the defaults of scikit-learn's base classes."""
    classes = type(estimator).__mro__
    outside = [cls for cls in classes if cls.__module__.partition(".")[0] not in _PACKAGES_WITH_TAGS]
    return classes[0] not in outside or any("__sklearn_tags__" in vars(cls) for cls in outside)


def _to_dense(matrix: Any, why: str, advice: str = "") -> np.ndarray:
    try:
        return to_dense(matrix)
    except LithierError as error:
        raise LithierError(f"{why} {error} {advice}".strip()) from error


def _describe(error: Exception) -> str:
    return f"{type(error).__name__}: {error}"
