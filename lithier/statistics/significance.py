"""Paired tests with their intervals, Holm's correction, and tests across data sets (Demšar 2006).

A difference between two methods is uncertain for two reasons: the documents are a sample, and each repeat
draws a new split and new seeds. The documents-and-repeats bootstrap measures the first by giving each
document a random weight and scoring the stored predictions again, and the second by the spread of the
repeats. results/benchmarks/calibration.md shows how well it is calibrated.
"""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
from scipy import stats
from scipy.spatial.distance import cdist

from lithier.codes import mix_bits
from lithier.statistics.metrics import Predictions, Scores
from lithier.threads import thread_map

ALPHA = 0.05
NOISE = 1e-12  # anything smaller is rounding error
DRAWS = 1000
_FEW_DOCUMENTS = 25
_WEIGHTS_AT_A_TIME = 2**23  # 32 MB
_MIN_DRAWS_AT_A_TIME = 32  # each batch of draws takes a pass over all predictions
_MAX_DRAWS_AT_A_TIME = 128  # so that the weights in use stay in the processor's cache
_HASHES_AT_A_TIME = 2**14  # likewise
_BY_RIGHT_OR_WRONG = ("accuracy", "error", "micro_f1")  # to these, all wrong answers are alike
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
    p = float(_p_value(effect, se, df))
    effect = round(effect, 12)
    if se < NOISE:
        bound = effect if 2.0**-df < ALPHA else np.nan
        return Estimate(effect, low=bound, high=bound, df=df, p=p, se=0.0)
    half_width = float(stats.t.ppf(1 - ALPHA / 2, df) * se)
    return Estimate(
        effect, low=effect - half_width, high=effect + half_width, df=df, t=effect / se, p=p, se=se
    )


def _p_value(effect: Any, se: Any, df: Any) -> np.ndarray:
    """Return the two-sided p of one effect, or of each in an array."""
    size = np.abs(np.round(effect, 12))
    by_signs = np.where(size > 0, 2.0**-df, 1.0)  # a few equal differences can be chance
    return np.where(se < NOISE, by_signs, 2 * stats.t.sf(size / np.maximum(se, NOISE), df))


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
        by_repeat = mean_by_group(differences, repeats)
        estimate = documents_and_repeats(
            by_repeat[:, 0], by_repeat[:, 1:].mean(axis=0), n_tested, n_differing
        )
    else:
        estimate = paired(differences[:, 0], overlap)
    if is_share:
        return apply_rule_of_three(estimate, n_tested)
    return estimate


def pairwise_p(
    first: np.ndarray,
    second: np.ndarray,
    repeats: np.ndarray,
    n_tested: int,
    n_differing: np.ndarray | int = 0,
    overlap: float = np.nan,
) -> np.ndarray:
    """Return the p of `paired_test` for each method of `first` against each of `second`, all at once.

    Both hold values and not differences, by [method, split, observed value and resamples]. The result and
    `n_differing` are by [method of `first`, method of `second`].
    """
    if first.shape[2] == 1:
        differences = first[:, None, :, 0] - second[None, :, :, 0]
        return _p_value(differences.mean(axis=2), _corrected_error(differences, overlap), len(repeats) - 1)
    first = mean_by_group(first, repeats)
    second = mean_by_group(second, repeats)
    by_repeat = first[:, None, :, 0] - second[None, :, :, 0]
    n_draws = first.shape[2] - 1
    squares = cdist(_centred_draws(first), _centred_draws(second), "sqeuclidean")
    of_documents, of_repeats, df = _variances(
        by_repeat, squares / (n_draws - 1), n_draws, n_tested, n_differing
    )
    return _p_value(by_repeat.mean(axis=2), np.sqrt(of_documents + of_repeats), df)


def _centred_draws(values: np.ndarray) -> np.ndarray:
    """Return each method's mean over the repeats in each draw, less its mean over the draws."""
    by_draw = values[:, :, 1:].mean(axis=1)
    return by_draw - by_draw.mean(axis=1, keepdims=True)


