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

# The verdicts.
SUPPORTED = "supported"
CONTRADICTED = "contradicted"
INCONCLUSIVE = "inconclusive"
NOT_RUN = "not run"

# How our effect compares with the paper's.
CONSISTENT = "consistent"
SMALLER = "smaller"
LARGER = "larger"

# What another reading does to a verdict.
HOLDS = "holds"
TURNS = "turns"
UNDECIDED = "undecided"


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
        return estimate._replace(
            effect=as_effect(self.spec, estimate.effect),
            low=as_effect(self.spec, estimate.low),
            high=as_effect(self.spec, estimate.high),
        )

    @property
    def title(self) -> str:
        """The claim in words, with the value of `each` that it is tested on and what it is a mean over."""
        title = self.words.claim
        if self.on:
            title += f": {self.words.on}"
        if self.words.mean:
            title += f" ({self.words.mean})"
        return title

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
        if not self.is_ratio:
            return effect
        return 1 + sign_of_claim(self.spec, self.spec.metric) * effect / 100

    @property
    def margin(self) -> float:
        """The largest negligible effect. The default applies to scores and percentages, not to seconds."""
        spec = self.spec
        if spec.is_ratio_of_times and spec.by is not None:  # the claim names its own threshold
            return nan
        has_margin = spec.metric in SCORES or spec.relative or "margin" in spec.model_fields_set
        if spec.kind == "no_worse" or (spec.kind == "beats" and has_margin) or spec.is_ratio_of_times:
            return spec.margin_of_effect
        return nan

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
        if fails:
            return CONTRADICTED
        return INCONCLUSIVE

    def _holds_and_fails(self) -> tuple[bool, bool]:
        """Return whether the test shows that the claim holds, and whether it shows that it fails."""
        effect, low, high = self.estimate[:3]
        if self.spec.kind == "finds":
            return effect == 1, effect < 1
        if self.spec.kind == "no_worse":
            return low > -self.margin, high < -self.margin
        is_significant = self.holm_p < ALPHA
        least = self.spec.least_effect
        if least is not None:
            return is_significant and low > least, high < least
        if self.spec.is_ratio_of_times:  # one run's interval cannot hold the drift between runs
            if self.always_slower:
                return False, True
            holds = is_significant and low > self.margin and self._is_ahead_in_time
            fails = is_significant and high < -self.margin
            return holds, fails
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
        estimate = self.lead_in_time.estimate
        if isnan(estimate.low):
            return estimate.effect > 0
        return estimate.low > 0

    @property
    def comparable_published(self) -> float:
        """The paper's effect if it is a difference in the same measure as ours, and otherwise NaN."""
        is_comparable = self.published.measure == self.measure and self.spec.kind != "finds"
        if not is_comparable:
            return nan
        return self.published.effect

    @cached_property
    def one_run(self) -> tuple[float, float]:
        """The 95% prediction interval for the effect of a single run, which is what a paper prints."""
        estimate = self.contrast.estimate
        half_width = nan
        if not isnan(estimate.low):
            half_width = prediction_half_width(estimate, self.contrast.runs)
        low = as_effect(self.spec, estimate.effect - half_width)
        high = as_effect(self.spec, estimate.effect + half_width)
        return low, high

    @property
    def published_effect(self) -> str:
        """How our effect compares with the paper's; empty if the two cannot be compared."""
        low, high = self.one_run
        if isnan(self.comparable_published) or isnan(low):
            return ""
        if self.comparable_published > high + NOISE:
            return SMALLER
        if self.comparable_published < low - NOISE:
            return LARGER
        return CONSISTENT

    @cached_property
    def runs_reaching(self) -> int | None:
        """The number of our runs that favour the claim at least as much as the paper's effect does."""
        if not len(self.contrast.runs) or isnan(self.comparable_published):
            return None
        effects = [as_effect(self.spec, run) for run in self.contrast.runs]
        return sum(effect >= self.comparable_published - NOISE for effect in effects)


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
        if claim.metric == "n_features":
            return "share of sets of the true size"
        return "share of sets found exactly"
    measure = term(metric)
    if claim.relative:
        change = "saved" if sign_of_claim(claim, metric) < 0 else "gained"
        measure += f" {change}, %"
    if claim.kind != "grows":
        return measure
    over = term(str(claim.over))
    if claim.is_ratio_of_times:
        return f"{measure}, from the least {over} to the most"
    return f"{measure}, per unit of {over}"


def grouped(findings: Iterable[Finding], key: Callable[[Finding], Hashable]) -> list[list[Finding]]:
    """Group the findings by key, in order of first appearance."""
    groups: dict[Hashable, list[Finding]] = {}
    for finding in findings:
        groups.setdefault(key(finding), []).append(finding)
    return list(groups.values())


