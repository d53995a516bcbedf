"""Split rows that come in named groups, such as the texts of one author, and join such groups with copies.

The copies of a row are few and mostly of one class, so `splits` deals them out class by class. A named group
may be large and have many classes, so here the groups are moved about until the parts are balanced.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from lithier.codes import factorize
from lithier.compiled import kernel

_MAX_PASSES = 20
_SWAPS_PER_PASS = 100_000
_LEAST_GAIN = 1e-6  # anything smaller may be rounding error


class _Assignment(NamedTuple):
    """Groups in parts. `starts`, `classes` and `sizes` are a CSR matrix of rows by group and class."""

    parts: np.ndarray  # of each group
    held: np.ndarray  # the rows by part and class
    starts: np.ndarray
    classes: np.ndarray
    sizes: np.ndarray
    totals: np.ndarray  # the rows of each class
    shares: np.ndarray  # that each part should have
    first_tested: int  # the parts before it are for training


def join_groups(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Return a group number per row, shared by all rows that either numbering links, even through others.

    >>> join_groups(np.array([0, 0, 1, 2]), np.array([0, 1, 1, 2])).tolist()
    [0, 0, 0, 1]
    """
    n_first = first.max() + 1
    n_nodes = n_first + second.max() + 1
    links = sparse.csr_matrix((np.ones(len(first)), (first, n_first + second)), (n_nodes, n_nodes))
    _, components = connected_components(links, directed=False)
    return components[first]


def group_folds(
    labels: np.ndarray, n_folds: int, random: np.random.Generator, groups: np.ndarray
) -> list[np.ndarray]:
    """Return a mask of the test rows for each fold, as `make_folds` does."""
    parts = _assign_parts(labels, groups, [1 / n_folds] * n_folds, random, first_tested=0)
    return [parts == fold for fold in range(n_folds)]


def group_holdout(
    labels: np.ndarray, train_share: float, random: np.random.Generator, groups: np.ndarray
) -> np.ndarray:
    """Return a mask of the test rows, as `holdout` does."""
    return _assign_parts(labels, groups, [train_share, 1 - train_share], random, first_tested=1) == 1


def count_testable(labels: np.ndarray, groups: np.ndarray) -> int:
    """Count the groups that a split may test: those that share a class with another group."""
    group_of_row, _ = factorize(groups)
    counts = _rows_by_group_and_class(labels, group_of_row)
    return int(_is_testable(counts).sum())


def _rows_by_group_and_class(labels: np.ndarray, group_of_row: np.ndarray) -> sparse.csr_matrix:
    class_of_row, _ = factorize(labels)
    return sparse.csr_matrix((np.ones(len(labels)), (group_of_row, class_of_row)))


def _is_testable(counts: sparse.csr_matrix) -> np.ndarray:
    is_shared_class = counts.getnnz(axis=0) > 1
    return counts @ is_shared_class > 0


def _assign_parts(
    labels: np.ndarray,
    groups: np.ndarray,
    shares: Sequence[float],
    random: np.random.Generator,
    first_tested: int,
) -> np.ndarray:
    """Return each row's part, or -1 if it always trains."""
    group_of_row, _ = factorize(groups)
    counts = _rows_by_group_and_class(labels, group_of_row)
    part_of_group = np.full(counts.shape[0], -1)
    order = random.permutation(np.flatnonzero(_is_testable(counts)))
    if len(order) <= len(shares):
        part_of_group[order] = np.arange(len(order))
        return part_of_group[group_of_row]
    # Each part gets one group, and its share of the others.
    n_others = len(order) - len(shares)
    others = np.searchsorted(np.cumsum(shares)[:-1], (np.arange(n_others) + 0.5) / n_others)
    parts = random.permutation(np.append(np.arange(len(shares)), others))
    # All rows together are one more class, which keeps the parts' sizes right.
    rows = sparse.hstack([counts[order], sparse.csr_matrix(counts[order].sum(axis=1))], format="csr")
    held = np.zeros((len(shares), rows.shape[1]))
    np.add.at(held, (np.repeat(parts, rows.getnnz(axis=1)), rows.indices), rows.data)
    assignment = _Assignment(
        parts=parts,
        held=held,
        starts=rows.indptr.astype(np.intp),
        classes=rows.indices.astype(np.intp),
        sizes=rows.data,
        totals=np.ravel(rows.sum(axis=0)),
        shares=np.array(shares),
        first_tested=first_tested,
    )
    _balance(assignment)  # it changes `parts` in place
    part_of_group[order] = parts
    return part_of_group[group_of_row]


@kernel(allocates=True)
def _balance(state: _Assignment) -> None:
    """Move a group, or swap two, for as long as that lowers χ², the misfit to each class's shares.

    Starting at random, and not from the largest group, gives each repeat another split and does not keep
    large groups out of the test.
    """
    parts, n_groups = state.parts, len(state.parts)
    n_partners = min(n_groups - 1, _SWAPS_PER_PASS // n_groups)  # many groups balance by moves alone
    for _ in range(_MAX_PASSES):
        before = parts.copy()
        for group in range(n_groups):
            for new in range(len(state.shares)):
                old = parts[group]
                if new != old and (_move(state, group, new) > -_LEAST_GAIN or state.held[old, -1] == 0):
                    _move(state, group, old)
            for step in range(n_partners):
                partner = (group + 1 + step) % n_groups
                old, new = parts[group], parts[partner]
                if new != old and _move(state, group, new) + _move(state, partner, old) > -_LEAST_GAIN:
                    _move(state, group, old)
                    _move(state, partner, new)
        if (parts == before).all():
            break


@kernel(allocates=True)
def _move(state: _Assignment, group: int, new: int) -> float:
    """Put a group in another part, and return the change of χ²."""
    change, n_untrained = 0.0, 0
    for part, sign in (state.parts[group], -1), (new, 1):
        for entry in range(state.starts[group], state.starts[group + 1]):
            code = state.classes[entry]
            before, total = state.held[part, code], state.totals[code]
            state.held[part, code] = after = before + sign * state.sizes[entry]
            change += (after - before) * (after + before) / (state.shares[part] * total)
            if part >= state.first_tested:
                n_untrained += int(after == total) - int(before == total)
    state.parts[group] = new
    # A class that is wholly in a test part outweighs any change of χ².
    return change + n_untrained * 8 * state.totals[-1] / state.shares.min()
