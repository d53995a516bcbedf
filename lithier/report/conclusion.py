"""Judged claims in prose. Every figure and every judgement in it comes from the findings."""

from collections import Counter
from collections.abc import Sequence
from math import isnan

from lithier.escape import markdown
from lithier.report.display import counted, enumeration
from lithier.report.findings import (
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
    of_base,
)
from lithier.report.frames import SCORES, sign_of

_LEADS = {
    SUPPORTED: "What holds.",
    CONTRADICTED: "What is contradicted.",
    INCONCLUSIVE: "What is not shown either way.",
    NOT_RUN: "What was not run.",
}
_BESIDE = {CONSISTENT: "consistent with the paper's", SMALLER: "smaller", LARGER: "larger"}


def tally(findings: Sequence[Finding]) -> str:
    """How many claims have each verdict."""
    counts = Counter(claim[0].verdict for claim in by_claim(of_base(findings)))
    return ", ".join(f"{count} {verdict}" for verdict, count in counts.most_common())


def summary(findings: Sequence[Finding]) -> str:
    """The counts of both answers, in a few sentences of plain text."""
    claims = by_claim(findings := of_base(findings))
    verdicts = Counter(claim[0].verdict for claim in claims)
    counts = enumeration(f"{verdicts[verdict]} {verdict}" for verdict in _LEADS if verdicts[verdict])
    sentences = [f"Of {counted(len(claims), 'claim')}: {counts}."]
    still_open = [claim for claim in claims if claim[0].verdict == INCONCLUSIVE]
    if n_small := sum(all(each.negligible and not each.is_void for each in claim) for claim in still_open):
        sentences.append(
            f"In {n_small} of the inconclusive, the interval shows that any effect is negligible."
        )
    if n_printed := sum(bool(each.published_effect) for each in findings):
        printed = counted(n_printed, "effect")
        sentences.append(f"The paper prints {printed} in our measure. Ours is {_sizes(findings)}.")
    return " ".join(sentences)


def conclusion(findings: Sequence[Finding]) -> str:
    """In Markdown, the summary and then the claims under each verdict."""
    paragraphs = [markdown(summary(findings))]
    for verdict, lead in _LEADS.items():
        own = [finding for finding in of_base(findings) if finding.verdict == verdict]
        claims = grouped(own, lambda each: (each.config, each.claim))
        if claims:
            paragraphs += [f"**{lead}**", "\n".join(f"- {_about(claim)}" for claim in claims)]
    return "\n\n".join(paragraphs)


def _about(findings: Sequence[Finding]) -> str:
    """One claim, on all that it has the same verdict on."""
    first, places = findings[0], list(dict.fromkeys(each.words.on for each in findings))
    title = f"*{markdown(first.words.claim)}*"
    if first.on:
        title += markdown(f", for {enumeration(places)}")
    if first.verdict == NOT_RUN:
        return f"{title}."
    rivals = grouped(findings, lambda each: each.against)
    told = [_in_words(each[0]) if len(each) == 1 else _range_in_words(each) for each in rivals]
    if len(rivals) > 1:
        told = [f"against {each[0].words.rival}, {text}" for each, text in zip(rivals, told, strict=True)]
    return " ".join([f"{title}.", *(markdown(f"{text[0].upper()}{text[1:]}.") for text in told)])


def _in_words(finding: Finding) -> str:
    if finding.contrast.leads.empty:
        return "nothing was run"
    if finding.is_void:
        return "the hierarchy collapsed to one leaf, and so shows nothing"
    if finding.spec.kind == "finds":
        return _found([finding])
    effect, low, high = (_amount(finding, each) for each in finding.estimate[:3])
    text = f"the effect is {effect} {_unit(finding)}"
    text += ", with no interval" if isnan(finding.estimate.low) else f" ({low} to {high})"
    if finding.negligible:
        text += ", which is negligible"
    if finding.published_effect:
        text += f"; the paper reports {_amount(finding, finding.comparable)}"
        if finding.runs_reaching is not None:
            text += (
                f", reached by {finding.runs_reaching} of our {counted(len(finding.contrast.runs), 'run')}"
            )
        text += f", and ours is {finding.published_effect}"
    return text


def _range_in_words(findings: Sequence[Finding]) -> str:
    """Several findings of one claim against one rival."""
    if findings[0].spec.kind == "finds":
        return _found(findings)
    measured = [each for each in findings if not each.is_void and not each.contrast.leads.empty]
    parts = [_span_of_effects(measured)] if measured else []
    if printed := [each.comparable for each in measured if each.published_effect]:
        parts.append(f"the paper reports {_span(measured[0], printed)}, and ours is {_sizes(measured)}")
    if void := [each.words.on for each in findings if each.is_void]:
        parts.append(f"for {enumeration(void)} the hierarchy collapsed to one leaf, and so shows nothing")
    return "; ".join(parts) or "nothing was run"


def _span_of_effects(findings: Sequence[Finding]) -> str:
    first = findings[0]
    text = f"the effect is {_span(first, [each.estimate.effect for each in findings])} {_unit(first)}"
    if first.verdict == INCONCLUSIVE and not any(isnan(each.estimate.high) for each in findings):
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
    return enumeration(f"{words} in {counts[size]}" for size, words in _BESIDE.items() if counts[size])


def _span(finding: Finding, values: Sequence[float]) -> str:
    return " to ".join(dict.fromkeys(_amount(finding, each) for each in (min(values), max(values))))


def _is_in_points(finding: Finding) -> bool:
    return finding.spec.metric in SCORES and finding.measure == finding.spec.metric != "rmse"


def _amount(finding: Finding, value: float) -> str:
    if _is_in_points(finding):
        return f"{100 * value:+.2f}"
    return f"{value:+.2f}" if abs(value) >= 1 else f"{value:+.2g}"


def _unit(finding: Finding) -> str:
    measure = finding.words.measure
    if finding.spec.relative:
        return f"percent of the {measure.replace(' saved, %', ' saved')}"
    if not _is_in_points(finding):
        return f"in {measure}"
    return f"points of {measure}" if sign_of(finding.spec.metric) > 0 else f"points of {measure} saved"
