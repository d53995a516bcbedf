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
NOISE = 1e-12  # what is smaller than this comes from rounding
DRAWS = 1000
_FEW_DOCUMENTS = 25
_WEIGHTS_AT_A_TIME = 2**22  # 32 MB
_GOLDEN_STEP = np.uint64(0x9E3779B97F4A7C15)  # of SplitMix64


class Estimate(NamedTuple):
    """An effect with its 95% interval, two-sided test and standard error. What is unknown is NaN."""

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
    """The interval and the test of an effect whose error follows a t distribution."""
    effect = round(effect, 12)
    if se < NOISE:  # equal differences can be chance where they are few, so the sign test judges them
        p = 2.0**-df
        bound = effect if p < ALPHA else np.nan
        return Estimate(effect, bound, bound, df, np.nan, p if effect else 1.0, 0.0)
    t, reach = effect / se, float(stats.t.ppf(1 - ALPHA / 2, df) * se)
    return Estimate(effect, effect - reach, effect + reach, df, t, float(2 * stats.t.sf(abs(t), df)), se)


def paired_test(
    differences: np.ndarray,
    repeats: np.ndarray,
    n_tested: int,
    n_differing: int = 0,
    overlap: float = np.nan,
    is_share: bool = True,
) -> Estimate:
    """Test two methods' differences over the same splits. Claims, tables and `compare` all call this.

    `differences` has a row for each split, and `repeats` says which repeat that split belongs to. The first
    column is the actual difference. Any further columns are bootstrap resamples; without them, the test is
    the corrected t-test with this `overlap`. `n_tested` is how many documents one repeat tests, `n_differing`
    on how many the methods ever differ, and `is_share` whether the metric is a share of those documents.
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
    """The paired t-test. With `overlap` = n_test / n_train, Nadeau and Bengio's corrected resampled one.

    >>> round(paired([1, 2, 3]).t, 3), round(paired([1, 2, 3], overlap=2 / 3).t, 3)
    (3.464, 2.0)
    """
    n = len(differences)
    if n < 2 or np.isnan(overlap):
        return Estimate(float(np.mean(differences)) if n else np.nan)
    variance = (1 / n + overlap) * np.var(differences, ddof=1)
    return t_estimate(float(np.mean(differences)), float(np.sqrt(variance)), n - 1)


def apply_rule_of_three(estimate: Estimate, n_tested: int) -> Estimate:
    """Two methods that scored alike on n documents may still differ on 3 in n others: the rule of three.

    >>> apply_rule_of_three(paired([0, 0, 0]), 100)[:3]
    (0.0, -0.03, 0.03)
    """
    if estimate.effect == 0 and estimate.se == 0:
        return estimate._replace(low=-3 / n_tested, high=3 / n_tested)
    return estimate


def slope(x: np.ndarray, y: np.ndarray) -> Estimate:
    """The slope of the least-squares line, with its t-test. It takes three values of x."""
    if len(np.unique(x)) < 3:
        return Estimate(np.nan)
    if np.ptp(y) < NOISE:
        return Estimate(0.0, 0.0, 0.0, len(x) - 2, p=1.0, se=0.0)
    line = stats.linregress(x, y)
    # A straight rise has no residual. Its t is infinite, which is the limit of ever straighter ones.
    return t_estimate(float(line.slope), max(float(line.stderr), NOISE), len(x) - 2)


def prediction_half_width(estimate: Estimate, runs: np.ndarray) -> float:
    """Half the width of the 95% prediction interval for the effect that one new run would find.

    `runs` are the effects of our single runs. If we have but one, a new one errs as much as ours does.
    """
    of_a_run = np.var(runs, ddof=1) if len(runs) > 1 else estimate.se**2
    df = min(estimate.df, len(runs) - 1) if len(runs) > 1 else estimate.df
    return float(stats.t.ppf(1 - ALPHA / 2, df) * np.sqrt(estimate.se**2 + of_a_run))


def holm(p: Sequence[float] | np.ndarray) -> np.ndarray:
    """Adjusted p-values. A NaN is no test, and stays.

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
    """Each set of predictions scored under each draw of weights, as an array [set, field of `Scores`, draw].

    In one draw a document has one weight, from Exp(1), in every set that tests it. The weight follows from
    the document's number alone, so a comparison gets the same interval wherever it is made, and whatever
    else is scored with it. `separator` is as in `Predictions.scores`.
    """
    documents = np.unique(np.concatenate([each.documents for each in predictions]))
    at_a_time = max(1, _WEIGHTS_AT_A_TIME // len(documents))
    scored = np.empty((len(predictions), len(Scores._fields), DRAWS))
    for draws in np.split(np.arange(DRAWS), range(at_a_time, DRAWS, at_a_time)):
        weights = _weights(documents, draws)
        last, tested = documents, weights
        for place, each in enumerate(predictions):
            if not np.array_equal(each.documents, last):  # neighbours mostly share their split
                last, tested = each.documents, weights[np.searchsorted(documents, each.documents)]
            scored[place][:, draws] = each.scores(tested, separator)
    return scored


def count_differing(splits: Iterable[Sequence[Predictions]], measure: str) -> int:
    """How many documents the methods ever differ on. Each split has their predictions for its documents."""

    def answers(predictions: Predictions) -> np.ndarray:
        if measure in ("accuracy", "error"):
            return predictions.label == predictions.truth
        return np.array(predictions.classes, object)[predictions.label]

    differing = []
    for first, *others in splits:
        differing += [first.documents[answers(first) != answers(each)] for each in others] or [
            first.documents
        ]
    return len(np.unique(np.concatenate(differing)))


def documents_and_repeats(
    of_repeats: np.ndarray, of_draws: np.ndarray, n_tested: int, n_differing: int
) -> Estimate:
    """The mean of a difference over the repeats, with both parts of its error.

    `of_repeats` is the difference in each repeat, `of_draws` their mean under each draw of weights, and
    `n_tested` how many documents a repeat tests. The degrees of freedom are Satterthwaite's.

    Only the `n_differing` documents on which the methods differ are evidence. Where they are few they set the
    degrees of freedom, and the error is widened until p is no less than that of their sign test.
    """
    effect, n_repeats = float(np.mean(of_repeats)), len(of_repeats)
    df = float(max(min(n_differing + 1, n_tested - 1, len(of_draws) - 1), 1))
    largest_t = stats.t.isf(0.5 ** max(n_differing, 2), df) if n_differing <= _FEW_DOCUMENTS else np.inf
    documents = float(max(np.var(of_draws, ddof=1), (effect / largest_t) ** 2))
    repeats = float(np.var(of_repeats, ddof=1)) / n_repeats if n_repeats > 1 else 0.0
    se = (documents + repeats) ** 0.5
    if se >= NOISE and n_repeats > 1:
        df = se**4 / (documents**2 / df + repeats**2 / (n_repeats - 1))
    return t_estimate(effect, se, df)._replace(se_documents=documents**0.5, se_repeats=repeats**0.5)


def _weights(documents: np.ndarray, draws: np.ndarray) -> np.ndarray:
    """[document, draw], each from its own place in one stream of random numbers."""
    places = (documents.astype(np.uint64)[:, None] * np.uint64(DRAWS) + draws.astype(np.uint64)) + np.uint64(
        1
    )
    bits = mix_bits(places * _GOLDEN_STEP)
    return -np.log((bits + 0.5) / 2**64)


class MeanRanks(NamedTuple):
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


def mean_ranks(merits: np.ndarray) -> MeanRanks:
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
    return MeanRanks(stats.rankdata(-merits, axis=1).mean(axis=0), overall, pairwise)


def _chances_of_sums(ranks: Iterable[int]) -> np.ndarray:
    """The distribution of the sum of the ranks, when each counts with a chance of one half."""
    chances = np.ones(1)
    for rank in ranks:
        chances = (np.pad(chances, (0, rank)) + np.pad(chances, (rank, 0))) / 2
    return chances
