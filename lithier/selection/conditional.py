"""Keep every column that tells of the class, alone or together with others."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.stats import false_discovery_control

from lithier.errors import LithierError, warn
from lithier.parameters import Count, Share
from lithier.selection.columns import ColumnSelector, Ranking, best_first
from lithier.selection.forest import Sample
from lithier.selection.partners import Findings, Partners, best_evidence, count_partners, search
from lithier.selection.redundancy import without_redundant
from lithier.selection.typed_column import Column


class ConditionalSelector(ColumnSelector):
    """Keep the columns that tell of the class alone or given others, at a stated false discovery rate.

    Each column is cut at its quantiles and tested by chi-square: alone, given each other column, and given
    each pair of the 8 best. Its p-value is its smallest, corrected for the number of its tests, and Benjamini
    and Hochberg's rule keeps the significant ones. Columns that repeat each other all stay, unless `smallest`
    is set. Three or more columns that tell nothing in ones and twos are not found.

    Parameters
    ----------
    categorical : see `ColumnSelector`, which also has `ranking_` and `support_`.
    fdr : the expected share of the kept columns that are there by chance.
    smallest : then drop the columns without which a forest predicts as well.
    screen_above : on a wider table, the columns are tested only given the `screen_above² / width` that are
        best alone, with a warning.
    n_jobs : threads; all cores by default. The result does not depend on it.

    Attributes
    ----------
    scores_ : -log10 of `p_values_`, which stays finite where they underflow.
    p_values_ : each column's p-value, corrected for its own tests.
    matters_alone_ : the mask of columns that are significant by themselves.
    partners_ : for each kept column's position, those of the columns given which its evidence is strongest.
        They are none if it is strongest alone.
    redundant_ : the positions of the significant columns that `smallest` dropped.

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
    ) -> None:
        self.categorical = categorical
        self.fdr = fdr
        self.smallest = smallest
        self.screen_above = screen_above
        self.n_jobs = n_jobs

    def _select(self, columns: Sequence[Column], classes: np.ndarray) -> Ranking:
        if not 0 < self.fdr <= 1:
            raise LithierError(f"fdr must be above 0 and at most 1, not {self.fdr}.")
        self.p_values_ = np.ones(self.n_features_in_)
        self.matters_alone_ = np.zeros(self.n_features_in_, bool)
        self.partners_: dict[int, Partners] = {}
        self.redundant_ = np.zeros(0, int)
        if not columns:
            return Ranking.of_nothing()
        if (n_partners := count_partners(len(columns), self.screen_above)) < len(columns):
            warn(
                f"The table has {len(columns):,} columns, more than {self.screen_above:,}, so it is screened "
                f"first: each column is tested alone and given the {n_partners:,} best. "
                "Two columns that tell nothing alone may be missed."
            )
        findings = search(columns, classes, n_partners, self.n_jobs)
        evidence = best_evidence(findings)
        order, p_values = best_first(evidence), np.exp(-evidence.clip(0))
        significant = order[: np.count_nonzero(false_discovery_control(p_values) <= self.fdr)]
        kept = self._prune(columns, classes, significant)
        self._explain(findings, p_values, significant, kept)
        order = np.concatenate([kept, order[~np.isin(order, kept)]])
        return Ranking(order, evidence.clip(0) / np.log(10), len(kept))

    def _prune(self, columns: Sequence[Column], classes: np.ndarray, significant: np.ndarray) -> np.ndarray:
        if self.smallest:
            return without_redundant(Sample(columns, classes), significant, self.n_jobs)
        return significant

    def _explain(
        self, findings: Sequence[Findings], p_values: np.ndarray, significant: np.ndarray, kept: np.ndarray
    ) -> None:
        """Fill the attributes that say why, by the columns' positions in the whole table."""
        places = self._candidates
        self.p_values_[places] = p_values
        self.redundant_ = places[significant[~np.isin(significant, kept)]]
        threshold = self.fdr * len(significant) / len(p_values)  # where Benjamini and Hochberg's rule cut
        self.matters_alone_[places] = alone = np.exp(-findings[0].evidence.clip(0)) <= threshold
        relevant = set(significant.tolist())
        for column in kept.tolist():
            partners = _strongest_partners(findings, column, relevant, bool(alone[column]))
            self.partners_[int(places[column])] = tuple(places[list(partners)].tolist())


def _strongest_partners(
    findings: Sequence[Findings], column: int, relevant: set[int], matters_alone: bool
) -> Partners:
    """The best test's partners. An irrelevant column can join them by luck, so such tests come last."""
    tests = sorted(findings, key=lambda family: -family.evidence[column])
    choices = [family.partners[column] for family in tests]
    if not matters_alone:
        choices = [partners for partners in choices if partners]
    return next((partners for partners in choices if relevant.issuperset(partners)), choices[0])
