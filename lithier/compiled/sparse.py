"""The sparse matrix format that all kernels take, so that each is compiled only once.

A text model needs no other format, and `scipy.sparse` takes a tenth of a second to import. So the modules
that `train` and `predict` load only `import scipy`, which imports `scipy.sparse` on first use.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import scipy

from lithier.compiled import inner, kernel
from lithier.compiled.intrinsics import count_ones, lowest_one, prefetch
from lithier.errors import LithierError

MAX_DENSE_VALUES = 200_000_000
ROWS_AHEAD = 4  # how long before its turn a row is prefetched
_LINES_PREFETCHED, _ENTRIES_PER_LINE = 8, 16


class CsrArrays(NamedTuple):
    """The arrays of a CSR matrix. Indices are unsigned, so that numba emits no test for negative ones."""

    starts: np.ndarray  # uint64
    columns: np.ndarray  # uint32
    values: np.ndarray  # float32
    n_columns: int

    @staticmethod
    def allocate(n_rows: int, capacity: int, n_columns: int) -> CsrArrays:
        """Allocate empty rows for a kernel to fill. Unused capacity costs no memory.

        Large arrays are allocated here and not in kernels, because NumPy asks the system for huge pages,
        which are much faster to fill. There is one spare entry, so that a loop can write first and decide
        afterwards.
        """
        starts = np.zeros(n_rows + 1, np.uint64)
        return CsrArrays(
            starts, np.empty(capacity + 1, np.uint32), np.empty(capacity + 1, np.float32), n_columns
        )

    def trimmed(self) -> CsrArrays:
        """Return the rows without the unused capacity at the end."""
        return self._replace(columns=self.columns[: self.starts[-1]], values=self.values[: self.starts[-1]])

    def sizes(self) -> np.ndarray:
        """Return the number of entries in each row."""
        return (self.starts[1:] - self.starts[:-1]).view(np.int64)

    def row_of_entry(self) -> np.ndarray:
        """Return the row number of each stored entry."""
        return np.repeat(np.arange(len(self.starts) - 1), self.sizes())

    def part(self, span: slice) -> CsrArrays:
        """Return a slice of consecutive rows, without copying their entries."""
        starts = self.starts[span.start : span.stop + 1]
        entries = slice(starts[0], starts[-1])
        return CsrArrays(starts - starts[0], self.columns[entries], self.values[entries], self.n_columns)


def as_csr_arrays(matrix: Any, dtype: Any = np.float32) -> CsrArrays:
    """Convert any matrix to `CsrArrays`, sharing memory where possible."""
    matrix = matrix.tocsr() if scipy.sparse.issparse(matrix) else scipy.sparse.csr_matrix(matrix)
    return CsrArrays(
        matrix.indptr.astype(np.uint64),
        np.require(matrix.indices, np.int32, ["C", "W"]).view(np.uint32),
        np.require(matrix.data, dtype, ["C", "W"]),
        int(matrix.shape[1]),
    )


def as_matrix(rows: CsrArrays) -> scipy.sparse.csr_matrix:
    """Convert `CsrArrays` to a SciPy matrix that shares their memory."""
    arrays = rows.values, rows.columns.view(np.int32), rows.starts.view(np.int64)
    return scipy.sparse.csr_matrix(arrays, shape=(len(rows.starts) - 1, rows.n_columns))


def to_dense(matrix: scipy.sparse.csr_matrix) -> np.ndarray:
    """Convert a sparse matrix to an array, unless it would have more than `MAX_DENSE_VALUES`."""
    if (size := matrix.shape[0] * matrix.shape[1]) > MAX_DENSE_VALUES:
        raise LithierError(
            f"A dense matrix of {size:,} values is past the limit of {MAX_DENSE_VALUES:,}. Keep fewer terms."
        )
    return matrix.toarray()


class Stack:
    """Rows that are gathered part by part, so that each can be freed. They may outgrow `capacity`."""

    def __init__(self, capacity: int) -> None:
        self._columns, self._values = np.empty(capacity, np.uint32), np.empty(capacity, np.float32)
        self._starts, self._end = [np.zeros(1, np.uint64)], 0

    def append(self, part: CsrArrays, shift: int = 0) -> None:
        """Copy these rows to the end, with `shift` added to their columns."""
        first, self._end = self._end, self._end + len(part.values)
        if self._end > len(self._values):
            resize(self._end, self._columns, self._values)
        np.add(part.columns, np.uint32(shift), out=self._columns[first : self._end])
        self._values[first : self._end] = part.values
        self._starts.append(part.starts[1:] + np.uint64(first))

    def rows(self, n_columns: int) -> CsrArrays:
        """Return all the rows. Nothing may be appended afterwards."""
        resize(self._end, self._columns, self._values)
        return CsrArrays(np.concatenate(self._starts), self._columns, self._values, n_columns)


def stack(parts: Iterable[CsrArrays], capacity: int) -> CsrArrays:
    """Stack parts of one width vertically."""
    whole = Stack(capacity)
    for part in parts:
        whole.append(part)
    return whole.rows(part.n_columns)


def resize(size: int, *arrays: np.ndarray) -> None:
    """Give arrays this size in place, which frees what is cut off. There must be no view of them."""
    for array in arrays:
        array.resize(size, refcheck=False)


def ranges(begins: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Concatenate the ranges that have these beginnings and sizes.

    >>> ranges(np.array([7, 0, 2]), np.array([2, 0, 3]))
    array([7, 8, 2, 3, 4])
    """
    return np.arange(sizes.sum()) + np.repeat(begins - (np.cumsum(sizes) - sizes), sizes)


