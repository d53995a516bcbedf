"""Reduce results to what a figure of a metric shows: panels of lines of points, each with its interval."""

from collections.abc import Sequence
from math import isfinite
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from lithier.config.cells import ALL, METHOD_AXES, SIZES, is_parameter
from lithier.config.schema import TIMES, FigureSpec
from lithier.config.sides import METHOD, SPLIT
from lithier.report.display import label
from lithier.report.display_names import DisplayNames
from lithier.report.frames import NothingToShow, describe_mean, with_common_splits, with_equal_repeats
from lithier.report.t_test import corrected_t, overlap_of

TRAIN_SIZE = "dataset.train_size"
ABSENT = ""  # the value of a parameter that a cell's method does not have
Key = tuple[Any, ...]  # the values of a figure's `lines`, or of its `panels`
_MAX_PANELS = 48


class Point(NamedTuple):
    """A mean over splits with its 95% interval, which is NaN where the splits allow none."""

    x: Any
    mean: float
    low: float
    high: float
    mean_over: str  # what else it is a mean over, in words
    n_settings: int  # the number of those methods and data sets
    corpora: frozenset[str]
    is_on_fixed_test: bool  # so that the interval is over the repeats alone


class Panel(NamedTuple):
    """The lines of one panel. A line that lacks `x` has one point, at `ABSENT`."""

    title: str
    lines: dict[Key, list[Point]]


class Points:
    """The panels of a `lines` figure, with the words for its lines, its ticks and its intervals."""

    def __init__(self, spec: FigureSpec, rows: pd.DataFrame, display_names: DisplayNames) -> None:
        self._spec = spec
        self._display_names = display_names
        rows = rows.dropna(subset=spec.y)
        self._rows = rows.assign(
            _x=_values(rows, spec.x), _line=_keys(rows, spec.lines), _panel=_keys(rows, spec.panels)
        )
        covered = _by_panel(self._rows)
        placed = {key: _with_a_place(cells) for key, cells in covered.items()}
        self._leaves_cells_out = any(len(placed[key]) < len(covered[key]) for key in covered)
        shown = with_equal_repeats(pd.concat(placed.values())).index.unique()
        self.panels = [self._panel(key, cells[cells.index.isin(shown)]) for key, cells in placed.items()]
        self.lines = list(dict.fromkeys(line for panel in self.panels for line in panel.lines))

    def of(self, lines: Sequence[Key]) -> list[Point]:
        """Return the points of these lines, in all panels."""
        return [point for panel in self.panels for line in lines for point in panel.lines.get(line, [])]

    def measure(self) -> str:
        """Return the label of the vertical axis."""
        metric = self._display_names.term(self._spec.y)
        mean_over = self._shared_mean()
        if mean_over:
            return f"{metric}, {mean_over}"
        return metric

    def line_name(self, line: Key) -> str:
        """Return a line's entry in the legend. It says what it is a mean over, unless the axis does."""
        name = self._name(self._spec.lines, line)
        mean_over = _describe_means(self.of([line]))
        if mean_over and not self._shared_mean():
            return f"{name} ({mean_over})"
        return name

    def tick_name(self, value: Any) -> str:
        """Return the tick label of a value of `x`."""
        if is_parameter(self._spec.x) or is_number(value):  # the axis label has the parameter's name
            return label(value)
        return self._display_names.value(self._spec.x, value)

    def explain(self) -> list[str]:
        """Return the sentences that say what the intervals are, and what became of the cells without `x`."""
        points = self.of(self.lines)
        sentences = [_describe_intervals(points, self._spec.y)]
        x = self._display_names.term(self._spec.x)
        if any(point.x == ABSENT for point in points):
            sentences.append(f"What has no {x} is a horizontal line, with any interval as a band.")
        if self._leaves_cells_out:
            sentences.append(f"Cells without {x} are left out, unless they are a line of their own.")
        if self._mixes_corpora():
            sentences.append("Not all sizes cover the same data sets, which bends the lines.")
        return sentences

    def _mixes_corpora(self) -> bool:
        """Return whether a learning curve rises or falls because its corpora change along it."""
        if self._spec.x != TRAIN_SIZE:
            return False
        curves = [points for panel in self.panels for points in panel.lines.values()]
        return any(len({point.corpora for point in points}) > 1 for points in curves)

    def _panel(self, key: Key, rows: pd.DataFrame) -> Panel:
        lines = {}
        for line in dict.fromkeys(rows["_line"]):
            is_in_line = [other == line for other in rows["_line"]]
            lines[line] = self._line(rows[is_in_line])
        return Panel(self._name(self._spec.panels, key), lines)

    def _line(self, rows: pd.DataFrame) -> list[Point]:
        if self._spec.x == TRAIN_SIZE:
            rows = _at_true_sizes(rows)
        return [_point(x, cells, self._spec.y) for x, cells in rows.groupby("_x", sort=False)]

    def _shared_mean(self) -> str:
        """Say what every line is a mean over; empty if they differ in that."""
        phrases = {_describe_means(self.of([line])) for line in self.lines}
        return phrases.pop() if len(phrases) == 1 else ""

    def _name(self, dimensions: Sequence[str], key: Key) -> str:
        values = zip(dimensions, key, strict=True)
        names = [
            self._display_names.value(dimension, value) for dimension, value in values if value != ABSENT
        ]
        if not names:
            names = [f"no {self._display_names.term(dimension)}" for dimension in dimensions]
        return ", ".join(names)


