"""The sparse matrix format that all kernels take, so that each is compiled only once.

Prediction needs no other format, and `scipy.sparse` takes a tenth of a second to import. So the modules that
`predict` loads only `import scipy`, which imports `scipy.sparse` on first use.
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
        return CsrArrays(
            self.starts, self.columns[: self.starts[-1]], self.values[: self.starts[-1]], self.n_columns
        )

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


def as_csr_arrays(matrix: Any) -> CsrArrays:
    """Convert any matrix to `CsrArrays`, sharing memory where possible."""
    matrix = matrix.tocsr() if scipy.sparse.issparse(matrix) else scipy.sparse.csr_matrix(matrix)
    return CsrArrays(
        matrix.indptr.astype(np.uint64),
        np.require(matrix.indices, np.int32, ["C", "W"]).view(np.uint32),
        np.require(matrix.data, np.float32, ["C", "W"]),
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


def stack(parts: Iterable[CsrArrays], capacity: int) -> CsrArrays:
    """Stack the parts vertically, releasing each once it is copied. `capacity` bounds the total entries."""
    columns, values = np.empty(capacity, np.uint32), np.empty(capacity, np.float32)
    starts, end = [np.zeros(1, np.uint64)], 0
    for part in parts:
        first, end = end, end + len(part.values)
        columns[first:end], values[first:end] = part.columns, part.values
        starts.append(part.starts[1:] + np.uint64(first))
    columns.resize(end, refcheck=False)
    values.resize(end, refcheck=False)
    return CsrArrays(np.concatenate(starts), columns, values, part.n_columns)


def count_entries(rows: CsrArrays, chosen: np.ndarray) -> int:
    """Count the entries of the chosen rows."""
    return int((rows.starts[chosen + 1] - rows.starts[chosen]).sum())


def take(rows: CsrArrays, chosen: np.ndarray) -> tuple[CsrArrays, np.ndarray]:
    """Return the chosen rows without their unused columns, and the indices of the columns kept."""
    taken = CsrArrays.allocate(len(chosen), count_entries(rows, chosen), 0)
    used = _renumber(rows, chosen, taken)
    return taken._replace(n_columns=len(used)).trimmed(), used


@kernel
def _renumber(rows: CsrArrays, chosen: np.ndarray, taken: CsrArrays) -> np.ndarray:
    """Copy the chosen rows to `taken`, renumbering columns as they appear. Return the original columns."""
    numbers = np.zeros(rows.n_columns, np.uint32)  # plus one
    used = np.empty(min(rows.n_columns + 1, len(taken.columns)), np.uint32)
    n_used = end = np.uint64(0)
    for i in range(len(chosen)):
        for entry in range(rows.starts[chosen[i]], rows.starts[chosen[i] + 1]):
            column = rows.columns[entry]
            # Whether a column is new is unpredictable, so avoid branching on it.
            is_new, used[n_used] = np.uint64(numbers[column] == 0), column
            n_used += is_new
            numbers[column] += n_used * is_new
            taken.columns[end], taken.values[end] = numbers[column] - 1, rows.values[entry]
            end += np.uint64(1)
        taken.starts[i + 1] = end
    return used[:n_used]
