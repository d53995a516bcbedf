"""What one test of a claim found: the direction of our effect, and its size beside the paper's."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from math import isnan, nan
from typing import NamedTuple

import numpy as np
import pandas as pd

from lithier.config.cell import BASE
from lithier.config.views import ClaimSpec
from lithier.report.evidence import Contrast, Sides
from lithier.report.frames import SCORES
from lithier.statistics.significance import ALPHA, NOISE, Estimate, holm, reach_of_one_run

SUPPORTED, CONTRADICTED, INCONCLUSIVE, NOT_RUN = "supported", "contradicted", "inconclusive", "not run"
CONSISTENT, SMALLER, LARGER = "consistent", "smaller", "larger"


class Printed(NamedTuple):
    """The paper's effect, and what it is measured in there."""

    effect: float = nan
    measure: str = ""


class Phrases(NamedTuple):
    """The parts of a finding as a reader is told them."""

    claim: str
    on: str
    rival: str
    measure: str


@dataclass(frozen=True)
class Finding:
    """One claim against one rival. Its effect is positive where it favours the claim."""

    config: str
    variant: str
    claim: str
    on: str  # the value of the claim's `each`
    against: str
    spec: ClaimSpec
    words: Phrases
    contrast: Contrast
    cells: pd.DataFrame  # of both sides
    sides: Sides
    printed: Printed
    collapsed: float  # the share of the cells in which the hierarchy is one leaf
    is_void: bool  # whether that leaves nothing to compare
    holm_p: float = nan
    verdict: str = ""  # of the whole claim, once it is judged

    @property
    def estimate(self) -> Estimate:
        """Our effect, with its interval and test."""
        return self.contrast.estimate

    @property
    def title(self) -> str:
        """The claim in words, with what it is asked of."""
        return f"{self.words.claim}: {self.words.on}" if self.on else self.words.claim

    @property
    def measure(self) -> str:
        """What the effect is measured in."""
        return measure_of(self.spec, self.spec.metric)

    @property
    def margin(self) -> float:
        """The effect that counts as none. The default is for scores and percentages, not for seconds."""
        spec = self.spec
        has_one = spec.metric in SCORES or spec.relative or "margin" in spec.model_fields_set
        return spec.margin_of_effect if spec.kind == "no_worse" or (spec.kind == "beats" and has_one) else nan

    @property
    def negligible(self) -> bool | None:
        """Whether the whole interval lies within the margin; None without either."""
        if isnan(self.margin) or isnan(self.estimate.low):
            return None
        return bool(-self.margin < self.estimate.low and self.estimate.high < self.margin)

    @property
    def test_verdict(self) -> str:
        """The verdict against this rival alone."""
        if self.contrast.leads.empty:
            return NOT_RUN
        estimate = self.estimate
        if self.spec.kind == "finds":
            holds, fails = estimate.effect == 1, estimate.effect < 1
        elif self.spec.kind == "no_worse":
            holds, fails = estimate.low > -self.margin, estimate.high < -self.margin
        else:
            is_significant = self.holm_p < ALPHA
            holds, fails = is_significant and estimate.effect > 0, is_significant and estimate.effect < 0
        if self.is_void or not (holds or fails):
            return INCONCLUSIVE
        return SUPPORTED if holds else CONTRADICTED

    @property
    def comparable(self) -> float:
        """The paper's effect if it is in our measure, and else NaN."""
        return self.printed.effect if self.printed.measure == self.measure else nan

    @property
    def one_run(self) -> tuple[float, float]:
        """The 95% prediction interval for the effect of a single run, which is what a paper prints."""
        effect = self.estimate.effect
        if self.spec.kind == "finds":
            return effect, effect
        reach = nan if isnan(self.estimate.low) else reach_of_one_run(self.estimate, self.contrast.runs)
        return effect - reach, effect + reach

    @property
    def published_effect(self) -> str:
        """How our effect stands to the paper's; empty where the two cannot be compared."""
        low, high = self.one_run
        if isnan(self.comparable) or isnan(low):
            return ""
        if self.comparable > high + NOISE:
            return SMALLER
        return LARGER if self.comparable < low - NOISE else CONSISTENT

    @property
    def runs_reaching(self) -> int | None:
        """How many of our single runs favour the claim at least as much as the paper's figure does."""
        runs = self.contrast.runs
        return (
            int(np.sum(runs >= self.comparable - NOISE)) if len(runs) and not isnan(self.comparable) else None
        )


def measure_of(claim: ClaimSpec, metric: str, term: Callable[[str], str] = str) -> str:
    """What a claim's effect is measured in. `term` puts the metric and the dimension into words."""
    if claim.kind == "finds":
        return "share of sets found exactly"
    measure = f"{term(metric)} saved, %" if claim.relative else term(metric)
    return f"{measure}, per unit of {term(str(claim.over))}" if claim.kind == "grows" else measure


def grouped(findings: Iterable[Finding], key: Callable[[Finding], Hashable]) -> list[list[Finding]]:
    """The findings in groups of equal key, in the order of first appearance."""
    groups: dict[Hashable, list[Finding]] = {}
    for finding in findings:
        groups.setdefault(key(finding), []).append(finding)
    return list(groups.values())


def by_claim(findings: Iterable[Finding]) -> list[list[Finding]]:
    """The findings in the groups that each get one verdict."""
    return grouped(findings, lambda each: (each.config, each.variant, each.claim, each.on))


def of_base(findings: Iterable[Finding]) -> list[Finding]:
    """Those of the grid itself, without its variants."""
    return [finding for finding in findings if finding.variant == BASE]


def judge(findings: Sequence[Finding]) -> list[Finding]:
    """Add Holm's p and the verdicts. The tests of one variant are one family."""
    judged = []
    for family in grouped(findings, lambda each: each.variant):
        adjusted = holm([nan if each.is_void else each.estimate.p for each in family])
        corrected = [replace(each, holm_p=float(p)) for each, p in zip(family, adjusted, strict=True)]
        for rivals in by_claim(corrected):
            verdict = _of_all({each.test_verdict for each in rivals})
            judged += [replace(each, verdict=verdict) for each in rivals]
    return judged


def _of_all(verdicts: set[str]) -> str:
    """A claim must hold against each rival."""
    if CONTRADICTED in verdicts:
        return CONTRADICTED
    return verdicts.pop() if len(verdicts) == 1 else INCONCLUSIVE


def as_frame(findings: Iterable[Finding]) -> pd.DataFrame:
    """The findings as `verdicts.csv` has them. docs/claims.md explains the columns."""
    return pd.DataFrame(list(map(_row, findings)))


def _row(finding: Finding) -> dict[str, object]:
    def fields(owner: object, names: str) -> dict[str, object]:
        return {name: getattr(owner, name) for name in names.split()}

    runs, reaching = len(finding.contrast.runs), finding.runs_reaching
    return {
        **fields(finding, "config variant claim"),
        "text": finding.words.claim,
        "kind": finding.spec.kind,
        **fields(finding, "on against measure margin"),
        "n": len(finding.contrast.leads),
        **fields(finding.estimate, "effect low high df t p"),
        "published": finding.printed.effect,
        "published_measure": finding.printed.measure,
        **fields(finding, "holm_p test_verdict verdict negligible published_effect"),
        **dict(zip(["one_run_low", "one_run_high"], finding.one_run, strict=True)),
        "runs": runs or None,
        "share_reaching": nan if reaching is None else reaching / runs,
        "test": finding.contrast.test.name.lower(),
        **fields(finding.estimate, "se se_documents se_repeats"),
        "collapsed": finding.collapsed,
    }
