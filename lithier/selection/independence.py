"""Chi-square tests of whether a column and the class are independent, given other columns.

Rows that agree in the given columns form a stratum. Each stratum has a table of value by class, and the
tables' statistics and degrees of freedom are summed. A test returns its evidence, -ln p, since p itself soon
underflows.

Where rows come in groups, each statistic is divided by its design effect: the number of rows that are worth
one independent row, as in Rao and Scott's first-order correction.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc, gammaln, xlogy

from lithier.compiled import kernel
from lithier.compiled.intrinsics import count_ones

_WORD = 64  # rows in a word of a bit set


class BitSets(NamedTuple):
    """For each value of each column, the rows that have it, as one bit per row."""

    words: np.ndarray  # one row per value; table rows are grouped by class, and each class starts a word
    column_starts: np.ndarray  # column j's values are the rows column_starts[j] : column_starts[j + 1]
    class_starts: np.ndarray  # likewise, the words of each class


class BinnedTable:
    """Columns of small codes and their classes, ready for many tests. `codes` has a row for each column."""

    def __init__(self, codes: np.ndarray, classes: np.ndarray, effects: np.ndarray | float = 1.0) -> None:
        self.codes, self.classes = codes, classes
        self._effects = effects  # see `design_effects`
        self.sizes = codes.max(axis=1).astype(np.int64) + 1
        counts = np.arange(len(classes) + 1)
        self._x_log_x = xlogy(counts, counts)  # looked up, as logarithms would take most of the time

    def evidence(self, given: tuple[int, ...] = ()) -> np.ndarray:
        """Return the evidence for every column, given these columns. It takes one pass per column."""
        strata = np.zeros(len(self.classes), np.int64)
        for column in given:
            strata = strata * self.sizes[column] + self.codes[column]
        statistics, freedoms = _test_by_rows(self.codes, self.sizes, strata, self.classes, self._x_log_x)
        return _evidence(statistics / self._effects, freedoms)

    def bit_sets(self) -> BitSets:
        """Return the table as bit sets, for `evidence_given_each`."""
        class_starts = _starts(-(-np.bincount(self.classes) // _WORD))
        column_starts = _starts(self.sizes)
        words = _pack(self.codes, self.classes, column_starts, class_starts)
        return BitSets(words, column_starts, class_starts)

    def evidence_given_each(self, bits: BitSets, partners: Sequence[int]) -> np.ndarray:
        """Return `evidence((partner,))` for each partner, counting 64 rows per step."""
        statistics, freedoms = zip(
            *(_test_by_bits(bits, partner, self._x_log_x) for partner in partners), strict=True
        )
        return _evidence(np.array(statistics) / self._effects, np.array(freedoms))


def design_effects(
    codes: Sequence[Sequence[np.ndarray]], classes: np.ndarray, groups: np.ndarray
) -> np.ndarray:
    """Return, per column, by how much groups of rows inflate its statistic. `codes` has its binnings.

    That is 1 + (rows in a group - 1) × the column's likeness within groups × the class's. So a group counts
    as one row where both are constant in it, and as all its rows where either varies freely.

    >>> patients = np.repeat([0, 1, 2, 3], 2)
    >>> design_effects([[patients % 2], [np.array([0, 1] * 4)]], patients // 2, patients).tolist()
    [2.0, 1.0]
    """
    n_companions = _count_equal_pairs(groups) / len(groups)
    likeness = np.array([max(_likeness(binning, groups) for binning in column) for column in codes])
    return 1 + n_companions * likeness * _likeness(classes, groups)


def _likeness(codes: np.ndarray, groups: np.ndarray) -> float:
    """Return kappa: from 0, if rows of one group agree no more often than others, to 1 if they always do."""
    pairs_within = _count_equal_pairs(groups)
    pairs_between = len(groups) * (len(groups) - 1) - pairs_within
    if not pairs_within or not pairs_between:
        return 0.0
    agree_within = _count_equal_pairs(groups * (int(codes.max()) + 1) + codes)
    by_chance = (_count_equal_pairs(codes) - agree_within) / pairs_between
    if by_chance == 1:
        return 0.0
    return max(0.0, (agree_within / pairs_within - by_chance) / (1 - by_chance))


def _count_equal_pairs(codes: np.ndarray) -> int:
    """Count the ordered pairs of rows that have the same code."""
    sizes = np.unique(codes, return_counts=True)[1]
    return int(sizes @ (sizes - 1))


def _starts(sizes: np.ndarray) -> np.ndarray:
    return np.concatenate([[0], np.cumsum(sizes)])


def _evidence(statistics: np.ndarray, freedoms: np.ndarray) -> np.ndarray:
    """Return -ln p. Where p underflows, use the leading term of the tail's expansion."""
    p = np.where(freedoms > 0, chdtrc(freedoms.clip(1), statistics.clip(0)), 1.0)
    evidence = -np.log(p.clip(1e-300))
    far = p < 1e-300
    x, shape = statistics[far] / 2, freedoms[far] / 2
    evidence[far] = x - shape * np.log(x) + gammaln(shape) + np.log(x - shape + 1)
    return evidence


@kernel(allocates=True)
def _statistic(counts: np.ndarray, x_log_x: np.ndarray, by_class: np.ndarray) -> tuple[float, int]:
    """Return the statistic and degrees of freedom of `counts[stratum, value, class]`.

    The statistic is the smaller of Pearson's and the likelihood ratio's. Each follows chi-square poorly when
    counts are small, but in different ways: Pearson's is inflated when a rare value meets a rare class, and
    the likelihood ratio over many small strata. Values and classes that a stratum lacks do not count.
    `by_class` is scratch space.
    """
    n_strata, n_values, n_classes = counts.shape
    pearson, half_ratio, freedom = 0.0, 0.0, 0
    for stratum in range(n_strata):
        n_rows = classes_seen = values_seen = 0
        for label in range(n_classes):
            total = 0
            for value in range(n_values):
                total += counts[stratum, value, label]
            by_class[label] = total
            if total:
                n_rows += total
                classes_seen += 1
                half_ratio -= x_log_x[total]
        if not n_rows:
            continue
        agreement = 0.0
        for value in range(n_values):
            total, squares = 0, 0.0
            for label in range(n_classes):
                count = counts[stratum, value, label]
                if count:
                    total += count
                    squares += count * count / by_class[label]
                    half_ratio += x_log_x[count]
            if total:
                values_seen += 1
                agreement += squares / total
                half_ratio -= x_log_x[total]
        half_ratio += x_log_x[n_rows]
        pearson += (n_rows - 1) * (agreement - 1)  # with n - 1, its mean is the degrees of freedom exactly
        freedom += (values_seen - 1) * (classes_seen - 1)
    return min(pearson, 2 * half_ratio), freedom


@kernel(allocates=True)
def _test_by_rows(
    codes: np.ndarray, sizes: np.ndarray, strata: np.ndarray, classes: np.ndarray, x_log_x: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return each column's statistic and degrees of freedom within `strata`, which has a code per row."""
    n_strata, n_classes = strata.max() + 1, classes.max() + 1
    statistics, freedoms = np.zeros(len(codes)), np.zeros(len(codes))
    by_class = np.zeros(n_classes, np.int64)
    for column in range(len(codes)):
        counts = np.zeros((n_strata, sizes[column], n_classes), np.int64)
        for row in range(len(classes)):
            counts[np.uint64(strata[row]), codes[column, row], np.uint64(classes[row])] += 1
        statistics[column], freedoms[column] = _statistic(counts, x_log_x, by_class)
    return statistics, freedoms


@kernel(allocates=True)
def _pack(
    codes: np.ndarray, classes: np.ndarray, column_starts: np.ndarray, class_starts: np.ndarray
) -> np.ndarray:
    """Build the `words` of `BitSets`. The spare bits at the end of a class are 0, so they never count."""
    positions, next_position = np.empty(len(classes), np.int64), class_starts * _WORD
    for row, label in enumerate(classes):
        positions[row] = next_position[label]
        next_position[label] += 1
    words = np.zeros((column_starts[-1], class_starts[-1]), np.uint64)
    for column in range(len(codes)):
        for row, position in enumerate(positions):
            bit = np.uint64(1) << np.uint64(position % _WORD)
            words[column_starts[column] + codes[column, row], position // _WORD] |= bit
    return words


@kernel(allocates=True)
def _test_by_bits(bits: BitSets, partner: int, x_log_x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each column's statistic and degrees of freedom within the values of the column `partner`.

    A cell's count is the number of bits that two sets share within one class's words. There is one test per
    pair of columns, and the bit sets make that affordable on long tables.
    """
    words, column_starts, class_starts = bits
    n_columns, n_classes = len(column_starts) - 1, len(class_starts) - 1
    first_stratum, n_strata = column_starts[partner], column_starts[partner + 1] - column_starts[partner]
    statistics, freedoms = np.zeros(n_columns), np.zeros(n_columns)
    by_class = np.zeros(n_classes, np.int64)
    counts = np.zeros((n_strata, 0, n_classes), np.int64)
    for column in range(n_columns):
        first_value, n_values = column_starts[column], column_starts[column + 1] - column_starts[column]
        if n_values != counts.shape[1]:
            counts = np.zeros((n_strata, n_values, n_classes), np.int64)
        for value in range(n_values):
            for stratum in range(n_strata):
                one, other = np.uint64(first_stratum + stratum), np.uint64(first_value + value)
                for label in range(n_classes):
                    count = np.int64(0)
                    # Unsigned indices cannot wrap round, which lets the compiler use SIMD instructions.
                    for word in range(np.uint64(class_starts[label]), np.uint64(class_starts[label + 1])):
                        count += np.int64(count_ones(words[one, word] & words[other, word]))
                    counts[stratum, value, label] = count
        statistics[column], freedoms[column] = _statistic(counts, x_log_x, by_class)
    return statistics, freedoms
