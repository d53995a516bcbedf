"""Paired tests, their intervals, and Holm's correction."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import stats

ALPHA = 0.05
NOISE = 1e-12  # what is smaller than this comes from rounding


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


def allowing_for_unseen(estimate: Estimate, n_tested: int) -> Estimate:
    """Two methods that scored alike on n documents may still differ on 3 in n others: the rule of three.

    >>> allowing_for_unseen(paired([0, 0, 0]), 100)[:3]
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


def reach_of_one_run(estimate: Estimate, runs: np.ndarray) -> float:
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
