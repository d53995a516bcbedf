"""Measure each claim of a config, in our results and in the paper's tables, and give it a verdict."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from math import isnan, nan
from typing import NamedTuple

import numpy as np
import pandas as pd

from lithier.config.cells import BASE
from lithier.config.schema import ClaimSpec, Filter
from lithier.datasets.catalogue import CATALOGUE, load_named
from lithier.report.display import DisplayNames, label
from lithier.report.frames import SCORES, having, matching_published_table, sign_of, with_equal_repeats
from lithier.report.t_test import (
    ACTUAL,
    NO_CONTRAST,
    Contrast,
    ContrastKey,
    PairedTests,
    SignificanceTest,
    contrast_key,
    methods_in,
)
from lithier.statistics.significance import ALPHA, NOISE, Estimate, holm, prediction_half_width, slope

SUPPORTED, CONTRADICTED, INCONCLUSIVE, NOT_RUN = "supported", "contradicted", "inconclusive", "not run"
CONSISTENT, SMALLER, LARGER = "consistent", "smaller", "larger"


class PublishedEffect(NamedTuple):
    """The paper's effect, and the measure that the paper gives it in."""

    effect: float = nan
    measure: str = ""


class FindingText(NamedTuple):
    """The parts of a finding, worded for the report."""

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
    words: FindingText
    contrast: Contrast
    cells: pd.DataFrame  # of both sides
    sides: ContrastKey
    printed: PublishedEffect
    collapsed: float  # the share of the cells in which the hierarchy is one leaf
    all_collapsed: bool  # whether no cell is left to compare without those
    holm_p: float = nan
    verdict: str = ""  # of the whole claim, once it is judged

    @property
    def estimate(self) -> Estimate:
        """Our effect, with its interval and test."""
        return self.contrast.estimate

    @property
    def title(self) -> str:
        """The claim in words, with the value of `each` that it is tested on."""
        return f"{self.words.claim}: {self.words.on}" if self.on else self.words.claim

    @property
    def measure(self) -> str:
        """The measure that the effect is given in."""
        return measure_of(self.spec, self.spec.metric)

    @property
    def margin(self) -> float:
        """The largest negligible effect. The default applies to scores and percentages, not to seconds."""
        spec = self.spec
        has_margin = spec.metric in SCORES or spec.relative or "margin" in spec.model_fields_set
        return (
            spec.margin_of_effect if spec.kind == "no_worse" or (spec.kind == "beats" and has_margin) else nan
        )

    @property
    def negligible(self) -> bool | None:
        """Whether the whole interval lies within the margin; None if either is missing."""
        if isnan(self.margin) or isnan(self.estimate.low):
            return None
        return bool(-self.margin < self.estimate.low and self.estimate.high < self.margin)

    @property
    def test_verdict(self) -> str:
        """The verdict against only this rival."""
        if self.contrast.differences.empty:
            return NOT_RUN
        estimate = self.estimate
        if self.spec.kind == "finds":
            holds, fails = estimate.effect == 1, estimate.effect < 1
        elif self.spec.kind == "no_worse":
            holds, fails = estimate.low > -self.margin, estimate.high < -self.margin
        else:
            is_significant = self.holm_p < ALPHA
            holds, fails = is_significant and estimate.effect > 0, is_significant and estimate.effect < 0
        if self.all_collapsed or not (holds or fails):
            return INCONCLUSIVE
        return SUPPORTED if holds else CONTRADICTED

    @property
    def comparable_published(self) -> float:
        """The paper's effect if it is in the same measure as ours, and otherwise NaN."""
        return self.printed.effect if self.printed.measure == self.measure else nan

    @property
    def one_run(self) -> tuple[float, float]:
        """The 95% prediction interval for the effect of a single run, which is what a paper prints."""
        effect = self.estimate.effect
        if self.spec.kind == "finds":
            return effect, effect
        half_width = (
            nan if isnan(self.estimate.low) else prediction_half_width(self.estimate, self.contrast.runs)
        )
        return effect - half_width, effect + half_width

    @property
    def published_effect(self) -> str:
        """How our effect compares with the paper's; empty if the two cannot be compared."""
        low, high = self.one_run
        if isnan(self.comparable_published) or isnan(low):
            return ""
        if self.comparable_published > high + NOISE:
            return SMALLER
        return LARGER if self.comparable_published < low - NOISE else CONSISTENT

    @property
    def runs_reaching(self) -> int | None:
        """The number of our runs that favour the claim at least as much as the paper's effect does."""
        runs = self.contrast.runs
        return (
            int(np.sum(runs >= self.comparable_published - NOISE))
            if len(runs) and not isnan(self.comparable_published)
            else None
        )


