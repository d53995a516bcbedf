"""How a config's variants change its claims: their verdicts, or else their effects."""

from collections.abc import Callable, Sequence
from math import nan
from typing import NamedTuple

import pandas as pd

from lithier.config.cell import BASE
from lithier.escape import markdown
from lithier.report.display import Built, Grid, GridRow, Shown, Style, counted, enumeration
from lithier.report.evidence import ACTUAL, NO_CONTRAST, Contrast, Evidence, tests_in_words
from lithier.report.findings import Finding, as_frame, by_claim, grouped, of_base
from lithier.statistics.significance import ALPHA, NOISE, holm

_COLUMNS = ["variant", "claim", "on", "against", "effect", "low", "high", "holm_p", "verdict"]


class Shift(NamedTuple):
    """An effect under one variant, and by how much it differs from the base's on the same repeats."""

    finding: Finding
    contrast: Contrast
    holm_p: float

    @property
    def is_significant(self) -> bool:
        """Whether the variant changes the effect."""
        return self.holm_p < ALPHA


def verdicts_by_variant(findings: Sequence[Finding], style: Style) -> Built:
    """Each test's effect and verdict under each variant."""
    base = {(each.claim, each.on): each.verdict for each in of_base(findings)}

    def shown(finding: Finding) -> Shown:
        text = f"{style.score(finding.estimate.effect, signed=True)} {finding.verdict}"
        return Shown(text, best=finding.verdict != base.get((finding.claim, finding.on)))

    legend = "Each variant is a family of its own. A verdict that differs from the base's is bold."
    data = as_frame(findings)[_COLUMNS]
    return Built(data, _grid(findings, shown, style), legend)


def turned_verdicts(findings: Sequence[Finding]) -> str:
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


def shifts_of(findings: Sequence[Finding], evidence: Evidence) -> list[Shift]:
    """Test each variant's effects against the base's. All those tests are one family."""
    base = {_test_of(each): each for each in of_base(findings)}
    contrasts = [_shift(each, base.get(_test_of(each)), evidence) for each in findings]
    return list(map(Shift, findings, contrasts, holm([each.estimate.p for each in contrasts])))


def _test_of(finding: Finding) -> tuple[str, str, str]:
    return finding.claim, finding.on, finding.against


def _shift(finding: Finding, base: Finding | None, evidence: Evidence) -> Contrast:
    if base is None or finding.spec.kind in ("finds", "grows") or finding.is_void or base.is_void:
        return NO_CONTRAST
    if finding.contrast.leads.empty or base.contrast.leads.empty:
        return NO_CONTRAST
    leads = finding.contrast.leads - base.contrast.leads
    if not (leads[ACTUAL].abs() > NOISE).any():  # the variant does not touch these cells
        return NO_CONTRAST
    claim = finding.spec
    return evidence.judge(
        leads, pd.concat([finding.cells, base.cells]), claim.metric, claim.over, claim.relative
    )


def shifts_table(shifts: Sequence[Shift], style: Style) -> Built:
    """Each effect under each variant, in bold where that shifts it."""
    findings = [shift.finding for shift in shifts]
    moved = {id(shift.finding) for shift in shifts if shift.is_significant}

    def shown(finding: Finding) -> Shown:
        text = "collapsed" if finding.is_void else style.interval(*finding.estimate[:3])
        return Shown(text, best=id(finding) in moved)

    tests = [(*shift.contrast.estimate[:3], shift.holm_p) for shift in shifts]
    tested = pd.DataFrame(tests, columns=["shift", "shift_low", "shift_high", "shift_holm_p"])
    data = as_frame(findings)[[*_COLUMNS, "collapsed"]].join(tested)
    data.loc[[finding.is_void for finding in findings], ["effect", "low", "high"]] = nan
    legend = (
        "Effects with their 95% intervals; a positive one favours the claim. One is bold if it differs "
        f"significantly from the base's, by {tests_in_words(shift.contrast for shift in shifts)} with Holm's "
        "correction over the table."
    )
    return Built(data, _grid(findings, shown, style), legend)


def shifts_summary(shifts: Sequence[Shift]) -> str:
    """Which variants matter at all, in plain text."""
    variants = dict.fromkeys(shift.finding.variant for shift in shifts if shift.finding.variant != BASE)
    moving = dict.fromkeys(shift.finding.variant for shift in shifts if shift.is_significant)
    text = f"Of {counted(len(variants), 'variant')}, {len(moving)} shift an effect significantly"
    return f"{text}: {enumeration(moving)}." if moving else f"{text}."


def shifts_in_words(shifts: Sequence[Shift], style: Style) -> str:
    """In Markdown, a line for each effect."""
    lines = []
    for base in of_base(shift.finding for shift in shifts):
        own = [shift for shift in shifts if _test_of(shift.finding) == _test_of(base)]
        moved = [
            f"{style.score(shift.finding.estimate.effect, signed=True)} with {shift.finding.variant}"
            for shift in own
            if shift.is_significant
        ]
        line = f"{base.title}, against {base.words.rival}: {style.score(base.estimate.effect, signed=True)}"
        line += f", but {enumeration(moved)}." if moved else ", and no variant shifts it significantly."
        if void := [shift.finding.variant for shift in own if shift.finding.is_void]:
            line += f" With {enumeration(void)} the hierarchy collapses."
        lines.append(f"- {markdown(line)}")
    return "\n".join(lines)


def _grid(findings: Sequence[Finding], shown: Callable[[Finding], Shown], style: Style) -> Grid:
    variants = list(dict.fromkeys(each.variant for each in findings))
    rows: list[GridRow] = []
    for same in grouped(findings, _test_of):
        cells = {each.variant: shown(each) for each in same}
        rows.append([same[0].title, same[0].words.rival, *(cells.get(name, Shown("")) for name in variants)])
    return Grid(["claim", "against", *map(style.name, variants)], rows)
