"""Judged claims as a table, and in prose. Every figure and judgement in the prose comes from the findings."""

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
_LEADS = {
    SUPPORTED: "What holds.",
    CONTRADICTED: "What is contradicted.",
    INCONCLUSIVE: "What is not shown either way.",
    NOT_RUN: "What was not run.",
}
_TIMED = {"predict_seconds": "prediction", "fit_seconds": "fitting", "select_seconds": "selection"}
_BESIDE = {CONSISTENT: "consistent with the paper's", SMALLER: "smaller", LARGER: "larger"}


def verdict_grid(findings: Sequence[Finding], style: Style) -> DisplayTable:
    """A row a test. The paper's columns are there only if it prints an effect."""
    findings = in_base_variant(findings)
    has_printed = any(not isnan(each.printed.effect) for each in findings)
    header = ["claim", "verdict", "against", "measure", "our effect [95%]", "p (Holm)"]
    if has_printed:
        header += ["paper's effect", "ours is", "runs that reach it"]
    rows = []
    for first, *others in by_claim(findings):
        rows.append([first.title, TableCell(first.verdict, best=True), *_figures(first, style)])
        rows += [["", TableCell(""), *_figures(other, style)] for other in others]
    return DisplayTable(header, [row[: len(header)] for row in rows])


def _figures(finding: Finding, style: Style) -> DisplayRow:
    is_signed = finding.spec.kind != "finds"
    ours = style.interval(*finding.estimate[:3]) if is_signed else style.score(finding.estimate.effect)
    if finding.is_collapsed:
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
    return [finding.words.rival, finding.words.measure, *map(TableCell, figures)]


def legend(findings: Sequence[Finding]) -> str:
    """How to read the table. It names the tests that were run, and only the rules that were used."""
    findings = in_base_variant(findings)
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
    tested = [each for each in findings if each.spec.kind != "finds" and not each.contrast.differences.empty]
    for own in grouped(tested, lambda each: each.claim):
        has_one_test = len({each.contrast.test for each in own}) == 1
        for each in own:
            name = each.claim if has_one_test else f"{each.claim} ({each.on or each.against})"
            claims.setdefault(each.contrast.describe_test(), {})[name] = None
    if len(claims) < 2:
        return "".join(f"Intervals and p-values are from {test}." for test in claims)
    usual = max(claims, key=lambda test: len(claims[test]))
    others = "; ".join(
        f"for {join_with_and(names)}, {test}" for test, names in claims.items() if test != usual
    )
    return f"Intervals and p-values are from {usual}; but {others}."


def family(findings: Sequence[Finding]) -> str:
    """What Holm's correction ran over, given all the findings that were judged together."""
    n_tests = sum(not isnan(each.holm_p) for each in in_base_variant(findings))
    configs = join_with_and(dict.fromkeys(each.config for each in findings))
    return f"Holm's correction is over the {pluralize(n_tests, 'test')} of {configs}." if n_tests else ""


def notes(findings: Sequence[Finding]) -> list[str]:
    """What a reader must know of claims whose cells are missing or collapsed."""
    lacking = dict.fromkeys(each.claim for each in findings if each.contrast.differences.empty)
    collapsed = dict.fromkeys(each.claim for each in findings if each.collapsed)
    return [
        *(f"The claim {name} is not judged in full: some of its cells did not run." for name in lacking),
        *(
            f"For the claim {name}, cells whose hierarchy collapsed to one leaf do not count."
            for name in collapsed
        ),
    ]


def tally(findings: Sequence[Finding]) -> str:
    """How many claims have each verdict."""
    counts = Counter(claim[0].verdict for claim in by_claim(in_base_variant(findings)))
    return ", ".join(f"{count} {verdict}" for verdict, count in counts.most_common())


def summary(findings: Sequence[Finding]) -> str:
    """The counts of both answers, in a few sentences of plain text."""
    claims = by_claim(findings := in_base_variant(findings))
    verdicts = Counter(claim[0].verdict for claim in claims)
    counts = join_with_and(f"{verdicts[verdict]} {verdict}" for verdict in _LEADS if verdicts[verdict])
    sentences = [f"Of {pluralize(len(claims), 'claim')}: {counts}."]
    still_open = [claim for claim in claims if claim[0].verdict == INCONCLUSIVE]
    if n_small := sum(
        all(each.negligible and not each.is_collapsed for each in claim) for claim in still_open
    ):
        sentences.append(
            f"In {n_small} of the inconclusive, the interval shows that any effect is negligible."
        )
    if n_printed := sum(bool(each.published_effect) for each in findings):
        printed = pluralize(n_printed, "effect")
        sentences.append(f"The paper prints {printed} in our measure. Ours is {_sizes(findings)}.")
    return " ".join(sentences)


def conclusion(findings: Sequence[Finding]) -> str:
    """In Markdown, the summary and then the claims under each verdict."""
    paragraphs = [markdown(summary(findings))]
    for verdict, lead in _LEADS.items():
        own = [finding for finding in in_base_variant(findings) if finding.verdict == verdict]
        claims = grouped(own, lambda each: (each.config, each.claim))
        if claims:
            paragraphs += [f"**{lead}**", "\n".join(f"- {_about(claim)}" for claim in claims)]
    return "\n\n".join(paragraphs)


