"""CSV, TSV and tables with spaces between their cells, whichever separator they really use.

Python's `csv` module splits the text. A record that departs from the standard gets a second look.
"""

import csv
import re
from array import array
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice
from typing import Any

from lithier import escape
from lithier.errors import LithierError
from lithier.formats.grid import is_number, table_from_grid
from lithier.formats.source import Chunk, Source
from lithier.formats.table import Row, RowBlock, Table, TypedCell, count_usual_names

DELIMITERS = "\t;,|"  # where two fit equally, the one that is rarer in prose and numbers
_SAMPLE_LINES = 300
_DECLARED = re.compile(r'"?sep=([^"\r\n])"?[ \t]*(?=[\r\n])')  # Excel's first line
_QUOTED_NAMES = re.compile(r'"[^"]*"( +"[^"]*")+')  # as R writes them
_PERFECT_FIT = 2
NO_DELIMITER = "\x1f"  # for a table of one column
SPACES = " "  # stands for any run of spaces and tabs
_MAX_CHARACTERS_PER_CELL = 50_000_000
_STILL_OPEN: list[str] = []


def read_delimited(chunks: Iterator[Chunk], source: Source) -> Table:
    """A table whose separator is declared on its first line, or else found from its first lines."""
    opening = _first_chunks(chunks, 1 if source.header is False else 2)
    if declared := _DECLARED.match(opening.text):
        delimiter, opening = declared[1], Chunk(1, opening.text[declared.end() :])
    else:
        delimiter = _delimiter(opening.first_lines(_SAMPLE_LINES))
    return table_from_grid(Splitter(delimiter, source.name).grid(chain([opening], chunks)), source, delimiter)


def _first_chunks(chunks: Iterator[Chunk], n_lines: int) -> Chunk:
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
    if count_usual_names([first]) and not count_usual_names(re.split(f"[{DELIMITERS}]", "".join(others))):
        return NO_DELIMITER  # a header of one name, over texts that may hold any separator
    if _QUOTED_NAMES.fullmatch(first.strip()):
        return SPACES
    fits = {delimiter: _fit(_sample_rows(sample, delimiter)) for delimiter in DELIMITERS}
    best = max(fits, key=fits.__getitem__)
    if fits[best] < _PERFECT_FIT and _is_spaced(sample, has_rival=bool(fits[best])):
        return SPACES
    return best if fits[best] else NO_DELIMITER


def _sample_rows(sample: list[str], delimiter: str) -> list[list[str]]:
    rows = []
    with suppress(LithierError):  # a wrong separator, or the sample's end, breaks the quoting
        for _, cells in Splitter(delimiter, "").records(Chunk(1, "".join(sample)), is_last=True):
            if any(map(str.strip, cells)):
                rows.append(cells)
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
    rows = _sample_rows(sample, SPACES)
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


