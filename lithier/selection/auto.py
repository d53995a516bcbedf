"""The default selector of `select`: the significant columns, plus any more that accuracy needs."""

from collections.abc import Callable, Sequence
from functools import cache
from math import ceil
from typing import Any

import numpy as np

from lithier.registry import Count, Share
from lithier.selection.columns import Column, Ranking, best_first
from lithier.selection.conditional import ConditionalSelector, best_evidence, count_partners, search_partners
from lithier.selection.forest import MIN_ROWS, N_FOLDS, ForestSample, copies, recall_weights, take_rows

_GROWTH = 1.4  # the set's growth per step; with smaller steps, a set more often passes by chance
_TOLERANCE = 0.005  # two forests on the same columns differ by about this much
_CLEAR_LEAD = 3  # standard errors
# A small table is cross-validated repeatedly, to average out the noise of the folds and the forests.
_MAX_REPEATS = 4
_ROWS_TO_TEST = 2000
_COLUMNS_TO_RANK = 500


class AutoSelector(ConditionalSelector):
    """Keep `conditional`'s columns, and add more from its ranking until a random forest loses no accuracy.

    The forest is cross-validated on the top columns of the ranking, which is recomputed inside each fold, and
    on all columns. While the top columns lose more than half a point of accuracy or of macro recall, 40% more
    are added. A table with fewer than 10 rows, or a single group, cannot be checked, and keeps all columns.
    The significance tests count a row and its copies once. The rows of a group stay in one fold.

    Parameters
    ----------
    categorical : "all", list of str or int, mask or None, default=None
        The columns whose numbers stand for categories: ``"all"``, or their names, positions or mask. A column
        that is not numeric is always categorical.
    fdr : float, default=0.05
        In (0, 1]. The expected share of the significant columns that are there by chance.
    screen_above : int, default=2000
        On a wider table, the columns are tested only given the `screen_above² / width` that are best alone,
        with a warning.
    n_jobs : int or None, default=-1
        The number of threads; -1 uses all cores. The result does not depend on it.
    numeric : "all", list of str or int, mask or None, default=None
        The columns whose numbers are measures, though they may look like an id, named in the same ways.

    Attributes
    ----------
    added_ : ndarray of int
        The positions of the columns that are not significant, but were kept for accuracy.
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
        Always empty, as this selector drops no significant column.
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
    No test of up to three columns detects the parity of four:

    >>> X = np.random.default_rng(0).integers(2, size=(400, 4))
    >>> y = X.sum(axis=1) % 2
    >>> ConditionalSelector().fit(X, y).n_features_, AutoSelector().fit(X, y).n_features_
    (0, 4)
    """

    def __init__(
        self,
        categorical: Any = None,
        fdr: Share = 0.05,
        screen_above: Count = 2000,
        n_jobs: int | None = -1,
        numeric: Any = None,
    ) -> None:
        self.categorical = categorical
        self.fdr = fdr
        self.screen_above = screen_above
        self.n_jobs = n_jobs
        self.numeric = numeric

    def _select(self, columns: Sequence[Column], classes: np.ndarray, groups: np.ndarray | None) -> Ranking:
        width = len(columns)
        rows = _first_of_each(copies(columns, len(classes)))
        deduplicated = columns
        if len(rows) < len(classes):
            deduplicated = take_rows(columns, rows)
        ranking = super()._select(deduplicated, classes[rows], _groups_of(rows, groups))
        size = int(ranking.n_kept) if len(classes) >= MIN_ROWS else width
        if size < width:
            loses = self._make_loss_test(columns, classes, groups, ranking.order[:size])
            while size < width and loses(size):
                size = min(width, max(size + 1, ceil(size * _GROWTH)))
        self.added_ = self._candidates[ranking.order[ranking.n_kept : size]]
        return ranking._replace(n_kept=size)

    def _prune(
        self,
        columns: Sequence[Column],
        classes: np.ndarray,
        groups: np.ndarray | None,
        significant: np.ndarray,
    ) -> np.ndarray:
        return significant

    def _make_loss_test(
        self,
        columns: Sequence[Column],
        classes: np.ndarray,
        groups: np.ndarray | None,
        significant: np.ndarray,
    ) -> Callable[[int], bool]:
        """Return a test of whether the forest does worse on the `size` best columns than on all."""
        sample = ForestSample(columns, classes, groups)
        if not sample.has_groups_for(2):
            return lambda size: True  # nothing can show that a column is not needed
        width = len(columns)
        n_repeats = np.clip(min(_ROWS_TO_TEST // len(classes), _COLUMNS_TO_RANK // width), 1, _MAX_REPEATS)
        folds = [is_test for seed in range(n_repeats) for is_test in sample.folds(N_FOLDS, seed)]
        folds = [is_test for is_test in folds if is_test.any()]  # there may be fewer groups than folds
        # A wide table is screened more strictly in the folds. The significant columns stay partners, or a
        # pair that is uninformative separately would be found on the whole table but missed here.
        n_partners = count_partners(width, min(self.screen_above, _COLUMNS_TO_RANK))
        also = significant[:n_partners].tolist()

        @cache
        def ranks(fold: int) -> np.ndarray:
            """Rank the columns on only a fold's training rows, or the test would be optimistic."""
            is_train = ~folds[fold]
            rows = sample.rows[is_train][_first_of_each(sample.copies[is_train])]
            findings = search_partners(
                take_rows(columns, rows),
                classes[rows],
                _groups_of(rows, groups),
                n_partners,
                self.n_jobs,
                also,
            )
            return np.argsort(best_first(best_evidence(findings)))

        @cache
        def is_right(fold: int, size: int) -> np.ndarray:
            return sample.is_right(folds[fold], ranks(fold) < size, self.n_jobs, seed=fold).astype(int)

        def gains(size: int, n_folds: int) -> np.ndarray:
            """Return each tested row's part of the gain over all columns, in accuracy and macro recall."""
            gained = np.concatenate([is_right(fold, size) - is_right(fold, width) for fold in range(n_folds)])
            tested = np.concatenate([sample.classes[is_test] for is_test in folds[:n_folds]])
            return np.array([gained / len(gained), gained * recall_weights(tested)])

        def loses(size: int) -> bool:
            # With many noise columns, where folds are most expensive, one fold is enough.
            first = gains(size, 1)
            if all(terms.sum() > _CLEAR_LEAD * sample.standard_error(terms, folds[0]) for terms in first):
                return False
            return bool(gains(size, len(folds)).sum(axis=1).min() < -_TOLERANCE)

        return loses


def _groups_of(rows: np.ndarray, groups: np.ndarray | None) -> np.ndarray | None:
    return None if groups is None else groups[rows]


def _first_of_each(groups: np.ndarray) -> np.ndarray:
    """Return the first row of each group, in order. The tests would count copies as extra evidence."""
    _, firsts = np.unique(groups, return_index=True)
    return np.sort(firsts)
