"""Report how a config's variants change the effects and the verdicts of its claims."""

from collections.abc import Callable, Sequence
from math import nan
from typing import NamedTuple

import pandas as pd

from lithier.config.cells import BASE
from lithier.escape import markdown
from lithier.report.amounts import format_amount, format_effect
from lithier.report.bootstrap_scores import ACTUAL
from lithier.report.display import (
    OUR_READING,
    DisplayRow,
    DisplayTable,
    ReportTable,
    Style,
    TableCell,
    join_with_and,
    pluralize,
)
from lithier.report.findings import NOT_RUN, Finding, as_effect, as_frame, grouped, in_base_variant
from lithier.report.t_test import NO_CONTRAST, Contrast, PairedTests, describe_tests
from lithier.statistics.significance import ALPHA, NOISE, holm

_COLUMNS = ["variant", "claim", "on", "against", "effect", "low", "high", "holm_p", "verdict", "collapsed"]


class Shift(NamedTuple):
    """An effect under one variant, and its difference from the base variant's effect on the same repeats."""

    finding: Finding
    base: Finding | None
    contrast: Contrast
    holm_p: float

    @property
    def is_significant(self) -> bool:
        """Whether the variant changes the effect. Sets of features are compared exactly."""
        if self.base and self.finding.spec.kind == "finds":
            differs = self.finding.estimate.effect != self.base.estimate.effect
            return differs and self.finding.verdict != NOT_RUN
        return self.holm_p < ALPHA

    @property
    def applies(self) -> bool:
        """Whether the variant changes the test's cells, and anything that is measured on them."""
        finding = self.finding
        base = self.base
        if base is None or finding.fingerprint == base.fingerprint:
            return False
        if finding.spec.kind == "finds":  # that the same set is found is the result
            return True
        return not finding.contrast.differences[ACTUAL].equals(base.contrast.differences[ACTUAL])


def verdicts_by_variant(shifts: Sequence[Shift], style: Style) -> ReportTable:
    """Tabulate each test's effect and verdict under each variant."""

    def make_cell(shift: Shift) -> TableCell:
        text = f"{format_effect(shift.finding, style)} {shift.finding.verdict}"
        return TableCell(text, best=shift.base is None or shift.finding.verdict != shift.base.verdict)

    legend = "Each variant is a family of its own. A verdict that differs from the base's is bold."
    return ReportTable(shifts_frame(shifts), _variant_grid(shifts, make_cell, style), legend)


def shifts_of(findings: Sequence[Finding], paired_tests: PairedTests) -> list[Shift]:
    """Test each variant's effects against the base variant's. All these tests form one family."""
    by_test = {_test_key(finding): finding for finding in in_base_variant(findings)}
    bases = [by_test.get(_test_key(finding)) for finding in findings]
    contrasts = [
        _test_shift(finding, base, paired_tests) for finding, base in zip(findings, bases, strict=True)
    ]
    adjusted = holm([contrast.estimate.p for contrast in contrasts])
    return [
        Shift(finding, base, contrast, holm_p)
        for finding, base, contrast, holm_p in zip(findings, bases, contrasts, adjusted, strict=True)
    ]


def _test_key(finding: Finding) -> tuple[str, str, str]:
    return finding.claim, finding.on, finding.against


def _test_shift(finding: Finding, base: Finding | None, paired_tests: PairedTests) -> Contrast:
    if base is None or finding.spec.kind in ("finds", "grows") or finding.all_collapsed or base.all_collapsed:
        return NO_CONTRAST
    if finding.contrast.differences.empty or base.contrast.differences.empty:
        return NO_CONTRAST
    differences = finding.contrast.differences - base.contrast.differences
    if not (differences[ACTUAL].abs() > NOISE).any():  # the variant does not affect these cells
        return NO_CONTRAST
    claim = finding.spec
    cells = pd.concat([finding.cells, base.cells])
    return paired_tests.test_differences(differences, cells, claim.metric, claim.over, claim.relative)


