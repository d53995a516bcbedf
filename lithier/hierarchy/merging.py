"""Give the solver one column for all the features that a node's rows hold in the same proportions.

Within a node many character n-grams occur in one word alone, and most word pairs in one text. If columns are
a·v, b·v, ..., an SVM's weights for them are in the ratio a : b : ..., and one column sqrt(a² + b² + ...)·v
gives the same margins at the same cost. Here the proportions need only agree to a few percent, and so a
column that most rows hold, whose information lies in its exact values, is never merged.
"""

import numpy as np

from lithier.compiled import kernel
from lithier.compiled.hashing import SEED, extend, number
from lithier.compiled.rows import Rows, take
from lithier.hierarchy.weights import Columns

_STEPS = 8  # a value is compared as a whole number of such parts of its column's first
_ROUNDER = np.float32(3 << 22)  # adding this to a float32 leaves no room for a fraction
_PROFILE = np.dtype([("hash", "u8"), ("first", "f4"), ("size", "u4")], align=True)


def take_merged(rows: Rows, chosen: np.ndarray) -> tuple[Rows, Columns]:
    """The chosen rows over merged columns, and how those stand for the features."""
    rows, features = take(rows, chosen)
    profiles = np.zeros(len(features), _PROFILE)
    _profile(rows, profiles)
    present = np.flatnonzero(profiles["size"])  # a matrix may store zeros
    profiles, firsts = profiles[present], profiles["first"][present]
    is_common = profiles["size"] > len(chosen) / 2
    columns, leaders = number(np.where(is_common, present.astype(np.uint64), profiles["hash"]))
    lengths = np.sqrt(np.bincount(columns, firsts.astype(float) ** 2))
    # A merged column is the first of its features, stretched; the others are left out.
    targets, stretches = np.zeros(len(features), np.uint32), np.zeros(len(features), np.float32)
    targets[present], stretches[present[leaders]] = columns, lengths / firsts[leaders]
    _rewrite(rows, targets, stretches)
    shares = (firsts / lengths[columns]).astype(np.float32)
    return rows._replace(n_columns=len(leaders)).trimmed(), Columns(features[present], columns, shares)


@kernel(error_model="numpy")
def _profile(rows: Rows, profiles: np.ndarray) -> None:
    """Record each column's first value, its number of rows, and a hash of its rows and proportions."""
    for row in range(len(rows.starts) - 1):
        row_key = extend(SEED, row)
        for at in range(rows.starts[row], rows.starts[row + 1]):
            profile, value = profiles[rows.columns[at]], rows.values[at]
            if value != 0:
                first = profile.first + value * np.float32(profile.size == 0)  # a branch here would be slow
                steps = np.float32(value / first * np.float32(_STEPS) + _ROUNDER)
                profile.hash += extend(row_key, steps.view(np.uint32))
                profile.first, profile.size = first, profile.size + 1


@kernel
def _rewrite(rows: Rows, targets: np.ndarray, stretches: np.ndarray) -> None:
    """Move each column to its target and stretch it, in place, closing the rows up over what becomes 0."""
    first = end = np.uint64(0)
    for row in range(len(rows.starts) - 1):
        for at in range(first, rows.starts[row + 1]):
            column = rows.columns[at]
            value = rows.values[at] * stretches[column]
            rows.columns[end], rows.values[end] = targets[column], value
            end += np.uint64(value != 0)
        first, rows.starts[row + 1] = rows.starts[row + 1], end
