"""Present judged claims as a table and as prose, in which every number comes from the findings."""

from collections import Counter
from collections.abc import Sequence
from math import isnan

from lithier.escape import markdown
from lithier.report.claims import (
    CONSISTENT,
    CONTRADICTED,
    INCONCLUSIVE,
    LARGER,
    NOT_RUN,
    SMALLER,
    SUPPORTED,
    Finding,
    by_claim,
    grouped,
    in_base_variant,
)
from lithier.report.display import (
    DisplayRow,
    DisplayTable,
    Style,
    TableCell,
    join_with_and,
    p_value,
    pluralize,
)
from lithier.report.frames import SCORES, sign_of

_RULES = {
    "beats": "to beat a rival is judged by Holm's p",
    "grows": "that a lead grows is judged by Holm's p",
    "no_worse": "to be no worse is judged by whether the interval stays above minus its margin",
    "finds": "to find features must find exactly the true ones",
}
_VERDICT_HEADINGS = {
    SUPPORTED: "What holds.",
    CONTRADICTED: "What is contradicted.",
    INCONCLUSIVE: "What is not shown either way.",
    NOT_RUN: "What was not run.",
}
_TIMED_STEPS = {"predict_seconds": "prediction", "fit_seconds": "fitting", "select_seconds": "selection"}
_SIZE_PHRASES = {CONSISTENT: "consistent with the paper's", SMALLER: "smaller", LARGER: "larger"}


def verdict_grid(findings: Sequence[Finding], style: Style) -> DisplayTable:
    """Return a table with one row per test. The paper's columns appear only if it reports an effect."""
    findings = in_base_variant(findings)
    has_printed = any(not isnan(finding.printed.effect) for finding in findings)
    header = ["claim", "verdict", "against", "measure", "our effect [95%]", "p (Holm)"]
    if has_printed:
        header += ["paper's effect", "ours is", "runs that reach it"]
    rows = []
    for first, *others in by_claim(findings):
        rows.append([first.title, TableCell(first.verdict, best=True), *_finding_cells(first, style)])
        rows += [["", TableCell(""), *_finding_cells(other, style)] for other in others]
    return DisplayTable(header, [row[: len(header)] for row in rows])


def _finding_cells(finding: Finding, style: Style) -> DisplayRow:
    is_signed = finding.spec.kind != "finds"
    effect_text = style.interval(*finding.estimate[:3]) if is_signed else style.score(finding.estimate.effect)
    if finding.all_collapsed:
        effect_text += ", collapsed"
    elif finding.negligible:
        effect_text += ", negligible"
    printed = style.score(finding.printed.effect, is_signed)
    if printed and isnan(finding.comparable_published):
        printed += f" ({finding.printed.measure})"
    reaching = (
        "" if finding.runs_reaching is None else f"{finding.runs_reaching} of {len(finding.contrast.runs)}"
    )
    figures = effect_text, p_value(finding.holm_p), printed, finding.published_effect, reaching
    return [finding.words.rival, finding.words.measure, *map(TableCell, figures)]


def legend(findings: Sequence[Finding]) -> str:
    """Return the table's legend, which names only the tests and rules that were used."""
    findings = in_base_variant(findings)
    kinds = dict.fromkeys(finding.spec.kind for finding in findings)
    sentences = [
        "An effect is positive where it favours the claim.",
        _describe_tests(findings),
        *(f"A claim {_RULES[kind]}." for kind in kinds),
    ]
    if any(finding.negligible for finding in findings):
        sentences.append("An effect is negligible if its whole interval lies within the claim's margin.")
    if any(finding.published_effect for finding in findings):
        sentences.append(
            "Ours is consistent with the paper's if that lies in our 95% prediction interval for one run."
        )
    return " ".join(filter(None, sentences))


def _describe_tests(findings: Sequence[Finding]) -> str:
    claims: dict[str, dict[str, None]] = {}
    tested = [
        finding
        for finding in findings
        if finding.spec.kind != "finds" and not finding.contrast.differences.empty
    ]
    for group in grouped(tested, lambda finding: finding.claim):
        has_one_test = len({finding.contrast.test for finding in group}) == 1
        for finding in group:
            name = finding.claim if has_one_test else f"{finding.claim} ({finding.on or finding.against})"
            claims.setdefault(finding.contrast.describe_test(), {})[name] = None
    if len(claims) < 2:
        return "".join(f"Intervals and p-values are from {test}." for test in claims)
    usual = max(claims, key=lambda test: len(claims[test]))
    others = "; ".join(
        f"for {join_with_and(names)}, {test}" for test, names in claims.items() if test != usual
    )
    return f"Intervals and p-values are from {usual}; but {others}."


