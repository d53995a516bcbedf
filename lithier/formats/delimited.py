"""CSV, TSV and tables with spaces between their cells, whichever separator they really use."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain

from lithier.errors import LithierError
from lithier.formats.decoding import Chunk
from lithier.formats.fields import NO_DELIMITER, SPACES, Splitter
from lithier.formats.grid import table_in
from lithier.formats.header import is_number
from lithier.formats.names import count_known
from lithier.formats.source import Source
from lithier.formats.table import Table

DELIMITERS = "\t;,|"  # where two fit equally, the one that is rarer in prose and numbers
_SAMPLE_LINES = 300
_DECLARED = re.compile(r'"?sep=([^"\r\n])"?[ \t]*(?=[\r\n])')  # Excel's first line
_QUOTED_NAMES = re.compile(r'"[^"]*"( +"[^"]*")+')  # as R writes them
_PERFECT_FIT = 2


def read_delimited(chunks: Iterator[Chunk], source: Source) -> Table:
    """A table whose separator is declared on its first line, or else found from its first lines."""
    opening = _opening(chunks, 1 if source.header is False else 2)
    if declared := _DECLARED.match(opening.text):
        delimiter, opening = declared[1], Chunk(1, opening.text[declared.end() :])
    else:
        delimiter = _delimiter(opening.first_lines(_SAMPLE_LINES))
    return table_in(Splitter(delimiter, source.name).grid(chain([opening], chunks)), source, delimiter)


def _opening(chunks: Iterator[Chunk], n_lines: int) -> Chunk:
    """The first chunks as one: as many as it takes to have this many lines that are not blank."""
    texts = []
    for chunk in chunks:
        texts.append(chunk.text)
        n_lines -= sum(not line.isspace() for line in chunk.first_lines(_SAMPLE_LINES))
        if n_lines <= 0:
            break
    return Chunk(1, "".join(texts))


def _delimiter(sample: list[str]) -> str:
    """The separator that gives most rows one and the same number of cells."""
    first, *others = [line for line in sample if line.strip()][:2] or [""]
    if count_known([first]) and not count_known(re.split(f"[{DELIMITERS}]", "".join(others))):
        return NO_DELIMITER  # a header of one name, over texts that may hold any separator
    if _QUOTED_NAMES.fullmatch(first.strip()):
        return SPACES
    fits = {delimiter: _fit(_rows(sample, delimiter)) for delimiter in DELIMITERS}
    best = max(fits, key=fits.__getitem__)
    if fits[best] < _PERFECT_FIT and _is_spaced(sample, has_rival=bool(fits[best])):
        return SPACES
    return best if fits[best] else NO_DELIMITER


def _rows(sample: list[str], delimiter: str) -> list[list[str]]:
    rows = []
    with suppress(LithierError):  # a wrong separator, or the sample's end, breaks the quoting
        for row in Splitter(delimiter, "").records(Chunk(1, "".join(sample)), is_last=True):
            if any(map(str.strip, row.cells)):
                rows.append(row.cells)
    return rows


def _fit(rows: list[list[str]]) -> float:
    """The share of rows with the commonest width, plus 1 if the first row is among them; 0 for no table."""
    widths = list(map(len, rows))
    width, count = max(Counter(widths).items(), key=lambda pair: pair[::-1], default=(1, 0))
    if width == 1:
        return 0.01 if widths and widths[0] > 1 else 0
    share = count / len(widths)
    if widths[0] == width:
        return share + 1
    # Without the header's support, it takes more to tell a table under a title from commas in prose.
    return share if widths[0] > 1 or share >= 0.6 else 0


def _is_spaced(sample: list[str], has_rival: bool) -> bool:
    """Whether spaces separate cells, as in UCI's tables, and not the words of one column of texts."""
    rows = _rows(sample, SPACES)
    body = rows[len(rows) // 2 :]
    if len(rows) < 3 or len(set(map(len, body))) > 1 or len(body[0]) < 2:
        return False
    width = len(body[0])
    # A title may stand above the table, and R writes no name over its column of row names.
    n_odd = max((number for number, row in enumerate(rows, 1) if len(row) != width), default=0)
    n_numeric = sum(sum(map(is_number, column)) > len(body) / 2 for column in zip(*body, strict=True))
    if has_rival and (n_odd > 1 or len(rows[0]) not in (width, width - 1)):
        return False
    if has_rival or n_odd:
        return n_numeric >= max(2, width / 2)
    return width >= 3 and (n_numeric > 0 or len(rows) >= 10)
