"""The random forest that scores a set of columns, and the sample of a table that it is trained on.

The forest is Breiman's, with scikit-learn's defaults: bootstrap samples, Gini splits among sqrt(columns)
candidates, and pure leaves. One `select` grows hundreds of forests and predicts with each only once, so a
tree is grown in compiled code, only where a test row goes, and is never stored.
"""

from collections.abc import Sequence

import numpy as np

from lithier.compiled import kernel
from lithier.compiled.intrinsics import lowest_one
from lithier.selection.columns import Column
from lithier.statistics.groups import count_testable, group_folds, join_groups
from lithier.statistics.splits import copies_of_rows, make_folds
from lithier.threads import thread_map

N_FOLDS = 5
MIN_ROWS = 2 * N_FOLDS
MAX_ROWS = 5000
_N_BATCHES = 4
_TREES_PER_BATCH = 10
_WORD = 64  # ranks in a word of a bit set


class ForestSample:
    """Up to about `MAX_ROWS` rows of a table.

    The columns must not include an id, which would hide that two rows are copies. `groups` has a number for
    each row of the table, if rows come in groups.
    """

    def __init__(
        self, columns: Sequence[Column], classes: np.ndarray, groups: np.ndarray | None = None
    ) -> None:
        self.rows = sample_rows(classes)
        columns = take_rows(columns, self.rows)
        self.classes = classes[self.rows]
        self.ranks = _ranks(columns, len(self.rows))
        self.copies = copies(columns, len(self.rows))
        self.groups = None if groups is None else join_groups(self.copies, groups[self.rows])

    def has_groups_for(self, n_folds: int) -> bool:
        """Return whether each of so many folds gets a group to test. True if there are no groups."""
        return self.groups is None or count_testable(self.classes, self.groups) >= n_folds

    def folds(self, n_folds: int, seed: int) -> list[np.ndarray]:
        """Return a mask of test rows for each stratified fold. A group, or a row's copies, is in one fold."""
        random = np.random.default_rng(seed)
        if self.groups is None:
            return make_folds(self.classes, n_folds, random, self.copies, test_all=True)
        return group_folds(self.classes, n_folds, random, self.groups)

    def standard_error(self, terms: np.ndarray, rows: np.ndarray | slice = slice(None)) -> float:
        """Return that of a sum with a term for each of these rows. A group's terms count as one."""
        if self.groups is not None:
            terms = np.bincount(self.groups[rows], terms)
        return float(np.linalg.norm(terms))

    def is_right(
        self, is_test: np.ndarray, columns: np.ndarray, n_jobs: int | None, seed: int = 0
    ) -> np.ndarray:
        """Return, per test row, whether a forest trained on the other rows' `columns` predicts it right."""
        ranks = self.ranks[columns]
        train = np.flatnonzero(~is_test)
        test = np.flatnonzero(is_test)
        if not len(ranks):
            return self.classes[test] == np.bincount(self.classes[train]).argmax()
        seeds = range(seed * _N_BATCHES, (seed + 1) * _N_BATCHES)
        votes = thread_map(lambda seed: _votes(ranks, self.classes, train, test, seed), seeds, n_jobs)
        return self.classes[test] == np.sum(votes, axis=0).argmax(axis=1)


