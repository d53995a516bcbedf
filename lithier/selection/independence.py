"""Chi-square tests of whether a column and the class are independent, given other columns.

Rows that agree in the given columns form a stratum. Each stratum has a table of value by class, and the
tables' statistics and degrees of freedom are summed. A test returns its evidence, -ln p, since p itself soon
underflows.

Where rows come in groups, each statistic is divided by its design effect: the number of rows that are worth
one independent row, as in Rao and Scott's first-order correction.
"""

from functools import partial
from math import ceil
from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc, gammaln, xlogy

from lithier.compiled import inner, kernel
from lithier.compiled.intrinsics import count_ones
from lithier.threads import count_threads, thread_map

_WORD = 64  # rows in a word of a bit set
_COLUMNS_PER_BLOCK = 256  # a whole number of SIMD steps, whose sums stay in the processor's nearest cache
_SETS_PER_BLOCK = 2048  # bounds the memory where columns have many values
_WORDS_PER_BLOCK = 2**22  # and where there are many rows
_TIE = 1e-9  # statistics that are this close differ only by the order of their sums


class _Layout(NamedTuple):
    """Where the rows lie in a bit set. They are grouped by class, and each class starts a word."""

    positions: np.ndarray  # each row's bit
    class_starts: np.ndarray  # class c has the words class_starts[c] : class_starts[c + 1]

    @staticmethod
    def of(classes: np.ndarray) -> "_Layout":
        sizes = np.bincount(classes)
        class_starts = _starts(-(-sizes // _WORD))
        padding = class_starts * _WORD - _starts(sizes)
        places = np.empty(len(classes), np.int64)
        places[np.argsort(classes, kind="stable")] = np.arange(len(classes))
        return _Layout(places + padding[classes], class_starts)


class _Scratch(NamedTuple):
    """The arrays in which a block of columns is tested. A column of the block is last in each shape."""

    sets: np.ndarray  # [word, value × column]: the rows that have each value, as one bit per row
    strata: np.ndarray  # [word, stratum]: likewise
    by_class: np.ndarray  # a stratum's rows, for each class that it has
    counts: np.ndarray  # [class, value × column]: the same, within each set
    totals: np.ndarray  # for one value: the counts, summed over the classes
    squares: np.ndarray  # likewise, their squares over `by_class`
    pearson: np.ndarray  # Pearson's statistic, summed over the strata so far
    half_ratio: np.ndarray  # likewise, half of the likelihood ratio's
    freedoms: np.ndarray  # likewise


class BinnedTable:
    """Columns of small codes and their classes, ready for many tests. `codes` has a row for each column."""

    def __init__(self, codes: np.ndarray, classes: np.ndarray, effects: np.ndarray | float = 1.0) -> None:
        self.codes = codes
        self._effects = np.broadcast_to(effects, len(codes))  # see `design_effects`
        self._sizes = codes.max(axis=1).astype(np.int64) + 1
        self._layout = _Layout.of(classes)
        counts = np.arange(len(classes) + 1)
        self._x_log_x = xlogy(counts, counts)  # looked up, as logarithms would take most of the time

    def strongest(self, family: np.ndarray, n_jobs: int | None = 1) -> tuple[np.ndarray, np.ndarray]:
        """Return each column's highest evidence in a family of tests, and the first test that gives it.

        `family` has a row for each test, with the columns that are given in it.
        """
        n_strata = self._sizes[family].prod(axis=1).max()
        test_block = partial(
            _test_block, self.codes, self._sizes, self._layout, self._x_log_x, family, n_strata
        )
        contenders = thread_map(test_block, self._blocks(count_threads(n_jobs)), n_jobs)
        by_field = zip(*contenders, strict=True)
        columns, tests, statistics, freedoms = (np.concatenate(parts) for parts in by_field)
        evidence = _evidence(statistics / self._effects[columns], freedoms)
        evidence = evidence.round(6)  # so that equal columns tie, whatever the order of their sums
        highest = np.full(len(self.codes), -np.inf)
        np.maximum.at(highest, columns, evidence)
        is_highest = evidence == highest[columns]
        first = np.full(len(self.codes), len(family))
        np.minimum.at(first, columns[is_highest], tests[is_highest])
        return highest, first

    def _blocks(self, n_threads: int) -> list[np.ndarray]:
        """Divide the columns into blocks, in each of which all have the same number of values."""
        blocks = []
        n_sets = min(_SETS_PER_BLOCK, _WORDS_PER_BLOCK // self._layout.class_starts[-1])
        for size in np.unique(self._sizes):
            columns = np.flatnonzero(self._sizes == size)
            width = min(_COLUMNS_PER_BLOCK, max(1, n_sets // size), ceil(len(self.codes) / n_threads))
            blocks += np.split(columns, range(width, len(columns), width))
        return blocks


def design_effects(binnings: np.ndarray, classes: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Return by how much groups of rows inflate each column's statistic. Each binning has a row per column.

    That is 1 + (rows in a group - 1) × the column's likeness within groups × the class's. So a group counts
    as one row where both are constant in it, and as all its rows where either varies freely.

    >>> patients = np.repeat([0, 1, 2, 3], 2)
    >>> columns = np.array([patients % 2, [0, 1] * 4])
    >>> design_effects(columns[None], patients // 2, patients).tolist()
    [2.0, 1.0]
    """
    sizes = np.bincount(groups)
    pairs_within = int(sizes @ (sizes - 1))
    if not pairs_within or sizes.max() == len(groups):
        return np.ones(binnings.shape[1])
    likeness = np.max([_likeness(codes, groups, pairs_within) for codes in binnings], axis=0)
    n_companions = pairs_within / len(groups)
    return 1 + n_companions * likeness * _likeness(classes[None], groups, pairs_within)


def _likeness(codes: np.ndarray, groups: np.ndarray, pairs_within: int) -> np.ndarray:
    """Return each column's kappa: 0 if rows of one group agree no more often than others, 1 if always."""
    pairs_between = len(groups) * (len(groups) - 1) - pairs_within
    by_group = np.argsort(groups)
    agree_within = _count_equal_pairs(codes, groups, by_group)
    agree_between = _count_equal_pairs(codes, np.zeros_like(groups), by_group) - agree_within
    by_chance = agree_between / pairs_between
    beyond_chance = (agree_within / pairs_within - by_chance).clip(0)
    return np.divide(beyond_chance, 1 - by_chance, out=np.zeros(len(codes)), where=by_chance < 1)


@kernel(allocates=True)
def _count_equal_pairs(codes: np.ndarray, groups: np.ndarray, by_group: np.ndarray) -> np.ndarray:
    """Count each column's ordered pairs of rows that share a group and a code. `by_group` sorts the rows."""
    n_pairs = np.zeros(len(codes), np.int64)
    n_seen = np.zeros(codes.max() + 1, np.int64)  # each code's rows so far, in its latest group
    latest_group = np.zeros(len(n_seen), np.int64)
    for column in range(len(codes)):
        n_seen[:] = 0
        for row in by_group:
            code = codes[column, row]
            n_earlier = n_seen[code] * (latest_group[code] == groups[row])
            n_pairs[column] += 2 * n_earlier
            n_seen[code] = n_earlier + 1
            latest_group[code] = groups[row]
    return n_pairs


def _starts(sizes: np.ndarray) -> np.ndarray:
    return np.concatenate([[0], np.cumsum(sizes)])


def _evidence(statistics: np.ndarray, freedoms: np.ndarray) -> np.ndarray:
    """Return -ln p. Where p underflows, use the leading term of the tail's expansion."""
    p = np.where(freedoms > 0, chdtrc(freedoms.clip(1), statistics.clip(0)), 1.0)
    evidence = -np.log(p.clip(1e-300))
    far = p < 1e-300
    x = statistics[far] / 2
    shape = freedoms[far] / 2
    evidence[far] = x - shape * np.log(x) + gammaln(shape) + np.log(x - shape + 1)
    return evidence


@kernel(allocates=True)
def _test_block(
    codes: np.ndarray,
    sizes: np.ndarray,
    layout: _Layout,
    x_log_x: np.ndarray,
    family: np.ndarray,
    n_strata: int,
    block: np.ndarray,
) -> tuple[np.ndarray, ...]:
    """Run a family's tests on a block of columns, and return its `_contenders`."""
    width = len(block)
    n_sets = sizes[block[0]] * width
    n_words = layout.class_starts[-1]
    n_classes = len(layout.class_starts) - 1
    scratch = _Scratch(
        sets=np.zeros((n_words, n_sets), np.uint64),
        strata=np.empty((n_words, n_strata), np.uint64),
        by_class=np.empty(n_classes, np.int64),
        counts=np.empty((n_classes, n_sets), np.uint32),
        totals=np.empty(width, np.uint32),
        squares=np.empty(width, np.float64),
        pearson=np.empty(width, np.float64),
        half_ratio=np.empty(width, np.float64),
        freedoms=np.empty(width, np.uint32),
    )
    statistics = np.empty((width, len(family)), np.float64)
    freedoms = np.empty((width, len(family)), np.uint32)
    _pack(codes, block, layout.positions, scratch.sets)
    _test(codes, sizes, family, layout, x_log_x, scratch, statistics, freedoms)
    return _contenders(block, statistics, freedoms)


@kernel(allocates=True)
def _contenders(block: np.ndarray, statistics: np.ndarray, freedoms: np.ndarray) -> tuple[np.ndarray, ...]:
    """Return the column, test, statistic and freedom of each result that may be its column's strongest.

    A test is beaten by any other with as large a statistic and no more degrees of freedom. So few
    are left, and only they need a p-value, which takes several times as long as a statistic.
    """
    n_columns, n_tests = statistics.shape
    largest = np.empty(freedoms.max() + 1, np.float64)  # one column's, for each degree of freedom
    test_of_largest = np.empty(len(largest), np.int64)
    found = np.empty((3, n_columns * min(n_tests, len(largest))), np.int64)
    found_statistics = np.empty(found.shape[1], np.float64)
    n_found = 0
    for column in range(n_columns):
        largest[:] = -np.inf
        for test in range(n_tests):
            freedom = freedoms[column, test]
            if statistics[column, test] > largest[freedom] + _TIE:
                largest[freedom] = statistics[column, test]
                test_of_largest[freedom] = test
        to_beat = -np.inf
        for freedom, statistic in enumerate(largest):
            if statistic > to_beat:
                to_beat = statistic
                found[0, n_found] = block[column]
                found[1, n_found] = test_of_largest[freedom]
                found[2, n_found] = freedom
                found_statistics[n_found] = statistic
                n_found += 1
    return found[0, :n_found], found[1, :n_found], found_statistics[:n_found], found[2, :n_found]


@kernel
def _pack(codes: np.ndarray, block: np.ndarray, positions: np.ndarray, sets: np.ndarray) -> None:
    """Fill the bit sets of a block. The spare bits at the end of a class stay 0, so they never count."""
    for i, column in enumerate(block):
        for row, position in enumerate(positions):
            _add_row(sets, codes[column, row] * len(block) + i, position)


@inner
def _add_row(sets: np.ndarray, which: int, position: int) -> None:
    bit = np.uint64(1) << np.uint64(position % _WORD)
    sets[np.uint64(position // _WORD), np.uint64(which)] |= bit


@kernel(error_model="numpy")  # a check for division by zero would rule out SIMD
def _test(
    codes: np.ndarray,
    sizes: np.ndarray,
    family: np.ndarray,
    layout: _Layout,
    x_log_x: np.ndarray,
    scratch: _Scratch,
    statistics: np.ndarray,
    freedoms: np.ndarray,
) -> None:
    """Fill in the statistics and degrees of freedom of a block of columns, as `[column, test]`.

    The statistic is the smaller of Pearson's and the likelihood ratio's. Each follows chi-square poorly when
    counts are small, but in different ways: Pearson's is inflated when a rare value meets a rare class, and
    the likelihood ratio over many small strata.

    The innermost loops run over the block's columns, so that SIMD instructions test several at once.
    """
    for test in range(len(family)):
        _fill_strata(codes, sizes, family[test], layout.positions, scratch.strata)
        scratch.pearson[:] = 0
        scratch.half_ratio[:] = 0
        scratch.freedoms[:] = 0
        for stratum in range(scratch.strata.shape[1]):
            n_classes = _count(stratum, layout.class_starts, scratch)
            if n_classes > 1:  # a stratum of one class adds nothing
                _add_stratum(n_classes, x_log_x, scratch)
        for column in range(len(statistics)):
            statistics[column, test] = min(scratch.pearson[column], 2 * scratch.half_ratio[column])
            freedoms[column, test] = scratch.freedoms[column]


@inner
def _fill_strata(
    codes: np.ndarray, sizes: np.ndarray, given: np.ndarray, positions: np.ndarray, strata: np.ndarray
) -> None:
    """Make a bit set for each combination of the given columns' values."""
    strata[:] = 0
    for row, position in enumerate(positions):
        stratum = 0
        for column in given:
            stratum = stratum * sizes[column] + codes[column, row]
        _add_row(strata, stratum, position)


@inner
def _count(stratum: int, class_starts: np.ndarray, scratch: _Scratch) -> int:
    """Fill `by_class` and `counts` for the classes that a stratum has, and return their number."""
    n_classes = 0
    for label in range(len(class_starts) - 1):
        counts = scratch.counts[n_classes]
        n_rows = np.int64(0)
        for word in range(class_starts[label], class_starts[label + 1]):
            bits = scratch.strata[word, stratum]
            if not bits:
                continue
            if not n_rows:
                counts[:] = 0
            n_rows += np.int64(count_ones(bits))
            for i in range(len(counts)):
                counts[i] += count_ones(scratch.sets[word, i] & bits)
        if n_rows:
            scratch.by_class[n_classes] = n_rows
            n_classes += 1
    return n_classes


@inner
def _add_stratum(n_classes: int, x_log_x: np.ndarray, scratch: _Scratch) -> None:
    """Add the stratum that was just counted to each column's sums. Values that it lacks do not count."""
    _, _, by_class, counts, totals, squares, pearson, half_ratio, freedoms = scratch
    width = len(freedoms)
    n_rows = 0
    class_logs = 0.0
    for size in by_class[:n_classes]:
        n_rows += size
        class_logs += x_log_x[size]
    for first in range(0, counts.shape[1], width):  # one value of each column
        totals[:] = 0
        squares[:] = 0
        for label in range(n_classes):
            cells = counts[label][first : first + width]
            share = 1 / by_class[label]
            for column in range(width):
                totals[column] += cells[column]
                squares[column] += share * cells[column] * cells[column]
            for column in range(width):  # apart, as a look-up would keep the loop above from using SIMD
                half_ratio[column] += x_log_x[cells[column]]
        for column in range(width):
            # With n - 1, its mean is the degrees of freedom exactly.
            pearson[column] += (n_rows - 1) * squares[column] / max(totals[column], 1)
            freedoms[column] += (totals[column] > 0) * (n_classes - 1)
        for column in range(width):
            half_ratio[column] -= x_log_x[totals[column]]
    stratum_logs = x_log_x[n_rows] - class_logs
    for column in range(width):
        pearson[column] -= n_rows - 1
        half_ratio[column] += stratum_logs
        freedoms[column] -= n_classes - 1
