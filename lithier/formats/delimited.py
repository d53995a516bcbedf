"""Read CSV, TSV and space-separated tables, detecting the separator.

Python's `csv` module splits the text. A record that departs from the standard is parsed again, more
leniently.
"""

import csv
import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import accumulate, chain, islice
from typing import Any, NamedTuple

from lithier import escape
from lithier.errors import LithierError
from lithier.formats.grid import is_number, table_from_grid
from lithier.formats.source import Chunk, Recovery, Source, reject
from lithier.formats.table import Row, RowBlock, Table, TypedCell, count_usual_names

DELIMITERS = "\t;,|"  # in order of preference: the one that is rarer in prose and numbers wins a tie
_SAMPLE_LINES = 300
_DECLARED = re.compile(r'"?sep=([^"\r\n])"?[ \t]*(?=[\r\n])')  # Excel's first line
_QUOTED_NAMES = re.compile(r'"[^"]*"( +"[^"]*")+')  # as R writes them
_PERFECT_FIT = 2
NO_DELIMITER = "\x1f"  # for a table of one column
SPACES = " "  # stands for any run of spaces and tabs
_MAX_CHARACTERS_PER_CELL = 50_000_000
_ROWS_TO_TELL_A_STRAY_QUOTE = 10
_STILL_OPEN: list[str] = []


def read_delimited(chunks: Iterator[Chunk], source: Source) -> Table:
    """Read a table whose separator is declared on its first line, or else detected from its first lines."""
    opening = _first_chunks(chunks, 1 if source.header is False else 2)
    if declared := _DECLARED.match(opening.text):
        delimiter, opening = declared[1], Chunk(1, opening.text[declared.end() :])
    else:
        delimiter = _detect_delimiter(opening.first_lines(_SAMPLE_LINES))
    splitter = Splitter(delimiter, source.name, source.recovery)
    return table_from_grid(splitter.grid(chain([opening], chunks)), source, delimiter)


def _first_chunks(chunks: Iterator[Chunk], n_lines: int) -> Chunk:
    """Join the first chunks, until they have `n_lines` lines that are not blank."""
    texts = []
    for chunk in chunks:
        texts.append(chunk.text)
        n_lines -= sum(not line.isspace() for line in chunk.first_lines(_SAMPLE_LINES))
        if n_lines <= 0:
            break
    return Chunk(1, "".join(texts))


def _detect_delimiter(sample: list[str]) -> str:
    """Return the separator that gives most rows the same number of cells."""
    first, *others = [line for line in sample if line.strip()][:2] or [""]
    if count_usual_names([first]) and not count_usual_names(re.split(f"[{DELIMITERS}]", "".join(others))):
        return NO_DELIMITER  # a header of one name, above texts that may contain any separator
    if _QUOTED_NAMES.fullmatch(first.strip()):
        return SPACES
    fits = {delimiter: _score_split(_sample_rows(sample, delimiter)) for delimiter in DELIMITERS}
    best = max(fits, key=fits.__getitem__)
    if fits[best] < _PERFECT_FIT and _is_spaced(sample, has_rival=bool(fits[best])):
        return SPACES
    return best if fits[best] else NO_DELIMITER


def _sample_rows(sample: list[str], delimiter: str) -> list[list[str]]:
    records = Records([], [], [])
    with suppress(LithierError):  # a wrong separator, or the sample's end, breaks the quoting
        Splitter(delimiter, "").split(Chunk(1, "".join(sample)), True, records)
    return [row.cells for row in records.as_rows() if any(map(str.strip, row.cells))]


