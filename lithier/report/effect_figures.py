"""Figures of claims: our effects beside the paper's, and each effect under each reading."""

import textwrap
from collections.abc import Mapping, Sequence
from math import isnan, nan

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch, Rectangle

from lithier import escape
from lithier.config.cells import BASE
from lithier.report.amounts import format_amount, is_in_points
from lithier.report.display import OUR_READING
from lithier.report.figures import BLUE, ORANGE, LineStyle
from lithier.report.findings import (
    CONTRADICTED,
    HOLDS,
    INCONCLUSIVE,
    SUPPORTED,
    TURNS,
    UNDECIDED,
    Finding,
    Reading,
    grouped,
    in_base_variant,
    sign_of_claim,
)

_VERDICT_STYLES: dict[str, LineStyle] = {
    SUPPORTED: {"marker": "o", "color": BLUE},
    CONTRADICTED: {"marker": "s", "color": ORANGE},
    INCONCLUSIVE: {"marker": "o", "color": "dimgrey", "markerfacecolor": "white"},
}
_TEST_RESULTS = {
    SUPPORTED: "this test supports the claim",
    CONTRADICTED: "this test contradicts it",
    INCONCLUSIVE: "this test is inconclusive",
}
_FILLS = {SUPPORTED: "#a6cee3", CONTRADICTED: "#fdbf6f", INCONCLUSIVE: "#eeeeee"}
_PAPER_STYLE: LineStyle = {"marker": "x", "color": "black", "linestyle": ""}
_MARGIN_STYLE: LineStyle = {"marker": "|", "color": "black", "linestyle": "", "markersize": 10}
_ONE_RUN_STYLE: LineStyle = {"color": "lightgrey", "linewidth": 6, "solid_capstyle": "butt"}


def effects_plot(findings: Sequence[Finding]) -> Figure:
    """Plot our effects and intervals beside the paper's, with one panel per measure, as scales differ."""
    measured = [
        finding
        for finding in in_base_variant(findings)
        if not finding.contrast.differences.empty and not finding.all_collapsed
    ]
    panels = grouped(measured, lambda finding: (finding.words.measure, finding.spec.direction))
    heights = [len(panel) + 0.6 for panel in panels] or [1]
    figure = Figure(figsize=(10, 0.34 * sum(heights) + 0.6 * len(heights) + 0.9), layout="constrained")
    all_axes = figure.subplots(len(heights), squeeze=False, height_ratios=heights)[:, 0]
    for axes, panel in zip(all_axes, panels, strict=False):
        _draw_effects(axes, panel)
    key = {_TEST_RESULTS[verdict]: line_style for verdict, line_style in _VERDICT_STYLES.items()}
    if any(finding.published_effect for finding in measured):
        key |= {"the paper's": _PAPER_STYLE, "where one run falls": _ONE_RUN_STYLE}
    if any(not isnan(_threshold(finding)) for finding in measured):
        key["what the claim must exceed"] = _MARGIN_STYLE
    handles = [Line2D([], [], **line_style) for line_style in key.values()]
    title = "Lines are 95% intervals. The further right an effect, the more it favours the claim."
    figure.legend(handles, key, loc="outside upper center", ncols=3, frameon=False, fontsize=9, title=title)
    return figure


def _draw_effects(axes: Axes, findings: Sequence[Finding]) -> None:
    first = findings[0]

    def place(effect: float) -> float:
        if is_in_points(first):
            return 100 * effect
        return first.as_shown(effect)

    for row, finding in enumerate(findings):
        line_style = _VERDICT_STYLES[finding.test_verdict]
        effect = place(finding.estimate.effect)
        low = place(finding.estimate.low)
        high = place(finding.estimate.high)
        if finding.published_effect:
            one_run = [place(end) for end in finding.one_run]
            axes.plot(one_run, [row, row], **_ONE_RUN_STYLE)
        axes.plot(place(_threshold(finding)), row, **_MARGIN_STYLE)
        axes.plot([low, high], [row, row], color=line_style["color"], linewidth=2)
        axes.plot(effect, row, **line_style)
        axes.plot(place(finding.comparable_published), row, **_PAPER_STYLE)
    names = [_effect_label(finding) for finding in findings]
    axes.set_yticks(range(len(names)), names, size=8)
    axes.set(ylim=(len(names) - 0.3, -0.7), xlabel=escape.figure(_axis_label(first)))
    axes.axvline(first.as_shown(0), color="black", linewidth=0.6)
    axes.locator_params("x", nbins=7)
    if first.as_shown(1) < first.as_shown(0):
        axes.invert_xaxis()


