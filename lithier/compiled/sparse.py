"""A sparse matrix in the one form that the kernels take, so that each is compiled once.

Predicting needs no other form, and SciPy's takes a tenth of a second to import. So the modules that `predict`
loads write `scipy.sparse`, which SciPy imports on first use.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import scipy

from lithier.compiled import kernel
from lithier.errors import LithierError

MAX_DENSE_VALUES = 200_000_000


class CsrArrays(NamedTuple):
    """CSR arrays. They are unsigned so that numba emits no test for negative indices."""

    starts: np.ndarray  # uint64
    columns: np.ndarray  # uint32
    values: np.ndarray  # float32
    n_columns: int

    @staticmethod
    def allocate(n_rows: int, room: int, n_columns: int) -> CsrArrays:
        """Empty rows for a kernel to fill. Room that stays unused costs no memory.

        Large arrays are made here and not in kernels, since NumPy asks the system for huge pages, which are
        far quicker to fill. There is one spare place, so that a loop can write first and decide after.
        """
        starts = np.zeros(n_rows + 1, np.uint64)
        return CsrArrays(starts, np.empty(room + 1, np.uint32), np.empty(room + 1, np.float32), n_columns)

    def trimmed(self) -> CsrArrays:
        """The same rows, without the room after the last."""
        return CsrArrays(
            self.starts, self.columns[: self.starts[-1]], self.values[: self.starts[-1]], self.n_columns
        )

    def sizes(self) -> np.ndarray:
        """How many entries each row has."""
        return (self.starts[1:] - self.starts[:-1]).view(np.int64)

    def row_of_entry(self) -> np.ndarray:
        """Return the row number of each stored entry."""
        return np.repeat(np.arange(len(self.starts) - 1), self.sizes())

    def part(self, span: slice) -> CsrArrays:
        """A run of neighbouring rows, which shares their memory."""
        starts = self.starts[span.start : span.stop + 1]
        entries = slice(starts[0], starts[-1])
        return CsrArrays(starts - starts[0], self.columns[entries], self.values[entries], self.n_columns)


def as_csr_arrays(matrix: Any) -> CsrArrays:
    """Any matrix as `CsrArrays`, which share its memory where they can."""
    matrix = matrix.tocsr() if scipy.sparse.issparse(matrix) else scipy.sparse.csr_matrix(matrix)
    return CsrArrays(
        matrix.indptr.astype(np.uint64),
        np.require(matrix.indices, np.int32, ["C", "W"]).view(np.uint32),
        np.require(matrix.data, np.float32, ["C", "W"]),
        int(matrix.shape[1]),
    )


def as_matrix(rows: CsrArrays) -> scipy.sparse.csr_matrix:
    """`CsrArrays` as a SciPy matrix, which shares their memory."""
    arrays = rows.values, rows.columns.view(np.int32), rows.starts.view(np.int64)
    return scipy.sparse.csr_matrix(arrays, shape=(len(rows.starts) - 1, rows.n_columns))


def to_dense(matrix: scipy.sparse.csr_matrix) -> np.ndarray:
    """Convert a sparse matrix to an array, unless it would have more than `MAX_DENSE_VALUES`."""
    if (size := matrix.shape[0] * matrix.shape[1]) > MAX_DENSE_VALUES:
        raise LithierError(
            f"A dense matrix of {size:,} values is past the limit of {MAX_DENSE_VALUES:,}. Keep fewer terms."
        )
    return matrix.toarray()


def stack(parts: Iterable[CsrArrays], room: int) -> CsrArrays:
    """The parts, with at most `room` entries in all, under each other. Each is let go once it is copied."""
    columns, values = np.empty(room, np.uint32), np.empty(room, np.float32)
    starts, end = [np.zeros(1, np.uint64)], 0
    for part in parts:
        first, end = end, end + len(part.values)
        columns[first:end], values[first:end] = part.columns, part.values
        starts.append(part.starts[1:] + np.uint64(first))
    columns.resize(end, refcheck=False)
    values.resize(end, refcheck=False)
    return CsrArrays(np.concatenate(starts), columns, values, part.n_columns)


def count_entries(rows: CsrArrays, chosen: np.ndarray) -> int:
    """How many entries the chosen rows have in all."""
    return int((rows.starts[chosen + 1] - rows.starts[chosen]).sum())


def take(rows: CsrArrays, chosen: np.ndarray) -> tuple[CsrArrays, np.ndarray]:
    """The chosen rows over the columns that they use, and which columns those are."""
    taken = CsrArrays.allocate(len(chosen), count_entries(rows, chosen), 0)
    used = _renumber(rows, chosen, taken)
    return taken._replace(n_columns=len(used)).trimmed(), used


@kernel
def _renumber(rows: CsrArrays, chosen: np.ndarray, taken: CsrArrays) -> np.ndarray:
    """Copy the chosen rows to `taken`, numbering columns as they come, and give each number's column."""
    numbers = np.zeros(rows.n_columns, np.uint32)  # plus one
    used = np.empty(min(rows.n_columns + 1, len(taken.columns)), np.uint32)
    n_used = end = np.uint64(0)
    for i in range(len(chosen)):
        for at in range(rows.starts[chosen[i]], rows.starts[chosen[i] + 1]):
            column = rows.columns[at]
            # Whether a column is new cannot be foreseen, so no branch depends on it.
            is_new, used[n_used] = np.uint64(numbers[column] == 0), column
            n_used += is_new
            numbers[column] += n_used * is_new
            taken.columns[end], taken.values[end] = numbers[column] - 1, rows.values[at]
            end += np.uint64(1)
        taken.starts[i + 1] = end
    return used[:n_used]