def family(findings: Sequence[Finding]) -> str:
    """Say which tests Holm's correction covered, given all the findings that were judged together."""
    n_tests = sum(not isnan(finding.holm_p) for finding in in_base_variant(findings))
    configs = join_with_and(dict.fromkeys(finding.config for finding in findings))
    return f"Holm's correction is over the {pluralize(n_tests, 'test')} of {configs}." if n_tests else ""


def notes(findings: Sequence[Finding]) -> list[str]:
    """Return notes on claims whose cells are missing or collapsed."""
    incomplete = dict.fromkeys(finding.claim for finding in findings if finding.contrast.differences.empty)
    collapsed = dict.fromkeys(finding.claim for finding in findings if finding.collapsed)
    return [
        *(f"The claim {name} is not judged in full: some of its cells did not run." for name in incomplete),
        *(
            f"For the claim {name}, cells whose hierarchy collapsed to one leaf do not count."
            for name in collapsed
        ),
    ]


def tally(findings: Sequence[Finding]) -> str:
    """Say how many claims have each verdict."""
    counts = Counter(claim[0].verdict for claim in by_claim(in_base_variant(findings)))
    return ", ".join(f"{count} {verdict}" for verdict, count in counts.most_common())


def summary(findings: Sequence[Finding]) -> str:
    """Summarise, in plain text, the verdicts and how the effects compare with the paper's."""
    claims = by_claim(findings := in_base_variant(findings))
    verdicts = Counter(claim[0].verdict for claim in claims)
    counts = join_with_and(
        f"{verdicts[verdict]} {verdict}" for verdict in _VERDICT_HEADINGS if verdicts[verdict]
    )
    sentences = [f"Of {pluralize(len(claims), 'claim')}: {counts}."]
    inconclusive = [claim for claim in claims if claim[0].verdict == INCONCLUSIVE]
    if n_small := sum(
        all(finding.negligible and not finding.all_collapsed for finding in claim) for claim in inconclusive
    ):
        sentences.append(
            f"In {n_small} of the inconclusive, the interval shows that any effect is negligible."
        )
    if n_printed := sum(bool(finding.published_effect) for finding in findings):
        printed = pluralize(n_printed, "effect")
        sentences.append(f"The paper prints {printed} in our measure. Ours is {_describe_sizes(findings)}.")
    return " ".join(sentences)


def conclusion(findings: Sequence[Finding]) -> str:
    """Return the summary, followed by the claims under each verdict, in Markdown."""
    paragraphs = [markdown(summary(findings))]
    for verdict, heading in _VERDICT_HEADINGS.items():
        group = [finding for finding in in_base_variant(findings) if finding.verdict == verdict]
        claims = grouped(group, lambda finding: (finding.config, finding.claim))
        if claims:
            paragraphs += [f"**{heading}**", "\n".join(f"- {_describe_claim(claim)}" for claim in claims)]
    return "\n\n".join(paragraphs)


def _describe_claim(findings: Sequence[Finding]) -> str:
    """Describe one claim, for all the values of `each` on which it has the same verdict."""
    first, values = findings[0], list(dict.fromkeys(finding.words.on for finding in findings))
    title = f"*{markdown(first.words.claim)}*"
    if first.on:
        title += markdown(f", for {join_with_and(values)}")
    if first.verdict == NOT_RUN:
        return f"{title}."
    rivals = grouped(findings, lambda finding: finding.against)
    texts = [
        _describe_finding(group[0]) if len(group) == 1 else _describe_findings(group) for group in rivals
    ]
    if len(rivals) > 1:
        texts = [f"against {group[0].words.rival}, {text}" for group, text in zip(rivals, texts, strict=True)]
    return " ".join([f"{title}.", *(markdown(f"{text[0].upper()}{text[1:]}.") for text in texts)])


def _describe_finding(finding: Finding) -> str:
    if finding.contrast.differences.empty:
        return "nothing was run"
    if finding.all_collapsed:
        return "the hierarchy collapsed to one leaf, and so shows nothing"
    if finding.spec.kind == "finds":
        return _describe_exact_sets([finding])
    effect, low, high = finding.estimate[:3]
    text = _describe_effect(finding, _format_amount(finding, effect))
    text += ", with no interval" if isnan(low) else f" ({_format_range(finding, [low, high])})"
    if finding.negligible:
        text += ", which is negligible"
    if finding.published_effect:
        text += f"; the paper reports {_format_amount(finding, finding.comparable_published)}"
        if finding.runs_reaching is not None:
            text += (
                f", reached by {finding.runs_reaching} of our {pluralize(len(finding.contrast.runs), 'run')}"
            )
        text += f", and our effect is {finding.published_effect}"
    return text