def by_claim(findings: Iterable[Finding]) -> list[list[Finding]]:
    """Group the findings so that each group gets one verdict."""

    def key(finding: Finding) -> Hashable:
        if finding.spec.mostly:  # all its cases share one verdict
            return finding.config, finding.variant, finding.claim
        return finding.config, finding.variant, finding.claim, finding.on

    return grouped(findings, key)


def in_base_variant(findings: Iterable[Finding]) -> list[Finding]:
    """Return the findings of the base grid, without those of its variants."""
    return [finding for finding in findings if finding.variant == BASE]


def judge(findings: Sequence[Finding]) -> list[Finding]:
    """Add Holm-adjusted p-values and verdicts. The tests of one variant form one family."""
    judged = []
    for family in grouped(findings, lambda finding: finding.variant):
        p_values = [nan if finding.all_collapsed else finding.estimate.p for finding in family]
        adjusted = holm(p_values)
        corrected = [replace(finding, holm_p=float(p)) for finding, p in zip(family, adjusted, strict=True)]
        for tests in by_claim(corrected):
            verdict = _verdict_of(tests)
            judged += [replace(finding, verdict=verdict) for finding in tests]
    return judged


def _verdict_of(tests: Sequence[Finding]) -> str:
    """Return a claim's verdict, which under `mostly` is that of the majority of the values of `each`."""
    verdicts = []
    for rivals in grouped(tests, lambda finding: finding.on):
        verdicts.append(_against_all({finding.test_verdict for finding in rivals}))
    if 2 * verdicts.count(SUPPORTED) > len(verdicts):
        return SUPPORTED
    if 2 * verdicts.count(CONTRADICTED) >= len(verdicts):
        return CONTRADICTED
    if set(verdicts) == {NOT_RUN}:
        return NOT_RUN
    return INCONCLUSIVE


def _against_all(verdicts: set[str]) -> str:
    """Combine the verdicts against each rival. A claim is supported only if it holds against all of them."""
    if CONTRADICTED in verdicts:
        return CONTRADICTED
    if len(verdicts) == 1:
        return verdicts.pop()
    return INCONCLUSIVE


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
        key = first.config, first.claim, first.verdict, is_negligible(tests)
        alike.setdefault(key, []).append(tests)
    return list(alike.values())


def as_frame(findings: Iterable[Finding]) -> pd.DataFrame:
    """Return the findings as the frame for `verdicts.csv`. docs/reference/outputs.md explains the columns."""
    return pd.DataFrame([_as_record(finding) for finding in findings])


def _as_record(finding: Finding) -> dict[str, object]:
    estimate = finding.estimate
    one_run_low, one_run_high = finding.one_run
    subject_mean, rival_mean = finding.contrast.means
    n_runs = len(finding.contrast.runs)
    share_reaching = nan
    if finding.runs_reaching is not None:
        share_reaching = finding.runs_reaching / n_runs
    n_holding = None
    depends_on_reading = None
    if finding.readings:
        n_holding = sum(reading.outcome == HOLDS for reading in finding.readings)
        depends_on_reading = finding.depends_on_reading
    turned_by = [reading.variant for reading in finding.readings if reading.outcome == TURNS]
    return {
        "config": finding.config,
        "variant": finding.variant,
        "claim": finding.claim,
        "text": finding.words.claim,
        "kind": finding.spec.kind,
        "on": finding.on,
        "against": finding.against,
        "measure": finding.measure,
        "margin": finding.margin,
        "n": len(finding.contrast.differences),
        "effect": estimate.effect,
        "low": estimate.low,
        "high": estimate.high,
        "df": estimate.df,
        "t": estimate.t,
        "p": estimate.p,
        "published": finding.published.effect,
        "published_measure": finding.published.measure,
        "holm_p": finding.holm_p,
        "test_verdict": finding.test_verdict,
        "verdict": finding.verdict,
        "negligible": finding.negligible,
        "published_effect": finding.published_effect,
        "one_run_low": one_run_low,
        "one_run_high": one_run_high,
        "runs": n_runs or None,
        "share_reaching": share_reaching,
        "test": finding.contrast.test.name.lower(),
        "se": estimate.se,
        "se_documents": estimate.se_documents,
        "se_repeats": estimate.se_repeats,
        "collapsed": finding.collapsed,
        "section": finding.spec.section,
        "ours": finding.spec.ours,
        "mean_over": finding.words.mean.removeprefix("mean over "),
        "readings": len(finding.readings) or None,
        "readings_holding": n_holding,
        "turned_by": " ".join(turned_by),
        "depends_on_reading": depends_on_reading,
        "by": finding.spec.least_effect,
        "subject_mean": subject_mean,
        "rival_mean": rival_mean,
    }
