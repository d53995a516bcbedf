"""Turn the values of a sheet into cells, as a spreadsheet shows them."""

import re
from datetime import date, datetime, time, timedelta
from functools import lru_cache
from typing import Any, Literal, NamedTuple

from lithier.formats.table import TypedCell, cell_of

Kind = Literal["padded", "date", "time", "other"]

_PADDED = re.compile(r"[#,]*(0+)(?:\.(0+))?(?:_.)?(?:;.*)?")  # a format such as 00.00, or 0.00_);(0.00)
_LITERAL = re.compile(r'"[^"]*"|[\\_*].|\[(?![hms]+\])[^\]]*\]', re.IGNORECASE)  # also colours and locales
_EPOCH = datetime(1899, 12, 30)
_EPOCH_OF_1904 = datetime(1904, 1, 1)
_FALSE_LEAP_DAY = 60  # Excel counts a 29 February 1900
_MAX_DAYS_SHOWN_AS_TIME = 366  # more is a moment whose date is hidden, and no duration
_MILLISECONDS_PER_DAY = 86_400_000


class Formatted(NamedTuple):
    """A number as a sheet stores it, with the format that says what it means."""

    number: float
    number_format: str
    is_from_1904: bool = False  # whether its workbook counts days from that year


@lru_cache(1000)
def kind_of(number_format: str) -> Kind:
    """Return what a format makes of a number.

    >>> [kind_of(each) for each in ("00.00", "d-mmm", "[h]:mm", '0 "days"')]
    ['padded', 'date', 'time', 'other']
    """
    if padded := _PADDED.fullmatch(number_format):
        adds_zeros = len(padded[1]) > 1 or padded[2]
        return "padded" if adds_zeros else "other"
    letters = set(_LITERAL.sub("", number_format).partition(";")[0].lower())
    if letters & set("dy"):
        return "date"
    if letters & set("hs"):
        return "time"
    return "date" if "m" in letters else "other"


def cells_of(values: list[Any]) -> list[str]:
    """Return the cells for a column of a sheet. One of texts or of ids, as most are, is done at once."""
    types = set(map(type, values))
    if types == {str}:
        return values
    if types != {float} or not all(map(float.is_integer, values)):
        return [_to_cell(value) for value in values]
    return list(map(_WholeCell, map(int, values)))


class _WholeCell(TypedCell):
    """A whole number, whose text gives its value back. Not storing that halves the time for ids."""

    __slots__ = ()

    @property
    def value(self) -> int:
        return int(self)


def _to_cell(value: Any) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, bool):
        return TypedCell.of(str(value).upper(), value)
    if isinstance(value, float | int):
        return cell_of(value)
    if isinstance(value, Formatted):
        return _as_shown(value)
    if type(value) is date:  # so that a column of dates and times has one type
        value = datetime.combine(value, time())
    if isinstance(value, datetime) and value.time() == time():
        return TypedCell.of(value.date().isoformat(), value)
    return TypedCell.of(str(value), value)


def _as_shown(value: Formatted) -> str:
    kind = kind_of(value.number_format)
    if kind == "padded":
        return _with_zeros(value.number, value.number_format)
    if kind == "other":
        return cell_of(value.number)
    try:
        return _to_cell(_moment(value, kind))
    except (OverflowError, ValueError):  # it is in no calendar, and Excel shows ####
        return cell_of(value.number)


def _moment(value: Formatted, kind: Kind) -> datetime | time | timedelta:
    """Return the date, the time of day or the duration that a number of days stands for."""
    duration = timedelta(milliseconds=round(value.number * _MILLISECONDS_PER_DAY))
    counts_hours = re.search(r"(?i)\[[hms]+\]", value.number_format)
    if duration.days == 0 and not counts_hours:
        return (_EPOCH + duration).time()
    if counts_hours or (kind == "time" and duration.days < _MAX_DAYS_SHOWN_AS_TIME):
        return duration
    if value.is_from_1904:
        return _EPOCH_OF_1904 + duration
    if 0 < value.number < _FALSE_LEAP_DAY:
        duration += timedelta(days=1)
    return _EPOCH + duration


def _with_zeros(number: float, number_format: str) -> str:
    """Format a number with the zeros that Excel shows, since codes such as 001 are often stored as numbers.

    Digits that the format hides are kept.
    """
    padded = _PADDED.fullmatch(number_format)
    assert padded
    n_decimals = len(padded[2] or "")
    width = len(padded[1]) + bool(n_decimals) + n_decimals
    shown = f"{abs(number):0{width}.{n_decimals}f}"
    plain: Any = cell_of(number)
    if float(shown) != float(f"{abs(number):.15g}") or not shown[0].isdigit():  # Excel keeps 15 digits
        return plain
    return TypedCell.of(f"-{shown}" if number < 0 else shown, plain.value)
