"""Compare methods across data sets, whose scores are on no common scale (Demšar 2006)."""

from collections.abc import Iterable
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy import stats

from lithier.statistics.significance import ALPHA, Estimate, holm


class Standings(NamedTuple):
    """Each method's mean rank, 1 being best; Friedman's p; and Holm's p for each two methods."""

    ranks: np.ndarray
    p: float
    pairwise: np.ndarray

    def differ(self) -> np.ndarray:
        """For each two methods, whether both Friedman's test and their own are significant."""
        return (self.pairwise < ALPHA) & (self.p < ALPHA)


def signed_ranks(differences: np.ndarray) -> Estimate:
    """Wilcoxon's exact test, with the effect and the interval that go with it (Hodges and Lehmann).

    All three leave out differences of 0. The effect is the median of the means of all two differences. Fewer
    than six have no 95% interval; where it is the zeros that leave fewer, the range of all stands for it.

    >>> signed_ranks(np.array([1, 2, 3, 4, 5, 6])).p
    0.03125
    """
    differences = np.round(differences, 12)
    if len(differences) < 2:
        return Estimate(float(differences[0]) if len(differences) else np.nan)
    signed = differences[differences != 0]
    means = np.sort(np.add.outer(signed, signed)[np.triu_indices(len(signed))] / 2)
    ranks = (2 * stats.rankdata(np.abs(signed))).astype(int)  # doubled, as ties share ranks by halves
    smaller_sum = min(ranks[signed > 0].sum(), ranks[signed < 0].sum())
    p = min(1.0, 2 * float(_chances_of_sums(ranks)[: smaller_sum + 1].sum()))
    if outside := int((_chances_of_sums(range(1, len(signed) + 1)).cumsum() <= ALPHA / 2).sum()):
        low, high = means[outside - 1], means[-outside]
    else:
        low, high = (differences.min(), differences.max()) if len(differences) >= 6 else (np.nan, np.nan)
    return Estimate(float(np.median(means)) if len(signed) else 0.0, float(low), float(high), p=p)


def ranking(merits: np.ndarray) -> Standings:
    """Rank the methods of a matrix [data set, method], in which more is better.

    Friedman's test asks whether any differ, and Wilcoxon's which do. For two methods they are one test.
    """
    merits, n_methods = merits.round(12), merits.shape[1]
    pairs = list(combinations(range(n_methods), 2))
    adjusted = holm([signed_ranks(merits[:, a] - merits[:, b]).p for a, b in pairs])
    pairwise = np.ones((n_methods, n_methods))
    for (a, b), p in zip(pairs, adjusted, strict=True):
        pairwise[a, b] = pairwise[b, a] = p
    if n_methods > 2 and np.ptp(merits, axis=1).any():
        overall = float(stats.friedmanchisquare(*merits.T).pvalue)
    else:
        overall = float(pairwise.min())
    return Standings(stats.rankdata(-merits, axis=1).mean(axis=0), overall, pairwise)


def _chances_of_sums(ranks: Iterable[int]) -> np.ndarray:
    """The distribution of the sum of the ranks, when each counts with a chance of one half."""
    chances = np.ones(1)
    for rank in ranks:
        chances = (np.pad(chances, (0, rank)) + np.pad(chances, (rank, 0))) / 2
    return chances
