"""Numbers as people type them: 1,234.5 or 1.234,5 or (12) or 5%; and what stands for none."""

import re
import unicodedata
from contextlib import suppress
from datetime import UTC, datetime
from typing import NamedTuple

from lithier.formats.table import Typed

_MISSING = re.compile(
    r"(?i)|\?|[-–—.]|n/?a|n\.a\.|nan|null|none|missing|[+-]?inf(inity)?"
    r"|#(n/a|div/0!|value!|ref!|name\?|num!|null!)"
)
_UNIT = re.compile(r"[$€£¥₹%]")
_NEGATIVE = re.compile(r"\((.+)\)|(.+)-")
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d([T ].+)?")
# A time of day or a duration, with whole days before it as Python and pandas print them.
_TIME = re.compile(
    r"(?:(-?\d{1,9}) days?,? )?([+-]?)(\d{1,9}):([0-5]\d)(?::([0-5]\d(?:[.,]\d+)?))?(?: ?([AP])M)?", re.I
)


def _style(decimal: str, thousands: str) -> re.Pattern[str]:
    whole = rf"(\d+|[1-9]\d{{0,2}}([{thousands} '’]\d{{2,3}})*[{thousands} '’]\d{{3}})"
    return re.compile(rf"[+-]?({whole}([{decimal}]\d*)?|[{decimal}]\d+)([eE][+-]?\d+)?")


_WITH_POINT, _WITH_COMMA = _style(".", ","), _style(",", ".")


class Reading(NamedTuple):
    """A cell's number if the decimal mark is a point, and if it is a comma; None where it is no number."""

    point: float | None
    comma: float | None


def is_missing(cell: str) -> bool:
    """Whether the cell is one of the ways to write that there is no number."""
    return bool(_MISSING.fullmatch(cell.strip()))


def reading(cell: str) -> Reading:
    """The cell as a number, in both conventions. An ISO date, a time or a duration is a number of days.

    >>> reading("1,234"), reading("(1.234,5)")
    (Reading(point=1234.0, comma=1.234), Reading(point=None, comma=-1234.5))
    >>> reading("6:00 PM").point, reading("36:00:00").point
    (0.75, 1.5)
    """
    if isinstance(cell, Typed) and type(cell.value) in (int, float):
        return Reading(float(cell), float(cell))
    text = _UNIT.sub("", unicodedata.normalize("NFKC", cell)).replace("−", "-").strip()
    if _ISO_DATE.fullmatch(text):
        with suppress(ValueError, OverflowError):
            return Reading(*[_days(datetime.fromisoformat(text))] * 2)
    if time := _TIME.fullmatch(text):
        return Reading(*[_days_of_time(*time.groups(""))] * 2)
    if negative := _NEGATIVE.fullmatch(text):
        text = "-" + (negative[1] or negative[2]).strip()
    return Reading(
        float(re.sub("[, '’]", "", text)) if _WITH_POINT.fullmatch(text) else None,
        float(re.sub("[. '’]", "", text).replace(",", ".")) if _WITH_COMMA.fullmatch(text) else None,
    )


def _days(moment: datetime) -> float:
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() / 86_400


def _days_of_time(days: str, sign: str, hours: str, minutes: str, seconds: str, half: str) -> float:
    hour = int(hours) % 12 + (12 if half.upper() == "P" else 0) if half else int(hours)
    n_seconds = hour * 3600 + int(minutes) * 60 + float(seconds.replace(",", ".") or 0)
    return int(days or 0) + (-n_seconds if sign == "-" else n_seconds) / 86_400
