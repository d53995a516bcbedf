"""Linear SVMs by dual coordinate descent (Hsieh et al. 2008), sixteen at a time.

Each SVM minimises |w|^2 / 2 + C sum max(0, 1 - y w.x)^2, the bias being the weight of a constant
feature of 1, as in liblinear. The SVMs of a node share their rows, so one visit to a row serves them all.
"""

import numpy as np

from lithier.compiled import kernel
from lithier.hierarchy.lanes import LANES, largest, load, maximum, prefetch, splat, store, zeros
from lithier.hierarchy.rows import Rows

# A row is set aside when it clears every margin by this much; a last pass over all rows checks that.
_CLEARANCE = 0.05
_FORESEEN = np.uint64(32)  # to fetch more of the next row's weights would push out those of this one


@kernel(fastmath=True)
def solve(
    rows: Rows, kinds: np.ndarray, signs: np.ndarray, cost: float, tol: float, max_passes: int, seed: int
) -> np.ndarray:
    """The weights, a row a column of `rows` and the bias last, a lane an SVM.

    `signs[kinds[i]]` holds row i's labels: +1, -1, or 0 in a lane that does not train on it.
    The descent stops after a pass over all rows in which no step is larger than `tol`, in margin units.
    """
    np.random.seed(seed)  # numba's generator is private to the thread
    starts, columns, values, bias = rows
    n_rows = len(kinds)
    weights, duals = zeros(bias + 1), zeros(n_rows)
    ridge = 0.5 / cost
    curvatures = _squared_norms(rows, 1 + ridge)
    zero, one = splat(0), splat(1)
    order = np.arange(n_rows)
    n_active = n_rows
    for done in range(max_passes):
        _shuffle(order, n_active)
        whole, worst, place = n_active == n_rows, 0.0, 0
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
                worst = max(worst, size * curvatures[row])
                store(duals, row, dual + step)
                change = step * labels
                store(weights, bias, load(weights, bias) + change)
                for at in range(starts[row], starts[row + 1]):
                    store(weights, columns[at], load(weights, columns[at]) + change * splat(values[at]))
            elif done > 0 and largest(shortfall) < -_CLEARANCE:
                n_active -= 1
                order[place], order[n_active] = order[n_active], row
                continue
            place += 1
        if worst <= tol:
            if whole:
                break
            n_active = n_rows
    return weights


@kernel(fastmath=True)
def _squared_norms(rows: Rows, plus: float) -> np.ndarray:
    norms = np.empty(len(rows.starts) - 1, np.float32)
    for row in range(len(norms)):
        total = np.float32(plus)
        for at in range(rows.starts[row], rows.starts[row + 1]):
            total += rows.values[at] * rows.values[at]
        norms[row] = total
    return norms


@kernel
def _shuffle(order: np.ndarray, size: int) -> None:
    for i in range(size - 1, 0, -1):
        j = int(np.random.random() * (i + 1))
        order[i], order[j] = order[j], order[i]


@kernel
def prune(weights: np.ndarray, features: np.ndarray, first_svm: int, floor: float) -> tuple:
    """The feature, SVM and value of each weight whose size is above `floor`."""
    size = 0
    for row in range(len(features)):
        for lane in range(LANES):
            size += abs(weights[row, lane]) > floor
    # One spare place, so that the loop can write first and decide after, without a branch.
    kept_features, svms = np.empty(size + 1, np.uint32), np.empty(size + 1, np.uint32)
    values = np.empty(size + 1, np.float32)
    at = 0
    for row in range(len(features)):
        for lane in range(LANES):
            kept_features[at], svms[at], values[at] = features[row], first_svm + lane, weights[row, lane]
            at += abs(weights[row, lane]) > floor
    return kept_features[:size], svms[:size], values[:size]
