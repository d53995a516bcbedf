"""Make any scikit-learn estimator ready for a cell, and give it its input in a form that it takes."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils import get_tags

from lithier.config import imported
from lithier.config.choice import Choice
from lithier.errors import LithierError

MAX_DENSE_VALUES = 200_000_000


def prepared(choice: Choice, axis: str, seed: int) -> Any:
    """A new estimator, with the cell's seed as every `random_state` that the config leaves unset.

    lithier's own estimators get one thread, since the cells already run side by side.
    """
    estimator = choice.build(axis)
    for key, value in estimator.get_params().items() if hasattr(estimator, "get_params") else ():
        is_unset = choice.parameters.get(key) is None
        if key.endswith("random_state") and (value is None or (key == "random_state" and is_unset)):
            estimator.set_params(**{key: seed})
        is_ours = choice.name.startswith("lithier.") or not imported.is_import_path(choice.name)
        if key == "n_jobs" and is_unset and is_ours:
            estimator.set_params(n_jobs=1)
    return estimator


def dense_if_needed(estimator: Any, matrix: Any) -> Any:
    """The matrix, made dense if it is sparse and the estimator takes no sparse one."""
    if not sparse.issparse(matrix) or not hasattr(estimator, "__sklearn_tags__"):
        return matrix
    return matrix if get_tags(estimator).input_tags.sparse else dense(matrix)


def dense(matrix: sparse.csr_matrix) -> np.ndarray:
    """The matrix as an array, within the limit."""
    if (size := matrix.shape[0] * matrix.shape[1]) > MAX_DENSE_VALUES:
        raise LithierError(
            f"A dense matrix of {size:,} values is past the limit of {MAX_DENSE_VALUES:,}. Keep fewer terms."
        )
    return matrix.toarray()


def columns_passed_on(transformer: Any, X: np.ndarray, transformed: Any) -> np.ndarray | None:
    """Which columns of X a fitted transformer keeps, or None if it makes new ones.

    Selectors such as ReliefF and Boruta have no `get_support`. So the transformer is given rows in which
    each column holds its own number, and what comes out is checked against what it made of X.
    """
    try:
        numbers = np.asarray(transformer.transform(np.tile(np.arange(X.shape[1], dtype=float), (2, 1))))[0]
    except (ValueError, IndexError):  # it takes no such rows, or gives no array
        return None
    if not np.isin(numbers, np.arange(X.shape[1])).all():
        return None
    columns = numbers.astype(int)
    return columns if np.array_equal(X[:, columns], transformed) else None
