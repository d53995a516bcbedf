"""A column of dates, as numbers of days."""

from collections.abc import Sequence
from contextlib import suppress

import pandas as pd

# Left to guess, pandas would read 01/02 and 13/02 in one column in two ways, and two-digit years by today's.
_DAYS = ("%d/%m/%Y", "%m/%d/%Y", "%d/%m/%y", "%m/%d/%y", "%d-%m-%Y", "%m-%d-%Y", "%d.%m.%Y", "%Y/%m/%d")
_WITH_NAMES = ("%d %b %Y", "%d %B %Y", "%d-%b-%Y", "%d-%b-%y", "%b %d, %Y", "%B %d, %Y")
_TIMES = ("", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p")


def date_readings(cells: Sequence[str]) -> list[dict[str, float]]:
    """Each way in which all of the cells are dates, day first before month first.

    >>> len(date_readings(["01/02/2024"])), len(date_readings(["01/02/2024", "13/02/2024"]))
    (2, 1)
    """
    if not all(sum(map(str.isdigit, cell)) >= 3 for cell in cells):  # pandas takes "now" for a date
        return []
    texts, readings = pd.Index([cell.strip() for cell in cells], object), []
    for pattern in (day + time for day in (*_DAYS, *_WITH_NAMES) for time in _TIMES):
        with suppress(ValueError):
            seconds = pd.to_datetime(texts, format=pattern, cache=False).as_unit("s").astype("int64")
            reading = dict(zip(cells, (seconds / 86_400).tolist(), strict=True))
            if reading not in readings:
                readings.append(reading)
    return readings