class Splitter:
    """Splits the chunks of one file, in order. A quoted cell may run from one chunk into the next."""

    def __init__(self, delimiter: str, source: str) -> None:
        csv.field_size_limit(max(csv.field_size_limit(), _MAX_CHARACTERS_PER_CELL))
        self.delimiter, self.source = delimiter, source
        self._width = 1  # of the widest row so far
        self._unfinished = Chunk(1, "")  # a record whose quoted cell is still open
        # The lines that a stray quote ran over are not searched again, as that would take quadratic time.
        self._broken_until = 0

    def grid(self, chunks: Iterable[Chunk]) -> Iterator[RowBlock | list[Row]]:
        """Yield the rows of each chunk: as a block if all have one width, and else as a list."""
        for chunk in chunks:
            if self._unfinished.text:
                chunk = Chunk(self._unfinished.first_line, self._unfinished.text + chunk.text)
            yield self._rows(chunk, is_last=len(self._unfinished.text) > _MAX_CHARACTERS_PER_CELL)
        yield self._rows(self._unfinished, is_last=True)

    def _rows(self, chunk: Chunk, is_last: bool) -> RowBlock | list[Row]:
        # One flat list, since the garbage collector would scan a list for each row again and again.
        numbers, widths, cells = array("q"), [], []
        for number, record in self.records(chunk, is_last):
            numbers.append(number)
            widths.append(len(record))
            cells += record
        if escape.MAY_HAVE_GUARD.search(chunk.text):
            cells = list(map(escape.unguarded, cells))
        if len(set(widths)) == 1:
            return RowBlock(numbers, [cells[column :: widths[0]] for column in range(widths[0])])
        rest = iter(cells)
        return [Row(number, list(islice(rest, width))) for number, width in zip(numbers, widths, strict=True)]

    def records(self, chunk: Chunk, is_last: bool) -> Iterator[tuple[int, list[str]]]:
        """Yield each record after its line's number. One with an open quote waits for the next chunk."""
        lines, at, self._broken_until = chunk.lines(), 0, 0
        may_be_odd = self._may_be_odd(chunk.text)
        while at < len(lines):
            if at >= self._broken_until and self.delimiter != SPACES:
                start, rest = at, map(lines.__getitem__, range(at, len(lines)))
                reader = csv.reader(rest, delimiter=self.delimiter, strict=True)
                with suppress(csv.Error):
                    for cells in reader:
                        end = start + reader.line_num
                        if len(cells) != self._width or (may_be_odd and self._is_odd(lines[at], end - at)):
                            break
                        yield chunk.first_line + at, cells
                        at = end
            if at == len(lines) or not (found := self._odd_record(lines, at, chunk.first_line, is_last)):
                break
            cells, n_lines = found
            self._width = max(self._width, len(cells))
            yield chunk.first_line + at, cells
            at += n_lines
        self._unfinished = Chunk(chunk.first_line + at, "".join(lines[at:]))

    def _may_be_odd(self, text: str) -> bool:
        """Whether any record of this text needs `_is_odd`, which is too slow to ask of every row."""
        return self.delimiter == "\t" or self._width == 1 or f'{self.delimiter} "' in text

    def _is_odd(self, line: str, n_lines: int) -> bool:
        """Whether the standard may have misread a record that has the right number of cells."""
        if '"' not in line:
            return False
        return n_lines > 1 or self._width == 1 or _has_space_before_quote(line, self.delimiter)

    def _odd_record(
        self, lines: Sequence[str], at: int, first_line: int, is_last: bool
    ) -> tuple[list[str], int] | None:
        """Return the cells of the record at `lines[at]`, and its number of lines; None if it is still open."""
        if '"' not in lines[at]:
            return self._unquoted(lines[at]), 1
        end = at + 1 if at < self._broken_until else len(lines)
        quoted, n_lines = _quoted(lines, at, end, self.delimiter)
        if quoted is _STILL_OPEN and end == len(lines) and not is_last:
            return None
        if quoted and not self._are_whole_rows(lines[at : at + n_lines]):
            return self._marked_if_empty(quoted), n_lines
        self._check_stray_quote(lines[at], cells := self._unquoted(lines[at]), first_line + at)
        self._broken_until = max(self._broken_until, at + n_lines - 1)
        return cells, 1

    def _unquoted(self, line: str) -> list[str]:
        return line.split() if self.delimiter == SPACES else line.rstrip("\r\n").split(self.delimiter)

    def _are_whole_rows(self, lines: Sequence[str]) -> bool:
        """Many TSV files know no quoting: whole rows between two stray quotes are rows all the same."""
        if self.delimiter != "\t" or len(lines) == 1 or self._width == 1:
            return False
        return all(line.count("\t") + 1 == self._width for line in lines if line.strip())

    def _marked_if_empty(self, cells: list[str]) -> list[str]:
        """`""` alone is how a table of one column writes an empty cell, unlike a blank line."""
        return [TypedCell.of("", "")] if cells == [""] and self._width == 1 else cells

    def _check_stray_quote(self, line: str, cells: Sequence[str], number: int) -> None:
        """A quote that opens no cell is text, if the line has the right number of cells as it stands."""
        if len(cells) != self._width or (self.delimiter == NO_DELIMITER and ',"' in line):
            raise LithierError(
                f"{self.source}, line {number}: a double quote opens a cell and does not close it. "
                'Put the whole cell in quotes, and write "" for each quote inside it.'
            )


def _quoted(lines: Sequence[str], start: int, end: int, delimiter: str) -> tuple[list[str] | None, int]:
    """The record that starts at `start`, None if its quoting is broken, or `_STILL_OPEN`; and its lines."""

    def following() -> Iterator[str]:
        is_aligned = delimiter == SPACES and not lines[start].startswith('"')  # with tabs too, perhaps
        yield lines[start].strip().replace("\t", " ") + "\n" if is_aligned else lines[start]
        yield from (lines[at] for at in range(start + 1, end))
        raise EOFError

    options: dict[str, Any] = {"delimiter": delimiter, "strict": True}
    options["skipinitialspace"] = delimiter == SPACES or _has_space_before_quote(lines[start], delimiter)
    # R and MySQL write a quote inside a cell as \", where the standard doubles it.
    for escapechar in (None, "\\") if '\\"' in lines[start] else (None,):
        reader = csv.reader(following(), escapechar=escapechar, **options)
        try:
            return next(reader), reader.line_num
        except EOFError:
            return _STILL_OPEN, reader.line_num
        except (csv.Error, ValueError):
            continue
    return None, reader.line_num


def _has_space_before_quote(line: str, delimiter: str) -> bool:
    """Whether a cell opens with spaces and then a quote, as in `a, "b"`."""
    if f'{delimiter} "' not in line:
        return False
    mark = re.escape(delimiter)
    return bool(re.match(rf'(?:(?:"(?:[^"]|"")*+"|(?!")[^{mark}]*+){mark})+? +"', line))