def _axis_label(finding: Finding) -> str:
    spec = finding.spec
    text = finding.words.measure
    if is_in_points(finding):
        text = f"points of {text}"
    is_difference = not finding.is_ratio and spec.kind in ("beats", "no_worse")
    if is_difference and sign_of_claim(spec, spec.metric) < 0:
        text += " saved"
    return text


def _threshold(finding: Finding) -> float:
    """Return the effect that the claim says is exceeded, or NaN if that is simply zero."""
    if finding.spec.kind == "no_worse":
        return -finding.margin
    return finding.spec.least_effect or nan


def _effect_label(finding: Finding) -> str:
    """Label an effect. The rival is added if the claim has no text, or has several rivals."""
    name = finding.title
    if finding.against and (not finding.spec.text or len(finding.spec.changes()) > 1):
        name += f", against {finding.words.rival}"
    return textwrap.fill(escape.figure(name), 80)


def readings_plot(papers: Mapping[str, Sequence[Finding]]) -> Figure | None:
    """Draw a grid per paper, of each test's effect under each reading. Return None if there are none."""
    grids = {}
    for paper, found in papers.items():
        if with_readings := [finding for finding in found if finding.readings]:
            grids[paper] = with_readings
    if not grids:
        return None
    heights = [len(findings) + 1 for findings in grids.values()]
    n_columns = max(len(_readings_of(findings)) for findings in grids.values()) + 1
    size = 5.5 + 0.55 * n_columns, 0.3 * sum(heights) + 1.7 * len(heights) + 0.8
    figure = Figure(figsize=size, layout="constrained")
    all_axes = figure.subplots(len(heights), squeeze=False, height_ratios=heights)[:, 0]
    for axes, (paper, findings) in zip(all_axes, grids.items(), strict=True):
        _draw_readings(axes, findings, n_columns)
        heading = escape.figure(paper) if len(papers) > 1 else ""
        axes.set_title(heading, size=11, loc="left")
    key = {
        _TEST_RESULTS[verdict]: Patch(facecolor=colour, edgecolor="grey")
        for verdict, colour in _FILLS.items()
    }
    key["turns the claim's verdict"] = Patch(facecolor="white", edgecolor="black", linewidth=1.5)
    title = "A reading that cannot tell has no fill, and one that does not apply is blank."
    figure.legend(
        key.values(), key, loc="outside upper center", ncols=4, frameon=False, fontsize=9, title=title
    )
    return figure


def _readings_of(findings: Sequence[Finding]) -> dict[str, str]:
    """Return the readings' names, by their variants."""
    return {reading.variant: reading.name for finding in findings for reading in finding.readings}


def _draw_readings(axes: Axes, findings: Sequence[Finding], n_columns: int) -> None:
    names = {BASE: OUR_READING, **_readings_of(findings)}
    variants = list(names)
    for row, finding in enumerate(findings):
        ours = Reading(
            variant=BASE,
            name=OUR_READING,
            effect=finding.estimate.effect,
            test_verdict=finding.test_verdict,
            verdict=finding.verdict,
            outcome=HOLDS,
        )
        for reading in ours, *finding.readings:
            column = variants.index(reading.variant)
            fill = _FILLS.get(reading.test_verdict, "white")
            edge = "black" if reading.outcome == TURNS else "none"
            if reading.outcome == UNDECIDED:
                fill = "white"
            corner = column - 0.46, row - 0.42
            axes.add_patch(Rectangle(corner, 0.92, 0.84, facecolor=fill, edgecolor=edge, linewidth=1.5))
            axes.text(column, row, _reading_text(finding, reading.effect), ha="center", va="center", size=7)
    axes.xaxis.tick_top()
    column_labels = [escape.figure(name) for name in names.values()]
    row_labels = [_effect_label(finding) for finding in findings]
    axes.set_xticks(range(len(variants)), column_labels, size=8, rotation=40, ha="left")
    axes.set_yticks(range(len(findings)), row_labels, size=7)
    axes.set(xlim=(-0.5, n_columns - 0.5), ylim=(len(findings) - 0.5, -0.5))
    axes.tick_params(length=0)
    axes.set_frame_on(False)


def _reading_text(finding: Finding, effect: float) -> str:
    if isnan(effect):
        return "flat"
    if finding.spec.kind == "finds":
        return f"{effect:.0%}"
    return format_amount(finding, effect)
