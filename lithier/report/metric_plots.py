"""Plot a metric along a dimension: lines for numbers, and bars or points for categories, in panels.

Lines differ in markers and dashes, and bars in hatching, so that they can be read in greyscale.
"""

from collections.abc import Mapping, Sequence
from math import ceil
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.transforms import ScaledTranslation

from lithier import escape
from lithier.config.cells import METHOD_AXES
from lithier.config.schema import SHARES, FigureSpec
from lithier.report import ticks
from lithier.report.display_names import DisplayNames
from lithier.report.figures import BLUE, ORANGE, LineStyle
from lithier.report.points import ABSENT, TRAIN_SIZE, Key, Panel, Point, Points, is_number

# The lengths have no common factor, so no two of the first 140 lines look alike.
_MARKERS = "os^Dv*P"
_DASHES = ("-", "--", ":", "-.")
_COLOURS = (BLUE, ORANGE, "black", "#009e73", "#cc79a7")
_HATCHES = ("", "////", "....", "xxxx", "\\\\\\\\", "----", "oo", "||||", "++++", "**")
_PAGE_WIDTH = 6.3  # inches, as are all lengths here
_AXIS_WIDTH = 0.6  # what a panel's vertical axis and its labels take
_ROW_HEIGHTS = {1: 3.4, 2: 2.6, 3: 2.2}  # by the number of columns
_LABEL_SIZE = 9
_MAX_LINES_UNASKED = 10
_MAX_LINES_IN_NARROW_PANEL = 5


class Plot(NamedTuple):
    """A figure, and what a reader must be told about it."""

    figure: Figure
    explanation: str


class _Look(NamedTuple):
    colour: str
    dashes: str
    marker: str
    hatch: str


def lines_plot(spec: FigureSpec, rows: pd.DataFrame, display_names: DisplayNames) -> Plot:
    """Plot the means of `y` along `x` with their 95% intervals, in a panel for each value of `panels`."""
    points = Points(spec, rows, display_names)
    return _Drawing(spec, points, x_label=display_names.term(spec.x)).draw()


def learning_curve(rows: pd.DataFrame, display_names: DisplayNames) -> Plot:
    """Plot F1 against the number of training rows, with a panel for each corpus and a line per method."""
    # Unlike `dataset.name`, this also tells apart the samples of one corpus, as by `classes`.
    corpora = [display_names.value("dataset", name, without=["train_size"]) for name in rows["dataset"]]
    rows = rows.assign(corpus=corpora)
    panels = ["corpus"] if len(set(corpora)) > 1 else []
    lines = _dimensions_of_methods(rows)
    while len(lines) > 1 and len(rows.drop_duplicates(lines)) > _MAX_LINES_UNASKED:
        panels.append(lines.pop())
    return lines_plot(FigureSpec(x=TRAIN_SIZE, y="f1", lines=lines, panels=panels), rows, display_names)


def _dimensions_of_methods(rows: pd.DataFrame) -> list[str]:
    """Return dimensions that tell all methods apart: their labels, or the system and what it sweeps."""
    if (rows["system"] == "").all():
        return [axis for axis in METHOD_AXES if rows[axis].nunique() > 1]
    dimensions = ["system"]
    for key in rows:
        axis, dot, _ = str(key).partition(".")
        if dot and axis in METHOD_AXES:
            by_method = rows.groupby(["corpus", *dimensions], dropna=False, sort=False)
            if by_method[key].nunique(dropna=False).max() > 1:
                dimensions.append(str(key))
    return dimensions


