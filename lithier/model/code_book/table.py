"""Read the cells of a code book, below its header."""

import re
import warnings
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import NamedTuple

from lithier.errors import LithierError, warn
from lithier.formats.reader import open_table
from lithier.formats.source import Source
from lithier.formats.table import Row, Table, clean, fold
from lithier.model.code_book.layout import NO_HEADER, ROLES, one_line
from lithier.model.code_book.names import SECTION, is_code, kind_of

_OPENING_ROWS = 40
# Narrower than `is_code`, which names such as NAICS22 and ID pass.
_DATA = re.compile(r"[A-Z]{0,2}\d[\dA-Z.\-\u2013/ ]*|[A-Z]|\d+ - .+|.+ > .+|https?://\S+")


@dataclass(frozen=True)
class BookTable:
    """The cleaned cells of each column of a book."""

    file: Table
    cells: dict[str, list[str]]
    lines: Sequence[int]
    header_row: int | None  # None where the format has no such row, or its reader found it

    @staticmethod
    def of(file: Table, header_row: int | None = None) -> "BookTable":
        """Read all rows of a table."""
        block = file.read(range(len(file.columns)))
        if not block:
            raise LithierError(f"{file.source} has no codes.")
        cells = {}
        for name, column in zip(file.columns, block.columns, strict=True):
            cells[name] = [clean(cell) for cell in column]
        return BookTable(file, cells, block.lines, header_row)

    @property
    def source(self) -> str:
        """The file's name, for messages."""
        return self.file.source

    def place(self, row: int) -> str:
        """Return a row's file and line, for messages."""
        return f"{self.source}, line {self.lines[row]}"

    def find(self, name: str) -> str:
        """Return the column that the user named. A line break in a name may be given as a space."""
        if name not in self.cells:
            for column in self.cells:
                if fold(one_line(column)) == fold(one_line(name)):
                    return column
        return self.file.columns[self.file.find(name)]

    def without(self, words: Collection[str], levels: Sequence[str]) -> "BookTable":
        """Return the table with an empty cell for each of these words, unless it is its row's own code."""
        if not words:
            return self
        cells = {}
        for name, column in self.cells.items():
            cells[name] = ["" if cell in words else cell for cell in column]
        for row in range(len(self.lines)):
            has_other_code = any(is_code(cells[name][row]) for name in levels)
            if has_other_code or not any(column[row] for column in cells.values()):
                continue
            filled = [name for name in levels if self.cells[name][row]]
            for name in filled:
                # A word such as <blank> in each of the levels is a code of none.
                if len(filled) == 1 or is_code(self.cells[name][row]):
                    cells[name][row] = self.cells[name][row]
        return replace(self, cells=cells)


class _Line(NamedTuple):
    """The filled cells of a row near the top of a book, and the positions of their columns."""

    line: int
    cells: list[str]
    columns: set[int]


def read_table(source: Source, header_row: int | None) -> BookTable:
    """Read all rows below the header. Its row is the one declared here or in the source, or else is found."""
    source = source._replace(whole=True, keep_empty=False, keep_unnamed=True)
    if not header_row and _is_list_of_paths(source):
        source = source._replace(format="lines")
    if header_row is None and source.header is False:
        header_row = NO_HEADER
    if header_row is None:
        header_row = source.header_row or find_header_row(source)
    if header_row == NO_HEADER:
        source = source._replace(header=False)
    elif header_row:
        source = source._replace(header=True, header_row=header_row)
    with open_table(source) as file:
        return BookTable.of(file, header_row)


def _is_list_of_paths(source: Source) -> bool:
    """Return whether a text file has a path on each line, so that a comma in it separates nothing."""
    if source.format or source.path.suffix.lower() != ".txt":
        return False
    texts = [row.cells[0] for row in _opening(source._replace(format="lines"))]
    has_delimiter = any(re.search(r"\t|[,;|]\S", text) for text in texts if not text.startswith("# "))
    return not has_delimiter and any(" > " in text for text in texts)


def _opening(source: Source) -> list[_Line]:
    """Return the first rows that are not blank, with only their filled cells. A pipe cannot spare them."""
    if not source.is_regular_file:
        return []
    # The file is read again, and any warning is given then.
    with warnings.catch_warnings(action="ignore"), open_table(source._replace(header=False)) as file:
        if file.has_names and source.format != "lines":
            return []
        rows = (_filled_cells(row) for row in file.rows)
        try:
            return list(islice((row for row in rows if row.cells), _OPENING_ROWS))
        except LithierError:
            return []  # a preamble may be narrower than the table, and any other fault is met again


def _filled_cells(row: Row) -> _Line:
    filled = {column: clean(cell) for column, cell in enumerate(row.cells) if clean(cell)}
    return _Line(row.line, list(filled.values()), set(filled))


def find_header_row(source: Source) -> int | None:
    """Return the line of the fullest row above the first code. None leaves it to the reader of any table.

    That reader expects the header to span columns that are well filled, and those of levels are not.
    """
    rows = _opening(source)
    if source.format == "lines" or not rows:
        return None
    # A version or a year may look like a code, in the header or above it.
    named = _row_with_roles(rows)
    below = rows[rows.index(named) :] if named else rows
    first_code = next((index for index, row in enumerate(below) if row != named and _code_in(row)), None)
    if first_code == 0:
        return _header_that_looks_like_codes(source, rows[0])
    header = named
    if first_code:
        header = max(below[:first_code], key=lambda row: len(row.cells))
    if header is None:
        return None
    above = rows[: rows.index(header)]
    if above and _continues(above[-1], header):
        return None
    dropped = [row for row in above if len(row.cells) > 1]
    if dropped:
        warn(
            f"{source.name}: the header is taken from line {header.line}, so {len(dropped)} row(s) of "
            f"several cells above it are left out, from line {dropped[0].line}. If the header is another "
            "line, give it as --taxonomy-header-row N."
        )
    return header.line


def _row_with_roles(rows: Sequence[_Line]) -> _Line | None:
    """Return the first row that names a role. Beside a code, one such word is a title, as in `03,Parent`."""
    is_first_wide_row = True
    for row in rows:
        n_roles = len({fold(cell) for cell in row.cells}.intersection(ROLES))
        code = _code_in(row)
        may_be_names = not code or (is_first_wide_row and code != row.cells[0])
        if n_roles > 1 or (n_roles and may_be_names):
            return row
        if len(row.cells) > 1:
            is_first_wide_row = False
    return None


def _continues(above: _Line, row: _Line) -> bool:
    """Return whether a row may be one more of a table that began above it, whose codes are words."""
    names = [cell for cell in row.cells if kind_of(cell)]
    if len(names) > 1 or any(kind_of(name) == "code" for name in names):
        return False
    # The second row of a header fills the gaps of the first. A row of data adds only notes at its end.
    within = {column for column in row.columns if column <= max(above.columns)}
    return above.line + 1 == row.line and len(above.cells) > 1 and within == above.columns


def _header_that_looks_like_codes(source: Source, first: _Line) -> int:
    if source.header:
        return first.line
    warn(
        f"{source.name}: {_code_in(first)[:60]!r} looks like a code and not a name, so the columns are "
        "named by number. If the book has a header, give its line as --taxonomy-header-row N."
    )
    return NO_HEADER


def _code_in(row: _Line) -> str:
    """Return a cell that is plainly a code: SECTION A is one, and Level 1 is a name."""
    for cell in row.cells:
        if _DATA.fullmatch(cell) or (SECTION.fullmatch(cell) and not kind_of(cell)):
            return cell
    return ""
