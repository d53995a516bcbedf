"""Report how a config's variants change the verdicts or the effects of its claims."""

from collections.abc import Callable, Sequence
from math import nan
from typing import NamedTuple

import pandas as pd

from lithier.config.cells import BASE
from lithier.escape import markdown
from lithier.report.claims import Finding, as_frame, by_claim, grouped, in_base_variant
from lithier.report.display import (
    DisplayRow,
    DisplayTable,
    ReportTable,
    Style,
    TableCell,
    join_with_and,
    pluralize,
)
from lithier.report.t_test import ACTUAL, NO_CONTRAST, Contrast, PairedTests, describe_tests
from lithier.statistics.significance import ALPHA, NOISE, holm

_COLUMNS = ["variant", "claim", "on", "against", "effect", "low", "high"]


class Shift(NamedTuple):
    """An effect under one variant, and its difference from the base variant's effect on the same repeats."""

    finding: Finding
    contrast: Contrast
    holm_p: float

    @property
    def is_significant(self) -> bool:
        """Whether the variant changes the effect."""
        return self.holm_p < ALPHA


def verdicts_by_variant(findings: Sequence[Finding], style: Style) -> ReportTable:
    """Tabulate each test's effect and verdict under each variant."""
    base = {(finding.claim, finding.on): finding.verdict for finding in in_base_variant(findings)}

    def make_cell(finding: Finding) -> TableCell:
        text = f"{style.score(finding.estimate.effect, signed=True)} {finding.verdict}"
        return TableCell(text, best=finding.verdict != base.get((finding.claim, finding.on)))

    legend = "Each variant is a family of its own. A verdict that differs from the base's is bold."
    data = as_frame(findings)[[*_COLUMNS, "holm_p", "verdict"]]
    return ReportTable(data, _variant_grid(findings, make_cell, style), legend)


def changed_verdicts(findings: Sequence[Finding]) -> str:
    """Return a Markdown list of the verdicts that each variant changes."""
    lines, unchanged = [], []
    for first, *others in grouped(
        (claim[0] for claim in by_claim(findings)), lambda finding: (finding.claim, finding.on)
    ):
        changed = grouped(
            (finding for finding in others if finding.verdict != first.verdict),
            lambda finding: finding.verdict,
        )
        changes = [
            f"{group[0].verdict} with {', '.join(finding.variant for finding in group)}" for group in changed
        ]
        if changes:
            lines.append(f"{first.title}: {first.verdict}, but {'; '.join(changes)}.")
        else:
            unchanged.append(f"{first.title} ({first.verdict})")
    if unchanged:
        lines.append(f"The same under every variant: {'; '.join(unchanged)}.")
    return "\n".join(f"- {markdown(line)}" for line in lines)


def shifts_of(findings: Sequence[Finding], paired_tests: PairedTests) -> list[Shift]:
    """Test each variant's effects against the base variant's. All these tests form one family."""
    base = {_test_key(finding): finding for finding in in_base_variant(findings)}
    contrasts = [_test_shift(finding, base.get(_test_key(finding)), paired_tests) for finding in findings]
    return list(map(Shift, findings, contrasts, holm([contrast.estimate.p for contrast in contrasts])))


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
    return paired_tests.test_differences(
        differences, pd.concat([finding.cells, base.cells]), claim.metric, claim.over, claim.relative
    )


def shifts_table(shifts: Sequence[Shift], style: Style) -> ReportTable:
    """Tabulate each effect under each variant, in bold where the shift is significant."""
    findings = [shift.finding for shift in shifts]
    shifted = {id(shift.finding) for shift in shifts if shift.is_significant}

    def make_cell(finding: Finding) -> TableCell:
        text = "collapsed" if finding.all_collapsed else style.interval(*finding.estimate[:3])
        return TableCell(text, best=id(finding) in shifted)

    tests = [(*shift.contrast.estimate[:3], shift.holm_p) for shift in shifts]
    tested = pd.DataFrame(tests, columns=["shift", "shift_low", "shift_high", "shift_holm_p"])
    data = as_frame(findings)[[*_COLUMNS, "collapsed"]].join(tested)
    data.loc[[finding.all_collapsed for finding in findings], ["effect", "low", "high"]] = nan
    legend = (
        "Effects with their 95% intervals; a positive one favours the claim. One is bold if it differs "
        f"significantly from the base's, by {describe_tests(shift.contrast for shift in shifts)} with Holm's "
        "correction over the table."
    )
    return ReportTable(data, _variant_grid(findings, make_cell, style), legend)


def shifts_summary(shifts: Sequence[Shift]) -> str:
    """Say in plain text which variants shift any effect."""
    variants = dict.fromkeys(shift.finding.variant for shift in shifts if shift.finding.variant != BASE)
    shifting = dict.fromkeys(shift.finding.variant for shift in shifts if shift.is_significant)
    text = f"Of {pluralize(len(variants), 'variant')}, {len(shifting)} shift an effect significantly"
    return f"{text}: {join_with_and(shifting)}." if shifting else f"{text}."


def shifts_in_words(shifts: Sequence[Shift], style: Style) -> str:
    """Return a Markdown list with one line per effect."""
    lines = []
    for base in in_base_variant(shift.finding for shift in shifts):
        test_shifts = [shift for shift in shifts if _test_key(shift.finding) == _test_key(base)]
        shifted = [
            f"{style.score(shift.finding.estimate.effect, signed=True)} with {shift.finding.variant}"
            for shift in test_shifts
            if shift.is_significant
        ]
        line = f"{base.title}, against {base.words.rival}: {style.score(base.estimate.effect, signed=True)}"
        line += f", but {join_with_and(shifted)}." if shifted else ", and no variant shifts it significantly."
        if collapsed := [shift.finding.variant for shift in test_shifts if shift.finding.all_collapsed]:
            line += f" With {join_with_and(collapsed)} the hierarchy collapses."
        lines.append(f"- {markdown(line)}")
    return "\n".join(lines)


def _variant_grid(
    findings: Sequence[Finding], make_cell: Callable[[Finding], TableCell], style: Style
) -> DisplayTable:
    variants = list(dict.fromkeys(finding.variant for finding in findings))
    rows: list[DisplayRow] = []
    for group in grouped(findings, _test_key):
        cells = {finding.variant: make_cell(finding) for finding in group}
        rows.append(
            [group[0].title, group[0].words.rival, *(cells.get(name, TableCell("")) for name in variants)]
        )
    return DisplayTable(["claim", "against", *map(style.name, variants)], rows)