def shifts_frame(shifts: Sequence[Shift]) -> pd.DataFrame:
    """Return the frame for `sensitivity.csv`, from which readings are taken."""
    findings = as_frame(shift.finding for shift in shifts)
    data = findings[_COLUMNS].join(pd.DataFrame([_as_record(shift) for shift in shifts]))
    is_collapsed = [shift.finding.all_collapsed for shift in shifts]
    data.loc[is_collapsed, ["effect", "low", "high"]] = nan
    return data


def _as_record(shift: Shift) -> dict[str, object]:
    finding = shift.finding
    estimate = shift.contrast.estimate
    return {
        "shift": as_effect(finding.spec, estimate.effect),
        "shift_low": as_effect(finding.spec, estimate.low),
        "shift_high": as_effect(finding.spec, estimate.high),
        "shift_holm_p": shift.holm_p,
        "shift_p": estimate.p,
        "runs": len(finding.contrast.runs),
        "applies": shift.applies,
        "base_fingerprint": shift.base.fingerprint if shift.base else "",
        "reading": finding.words.variant,
        "test_verdict": finding.test_verdict,
    }


def shifts_table(shifts: Sequence[Shift], style: Style) -> ReportTable:
    """Tabulate each effect under each variant, in bold where the shift is significant."""

    def make_cell(shift: Shift) -> TableCell:
        if shift.finding.all_collapsed:
            return TableCell("collapsed", best=shift.is_significant)
        return TableCell(format_effect(shift.finding, style), best=shift.is_significant)

    legend = "Effects with their 95% intervals; a positive one favours the claim."
    if tested := [shift.contrast for shift in shifts if not shift.contrast.differences.empty]:
        legend += (
            f" One is bold if it differs significantly from the base's, by {describe_tests(tested)} with "
            "Holm's correction over the table."
        )
    return ReportTable(shifts_frame(shifts), _variant_grid(shifts, make_cell, style), legend)


def shifts_summary(shifts: Sequence[Shift]) -> str:
    """Say in plain text which variants shift any effect."""
    variants = dict.fromkeys(shift.finding.variant for shift in shifts if shift.finding.variant != BASE)
    shifting = dict.fromkeys(shift.finding.words.variant for shift in shifts if shift.is_significant)
    text = f"Of {pluralize(len(variants), 'variant')}, {len(shifting)} shift an effect, by Holm's p"
    if shifting:
        text += f": {join_with_and(shifting)}"
    return f"{text}."


def shifts_in_words(shifts: Sequence[Shift]) -> str:
    """Return a Markdown list with a line for each effect that a variant shifts, or whose sets it changes."""
    lines = []
    for base in in_base_variant(shift.finding for shift in shifts):
        under = [shift for shift in shifts if shift.base is base]
        changed = [
            f"{_briefly(shift.finding)} with {shift.finding.words.variant}"
            for shift in under
            if shift.is_significant
        ]
        if changed:
            title = base.title
            if base.against:
                title += f", against {base.words.rival}"
            lines.append(f"{title}: {_briefly(base)}, but {join_with_and(changed)}.")
    collapsed = dict.fromkeys(shift.finding.words.variant for shift in shifts if shift.finding.all_collapsed)
    if collapsed:
        lines.append(f"With {join_with_and(collapsed)} the hierarchy collapses.")
    return "\n".join(f"- {markdown(line)}" for line in lines)


def _briefly(finding: Finding) -> str:
    return finding.words.kept or format_amount(finding, finding.estimate.effect)


def _variant_grid(
    shifts: Sequence[Shift], make_cell: Callable[[Shift], TableCell], style: Style
) -> DisplayTable:
    findings = [shift.finding for shift in shifts]
    variants = {finding.variant: finding.words.variant for finding in findings}
    if BASE in variants:
        variants[BASE] = style.names.get(BASE, OUR_READING)
    cells = {(_test_key(shift.finding), shift.finding.variant): make_cell(shift) for shift in shifts}
    rows: list[DisplayRow] = []
    for first, *_ in grouped(findings, _test_key):
        effects = [cells.get((_test_key(first), name), TableCell("")) for name in variants]
        rows.append([first.title, first.words.rival, *effects])
    return DisplayTable(["claim", "against", *variants.values()], rows)
