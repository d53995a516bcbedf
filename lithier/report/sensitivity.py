"""How a config's variants change its claims: their verdicts, or else their effects."""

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
    """An effect under one variant, and by how much it differs from the base's on the same repeats."""

    finding: Finding
    contrast: Contrast
    holm_p: float

    @property
    def is_significant(self) -> bool:
        """Whether the variant changes the effect."""
        return self.holm_p < ALPHA


def verdicts_by_variant(findings: Sequence[Finding], style: Style) -> ReportTable:
    """Each test's effect and verdict under each variant."""
    base = {(each.claim, each.on): each.verdict for each in in_base_variant(findings)}

    def shown(finding: Finding) -> TableCell:
        text = f"{style.score(finding.estimate.effect, signed=True)} {finding.verdict}"
        return TableCell(text, best=finding.verdict != base.get((finding.claim, finding.on)))

    legend = "Each variant is a family of its own. A verdict that differs from the base's is bold."
    data = as_frame(findings)[[*_COLUMNS, "holm_p", "verdict"]]
    return ReportTable(data, _grid(findings, shown, style), legend)


def changed_verdicts(findings: Sequence[Finding]) -> str:
    """In Markdown, which verdicts turn on which variant."""
    lines, steady = [], []
    for first, *others in grouped(
        (claim[0] for claim in by_claim(findings)), lambda each: (each.claim, each.on)
    ):
        turned = grouped(
            (each for each in others if each.verdict != first.verdict), lambda each: each.verdict
        )
        changes = [f"{same[0].verdict} with {', '.join(each.variant for each in same)}" for same in turned]
        if changes:
            lines.append(f"{first.title}: {first.verdict}, but {'; '.join(changes)}.")
        else:
            steady.append(f"{first.title} ({first.verdict})")
    if steady:
        lines.append(f"The same under every variant: {'; '.join(steady)}.")
    return "\n".join(f"- {markdown(line)}" for line in lines)


def shifts_of(findings: Sequence[Finding], paired_tests: PairedTests) -> list[Shift]:
    """Test each variant's effects against the base's. All those tests are one family."""
    base = {_test_of(each): each for each in in_base_variant(findings)}
    contrasts = [_shift(each, base.get(_test_of(each)), paired_tests) for each in findings]
    return list(map(Shift, findings, contrasts, holm([each.estimate.p for each in contrasts])))


def _test_of(finding: Finding) -> tuple[str, str, str]:
    return finding.claim, finding.on, finding.against


def _shift(finding: Finding, base: Finding | None, paired_tests: PairedTests) -> Contrast:
    if base is None or finding.spec.kind in ("finds", "grows") or finding.is_collapsed or base.is_collapsed:
        return NO_CONTRAST
    if finding.contrast.differences.empty or base.contrast.differences.empty:
        return NO_CONTRAST
    differences = finding.contrast.differences - base.contrast.differences
    if not (differences[ACTUAL].abs() > NOISE).any():  # the variant does not touch these cells
        return NO_CONTRAST
    claim = finding.spec
    return paired_tests.judge(
        differences, pd.concat([finding.cells, base.cells]), claim.metric, claim.over, claim.relative
    )


def shifts_table(shifts: Sequence[Shift], style: Style) -> ReportTable:
    """Each effect under each variant, in bold where that shifts it."""
    findings = [shift.finding for shift in shifts]
    moved = {id(shift.finding) for shift in shifts if shift.is_significant}

    def shown(finding: Finding) -> TableCell:
        text = "collapsed" if finding.is_collapsed else style.interval(*finding.estimate[:3])
        return TableCell(text, best=id(finding) in moved)

    tests = [(*shift.contrast.estimate[:3], shift.holm_p) for shift in shifts]
    tested = pd.DataFrame(tests, columns=["shift", "shift_low", "shift_high", "shift_holm_p"])
    data = as_frame(findings)[[*_COLUMNS, "collapsed"]].join(tested)
    data.loc[[finding.is_collapsed for finding in findings], ["effect", "low", "high"]] = nan
    legend = (
        "Effects with their 95% intervals; a positive one favours the claim. One is bold if it differs "
        f"significantly from the base's, by {describe_tests(shift.contrast for shift in shifts)} with Holm's "
        "correction over the table."
    )
    return ReportTable(data, _grid(findings, shown, style), legend)


def shifts_summary(shifts: Sequence[Shift]) -> str:
    """Which variants matter at all, in plain text."""
    variants = dict.fromkeys(shift.finding.variant for shift in shifts if shift.finding.variant != BASE)
    moving = dict.fromkeys(shift.finding.variant for shift in shifts if shift.is_significant)
    text = f"Of {pluralize(len(variants), 'variant')}, {len(moving)} shift an effect significantly"
    return f"{text}: {join_with_and(moving)}." if moving else f"{text}."


def shifts_in_words(shifts: Sequence[Shift], style: Style) -> str:
    """In Markdown, a line for each effect."""
    lines = []
    for base in in_base_variant(shift.finding for shift in shifts):
        own = [shift for shift in shifts if _test_of(shift.finding) == _test_of(base)]
        moved = [
            f"{style.score(shift.finding.estimate.effect, signed=True)} with {shift.finding.variant}"
            for shift in own
            if shift.is_significant
        ]
        line = f"{base.title}, against {base.words.rival}: {style.score(base.estimate.effect, signed=True)}"
        line += f", but {join_with_and(moved)}." if moved else ", and no variant shifts it significantly."
        if void := [shift.finding.variant for shift in own if shift.finding.is_collapsed]:
            line += f" With {join_with_and(void)} the hierarchy collapses."
        lines.append(f"- {markdown(line)}")
    return "\n".join(lines)


def _grid(findings: Sequence[Finding], shown: Callable[[Finding], TableCell], style: Style) -> DisplayTable:
    variants = list(dict.fromkeys(each.variant for each in findings))
    rows: list[DisplayRow] = []
    for same in grouped(findings, _test_of):
        cells = {each.variant: shown(each) for each in same}
        rows.append(
            [same[0].title, same[0].words.rival, *(cells.get(name, TableCell("")) for name in variants)]
        )
    return DisplayTable(["claim", "against", *map(style.name, variants)], rows)
