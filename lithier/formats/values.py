"""Interpret a cell's text as a number in everyday notation, a date or a missing value."""

import re
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from typing import NamedTuple

from lithier.formats.table import TypedCell

_MISSING = re.compile(
    r"(?i)|\?|[-–—.]|n/?a|n\.a\.|nan|null|none|missing|[+-]?inf(inity)?"
    r"|#(n/a|div/0!|value!|ref!|name\?|num!|null!)"
)
_BARE_NUMBER = re.compile(r"\s*+[+-]?(\d++[.,]?\d*+|[.,]\d++)([eE][+-]?\d++)?\s*")
_UNIT = re.compile(r"[$€£¥₹%]")
_NEGATIVE = re.compile(r"\((.+)\)|(.+)-")
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d([T ].+)?")
# A time of day or a duration, with whole days before it as Python and pandas print them.
_TIME = re.compile(
    r"(?:(-?\d{1,9}) days?,? )?([+-]?)(\d{1,9}):([0-5]\d)(?::([0-5]\d(?:[.,]\d+)?))?(?: ?([AP])M)?", re.I
)
# Without a format, pandas would read 01/02 and 13/02 in one column differently, and two-digit years relative
# to today.
_DAYS = ("%d/%m/%Y", "%m/%d/%Y", "%d/%m/%y", "%m/%d/%y", "%d-%m-%Y", "%m-%d-%Y", "%d.%m.%Y", "%Y/%m/%d")
_WITH_NAMES = ("%d %b %Y", "%d %B %Y", "%d-%b-%Y", "%d-%b-%y", "%b %d, %Y", "%B %d, %Y")
_TIMES = ("", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p")
_ID_NAME = re.compile(r"(?i:(.*[\W_])?(id|uuid|guid))|.*[a-z](Id|ID)")


def _number_pattern(decimal: str, thousands: str) -> re.Pattern[str]:
    whole = rf"(\d+|[1-9]\d{{0,2}}([{thousands} '’]\d{{2,3}})*[{thousands} '’]\d{{3}})"
    return re.compile(rf"[+-]?({whole}([{decimal}]\d*)?|[{decimal}]\d+)([eE][+-]?\d+)?")


_WITH_POINT = _number_pattern(".", ",")
_WITH_COMMA = _number_pattern(",", ".")


class ParsedNumber(NamedTuple):
    """A cell's value with a decimal point and with a decimal comma; None where it is not a number."""

    point: float | None
    comma: float | None


def is_missing(cell: str) -> bool:
    """Return whether the cell is one of the usual spellings of a missing number."""
    return bool(_MISSING.fullmatch(cell.strip()))


def is_number(cell: str) -> bool:
    """Return whether the cell is a bare number, with a decimal point or comma."""
    return bool(_BARE_NUMBER.fullmatch(cell))


def parse_number(cell: str) -> ParsedNumber:
    """Parse the cell in both decimal conventions. An ISO date, a time or a duration is a number of days.

    >>> parse_number("1,234"), parse_number("(1.234,5)")
    (ParsedNumber(point=1234.0, comma=1.234), ParsedNumber(point=None, comma=-1234.5))
    >>> parse_number("6:00 PM").point, parse_number("36:00:00").point
    (0.75, 1.5)
    """
    if isinstance(cell, TypedCell) and type(cell.value) in (int, float):
        return ParsedNumber(float(cell), float(cell))
    text = _UNIT.sub("", unicodedata.normalize("NFKC", cell)).replace("−", "-").strip()
    if _ISO_DATE.fullmatch(text):
        with suppress(ValueError, OverflowError):
            return ParsedNumber(*[_days(datetime.fromisoformat(text))] * 2)
    if time := _TIME.fullmatch(text):
        return ParsedNumber(*[_days_of_time(*time.groups(""))] * 2)
    if negative := _NEGATIVE.fullmatch(text):
        text = "-" + (negative[1] or negative[2]).strip()
    return ParsedNumber(
        float(re.sub("[, '’]", "", text)) if _WITH_POINT.fullmatch(text) else None,
        float(re.sub("[. '’]", "", text).replace(",", ".")) if _WITH_COMMA.fullmatch(text) else None,
    )


def _days(moment: datetime) -> float:
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() / 86_400


def _days_of_time(days: str, sign: str, hours: str, minutes: str, seconds: str, half: str) -> float:
    hour = int(hours)
    if half:
        hour %= 12
        if half.upper() == "P":
            hour += 12
    n_seconds = hour * 3600 + int(minutes) * 60 + float(seconds.replace(",", ".") or 0)
    return int(days or 0) + (-n_seconds if sign == "-" else n_seconds) / 86_400


def date_interpretations(cells: Sequence[str]) -> list[dict[str, float]]:
    """Return each way to read all the cells as dates, day first before month first.

    >>> len(date_interpretations(["01/02/2024"])), len(date_interpretations(["01/02/2024", "13/02/2024"]))
    (2, 1)
    """

    import pandas as pd  # slow to import, and only tables of features need it

    if not all(sum(map(str.isdigit, cell)) >= 3 for cell in cells):  # pandas takes "now" for a date
        return []
    texts = pd.Index([cell.strip() for cell in cells], object)
    readings = []
    for pattern in (day + time for day in (*_DAYS, *_WITH_NAMES) for time in _TIMES):
        with suppress(ValueError):
            seconds = pd.to_datetime(texts, format=pattern, cache=False).as_unit("s").astype("int64")
            days = dict(zip(cells, (seconds / 86_400).tolist(), strict=True))
            if days not in readings:
                readings.append(days)
    return readings


def is_id_name(name: str) -> bool:
    """Return whether the name is one such as `id`, `ticket_id` or `userId`."""
    return bool(_ID_NAME.fullmatch(name))
