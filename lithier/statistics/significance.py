"""Paired tests with their intervals, Holm's correction, and tests across data sets (Demšar 2006).

A difference between two methods is uncertain for two reasons: the documents are a sample, and each repeat
draws a new split and new seeds. The documents-and-repeats bootstrap measures the first by giving each
document a random weight and scoring the stored predictions again, and the second by the spread of the
repeats. docs/methods.md shows how well it is calibrated.
"""

from collections.abc import Iterable, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy import stats

from lithier.codes import mix_bits
from lithier.statistics.metrics import Predictions, Scores

ALPHA = 0.05
NOISE = 1e-12  # anything smaller is rounding error
DRAWS = 1000
_FEW_DOCUMENTS = 25
_WEIGHTS_AT_A_TIME = 2**22  # 32 MB
_GOLDEN_STEP = np.uint64(0x9E3779B97F4A7C15)  # of SplitMix64


class Estimate(NamedTuple):
    """An effect with its 95% interval, two-sided test and standard error. Unknown fields are NaN."""

    effect: float
    low: float = np.nan
    high: float = np.nan
    df: float = np.nan
    t: float = np.nan
    p: float = np.nan
    se: float = np.nan
    se_documents: float = np.nan  # the bootstrap's two parts, whose squares add up to that of `se`
    se_repeats: float = np.nan


def t_estimate(effect: float, se: float, df: float) -> Estimate:
    """Return the interval and the test of an effect whose error follows a t distribution."""
    effect = round(effect, 12)
    if se < NOISE:  # a few equal differences can be chance, so use the sign test
        p = 2.0**-df
        bound = effect if p < ALPHA else np.nan
        return Estimate(effect, bound, bound, df, np.nan, p if effect else 1.0, 0.0)
    t, half_width = effect / se, float(stats.t.ppf(1 - ALPHA / 2, df) * se)
    return Estimate(
        effect, effect - half_width, effect + half_width, df, t, float(2 * stats.t.sf(abs(t), df)), se
    )


def paired_test(
    differences: np.ndarray,
    repeats: np.ndarray,
    n_tested: int,
    n_differing: int = 0,
    overlap: float = np.nan,
    is_share: bool = True,
) -> Estimate:
    """Test two methods' differences over the same splits. Claims, tables and `compare` all call this.

    `differences` has one row per split, and `repeats` gives each split's repeat. The first column is the
    observed difference. Any further columns are bootstrap resamples; without them, the test is the corrected
    t-test with this `overlap`. `n_tested` is the number of documents that one repeat tests, `n_differing` the
    number on which the methods ever differ, and `is_share` whether the metric is a share of the documents.
    """
    if differences.shape[1] > 1:
        by_repeat = np.array([differences[repeats == repeat].mean(axis=0) for repeat in np.unique(repeats)])
        estimate = documents_and_repeats(
            by_repeat[:, 0], by_repeat[:, 1:].mean(axis=0), n_tested, n_differing
        )
    else:
        estimate = paired(differences[:, 0], overlap)
    return apply_rule_of_three(estimate, n_tested) if is_share else estimate


def paired(differences: Sequence[float] | np.ndarray, overlap: float = 0.0) -> Estimate:
    """Run a paired t-test; with `overlap` = n_test / n_train, Nadeau and Bengio's corrected resampled one.

    >>> round(paired([1, 2, 3]).t, 3), round(paired([1, 2, 3], overlap=2 / 3).t, 3)
    (3.464, 2.0)
    """
    n = len(differences)
    if n < 2 or np.isnan(overlap):
        return Estimate(float(np.mean(differences)) if n else np.nan)
    variance = (1 / n + overlap) * np.var(differences, ddof=1)
    return t_estimate(float(np.mean(differences)), float(np.sqrt(variance)), n - 1)


def apply_rule_of_three(estimate: Estimate, n_tested: int) -> Estimate:
    """Apply the rule of three: methods that tie on n documents may still differ on 3 in n others.

    >>> apply_rule_of_three(paired([0, 0, 0]), 100)[:3]
    (0.0, -0.03, 0.03)
    """
    if estimate.effect == 0 and estimate.se == 0:
        return estimate._replace(low=-3 / n_tested, high=3 / n_tested)
    return estimate