def sample_rows(classes: np.ndarray) -> np.ndarray:
    """Return the rows, shuffled and then grouped by class. A long table is sampled to about `MAX_ROWS`.

    Each class keeps its share, and a rare class keeps at least one row per fold. The sample is deterministic.
    """
    shuffled = np.random.default_rng(0).permutation(len(classes))
    rows = shuffled[np.argsort(classes[shuffled], kind="stable")]
    sizes = np.bincount(classes)
    rank_in_class = np.arange(len(rows)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    quotas = np.round(sizes * MAX_ROWS / len(rows)).clip(N_FOLDS)
    return rows[rank_in_class < quotas[classes[rows]]]


def take_rows(columns: Sequence[Column], rows: np.ndarray) -> list[Column]:
    """Return the columns with only these rows."""
    return [Column(name, values[rows], is_category) for name, values, is_category in columns]


def copies(columns: Sequence[Column], n_rows: int) -> np.ndarray:
    """Return a group number for each row, which its copies share."""
    return copies_of_rows([column.values for column in columns], n_rows)


def recall_weights(classes: np.ndarray) -> np.ndarray:
    """Return a weight per row, such that the weights of the correct rows sum to the macro recall."""
    sizes = np.bincount(classes)
    return 1 / (sizes[classes] * np.count_nonzero(sizes))


def _ranks(columns: Sequence[Column], n_rows: int) -> np.ndarray:
    """Return one row per column: its values' dense ranks from 1, and 0 if missing. Trees need only order."""
    ranks = np.empty((len(columns), n_rows), np.uint32)
    for i, column in enumerate(columns):
        values = column.values.astype(float)
        _fill_ranks(values, values.argsort(), ranks[i])
    return ranks


@kernel
def _fill_ranks(values: np.ndarray, order: np.ndarray, ranks: np.ndarray) -> None:
    rank = 0
    previous = np.nan
    for row in order:
        rank += values[row] != previous
        previous = values[row]
        ranks[row] = 0 if np.isnan(previous) else rank


@kernel(allocates=True)
def _votes(
    ranks: np.ndarray, classes: np.ndarray, train: np.ndarray, test: np.ndarray, seed: int
) -> np.ndarray:
    """Return, per test row and class, the class's share of the row's leaf, summed over a batch of trees."""
    np.random.seed(seed)  # numba gives each thread a stream of its own
    (n_columns, n_rows), n_classes = ranks.shape, classes.max() + 1
    votes = np.zeros((n_rows, n_classes), np.float32)
    columns, n_tried = np.arange(n_columns), int(np.sqrt(n_columns))
    counts, scratch = np.zeros(n_classes, np.int64), _scratch(n_rows, n_classes)
    tested = test.astype(np.uint32)
    for _ in range(_TREES_PER_BATCH):
        weights = np.zeros(n_rows, np.int64)
        for _ in range(len(train)):
            weights[train[np.random.randint(len(train))]] += 1
        drawn = np.flatnonzero(weights).astype(np.uint32)
        nodes = [(0, len(drawn), 0, len(tested))]  # each node's run of `drawn`, and of `tested`
        while nodes:
            start, stop, test_start, test_stop = nodes.pop()
            rows, test_rows = drawn[start:stop], tested[test_start:test_stop]
            total = squares = 0
            for row in rows:
                squares += weights[row] * (2 * counts[classes[row]] + weights[row])
                counts[classes[row]] += weights[row]
                total += weights[row]
            best_purity, best_column, best_cut = 0.0, 0, np.int64(0)
            for tried in range(n_columns if squares < total * total else 0):
                if tried >= n_tried and best_purity:  # more are tried until one varies
                    break
                other = np.random.randint(tried, n_columns)
                columns[tried], columns[other] = columns[other], columns[tried]
                purity, cut = _best_cut(
                    ranks[columns[tried]], rows, classes, weights, counts, total, squares, scratch
                )
                if purity > best_purity:
                    best_purity, best_column, best_cut = purity, columns[tried], cut
            if best_purity:
                middle = start + _partition(rows, ranks[best_column], best_cut)
                test_middle = test_start + _partition(test_rows, ranks[best_column], best_cut)
                if test_start < test_middle:
                    nodes.append((start, middle, test_start, test_middle))
                if test_middle < test_stop:
                    nodes.append((middle, stop, test_middle, test_stop))
            for row in rows:
                if not best_purity and counts[classes[row]]:
                    for test_row in test_rows:
                        votes[test_row, classes[row]] += counts[classes[row]] / total
                counts[classes[row]] = 0
    return votes[test]


@kernel(inline="always")
def _scratch(n_rows: int, n_classes: int) -> tuple[np.ndarray, ...]:
    """Allocate the scratch arrays of `_best_cut`, which restores them after use."""
    occupied = np.zeros(n_rows // _WORD + 1, np.uint64)
    return (
        occupied,
        np.zeros(n_rows + 1, np.uint32),
        np.zeros(n_rows, np.uint32),
        np.zeros(n_classes, np.int64),
    )


@kernel(inline="always")
def _best_cut(
    ranks: np.ndarray,
    rows: np.ndarray,
    classes: np.ndarray,
    weights: np.ndarray,
    counts: np.ndarray,
    total: int,
    squares: int,
    scratch: tuple[np.ndarray, ...],
) -> tuple[float, np.int64]:
    """Return the Gini purity of a column's best cut (0 if it is constant), and the highest rank below it.

    `counts` are the node's weights by class, `total` their sum and `squares` the sum of their squares. The
    rows are sorted by a linked list per rank, so the cost has no factor of log(rows) or of the classes.
    """
    occupied, last_of_rank, row_before, below = scratch  # the lists store a row's number plus one, or 0
    top = np.uint32(0)
    for row in rows:
        rank = ranks[row]
        occupied[rank // np.uint32(_WORD)] |= np.uint64(1) << np.uint64(rank % _WORD)
        row_before[row], last_of_rank[rank], top = last_of_rank[rank], row + 1, max(top, rank)
    n_below, squares_below, squares_above = 0, 0, squares
    best_purity, best_cut, previous = 0.0, np.int64(0), np.int64(0)
    for word in range(top // _WORD + 1):
        bits, occupied[word] = occupied[word], 0
        while bits:
            current = word * _WORD + np.int64(lowest_one(bits))
            bits &= bits - np.uint64(1)
            if n_below:
                purity = squares_below / n_below + squares_above / (total - n_below)
                if purity > best_purity:
                    best_purity, best_cut = purity, (previous + current) // 2
            link, last_of_rank[current], previous = last_of_rank[current], 0, current
            while link:
                row = np.uint32(link - 1)
                label, weight, link = np.uint64(classes[row]), weights[row], row_before[row]
                squares_below += weight * (2 * below[label] + weight)
                squares_above -= weight * (2 * (counts[label] - below[label]) - weight)
                below[label] += weight
                n_below += weight
    for row in rows:
        below[np.uint64(classes[row])] = 0
    return best_purity, best_cut


@kernel(inline="always")
def _partition(rows: np.ndarray, ranks: np.ndarray, cut: np.int64) -> int:
    """Move the rows whose rank is at most `cut` to the front, and count them."""
    n_below = 0
    for i in range(len(rows)):
        row = rows[i]
        rows[i], rows[n_below] = rows[n_below], row
        n_below += ranks[row] <= cut
    return n_below
