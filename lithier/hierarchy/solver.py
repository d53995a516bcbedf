"""Linear SVMs by dual coordinate descent (Hsieh et al. 2008), sixteen at a time.

Each SVM minimises |w|^2 / 2 + C sum max(0, 1 - y w.x)^2, the bias being the weight of a constant
feature of 1, as in liblinear. The SVMs of a node share their rows, so one visit to a row serves them all.

That constant couples all rows: a step for one row moves every other row's margin, and the next steps undo it.
So unless it must be exact, the descent moves the bias by only a fraction of each step, and compensates
between passes. This proximal-point method has the same optimum, and approaches it in fewer passes.

On a table whose columns have very different scales, the descent would need millions of passes. There,
liblinear's primal solver takes over the same problem.
"""

from typing import Any, NamedTuple

import numpy as np

from lithier.compiled import inner, kernel
from lithier.compiled.intrinsics import (
    beyond,
    largest,
    load,
    lowest_one,
    maximum,
    prefetch,
    splat,
    store,
    zeros,
)
from lithier.compiled.sparse import ROWS_AHEAD, CsrArrays, as_matrix, prefetch_row, resize

# A row is set aside when it clears every margin by this much; a last pass over all rows checks that.
_CLEARANCE = 0.05
# Above this cost one pass converges too little for so small a share, so the bias's share rises towards 1.
_BIAS_SHARE = 0.1
_EASY_COST = 2.0


class SolverSettings(NamedTuple):
    """The SVM's cost C, and the solver's options."""

    cost: float
    tol: float  # stop after a pass over all rows whose steps are no larger than this, in margin units
    max_passes: int
    exact: bool  # take the published steps until the largest is within `tol`; else the mean within tol / 2
    primal_if_slow: bool = False  # hand over to the primal solver if the passes run out


def solve(
    rows: CsrArrays, label_sets: np.ndarray, signs: np.ndarray, settings: SolverSettings, seed: int
) -> np.ndarray:
    """Return the weights: one row per column of `rows`, the bias last, and one lane per SVM.

    `signs[label_sets[i]]` contains row i's labels: +1, -1, or 0 in a lane that does not train on it.
    """
    weights = zeros(rows.n_columns + 1)
    n_rows = len(label_sets)
    duals = zeros(n_rows)
    curvatures = np.empty(n_rows, np.float32)
    order = np.arange(n_rows)
    has_converged = _descend(rows, label_sets, signs, settings, seed, weights, duals, curvatures, order)
    if settings.primal_if_slow and not has_converged:
        _solve_primal(rows, signs[label_sets], settings.cost, weights)
    return weights


def _solve_primal(rows: CsrArrays, labels: np.ndarray, cost: float, weights: np.ndarray) -> None:
    """Write the weights of each lane that has both labels."""
    from sklearn.svm import LinearSVC  # slow to import, and text features never get here

    matrix = as_matrix(rows)
    for lane in np.flatnonzero((labels > 0).any(axis=0) & (labels < 0).any(axis=0)):
        used = labels[:, lane] != 0
        svm = LinearSVC(C=cost, dual=False).fit(matrix[used], labels[used, lane])
        weights[:, lane] = np.append(svm.coef_, svm.intercept_)


