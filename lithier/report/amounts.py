"""Format the size of an effect: as a ratio, in points of a score, or in its own unit."""

from collections.abc import Sequence
from math import isnan

from lithier.config.schema import SCORES
from lithier.report.display import Style
from lithier.report.findings import Finding


def is_in_points(finding: Finding) -> bool:
    """Return whether the effect is a difference of scores, which is shown in points of 0.01."""
    metric = finding.spec.metric
    return metric in SCORES and metric != "rmse" and finding.measure == metric


def format_amount(finding: Finding, value: float) -> str:
    """Format an effect briefly, without its unit."""
    if finding.is_ratio:
        return f"{finding.as_shown(value):#.3g}".removesuffix(".")
    if is_in_points(finding):
        return f"{100 * value:+.2f}"
    if abs(value) >= 1:
        return f"{value:+.2f}"
    return f"{value:+.2g}"


def format_range(finding: Finding, values: Sequence[float]) -> str:
    """Format the least and the greatest of some effects, or the one effect if they look alike."""
    ends = sorted([min(values), max(values)], key=finding.as_shown)
    amounts = [format_amount(finding, end) for end in ends]
    return " to ".join(dict.fromkeys(amounts))


def format_effect(finding: Finding, style: Style) -> str:
    """Format our effect in full, with its interval if it has one."""
    effect, low, high = finding.estimate[:3]
    if finding.spec.kind == "finds":
        return finding.words.kept
    is_tiny_slope = finding.spec.kind == "grows" and 0 < abs(effect) < 10**-style.decimals
    if not (finding.is_ratio or is_tiny_slope) or isnan(effect):
        return style.interval(effect, low, high)
    amount = format_amount(finding, effect)
    if isnan(low):
        return amount
    start, end = sorted([low, high], key=finding.as_shown)
    return f"{amount} [{format_amount(finding, start)}, {format_amount(finding, end)}]"
