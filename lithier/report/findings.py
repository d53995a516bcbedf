"""A finding is one claim measured against one rival. Judge findings, and list them for `verdicts.csv`."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import isnan, nan
from typing import NamedTuple

import numpy as np
import pandas as pd

from lithier.config.cells import BASE
from lithier.config.schema import SCORES, ClaimSpec
from lithier.report.frames import sign_of
from lithier.report.t_test import Contrast, ContrastKey
from lithier.statistics.significance import ALPHA, NOISE, Estimate, holm, prediction_half_width

SUPPORTED, CONTRADICTED, INCONCLUSIVE, NOT_RUN = "supported", "contradicted", "inconclusive", "not run"
CONSISTENT, SMALLER, LARGER = "consistent", "smaller", "larger"
HOLDS, TURNS, UNDECIDED = "holds", "turns", "undecided"


class PublishedEffect(NamedTuple):
    """The paper's effect, and the measure that the paper gives it in."""

    effect: float = nan
    measure: str = ""
    kept: str = ""  # for `finds`, what the paper's method keeps


class TableMeans(NamedTuple):
    """The two sides' means in a table, and why the test has others."""

    means: tuple[float, float]
    differ_by_classes: bool  # a table also counts a class that was only predicted
    differ_by_cells: bool  # the test leaves some out, or weighs them otherwise


class FindingText(NamedTuple):
    """The parts of a finding, worded for the report."""

    claim: str
    on: str
    rival: str
    measure: str
    mean: str  # what the effect is a mean over, other than splits
    kept: str  # for `finds`, what our method keeps
    variant: str
    published_measure: str
    conditions: str = ""  # the parameters that `where` fixes


class Reading(NamedTuple):
    """A finding under a variant that changes its cells, and what that does to the claim's verdict."""

    variant: str
    name: str  # the variant's, in words
    effect: float  # NaN where the hierarchy collapsed
    test_verdict: str
    verdict: str
    outcome: str  # HOLDS, TURNS or UNDECIDED


