"""Figures of numbers. Shapes and dashes tell things apart, so that they can be read in grey."""

import io
import textwrap
import warnings
from collections.abc import Mapping, Sequence
from itertools import cycle
from typing import Any

import matplotlib
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from lithier import escape
from lithier.config.axes import METHOD_AXES
from lithier.config.views import FigureSpec
from lithier.report.display import label
from lithier.report.findings import CONTRADICTED, INCONCLUSIVE, SUPPORTED, Finding, grouped, of_base
from lithier.report.fonts import borrow_fonts
from lithier.report.frames import SPLIT, on_equal_terms
from lithier.report.wording import Wording

_BLUE, _ORANGE = "#0072b2", "#d55e00"
# The lengths have no common factor, so no two of the first 140 lines look alike.
_MARKERS, _DASHES = "os^Dv*P", ("-", "--", ":", "-.")
_COLOURS = (_BLUE, _ORANGE, "black", "#009e73", "#cc79a7")
Look = Mapping[str, Any]  # the keyword arguments of a Matplotlib line
_VERDICTS: dict[str, Look] = {
    SUPPORTED: {"marker": "o", "color": _BLUE},
    CONTRADICTED: {"marker": "s", "color": _ORANGE},
    INCONCLUSIVE: {"marker": "o", "color": "dimgrey", "markerfacecolor": "white"},
}
_PAPERS: Look = {"marker": "x", "color": "black", "linestyle": ""}
_ONE_RUN: Look = {"color": "lightgrey", "linewidth": 6, "solid_capstyle": "butt"}
_UNDATED: dict[str, dict] = {
    "pdf": {"CreationDate": None},
    "svg": {"Date": None},
}  # a rerun gives equal files


def render(figure: Figure, file_format: str = "png") -> bytes:
    """The figure as the content of a file."""
    # Publishers ask for TrueType (42) in a PDF, but a borrowed font may not be one.
    font_type, content = 3 if borrow_fonts(figure) else 42, io.BytesIO()
    settings = matplotlib.rc_context({"pdf.fonttype": font_type, "svg.hashsalt": "lithier"})
    with settings, warnings.catch_warnings(action="ignore"):  # of glyphs, once more
        figure.savefig(
            content, format=file_format, dpi=110, bbox_inches="tight", metadata=_UNDATED.get(file_format)
        )
    return content.getvalue()


def lines(spec: FigureSpec, rows: pd.DataFrame, wording: Wording) -> Figure:
    """The means along `x`, with a bar of one standard error of the splits to each side."""
    figure = Figure(figsize=(6.4, 4))
    axes, rows = figure.subplots(), on_equal_terms(rows.dropna(subset=[spec.x, spec.y]))
    rows = rows.assign(_place=_lay_out_x(axes, rows[spec.x], wording))
    groups = rows.groupby(spec.lines, sort=False) if spec.lines else [((), rows)]
    drawn, names = [], []
    for (key, line), marker, dashes, colour in zip(groups, cycle(_MARKERS), cycle(_DASHES), cycle(_COLOURS)):
        points = line.groupby(["_place", *SPLIT])[spec.y].mean().groupby("_place").agg(["mean", "sem"])
        look: Look = {"marker": marker, "linestyle": dashes, "color": colour, "capsize": 3}
        drawn.append(axes.errorbar(points.index, points["mean"], points["sem"].fillna(0), **look))
        names.append(escape.figure(", ".join(map(wording.value, spec.lines, key))))
    axes.set(xlabel=escape.figure(wording.term(spec.x)), ylabel=escape.figure(wording.term(spec.y)))
    axes.set_yscale("log" if spec.log else "linear")
    axes.grid(alpha=0.3)
    if spec.lines:
        axes.legend(drawn, names, loc="center left", bbox_to_anchor=(1, 0.5), frameon=False, handlelength=3)
    return figure


def _lay_out_x(axes: Axes, values: pd.Series, wording: Wording) -> pd.Series:
    """Set the ticks, and give each row's place along them. Numbers far apart get a logarithmic axis."""
    if not pd.api.types.is_numeric_dtype(values):
        places, distinct = pd.factorize(values)
        is_parameter = "." in str(values.name)  # whose name is already under the axis
        names = [label(each) if is_parameter else wording.value(str(values.name), each) for each in distinct]
        axes.set_xticks(range(len(names)), [textwrap.fill(escape.figure(name), 16) for name in names])
        return pd.Series(places, values.index)
    if values.max() > 30 * values.min() > 0:
        axes.set_xscale("log")
    else:
        axes.set_xticks(values.unique())
    return values


def learning_curve(rows: pd.DataFrame, wording: Wording) -> Figure:
    """The main score against the rows that were trained on, with a line for each method and corpus."""
    rows = rows.assign(
        n_train=rows.groupby("dataset")["n_train"].transform("mean").round(),
        corpus=[wording.value("dataset", name, without=["train_size"]) for name in rows["dataset"]],
    )
    varying = [key for key in ("corpus", *METHOD_AXES) if rows[key].nunique() > 1]
    return lines(FigureSpec(x="n_train", y="f1", lines=varying), rows, wording)


def forest(findings: Sequence[Finding]) -> Figure:
    """Our effects with their intervals, beside the paper's. Each measure has a panel, as scales differ."""
    measured = [each for each in of_base(findings) if not each.contrast.leads.empty and not each.is_void]
    panels = grouped(measured, lambda each: each.measure)
    heights = [len(panel) + 0.6 for panel in panels] or [1]
    figure = Figure(figsize=(10, 0.34 * sum(heights) + 0.6 * len(heights) + 0.7), layout="constrained")
    all_axes = figure.subplots(len(heights), squeeze=False, height_ratios=heights)[:, 0]
    for axes, panel in zip(all_axes, panels, strict=False):
        _draw_effects(axes, panel)
    key = {f"ours, {verdict}": look for verdict, look in _VERDICTS.items()}
    if any(each.published_effect for each in measured):
        key |= {"the paper's": _PAPERS, "where one run falls": _ONE_RUN}
    handles = [Line2D([], [], **look) for look in key.values()]
    title = "Lines are 95% intervals. An effect to the right of zero favours the claim."
    figure.legend(handles, key, loc="outside upper center", ncols=5, frameon=False, fontsize=9, title=title)
    return figure


def _draw_effects(axes: Axes, findings: Sequence[Finding]) -> None:
    for place, finding in enumerate(findings):
        look, (effect, low, high) = _VERDICTS[finding.test_verdict], finding.estimate[:3]
        if finding.published_effect:
            axes.plot(finding.one_run, [place, place], **_ONE_RUN)
        axes.plot([low, high], [place, place], color=look["color"], linewidth=2)
        axes.plot(effect, place, **look)
        axes.plot(finding.comparable, place, **_PAPERS)
    names = list(map(_name_in_forest, findings))
    axes.set_yticks(range(len(names)), names, size=8)
    axes.set(ylim=(len(names) - 0.3, -0.7), xlabel=escape.figure(findings[0].words.measure))
    axes.locator_params("x", nbins=7)
    axes.axvline(0, color="black", linewidth=0.6)


def _name_in_forest(finding: Finding) -> str:
    """A claim's own words name its rival, unless it has none or several."""
    name = finding.title
    if finding.against and (not finding.spec.text or len(finding.spec.changes()) > 1):
        name += f", against {finding.words.rival}"
    return textwrap.fill(escape.figure(name), 66)
