"""Test the difference between two groups of cells. Tables and claims all do it here, and so agree."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from enum import Enum
from typing import NamedTuple

import numpy as np
import pandas as pd

from lithier.config.axes import AXES
from lithier.report.display import enumeration
from lithier.report.draws import Draws
from lithier.report.frames import METHOD, SPLIT
from lithier.statistics.across_sets import signed_ranks
from lithier.statistics.bootstrap import documents_and_repeats
from lithier.statistics.metrics import Scores
from lithier.statistics.significance import Estimate, allowing_for_unseen, holm, paired

ACTUAL = 0  # in a frame of values, the column of the real ones; the bootstrap's draws follow it
Sides = tuple[str, frozenset[frozenset[tuple]]]  # a metric, and the two groups of methods that it compares


class Procedure(Enum):
    """How a difference was tested. The column `test` has the name in small letters, and legends the value."""

    BOOTSTRAP = "the documents-and-repeats bootstrap"
    BOOTSTRAP_OF_ONE_SPLIT = (
        "the bootstrap over the test documents (of one split, so it holds for that training set)"
    )
    CORRECTED_T = "the corrected resampled t-test over the splits"
    PAIRED_T = "a paired t-test"
    SIGNED_RANKS = "Wilcoxon's signed-rank test across the data sets"
    SLOPE = "a t-test of the slope"
    EXACT = "an exact comparison"
    NONE = "no test, for lack of splits that are drawn anew"


class Contrast(NamedTuple):
    """A tested difference. `leads` has a row for each pair of a subject's and a rival's values."""

    estimate: Estimate
    test: Procedure
    leads: pd.DataFrame

    @property
    def runs(self) -> np.ndarray:
        """The difference in each single run, which is a repeat; none unless the pairs are splits."""
        if "repeat" not in self.leads.index.names:
            return np.empty(0)
        return self.leads[ACTUAL].groupby("repeat").mean().to_numpy()

    def describe_test(self) -> str:
        """The test in words, with what it paired if that is not the splits."""
        if self.test is Procedure.PAIRED_T:
            return f"{self.test.value} over the values of {self.leads.index.name}"
        return self.test.value


NO_CONTRAST = Contrast(Estimate(np.nan), Procedure.NONE, pd.DataFrame({ACTUAL: []}))


@dataclass
class Evidence:
    """Tests differences in a frame of results. Without `draws`, splits get the corrected t-test."""

    draws: Draws | None = None
    holm_of_claims: dict[Sides, float] = field(default_factory=dict)

    def contrast(
        self, subject: pd.DataFrame, rival: pd.DataFrame, metric: str, over: str | None = None
    ) -> Contrast:
        """The subject minus the rival, paired by split or else by the values of the dimension `over`."""
        ours, theirs = self.pair(subject, rival, metric, over)
        return self.judge(ours - theirs, pd.concat([subject, rival]), metric, over)

    def pair(
        self, subject: pd.DataFrame, rival: pd.DataFrame, metric: str, over: str | None = None
    ) -> tuple[pd.DataFrame, pd.DataFrame]:
        """Both sides' values for each split or each value of `over`, of the cells that have a partner."""
        by = [over] if over else SPLIT
        shared = [axis for axis in AXES if axis in subject and set(subject[axis]) & set(rival[axis])]
        partners = list(dict.fromkeys([*by, *SPLIT, *shared]))
        # Only a test of splits uses the draws.
        ours, theirs = (self.means(side, metric, partners, with_draws=not over) for side in (subject, rival))
        ours, theirs = ours.align(theirs, "inner")
        return ours.groupby(by, sort=False).mean(), theirs.groupby(by, sort=False).mean()

    def means(self, rows: pd.DataFrame, metric: str, by: list[str], with_draws: bool = True) -> pd.DataFrame:
        """The metric's mean in each group of rows: the real one, and then one for each of the draws."""
        rows = rows[rows[metric].notna()]
        values = self.draws.of(rows, metric, with_draws) if self.draws else None
        if values is None:
            values = rows[metric].to_numpy(float)[:, None]
        return pd.DataFrame(values, rows.index).groupby([rows[key] for key in by], sort=False).mean()

    def judge(
        self, leads: pd.DataFrame, rows: pd.DataFrame, metric: str, over: str | None, relative: bool = False
    ) -> Contrast:
        """Test differences of `means` by the best test that their cells, `rows`, allow."""
        leads = leads[np.isfinite(leads[ACTUAL])]
        actual = leads[ACTUAL].to_numpy()
        if over == "dataset":
            estimate, test = signed_ranks(actual), Procedure.SIGNED_RANKS
        elif over:
            estimate, test = paired(actual), Procedure.PAIRED_T
        elif self.draws and leads.shape[1] > 1 and len(leads) and np.isfinite(leads.to_numpy()).all():
            repeats = leads.groupby("repeat").mean().to_numpy()
            n_differing = self.draws.count_differing(rows, metric)
            estimate = documents_and_repeats(
                repeats[:, ACTUAL], repeats[:, 1:].mean(axis=0), _n_tested(rows), n_differing
            )
            is_one_split = len(repeats) == 1 or (rows["split"] == "fixed").all()
            test = Procedure.BOOTSTRAP_OF_ONE_SPLIT if is_one_split else Procedure.BOOTSTRAP
        else:
            estimate, test = paired(actual, _overlap(rows)), Procedure.CORRECTED_T
        if metric in (*Scores._fields, "error") and not (over or relative) and estimate.se == 0:
            estimate = allowing_for_unseen(estimate, _n_tested(rows))
        return Contrast(estimate, Procedure.NONE if np.isnan(estimate.p) else test, leads)

    def holm(self, p: Sequence[float], sides: Sequence[Sides]) -> np.ndarray:
        """Holm's p within a table. A contrast that is also a claim keeps the claim's, and so its verdict."""
        return np.array([self.holm_of_claims.get(*each) for each in zip(sides, holm(p), strict=True)])


def methods_in(rows: pd.DataFrame) -> frozenset[tuple]:
    """The methods that these rows are splits of."""
    return frozenset(zip(*(rows[key] for key in METHOD if key in rows), strict=True))


def sides_of(subject: frozenset[tuple], rival: frozenset[tuple], metric: str) -> Sides:
    """What makes two contrasts the same one, whichever way round and on however many splits."""
    return "accuracy" if metric == "error" else metric, frozenset([subject, rival])


def tests_in_words(contrasts: Iterable[Contrast]) -> str:
    """The tests that were really run, for a legend."""
    run = dict.fromkeys(each.describe_test() for each in contrasts if each.test is not Procedure.NONE)
    return enumeration(run) or Procedure.NONE.value


def _n_tested(rows: pd.DataFrame) -> int:
    """How many documents a repeat tests."""
    return int(rows["n_test"].max()) * rows["fold"].nunique()


def _overlap(rows: pd.DataFrame) -> float:
    """The mean n_test / n_train; NaN where the splits are not drawn anew, and so give no test."""
    if not rows["split"].isin(["holdout", "folds"]).all():
        return np.nan
    return float((rows["n_test"] / rows["n_train"]).mean())
