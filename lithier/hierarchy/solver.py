"""Linear SVMs by dual coordinate descent (Hsieh et al. 2008), sixteen at a time.

Each SVM minimises |w|^2 / 2 + C sum max(0, 1 - y w.x)^2, the bias being the weight of a constant
feature of 1, as in liblinear. The SVMs of a node share their rows, so one visit to a row serves them all.

That constant ties all rows together: a step for one row moves every other's margin, and the next steps undo
it. So unless it is asked to be exact, the descent moves the bias by only a share of each step, and makes up
for that between passes. This proximal-point method has the same optimum, and nears it in fewer passes.

On a table whose columns have very different scales, the descent would need millions of passes. There,
liblinear's primal solver takes over the same problem.
"""

from typing import NamedTuple

import numpy as np

from lithier.compiled import kernel
from lithier.compiled.intrinsics import (
    beyond,
    count_ones,
    largest,
    load,
    lowest_one,
    maximum,
    prefetch,
    splat,
    store,
    zeros,
)
from lithier.compiled.sparse import CsrArrays, as_matrix

# A row is set aside when it clears every margin by this much; a last pass over all rows checks that.
_CLEARANCE = 0.05
# Above this cost one pass settles too little for so bold a step, and the bias's share rises towards 1.
_BIAS_SHARE, _EASY_COST = 0.1, 2.0
_FORESEEN = np.uint64(32)  # to fetch more of the next row's weights would push out those of this one


class SolverSettings(NamedTuple):
    """The problem's cost C, and how to descend."""

    cost: float
    tol: float  # stop after a pass over all rows whose steps are no larger than this, in margin units
    max_passes: int
    exact: bool  # take the published steps, and hold the largest to `tol`; if not, their mean to tol / 2
    primal_if_slow: bool = False  # hand over to the primal solver if the passes run out


def solve(
    rows: CsrArrays, kinds: np.ndarray, signs: np.ndarray, descent: SolverSettings, seed: int
) -> np.ndarray:
    """The weights, a row a column of `rows` and the bias last, a lane an SVM.

    `signs[kinds[i]]` holds row i's labels: +1, -1, or 0 in a lane that does not train on it.
    """
    weights = zeros(rows.n_columns + 1)
    has_converged = _descend(rows, kinds, signs, descent, seed, weights, zeros(len(kinds)))
    if descent.primal_if_slow and not has_converged:
        _solve_primal(rows, signs[kinds], descent.cost, weights)
    return weights


def _solve_primal(rows: CsrArrays, labels: np.ndarray, cost: float, weights: np.ndarray) -> None:
    """Write the weights of each lane that has both labels."""
    from sklearn.svm import LinearSVC  # slow to import, and the rows of texts never get here

    matrix = as_matrix(rows)
    for lane in np.flatnonzero((labels > 0).any(axis=0) & (labels < 0).any(axis=0)):
        used = labels[:, lane] != 0
        svm = LinearSVC(C=cost, dual=False).fit(matrix[used], labels[used, lane])
        weights[:, lane] = np.append(svm.coef_, svm.intercept_)


@kernel(fastmath=True)
def _descend(
    rows: CsrArrays,
    kinds: np.ndarray,
    signs: np.ndarray,
    descent: SolverSettings,
    seed: int,
    weights: np.ndarray,
    duals: np.ndarray,
) -> bool:
    """Visit the rows in random order, and give each the dual values that are best with all others fixed.

    Says whether it converged.
    """
    np.random.seed(seed)  # numba's generator is private to the thread
    starts, columns, values, bias = rows
    cost, tol, max_passes, exact, _ = descent
    bias_share = 1.0 if exact else min(1.0, _BIAS_SHARE * max(1.0, cost / _EASY_COST))
    n_rows = len(kinds)
    ridge = 0.5 / cost
    curvatures = squared_norms(rows, bias_share + ridge)
    zero, one = splat(0), splat(1)
    order = np.arange(n_rows)
    n_active = n_rows
    anchor = zero  # the bias as the last pass began
    for done in range(max_passes):
        moved, anchor = load(weights, bias) - anchor, load(weights, bias)
        store(weights, bias, anchor + moved * splat(1 - bias_share))
        _shuffle(order, n_active)
        whole, place = n_active == n_rows, 0
        worst, total, n_steps = 0.0, 0.0, 0
        while place < n_active:
            # The order is random, so the processor cannot foresee it. Each stage fetches what the next reads.
            prefetch(starts, order[min(place + 8, n_rows - 1)])
            row = order[min(place + 4, n_rows - 1)]
            prefetch(duals, row)
            prefetch(kinds, row)
            prefetch(curvatures, row)
            for at in starts[row], starts[row + 1]:
                prefetch(columns, at)
                prefetch(values, at)
            row = order[min(place + 1, n_rows - 1)]
            for at in range(starts[row], min(starts[row + 1], starts[row] + _FORESEEN)):
                prefetch(weights, columns[at])

            row = order[place]
            margins = load(weights, bias)
            for at in range(starts[row], starts[row + 1]):
                margins = margins + load(weights, columns[at]) * splat(values[at])
            labels, dual = load(signs, kinds[row]), load(duals, row)
            # The margin asked for is 1, and -1 in an idle lane, which therefore never moves.
            shortfall = splat(2) * labels * labels - one - labels * margins - splat(ridge) * dual
            step = maximum(shortfall * splat(1 / curvatures[row]), zero - dual)
            size = largest(maximum(step, zero - step))
            if size > 0:
                size *= curvatures[row]
                worst, total, n_steps = max(worst, size), total + size, n_steps + 1
                store(duals, row, dual + step)
                change = step * labels
                store(weights, bias, load(weights, bias) + change * splat(bias_share))
                for at in range(starts[row], starts[row + 1]):
                    store(weights, columns[at], load(weights, columns[at]) + change * splat(values[at]))
            elif done > 0 and largest(shortfall) < -_CLEARANCE:
                n_active -= 1
                order[place], order[n_active] = order[n_active], row
                continue
            place += 1
        if worst <= tol or (not exact and total <= tol / 2 * n_steps):
            if whole:
                return True
            n_active = n_rows
    return False


@kernel(fastmath=True)
def squared_norms(rows: CsrArrays, plus: float) -> np.ndarray:
    """Each row's squared length, with a number added."""
    norms = np.empty(len(rows.starts) - 1, np.float32)
    for row in range(len(norms)):
        total = np.float32(plus)
        for at in range(rows.starts[row], rows.starts[row + 1]):
            total += rows.values[at] * rows.values[at]
        norms[row] = total
    return norms


@kernel
def _shuffle(order: np.ndarray, size: int) -> None:
    """Shuffle the first `size` items in place."""
    for i in range(size - 1, 0, -1):
        j = int(np.random.random() * (i + 1))
        order[i], order[j] = order[j], order[i]


@kernel
def prune(weights: np.ndarray, floors: np.ndarray, first: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The column, branch and value of each weight above its column's floor. Lane 0 is branch `first`."""
    size = np.int64(0)
    for column in range(len(floors)):
        size += np.int64(count_ones(beyond(load(weights, column), floors[column])))
    columns, branches = np.empty(size, np.uint32), np.empty(size, np.uint32)
    values, at = np.empty(size, np.float32), 0
    for column in range(len(floors)):
        kept = beyond(load(weights, column), floors[column])
        while kept:
            lane = lowest_one(kept)
            columns[at], branches[at], values[at] = column, first + np.int64(lane), weights[column, lane]
            kept &= kept - np.uint64(1)
            at += 1
    return columns, branches, values
