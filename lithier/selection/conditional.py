"""Keep every column that carries information on the class, alone or together with other columns."""

from collections.abc import Sequence
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
from scipy.stats import false_discovery_control
from sklearn.tree import ExtraTreeClassifier

from lithier.errors import LithierError, warn
from lithier.registry import Count, Share
from lithier.selection.columns import Column, ColumnSelector, Ranking, best_first
from lithier.selection.forest import ForestSample
from lithier.selection.independence import BinnedTable, design_effects
from lithier.selection.quantiles import frequency_bins, quantile_bins
from lithier.threads import thread_map

Partners = tuple[int, ...]  # the columns that a test conditions on
_MIN_PARTNERS = 20
_N_LEADERS = 8  # each pair of this many best columns is tried
_N_FAMILIES = 3  # alone, given one column, and given two
_CELLS_PER_BATCH = 1 << 17  # columns are binned in batches, which bounds the memory of their copies
_N_TREES = 64
_STANDARD_ERRORS = 1.0  # a smaller rise in error is chance; at 2, tables of weak columns lose twice as much
# The bins of a number and of a category, at each resolution. Coarse bins need the fewest rows, and fine ones
# detect more shapes. The finest are for unconditional tests.
_NUMBER_BINS = (2, 4, 16)
_CATEGORY_BINS = (4, 16, 256)


class BestTests(NamedTuple):
    """Each column's best test in one family: its evidence, -ln p, and the columns that it conditioned on.

    p is already multiplied by the number of tests in the family and by the number of families. So each family
    has an equal share of the error rate, and a column that is informative by itself is not penalised for the
    many tests of pairs.
    """

    evidence: np.ndarray
    partners: list[Partners]


class ConditionalSelector(ColumnSelector):
    """Keep the columns that are informative alone or given others, at a chosen false discovery rate.

    Each column is binned at its quantiles and tested by chi-square: alone, given each other column, and given
    each pair of the 8 best. Its p-value is the smallest of these, corrected for its number of tests, and the
    Benjamini-Hochberg procedure keeps the significant columns. Redundant columns are all kept, unless
    `smallest` is set. Three or more columns that are uninformative singly and in pairs are not found.

    Parameters
    ----------
    categorical : "all", list of str or int, mask or None, default=None
        The columns whose numbers stand for categories: ``"all"``, or their names, positions or mask. A column
        that is not numeric is always categorical.
    fdr : float, default=0.05
        In (0, 1]. The expected share of the significant columns that are there by chance.
    smallest : bool, default=False
        Also drop the columns without which a forest predicts equally well.
    screen_above : int, default=2000
        On a wider table, the columns are tested only given the `screen_above² / width` that are best alone,
        with a warning.
    n_jobs : int or None, default=-1
        The number of threads; -1 uses all cores. The result does not depend on it.
    numeric : "all", list of str or int, mask or None, default=None
        The columns whose numbers are measures, though they may look like an id, named in the same ways.

    Attributes
    ----------
    ranking_ : ndarray of shape (n_features_in_,)
        The columns' positions, best first. Ids and then constants come last.
    scores_ : ndarray of shape (n_features_in_,)
        -log10 of `p_values_`, which stays finite where they underflow.
    p_values_ : ndarray of shape (n_features_in_,)
        Each column's p-value, corrected for its own tests.
    matters_alone_ : ndarray of shape (n_features_in_,)
        The mask of columns that are significant by themselves.
    partners_ : dict of int to tuple of int
        Maps the position of each significant column that is kept to those of the columns that its strongest
        test conditioned on. They are empty if the column is strongest alone.
    redundant_ : ndarray of int
        The positions of the significant columns that `smallest` dropped.
    support_ : ndarray of shape (n_features_in_,)
        The mask of kept columns, which are the first `n_features_` of the ranking.
    n_features_ : int
        The number of kept columns.
    ids_ : ndarray of int
        The positions of the columns that were set aside as ids.
    constants_ : ndarray of int
        The positions of the columns that were set aside as constant.
    n_features_in_ : int
        The number of columns seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names, if `X` was a data frame whose column names are all strings.

    Examples
    --------
    >>> X = np.random.default_rng(0).integers(2, size=(200, 6))
    >>> ConditionalSelector().fit(X, X[:, 1] ^ X[:, 4]).partners_
    {1: (4,), 4: (1,)}
    """

    score_name = "-log10 p"

    def __init__(
        self,
        categorical: Any = None,
        fdr: Share = 0.05,
        smallest: bool = False,
        screen_above: Count = 2000,
        n_jobs: int | None = -1,
        numeric: Any = None,
    ) -> None:
        self.categorical = categorical
        self.fdr = fdr
        self.smallest = smallest
        self.screen_above = screen_above
        self.n_jobs = n_jobs
        self.numeric = numeric

    def _select(self, columns: Sequence[Column], classes: np.ndarray, groups: np.ndarray | None) -> Ranking:
        if not 0 < self.fdr <= 1:
            raise LithierError(f"fdr must be above 0 and at most 1, not {self.fdr}.")
        self.p_values_ = np.ones(self.n_features_in_)
        self.matters_alone_ = np.zeros(self.n_features_in_, bool)
        self.partners_: dict[int, Partners] = {}
        self.redundant_ = np.zeros(0, int)
        if not columns:
            return Ranking.of_nothing()
        n_partners = count_partners(len(columns), self.screen_above)
        if n_partners < len(columns):
            warn(
                f"The table has {len(columns):,} columns, more than {self.screen_above:,}, so it is screened "
                f"first: each column is tested alone and given the {n_partners:,} best. "
                "Two columns that are informative only together may be missed."
            )
        findings = search_partners(columns, classes, groups, n_partners, self.n_jobs)
        evidence = best_evidence(findings)
        order = best_first(evidence)
        p_values = np.exp(-evidence.clip(0))
        n_significant = np.count_nonzero(false_discovery_control(p_values) <= self.fdr)
        significant = order[:n_significant]
        kept = self._prune(columns, classes, groups, significant)
        self._explain(findings, p_values, significant, kept)
        order = np.concatenate([kept, order[~np.isin(order, kept)]])
        return Ranking(order, evidence.clip(0) / np.log(10), len(kept))

    def _prune(
        self,
        columns: Sequence[Column],
        classes: np.ndarray,
        groups: np.ndarray | None,
        significant: np.ndarray,
    ) -> np.ndarray:
        if self.smallest:
            return without_redundant(ForestSample(columns, classes, groups), significant, self.n_jobs)
        return significant

    def _explain(
        self, findings: Sequence[BestTests], p_values: np.ndarray, significant: np.ndarray, kept: np.ndarray
    ) -> None:
        """Set the attributes that explain the selection, by the columns' positions in the whole table."""
        positions = self._candidates
        self.p_values_[positions] = p_values
        self.redundant_ = positions[significant[~np.isin(significant, kept)]]
        threshold = self.fdr * len(significant) / len(p_values)  # the Benjamini-Hochberg cutoff
        alone = np.exp(-findings[0].evidence.clip(0)) <= threshold
        self.matters_alone_[positions] = alone
        relevant = set(significant.tolist())
        for column in kept.tolist():
            partners = _strongest_partners(findings, column, relevant, bool(alone[column]))
            self.partners_[int(positions[column])] = tuple(positions[list(partners)].tolist())


