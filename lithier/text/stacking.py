"""Put sparse matrices together, under or beside each other, with fewer copies than SciPy makes."""

from collections.abc import Iterable, Sequence

import numpy as np
from scipy import sparse

from lithier.compiled import kernel


def stack_rows(parts: Iterable[sparse.csr_matrix], room: int) -> sparse.csr_matrix:
    """Float32 matrices, with at most `room` entries in all, under each other.

    Each is let go as soon as it is copied, so that the whole is never held twice.
    """
    columns, values = np.empty(room, np.int32), np.empty(room, np.float32)
    starts, end = [np.zeros(1, np.int64)], 0
    for part in parts:
        columns[end : end + part.nnz], values[end : end + part.nnz] = part.indices, part.data
        starts.append(part.indptr[1:] + np.int64(end))
        end += part.nnz
    columns.resize(end, refcheck=False)
    values.resize(end, refcheck=False)
    all_starts = np.concatenate(starts)
    return sparse.csr_matrix((values, columns, all_starts), (len(all_starts) - 1, part.shape[1]))


def side_by_side(parts: Sequence[sparse.csr_matrix]) -> sparse.csr_matrix:
    """CSR matrices with the same rows, as one."""
    starts = np.array([part.indptr for part in parts], np.int64).sum(axis=0)
    columns = np.empty(starts[-1], np.int32)
    values = np.empty(starts[-1], np.result_type(*(part.dtype for part in parts)))
    ends, width = starts[:-1].copy(), 0
    for part in parts:
        _append(part.indptr, part.indices, part.data, width, ends, columns, values)
        width += part.shape[1]
    return sparse.csr_matrix((values, columns, starts), (len(ends), width))


@kernel
def _append(
    starts: np.ndarray,
    columns: np.ndarray,
    values: np.ndarray,
    shift: int,
    ends: np.ndarray,
    all_columns: np.ndarray,
    all_values: np.ndarray,
) -> None:
    """Add each row of a matrix, its columns shifted, to that row of a wider one, which has these ends."""
    for row in range(len(ends)):
        source, target, size = np.uint64(starts[row]), np.uint64(ends[row]), starts[row + 1] - starts[row]
        for i in range(np.uint64(size)):
            all_columns[target + i], all_values[target + i] = columns[source + i] + shift, values[source + i]
        ends[row] += size
