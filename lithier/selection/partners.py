"""Search, for each column, for the other columns given which it tells most of the class."""

from collections.abc import Callable, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from lithier.selection.columns import best_first, binned
from lithier.selection.cuts import Quantiles
from lithier.selection.independence import BinnedTable
from lithier.selection.typed_column import Column
from lithier.threads import thread_map

Partners = tuple[int, ...]
Test = Callable[[Sequence[Partners]], np.ndarray]  # the evidence for every column, given each set of partners

_FEWEST_PARTNERS = 20
_N_LEADERS = 8  # each pair of this many best columns is tried
_N_FAMILIES = 3  # alone, given one column, and given two
_TESTS_A_BATCH = 1 << 20  # bounds the memory of results that wait to be merged
_TASKS_A_BATCH = 16  # with a task for each test, threads would mostly wait for the interpreter
_FEWEST_ROWS_FOR_THREADS = 20_000  # to bin columns in, for the same reason


class Resolution(NamedTuple):
    """How finely columns are seen. A categorical column's rarest values are pooled to fit."""

    n_bins: int
    n_categories: int


# Coarse bins need the fewest rows and fine ones see more shapes. The finest are for columns alone.
_RESOLUTIONS = (Resolution(2, 4), Resolution(4, 16), Resolution(16, 256))


class Findings(NamedTuple):
    """For each column, its best test in one family: the evidence, -ln p, and the columns that were given.

    p is already multiplied by the number of tests in the family and by the number of families. So each family
    has an equal share of the error, and a column that tells alone does not pay for the many tests of pairs.
    """

    evidence: np.ndarray
    partners: list[Partners]


def count_partners(width: int, screen_above: int) -> int:
    """All columns; or of a wider table, as many as take the same number of tests."""
    return min(width, max(screen_above**2 // width, _FEWEST_PARTNERS))


def best_evidence(findings: Sequence[Findings]) -> np.ndarray:
    """Each column's evidence in its best family."""
    return np.max([family.evidence for family in findings], axis=0)


def search(
    columns: Sequence[Column],
    classes: np.ndarray,
    n_partners: int,
    n_jobs: int | None,
    also: Sequence[int] = (),
) -> tuple[Findings, Findings, Findings]:
    """Test each column alone, given each of the `n_partners` best alone, and given pairs of the very best.

    The columns in `also` are partners however little they tell alone.
    """
    by_column = thread_map(_codes, columns, n_jobs if len(classes) >= _FEWEST_ROWS_FOR_THREADS else 1)
    tables = [BinnedTable(codes, classes) for codes in np.stack(by_column, axis=1)]
    coarse = _distinct(tables[:-1])
    alone = _best_of([()], _distinct(tables), _by_rows, n_jobs)

    partners = dict.fromkeys([*best_first(alone.evidence)[:n_partners], *also])
    singles = [(int(column),) for column in partners]
    given_one = _best_of(singles, coarse, _by_bit_sets, n_jobs)
    leaders = best_first(np.maximum(alone.evidence, given_one.evidence))[:_N_LEADERS]
    pairs = list(combinations(leaders.tolist(), 2))
    return alone, given_one, _best_of(pairs, coarse, _by_rows, n_jobs)


def _by_rows(table: BinnedTable) -> Test:
    return lambda family: np.array([table.evidence(given) for given in family])


def _by_bit_sets(table: BinnedTable) -> Test:
    bits = table.bit_sets()
    return lambda family: table.evidence_given_each(bits, [partner for (partner,) in family])


def _best_of(
    family: Sequence[Partners],
    tables: Sequence[BinnedTable],
    test_on: Callable[[BinnedTable], Test],
    n_jobs: int | None,
) -> Findings:
    n_columns = len(tables[0].codes)
    best, chosen = np.full(n_columns, -np.inf), np.zeros(n_columns, int)
    if not family:
        return Findings(best, [()] * n_columns)
    step = max(1, _TESTS_A_BATCH // n_columns)
    for test in map(test_on, tables):
        for start in range(0, len(family), step):
            given = family[start : start + step]
            size = -(-len(given) // _TASKS_A_BATCH)
            tasks = [given[first : first + size] for first in range(0, len(given), size)]
            # Rounded, so that equal columns tie whatever the order of their sums.
            batch = np.round(np.concatenate(thread_map(test, tasks, n_jobs)), 6)
            chosen = np.where(batch.max(axis=0) > best, start + batch.argmax(axis=0), chosen)
            best = np.maximum(best, batch.max(axis=0))
    n_tests = _N_FAMILIES * len(family) * len(tables)
    return Findings(best - np.log(n_tests), [family[place] for place in chosen])


def _codes(column: Column) -> list[np.ndarray]:
    """The column at each resolution, a byte a row."""
    values = column.values
    if column.is_category:
        ranks = np.argsort(best_first(np.bincount(values)))  # the commonest category first
        return [ranks.clip(max=each.n_categories - 1).astype(np.uint8)[values] for each in _RESOLUTIONS]
    quantiles = Quantiles(values)
    return [binned(values, quantiles.cuts(each.n_bins), np.uint8) for each in _RESOLUTIONS]


def _distinct(tables: Sequence[BinnedTable]) -> list[BinnedTable]:
    """Where every column has few values, a finer table is the same one, and must not count as more tests."""
    finer = zip(tables[1:], tables, strict=False)
    return [tables[0], *(table for table, before in finer if not np.array_equal(table.codes, before.codes))]
