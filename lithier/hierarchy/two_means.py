"""Split sparse rows into two clusters: by Lloyd's 2-means, or into equal halves by their angles."""

import numpy as np

from lithier.compiled import kernel
from lithier.compiled.sparse import CsrArrays, column_totals, squared_norms

_MAX_ROUNDS = 100
_MAX_BALANCED_ROUNDS = 19


def two_means(rows: CsrArrays, random: np.random.Generator) -> np.ndarray:
    """Run Lloyd's 2-means from a k-means++ start, and return a mask of the second cluster."""
    n_rows = len(rows.starts) - 1
    squares = squared_norms(rows)
    first = _dense_row(rows, int(random.integers(n_rows)))
    distances = squares - 2 * _project(rows, first) + _squared_norm(first)
    distances[distances <= 1e-5 * squares] = 0  # rounding error, between identical rows
    in_second = np.zeros(n_rows, bool)
    sums = _initial_sums(rows)
    if not distances.any():
        return in_second
    second = _dense_row(rows, int(random.choice(n_rows, p=distances / distances.sum())))
    for _ in range(_MAX_ROUNDS):
        midpoint = (_squared_norm(second) - _squared_norm(first)) / 2
        is_nearer_second = _project(rows, second - first) > midpoint
        moved = _reassign(rows, in_second, is_nearer_second, sums)
        n_second = np.count_nonzero(in_second)
        if not moved or n_second in (0, n_rows):
            break
        first = sums[0] / (n_rows - n_second)
        second = sums[1] / n_second
    return in_second


def balanced_two_means(rows: CsrArrays, start: np.ndarray) -> np.ndarray:
    """Split unit-length rows into two equal halves, each as close in angle to its centre as can be found.

    `start` and the result are masks of the second half.
    """
    n_rows = len(start)
    in_second = np.zeros(n_rows, bool)
    wanted = np.empty(n_rows, bool)
    sums = _initial_sums(rows)
    is_late = np.arange(n_rows) >= n_rows // 2
    direction = np.empty(rows.n_columns, np.float32)
    _reassign(rows, in_second, start, sums)
    seen = {start.tobytes()}
    for _ in range(_MAX_BALANCED_ROUNDS):
        scales = _fill_direction(sums, direction)
        leanings = _project(rows, direction)
        # A row's contribution to its own centre is left out, or its rare terms would keep it where it is.
        leanings -= np.where(in_second, scales[1], -scales[0])
        wanted[np.argsort(leanings, kind="stable")] = is_late
        if wanted.tobytes() in seen:  # nothing moves, or a few rows would swap sides for ever
            break
        seen.add(wanted.tobytes())
        _reassign(rows, in_second, wanted, sums)
    return in_second


@kernel(fastmath=True)
def _fill_direction(sums: np.ndarray, direction: np.ndarray) -> tuple[float, float]:
    """Write the second unit-length centre minus the first. Return the factors that gave them that length."""
    first = second = 1e-24
    for column in range(len(direction)):
        first, second = first + sums[0, column] * sums[0, column], second + sums[1, column] * sums[1, column]
    first, second = 1 / np.sqrt(first), 1 / np.sqrt(second)
    for column in range(len(direction)):
        direction[column] = sums[1, column] * second - sums[0, column] * first
    return first, second


def _dense_row(rows: CsrArrays, row: int) -> np.ndarray:
    span = slice(rows.starts[row], rows.starts[row + 1])
    return np.bincount(rows.columns[span], rows.values[span], rows.n_columns)


def _squared_norm(vector: np.ndarray) -> float:
    """Return the squared norm. `@` is avoided, because BLAS's order of summation depends on its threads."""
    return np.einsum("i,i", vector, vector)


def _initial_sums(rows: CsrArrays) -> np.ndarray:
    """Return the two clusters' sums, as dense rows, while the second is empty."""
    sums = np.zeros((2, rows.n_columns))
    sums[0] = column_totals(rows)[1]
    return sums


def _project(rows: CsrArrays, direction: np.ndarray) -> np.ndarray:
    """Return each row's product with a dense vector."""
    projections = np.empty(len(rows.starts) - 1, np.float32)
    _fill_projections(rows, direction.astype(np.float32, copy=False), projections)
    return projections


@kernel(fastmath=True)
def _fill_projections(rows: CsrArrays, direction: np.ndarray, projections: np.ndarray) -> None:
    for row in range(len(projections)):
        total = np.float32(0)
        for entry in range(rows.starts[row], rows.starts[row + 1]):
            total += rows.values[entry] * direction[rows.columns[entry]]
        projections[row] = total


@kernel
def _reassign(rows: CsrArrays, in_second: np.ndarray, wanted: np.ndarray, sums: np.ndarray) -> int:
    """Move each row to its `wanted` cluster, updating `in_second` and `sums`. Return how many moved."""
    moved = 0
    for row in range(len(wanted)):
        if in_second[row] != wanted[row]:
            moved += 1
            for entry in range(rows.starts[row], rows.starts[row + 1]):
                sums[int(in_second[row]), rows.columns[entry]] -= rows.values[entry]
                sums[int(wanted[row]), rows.columns[entry]] += rows.values[entry]
            in_second[row] = wanted[row]
    return moved