def is_number(value: Any) -> bool:
    """Return whether a value has a place on a numeric axis."""
    return isinstance(value, Real) and not isinstance(value, bool) and isfinite(value)


def _values(rows: pd.DataFrame, dimension: str) -> pd.Series:
    """Return each row's value of a dimension, with a word in place of a missing one."""
    missing = ABSENT
    if dimension in SIZES:
        missing = ALL
    elif dimension.startswith("dataset."):  # every data set has every key, but it may be unset
        missing = "none"
    return rows[dimension].astype(object).where(rows[dimension].notna(), missing)


def _keys(rows: pd.DataFrame, dimensions: Sequence[str]) -> list[Key]:
    if not dimensions:
        return [()] * len(rows)
    columns = [_values(rows, dimension) for dimension in dimensions]
    return list(zip(*columns, strict=True))


def _by_panel(rows: pd.DataFrame) -> dict[Key, pd.DataFrame]:
    """Return each panel's rows. Those that lack its parameter are in every panel, if they stay apart."""
    of_lacking = set()
    of_others = set()
    for key, line, x in zip(rows["_panel"], rows["_line"], rows["_x"], strict=True):
        if ABSENT in key:
            of_lacking.add((line, x))
        else:
            of_others.add((line, x))
    stay_apart = of_lacking.isdisjoint(of_others)

    def belongs(key: Key, panel: Key) -> bool:
        if not stay_apart:
            return key == panel
        return all(value in (wanted, ABSENT) for value, wanted in zip(key, panel, strict=True))

    keys = list(dict.fromkeys(rows["_panel"]))
    panels = [key for key in keys if not any(belongs(key, other) for other in keys if other != key)]
    if len(panels) > _MAX_PANELS:
        raise NothingToShow(f"it would have {len(panels)} panels, and the limit is {_MAX_PANELS}")
    by_panel = {}
    for panel in panels:
        is_in_panel = [belongs(key, panel) for key in rows["_panel"]]
        by_panel[panel] = rows[is_in_panel]
    return by_panel


def _with_a_place(rows: pd.DataFrame) -> pd.DataFrame:
    """Drop the rows that lack `x` from each line in which others have it."""
    has_x = rows["_x"] != ABSENT
    curves = set(rows.loc[has_x, "_line"])
    is_level = np.array([line not in curves for line in rows["_line"]])
    return rows[has_x | is_level]


def _at_true_sizes(rows: pd.DataFrame) -> pd.DataFrame:
    """Place each `train_size` at the number of rows that trained. Sizes that take them all are one point."""
    rows = rows.assign(
        _x=rows.groupby("_x", sort=False)["n_train"].transform("mean").round().astype(int),
        _uncut=rows["dataset"].str.replace(r"_train_size=(\d+|None)", "", regex=True),
    )
    return rows.drop_duplicates(["_x", "_uncut", "variant", "system", *METHOD_AXES, *SPLIT])


def _point(x: Any, rows: pd.DataFrame, metric: str) -> Point:
    by_split = with_common_splits(rows).groupby(SPLIT)[metric].mean()
    overlap = overlap_of(rows)
    if metric in TIMES and not np.isnan(overlap):
        overlap = 0.0  # as in the test of times: the clock's noise is new in each split
    is_on_fixed_test = bool((rows["split"] == "fixed").any() and np.ptp(by_split) > 0)
    if is_on_fixed_test:
        overlap = 0.0  # given the data, the repeats' samples and seeds are independent
    estimate = corrected_t(by_split, rows, overlap)
    if estimate.se == 0:
        estimate = estimate._replace(low=estimate.effect, high=estimate.effect)
    n_settings = len(rows.drop_duplicates(METHOD))
    mean_over = ""
    if n_settings > 1:
        mean_over = describe_mean(rows)
    return Point(
        x=x,
        mean=estimate.effect,
        low=estimate.low,
        high=estimate.high,
        mean_over=mean_over,
        n_settings=n_settings,
        corpora=frozenset(rows["dataset.name"]),
        is_on_fixed_test=is_on_fixed_test,
    )


def _describe_means(points: Sequence[Point]) -> str:
    """Say what these points are means over, other than splits."""
    phrases = {point.mean_over for point in points}
    if len(phrases) == 1:
        return phrases.pop()
    phrases.discard("")
    if len(phrases) == 1:
        return phrases.pop().replace("mean over", "mean over up to")
    return f"mean over up to {max(point.n_settings for point in points)} settings"


def _describe_intervals(points: Sequence[Point], metric: str) -> str:
    n_without = sum(np.isnan(point.low) for point in points)
    if n_without == len(points):
        return "There are no intervals, as each mean is of one split, or of repeats that are all alike."
    if metric in TIMES or all(point.is_on_fixed_test or np.isnan(point.low) for point in points):
        sentence = "The error bars are 95% t intervals of the mean over the splits."
    else:
        sentence = (
            "The error bars are 95% intervals of the mean over the splits, corrected for their overlap."
        )
    if any(point.is_on_fixed_test for point in points):
        sentence += " With a fixed test part they hold for that part, and show the luck of the repeats alone."
    if n_without:
        sentence += " A mean of one split, or of repeats that are all alike, has none."
    return sentence
