"""The hash table and the sparse rows' operations, against dictionaries and SciPy."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from lithier.compiled.hashing import HashTable, number
from lithier.compiled.sparse import CsrArrays, Stack, as_csr_arrays, as_matrix, column_totals, sort_rows

# Keys that share their slot, or their slot and the bits that a slot keeps of them.
KEYS = st.lists(
    st.builds(lambda high, middle, low: high << 60 | middle << 20 | low, *[st.integers(0, 3)] * 3)
)


def as_keys(keys):
    return np.array(keys, np.uint64)


@given(KEYS, KEYS)
def test_keys_are_numbered_and_found_as_by_a_dictionary(keys, asked):
    expected = {key: index for index, key in enumerate(dict.fromkeys(keys))}
    numbers, firsts = number(as_keys(keys))
    assert numbers.tolist() == [expected[key] for key in keys]
    assert firsts.tolist() == [keys.index(key) for key in expected]
    found = HashTable.of(as_keys(keys)).find(as_keys(asked))
    assert found.tolist() == [expected.get(key, len(expected)) for key in asked]


@given(st.lists(st.lists(st.integers(0, 9999), unique=True), min_size=1))
def test_rows_are_sorted_with_their_values_and_without_zeros(rows):
    columns = np.array([column for row in rows for column in row], np.uint32)
    starts = np.cumsum([0, *map(len, rows)]).astype(np.uint64)
    ordered = sort_rows(CsrArrays(starts, columns, columns.astype(np.float32) / 2, 10_000))
    assert ordered.columns.tolist() == [column for row in rows for column in sorted(row) if column]
    assert ordered.sizes().tolist() == [np.count_nonzero(row) for row in rows]
    assert np.array_equal(ordered.values, ordered.columns / 2)


def test_a_stack_outgrows_its_capacity_and_shifts_columns():
    parts, stack = [sparse.random(5, 4, 0.5, "csr", np.float32, seed) for seed in range(3)], Stack(capacity=1)
    for index, part in enumerate(parts):
        stack.append(as_csr_arrays(part), shift=4 * index)
    assert (as_matrix(stack.rows(12)) != sparse.block_diag(parts)).nnz == 0


def test_the_totals_of_the_marked_rows():
    rows = as_csr_arrays([[1, 0, 2], [3, 0, 0], [5, 0, 7]])
    assert column_totals(rows).tolist() == [[3, 0, 2], [9, 0, 9]]
    assert column_totals(rows, np.array([True, True, False])).tolist() == [[2, 0, 1], [4, 0, 2]]
