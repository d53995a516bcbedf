"""The t-test stage: test the difference between two groups of cells, for both tables and claims."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from enum import Enum
from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np
import pandas as pd

from lithier.config.cells import ALL, SIZES
from lithier.config.sides import METHOD, SPLIT, partner_keys
from lithier.config.sources import ACROSS_DATA_SETS
from lithier.experiment.split import GIVEN_SPLITS
from lithier.report.bootstrap_scores import ACTUAL, BootstrapScores
from lithier.report.display import join_with_and
from lithier.report.frames import with_common_splits
from lithier.statistics.metrics import Scores
from lithier.statistics.significance import (
    Estimate,
    apply_rule_of_three,
    holm,
    paired,
    paired_test,
    pairwise_p,
    signed_ranks,
    t_estimate,
)

ContrastKey = tuple[str, frozenset[frozenset[tuple]]]  # a metric, and the two groups of methods compared


class SignificanceTest(Enum):
    """How a difference was tested. The column `test` shows the name in lower case, and legends the value."""

    BOOTSTRAP = "the documents-and-repeats bootstrap"
    BOOTSTRAP_OF_ONE_SPLIT = (
        "the bootstrap over the test documents (of one split, so it holds for that training set)"
    )
    CORRECTED_T = "the corrected resampled t-test over the splits"
    PAIRED_T = "a paired t-test"
    SIGNED_RANKS = "Wilcoxon's signed-rank test across the data sets"
    SLOPE = "a t-test of the slope, as if its points shared no documents"
    TIMES = "a t-test of the log ratio of the times over the splits"
    EXACT = "an exact comparison"
    NONE = "no test, for lack of randomly drawn splits or of values to pair"


class Contrast(NamedTuple):
    """A tested difference. `differences` has a row for each pair of a subject's and a rival's values."""

    estimate: Estimate
    test: SignificanceTest
    differences: pd.DataFrame
    metric: str = ""
    means: tuple[float, float] = np.nan, np.nan  # of the subject and the rival, if the effect is their gap

    @property
    def runs(self) -> np.ndarray:
        """The difference in each run, that is, each repeat; empty unless the pairs are splits."""
        if "repeat" not in self.differences.index.names:
            return np.empty(0)
        _, repeats = np.unique(self.differences.index.get_level_values("repeat"), return_inverse=True)
        return np.bincount(repeats, self.differences[ACTUAL].to_numpy(float)) / np.bincount(repeats)

    def describe_test(self) -> str:
        """Describe the test, and what it paired if not the splits."""
        if self.test is SignificanceTest.PAIRED_T:
            over = self.differences.index.name
            return f"{self.test.value} over the values of {over}, as if those shared no documents"
        return self.test.value


NO_CONTRAST = Contrast(Estimate(np.nan), SignificanceTest.NONE, pd.DataFrame({ACTUAL: []}))


class _Design(NamedTuple):
    """Methods that ran on the same splits. Their mean `values` go by [method, split, value and draws]."""

    methods: list[int]
    splits: pd.Index
    values: np.ndarray

    def frame(self, position: int) -> pd.DataFrame:
        return pd.DataFrame(self.values[position], self.splits)

    def values_at(self, splits: pd.Index) -> np.ndarray:
        return self.values[:, self.splits.get_indexer(splits)]


@dataclass
class PairedTests:
    """Paired tests on a frame of results. Without `bootstrap`, splits get the corrected t-test."""

    bootstrap: BootstrapScores | None = None
    holm_of_claims: dict[ContrastKey, float] = field(default_factory=dict)

    def contrast(
        self, subject: pd.DataFrame, rival: pd.DataFrame, metric: str, over: str | None = None
    ) -> Contrast:
        """Test the subject minus the rival, paired by split or else by the values of the dimension `over`."""
        subject_values, rival_values = self.pair(subject, rival, metric, over)
        return self.test_differences(subject_values - rival_values, pd.concat([subject, rival]), metric, over)

    def pair(
        self, subject: pd.DataFrame, rival: pd.DataFrame, metric: str, over: str | None = None
    ) -> tuple[pd.DataFrame, pd.DataFrame]:
        """Return both sides' values per split or per value of `over`, from the cells that have a partner."""
        if over in ACROSS_DATA_SETS:
            by = ["source"]
        elif over:
            by = [over]
        else:
            by = SPLIT
        shared = partner_keys(subject, rival)
        both = pd.concat([subject.assign(is_subject=True), rival.assign(is_subject=False)], ignore_index=True)
        if "dataset" in shared:
            both = both[both["dataset"].isin(subject["dataset"]) & both["dataset"].isin(rival["dataset"])]
        kept_apart = by if over else []
        both = with_common_splits(both, kept_apart)
        subject = both[both["is_subject"]]
        rival = both[~both["is_subject"]]
        partners = list(dict.fromkeys([*by, *SPLIT, *shared]))
        # Only a test of splits uses the draws.
        subject_values = self.means(subject, metric, partners, with_draws=not over)
        rival_values = self.means(rival, metric, partners, with_draws=not over)
        subject_values, rival_values = subject_values.align(rival_values, "inner")
        return subject_values.groupby(by, sort=False).mean(), rival_values.groupby(by, sort=False).mean()

    def means(self, rows: pd.DataFrame, metric: str, by: list[str], with_draws: bool = True) -> pd.DataFrame:
        """Return the metric's mean per group of rows: the observed value, then one per bootstrap draw."""
        rows = rows[rows[metric].notna()]
        values = None
        if self.bootstrap:
            values = self.bootstrap.of(rows, metric, with_draws)
        if values is None:
            values = rows[metric].to_numpy(float)[:, None]
        return pd.DataFrame(values, rows.index).groupby([rows[key] for key in by], sort=False).mean()

    def test_differences(
        self,
        differences: pd.DataFrame,
        rows: pd.DataFrame,
        metric: str,
        over: str | None,
        relative: bool = False,
    ) -> Contrast:
        """Test differences of `means` by the best test that their cells, `rows`, allow."""
        differences = differences[np.isfinite(differences[ACTUAL])]
        actual = differences[ACTUAL].to_numpy()
        if over in ACROSS_DATA_SETS:
            estimate = signed_ranks(actual)
            test = SignificanceTest.SIGNED_RANKS
        elif over:
            estimate = paired(actual)
            test = SignificanceTest.PAIRED_T
        else:
            estimate, test = self._test_splits(differences, rows, metric, relative)
        if np.isnan(estimate.p):
            test = SignificanceTest.NONE
        return Contrast(estimate, test, differences, metric)

    def _test_splits(
        self, differences: pd.DataFrame, rows: pd.DataFrame, metric: str, relative: bool
    ) -> tuple[Estimate, SignificanceTest]:
        values = differences.to_numpy()
        repeats = differences.index.get_level_values("repeat").to_numpy()
        n_tested = 0
        if len(values) and "n_test" in rows:  # a printed table has no sizes
            n_tested = _n_tested(rows)
        is_share = metric in (*Scores._fields, "error", "micro_f1") and not relative and n_tested > 0
        if self.bootstrap and values.shape[1] > 1 and len(values) and np.isfinite(values).all():
            n_differing = self.bootstrap.count_differing(rows, metric)
            estimate = paired_test(values, repeats, n_tested, n_differing, is_share=is_share)
            if len(set(repeats)) == 1 or _trains_alike_in_each_repeat(rows):
                return estimate, SignificanceTest.BOOTSTRAP_OF_ONE_SPLIT
            return estimate, SignificanceTest.BOOTSTRAP
        estimate = corrected_t(differences[ACTUAL], rows, overlap_of(rows))
        if is_share:
            estimate = apply_rule_of_three(estimate, n_tested)
        return estimate, SignificanceTest.CORRECTED_T

    def test_all_pairs(
        self, rows: pd.DataFrame, methods: Sequence[np.ndarray], metric: str
    ) -> tuple[np.ndarray, list[Contrast]]:
        """Test each pair of methods. Return the matrix of p, and an example of each test that was used.

        `methods` has the positions of each one's rows, which must have the metric. Which test applies depends
        only on the splits. So `test_differences` tests one pair, and all pairs with its splits then get that
        test at once.
        """
        designs = self._by_design(rows, methods, metric)
        p = np.full((len(methods), len(methods)), np.nan)
        examples = []
        n_differing = None  # counted only if a pair is bootstrapped
        for first, second in combinations_with_replacement(designs, 2):
            if first is second and len(first.methods) == 1:
                continue
            both = rows.iloc[np.append(methods[first.methods[0]], methods[second.methods[-1]])]
            example = self.test_differences(first.frame(0) - second.frame(-1), both, metric, None)
            examples.append(example)
            if example.test is SignificanceTest.NONE:
                continue

            block = np.ix_(first.methods, second.methods)
            splits = example.differences.index
            left = first.values_at(splits)
            right = second.values_at(splits)
            repeats = splits.get_level_values("repeat").to_numpy()
            n_tested = _n_tested(both)
            is_corrected_t = example.test is SignificanceTest.CORRECTED_T
            overlap = overlap_of(both)
            if is_corrected_t and _count_distinct_splits(both) < len(splits):
                p[block] = [
                    [corrected_t(pd.Series(one - other, splits), both, overlap).p for other in right[..., 0]]
                    for one in left[..., 0]
                ]
            elif is_corrected_t or not self.bootstrap:
                p[block] = pairwise_p(left[..., :1], right[..., :1], repeats, n_tested, overlap=overlap)
            else:
                if n_differing is None:
                    cells = [rows["cell"].to_numpy()[positions] for positions in methods]
                    n_differing = self.bootstrap.count_differing_by_pair(cells, metric)
                p[block] = pairwise_p(left, right, repeats, n_tested, n_differing[block])
            p[np.ix_(second.methods, first.methods)] = p[block].T
        return p, examples

    def _by_design(self, rows: pd.DataFrame, methods: Sequence[np.ndarray], metric: str) -> list[_Design]:
        """Group the methods whose rows have the same splits, in the same order."""
        facts = list(_tuples(rows, ["dataset", *SPLIT, "split", "n_train", "n_test"]))
        alike = defaultdict(list)
        for method, positions in enumerate(methods):
            design = tuple(facts[position] for position in positions)
            alike[design].append(method)
        designs = []
        for members in alike.values():
            positions = np.array([methods[method] for method in members])
            numbered = rows.iloc[positions.ravel()].assign(_method=np.repeat(members, positions.shape[1]))
            means = self.means(numbered, metric, ["_method", *SPLIT])
            values = means.to_numpy().reshape(len(members), -1, means.shape[1])
            splits = means.index[: values.shape[1]].droplevel("_method")
            designs.append(_Design(members, splits, values))
        return designs

    def holm(self, p: Sequence[float], sides: Sequence[ContrastKey]) -> np.ndarray:
        """Return Holm-adjusted p-values for a table. A contrast that is also a claim keeps the claim's."""
        return np.array(
            [self.holm_of_claims.get(key, adjusted) for key, adjusted in zip(sides, holm(p), strict=True)]
        )