def measure_of(claim: ClaimSpec, metric: str, term: Callable[[str], str] = str) -> str:
    """Return the measure of a claim's effect. `term` gives the display name of a metric or dimension."""
    if claim.kind == "finds":
        return "share of sets found exactly"
    measure = f"{term(metric)} saved, %" if claim.relative else term(metric)
    return f"{measure}, per unit of {term(str(claim.over))}" if claim.kind == "grows" else measure


def grouped(findings: Iterable[Finding], key: Callable[[Finding], Hashable]) -> list[list[Finding]]:
    """Group the findings by key, in order of first appearance."""
    groups: dict[Hashable, list[Finding]] = {}
    for finding in findings:
        groups.setdefault(key(finding), []).append(finding)
    return list(groups.values())


def by_claim(findings: Iterable[Finding]) -> list[list[Finding]]:
    """Group the findings so that each group gets one verdict."""
    return grouped(findings, lambda finding: (finding.config, finding.variant, finding.claim, finding.on))


def in_base_variant(findings: Iterable[Finding]) -> list[Finding]:
    """Return the findings of the base grid, without those of its variants."""
    return [finding for finding in findings if finding.variant == BASE]


def judge(findings: Sequence[Finding]) -> list[Finding]:
    """Add Holm-adjusted p-values and verdicts. The tests of one variant form one family."""
    judged = []
    for family in grouped(findings, lambda finding: finding.variant):
        adjusted = holm([nan if finding.all_collapsed else finding.estimate.p for finding in family])
        corrected = [replace(finding, holm_p=float(p)) for finding, p in zip(family, adjusted, strict=True)]
        for rivals in by_claim(corrected):
            verdict = _combine_verdicts({finding.test_verdict for finding in rivals})
            judged += [replace(finding, verdict=verdict) for finding in rivals]
    return judged


def _combine_verdicts(verdicts: set[str]) -> str:
    """Combine the verdicts against each rival. A claim is supported only if it holds against all of them."""
    if CONTRADICTED in verdicts:
        return CONTRADICTED
    return verdicts.pop() if len(verdicts) == 1 else INCONCLUSIVE


def as_frame(findings: Iterable[Finding]) -> pd.DataFrame:
    """Return the findings as the frame for `verdicts.csv`. docs/claims.md explains the columns."""
    return pd.DataFrame(list(map(_as_record, findings)))