@kernel(fastmath=True)
def _descend(
    rows: CsrArrays,
    label_sets: np.ndarray,
    signs: np.ndarray,
    settings: SolverSettings,
    seed: int,
    weights: np.ndarray,
    duals: np.ndarray,
    curvatures: np.ndarray,
    order: np.ndarray,
) -> bool:
    """Visit the rows in random order, optimising each row's dual values with all others fixed.

    Returns whether the descent converged.
    """
    np.random.seed(seed)  # numba's generator is private to the thread
    starts, columns, values, bias = rows
    cost, tol, max_passes, exact, _ = settings
    bias_share = 1.0 if exact else min(1.0, _BIAS_SHARE * max(1.0, cost / _EASY_COST))
    n_rows = len(label_sets)
    ridge = 0.5 / cost
    for row in range(n_rows):
        square = np.float32(bias_share + ridge)
        for entry in range(starts[row], starts[row + 1]):
            square += values[entry] * values[entry]
        curvatures[row] = square
    zero, one = splat(0), splat(1)
    n_active = n_rows
    anchor = zero  # the bias as the last pass began
    for n_passes_done in range(max_passes):
        moved, anchor = load(weights, bias) - anchor, load(weights, bias)
        store(weights, bias, anchor + moved * splat(1 - bias_share))
        _shuffle(order, n_active)
        is_full_pass, position = n_active == n_rows, 0
        worst, total, n_steps = 0.0, 0.0, 0
        while position < n_active:
            # The order is random, so the processor cannot predict it. Each stage prefetches for the next.
            prefetch(starts, order[min(position + 2 * ROWS_AHEAD, n_rows - 1)])
            row = order[min(position + ROWS_AHEAD, n_rows - 1)]
            prefetch(duals, row)
            prefetch(label_sets, row)
            prefetch(curvatures, row)
            prefetch_row(rows, row)

            row = order[position]
            margins = load(weights, bias) + _product(rows, row, weights)
            labels, dual = load(signs, label_sets[row]), load(duals, row)
            # The target margin is 1, and -1 in an idle lane, which therefore never moves.
            shortfall = splat(2) * labels * labels - one - labels * margins - splat(ridge) * dual
            step = maximum(shortfall * splat(1 / curvatures[row]), zero - dual)
            size = largest(maximum(step, zero - step))
            if size > 0:
                size *= curvatures[row]
                worst, total, n_steps = max(worst, size), total + size, n_steps + 1
                store(duals, row, dual + step)
                change = step * labels
                store(weights, bias, load(weights, bias) + change * splat(bias_share))
                for entry in range(starts[row], starts[row + 1]):
                    store(
                        weights, columns[entry], load(weights, columns[entry]) + change * splat(values[entry])
                    )
            elif n_passes_done > 0 and largest(shortfall) < -_CLEARANCE:
                n_active -= 1
                order[position], order[n_active] = order[n_active], row
                continue
            position += 1
        has_converged = worst <= tol or (not exact and total <= tol / 2 * n_steps)
        if has_converged and is_full_pass:
            return True
        # A pass about halves the steps, so one over all rows may end the descent as soon as they are near.
        if has_converged or (not exact and total <= tol * n_steps):
            n_active = n_rows
    return False


@inner
def _product(rows: CsrArrays, row: int, weights: np.ndarray) -> Any:
    """Return a row's product with each lane. There are four sums, as each must wait for its last addition."""
    entry, end, one, two = rows.starts[row], rows.starts[row + 1], np.uint64(1), np.uint64(2)
    first = second = third = fourth = splat(0)
    while entry + two + one < end:
        first, second = first + _term(rows, entry, weights), second + _term(rows, entry + one, weights)
        entry += two
        third, fourth = third + _term(rows, entry, weights), fourth + _term(rows, entry + one, weights)
        entry += two
    for rest in range(entry, end):
        first = first + _term(rows, rest, weights)
    return (first + second) + (third + fourth)


@inner
def _term(rows: CsrArrays, entry: np.uint64, weights: np.ndarray) -> Any:
    return load(weights, rows.columns[entry]) * splat(rows.values[entry])


@inner
def _shuffle(order: np.ndarray, size: int) -> None:
    """Shuffle the first `size` items in place."""
    for i in range(size - 1, 0, -1):
        j = int(np.random.random() * (i + 1))
        order[i], order[j] = order[j], order[i]


def prune(weights: np.ndarray, floors: np.ndarray, first: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the column, branch and value of each weight above its column's floor.

    Lane 0 is branch `first`.
    """
    columns, branches, values = (np.empty(weights.size, kind) for kind in (np.uint32, np.uint32, np.float32))
    size = _prune(weights, floors, first, columns, branches, values)
    resize(size, columns, branches, values)
    return columns, branches, values


@kernel
def _prune(
    weights: np.ndarray,
    floors: np.ndarray,
    first: int,
    columns: np.ndarray,
    branches: np.ndarray,
    values: np.ndarray,
) -> np.uint64:
    entry, one = np.uint64(0), np.uint64(1)
    for column in range(len(floors)):
        kept = beyond(load(weights, column), floors[column])
        while kept:
            lane = lowest_one(kept)
            columns[entry], branches[entry] = column, np.uint64(first) + lane
            values[entry] = weights[column, lane]
            kept &= kept - one
            entry += one
    return entry
