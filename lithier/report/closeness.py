"""Measure how close a table's cells are to the printed ones, each kind of table in its own unit."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from lithier.statistics.significance import ALPHA, NOISE

_POINTS = 2  # a score this near the printed one is close
_LAST_DIGIT = 0.01  # in points: the fourth decimal of a score


class Closeness(NamedTuple):
    """The gaps between our cells and the printed ones."""

    agreement: str  # how many cells are close, and what that means
    gaps: np.ndarray
    unit: str

    @property
    def mean_gap(self) -> str:
        """The mean gap, with its unit."""
        return self._format(self.gaps.mean())

    @property
    def largest_gap(self) -> str:
        """The largest gap, with its unit."""
        return self._format(self.gaps.max())

    def sentence(self) -> str:
        """Say it all in a sentence or two."""
        text = f"Beside the paper: {self.agreement}."
        if len(self.gaps) == 1 or not self.gaps.any():
            return text
        return f"{text} The mean gap is {self.mean_gap}, and the largest {self.largest_gap}."

    def _format(self, gap: float) -> str:
        amount = f"{gap:.1f}".removesuffix(".0")
        unit = self.unit.removesuffix("s") if amount == "1" else self.unit
        return f"{amount} {unit}".strip()


def of_means(values: pd.Series, printed: pd.Series, is_score: pd.Series) -> Closeness | None:
    """Compare the scores in points, or else, if none is printed, the counts and times as they are."""
    is_score = is_score & printed.notna()
    if is_score.any():
        return of_percentages(100 * values[is_score], 100 * printed[is_score])
    return of_counts(values, printed)


def of_percentages(values: pd.Series, printed: pd.Series) -> Closeness | None:
    """Count the values within two points of the printed ones.

    >>> of_percentages(pd.Series([80, 70, 60, 50]), pd.Series([82, 69, 66, None])).agreement
    '2 of 3 are within 2 points'
    """
    gaps = _gaps(values, printed)
    if not len(gaps):
        return None
    agreement = f"{_share(gaps <= _POINTS + NOISE)} are within {_POINTS} points"
    n_exact = np.sum(gaps <= _LAST_DIGIT / 2 + NOISE)
    if 2 * n_exact > len(gaps):  # a few may be so by chance
        agreement += f", and {n_exact} agree to four decimals"
    return Closeness(agreement, gaps, "points")


def of_counts(values: pd.Series, printed: pd.Series, unit: str = "") -> Closeness | None:
    """Count the values that equal the printed ones."""
    gaps = _gaps(values, printed)
    if not len(gaps):
        return None
    agreement = f"{_share(gaps <= NOISE)} {unit or 'values'} are equal"
    return Closeness(agreement, gaps, unit)


def of_t_tests(t: pd.Series, p: pd.Series, printed_t: pd.Series, printed_p: pd.Series) -> Closeness | None:
    """Count the t-tests that end as the printed ones do: significant in the same direction, or neither."""
    gaps = _gaps(t, printed_t)
    if not len(gaps):
        return None
    both = t.notna() & printed_t.notna() & printed_p.notna()
    if not both.any():
        return Closeness("no p is printed, so only t is compared", gaps, "in t")
    ours = np.sign(t[both]) * (p[both] < ALPHA)
    theirs = np.sign(printed_t[both]) * (printed_p[both] < ALPHA)
    is_same = (ours == theirs).to_numpy()
    return Closeness(f"{_share(is_same)} tests have the same outcome at p < {ALPHA}", gaps, "in t")


def of_sets(kept: pd.Series, printed: pd.Series) -> Closeness | None:
    """Count the sets of features that equal the printed ones. A gap is the features in only one of two."""
    sizes = []
    for ours, theirs in zip(kept, printed, strict=True):
        if isinstance(ours, str) and isinstance(theirs, str) and theirs:
            in_only_one = set(ours.split()) ^ set(theirs.split())
            sizes.append(len(in_only_one))
    if not sizes:
        return None
    gaps = np.array(sizes)
    return Closeness(f"{_share(gaps == 0)} sets are the same", gaps, "features")


def of_cut(n_kept: int, n_printed: float | None) -> Closeness | None:
    """Compare the number of features that a cut keeps with the printed one."""
    if n_printed is None:
        return None
    gaps = np.array([abs(n_kept - n_printed)])
    return Closeness(f"ours keeps {n_kept}; the paper keeps {n_printed:g}", gaps, "features")


def _gaps(values: pd.Series, printed: pd.Series) -> np.ndarray:
    return (values - printed).abs().dropna().to_numpy(float)


def _share(is_close: np.ndarray) -> str:
    return f"{is_close.sum()} of {len(is_close)}"