def slope(x: np.ndarray, y: np.ndarray) -> Estimate:
    """Return the slope of the least-squares line, with its t-test. At least three distinct x are needed."""
    if len(np.unique(x)) < 3:
        return Estimate(np.nan)
    if np.ptp(y) < NOISE:
        return Estimate(0.0, 0.0, 0.0, len(x) - 2, p=1.0, se=0.0)
    line = stats.linregress(x, y)
    # A perfect line has no residual. Its t is infinite, which is the limit of ever better fits.
    return t_estimate(float(line.slope), max(float(line.stderr), NOISE), len(x) - 2)


def prediction_half_width(estimate: Estimate, runs: np.ndarray) -> float:
    """Return the half-width of the 95% prediction interval for the effect of one new run.

    `runs` are the effects of the single runs. If there is only one, a new run is assumed to have its error.
    """
    run_variance = np.var(runs, ddof=1) if len(runs) > 1 else estimate.se**2
    df = min(estimate.df, len(runs) - 1) if len(runs) > 1 else estimate.df
    return float(stats.t.ppf(1 - ALPHA / 2, df) * np.sqrt(estimate.se**2 + run_variance))


def holm(p: Sequence[float] | np.ndarray) -> np.ndarray:
    """Return Holm's adjusted p-values. A NaN does not count as a test, and stays NaN.

    >>> holm([0.01, np.nan, 0.04]).tolist()
    [0.02, nan, 0.04]
    """
    adjusted = np.array(p, float)
    tested = np.flatnonzero(~np.isnan(adjusted))
    if tested.size:
        tested = tested[np.argsort(adjusted[tested])]
        adjusted[tested] = np.maximum.accumulate(adjusted[tested] * np.arange(len(tested), 0, -1)).clip(max=1)
    return adjusted


