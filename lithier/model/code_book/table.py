"""Read the cells of a code book, below its header."""

import re
import warnings
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from itertools import islice

from lithier.errors import LithierError, warn
from lithier.formats.reader import open_table
from lithier.formats.source import Source
from lithier.formats.table import Row, Table, clean, fold
from lithier.model.code_book.layout import NO_HEADER, one_line
from lithier.model.code_book.names import NUMBER_BEFORE_PATH, SECTION, kind_of

_OPENING_ROWS = 40
_NAMED_KINDS = ("code", "parent", "title", "description")
_MAX_WORDS_IN_NAME = 5
# Narrower than `is_code`, which names such as NAICS22 and ID pass.
_DATA = re.compile(r"[A-Z]{0,2}\d[\dA-Z.\-\u2013/ ]*|[A-Z]|\d+ - .+|.+ > .+|https?://\S+")


@dataclass(frozen=True)
class BookTable:
    """The cleaned cells of each column of a book."""

    file: Table
    cells: dict[str, list[str]]
    lines: Sequence[int]
    header_row: int | None  # None where the format has no such row, or its reader found it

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

    def without(self, words: Collection[str]) -> "BookTable":
        """Return the table with an empty cell for each of these words."""
        if not words:
            return self
        cells = {
            name: ["" if cell in words else cell for cell in column] for name, column in self.cells.items()
        }
        return replace(self, cells=cells)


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
        block = file.read(range(len(file.columns)))
    if not block:
        raise LithierError(f"{file.source} has no codes.")
    cells = {
        name: [clean(cell) for cell in column]
        for name, column in zip(file.columns, block.columns, strict=True)
    }
    return BookTable(file, cells, block.lines, header_row)


def _is_list_of_paths(source: Source) -> bool:
    """Return whether a text file has a path on each line, so that a comma in it separates nothing."""
    if source.format or source.path.suffix.lower() != ".txt":
        return False
    lines = _opening(source._replace(format="lines"))
    texts = [row.cells[0] for row in lines]
    if not any(" > " in text for text in texts) or any("\t" in text for text in texts):
        return False
    if texts[0].startswith("# "):
        return True
    first = NUMBER_BEFORE_PATH.sub("", texts[0])
    is_path = " > " in first or first != texts[0] or any(f"{first} > " in text for text in texts)
    return is_path and not re.search(r"[,;|]\S", first)


def _opening(source: Source) -> list[Row]:
    """Return the first rows that are not blank, with only their filled cells. A pipe cannot spare them."""
    if not source.is_regular_file:
        return []
    # The file is read again, and any warning is given then.
    with warnings.catch_warnings(action="ignore"), open_table(source._replace(header=False)) as file:
        if file.has_names and source.format != "lines":
            return []
        rows = (Row(row.line, [clean(cell) for cell in row.cells if clean(cell)]) for row in file.rows)
        return list(islice((row for row in rows if row.cells), _OPENING_ROWS))


def find_header_row(source: Source) -> int | None:
    """Return the line of the fullest row above the first code, or None if the rows do not tell.

    A book's header is unlike that of other tables: it may span several rows, and leave columns unnamed.
    """
    rows = _opening(source)
    if source.format == "lines" or not rows:
        return None
    named = _first_named(rows)
    start = named or 0
    below = range(0 if named is None else named + 1, len(rows))
    first_data = next((index for index in below if _has_data(rows[index])), None)
    if first_data is None:
        return None if named is None else rows[named].line
    if first_data == 0 and source.header:
        return rows[0].line
    if first_data == 0:
        code = next(cell for cell in rows[0].cells if _DATA.fullmatch(cell) or SECTION.fullmatch(cell))
        warn(
            f"{source.name}: {code[:60]!r} looks like a code and not a name, so the columns are named by "
            f"number. If it is a name, give --taxonomy-header-row {rows[0].line}."
        )
        return NO_HEADER

    def rank(index: int) -> tuple[int, bool, bool]:
        follows_gap = index > 0 and rows[index].line > rows[index - 1].line + 1
        return len(rows[index].cells), index == named, follows_gap

    return rows[max(range(start, first_data), key=rank)].line


def _first_named(rows: Sequence[Row]) -> int | None:
    """Return the index of the first row that has a usual name of a column, if there is one."""
    width = max(len(row.cells) for row in rows)
    is_below_data = False
    for index, row in enumerate(rows):
        names = [cell for cell in row.cells if len(cell.split()) <= _MAX_WORDS_IN_NAME]
        is_named = any(kind_of(name) in _NAMED_KINDS for name in names)
        is_heading = (len(row.cells) == 1 and width > 1) or row.cells[0].endswith(":")
        has_data = _has_data(row)  # as a header has, if it names a column for a year
        if is_named and not is_heading and not (has_data and is_below_data):
            return index
        is_below_data = is_below_data or has_data
    return None


def _has_data(row: Row) -> bool:
    return any(_DATA.fullmatch(cell) for cell in row.cells) or _starts_section(row)


def _starts_section(row: Row) -> bool:
    """Return whether a row is such as "SECTION A, Farming", and not a header such as "Level 1, Level 2"."""
    sections = [cell for cell in row.cells if SECTION.fullmatch(cell)]
    return len(sections) == 1 and not kind_of(sections[0])