def _score_split(rows: list[list[str]]) -> float:
    """Score a split: the share of rows with the most common width, plus 1 if the first row is among them.

    The score is 0 if the rows are not a table.
    """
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
    """Return whether spaces separate cells, as in UCI's tables, rather than the words of a text."""
    rows = _sample_rows(sample, SPACES)
    body = rows[len(rows) // 2 :]
    if len(rows) < 3 or len(set(map(len, body))) > 1 or len(body[0]) < 2:
        return False
    width = len(body[0])
    # There may be a title above the table, and R writes no name for its column of row names.
    n_irregular = max((number for number, row in enumerate(rows, 1) if len(row) != width), default=0)
    n_numeric = sum(sum(map(is_number, column)) > len(body) / 2 for column in zip(*body, strict=True))
    if has_rival and (n_irregular > 1 or len(rows[0]) not in (width, width - 1)):
        return False
    if has_rival or n_irregular:
        return n_numeric >= max(2, width / 2)
    return width >= 3 and (n_numeric > 0 or len(rows) >= 10)


class Records(NamedTuple):
    """Records with all their cells in one list, since the garbage collector is slow with a list per row."""

    lines: list[int]  # on which each starts
    widths: list[int]
    cells: list[str]

    def as_block(self) -> RowBlock | None:
        """Return the records by column, or None unless all have one width."""
        if len(set(self.widths)) != 1:
            return None
        return RowBlock(
            self.lines, [self.cells[column :: self.widths[0]] for column in range(self.widths[0])]
        )

    def as_rows(self) -> list[Row]:
        """Return the records as rows."""
        ends = accumulate(self.widths)
        return [
            Row(line, self.cells[end - width : end])
            for line, width, end in zip(self.lines, self.widths, ends, strict=True)
        ]


class Splitter:
    """Splits the chunks of one file, in order. A quoted cell may run from one chunk into the next."""

    def __init__(self, delimiter: str, source: str, recovery: Recovery | None = None) -> None:
        csv.field_size_limit(max(csv.field_size_limit(), _MAX_CHARACTERS_PER_CELL))
        self.delimiter, self.source, self.recovery = delimiter, source, recovery
        self._width = 1  # of the widest row so far
        self._unfinished = Chunk(1, "")  # a record whose quoted cell is still open
        # The lines that a stray quote ran over are not searched again, as that would take quadratic time.
        self._broken_until = 0

    def grid(self, chunks: Iterable[Chunk]) -> Iterator[RowBlock | list[Row]]:
        """Yield the rows of each chunk: as a block if all have one width, and else as a list."""
        for chunk in (rest := iter(chunks)):
            if held := self._unfinished.text:
                # Held text is parsed again each time, so read enough to double it, unless a pipe waits.
                more = islice(rest, 0 if self.recovery else len(held) // max(1, len(chunk.text)))
                texts = [held, chunk.text, *(later.text for later in more)]
                chunk = Chunk(self._unfinished.first_line, "".join(texts))
            yield self._split_chunk(chunk, is_last=len(self._unfinished.text) > _MAX_CHARACTERS_PER_CELL)
        yield self._split_chunk(self._unfinished, is_last=True)

    def _split_chunk(self, chunk: Chunk, is_last: bool) -> RowBlock | list[Row]:
        records = Records([], [], [])
        self.split(chunk, is_last, records)
        if escape.MAY_HAVE_GUARD.search(chunk.text):
            records.cells[:] = map(escape.unguarded, records.cells)
        if self.recovery and records.lines:
            self._move_errors_to_starts(self.recovery.errors, records.lines)
        return records.as_block() or records.as_rows()

    def _move_errors_to_starts(self, errors: dict[int, str], starts: Sequence[int]) -> None:
        """Note an error inside a record of several lines under its first, by which its row is known."""
        for line in [line for line in errors if starts[0] <= line < self._unfinished.first_line]:
            errors.setdefault(starts[bisect_right(starts, line) - 1], errors.pop(line))

    def _widen(self, width: int) -> None:
        # A row with too many cells must not change how the rows after it are read.
        if self._width == 1 or not self.recovery:
            self._width = max(self._width, width)

    def split(self, chunk: Chunk, is_last: bool, records: Records) -> None:
        """Add the chunk's records to `records`. One with an open quote waits for the next chunk."""
        lines, index, self._broken_until = chunk.lines(), 0, 0
        while index < len(lines):
            if index >= self._broken_until and self.delimiter != SPACES:
                index = self._parse_regular_records(lines, index, chunk.first_line, records)
            record = index < len(lines) and self._parse_irregular_record(
                lines, index, chunk.first_line, is_last
            )
            if not record:
                break
            cells, n_lines = record
            self._widen(len(cells))
            records.lines.append(chunk.first_line + index)
            records.widths.append(len(cells))
            records.cells.extend(cells)
            index += n_lines
        self._unfinished = Chunk(chunk.first_line + index, "".join(lines[index:]))

    def _parse_regular_records(
        self, lines: Sequence[str], first: int, first_line: int, records: Records
    ) -> int:
        """Add the records from `lines[first]` up to an irregular one, and return the index of its line."""
        rest = map(lines.__getitem__, range(first, len(lines)))
        reader, index = csv.reader(rest, delimiter=self.delimiter, strict=True), first
        numbers, widths, cells = records
        blank, spaced_quote, has_tabs = [""], f'{self.delimiter} "', self.delimiter == "\t"
        with suppress(csv.Error):
            for record in reader:
                end = first + reader.line_num
                # Asking `_is_irregular` about every record would be slow, so its cases are hinted at first.
                if (
                    len(record) != self._width
                    or record == blank
                    or spaced_quote in lines[index]
                    or (has_tabs and end > index + 1)
                ):
                    if '"' in lines[index] and self._is_irregular(lines[index:end], record):
                        break
                    record = record or blank
                    self._widen(len(record))
                numbers.append(first_line + index)
                widths.append(len(record))
                cells += record
                index = end
        return index

    def _is_irregular(self, lines: Sequence[str], record: list[str]) -> bool:
        """Return whether standard parsing may have misread the quotes in a record's lines."""
        return (
            record == [""] or self._are_whole_rows(lines) or _has_space_before_quote(lines[0], self.delimiter)
        )

    def _parse_irregular_record(
        self, lines: Sequence[str], index: int, first_line: int, is_last: bool
    ) -> tuple[list[str], int] | None:
        """Return the cells and line count of the record at `lines[index]`, or None if it is still open."""
        if '"' not in lines[index]:
            return self._split_unquoted(lines[index]), 1
        end = index + 1 if index < self._broken_until else len(lines)
        quoted, n_lines = _parse_quoted_record(lines, index, end, self.delimiter)
        if quoted is _STILL_OPEN and end == len(lines) and not is_last and self._may_close(lines, index):
            return None
        if quoted and not self._are_whole_rows(lines[index : index + n_lines]):
            return self._marked_if_empty(quoted), n_lines
        self._check_stray_quote(lines[index], cells := self._split_unquoted(lines[index]), first_line + index)
        self._broken_until = max(self._broken_until, index + n_lines - 1)
        return cells, 1

    def _may_close(self, lines: Sequence[str], index: int) -> bool:
        """Return whether to wait for an open quote. A pipe may never end, so enough whole rows settle it."""
        if not self.recovery or self._width == 1:
            return True
        held = [line for line in lines[index + 1 :] if not line.isspace()]
        n_whole = sum(len(self._split_unquoted(line)) == self._width for line in held)
        return n_whole < max(_ROWS_TO_TELL_A_STRAY_QUOTE, 0.9 * len(held))

    def _split_unquoted(self, line: str) -> list[str]:
        return line.split() if self.delimiter == SPACES else line.rstrip("\r\n").split(self.delimiter)

    def _are_whole_rows(self, lines: Sequence[str]) -> bool:
        """Return whether these are whole rows between two stray quotes. Many TSV files use no quoting."""
        if self.delimiter != "\t" or len(lines) == 1 or self._width == 1:
            return False
        return all(line.count("\t") + 1 == self._width for line in lines if line.strip())

    def _marked_if_empty(self, cells: list[str]) -> list[str]:
        """Mark a lone `""`, which is an empty cell of a one-column table and not a blank line."""
        return [TypedCell.of("", "")] if cells == [""] and self._width == 1 else cells

    def _check_stray_quote(self, line: str, cells: Sequence[str], number: int) -> None:
        """Reject a line with an unclosed quote, unless it has the right number of cells as it is."""
        if len(cells) != self._width or (self.delimiter == NO_DELIMITER and ',"' in line):
            error = LithierError(
                f"{self.source}, line {number}: a double quote opens a cell and does not close it. "
                'Put the whole cell in quotes, and write "" for each quote inside it.'
            )
            reject(number, error, self.recovery)


def _parse_quoted_record(
    lines: Sequence[str], start: int, end: int, delimiter: str
) -> tuple[list[str] | None, int]:
    """Return the cells of the record at `lines[start]`, and its number of lines.

    The cells are None if the quoting is broken, and `_STILL_OPEN` if a quote is still open at `end`.
    """

    def following() -> Iterator[str]:
        is_aligned = delimiter == SPACES and not lines[start].startswith('"')  # with tabs too, perhaps
        yield lines[start].strip().replace("\t", " ") + "\n" if is_aligned else lines[start]
        yield from (lines[index] for index in range(start + 1, end))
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
    """Return whether a cell opens with spaces and then a quote, as in `a, "b"`."""
    if f'{delimiter} "' not in line:
        return False
    mark = re.escape(delimiter)
    return bool(re.match(rf'(?:(?:"(?:[^"]|"")*+"|(?!")[^{mark}]*+){mark})+? +"', line))