def _strongest_partners(
    findings: Sequence[BestTests], column: int, relevant: set[int], matters_alone: bool
) -> Partners:
    """Return the best test's partners. Tests that include an irrelevant column, by chance, come last."""
    tests = sorted(findings, key=lambda family: -family.evidence[column])
    choices = [family.partners[column] for family in tests]
    if not matters_alone:
        choices = [partners for partners in choices if partners]
    return next((partners for partners in choices if relevant.issuperset(partners)), choices[0])


def search_partners(
    columns: Sequence[Column],
    classes: np.ndarray,
    groups: np.ndarray | None,
    n_partners: int,
    n_jobs: int | None,
    also: Sequence[int] = (),
) -> tuple[BestTests, BestTests, BestTests]:
    """Test each column alone, given each of the `n_partners` best alone, and given pairs of the very best.

    The columns in `also` are partners even if they are uninformative by themselves.
    """
    binnings = _codes_by_resolution(columns, n_jobs)
    effects = 1.0 if groups is None else design_effects(binnings, classes, groups)
    tables = [BinnedTable(codes, classes, effects) for codes in binnings]
    coarse = _distinct_tables(tables[:-1])
    alone = _best_tests([()], _distinct_tables(tables), n_jobs)

    partners = dict.fromkeys([*best_first(alone.evidence)[:n_partners], *also])
    singles = [(int(column),) for column in partners]
    given_one = _best_tests(singles, coarse, n_jobs)
    leaders = best_first(np.maximum(alone.evidence, given_one.evidence))[:_N_LEADERS]
    pairs = list(combinations(leaders.tolist(), 2))
    return alone, given_one, _best_tests(pairs, coarse, n_jobs)