def reweighted_scores(predictions: Sequence[Predictions], separator: str | None = None) -> np.ndarray:
    """Score each set of predictions under each draw of weights. The axes are [set, `Scores` field, draw].

    Within a draw, a document has the same Exp(1) weight in every set that tests it. The weight depends only
    on the document's number, so a comparison gets the same interval wherever it is made and whatever else is
    scored with it. `separator` is as in `Predictions.scores`.
    """
    documents = np.unique(np.concatenate([one_set.documents for one_set in predictions]))
    draws_per_batch = max(1, _WEIGHTS_AT_A_TIME // len(documents))
    scored = np.empty((len(predictions), len(Scores._fields), DRAWS))
    for draws in np.split(np.arange(DRAWS), range(draws_per_batch, DRAWS, draws_per_batch)):
        weights = _bootstrap_weights(documents, draws)
        last, tested = documents, weights
        for index, one_set in enumerate(predictions):
            if not np.array_equal(one_set.documents, last):  # neighbours mostly share their split
                last, tested = one_set.documents, weights[np.searchsorted(documents, one_set.documents)]
            scored[index][:, draws] = one_set.scores(tested, separator)
    return scored


def count_differing(splits: Iterable[Sequence[Predictions]], measure: str) -> int:
    """Count the documents on which the methods ever differ. Each split lists one `Predictions` per method."""

    def answers(predictions: Predictions) -> np.ndarray:
        if measure in ("accuracy", "error"):
            return predictions.label == predictions.truth
        return np.array(predictions.classes, object)[predictions.label]

    differing = []
    for first, *others in splits:
        per_method = [first.documents[answers(first) != answers(other)] for other in others]
        differing += per_method or [first.documents]
    return len(np.unique(np.concatenate(differing)))


def documents_and_repeats(
    by_repeat: np.ndarray, by_draw: np.ndarray, n_tested: int, n_differing: int
) -> Estimate:
    """Estimate the mean difference over the repeats, with the error due to documents and to repeats.

    `by_repeat` is the difference in each repeat, `by_draw` their mean under each draw of weights, and
    `n_tested` the number of documents that a repeat tests. The degrees of freedom are Satterthwaite's.

    Only the `n_differing` documents on which the methods differ are evidence. If they are few, they set the
    degrees of freedom, and the error is widened until p is at least that of their sign test.
    """
    effect, n_repeats = float(np.mean(by_repeat)), len(by_repeat)
    df = float(max(min(n_differing + 1, n_tested - 1, len(by_draw) - 1), 1))
    largest_t = stats.t.isf(0.5 ** max(n_differing, 2), df) if n_differing <= _FEW_DOCUMENTS else np.inf
    documents = float(max(np.var(by_draw, ddof=1), (effect / largest_t) ** 2))
    repeats = float(np.var(by_repeat, ddof=1)) / n_repeats if n_repeats > 1 else 0.0
    se = (documents + repeats) ** 0.5
    if se >= NOISE and n_repeats > 1:
        df = se**4 / (documents**2 / df + repeats**2 / (n_repeats - 1))
    return t_estimate(effect, se, df)._replace(se_documents=documents**0.5, se_repeats=repeats**0.5)


def _bootstrap_weights(documents: np.ndarray, draws: np.ndarray) -> np.ndarray:
    """Return Exp(1) weights by [document, draw], each from a fixed position in one random stream."""
    positions = documents.astype(np.uint64)[:, None] * np.uint64(DRAWS) + draws.astype(np.uint64)
    bits = mix_bits((positions + np.uint64(1)) * _GOLDEN_STEP)
    return -np.log((bits + 0.5) / 2**64)


class MeanRanks(NamedTuple):
    """Each method's mean rank (1 is best), Friedman's p, and Holm's p for each pair of methods."""

    ranks: np.ndarray
    p: float
    pairwise: np.ndarray

    def differ(self) -> np.ndarray:
        """Return, per pair of methods, whether both Friedman's test and the pair's are significant."""
        return (self.pairwise < ALPHA) & (self.p < ALPHA)


def signed_ranks(differences: np.ndarray) -> Estimate:
    """Run Wilcoxon's exact signed-rank test, with the Hodges-Lehmann effect and interval.

    All three ignore differences of 0. The effect is the median of the pairwise means of the differences.
    Fewer than six differences have no 95% interval; if there are fewer only because of the zeros, the range
    of all differences is used instead.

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
    p = min(1.0, 2 * float(_rank_sum_distribution(ranks)[: smaller_sum + 1].sum()))
    if outside := int((_rank_sum_distribution(range(1, len(signed) + 1)).cumsum() <= ALPHA / 2).sum()):
        low, high = means[outside - 1], means[-outside]
    else:
        low, high = (differences.min(), differences.max()) if len(differences) >= 6 else (np.nan, np.nan)
    return Estimate(float(np.median(means)) if len(signed) else 0.0, float(low), float(high), p=p)


def mean_ranks(scores: np.ndarray) -> MeanRanks:
    """Rank the methods of a matrix [data set, method], in which higher is better.

    Friedman's test asks whether any methods differ, and Wilcoxon's which ones. For two methods only
    Wilcoxon's is used.
    """
    scores, n_methods = scores.round(12), scores.shape[1]
    pairs = list(combinations(range(n_methods), 2))
    adjusted = holm([signed_ranks(scores[:, a] - scores[:, b]).p for a, b in pairs])
    pairwise = np.ones((n_methods, n_methods))
    for (a, b), p in zip(pairs, adjusted, strict=True):
        pairwise[a, b] = pairwise[b, a] = p
    if n_methods > 2 and np.ptp(scores, axis=1).any():
        overall = float(stats.friedmanchisquare(*scores.T).pvalue)
    else:
        overall = float(pairwise.min())
    return MeanRanks(stats.rankdata(-scores, axis=1).mean(axis=0), overall, pairwise)


def _rank_sum_distribution(ranks: Iterable[int]) -> np.ndarray:
    """Return the distribution of the rank sum, when each rank is included with probability 1/2."""
    probabilities = np.ones(1)
    for rank in ranks:
        probabilities = (np.pad(probabilities, (0, rank)) + np.pad(probabilities, (rank, 0))) / 2
    return probabilities