@dataclass(frozen=True)
class Finding:
    """One claim against one rival. Its effect is positive where it favours the claim."""

    config: str
    variant: str
    claim: str
    on: str  # the value of the claim's `each`
    against: str
    spec: ClaimSpec
    words: FindingText
    contrast: Contrast  # of logarithms, for a ratio of times
    cells: pd.DataFrame  # of both sides
    sides: ContrastKey
    fingerprint: str  # equal for the same test of the same cells, data and code, whatever the repeats
    published: PublishedEffect
    collapsed: float  # the share of the cells in which the hierarchy is one leaf
    all_collapsed: bool  # whether no cell is left to compare without those
    lead_in_time: Contrast  # over the splits, of logarithms; empty unless the effect is a ratio of times
    table_means: TableMeans | None = None
    why_not_run: str = ""
    holm_p: float = nan
    verdict: str = ""  # of the whole claim, once it is judged
    readings: tuple[Reading, ...] = ()
    readings_problem: str = ""  # `absent` or `stale`, if the config names readings that cannot be used
    depends_on_reading: bool = False  # whether half or more of the readings turn the verdict

    @cached_property
    def estimate(self) -> Estimate:
        """Our effect, with its interval and test."""
        estimate = self.contrast.estimate
        effect, low, high = (as_effect(self.spec, value) for value in estimate[:3])
        return estimate._replace(effect=effect, low=low, high=high)

    @property
    def title(self) -> str:
        """The claim in words, with the value of `each` that it is tested on and what it is a mean over."""
        title = f"{self.words.claim}: {self.words.on}" if self.on else self.words.claim
        return f"{title} ({self.words.mean})" if self.words.mean else title

    @property
    def measure(self) -> str:
        """The measure that the effect is given in."""
        return measure_of(self.spec, self.spec.metric)

    @property
    def is_ratio(self) -> bool:
        """Whether the effect is a percentage of the rival's value, which reads better as a ratio."""
        return self.spec.is_ratio_of_times or (self.spec.relative and self.spec.kind != "grows")

    def as_shown(self, effect: float) -> float:
        """Return an effect as tables, prose and figures give it."""
        return 1 + sign_of_claim(self.spec, self.spec.metric) * effect / 100 if self.is_ratio else effect

    @property
    def margin(self) -> float:
        """The largest negligible effect. The default applies to scores and percentages, not to seconds."""
        spec = self.spec
        if spec.is_ratio_of_times and spec.by is not None:  # the claim names its own threshold
            return nan
        has_margin = spec.metric in SCORES or spec.relative or "margin" in spec.model_fields_set
        applies = spec.kind == "no_worse" or (spec.kind == "beats" and has_margin) or spec.is_ratio_of_times
        return spec.margin_of_effect if applies else nan

    @property
    def negligible(self) -> bool | None:
        """Whether the whole interval lies within the margin; None if either is missing.

        The margin of a ratio of times is what a run cannot resolve, and not what is of no account.
        """
        if isnan(self.margin) or isnan(self.estimate.low) or self.spec.is_ratio_of_times:
            return None
        return bool(-self.margin < self.estimate.low and self.estimate.high < self.margin)

    @property
    def test_verdict(self) -> str:
        """The verdict against only this rival."""
        if self.contrast.differences.empty:
            return NOT_RUN
        if self.all_collapsed:
            return INCONCLUSIVE
        holds, fails = self._holds_and_fails()
        if holds:
            return SUPPORTED
        return CONTRADICTED if fails else INCONCLUSIVE

    def _holds_and_fails(self) -> tuple[bool, bool]:
        effect, low, high = self.estimate[:3]
        if self.spec.kind == "finds":
            return effect == 1, effect < 1
        if self.spec.kind == "no_worse":
            return low > -self.margin, high < -self.margin
        is_significant = self.holm_p < ALPHA
        if (least := self.spec.least_effect) is not None:
            return is_significant and low > least, high < least
        if self.spec.is_ratio_of_times:  # one run's interval cannot hold the drift between runs
            if self.always_slower:
                return False, True
            return (
                is_significant and low > self.margin and self._is_ahead_in_time,
                is_significant and high < -self.margin,
            )
        return is_significant and effect > 0, is_significant and effect < 0

    @property
    def always_slower(self) -> bool:
        """Whether a time goes against the claim in every run, and in too many for that to be chance."""
        runs = self.lead_in_time.runs
        sign_test_p = 2.0 ** (1 - len(runs))
        is_significant = self.lead_in_time.estimate.p < ALPHA or sign_test_p < ALPHA
        return bool(is_significant and (runs < 0).all())

    @property
    def _is_ahead_in_time(self) -> bool:
        """Whether there is a lead at all. With one run, it has no interval."""
        effect, low, _ = self.lead_in_time.estimate[:3]
        return effect > 0 if isnan(low) else low > 0

    @property
    def comparable_published(self) -> float:
        """The paper's effect if it is a difference in the same measure as ours, and otherwise NaN."""
        is_comparable = self.published.measure == self.measure and self.spec.kind != "finds"
        return self.published.effect if is_comparable else nan

    @cached_property
    def one_run(self) -> tuple[float, float]:
        """The 95% prediction interval for the effect of a single run, which is what a paper prints."""
        estimate = self.contrast.estimate
        half_width = nan if isnan(estimate.low) else prediction_half_width(estimate, self.contrast.runs)
        return as_effect(self.spec, estimate.effect - half_width), as_effect(
            self.spec, estimate.effect + half_width
        )

    @property
    def published_effect(self) -> str:
        """How our effect compares with the paper's; empty if the two cannot be compared."""
        low, high = self.one_run
        if isnan(self.comparable_published) or isnan(low):
            return ""
        if self.comparable_published > high + NOISE:
            return SMALLER
        return LARGER if self.comparable_published < low - NOISE else CONSISTENT

    @cached_property
    def runs_reaching(self) -> int | None:
        """The number of our runs that favour the claim at least as much as the paper's effect does."""
        if not len(self.contrast.runs) or isnan(self.comparable_published):
            return None
        return sum(
            as_effect(self.spec, run) >= self.comparable_published - NOISE for run in self.contrast.runs
        )


def sign_of_claim(claim: ClaimSpec, metric: str) -> int:
    """Return 1 if the claim is that the subject's value is higher, and -1 if lower."""
    return {"higher": 1, "lower": -1, None: sign_of(metric)}[claim.direction]


def as_effect(claim: ClaimSpec, difference: float) -> float:
    """Return a tested difference in the claim's unit. A ratio of times is tested as its logarithm."""
    if not claim.is_ratio_of_times:
        return difference
    sign = sign_of_claim(claim, claim.metric)
    return float(100 * sign * np.expm1(np.clip(sign * difference, -50, 50)))


def measure_of(claim: ClaimSpec, metric: str, term: Callable[[str], str] = str) -> str:
    """Return the measure of a claim's effect. `term` gives the display name of a metric or dimension."""
    if claim.kind == "finds":
        return (
            "share of sets of the true size"
            if claim.metric == "n_features"
            else "share of sets found exactly"
        )
    change = "saved" if sign_of_claim(claim, metric) < 0 else "gained"
    measure = f"{term(metric)} {change}, %" if claim.relative else term(metric)
    if claim.kind != "grows":
        return measure
    over = term(str(claim.over))
    return (
        f"{measure}, from the least {over} to the most"
        if claim.is_ratio_of_times
        else f"{measure}, per unit of {over}"
    )


def grouped(findings: Iterable[Finding], key: Callable[[Finding], Hashable]) -> list[list[Finding]]:
    """Group the findings by key, in order of first appearance."""
    groups: dict[Hashable, list[Finding]] = {}
    for finding in findings:
        groups.setdefault(key(finding), []).append(finding)
    return list(groups.values())