@inner
def prefetch_row(rows: CsrArrays, row: int) -> None:
    """Start loading a row that will be read out of order. The processor finds the rest of a long one."""
    for line in range(_LINES_PREFETCHED):
        prefetch(rows.columns, np.int64(rows.starts[row]) + line * _ENTRIES_PER_LINE)
        prefetch(rows.values, np.int64(rows.starts[row]) + line * _ENTRIES_PER_LINE)


def count_entries(rows: CsrArrays, chosen: np.ndarray) -> int:
    """Count the entries of the chosen rows."""
    return int((rows.starts[chosen + 1] - rows.starts[chosen]).sum())


def take(rows: CsrArrays, chosen: np.ndarray) -> tuple[CsrArrays, np.ndarray]:
    """Return the chosen rows without their unused columns, and the indices of the columns kept."""
    taken = CsrArrays.allocate(len(chosen), count_entries(rows, chosen), 0)
    used = np.empty(min(rows.n_columns + 1, len(taken.columns)), np.uint32)
    n_used = _renumber(rows, chosen, np.zeros(rows.n_columns, np.uint32), taken, used)
    return taken._replace(n_columns=n_used).trimmed(), used[:n_used]


@kernel
def _renumber(
    rows: CsrArrays, chosen: np.ndarray, numbers: np.ndarray, taken: CsrArrays, used: np.ndarray
) -> np.uint64:
    """Copy the chosen rows to `taken`, renumbering columns as they appear. Return the number of columns.

    `numbers` gets each column's new number plus one, and `used` each new column's old number.
    """
    n_used = end = np.uint64(0)
    for i in range(len(chosen)):
        prefetch_row(rows, chosen[min(i + ROWS_AHEAD, len(chosen) - 1)])
        for entry in range(rows.starts[chosen[i]], rows.starts[chosen[i] + 1]):
            column = rows.columns[entry]
            if not numbers[column]:
                used[n_used], n_used = column, n_used + np.uint64(1)
                numbers[column] = n_used
            taken.columns[end], taken.values[end] = numbers[column] - 1, rows.values[entry]
            end += np.uint64(1)
        taken.starts[i + 1] = end
    return n_used


def move_columns(rows: CsrArrays, targets: np.ndarray, factors: np.ndarray, n_columns: int) -> CsrArrays:
    """Move each column to its target and multiply it by its factor, in place. Entries of 0 are removed."""
    _move_columns(rows, targets.astype(np.uint32), factors.astype(np.float32))
    return rows._replace(n_columns=n_columns).trimmed()