def mean_by_group(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Average the splits of each group, such as a repeat. They are on the last axis but one."""
    means = [values[..., groups == group, :].mean(axis=-2) for group in np.unique(groups)]
    return np.stack(means, axis=-2)


def paired(differences: Sequence[float] | np.ndarray, overlap: float = 0.0) -> Estimate:
    """Run a paired t-test; with `overlap` = n_test / n_train, Nadeau and Bengio's corrected resampled one.

    >>> round(paired([1, 2, 3]).t, 3), round(paired([1, 2, 3], overlap=2 / 3).t, 3)
    (3.464, 2.0)
    """
    n = len(differences)
    if n == 0:
        return Estimate(np.nan)
    effect = float(np.mean(differences))
    if n == 1 or np.isnan(overlap):
        return Estimate(effect)
    se = _corrected_error(np.asarray(differences), overlap)
    return t_estimate(effect, float(se), n - 1)


def _corrected_error(differences: np.ndarray, overlap: float) -> np.ndarray:
    """Return the standard error of the mean over the last axis."""
    return np.sqrt((1 / differences.shape[-1] + overlap) * np.var(differences, axis=-1, ddof=1))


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
        return Estimate(0.0, low=0.0, high=0.0, df=len(x) - 2, p=1.0, se=0.0)
    line = stats.linregress(x, y)
    # A perfect line has no residual. Its t is infinite, which is the limit of ever better fits.
    return t_estimate(float(line.slope), max(float(line.stderr), NOISE), len(x) - 2)


def prediction_half_width(estimate: Estimate, runs: np.ndarray) -> float:
    """Return the half-width of the 95% prediction interval for the effect of one new run.

    `runs` are the effects of the single runs. If there is only one, a new run is assumed to have its error.
    """
    if len(runs) > 1:
        run_variance = np.var(runs, ddof=1)
        df = min(estimate.df, len(runs) - 1)
    else:
        run_variance = estimate.se**2
        df = estimate.df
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
        n_remaining = np.arange(len(tested), 0, -1)
        adjusted[tested] = np.maximum.accumulate(adjusted[tested] * n_remaining).clip(max=1)
    return adjusted


def reweighted_scores(predictions: Sequence[Predictions], separator: str | None = None) -> np.ndarray:
    """Score each set of predictions under each draw of weights. The axes are [set, `Scores` field, draw].

    Within a draw, a document has the same Exp(1) weight in every set that tests it. The weight depends only
    on the document's number, so a comparison gets the same interval wherever it is made and whatever else is
    scored with it. `separator` is as in `Predictions.weighted_scores`.
    """
    test_sets: dict[bytes, list[int]] = {}
    for index, one_set in enumerate(predictions):
        test_sets.setdefault(one_set.documents.astype(np.int64).tobytes(), []).append(index)
    tested = [predictions[indices[0]].documents for indices in test_sets.values()]
    documents = _distinct(tested)
    rows_of_sets = [np.searchsorted(documents, numbers) for numbers in tested]
    draws_that_fit = _WEIGHTS_AT_A_TIME // len(documents)
    draws_per_batch = min(max(draws_that_fit, _MIN_DRAWS_AT_A_TIME), _MAX_DRAWS_AT_A_TIME)
    scored = np.empty((len(predictions), len(Scores._fields), DRAWS))

    def score_batch(start: int) -> None:
        draws = slice(start, start + draws_per_batch)
        weights = bootstrap_weights(documents, np.arange(DRAWS)[draws])
        for rows, indices in zip(rows_of_sets, test_sets.values(), strict=True):
            for index in indices:
                scored[index, :, draws] = predictions[index].weighted_scores(weights, rows, separator)

    thread_map(score_batch, range(0, DRAWS, draws_per_batch), n_jobs=-1)
    return scored


def count_differing(splits: Iterable[Sequence[Predictions]], measure: str) -> int:
    """Count the documents on which the methods ever differ. Each split lists one `Predictions` per method."""
    differing = []
    codes: dict[str, int] = {}
    for first, *others in splits:
        answers = _answers(first, measure, codes)
        per_method = [first.documents[answers != _answers(other, measure, codes)] for other in others]
        differing += per_method or [first.documents]
    return len(_distinct(differing))


def count_differing_by_pair(
    methods: Sequence[Mapping[Hashable, Sequence[Predictions]]], measure: str
) -> np.ndarray:
    """Return `count_differing` for each pair of methods, whose predictions are listed by split.

    All of a method's answers for a document become one hash, so that a pair compares one number per document.
    """
    tested = {split: sets[0].documents for method in methods for split, sets in method.items()}
    documents = _distinct(list(tested.values()))
    codes: dict[str, int] = {}
    places = {
        split: (number, np.searchsorted(documents, tested[split])) for number, split in enumerate(tested)
    }
    hashes = np.zeros((len(methods), len(documents)), np.uint64)
    for index, method in enumerate(methods):
        for split, (first, *others) in method.items():
            number, columns = places[split]
            answers = _answers(first, measure, codes)
            # Where a method's own cells disagree, it differs from every other method.
            for is_mixed in [answers != _answers(other, measure, codes) for other in others]:
                answers[is_mixed] = -1 - index
            positions = mix_bits(np.arange(len(columns), dtype=np.uint64) + np.uint64((number + 1) << 32))
            np.add.at(hashes[index], columns, mix_bits(positions + answers.astype(np.uint64)))
    counts = np.zeros((len(methods), len(methods)), int)
    for index in range(1, len(methods)):
        counts[index, :index] = [np.count_nonzero(hashes[index] != other) for other in hashes[:index]]
    return counts + counts.T


def _distinct(documents: Sequence[np.ndarray]) -> np.ndarray:
    """Return the numbers in any of the arrays, in order."""
    # Asked for counts, NumPy sorts. Otherwise it hashes, which is far slower on a million numbers.
    numbers, _ = np.unique(np.concatenate(documents), return_counts=True)
    return numbers


def _answers(predictions: Predictions, measure: str, codes: dict[str, int]) -> np.ndarray:
    """Number the answers that the measure tells apart. `codes` gathers the classes of all methods."""
    if measure in _BY_RIGHT_OR_WRONG:
        return (predictions.label == predictions.truth).astype(np.int64)
    numbers = [codes.setdefault(name, len(codes)) for name in predictions.classes]
    return np.array(numbers, np.int64)[predictions.label]


def documents_and_repeats(
    by_repeat: np.ndarray, by_draw: np.ndarray, n_tested: int, n_differing: int
) -> Estimate:
    """Estimate the mean difference over the repeats, with the error due to documents and to repeats.

    `by_repeat` is the difference in each repeat, `by_draw` their mean under each draw of weights, and
    `n_tested` the number of documents that a repeat tests. The degrees of freedom are Satterthwaite's.

    Only the `n_differing` documents on which the methods differ are evidence. If they are few, they set the
    degrees of freedom, and the error is widened until p is no less than the least that their sign test gives.
    """
    of_documents, of_repeats, df = _variances(
        by_repeat, np.var(by_draw, ddof=1), len(by_draw), n_tested, n_differing
    )
    documents = float(of_documents)
    repeats = float(of_repeats)
    estimate = t_estimate(float(np.mean(by_repeat)), (documents + repeats) ** 0.5, float(df))
    return estimate._replace(se_documents=documents**0.5, se_repeats=repeats**0.5)


def _variances(
    by_repeat: np.ndarray, over_draws: Any, n_draws: int, n_tested: int, n_differing: Any
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the variances due to documents and to repeats, and their df, for one difference or an array.

    The repeats are the last axis of `by_repeat`, and `over_draws` is the variance of the draws.
    """
    effect = by_repeat.mean(axis=-1)
    n_repeats = by_repeat.shape[-1]
    df = np.maximum(np.minimum(n_differing + 1.0, min(n_tested, n_draws) - 1), 1)
    # Where few documents differ, t may not exceed the value that has the least p of their sign test.
    is_few = np.asarray(n_differing <= _FEW_DOCUMENTS)
    largest_t = np.full(np.shape(df), np.inf)
    largest_t[is_few] = stats.t.isf(0.5 ** np.maximum(n_differing, 2)[is_few], df[is_few])
    documents = np.maximum(over_draws, (effect / largest_t) ** 2)
    if n_repeats == 1:
        return documents, np.zeros_like(documents), df
    repeats = np.var(by_repeat, axis=-1, ddof=1) / n_repeats
    with np.errstate(invalid="ignore"):
        pooled_df = (documents + repeats) ** 2 / (documents**2 / df + repeats**2 / (n_repeats - 1))
    return documents, repeats, np.where(documents + repeats >= NOISE**2, pooled_df, df)


def bootstrap_weights(documents: np.ndarray, draws: np.ndarray) -> np.ndarray:
    """Return Exp(1) weights by [document, draw], each from a fixed position in one random stream."""
    weights = np.empty((len(documents), len(draws)), np.float32)
    firsts = documents.astype(np.uint64)[:, None] * np.uint64(DRAWS)
    steps = draws.astype(np.uint64) + 1
    n_rows = _HASHES_AT_A_TIME // len(draws)
    for start in range(0, len(documents), n_rows):
        rows = slice(start, start + n_rows)
        bits = mix_bits((firsts[rows] + steps) * _GOLDEN_STEP)
        weights[rows] = -np.log((bits + 0.5) / 2**64)
    return weights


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
    if len(differences) == 0:
        return Estimate(np.nan)
    if len(differences) == 1:
        return Estimate(float(differences[0]))
    signed = differences[differences != 0]
    means = np.sort(np.add.outer(signed, signed)[np.triu_indices(len(signed))] / 2)
    ranks = (2 * stats.rankdata(np.abs(signed))).astype(int)  # doubled, as ties share ranks by halves
    smaller_sum = min(ranks[signed > 0].sum(), ranks[signed < 0].sum())
    p = min(1.0, 2 * float(_rank_sum_distribution(ranks)[: smaller_sum + 1].sum()))

    distribution = _rank_sum_distribution(range(1, len(signed) + 1))
    n_outside = int((distribution.cumsum() <= ALPHA / 2).sum())  # the means beyond each end of the interval
    if n_outside:
        low = means[n_outside - 1]
        high = means[-n_outside]
    elif len(differences) >= 6:
        low = differences.min()
        high = differences.max()
    else:
        low = high = np.nan
    effect = float(np.median(means)) if len(signed) else 0.0
    return Estimate(effect, low=float(low), high=float(high), p=p)


def wins_ties_losses(leads: np.ndarray) -> tuple[int, int, int]:
    """Count the positive, the zero and the negative leads.

    >>> wins_ties_losses(np.array([0.2, 0.1, 0.3 - 0.1 - 0.2]))
    (2, 1, 0)
    """
    leads = np.round(leads, 12)
    return int(np.sum(leads > 0)), int(np.sum(leads == 0)), int(np.sum(leads < 0))


def mean_ranks(scores: np.ndarray) -> MeanRanks:
    """Rank the methods of a matrix [data set, method], in which higher is better.

    Friedman's test asks whether any methods differ, and Wilcoxon's which ones. For two methods only
    Wilcoxon's is used.
    """
    scores = scores.round(12)
    n_methods = scores.shape[1]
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