class _Drawing:
    """The figure of some points. All panels have the same kind of axis, and give a line the same look."""

    def __init__(self, spec: FigureSpec, points: Points, x_label: str) -> None:
        self._spec = spec
        self._points = points
        self._x_label = x_label
        self._looks = _looks(points.lines)
        self._handles: dict[Key, Any] = {}
        every_point = points.of(points.lines)
        self._means = np.array([point.mean for point in every_point])
        self._values = list(dict.fromkeys(point.x for point in every_point if point.x != ABSENT))
        numbers = [value for value in self._values if is_number(value)]
        words = [value for value in self._values if not is_number(value)]
        self._number_axis = ticks.NumberAxis(numbers, words) if len(numbers) > 1 else None
        # Bars start at 0, from where close means would all look the same.
        are_close = self._means.min() > 0.75 * self._means.max()
        self._has_bars = not (self._number_axis or spec.log or are_close)
        # Methods are compared within a data set, and the data sets' levels may lie far apart.
        self._shares_scale = not any(key.startswith(("dataset", "corpus")) for key in spec.panels)
        self._n_columns, self._width = self._fit_to_page()
        self._axes_width = (self._width - 0.3) / self._n_columns - _AXIS_WIDTH

    def draw(self) -> Plot:
        panels = self._points.panels
        names = [ticks.wrap(self._points.line_name(line), self._width - 1) for line in self._points.lines]
        n_legend_columns = _count_legend_columns(names, self._width)
        legend_height = 0.0
        if self._spec.lines:
            n_text_lines = sum(name.count("\n") + 1 for name in names)
            legend_height = 0.19 * ceil(n_text_lines / n_legend_columns) + 0.1
        n_rows = ceil(len(panels) / self._n_columns)
        figure = Figure((self._width, n_rows * self._row_height() + legend_height), layout="constrained")
        for index, panel in enumerate(panels):
            shared = None
            if index and self._shares_scale:
                shared = figure.axes[0]
            axes = figure.add_subplot(n_rows, self._n_columns, index + 1, sharey=shared)
            self._draw_panel(axes, panel)
            if index + self._n_columns >= len(panels):
                axes.set_xlabel(escape.figure(self._x_label), size=_LABEL_SIZE)
        for axes in figure.axes:
            self._limit_y(axes)
        figure.align_xlabels()
        self._label_y(figure, n_rows)
        if self._spec.lines:
            figure.legend(
                [self._handles[line] for line in self._points.lines],
                names,
                loc="outside lower center",
                ncols=n_legend_columns,
                frameon=False,
                handlelength=3,
                fontsize=ticks.FONT_SIZE,
            )
        sentences = self._points.explain()
        if len(panels) > 1 and not self._shares_scale:
            sentences.append("Each panel has its own vertical scale.")
        return Plot(figure, " ".join(sentences))

    def _fit_to_page(self) -> tuple[int, float]:
        """Return the number of columns, and the width: a page's, unless one panel's categories need more."""
        panels = self._points.panels
        n_lines = max(len(_lines_with_x(panel)) for panel in panels)
        is_crowded = n_lines > _MAX_LINES_IN_NARROW_PANEL and len(panels) <= 6
        most_columns = 2 if is_crowded or len(panels) == 4 else 3
        n_columns = min(len(panels), most_columns)
        if self._number_axis:
            return n_columns, _PAGE_WIDTH
        n_categories = max(len(self._tick_names(panel)) for panel in panels)
        needed = n_categories * max(1.2 * ticks.LINE_HEIGHT, 0.06 * (n_lines + 1)) + _AXIS_WIDTH + 0.3
        n_fitting = max(int(_PAGE_WIDTH / needed), 1)
        return min(n_columns, n_fitting), max(_PAGE_WIDTH, needed)

    def _row_height(self) -> float:
        panels = self._points.panels
        height = _ROW_HEIGHTS[self._n_columns]
        if len(panels) > 1 and self._n_columns == 1:
            height = _ROW_HEIGHTS[3]
        if self._number_axis:
            return height
        all_names = [list(self._tick_names(panel).values()) for panel in panels]
        return height - 0.2 + max(ticks.depth_of_categories(names, self._axes_width) for names in all_names)

    def _tick_names(self, panel: Panel) -> dict[Any, str]:
        present = {point.x for points in panel.lines.values() for point in points}
        if present == {ABSENT}:
            present = set(self._values)
        return {value: self._points.tick_name(value) for value in self._values if value in present}

    def _draw_panel(self, axes: Axes, panel: Panel) -> None:
        if self._number_axis:
            positions = self._number_axis.lay_out(axes, self._tick_names(panel), self._axes_width)
        else:
            positions = ticks.lay_out_categories(axes, self._tick_names(panel), self._axes_width)
        scale = "log" if self._spec.log else "linear"
        axes.set_yscale(scale)
        placed = _lines_with_x(panel)
        for line, points in panel.lines.items():
            if line in placed:
                self._handles[line] = self._draw_line(axes, line, points, positions, placed)
            else:
                self._handles.setdefault(line, _draw_level(axes, points[0], self._looks[line]))
        if not self._number_axis and not self._has_bars and len(placed) > 1:
            for position in range(1, len(positions)):
                axes.axvline(position - 0.5, color="lightgrey", linewidth=0.6)
        axes.set_title(ticks.wrap(panel.title, self._axes_width + _AXIS_WIDTH / 2), size=_LABEL_SIZE)
        axes.tick_params(which="both", labelsize=ticks.FONT_SIZE)
        if self._number_axis:
            axes.grid(axis="both", alpha=0.3)
        else:
            axes.grid(axis="y", alpha=0.3)
        axes.set_axisbelow(True)

    def _draw_line(
        self,
        axes: Axes,
        line: Key,
        points: Sequence[Point],
        positions: Mapping[Any, float],
        placed: Sequence[Key],
    ) -> Any:
        """Draw one of the `placed` lines, a little beside the others. Return the handle for the legend."""
        look = self._looks[line]
        offset = (placed.index(line) + 0.5) / len(placed) - 0.5
        if self._number_axis:
            shift = offset * min(0.03 * len(placed), 0.07 * self._axes_width)
            return _draw_curve(axes, points, positions, look, shift)
        x = [positions[point.x] + 0.8 * offset for point in points]
        if self._has_bars:
            return _draw_bars(axes, x, points, look, 0.8 / len(placed))
        return _draw_points(axes, x, points, look, joined=False)

    def _limit_y(self, axes: Axes) -> None:
        """End the axis where the metric's values do, though a wide interval runs on."""
        bottom, top = axes.get_ylim()
        if self._spec.y in SHARES:
            top = min(top, 1 + 0.03 * (1 - max(bottom, 0)))
        if self._means.min() >= 0 and not self._spec.log:
            bottom = 0 if self._has_bars else max(bottom, -0.03 * top)
        axes.set_ylim(bottom, top)

    def _label_y(self, figure: Figure, n_rows: int) -> None:
        row_height = 2.6 if len(figure.axes) == 1 else 1.6
        text = ticks.wrap(self._points.measure(), n_rows * row_height)
        if n_rows == 1:
            figure.axes[0].set_ylabel(text, size=_LABEL_SIZE)
        else:
            figure.supylabel(text, size=_LABEL_SIZE)


