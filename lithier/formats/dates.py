"""Dates: the formats that files declare, and a column of them as numbers of days."""

import re
from collections.abc import Sequence
from contextlib import suppress

# Left to guess, pandas would read 01/02 and 13/02 in one column in two ways, and two-digit years by today's.
_DAYS = ("%d/%m/%Y", "%m/%d/%Y", "%d/%m/%y", "%m/%d/%y", "%d-%m-%Y", "%m-%d-%Y", "%d.%m.%Y", "%Y/%m/%d")
_WITH_NAMES = ("%d %b %Y", "%d %B %Y", "%d-%b-%Y", "%d-%b-%y", "%b %d, %Y", "%B %d, %Y")
_TIMES = ("", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p")
# The fields of Java's SimpleDateFormat. A longer run of a letter means what the longest one here means.
_JAVA_FIELDS = {
    **{
        "y": "%Y",
        "yy": "%y",
        "yyy": "%Y",
        "M": "%m",
        "MM": "%m",
        "MMM": "%b",
        "MMMM": "%B",
        "d": "%d",
        "D": "%j",
    },
    **{"E": "%a", "EEEE": "%A", "a": "%p", "H": "%H", "h": "%I", "m": "%M", "s": "%S", "SSS": "%f"},
    **{"Z": "%z", "X": "%z"},
}
_JAVA_PART = re.compile(r"'((?:[^']|'')*+)'|([A-Za-z])\2*|.", re.DOTALL)


def from_java_pattern(pattern: str) -> str | None:
    """A date format of WEKA's as `strptime` takes it; None if it has a field that `strptime` lacks.

    >>> from_java_pattern("MM/dd/yyyy'T'HH"), from_java_pattern("yyyy-ww")
    ('%m/%d/%YT%H', None)
    """
    parts, fields = [], set()
    for match in _JAVA_PART.finditer(pattern):
        if not match[2]:
            literal = match[0] if match[1] is None else match[1].replace("''", "'") or "'"
            parts.append(literal.replace("%", "%%"))
            continue
        known = [field for run, field in _JAVA_FIELDS.items() if match[0].startswith(run)]
        if not known or known[-1] in fields:
            return None
        fields.add(known[-1])
        parts.append(known[-1])
    return "".join(parts)


def date_readings(cells: Sequence[str]) -> list[dict[str, float]]:
    """Each way in which all of the cells are dates, day first before month first.

    >>> len(date_readings(["01/02/2024"])), len(date_readings(["01/02/2024", "13/02/2024"]))
    (2, 1)
    """
    import pandas as pd  # slow to import, and only tables of features need it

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