def methods_in(rows: pd.DataFrame) -> frozenset[tuple]:
    """Return the distinct methods in these rows, ignoring the splits."""
    return frozenset(_tuples(rows, METHOD))


def methods_at(rows: pd.DataFrame, groups: Iterable[np.ndarray]) -> list[frozenset[tuple]]:
    """Return `methods_in` for each group of positions in the rows."""
    methods = list(_tuples(rows, METHOD))
    return [frozenset(methods[position] for position in positions) for positions in groups]


def contrast_key(subject: frozenset[tuple], rival: frozenset[tuple], metric: str) -> ContrastKey:
    """Return a key that identifies a contrast, regardless of its direction and number of splits."""
    if metric == "error":  # it has the same test
        metric = "accuracy"
    return metric, frozenset([subject, rival])


def describe_tests(contrasts: Iterable[Contrast], name: Callable[[str], str] = str) -> str:
    """Name the tests that were run, for a legend, and for which metrics if those have different ones."""
    metrics_by_test: dict[str, dict[str, None]] = defaultdict(dict)
    for contrast in contrasts:
        if contrast.test is not SignificanceTest.NONE:
            metrics_by_test[contrast.describe_test()][name(contrast.metric)] = None
    if len({frozenset(metrics) for metrics in metrics_by_test.values()}) < 2:
        return join_with_and(metrics_by_test) or SignificanceTest.NONE.value
    return join_with_and(f"{test} for {join_with_and(metrics)}" for test, metrics in metrics_by_test.items())


