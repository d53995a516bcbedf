"""2-means on sparse rows: plain for documents, balanced and spherical for classes."""

import numpy as np

from lithier.compiled import kernel
from lithier.compiled.rows import Rows

_MAX_ROUNDS = 100
_MAX_BALANCED_ROUNDS = 19  # a few rows can swap sides for ever


def two_means(rows: Rows, random: np.random.Generator) -> np.ndarray:
    """Lloyd's algorithm from a k-means++ start; True for the rows of the second cluster."""
    n_rows = len(rows.starts) - 1
    squares = _project(rows._replace(values=rows.values**2), np.ones(rows.n_columns, np.float32))
    first = _dense_row(rows, int(random.integers(n_rows)))
    distances = squares.astype(float) - 2 * _project(rows, first.astype(np.float32)) + _square(first)
    distances[distances <= 1e-5 * squares] = 0  # rounding error, between identical rows
    in_second, sums = np.zeros(n_rows, bool), _all_in_first(rows)
    if not distances.any():
        return in_second
    second = _dense_row(rows, int(random.choice(n_rows, p=distances / distances.sum())))
    for _ in range(_MAX_ROUNDS):
        midpoint = (_square(second) - _square(first)) / 2
        moved = _move(rows, in_second, _project(rows, (second - first).astype(np.float32)) > midpoint, sums)
        n_second = np.count_nonzero(in_second)
        if not moved or n_second in (0, n_rows):
            break
        first, second = sums[0] / (n_rows - n_second), sums[1] / n_second
    return in_second


@kernel
def balanced_two_means(rows: Rows, start: np.ndarray) -> np.ndarray:
    """Two halves of rows of unit length, each as close in angle to its own centre as can be found.

    `start` and the result are True for the second half. The whole loop is one kernel, so that threads which
    halve different groups do not queue for the GIL between rounds.
    """
    n_rows = len(start)
    in_second, wanted, sums = np.zeros(n_rows, np.bool_), np.empty(n_rows, np.bool_), _all_in_first(rows)
    _move(rows, in_second, start, sums)
    for _ in range(_MAX_BALANCED_ROUNDS):
        for rank, row in enumerate(np.argsort(_leanings(rows, in_second, sums), kind="mergesort")):
            wanted[row] = rank >= n_rows // 2
        if not _move(rows, in_second, wanted, sums):
            break
    return in_second


def _dense_row(rows: Rows, row: int) -> np.ndarray:
    span = slice(rows.starts[row], rows.starts[row + 1])
    return np.bincount(rows.columns[span], rows.values[span], rows.n_columns)


@kernel(fastmath=True)
def _square(vector: np.ndarray) -> float:
    """The squared length. Not by `@`: BLAS sums in an order that depends on its number of threads."""
    total = 0.0
    for i in range(len(vector)):
        total += vector[i] * vector[i]
    return total


@kernel(fastmath=True)
def _project(rows: Rows, direction: np.ndarray) -> np.ndarray:
    """Each row's product with a dense float32 vector."""
    projections = np.empty(len(rows.starts) - 1, np.float32)
    for row in range(len(projections)):
        total = np.float32(0)
        for at in range(rows.starts[row], rows.starts[row + 1]):
            total += rows.values[at] * direction[rows.columns[at]]
        projections[row] = total
    return projections


@kernel(fastmath=True)
def _leanings(rows: Rows, second: np.ndarray, sums: np.ndarray) -> np.ndarray:
    """How much closer in angle each row, of unit length, is to the second centre than to the first.

    A row's own share of its centre is left out. Its rare terms would otherwise hold it where it started.
    """
    scales = 1 / (np.sqrt(_square(sums[0])) + 1e-12), 1 / (np.sqrt(_square(sums[1])) + 1e-12)
    direction = np.empty(rows.n_columns, np.float32)
    for column in range(len(direction)):
        direction[column] = sums[1, column] * scales[1] - sums[0, column] * scales[0]
    leanings = _project(rows, direction)
    for row in range(len(second)):
        leanings[row] -= scales[1] if second[row] else -scales[0]
    return leanings


@kernel
def _all_in_first(rows: Rows) -> np.ndarray:
    """The two clusters' sums, as dense rows, while the second is empty."""
    sums = np.zeros((2, rows.n_columns))
    for at in range(len(rows.values)):
        sums[0, rows.columns[at]] += rows.values[at]
    return sums


@kernel
def _move(rows: Rows, in_second: np.ndarray, wanted: np.ndarray, sums: np.ndarray) -> int:
    """Put each row in the cluster wanted, keeping `in_second` and `sums` up to date. Says how many moved."""
    moved = 0
    for row in range(len(wanted)):
        if in_second[row] != wanted[row]:
            moved += 1
            for at in range(rows.starts[row], rows.starts[row + 1]):
                sums[int(in_second[row]), rows.columns[at]] -= rows.values[at]
                sums[int(wanted[row]), rows.columns[at]] += rows.values[at]
            in_second[row] = wanted[row]
    return moved