def _describe_findings(findings: Sequence[Finding]) -> str:
    """Describe several findings of one claim against one rival."""
    if findings[0].spec.kind == "finds":
        return _describe_exact_sets(findings)
    measured = [
        finding
        for finding in findings
        if not finding.all_collapsed and not finding.contrast.differences.empty
    ]
    parts = [_describe_effect_range(measured)] if measured else []
    if printed := [finding.comparable_published for finding in measured if finding.published_effect]:
        published = _format_range(measured[0], printed)
        parts.append(f"the paper reports {published}, and our effect is {_describe_sizes(measured)}")
    if collapsed := [finding.words.on for finding in findings if finding.all_collapsed]:
        parts.append(
            f"for {join_with_and(collapsed)} the hierarchy collapsed to one leaf, and so shows nothing"
        )
    return "; ".join(parts) or "nothing was run"


def _describe_effect_range(findings: Sequence[Finding]) -> str:
    first = findings[0]
    text = _describe_effect(first, _format_range(first, [finding.estimate.effect for finding in findings]))
    if (
        first.verdict == INCONCLUSIVE
        and not _is_ratio(first)
        and not any(isnan(finding.estimate.high) for finding in findings)
    ):
        highest = max(finding.estimate.high for finding in findings)
        text += f", and no interval reaches above {_format_amount(first, highest)}"
    if all(finding.negligible for finding in findings):
        text += ", which is negligible"
    return text


def _describe_exact_sets(findings: Sequence[Finding]) -> str:
    def share(values: Sequence[float]) -> str:
        return f"{sum(values) / len(values):.0%}"

    text = (
        f"of our sets, {share([finding.estimate.effect for finding in findings])} are exactly the true ones"
    )
    if all(finding.published_effect for finding in findings):
        text += f", and of the paper's {share([finding.comparable_published for finding in findings])}"
    return text


def _describe_sizes(findings: Sequence[Finding]) -> str:
    counts = Counter(finding.published_effect for finding in findings)
    if len(sizes := [size for size in _SIZE_PHRASES if counts[size]]) == 1:
        return f"{_SIZE_PHRASES[sizes[0]]} in each" if counts[sizes[0]] > 1 else _SIZE_PHRASES[sizes[0]]
    return join_with_and(
        f"{words} in {counts[size]}" for size, words in _SIZE_PHRASES.items() if counts[size]
    )


def _format_range(finding: Finding, values: Sequence[float]) -> str:
    ends = sorted([min(values), max(values)], reverse=_is_ratio(finding) and sign_of(finding.spec.metric) < 0)
    return " to ".join(dict.fromkeys(_format_amount(finding, end) for end in ends))


def _is_ratio(finding: Finding) -> bool:
    """Return whether the effect is a percentage of the rival's value, which reads better as a ratio."""
    return finding.spec.relative and finding.spec.kind != "grows"


def _is_in_points(finding: Finding) -> bool:
    return finding.spec.metric in SCORES and finding.measure == finding.spec.metric != "rmse"


def _format_amount(finding: Finding, value: float) -> str:
    if _is_ratio(finding):
        return f"{1 + sign_of(finding.spec.metric) * value / 100:.3g}"
    if _is_in_points(finding):
        return f"{100 * value:+.2f}"
    return f"{value:+.2f}" if abs(value) >= 1 else f"{value:+.2g}"


def _describe_effect(finding: Finding, amount: str) -> str:
    metric, measure = finding.spec.metric, finding.words.measure
    if _is_ratio(finding):
        if metric in _TIMED_STEPS:
            return f"{_TIMED_STEPS[metric]} takes {amount} times as long"
        return f"the ratio to the rival's {measure.removesuffix(' saved, %')} is {amount}"
    if finding.spec.relative:
        return f"the effect is {amount} percent of the {measure.replace(' saved, %', ' saved')}"
    if not _is_in_points(finding):
        return f"the effect is {amount} in {measure}"
    return f"the effect is {amount} points of {measure}{'' if sign_of(metric) > 0 else ' saved'}"
