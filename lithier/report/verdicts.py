"""The table that states each verdict once. Every cell says its own unit, so that it needs no legend."""

from collections.abc import Mapping, Sequence
from math import isnan

from lithier.config.schema import SCORES, ClaimSpec
from lithier.config.sources import ACROSS_DATA_SETS
from lithier.report.amounts import format_range, is_in_points
from lithier.report.bootstrap_scores import ACTUAL
from lithier.report.display import OUR_READING, DisplayRow, DisplayTable, TableCell, join_with_and
from lithier.report.findings import (
    CONSISTENT,
    INCONCLUSIVE,
    LARGER,
    SMALLER,
    Finding,
    cases_alike,
    deciding,
    grouped,
    in_base_variant,
    is_negligible,
    sign_of_claim,
)
from lithier.report.readings import describe_readings
from lithier.statistics.significance import ALPHA, wins_ties_losses

_HEADER = ["claim", "verdict", "we find", "the paper reports", "under other readings of the open choices"]
_SIZE_PHRASES = {
    CONSISTENT: "a single run of ours could give that",
    SMALLER: "ours favours the claim less",
    LARGER: "ours favours the claim more",
}


def verdict_table(papers: Mapping[str, Sequence[Finding]]) -> DisplayTable:
    """Return a row for each claim and verdict. A paper's claims come before our own questions."""
    rows: list[DisplayRow] = []
    for paper, findings in papers.items():
        if len(papers) > 1:
            rows.append([TableCell(paper, best=True), "", "", "", ""])
        ordered = sorted(in_base_variant(findings), key=lambda finding: finding.spec.ours)
        rows += [_row(cases) for cases in cases_alike(ordered)]
    return DisplayTable(_HEADER, rows).without_empty_columns()


def verdict_in_words(tests: Sequence[Finding]) -> str:
    """Return a claim's verdict, and say so if it is fragile or rests on a negligible effect."""
    first = tests[0]
    words = first.verdict
    if is_negligible(tests) and first.spec.kind != "no_worse":  # whose margin is part of the claim
        margin = _describe_size(first, first.margin)
        if first.verdict == INCONCLUSIVE:
            words += f"; any effect is under {margin}"
        else:
            words += f", but the effect is under {margin}"
    if first.depends_on_reading:
        return f"depends on the reading; under {OUR_READING}, {words}"
    return words


def _row(cases: Sequence[Sequence[Finding]]) -> DisplayRow:
    decisive = [finding for tests in cases for finding in deciding(tests)]
    by_rival = grouped(decisive, lambda finding: finding.against)
    ours = []
    theirs = []
    for findings in by_rival:
        first = findings[0]
        rival = ""
        if len(first.spec.changes()) > 1:
            rival = f"against {first.words.rival}, "
        our_scope = their_scope = ""
        if first.spec.mostly:
            n_cases = len({finding.on for finding in cases[0]})
            our_scope = f"in {len(findings)} of the {n_cases} cases, "
            their_scope = "for those cases, "
        if our_effect := _describe_ours(findings):
            ours.append(our_scope + rival + our_effect)
        if their_effect := _describe_published(findings):
            theirs.append(their_scope + rival + their_effect)
    return [
        _describe_claim([finding for tests in cases for finding in tests]),
        TableCell(verdict_in_words(cases[0]), best=True),
        "; ".join(ours),
        "; ".join(theirs),
        describe_readings([tests[0] for tests in cases]),
    ]


def _describe_claim(findings: Sequence[Finding]) -> str:
    """Return the claim's text, with the cases that these findings are on and the terms of its test."""
    first = findings[0]
    spec = first.spec
    text = first.words.claim
    if first.on and not spec.mostly:
        cases = dict.fromkeys(finding.words.on for finding in findings)
        text += f", for {join_with_and(cases)}"
    remarks = []
    if spec.ours:
        remarks.append("our question")
    elif spec.section:
        remarks.append(f"§{spec.section}")
    if spec.kind == "no_worse":
        remarks.append(f"to within {_describe_size(first, first.margin)}")
    elif spec.least_effect is not None:
        remarks.append(f"by more than {_describe_size(first, spec.least_effect)}")
    elif spec.is_ratio_of_times:
        remarks.append(f"by more than the {first.margin:g}% that times may drift")
    if first.words.conditions:
        remarks.append(first.words.conditions)
    for of_rival in grouped(findings, lambda finding: finding.against):
        mean = of_rival[0].words.mean
        if mean and mean not in remarks:
            remarks.append(mean)
    if remarks:
        text += f" ({'; '.join(remarks)})"
    return text


