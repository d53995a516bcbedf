"""The table of a paper's tables and figures: where ours is, what makes it, and how close it comes."""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from lithier.report.closeness import Closeness
from lithier.report.display import DisplayRow, DisplayTable, code, link

_HEADER = ["table or figure", "command", "cells beside the paper's", "mean gap", "largest gap", "known cause"]
_ROMAN_DIGITS = {"I": 1, "V": 5, "X": 10}


class Mirror(NamedTuple):
    """One of the paper's tables or figures, and our counterpart of it."""

    name: str  # the paper's, such as `Table 2`
    title: str = ""  # ours; it is empty if there is no counterpart, as are `file` and `command`
    file: str = ""
    command: str = ""
    closeness: Closeness | None = None
    remark: str = ""  # the known cause of a gap, or why there is no file


def mirror_table(mirrors: Sequence[Mirror]) -> DisplayTable:
    """Return a row for each, with the tables and the figures in the order of their numbers."""
    series = list(dict.fromkeys(_series(mirror) for mirror in mirrors))
    ordered = sorted(mirrors, key=lambda mirror: (series.index(_series(mirror)), _number(mirror)))
    return DisplayTable(_HEADER, [_row(mirror) for mirror in ordered]).without_empty_columns()


def _series(mirror: Mirror) -> str:
    """Return the word before the number, such as `Table`."""
    return mirror.name.partition(" ")[0]


def _number(mirror: Mirror) -> list[int]:
    """Return the numbers in the name, in digits or Roman."""
    numerals = re.findall(r"[0-9]+|\b[IVX]+\b", mirror.name)
    return [_value_of(numeral) for numeral in numerals]


def _value_of(numeral: str) -> int:
    """Return the value of a numeral in digits or Roman.

    >>> [_value_of(numeral) for numeral in ("12", "IV", "VI", "XIX")]
    [12, 4, 6, 19]
    """
    if numeral.isdecimal():
        return int(numeral)
    values = [_ROMAN_DIGITS[digit] for digit in numeral]
    subtracted = [value for value, following in pairwise(values) if value < following]
    return sum(values) - 2 * sum(subtracted)


def _row(mirror: Mirror) -> DisplayRow:
    remark = " ".join(mirror.remark.split())
    if not mirror.file:
        return [mirror.name, "", remark, "", "", ""]
    ours = [link(mirror.title, mirror.file), code(mirror.command)]
    closeness = mirror.closeness
    if closeness is None:
        return [*ours, "no printed values to compare", "", "", remark]
    return [*ours, closeness.agreement, closeness.mean_gap, closeness.largest_gap, remark]