def _about(findings: Sequence[Finding]) -> str:
    """One claim, on all that it has the same verdict on."""
    first, places = findings[0], list(dict.fromkeys(each.words.on for each in findings))
    title = f"*{markdown(first.words.claim)}*"
    if first.on:
        title += markdown(f", for {join_with_and(places)}")
    if first.verdict == NOT_RUN:
        return f"{title}."
    rivals = grouped(findings, lambda each: each.against)
    told = [_in_words(each[0]) if len(each) == 1 else _range_in_words(each) for each in rivals]
    if len(rivals) > 1:
        told = [f"against {each[0].words.rival}, {text}" for each, text in zip(rivals, told, strict=True)]
    return " ".join([f"{title}.", *(markdown(f"{text[0].upper()}{text[1:]}.") for text in told)])


def _in_words(finding: Finding) -> str:
    if finding.contrast.differences.empty:
        return "nothing was run"
    if finding.is_collapsed:
        return "the hierarchy collapsed to one leaf, and so shows nothing"
    if finding.spec.kind == "finds":
        return _found([finding])
    effect, low, high = finding.estimate[:3]
    text = _effect_in_words(finding, _amount(finding, effect))
    text += ", with no interval" if isnan(low) else f" ({_span(finding, [low, high])})"
    if finding.negligible:
        text += ", which is negligible"
    if finding.published_effect:
        text += f"; the paper reports {_amount(finding, finding.comparable)}"
        if finding.runs_reaching is not None:
            text += (
                f", reached by {finding.runs_reaching} of our {pluralize(len(finding.contrast.runs), 'run')}"
            )
        text += f", and our effect is {finding.published_effect}"
    return text


def _range_in_words(findings: Sequence[Finding]) -> str:
    """Several findings of one claim against one rival."""
    if findings[0].spec.kind == "finds":
        return _found(findings)
    measured = [each for each in findings if not each.is_collapsed and not each.contrast.differences.empty]
    parts = [_span_of_effects(measured)] if measured else []
    if printed := [each.comparable for each in measured if each.published_effect]:
        parts.append(f"the paper reports {_span(measured[0], printed)}, and our effect is {_sizes(measured)}")
    if void := [each.words.on for each in findings if each.is_collapsed]:
        parts.append(f"for {join_with_and(void)} the hierarchy collapsed to one leaf, and so shows nothing")
    return "; ".join(parts) or "nothing was run"


def _span_of_effects(findings: Sequence[Finding]) -> str:
    first = findings[0]
    text = _effect_in_words(first, _span(first, [each.estimate.effect for each in findings]))
    if (
        first.verdict == INCONCLUSIVE
        and not _is_ratio(first)
        and not any(isnan(each.estimate.high) for each in findings)
    ):
        text += (
            f", and no interval reaches above {_amount(first, max(each.estimate.high for each in findings))}"
        )
    if all(each.negligible for each in findings):
        text += ", which is negligible"
    return text


def _found(findings: Sequence[Finding]) -> str:
    def share(values: Sequence[float]) -> str:
        return f"{sum(values) / len(values):.0%}"

    text = f"of our sets, {share([each.estimate.effect for each in findings])} are exactly the true ones"
    if all(each.published_effect for each in findings):
        text += f", and of the paper's {share([each.comparable for each in findings])}"
    return text


def _sizes(findings: Sequence[Finding]) -> str:
    counts = Counter(each.published_effect for each in findings)
    if len(sizes := [size for size in _BESIDE if counts[size]]) == 1:
        return f"{_BESIDE[sizes[0]]} in each" if counts[sizes[0]] > 1 else _BESIDE[sizes[0]]
    return join_with_and(f"{words} in {counts[size]}" for size, words in _BESIDE.items() if counts[size])


def _span(finding: Finding, values: Sequence[float]) -> str:
    ends = sorted([min(values), max(values)], reverse=_is_ratio(finding) and sign_of(finding.spec.metric) < 0)
    return " to ".join(dict.fromkeys(_amount(finding, end) for end in ends))


def _is_ratio(finding: Finding) -> bool:
    """Whether the effect is a percentage of the rival's value, which reads better as a ratio."""
    return finding.spec.relative and finding.spec.kind != "grows"


def _is_in_points(finding: Finding) -> bool:
    return finding.spec.metric in SCORES and finding.measure == finding.spec.metric != "rmse"


def _amount(finding: Finding, value: float) -> str:
    if _is_ratio(finding):
        return f"{1 + sign_of(finding.spec.metric) * value / 100:.3g}"
    if _is_in_points(finding):
        return f"{100 * value:+.2f}"
    return f"{value:+.2f}" if abs(value) >= 1 else f"{value:+.2g}"


def _effect_in_words(finding: Finding, amount: str) -> str:
    metric, measure = finding.spec.metric, finding.words.measure
    if _is_ratio(finding):
        if metric in _TIMED:
            return f"{_TIMED[metric]} takes {amount} times as long"
        return f"the ratio to the rival's {measure.removesuffix(' saved, %')} is {amount}"
    if finding.spec.relative:
        return f"the effect is {amount} percent of the {measure.replace(' saved, %', ' saved')}"
    if not _is_in_points(finding):
        return f"the effect is {amount} in {measure}"
    return f"the effect is {amount} points of {measure}{'' if sign_of(metric) > 0 else ' saved'}"