def _describe_size(finding: Finding, size: float) -> str:
    if finding.spec.relative:
        return f"{size:g}%"
    if not is_in_points(finding):
        return f"{size:g}"
    if size == 0.01:
        return "1 point"
    return f"{100 * size:g} points"


def _describe_ours(findings: Sequence[Finding]) -> str:
    """Say what we find against one rival, on one case or several."""
    ran = [finding for finding in findings if not finding.contrast.differences.empty]
    if findings[0].spec.kind == "finds":
        return "; ".join(_on_its_case(finding, finding.words.kept) for finding in ran)
    measured = [
        finding for finding in ran if not finding.all_collapsed and not isnan(finding.estimate.effect)
    ]
    parts = []
    if measured:
        parts += _describe_measured(measured)
    if collapsed := [finding for finding in ran if finding.all_collapsed]:
        text = "the hierarchy collapsed to one leaf"
        if cases := join_with_and(finding.words.on for finding in collapsed):
            text += f" for {cases}"
        parts.append(text)
    return "; ".join(parts)


def _describe_measured(findings: Sequence[Finding]) -> list[str]:
    """Return phrases on the effects of these cases. A single case also has the details of its test."""
    first = findings[0]
    spec = first.spec
    estimate = first.estimate
    is_single = len(findings) == 1
    text = _with_unit(first, [finding.estimate.effect for finding in findings])
    if is_single and not isnan(estimate.low):
        text += f" (95% interval {format_range(first, [estimate.low, estimate.high])})"
    parts = [text]
    is_lost_to_holm = spec.kind != "no_worse" and estimate.p < ALPHA <= first.holm_p
    if is_single and is_lost_to_holm:
        parts.append("not significant after Holm's correction")
    if is_single and spec.over in ACROSS_DATA_SETS and spec.kind != "grows":
        wins, ties, losses = wins_ties_losses(first.contrast.differences[ACTUAL].to_numpy())
        parts.append(f"it wins on {wins}, ties on {ties} and loses on {losses}")
    if all(finding.always_slower for finding in findings):
        is_claimed_faster = sign_of_claim(spec, spec.metric) < 0
        where = "at the end of the range " if spec.kind == "grows" else ""
        speed = "slower" if is_claimed_faster else "faster"
        parts.append(f"{where}it is {speed} in every run")
    return parts


def _describe_published(findings: Sequence[Finding]) -> str:
    first = findings[0]
    if first.spec.kind == "finds":
        printed = [finding for finding in findings if finding.published.kept]
        return "; ".join(_on_its_case(finding, finding.published.kept) for finding in printed)
    printed = [finding for finding in findings if not isnan(finding.comparable_published)]
    if printed:
        text = _with_unit(first, [finding.comparable_published for finding in printed])
        if first.spec.kind == "beats" and all(finding.comparable_published < 0 for finding in printed):
            text += ", which itself goes against the claim"
        if sizes := _compare_sizes(printed):
            text += f" ({sizes})"
        return text
    if len(findings) == 1 and not isnan(first.published.effect):
        text = f"{first.published.effect:+.2g} in {first.words.published_measure}"
        if is_in_points(first) and first.published.measure in SCORES:
            text = f"{100 * first.published.effect:+.2f} points of {first.words.published_measure}"
        if _is_saving(first.spec, first.published.measure):
            text += " saved"
        return text
    return ""


def _on_its_case(finding: Finding, text: str) -> str:
    if finding.on:
        return f"on {finding.words.on} it {text}"
    return f"it {text}"


def _compare_sizes(findings: Sequence[Finding]) -> str:
    sizes = [finding.published_effect for finding in findings if finding.published_effect]
    if len(set(sizes)) == 1:
        return _SIZE_PHRASES[sizes[0]]
    return "; ".join(
        f"in {sizes.count(size)} of these cases {phrase}"
        for size, phrase in _SIZE_PHRASES.items()
        if size in sizes
    )


def _with_unit(finding: Finding, effects: Sequence[float]) -> str:
    amount = format_range(finding, effects)
    spec = finding.spec
    measure = finding.words.measure
    if spec.is_ratio_of_times and spec.kind == "grows":
        return f"its time, as a share of the rival's, ends at {amount} times what it began at"
    if spec.is_ratio_of_times:
        return f"{amount} times as long"
    if finding.is_ratio:
        return f"the {measure} is {amount}"
    unit = "points of" if is_in_points(finding) else "in"
    text = f"{amount} {unit} {measure}"
    if _is_saving(spec, spec.metric):
        text += " saved"
    return text


def _is_saving(spec: ClaimSpec, metric: str) -> bool:
    """Return whether a plain difference is positive where the subject's value is the lower one."""
    return spec.kind != "grows" and not spec.relative and sign_of_claim(spec, metric) < 0
