"""A sparse matrix in the one form that the kernels take, so that each is compiled once."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from lithier.compiled import kernel


class Rows(NamedTuple):
    """CSR arrays. They are unsigned so that numba emits no test for negative indices."""

    starts: np.ndarray  # uint64
    columns: np.ndarray  # uint32
    values: np.ndarray  # float32
    n_columns: int


def as_rows(matrix: Any) -> Rows:
    matrix = matrix.tocsr() if sparse.issparse(matrix) else sparse.csr_matrix(matrix)
    return Rows(
        matrix.indptr.astype(np.uint64),
        np.require(matrix.indices, np.int32, ["C", "W"]).view(np.uint32),
        np.require(matrix.data, np.float32, ["C", "W"]),
        int(matrix.shape[1]),
    )


def as_matrix(rows: Rows) -> sparse.csr_matrix:
    arrays = rows.values, rows.columns.view(np.int32), rows.starts.view(np.int64)
    return sparse.csr_matrix(arrays, shape=(len(rows.starts) - 1, rows.n_columns))


@kernel
def take(rows: Rows, chosen: np.ndarray) -> tuple[Rows, np.ndarray]:
    """The chosen rows over the columns that they use, and which columns those are."""
    starts = np.zeros(len(chosen) + 1, np.uint64)
    for i, row in enumerate(chosen):
        starts[i + 1] = starts[i] + rows.starts[row + 1] - rows.starts[row]
    columns = np.empty(np.int64(starts[-1]), np.uint32)
    values = np.empty(len(columns), np.float32)
    place = np.zeros(rows.n_columns, np.uint32)  # a column's new number plus one
    used = np.empty(min(rows.n_columns, len(columns)), np.uint32)
    n_used = size = 0
    for row in chosen:
        for at in range(rows.starts[row], rows.starts[row + 1]):
            column = rows.columns[at]
            if place[column] == 0:
                used[n_used] = column
                n_used += 1
                place[column] = n_used
            columns[size] = place[column] - 1
            values[size] = rows.values[at]
            size += 1
    return Rows(starts, columns, values, n_used), used[:n_used]