def _lines_with_x(panel: Panel) -> list[Key]:
    return [line for line, points in panel.lines.items() if points[0].x != ABSENT]


def _looks(lines: Sequence[Key]) -> dict[Key, _Look]:
    """Give each line its look. Where they go by several dimensions, the marker shows all but the first."""
    families = list(dict.fromkeys(line[:1] for line in lines))
    members = list(dict.fromkeys(line[1:] for line in lines))
    is_nested = 1 < len(members) <= len(_MARKERS) and 1 < len(families) <= len(_DASHES)
    looks = {}
    for index, line in enumerate(lines):
        family = member = index
        if is_nested:
            family = families.index(line[:1])
            member = members.index(line[1:])
        looks[line] = _Look(
            colour=_COLOURS[family % len(_COLOURS)],
            dashes=_DASHES[family % len(_DASHES)],
            marker=_MARKERS[member % len(_MARKERS)],
            hatch=_HATCHES[index % len(_HATCHES)],
        )
    return looks


def _count_legend_columns(names: Sequence[str], width: float) -> int:
    entry_width = max(ticks.text_width(name) for name in names) + 0.65
    n_fitting = max(int(width / entry_width), 1)
    n_rows = ceil(len(names) / n_fitting)
    return ceil(len(names) / n_rows)


def _draw_curve(
    axes: Axes, points: Sequence[Point], positions: Mapping[Any, float], look: _Look, shift: float
) -> Any:
    """Join the points at numbers, and leave those at words apart. Return the handle for the legend."""
    at_numbers = sorted((point for point in points if is_number(point.x)), key=lambda point: point.x)
    at_words = [point for point in points if not is_number(point.x)]
    has_intervals = any(point.high > point.low for point in points)
    handles = []
    for part, joined in (at_numbers, True), (at_words, False):
        if part:
            x = [positions[point.x] for point in part]
            handles.append(_draw_points(axes, x, part, look, joined))
    if has_intervals:
        # A slight shift keeps the lines' error bars from hiding each other.
        shifted = axes.transData + ScaledTranslation(shift, 0, axes.figure.dpi_scale_trans)
        for handle in handles:
            for artist in handle.get_children():
                artist.set_transform(shifted)
    return handles[0]


def _draw_points(axes: Axes, x: Sequence[float], points: Sequence[Point], look: _Look, joined: bool) -> Any:
    style: LineStyle = {
        "color": look.colour,
        "marker": look.marker,
        "markersize": 4,
        "linestyle": look.dashes if joined else "none",
        "linewidth": 1.2,
        "ecolor": (look.colour, 0.6),
    }
    means = [point.mean for point in points]
    return axes.errorbar(x, means, _half_widths(points), elinewidth=0.7, capsize=1.5, capthick=0.7, **style)


def _draw_bars(axes: Axes, x: Sequence[float], points: Sequence[Point], look: _Look, width: float) -> Any:
    pale = 0.55 + 0.45 * np.array(to_rgb(look.colour))  # so that the hatching and the error bar show
    style: LineStyle = {"facecolor": tuple(pale), "edgecolor": "0.25", "hatch": look.hatch, "linewidth": 0.5}
    means = [point.mean for point in points]
    error_style = {"elinewidth": 0.9, "capsize": 1.5}
    return axes.bar(x, means, width, yerr=_half_widths(points), error_kw=error_style, **style)


def _draw_level(axes: Axes, point: Point, look: _Look) -> Any:
    if not np.isnan(point.low):
        axes.axhspan(point.low, point.high, color=look.colour, alpha=0.1, linewidth=0)
    axes.update_datalim([(0, point.mean)], updatex=False)  # or it may lie on the frame
    axes.autoscale_view(scalex=False)
    return axes.axhline(point.mean, color=look.colour, linestyle=look.dashes, linewidth=1.2)


def _half_widths(points: Sequence[Point]) -> list[float] | None:
    widths = [point.high - point.mean for point in points]
    if np.isnan(widths).all():
        return None
    return widths
