"""Split delimited text into records, strictly by its dialect. Python's `csv` module is the only parser."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

from lithier import escape
from lithier.errors import LithierError
from lithier.formats.table import Row, RowBlock
from lithier.formats.text_file import Chunk

NO_DELIMITER = "\x1f"  # for a table of one column
SPACES = " \t"  # any run of spaces and tabs, which may also pad the line
MAX_CELL_LENGTH = 50_000_000
_BACKSLASH = re.compile(r'\\(["\\]?)')


class Dialect(NamedTuple):
    """How cells are written."""

    delimiter: str  # one character, and then a space if spaces follow it; or `SPACES`
    quoting: str = "double"  # how a quoted cell holds a quote, or `none` if a quote is like any character
    trusts_quotes: bool = False  # whether a quoted cell stands even if its lines look like rows

    def reader(self, lines: Iterable[str]) -> Any:
        """Return a strict `csv.reader` of these lines."""
        csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL_LENGTH))
        if self.delimiter == SPACES:
            lines = (line.strip().replace("\t", " ") + "\n" for line in lines)
        if self.quoting == "backslash":  # R leaves any other backslash as it is, and `csv` would drop it
            lines = (_BACKSLASH.sub(lambda match: "\\" + (match[1] or "\\"), line) for line in lines)
        quoting: Any = csv.QUOTE_NONE if self.quoting == "none" else csv.QUOTE_MINIMAL
        escape_character = "\\" if self.quoting == "backslash" else None
        return csv.reader(
            lines,
            delimiter=self.delimiter[0],
            skipinitialspace=" " in self.delimiter,
            quoting=quoting,
            escapechar=escape_character,
            strict=True,
        )


class _Records(NamedTuple):
    """Records with all their cells in one list, since the garbage collector is slow with a list per row."""

    lines: list[int]  # on which each starts
    widths: list[int]  # 0 for a run of blank lines
    cells: list[str]
    end: int  # the line after the last

    def as_rows(self) -> RowBlock | list[Row]:
        """Return the records by column if all have one width, and else one by one."""
        if len(set(self.widths)) == 1 and self.widths[0]:
            width = self.widths[0]
            return RowBlock(self.lines, [self.cells[column::width] for column in range(width)])
        rows = []
        spans = pairwise([*self.lines, self.end])
        for (line, next_line), width, end in zip(spans, self.widths, accumulate(self.widths), strict=True):
            if width:
                rows.append(Row(line, self.cells[end - width : end]))
            else:
                rows.append(Row(line, [], repeats=next_line - line))
        return rows


def read_grid(chunks: Iterator[Chunk], dialect: Dialect, source: str) -> Iterator[RowBlock | list[Row]]:
    """Yield the whole records of each chunk. One with an open quote waits for the chunk that closes it."""
    for chunk in chunks:
        lines = chunk.lines()
        first_line = chunk.first_line
        may_have_guard = bool(escape.MAY_HAVE_GUARD.search(chunk.text))
        while lines:
            records = _whole_records(lines, first_line, dialect)
            if dialect.delimiter[0] in "\t|" and not dialect.trusts_quotes:
                _refuse_swallowed_rows(records, lines, dialect.delimiter[0], source)
            if may_have_guard:
                records.cells[:] = map(escape.unguarded, records.cells)
            yield records.as_rows()
            lines = lines[records.end - first_line :]
            first_line = records.end
            if lines:
                lines = _with_record_closed(lines, chunks, dialect, f"{source}, line {first_line}")
                may_have_guard = True


def _whole_records(lines: Sequence[str], first_line: int, dialect: Dialect) -> _Records:
    """Return the records up to one that is malformed or unfinished."""
    starts: list[int] = []
    widths: list[int] = []
    cells: list[str] = []
    reader = dialect.reader(lines)
    line = first_line
    with suppress(csv.Error):
        for record in reader:
            if record or not widths or widths[-1]:
                starts.append(line)
                widths.append(len(record))
                cells += record
            line = first_line + reader.line_num
    return _Records(lines=starts, widths=widths, cells=cells, end=line)


def _with_record_closed(lines: list[str], later: Iterator[Chunk], dialect: Dialect, place: str) -> list[str]:
    """Return the lines with those of the later chunks that their first record needs, or raise its error."""
    all_lines = list(lines)

    def reading_on() -> Iterator[str]:
        yield from lines
        for chunk in later:
            more = chunk.lines()
            all_lines.extend(more)
            yield from more

    try:
        next(dialect.reader(reading_on()))
    except csv.Error as error:
        if "field limit" in str(error):
            problem = f"a cell is past the limit of {MAX_CELL_LENGTH:,} characters, or its quote never closes"
        else:
            problem = "a double quote opens a cell, and none stands at its end"
        remedy = "If the file's quotes are all part of its texts, give --quoting none."
        if '\\"' in lines[0] and dialect.quoting != "backslash":
            remedy = 'If the file writes \\" for a quote, give --quoting backslash.'
        raise LithierError(
            f'{place}: {problem}. Put the whole cell in quotes, and write "" for each quote in it. {remedy}'
        ) from error
    return all_lines


def _refuse_swallowed_rows(records: _Records, lines: Sequence[str], delimiter: str, source: str) -> None:
    """Raise an error if a record may be whole rows between two stray quotes, as many TSV files have."""
    if not records.lines or records.end - records.lines[0] == len(records.lines):
        return
    first_line = records.lines[0]
    for (start, end), width in zip(pairwise([*records.lines, records.end]), records.widths, strict=True):
        own = [line for line in lines[start - first_line : end - first_line] if line.strip()]
        if len(own) < 2:
            continue
        # Stray quotes in different columns give the record fewer cells than its first line has.
        first_width = own[0].rstrip().count(delimiter) + 1
        if _look_like_rows(own, delimiter, max(2, width, first_width)):
            raise LithierError(
                f"{source}, line {start}: a quote opens a cell that ends on line {end - 1}, and each line "
                "looks like a row. If they are rows, give --quoting none; if not, --quoting double."
            )


def _look_like_rows(lines: Sequence[str], delimiter: str, width: int) -> bool:
    """Return whether each line has so many cells, or only empty ones more, and they are not just indented."""
    rows = [line.split(delimiter) for line in lines]
    is_indented = not any(cells[0] for cells in rows[1:])
    if is_indented:
        return False
    return all(len(cells) >= width and not "".join(cells[width:]).strip() for cells in rows)
