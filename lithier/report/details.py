"""The details behind the verdicts: a table with a row for each test, and how the tests were judged."""

from collections.abc import Sequence
from math import isnan

from lithier.report.amounts import format_amount, format_effect
from lithier.report.display import (
    DisplayRow,
    DisplayTable,
    Style,
    TableCell,
    join_with_and,
    p_value,
    pluralize,
)
from lithier.report.findings import (
    Finding,
    by_claim,
    grouped,
    in_base_variant,
)
from lithier.report.verdicts import verdict_in_words

_RULES = {
    "beats": "to beat a rival is judged by Holm's p",
    "grows": "that a lead grows is judged by Holm's p",
    "no_worse": "to be no worse is judged by whether the interval stays above minus its margin",
    "finds": "to find features must find exactly the true ones, or their number",
}


def tests_table(findings: Sequence[Finding], style: Style, with_verdicts: bool = False) -> DisplayTable:
    """Return a table with one row per test. It needs the verdicts only where it stands alone."""
    header = [
        "claim",
        "verdict",
        "against",
        "measure",
        "its mean, and the rival's",
        "our effect [95%]",
        "p (Holm)",
        "paper's effect",
        "ours is",
        "runs that reach it",
    ]
    rows = []
    for tests in by_claim(in_base_variant(findings)):
        for row, finding in enumerate(tests):
            is_repeated = row > 0 and finding.title == tests[row - 1].title
            title = "" if is_repeated else finding.title
            verdict = TableCell("")
            if row == 0 and with_verdicts:
                words = verdict_in_words(tests)
                if finding.spec.mostly:
                    words += ", over all cases"
                verdict = TableCell(words, best=True)
            rows.append([title, verdict, *_finding_cells(finding, style)])
    return DisplayTable(header, rows).without_empty_columns()


def _finding_cells(finding: Finding, style: Style) -> DisplayRow:
    means = _format_means(finding.contrast.means, style)
    if finding.table_means:
        means += f" (in a table, {_format_means(finding.table_means.means, style)})"
    effect = format_effect(finding, style)
    if finding.all_collapsed:
        effect += ", collapsed"
    elif finding.negligible:
        effect += ", negligible"
    reaching = ""
    if finding.runs_reaching is not None:
        reaching = f"{finding.runs_reaching} of {len(finding.contrast.runs)}"
    return [
        finding.words.rival,
        finding.words.measure,
        TableCell(means),
        TableCell(effect),
        TableCell(p_value(finding.holm_p)),
        TableCell(_format_published(finding, style)),
        TableCell(finding.published_effect),
        TableCell(reaching),
    ]


def _format_published(finding: Finding, style: Style) -> str:
    if finding.spec.kind == "finds":
        return finding.published.kept
    printed = style.score(finding.published.effect, signed=True)
    if not printed:
        return ""
    if isnan(finding.comparable_published):
        return f"{printed} ({finding.published.measure})"
    if finding.is_ratio:
        return format_amount(finding, finding.comparable_published)
    return printed


def _format_means(means: tuple[float, float], style: Style) -> str:
    subject, rival = means
    if isnan(subject):
        return ""
    return f"{style.score(subject)} and {style.score(rival)}"


def _explain_means(findings: Sequence[Finding]) -> list[str]:
    """Say why the means that an effect is the difference of may not be those of a table."""
    in_tables = [finding.table_means for finding in findings if finding.table_means]
    with_means = [finding for finding in findings if not isnan(finding.contrast.means[0])]
    sentences = []
    if any(means.differ_by_classes for means in in_tables):
        sentences.append(
            "A test averages both sides over the same classes, those that the test rows have. A table, like "
            "scikit-learn, also counts a class that was only predicted, as 0, so its means are lower."
        )
    if any(means.differ_by_cells for means in in_tables):
        sentences.append(
            "A test takes only the cells that have a partner, and none whose hierarchy collapsed."
        )
    if any(finding.cells["for_claims"].any() for finding in with_means):
        sentences.append("The means are over all the claim's repeats, of which a table may have fewer.")
    return sentences