def count_partners(width: int, screen_above: int) -> int:
    """Return the number of partners: all columns, or as many as fit in `screen_above`² tests."""
    return min(width, max(screen_above**2 // width, _MIN_PARTNERS))


def best_evidence(findings: Sequence[BestTests]) -> np.ndarray:
    """Return each column's evidence in its best family."""
    return np.max([family.evidence for family in findings], axis=0)


def _best_tests(family: Sequence[Partners], tables: Sequence[BinnedTable], n_jobs: int | None) -> BestTests:
    n_columns = len(tables[0].codes)
    best = np.full(n_columns, -np.inf)
    if not family:
        return BestTests(best, [()] * n_columns)
    chosen = np.zeros(n_columns, int)
    for table in tables:
        evidence, tests = table.strongest(np.array(family, int), n_jobs)
        chosen = np.where(evidence > best, tests, chosen)
        best = np.maximum(best, evidence)
    n_tests = _N_FAMILIES * len(family) * len(tables)
    return BestTests(best - np.log(n_tests), [family[i] for i in chosen.tolist()])


def _codes_by_resolution(columns: Sequence[Column], n_jobs: int | None) -> np.ndarray:
    """Return `codes[resolution, column, row]`, as bytes."""
    n_rows = len(columns[0].values)
    codes = np.empty((len(_NUMBER_BINS), len(columns), n_rows), np.uint8)

    def fill(batch: np.ndarray) -> None:
        values = np.array([columns[i].values for i in batch])
        if columns[batch[0]].is_category:
            codes[:, batch] = frequency_bins(values, _CATEGORY_BINS)
        else:
            codes[:, batch] = quantile_bins(values, _NUMBER_BINS)

    is_category = np.array([column.is_category for column in columns])
    step = max(1, _CELLS_PER_BATCH // n_rows)
    batches = []
    for alike in np.flatnonzero(is_category), np.flatnonzero(~is_category):
        batches += [alike[start : start + step] for start in range(0, len(alike), step)]
    thread_map(fill, batches, n_jobs)
    return codes


def _distinct_tables(tables: Sequence[BinnedTable]) -> list[BinnedTable]:
    """Drop a table that equals the previous one, as with few-valued columns, so no test counts twice."""
    finer = zip(tables[1:], tables, strict=False)
    return [tables[0], *(table for table, before in finer if not np.array_equal(table.codes, before.codes))]


def without_redundant(sample: ForestSample, columns: np.ndarray, n_jobs: int | None) -> np.ndarray:
    """Return the columns that are needed. They are given best first, and the worst are dropped first.

    A block of columns is dropped if the error stays level with the lowest so far, so small losses cannot add
    up. Otherwise its halves are tried, which takes few forests if few of many columns are needed.

    The error is a forest's out-of-bag error. A chi-square test given all other columns would run out of rows
    beyond about five columns, and bins would hide that one column is nearly a copy of another.
    """
    if len(columns) < 2 or not sample.has_groups_for(3):
        return columns
    X = sample.ranks[columns].T.astype(np.float32)
    y = sample.classes
    bags = [~sample.folds(3, seed)[seed % 3] for seed in range(_N_TREES)]  # two thirds of the rows per tree
    kept = sorted(np.unique(X, axis=1, return_index=True)[1].tolist())  # an exact copy needs no trial
    lowest = _out_of_bag_errors(X[:, kept], y, bags, n_jobs)
    blocks = _halves(kept)
    while blocks:
        block = blocks.pop()
        rest = [column for column in kept if column not in block]
        if rest:
            errors = _out_of_bag_errors(X[:, rest], y, bags, n_jobs)
            rise = errors - lowest
            if rise.mean() <= _STANDARD_ERRORS * rise.std() / np.sqrt(len(rise)):
                kept = rest
                lowest = min(lowest, errors, key=np.mean)
                continue
        blocks += _halves(block)
    return columns[kept]


def _halves(block: list[int]) -> list[list[int]]:
    middle = len(block) // 2
    return [block[:middle], block[middle:]] if middle else []


def _out_of_bag_errors(
    X: np.ndarray, y: np.ndarray, bags: Sequence[np.ndarray], n_jobs: int | None
) -> np.ndarray:
    """Return each row's Brier score, from the extremely randomised trees that did not train on it.

    Every call has the same rows for each tree, so that two sets of columns differ by little else. Every
    column is a candidate at each split, so that a copy does not help merely by being drawn more often.
    """

    def vote(seed: int) -> tuple[np.ndarray, np.ndarray]:
        seen = bags[seed]
        tree = ExtraTreeClassifier(max_features=None, random_state=seed).fit(X[seen], y[seen])
        return np.flatnonzero(~seen), tree.predict(X[~seen])

    votes = np.zeros((len(y), y.max() + 1))
    for rows, predicted in thread_map(vote, range(_N_TREES), n_jobs):
        votes[rows, predicted] += 1
    shares = votes / votes.sum(axis=1, keepdims=True).clip(1)
    shares[np.arange(len(y)), y] -= 1
    return (shares**2).sum(axis=1)