def _as_record(finding: Finding) -> dict[str, object]:
    def fields(source: object, names: str) -> dict[str, object]:
        return {name: getattr(source, name) for name in names.split()}

    runs, reaching = len(finding.contrast.runs), finding.runs_reaching
    return {
        **fields(finding, "config variant claim"),
        "text": finding.words.claim,
        "kind": finding.spec.kind,
        **fields(finding, "on against measure margin"),
        "n": len(finding.contrast.differences),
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


class _ClaimTest(NamedTuple):
    """One test that a claim asks for."""

    name: str
    claim: ClaimSpec
    variant: str
    on: object  # the value of `each`, or None
    change: Filter  # how the rival differs from the subject


@dataclass(frozen=True)
class ClaimEvaluator:
    """An evaluator of one config's claims on its frame of results."""

    config: str
    frame: pd.DataFrame
    paired_tests: PairedTests
    display_names: DisplayNames

    def measure(self, claims: dict[str, ClaimSpec]) -> list[Finding]:
        """Return a finding per variant, claim and rival, without verdicts."""
        return [
            finding
            for variant in self.frame["variant"].unique()
            for name, claim in claims.items()
            for finding in self._measure_claim(name, claim, variant)
        ]

    def _measure_claim(self, name: str, claim: ClaimSpec, variant: str) -> Iterator[Finding]:
        compares_variants = "variant" in claim.subject or "variant" in claim.against
        if variant not in ([BASE] if compares_variants else claim.where.get("variant", [variant])):
            return
        rows = self.frame if compares_variants else having(self.frame, {"variant": [variant]})
        rows = having(rows, claim.where)
        values = rows[claim.each].dropna().unique().tolist() if claim.each in rows else []
        for on in values or [None]:
            selected = rows if on is None else rows[rows[claim.each] == on]
            for change in claim.changes() or [{}]:
                yield self._measure_test(_ClaimTest(name, claim, variant, on, change), selected)

    def _measure_test(self, test: _ClaimTest, rows: pd.DataFrame) -> Finding:
        name, claim, variant, on, change = test
        subject, rival = having(rows, claim.subject_filter(BASE)), having(rows, claim.rival(change))
        cells = with_equal_repeats(rows.loc[subject.index.union(rival.index)])
        subject, rival = (side[side.index.isin(cells.index)] for side in (subject, rival))
        # A hierarchy of one leaf is the flat SVM, so it says nothing of how a hierarchy does.
        compares_classifiers = any(
            key.partition(".")[0] == "classifier" for key in claim.subject | claim.against
        )
        collapsed = cells["collapsed"] & compares_classifiers
        contrast = self._compare(claim, *(side[~collapsed[side.index]] for side in (subject, rival)))
        all_collapsed = bool(contrast.differences.empty and collapsed.any())
        return Finding(
            self.config,
            variant,
            name,
            on="" if on is None else label(on),
            against="".join(label(value) for [value] in change.values()),
            spec=claim,
            words=self._describe(test),
            contrast=self._compare(claim, subject, rival) if all_collapsed else contrast,
            cells=cells,
            sides=contrast_key(methods_in(subject), methods_in(rival), claim.metric),
            printed=_published_effect(claim, subject, rival),
            collapsed=float(collapsed.mean()) if len(cells) else 0.0,
            all_collapsed=all_collapsed,
        )

    def _compare(self, claim: ClaimSpec, subject: pd.DataFrame, rival: pd.DataFrame) -> Contrast:
        metric = "exact" if claim.kind == "finds" else claim.metric
        if metric not in subject or subject[metric].isna().all() or rival[metric].isna().all():
            return NO_CONTRAST
        if claim.kind == "finds":
            found = subject[metric].dropna()
            return Contrast(Estimate(found.mean()), SignificanceTest.EXACT, found.to_frame(ACTUAL))
        differences = _differences(claim, metric, *self.paired_tests.pair(subject, rival, metric, claim.over))
        if claim.kind == "grows":
            estimate = _slope_of(differences[ACTUAL])
            return Contrast(
                estimate,
                SignificanceTest.NONE if np.isnan(estimate.p) else SignificanceTest.SLOPE,
                differences,
            )
        return self.paired_tests.test_differences(
            differences, pd.concat([subject, rival]), metric, claim.over, claim.relative
        )

    def _describe(self, test: _ClaimTest) -> FindingText:
        claim, display_names = test.claim, self.display_names
        return FindingText(
            claim.text or test.name,
            "" if test.on is None else display_names.value(str(claim.each), test.on),
            "".join(display_names.value(key, value) for key, [value] in test.change.items()),
            measure_of(claim, claim.metric, display_names.term),
        )


def _differences(claim: ClaimSpec, metric: str, subject: pd.DataFrame, rival: pd.DataFrame) -> pd.DataFrame:
    differences = sign_of(metric) * (subject - rival)
    return 100 * differences / rival if claim.relative else differences


def _slope_of(differences: pd.Series) -> Estimate:
    return slope(pd.to_numeric(differences.index, errors="coerce").to_numpy(float), differences.to_numpy())


def _published_effect(claim: ClaimSpec, subject: pd.DataFrame, rival: pd.DataFrame) -> PublishedEffect:
    """Compute the claim's effect from the rows of the paper's tables that match our cells."""
    tables = [
        table for name in claim.published if (table := matching_published_table(name, subject)) is not None
    ]
    if not tables:
        return PublishedEffect()
    table = pd.concat(tables, ignore_index=True)
    subject_rows, rival_rows = (_matching_rows(table, side) for side in (subject, rival))
    if subject_rows.empty:
        return PublishedEffect()
    if claim.kind == "finds":
        exact = list(map(_is_true_set, subject_rows["dataset"], subject_rows["features"]))
        return PublishedEffect(float(np.mean(exact)), measure_of(claim, ""))
    if "value" not in table:  # the table gives the difference directly
        differences = subject_rows.set_index(table.columns[0])[table.columns[-1]]
        effect = _slope_of(differences).effect if claim.kind == "grows" else differences.mean()
        return PublishedEffect(effect, measure_of(claim, claim.metric))
    if (
        rival_rows.empty or subject_rows.index.isin(rival_rows.index).any()
    ):  # the paper does not separate the two
        return PublishedEffect()
    metric = claim.metric if (table["metric"] == claim.metric).any() else table["metric"].iloc[0]
    sides = (side[side["metric"] == metric].assign(repeat=0, fold=0) for side in (subject_rows, rival_rows))
    values = PairedTests().pair(next(sides), next(sides), "value")
    return PublishedEffect(_differences(claim, metric, *values)[ACTUAL].mean(), measure_of(claim, metric))


def _matching_rows(table: pd.DataFrame, cells: pd.DataFrame) -> pd.DataFrame:
    keys = [key for key in ("dataset", "n_classes", "weighting", "selection", "classifier") if key in table]
    return having(table, {key: cells[key].unique().tolist() for key in keys})


def _is_true_set(dataset: str, features: str) -> bool:
    names = load_named(dataset).table.columns
    return {names[int(number) - 1] for number in features.split()} == set(CATALOGUE[dataset].relevant.split())