def by_claim(findings: Iterable[Finding]) -> list[list[Finding]]:
    """Group the findings so that each group gets one verdict."""
    return grouped(
        findings,
        lambda finding: (finding.config, finding.variant, finding.claim, finding.spec.mostly or finding.on),
    )


def in_base_variant(findings: Iterable[Finding]) -> list[Finding]:
    """Return the findings of the base grid, without those of its variants."""
    return [finding for finding in findings if finding.variant == BASE]


def judge(findings: Sequence[Finding]) -> list[Finding]:
    """Add Holm-adjusted p-values and verdicts. The tests of one variant form one family."""
    judged = []
    for family in grouped(findings, lambda finding: finding.variant):
        adjusted = holm([nan if finding.all_collapsed else finding.estimate.p for finding in family])
        corrected = [replace(finding, holm_p=float(p)) for finding, p in zip(family, adjusted, strict=True)]
        for tests in by_claim(corrected):
            verdict = _verdict_of(tests)
            judged += [replace(finding, verdict=verdict) for finding in tests]
    return judged


def _verdict_of(tests: Sequence[Finding]) -> str:
    """Return a claim's verdict, which under `mostly` is that of the majority of the values of `each`."""
    verdicts = [
        _against_all({finding.test_verdict for finding in rivals})
        for rivals in grouped(tests, lambda finding: finding.on)
    ]
    if 2 * verdicts.count(SUPPORTED) > len(verdicts):
        return SUPPORTED
    if 2 * verdicts.count(CONTRADICTED) >= len(verdicts):
        return CONTRADICTED
    return NOT_RUN if set(verdicts) == {NOT_RUN} else INCONCLUSIVE


def _against_all(verdicts: set[str]) -> str:
    """Combine the verdicts against each rival. A claim is supported only if it holds against all of them."""
    if CONTRADICTED in verdicts:
        return CONTRADICTED
    return verdicts.pop() if len(verdicts) == 1 else INCONCLUSIVE


def deciding(tests: Sequence[Finding]) -> list[Finding]:
    """Return those of a claim's tests that its verdict rests on. An inconclusive one rests on all."""
    if tests[0].verdict == INCONCLUSIVE:
        return list(tests)
    return [finding for finding in tests if finding.test_verdict == finding.verdict] or list(tests)


def is_negligible(tests: Sequence[Finding]) -> bool:
    """Return whether every effect that a claim's verdict rests on lies within its margin."""
    return all(finding.negligible and not finding.all_collapsed for finding in deciding(tests))


def cases_alike(findings: Iterable[Finding]) -> list[list[list[Finding]]]:
    """Group `by_claim` further, so that the values of `each` with the same verdict are stated together."""
    alike: dict[Hashable, list[list[Finding]]] = {}
    for tests in by_claim(findings):
        first = tests[0]
        alike.setdefault((first.config, first.claim, first.verdict, is_negligible(tests)), []).append(tests)
    return list(alike.values())


def as_frame(findings: Iterable[Finding]) -> pd.DataFrame:
    """Return the findings as the frame for `verdicts.csv`. docs/claims.md explains the columns."""
    return pd.DataFrame(list(map(_as_record, findings)))


def _as_record(finding: Finding) -> dict[str, object]:
    def fields(source: object, names: str) -> dict[str, object]:
        return {name: getattr(source, name) for name in names.split()}

    runs, reaching = len(finding.contrast.runs), finding.runs_reaching
    outcomes = [reading.outcome for reading in finding.readings]
    return {
        **fields(finding, "config variant claim"),
        "text": finding.words.claim,
        "kind": finding.spec.kind,
        **fields(finding, "on against measure margin"),
        "n": len(finding.contrast.differences),
        **fields(finding.estimate, "effect low high df t p"),
        "published": finding.published.effect,
        "published_measure": finding.published.measure,
        **fields(finding, "holm_p test_verdict verdict negligible published_effect"),
        **dict(zip(["one_run_low", "one_run_high"], finding.one_run, strict=True)),
        "runs": runs or None,
        "share_reaching": nan if reaching is None else reaching / runs,
        "test": finding.contrast.test.name.lower(),
        **fields(finding.estimate, "se se_documents se_repeats"),
        "collapsed": finding.collapsed,
        **fields(finding.spec, "section ours"),
        "mean_over": finding.words.mean.removeprefix("mean over "),
        "readings": len(finding.readings) or None,
        "readings_holding": outcomes.count(HOLDS) if outcomes else None,
        "turned_by": " ".join(reading.variant for reading in finding.readings if reading.outcome == TURNS),
        "depends_on_reading": finding.depends_on_reading if outcomes else None,
        "by": finding.spec.least_effect,
        **dict(zip(["subject_mean", "rival_mean"], finding.contrast.means, strict=True)),
    }
