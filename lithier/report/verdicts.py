"""Judged claims as a table."""

from collections.abc import Sequence
from math import isnan

from lithier.report.display import Grid, GridRow, Shown, Style, counted, enumeration, p_value
from lithier.report.findings import Finding, by_claim, grouped, of_base

_RULES = {
    "beats": "to beat a rival is judged by Holm's p",
    "grows": "that a lead grows is judged by Holm's p",
    "no_worse": "to be no worse is judged by whether the interval stays above minus its margin",
    "finds": "to find features must find exactly the true ones",
}


def verdict_grid(findings: Sequence[Finding], style: Style) -> Grid:
    """A row a test. The paper's columns are there only if it prints an effect."""
    findings = of_base(findings)
    has_printed = any(not isnan(each.printed.effect) for each in findings)
    header = ["claim", "verdict", "against", "measure", "our effect [95%]", "p (Holm)"]
    if has_printed:
        header += ["paper's effect", "ours is", "runs that reach it"]
    rows = []
    for first, *others in by_claim(findings):
        rows.append([first.title, Shown(first.verdict, best=True), *_figures(first, style)])
        rows += [["", Shown(""), *_figures(other, style)] for other in others]
    return Grid(header, [row[: len(header)] for row in rows])


def _figures(finding: Finding, style: Style) -> GridRow:
    is_signed = finding.spec.kind != "finds"
    ours = style.interval(*finding.estimate[:3]) if is_signed else style.score(finding.estimate.effect)
    if finding.is_void:
        ours += ", collapsed"
    elif finding.negligible:
        ours += ", negligible"
    printed = style.score(finding.printed.effect, is_signed)
    if printed and isnan(finding.comparable):
        printed += f" ({finding.printed.measure})"
    reaching = (
        "" if finding.runs_reaching is None else f"{finding.runs_reaching} of {len(finding.contrast.runs)}"
    )
    figures = ours, p_value(finding.holm_p), printed, finding.published_effect, reaching
    return [finding.words.rival, finding.words.measure, *map(Shown, figures)]


def legend(findings: Sequence[Finding]) -> str:
    """How to read the table. It names the tests that were run, and only the rules that were used."""
    findings = of_base(findings)
    kinds = dict.fromkeys(each.spec.kind for each in findings)
    sentences = [
        "An effect is positive where it favours the claim.",
        _tests(findings),
        *(f"A claim {_RULES[kind]}." for kind in kinds),
    ]
    if any(each.negligible for each in findings):
        sentences.append("An effect is negligible if its whole interval lies within the claim's margin.")
    if any(each.published_effect for each in findings):
        sentences.append(
            "Ours is consistent with the paper's if that lies in our 95% prediction interval for one run."
        )
    return " ".join(filter(None, sentences))


def _tests(findings: Sequence[Finding]) -> str:
    claims: dict[str, dict[str, None]] = {}
    tested = [each for each in findings if each.spec.kind != "finds" and not each.contrast.leads.empty]
    for own in grouped(tested, lambda each: each.claim):
        has_one_test = len({each.contrast.test for each in own}) == 1
        for each in own:
            name = each.claim if has_one_test else f"{each.claim} ({each.on or each.against})"
            claims.setdefault(each.contrast.describe_test(), {})[name] = None
    if len(claims) < 2:
        return "".join(f"Intervals and p-values are from {test}." for test in claims)
    usual = max(claims, key=lambda test: len(claims[test]))
    others = "; ".join(f"for {enumeration(names)}, {test}" for test, names in claims.items() if test != usual)
    return f"Intervals and p-values are from {usual}; but {others}."


def family(findings: Sequence[Finding]) -> str:
    """What Holm's correction ran over, given all the findings that were judged together."""
    n_tests = sum(not isnan(each.holm_p) for each in of_base(findings))
    configs = enumeration(dict.fromkeys(each.config for each in findings))
    return f"Holm's correction is over the {counted(n_tests, 'test')} of {configs}." if n_tests else ""


def notes(findings: Sequence[Finding]) -> list[str]:
    """What a reader must know of claims whose cells are missing or collapsed."""
    lacking = dict.fromkeys(each.claim for each in findings if each.contrast.leads.empty)
    collapsed = dict.fromkeys(each.claim for each in findings if each.collapsed)
    return [
        *(f"The claim {name} is not judged in full: some of its cells did not run." for name in lacking),
        *(
            f"For the claim {name}, cells whose hierarchy collapsed to one leaf do not count."
            for name in collapsed
        ),
    ]
