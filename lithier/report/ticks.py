"""Lay out a figure's horizontal axis, of numbers or of categories, so that no tick labels overlap."""

import textwrap
from collections.abc import Mapping, Sequence
from typing import Any
from unicodedata import east_asian_width

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, MaxNLocator

from lithier import escape

FONT_SIZE = 8
LINE_HEIGHT = 1.3 * FONT_SIZE / 72  # inches, as are all lengths here
_MARGIN = 0.07  # the share of the values' span that is left free on each side
_MAX_TICKS = 12
_MAX_LINES = 3
_MAX_CHARACTERS = 100  # in one line
_SLANTED_WIDTH = 1.7


def text_width(text: str) -> float:
    """Return a generous estimate of the width of a text's longest line."""
    ems = [sum(_ems(character) for character in line) for line in text.split("\n")]
    return max(ems) * FONT_SIZE / 72


def _ems(character: str) -> float:
    if east_asian_width(character) in "WF" or character in "mwMW%@":
        return 1.0
    if character.isupper() or character == "=":
        return 0.8
    if character in " .,()fijlrt":
        return 0.4
    return 0.64


def wrap(text: str, width: float) -> str:
    """Escape a text for a figure, and break it into lines of this width, as far as its words allow."""
    # A parameter stays on one line with its value.
    unbroken = escape.figure(text).replace(" = ", "\N{NO-BREAK SPACE}=\N{NO-BREAK SPACE}")
    wrapped = unbroken
    for n_characters in range(min(len(unbroken), _MAX_CHARACTERS), 0, -1):
        wrapped = textwrap.fill(unbroken, n_characters, break_long_words=False)
        wrapped = wrapped.replace("\N{NO-BREAK SPACE}", " ")
        if text_width(wrapped) <= width:
            break
    return wrapped


def suits_log_scale(numbers: Sequence[float]) -> bool:
    """Return whether numbers are widely spread, and more evenly so on a logarithmic axis.

    >>> suits_log_scale([50, 100, 300, 1000]), suits_log_scale(range(10, 101, 10))
    (True, False)
    """
    values = np.unique(numbers)
    if values[0] <= 0 or values[-1] < 8 * values[0]:
        return False
    logs = np.log(values)
    return bool(np.diff(logs).max() / np.ptp(logs) < np.diff(values).max() / np.ptp(values))


class NumberAxis:
    """An axis of numbers. Words among a parameter's values, such as `tuned`, stand apart on its right."""

    def __init__(self, numbers: Sequence[float], words: Sequence[Any]) -> None:
        self._is_log = suits_log_scale(numbers)
        self._words = words
        first = self._scaled(min(numbers))
        last = self._scaled(max(numbers))
        step = (last - first) / 3.5
        self._divider = last + step / 2
        self._scaled_places = {number: self._scaled(number) for number in numbers}
        self._scaled_places |= {word: last + step * order for order, word in enumerate(words, 1)}
        last += step * len(words)
        self._start = first - _MARGIN * (last - first)
        self._end = last + _MARGIN * (last - first)

    def lay_out(self, axes: Axes, names: Mapping[Any, str], width: float) -> dict[Any, float]:
        """Set the scale and the ticks for the named values, and return their positions."""
        positions = {value: self._position(value) for value in names}
        scale = "log" if self._is_log else "linear"
        axes.set_xscale(scale)
        if len(names) <= _MAX_TICKS or self._words:
            axes.set_xticks(list(positions.values()), self._labels(names, width))
            axes.set_xticks([], minor=True)
        else:
            axes.tick_params(axis="x", which="minor", labelbottom=False)
            n_ticks = round(1.5 * width) + 1
            if self._is_log:
                axes.xaxis.set_major_locator(LogLocator(numticks=n_ticks))
            else:
                axes.xaxis.set_major_locator(MaxNLocator(n_ticks, steps=[1, 2, 5, 10]))
        if self._words:
            axes.axvline(self._unscaled(self._divider), color="grey", linewidth=0.6)
        axes.set_xlim(self._unscaled(self._start), self._unscaled(self._end))
        return positions

    def _labels(self, names: Mapping[Any, str], width: float) -> list[str]:
        """Return each tick's label, or an empty one where it would touch its neighbour on the right."""
        labels = dict.fromkeys(names, "")
        taken_from = np.inf
        for value in sorted(names, key=self._position, reverse=True):
            centre = width * (self._scaled_places[value] - self._start) / (self._end - self._start)
            half = text_width(names[value]) / 2 + 0.015
            if centre + half <= taken_from:
                labels[value] = escape.figure(names[value])
                taken_from = centre - half
        return list(labels.values())

    def _position(self, value: Any) -> float:
        if value in self._words:
            return self._unscaled(self._scaled_places[value])
        return value

    def _scaled(self, number: float) -> float:
        if self._is_log:
            return float(np.log10(number))
        return number

    def _unscaled(self, place: float) -> float:
        if self._is_log:
            return 10**place
        return place


def fit_categories(names: Sequence[str], width: float) -> tuple[list[str], int]:
    """Return the labels of categories that share this width, and the angle at which they stay apart."""
    slot = width / max(len(names), 1)
    level = [wrap(name, 0.92 * slot) for name in names]
    if all(text_width(label) <= 0.92 * slot and label.count("\n") < _MAX_LINES for label in level):
        return level, 0
    slanted = [wrap(name, _SLANTED_WIDTH) for name in names]
    thickness = LINE_HEIGHT * max(label.count("\n") + 1 for label in slanted)
    if thickness + LINE_HEIGHT / 2 <= slot * np.sin(np.radians(45)):  # with a gap between neighbours
        return slanted, 45
    if thickness <= slot:
        return slanted, 90
    return [escape.figure(name) for name in names], 90


def depth_of_categories(names: Sequence[str], width: float) -> float:
    """Return how far the labels of these categories reach below their axis."""
    labels, angle = fit_categories(names, width)
    if angle == 0:
        return LINE_HEIGHT * max((label.count("\n") + 1 for label in labels), default=1)
    longest = max(text_width(label) for label in labels)
    return longest * float(np.sin(np.radians(angle)))


def lay_out_categories(axes: Axes, names: Mapping[Any, str], width: float) -> dict[Any, float]:
    """Give each of the named values a tick, and return their positions."""
    labels, angle = fit_categories(list(names.values()), width)
    axes.set_xticks(range(len(labels)), labels)
    if angle:
        for text in axes.get_xticklabels():
            text.set(rotation=angle, rotation_mode="anchor", ha="right", va="center")
    axes.set_xlim(-0.5, max(len(labels), 1) - 0.5)
    return {value: position for position, value in enumerate(names)}
