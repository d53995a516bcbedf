"""Give the solver one column for all the features that a node's rows hold in the same proportions.

Within a node most character n-grams occur in one word, and most word pairs in one text. If columns are
a·v, b·v, ..., an SVM's weights for them are in the ratio a : b : ..., and one column sqrt(a² + b² + ...)·v
gives the same margins at the same cost. Here the proportions need only agree to a few percent, and so a
column that most rows hold, whose information lies in its exact values, is never merged.
"""

import numpy as np

from lithier.compiled import kernel
from lithier.hashing import SEED, extend, number
from lithier.hierarchy.rows import Rows
from lithier.hierarchy.weights import Columns

_STEPS = 8  # a value is compared as so many parts of its column's first


def take_merged(rows: Rows, chosen: np.ndarray) -> tuple[Rows, Columns]:
    """The chosen rows over merged columns, and how those stand for the features."""
    features, firsts, sizes, prints = _fingerprint(rows, chosen)
    common = np.flatnonzero(sizes > len(chosen) / 2)
    prints[common] = common
    columns, leaders = number(prints)
    lengths = np.sqrt(np.bincount(columns, firsts.astype(float) ** 2))
    # A merged column is the first of its features, stretched; the others are left out.
    targets, stretches = np.zeros(rows.n_columns, np.uint32), np.zeros(rows.n_columns, np.float32)
    targets[features[leaders]], stretches[features[leaders]] = columns[leaders], lengths / firsts[leaders]
    merged = _rewrite(rows, chosen, targets, stretches, int(sizes[leaders].sum()), len(leaders))
    return merged, Columns(features, columns, (firsts / lengths[columns]).astype(np.float32))


@kernel(error_model="numpy")
def _fingerprint(rows: Rows, chosen: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The features in use, with each one's first value, number of rows, and hash of its proportions."""
    places = np.zeros(rows.n_columns, np.uint32)  # a feature's place in the results, plus one
    features, firsts = np.empty(rows.n_columns, np.uint32), np.empty(rows.n_columns, np.float32)
    sizes, prints = np.empty(rows.n_columns, np.uint32), np.empty(rows.n_columns, np.uint64)
    n_used = 0
    for row in chosen:
        for at in range(rows.starts[row], rows.starts[row + 1]):
            feature, value = rows.columns[at], rows.values[at]
            if value == 0:
                continue
            if places[feature] == 0:
                features[n_used], firsts[n_used], sizes[n_used], prints[n_used] = feature, value, 0, SEED
                n_used += 1
                places[feature] = n_used
            place = np.uint32(places[feature] - 1)
            steps = np.float32(np.rint(value / firsts[place] * np.float32(_STEPS)) + np.float32(0))
            prints[place] = extend(prints[place], (row << 32) + steps.view(np.uint32))
            sizes[place] += 1
    return features[:n_used], firsts[:n_used], sizes[:n_used], prints[:n_used]


@kernel
def _rewrite(
    rows: Rows, chosen: np.ndarray, targets: np.ndarray, stretches: np.ndarray, size: int, n_columns: int
) -> Rows:
    """The chosen rows, with each feature moved to its target and stretched. What becomes 0 is left out."""
    starts = np.zeros(len(chosen) + 1, np.uint64)
    # One spare place, so that the loop can write first and decide after, without a branch.
    columns, values = np.empty(size + 1, np.uint32), np.empty(size + 1, np.float32)
    end = np.uint64(0)
    for i in range(len(chosen)):
        for at in range(rows.starts[chosen[i]], rows.starts[chosen[i] + 1]):
            value = rows.values[at] * stretches[rows.columns[at]]
            columns[end], values[end] = targets[rows.columns[at]], value
            end += np.uint64(value != 0 and end < size)
        starts[i + 1] = end
    return Rows(starts, columns, values, n_columns)