def legend(findings: Sequence[Finding]) -> str:
    """Return the table's legend, which names only the tests and rules that were used."""
    findings = in_base_variant(findings)
    sentences = ["A difference is positive where it favours the claim."]
    sentences += _explain_means(findings)
    if tests := _describe_tests(findings):
        sentences.append(tests)
    for kind in dict.fromkeys(finding.spec.kind for finding in findings):
        sentences.append(f"A claim {_RULES[kind]}.")
    if any(finding.spec.by for finding in findings):
        sentences.append("A lead of a claimed size needs its whole interval beyond that size.")
    times = [finding for finding in findings if finding.spec.is_ratio_of_times and not finding.spec.by]
    if any(finding.spec.kind != "no_worse" for finding in times):
        sentences.append(
            "Without a claimed size, a ratio of times decides only if its whole interval lies beyond the "
            "margin, or if every run goes against the claim."
        )
    if any(finding.spec.mostly for finding in findings):
        sentences.append("A claim that holds mostly needs more than half of its cases.")
    if any(finding.negligible for finding in findings):
        sentences.append("An effect is negligible if its whole interval lies within the claim's margin.")
    if any(finding.published_effect for finding in findings):
        sentences.append(
            "Ours is consistent with the paper's if that lies in our 95% prediction interval for one run, "
            "and else larger or smaller as it favours the claim more or less."
        )
    return " ".join(sentences)


def _describe_tests(findings: Sequence[Finding]) -> str:
    """Name the commonest test, and then each other test with the claims that it was used for."""
    claims_by_test: dict[str, dict[str, None]] = {}
    tested = [
        finding
        for finding in findings
        if finding.spec.kind != "finds" and not finding.contrast.differences.empty
    ]
    for group in grouped(tested, lambda finding: finding.claim):
        has_one_test = len({finding.contrast.test for finding in group}) == 1
        for finding in group:
            name = f'"{finding.words.claim}"'
            if not has_one_test:
                name += f" ({finding.words.on or finding.words.rival})"
            claims_by_test.setdefault(finding.contrast.describe_test(), {})[name] = None
    if not claims_by_test:
        return ""
    usual = max(claims_by_test, key=lambda test: len(claims_by_test[test]))
    others = [
        f"for {join_with_and(names)}, {test}" for test, names in claims_by_test.items() if test != usual
    ]
    if not others:
        return f"Intervals and p-values are from {usual}."
    return f"Intervals and p-values are from {usual}; but {'; '.join(others)}."


def family(findings: Sequence[Finding]) -> str:
    """Say which tests Holm's correction covered, given all the findings that were judged together."""
    n_tests = sum(not isnan(finding.holm_p) for finding in in_base_variant(findings))
    if not n_tests:
        return ""
    configs = join_with_and(dict.fromkeys(finding.config for finding in findings))
    return f"Holm's correction is over the {pluralize(n_tests, 'test')} of {configs}."


def notes(findings: Sequence[Finding]) -> list[str]:
    """Return notes on claims whose cells are missing or collapsed."""
    base = in_base_variant(findings)
    incomplete = {finding.claim: finding.why_not_run for finding in base if finding.why_not_run}
    collapsed = dict.fromkeys(finding.claim for finding in findings if finding.collapsed)
    unprinted = dict.fromkeys(
        finding.claim
        for finding in base
        if finding.spec.published and not finding.published.measure and finding.claim not in incomplete
    )
    sentences = []
    for name in unprinted:
        sentences.append(
            f"The claim {name} has no printed effect: not every cell that it compares has a printed value."
        )
    for name, why in incomplete.items():
        sentences.append(f"The claim {name} is not judged in full: {why}.")
    for name in collapsed:
        sentences.append(f"For the claim {name}, cells whose hierarchy collapsed to one leaf do not count.")
    return sentences
