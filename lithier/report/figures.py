"""Figures of results. Markers and dashes tell things apart, so that they can be read in grey.

Characters that Matplotlib's font lacks, such as Chinese ones, are taken from an installed font.
"""

import io
import textwrap
import warnings
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cache
from itertools import cycle
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
import pandas as pd
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ft2font import FT2Font
from matplotlib.lines import Line2D
from matplotlib.text import Text

from lithier import escape
from lithier.config.cells import METHOD_AXES
from lithier.config.schema import FigureSpec
from lithier.errors import quoted_list, warn
from lithier.files import write_all
from lithier.report.claims import CONTRADICTED, INCONCLUSIVE, SUPPORTED, Finding, grouped, in_base_variant
from lithier.report.comparisons import rank_methods
from lithier.report.display import DisplayNames, label
from lithier.report.frames import SPLIT, with_equal_repeats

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


def save_figure(path: Path, figure: Figure) -> None:
    """Write one figure, in the format that the file's name ends in."""
    write_all({path: render(figure, path.suffix[1:].lower())})


def lines_plot(spec: FigureSpec, rows: pd.DataFrame, display_names: DisplayNames) -> Figure:
    """The means along `x`, with a bar of one standard error of the splits to each side."""
    figure = Figure(figsize=(6.4, 4))
    axes, rows = figure.subplots(), with_equal_repeats(rows.dropna(subset=[spec.x, spec.y]))
    rows = rows.assign(_place=_lay_out_x(axes, rows[spec.x], display_names))
    groups = rows.groupby(spec.lines, sort=False) if spec.lines else [((), rows)]
    drawn, names = [], []
    for (key, line), marker, dashes, colour in zip(groups, cycle(_MARKERS), cycle(_DASHES), cycle(_COLOURS)):
        points = line.groupby(["_place", *SPLIT])[spec.y].mean().groupby("_place").agg(["mean", "sem"])
        look: Look = {"marker": marker, "linestyle": dashes, "color": colour, "capsize": 3}
        drawn.append(axes.errorbar(points.index, points["mean"], points["sem"].fillna(0), **look))
        names.append(escape.figure(", ".join(map(display_names.value, spec.lines, key))))
    axes.set(
        xlabel=escape.figure(display_names.term(spec.x)), ylabel=escape.figure(display_names.term(spec.y))
    )
    axes.set_yscale("log" if spec.log else "linear")
    axes.grid(alpha=0.3)
    if spec.lines:
        axes.legend(drawn, names, loc="center left", bbox_to_anchor=(1, 0.5), frameon=False, handlelength=3)
    return figure


def _lay_out_x(axes: Axes, values: pd.Series, display_names: DisplayNames) -> pd.Series:
    """Set the ticks, and give each row's place along them. Numbers far apart get a logarithmic axis."""
    if not pd.api.types.is_numeric_dtype(values):
        places, distinct = pd.factorize(values)
        is_parameter = "." in str(values.name)  # whose name is already under the axis
        names = [
            label(each) if is_parameter else display_names.value(str(values.name), each) for each in distinct
        ]
        axes.set_xticks(range(len(names)), [textwrap.fill(escape.figure(name), 16) for name in names])
        return pd.Series(places, values.index)
    if values.max() > 30 * values.min() > 0:
        axes.set_xscale("log")
    else:
        axes.set_xticks(values.unique())
    return values


def learning_curve(rows: pd.DataFrame, display_names: DisplayNames) -> Figure:
    """The main score against the rows that were trained on, with a line for each method and corpus."""
    rows = rows.assign(
        n_train=rows.groupby("dataset")["n_train"].transform("mean").round(),
        corpus=[display_names.value("dataset", name, without=["train_size"]) for name in rows["dataset"]],
    )
    varying = [key for key in ("corpus", *METHOD_AXES) if rows[key].nunique() > 1]
    return lines_plot(FigureSpec(x="n_train", y="f1", lines=varying), rows, display_names)


