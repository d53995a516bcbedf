"""A sheet of any kind of workbook: its limits, and its rows as blocks of cells."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any, NamedTuple, Protocol

from lithier.errors import LithierError
from lithier.formats.grid import Rows
from lithier.formats.table import ROWS_PER_BLOCK, Columns, Row, RowBlock
from lithier.formats.workbooks.number_formats import cells_of

MAX_ROWS = 1_048_576  # Excel's own limits
MAX_COLUMNS = 16_384
CODES_SHEET = "lithier codes"  # the name is the mark of the list that `predict` adds, which is no data
_MAX_CELLS = 50_000_000
_CELLS_OF_A_SMALL_SHEET = 2_000_000
_MAX_CELLS_PER_FILLED = 1000
_MAX_EMPTY_ROWS = 50_000
_CELLS_PER_BLOCK = 500_000


class Tab(NamedTuple):
    """What a workbook lists of a sheet."""

    name: str
    is_visible: bool
    has_cells: bool = True  # or else it is a chart


class Merged(NamedTuple):
    """A cell that is merged over rows. Rows and columns count from 0, as everywhere in a `Sheet`."""

    column: int
    first_row: int
    last_row: int


class Sheet(NamedTuple):
    """The values of a sheet."""

    rows: Iterator[list[Any]]  # from the first, each as long as the others, with "" for an empty cell
    first_column: int  # where each of them starts
    merged: Sequence[Merged]
    corrections: Mapping[int, Mapping[int, Any]]  # by column and row: the values that `rows` misstates


class Book(Protocol):
    """An open workbook."""

    tabs: list[Tab]

    def sheet(self, name: str) -> Sheet:
        """Return the sheet, to be read from its start."""


@dataclass
class Extent:
    """The rectangle from A1 that holds a sheet's filled cells. A reader takes memory for all of it."""

    n_filled: int = 0
    lowest: tuple[int, int] = (0, 0)  # a row and a column
    rightmost: tuple[int, int] = (0, 0)

    def add(self, row: int, column: int, n_cells: int = 1) -> None:
        """Count filled cells, of which this is the last."""
        self.n_filled += n_cells
        if row >= self.lowest[0]:
            self.lowest = (row, column)
        if column > self.rightmost[1]:
            self.rightmost = (row, column)

    @property
    def n_cells(self) -> int:
        """The number of cells, filled or not."""
        return (self.lowest[0] + 1) * (self.rightmost[1] + 1)

    @property
    def is_readable(self) -> bool:
        """Whether it is within the limits, and not nearly all empty."""
        allowed = max(_CELLS_OF_A_SMALL_SHEET, _MAX_CELLS_PER_FILLED * self.n_filled)
        return self.lowest[0] < MAX_ROWS and self.n_cells <= min(allowed, _MAX_CELLS)

    def check(self, place: str) -> None:
        """Raise an error that names the furthest cells, unless it is readable."""
        if self.is_readable:
            return
        furthest = dict.fromkeys([cell_name(*self.lowest), cell_name(*self.rightmost)])
        problem = f"only {self.n_filled:,} of its {self.n_cells:,} cells are filled"
        if self.lowest[0] >= MAX_ROWS or self.n_cells > _MAX_CELLS:
            problem = f"that is past the limit of {MAX_ROWS:,} rows or {_MAX_CELLS:,} cells"
        raise LithierError(
            f"{place} reaches to {' and '.join(furthest)}, and {problem}. "
            "Delete any stray cell there, or save the table as CSV."
        )


def place_of(source: str, sheet: str) -> str:
    """Return the words with which a message about a sheet starts."""
    return f"{source}: the sheet {sheet!r}"


def password_error(source: str) -> LithierError:
    """Return the error for an encrypted workbook."""
    return LithierError(f"{source} is protected by a password. Save a copy without one.")


def cell_name(row: int, column: int) -> str:
    """Return the name by which a spreadsheet knows a cell.

    >>> cell_name(0, 0), cell_name(1_048_575, 16_383)
    ('A1', 'XFD1048576')
    """
    letters = ""
    while column >= 0:
        letters = chr(ord("A") + column % 26) + letters
        column = column // 26 - 1
    return f"{letters}{row + 1}"


def grid_of(sheet: Sheet, place: str) -> Iterator[Rows]:
    """Yield the sheet's rows in blocks, without the empty ones at its end."""
    rows = _with_merged_cells(sheet) if sheet.merged else sheet.rows
    n_read = 0
    n_given = 0
    for first in rows:
        width = sheet.first_column + len(first)
        batch = [first, *islice(rows, min(ROWS_PER_BLOCK - 1, _CELLS_PER_BLOCK // width))]
        if filled := _filled_span(batch):
            start = n_read + filled.start
            if n_given and start - n_given > _MAX_EMPTY_ROWS:
                raise _stray_row_error(sheet, batch[filled.start], start, start - n_given, place)
            if start > n_given:
                yield [Row(n_given + 1, [], repeats=start - n_given)]
            yield _block(sheet, batch[filled.start : filled.stop], start)
            n_given = n_read + filled.stop
        n_read += len(batch)


def _is_filled(row: list[Any]) -> bool:
    return row.count("") < len(row)


def _filled_span(rows: list[list[Any]]) -> range:
    """Return the indices from the first row that has a value to the last."""
    indices = range(len(rows))
    first = next((index for index in indices if _is_filled(rows[index])), None)
    if first is None:
        return range(0)
    last = next(index for index in reversed(indices) if _is_filled(rows[index]))
    return range(first, last + 1)


def _stray_row_error(sheet: Sheet, values: list[Any], row: int, n_empty: int, place: str) -> LithierError:
    column = next(column for column, value in enumerate(values, sheet.first_column) if value != "")
    return LithierError(
        f"{place} has a cell at {cell_name(row, column)}, below {n_empty:,} empty rows. "
        "Delete that cell, or those rows."
    )


def _block(sheet: Sheet, rows: list[list[Any]], start: int) -> RowBlock:
    def cells_at(column: int) -> list[str]:
        position = column - sheet.first_column
        if position < 0:
            return [""] * len(rows)
        values = [row[position] for row in rows]
        if corrections := sheet.corrections.get(column):
            values = [corrections.get(row, value) for row, value in enumerate(values, start)]
        return cells_of(values)

    lines = range(start + 1, start + 1 + len(rows))
    return RowBlock(lines, Columns(sheet.first_column + len(rows[0]), cells_at))


def _with_merged_cells(sheet: Sheet) -> Iterator[list[Any]]:
    """Yield the rows, copying a merged cell into each row that it spans, unless that row is empty."""
    starting = defaultdict(list)
    for merged in sheet.merged:
        starting[merged.first_row].append(merged)
    reaching: dict[int, tuple[int, Any]] = {}  # by position: the last row of the range, and its value
    for row, values in enumerate(sheet.rows):
        if reaching and _is_filled(values):
            for position, (last_row, value) in list(reaching.items()):
                if last_row < row:
                    del reaching[position]
                elif values[position] == "":
                    values[position] = value
        for merged in starting.get(row, ()):
            position = merged.column - sheet.first_column
            if 0 <= position < len(values):
                corrections = sheet.corrections.get(merged.column, {})
                reaching[position] = (merged.last_row, corrections.get(row, values[position]))
        yield values
