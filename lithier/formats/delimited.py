"""CSV and TSV, whichever separator they really use."""

import csv
import re
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice

from lithier.errors import LithierError
from lithier.formats.header import table_in
from lithier.formats.names import count_known
from lithier.formats.table import Row, Table, Typed

DELIMITERS = "\t;,|"  # where two fit equally, the one that is rarer in prose and numbers
_NO_DELIMITER = "\x1f"
_SAMPLE_LINES = 300
_MAX_CELL = 50_000_000


def read_delimited(lines: Iterator[str], source: str) -> Table:
    csv.field_size_limit(max(csv.field_size_limit(), _MAX_CELL))
    sample = list(islice(lines, _SAMPLE_LINES))
    declared = re.fullmatch(r'"?sep=(.)"?\s*', sample[0]) if sample else None
    if declared:
        sample[0] = "\n"
    delimiter = declared[1] if declared else _delimiter(sample)
    return table_in(_records(chain(sample, lines), delimiter, source), source, delimiter)


def _delimiter(sample: list[str]) -> str:
    """The separator that gives most rows one and the same number of cells."""

    def fit(delimiter: str) -> float:
        widths: list[int] = []
        with suppress(LithierError):  # a wrong separator, or the sample's end, breaks the quoting
            for row in _records(sample, delimiter, ""):
                if any(map(str.strip, row.cells)):
                    widths.append(len(row.cells))
        width, count = max(Counter(widths).items(), key=lambda pair: pair[::-1], default=(1, 0))
        if width == 1:
            return 0.01 if widths and widths[0] > 1 else 0
        share = count / len(widths)
        # Without the header's support, it takes more to tell a table under a title from commas in prose.
        return share + 1 if widths[0] == width else share * (widths[0] > 1 or share >= 0.6)

    first, *others = [line for line in sample if line.strip()][:2] or [""]
    if count_known([first]) and not count_known(re.split(f"[{DELIMITERS}]", "".join(others))):
        return _NO_DELIMITER  # a header of one name, over texts that may hold any separator
    best = max(DELIMITERS, key=fit)
    return best if fit(best) else _NO_DELIMITER


def _records(lines: Iterable[str], delimiter: str, source: str) -> Iterator[Row]:
    numbered, again = enumerate(lines, 1), deque[tuple[int, str]]()

    def following() -> tuple[int, str] | None:
        return again.popleft() if again else next(numbered, None)

    width = 1
    for number, line in iter(following, None):
        cells = line.rstrip("\r\n").split(delimiter)
        if '"' in line:
            quoted, more = _quoted(line, iter(following, None), delimiter)
            # Many TSV files know no quoting: whole rows between two stray quotes are rows all the same.
            raw = [line, *(text for _, text in more if text.strip())]
            swallowed = delimiter == "\t" and more and all(t.count("\t") + 1 == width > 1 for t in raw)
            if quoted is not None and not swallowed:
                # `""` alone is how a table of one column writes an empty cell, unlike a blank line.
                cells = [Typed.of("", "")] if quoted == [""] and width == 1 else quoted
            elif len(cells) == width and (delimiter != _NO_DELIMITER or not line.count(',"')):
                again.extendleft(reversed(more))
            else:
                raise LithierError(
                    f"{source}, line {number}: a double quote opens a cell and does not close it. "
                    'Put the whole cell in quotes, and write "" for each quote inside it.'
                )
        width = max(width, len(cells))
        yield Row(number, cells)


def _quoted(
    line: str, following: Iterator[tuple[int, str]], delimiter: str
) -> tuple[list[str] | None, list[tuple[int, str]]]:
    """The record that starts on this line, or None if its quoting is broken; and the further lines read."""
    more = []

    def lines() -> Iterator[str]:
        yield line
        for numbered in following:
            more.append(numbered)
            yield numbered[1]

    spaced = f'{delimiter} "' in line
    try:
        return next(csv.reader(lines(), delimiter=delimiter, strict=True, skipinitialspace=spaced)), more
    except csv.Error:
        return None, more