def effects_plot(findings: Sequence[Finding]) -> Figure:
    """Our effects with their intervals, beside the paper's. Each measure has a panel, as scales differ."""
    measured = [
        each
        for each in in_base_variant(findings)
        if not each.contrast.differences.empty and not each.is_collapsed
    ]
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


def critical_difference(spec: FigureSpec, rows: pd.DataFrame, display_names: DisplayNames) -> Figure:
    """Each method at its mean rank. A bar joins neighbours among which no two differ significantly."""
    scores, ranks, _ = rank_methods(rows, spec.x, spec.y)
    order = np.argsort(ranks.ranks, kind="stable")
    means, groups = ranks.ranks[order], _alike(ranks.differ()[np.ix_(order, order)])
    n_methods, depth = len(order), len(groups) + len(order) + 1
    figure = Figure(figsize=(6.4, 0.28 * depth + 0.8))
    axes = figure.subplots()
    for level, (first, last) in enumerate(groups, 1):
        axes.plot(means[[first, last]] + [-0.02, 0.02], [level, level], color="black", linewidth=4)
    for place, method in enumerate(order):
        level, name = depth - 1 - place, display_names.value(spec.x, scores.columns[method])
        axes.plot([means[place], means[place], n_methods], [0, level, level], color="dimgrey", linewidth=1)
        axes.text(n_methods, level, f" {escape.figure(name)} ({means[place]:.2f})", va="center")
    axes.set(xlim=(1, n_methods), xticks=range(1, n_methods + 1), ylim=(depth, 0), yticks=[])
    axes.spines[["left", "right", "bottom"]].set_visible(False)
    axes.xaxis.tick_top()
    axes.set_title(
        escape.figure(f"mean rank in {display_names.term(spec.y)} over {len(scores)} data sets"), size=10
    )
    axes.set_xlabel(
        "A bar joins methods that do not differ significantly (Friedman; Wilcoxon with Holm).", size=8
    )
    return figure


def _alike(differ: np.ndarray) -> list[tuple[int, int]]:
    """The first and last place of each longest run of methods in which no two differ.

    >>> _alike(np.array([[0, 0, 1], [0, 0, 0], [1, 0, 0]], bool))
    [(0, 1), (1, 2)]
    """
    runs, reached = [], 0
    for first in range(len(differ)):
        last = max(
            end for end in range(first, len(differ)) if not differ[first : end + 1, first : end + 1].any()
        )
        if last > max(first, reached):
            runs.append((first, last))
            reached = last
    return runs


def borrow_fonts(figure: Figure) -> bool:
    """Let the figure's texts fall back on fonts that have their characters, and say whether any do.

    A character that no installed font has gets a warning.
    """
    texts = figure.findobj(Text)
    characters = frozenset(each for text in texts for each in text.get_text() if not each.isascii())
    families, lacking = _fonts_for(characters)
    if lacking:
        warn(
            f"No installed font has {quoted_list(sorted(lacking))}, so figures show boxes in their place. "
            "Install one that does, such as Noto Sans for that script, and run again."
        )
    for text in texts if families else ():
        text.set_fontfamily(["sans-serif", *families])
    return bool(families)


@cache
def _fonts_for(characters: frozenset[str]) -> tuple[tuple[str, ...], frozenset[str]]:
    """The families to fall back on, and the characters that are still lacking."""
    usual = font_manager.findfont(font_manager.FontProperties(family=["sans-serif"]))
    families, lacking = [], _lacking_in(FT2Font(usual), characters)
    # The folders are searched, as Matplotlib's cached list misses a font that was installed after it.
    for path in sorted(font_manager.findSystemFonts()) if lacking else ():
        with suppress(OSError, RuntimeError, NotImplementedError):  # a damaged font, or one of bitmaps
            font = FT2Font(path)
            if (still := _lacking_in(font, lacking)) != lacking and "LastResort" not in font.postscript_name:
                font_manager.fontManager.addfont(path)
                families.append(font.family_name)
                lacking = still
    return tuple(families), lacking


def _lacking_in(font: FT2Font, characters: frozenset[str]) -> frozenset[str]:
    return frozenset(each for each in characters if not font.get_char_index(ord(each)))