@kernel
def _move_columns(rows: CsrArrays, targets: np.ndarray, factors: np.ndarray) -> None:
    first = end = np.uint64(0)
    for row in range(len(rows.starts) - 1):
        for entry in range(first, rows.starts[row + 1]):
            column = rows.columns[entry]
            value = rows.values[entry] * factors[column]
            rows.columns[end], rows.values[end] = targets[column], value
            end += np.uint64(value != 0)
        first, rows.starts[row + 1] = rows.starts[row + 1], end


def sort_rows(rows: CsrArrays) -> CsrArrays:
    """Return the rows sorted by column, and without zeros. No row may have a column twice."""
    ordered = CsrArrays.allocate(len(rows.starts) - 1, len(rows.values), rows.n_columns)
    n_words = rows.n_columns // 64 + 1
    bitmaps = np.zeros(n_words, np.uint64), np.zeros(n_words // 64 + 1, np.uint64)
    _sort_rows(rows, *bitmaps, np.empty(n_words, np.uint32), ordered)
    return ordered.trimmed()


@kernel
def _sort_rows(
    rows: CsrArrays, marks: np.ndarray, summary: np.ndarray, ranks: np.ndarray, ordered: CsrArrays
) -> None:
    """Nothing is compared: a column sets its bit in `marks`, and its rank is the number of bits before that.

    `summary` has a bit for each used word of `marks`, and `ranks` the rank of that word's first bit.
    """
    one, bits = np.uint64(1), np.uint64(64)
    for row in range(len(rows.starts) - 1):
        first, end, rank = rows.starts[row], rows.starts[row + 1], np.uint64(0)
        for entry in range(first, end):
            if rows.values[entry] != 0:
                word = rows.columns[entry] // bits
                marks[word] |= one << (rows.columns[entry] % bits)
                summary[word // bits] |= one << (word % bits)
        for group in range(np.uint64(len(summary))):
            used, summary[group] = summary[group], 0
            while used:
                word = group * bits + lowest_one(used)
                ranks[word], rank, used = rank, rank + count_ones(marks[word]), used & (used - one)
        start = ordered.starts[row]
        for entry in range(first, end):
            column, value = rows.columns[entry], rows.values[entry]
            if value != 0:
                before = marks[column // bits] & ((one << (column % bits)) - one)
                position = start + ranks[column // bits] + count_ones(before)
                ordered.columns[position], ordered.values[position] = column, value
        ordered.starts[row + 1] = start + rank
        for entry in range(first, end):
            marks[rows.columns[entry] // bits] = 0


def column_totals(rows: CsrArrays, is_counted: np.ndarray | None = None) -> np.ndarray:
    """Return each column's number of entries, and their sum, over all rows or over those that are marked."""
    totals = np.zeros((rows.n_columns, 2))
    _add_columns(rows, np.ones(len(rows.starts) - 1, bool) if is_counted is None else is_counted, totals)
    return totals.T


@kernel
def _add_columns(rows: CsrArrays, is_counted: np.ndarray, totals: np.ndarray) -> None:
    for row in range(len(is_counted)):
        if is_counted[row]:
            for entry in range(rows.starts[row], rows.starts[row + 1]):
                column, value = rows.columns[entry], rows.values[entry]
                totals[column, 0] += 1
                totals[column, 1] += value


def squared_norms(rows: CsrArrays) -> np.ndarray:
    """Return each row's squared norm."""
    norms = np.empty(len(rows.starts) - 1)
    _add_squares(rows, norms)
    return norms


@kernel(fastmath=True)
def _add_squares(rows: CsrArrays, norms: np.ndarray) -> None:
    for row in range(len(norms)):
        total = 0.0
        for entry in range(rows.starts[row], rows.starts[row + 1]):
            total += np.float64(rows.values[entry]) * rows.values[entry]
        norms[row] = total