def _tuples(rows: pd.DataFrame, keys: Sequence[str]) -> Iterable[tuple]:
    """Return each row's values of the keys that the rows have."""
    columns = [rows[key].tolist() for key in keys if key in rows]
    return zip(*columns, strict=True)


def _trains_alike_in_each_repeat(rows: pd.DataFrame) -> bool:
    sizes = rows.filter(SIZES)
    is_sampled = (sizes.notna() & (sizes != ALL)).any(axis=None)
    return rows["split"].isin(GIVEN_SPLITS).all() and not is_sampled


def _n_tested(rows: pd.DataFrame) -> int:
    """Return the number of documents tested in one repeat."""
    return int(rows["n_test"].max()) * rows["fold"].nunique()


def corrected_t(by_split: pd.Series, rows: pd.DataFrame, overlap: float) -> Estimate:
    """Run the corrected resampled t-test on no more splits than each data set really has.

    Given folds recur in each repeat, and a holdout beside folds recurs in each fold.
    """
    values = by_split.to_numpy(float)
    n_splits = _count_distinct_splits(rows)
    if n_splits >= len(values) or np.isnan(overlap):
        return paired(values, overlap)
    if n_splits < 2:
        return Estimate(float(values.mean()))
    variance = values.var() * n_splits / (n_splits - 1)
    return t_estimate(float(values.mean()), ((1 / n_splits + overlap) * variance) ** 0.5, n_splits - 1)


def _count_distinct_splits(rows: pd.DataFrame) -> float:
    """Return the fewest distinct splits of any data set whose splits recur. Drawn folds never do."""
    counts = []
    for kind, differing in ("given_folds", "fold"), ("holdout", "repeat"):
        is_of_kind = rows["split"] == kind
        if is_of_kind.any():
            counts.append(rows[is_of_kind].groupby("dataset")[differing].nunique().min())
    return min(counts, default=np.inf)


def overlap_of(rows: pd.DataFrame) -> float:
    """Return n_test / n_train, the largest of any data set; NaN if the splits are not random.

    The correction is for the share of the data that splits have in common, so `train_size` does not raise it.
    """
    if not rows["split"].isin(["holdout", "folds", "given_folds"]).all():
        return np.nan
    overlaps = rows["n_test"] / rows["n_train_uncut"]
    by_dataset = overlaps.groupby(rows["dataset"].to_numpy()).mean()
    return float(by_dataset.max())
