"""A column of dates, as numbers of days."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime

_DAYS = ("%d/%m/%Y", "%m/%d/%Y", "%d/%m/%y", "%m/%d/%y", "%d-%m-%Y", "%m-%d-%Y", "%d.%m.%Y", "%Y/%m/%d")
_WITH_NAMES = ("%d %b %Y", "%d %B %Y", "%d-%b-%Y", "%d-%b-%y", "%b %d, %Y", "%B %d, %Y")
_FORMATS = [day + time for day in (*_DAYS, *_WITH_NAMES) for time in ("", " %H:%M", " %H:%M:%S")]


def days(moment: datetime) -> float:
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() / 86_400


def date_readings(cells: Sequence[str]) -> list[dict[str, float]]:
    """Each way in which all of the cells are dates, day first before month first.

    >>> len(date_readings(["01/02/2024"])), len(date_readings(["01/02/2024", "13/02/2024"]))
    (2, 1)
    """
    readings = []
    for pattern in _FORMATS:
        with suppress(ValueError):
            reading = {cell: days(datetime.strptime(cell.strip(), pattern)) for cell in cells}
            readings += [reading] * (reading not in readings)
    return readings
