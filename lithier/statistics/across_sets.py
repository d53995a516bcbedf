"""Compare methods across data sets, whose scores are on no common scale (Demšar 2006)."""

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
    """Wilcoxon's test, with the effect and the interval that go with it (Hodges and Lehmann).

    The effect is the median of the means of all two differences. Fewer than six have no 95% interval.

    >>> signed_ranks(np.array([1, 2, 3, 4, 5, 6])).p
    0.03125
    """
    differences, n = np.round(differences, 12), len(differences)
    if n < 2:
        return Estimate(float(differences[0]) if n else np.nan)
    means = np.sort(np.add.outer(differences, differences)[np.triu_indices(n)] / 2)
    p = float(stats.wilcoxon(differences).pvalue) if differences.any() else 1.0
    outside = int((_chances_of_rank_sums(n).cumsum() <= ALPHA / 2).sum())
    low, high = (means[outside - 1], means[-outside]) if outside else (np.nan, np.nan)
    return Estimate(float(np.median(means)), float(low), float(high), p=p)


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


def _chances_of_rank_sums(n: int) -> np.ndarray:
    """The distribution of the sum of the ranks 1 to n, when each counts with a chance of one half."""
    chances = np.ones(1)
    for rank in range(1, n + 1):
        chances = (np.pad(chances, (0, rank)) + np.pad(chances, (rank, 0))) / 2
    return chances
