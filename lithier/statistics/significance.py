"""Paired tests, intervals and Holm's correction."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import stats

ALPHA = 0.05


class Estimate(NamedTuple):
    """An effect with its 95% interval and two-sided test. What cannot be estimated is NaN."""

    effect: float
    low: float = np.nan
    high: float = np.nan
    df: float = np.nan
    t: float = np.nan
    p: float = np.nan


def paired(differences: Sequence[float] | np.ndarray, overlap: float = 0.0) -> Estimate:
    """The paired t-test. With `overlap` = n_test / n_train, Nadeau and Bengio's corrected resampled one.

    >>> round(paired([1, 2, 3]).t, 3), round(paired([1, 2, 3], overlap=2 / 3).t, 3)
    (3.464, 2.0)
    """
    n = len(differences)
    if n < 2 or np.isnan(overlap):
        return Estimate(float(np.mean(differences)) if n else np.nan)
    return _estimate(
        float(np.mean(differences)), np.sqrt((1 / n + overlap) * np.var(differences, ddof=1)), n - 1
    )


def slope(x: np.ndarray, y: np.ndarray) -> Estimate:
    if len(np.unique(x)) < 3:
        return Estimate(np.nan)
    line = stats.linregress(x, y)
    return _estimate(float(line.slope), float(np.nan_to_num(line.stderr)), len(x) - 2)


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


def _estimate(effect: float, error: float, df: int) -> Estimate:
    effect = round(effect, 12)  # so that rounding noise alone is no effect
    if error < 1e-12:  # equal differences can be chance among few test rows, so the sign test judges them
        p = 2.0**-df
        bound = effect if p < ALPHA else np.nan
        return Estimate(effect, bound, bound, df, np.nan, p if effect else 1.0)
    t, reach = effect / float(error), float(stats.t.ppf(1 - ALPHA / 2, df) * error)
    return Estimate(effect, effect - reach, effect + reach, df, t, float(2 * stats.t.sf(abs(t), df)))
