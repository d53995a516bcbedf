"""Read Excel workbooks."""

import io
import re
import warnings
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime, time, timedelta
from itertools import islice
from typing import Any

from openpyxl import load_workbook
from openpyxl.utils import column_index_from_string
from openpyxl.utils.datetime import to_excel

from lithier.errors import LithierError, quoted_list, warn
from lithier.formats.grid import table_from_grid
from lithier.formats.source import Source, read_bytes, too_large, unpacked_size_limit
from lithier.formats.table import Row, Table, TypedCell, cell_of, fold, in_blocks

MAX_ROWS = 1_048_576  # Excel's own limit
_ROWS_FOR_HEADER = 200
_MAX_CELLS = 50_000_000
_MERGED = re.compile(rb"""mergeCell\s+ref=["']([A-Z]{1,3})(\d{1,7}):[A-Z]{1,3}(\d{1,7})["']""")
_PADDED = re.compile(r"[#,]*(0+)(?:\.(0+))?(?:_.)?(?:;.*)?")  # a format such as 00.00, or 0.00_);(0.00)
_ESCAPE = re.compile(
    r"_x(00[01][0-9A-Fa-f]|005[Ff]|[Ff]{3}[EeFf])_"
)  # of a control character or an underscore


def read_workbook(source: Source) -> Table:
    """Read the sheet that the user named, or else the first that contains a table."""
    content = read_bytes(source)
    with _reporting_damage(source.name):
        parts = zipfile.ZipFile(io.BytesIO(content)).infolist()
        if sum(part.file_size for part in parts) > unpacked_size_limit(len(content)):
            raise too_large(source.name)
        with warnings.catch_warnings(action="ignore"):  # about styles and extensions, which are not read
            book = load_workbook(io.BytesIO(content), read_only=True, data_only=True)
    sheet = _data_sheet(book, source) if source.sheet is None else _named_sheet(book, source)
    return table_from_grid(
        in_blocks(_fill_merged_cells(_read_rows(sheet, source.name), sheet, source.name)), source
    )


@contextmanager
def _reporting_damage(source: str) -> Iterator[None]:
    try:
        yield
    except (LithierError, MemoryError):
        raise
    except Exception as error:  # openpyxl lets through whatever a damaged part happens to cause
        raise LithierError(f"{source} is damaged, or not an xlsx workbook ({str(error)[:200]}).") from error


def _named_sheet(book: Any, source: Source) -> Any:
    sheets = {fold(sheet.title): sheet for sheet in book.worksheets}
    wanted = fold(source.sheet or "")
    if wanted not in sheets:
        is_chart = wanted in map(fold, book.sheetnames)
        problem = (
            f"has only a chart on the sheet {source.sheet!r}"
            if is_chart
            else f"has no sheet {source.sheet!r}"
        )
        titles = quoted_list(sheet.title for sheet in book.worksheets)
        raise LithierError(f"{source.name} {problem}. Its sheets of cells are {titles or 'none'}.")
    return sheets[wanted]


def _data_sheet(book: Any, source: Source) -> Any:
    """Return the first sheet that contains a table, skipping covers and notes.

    Raise an error if another sheet has the same columns, since its rows would be lost.
    """
    sheets = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"] or book.worksheets
    if not sheets:
        raise LithierError(f"{source.name} has no sheet of cells.")
    if len(sheets) == 1:
        return sheets[0]
    openings = {sheet: list(islice(_read_rows(sheet, source.name), _ROWS_FOR_HEADER)) for sheet in sheets}
    sizes = {sheet: sum(len(row.filled()) for row in rows[:50]) for sheet, rows in openings.items()}
    chosen, *others = [sheet for sheet in sheets if sizes[sheet] >= max(sizes.values()) / 3]
    names = {sheet: _column_names(rows, source) for sheet, rows in openings.items()}
    alike = [sheet.title for sheet in sheets if names[sheet] and names[sheet] == names[chosen]]
    if len(alike) > 1:
        raise LithierError(
            f"{source.name}: the sheets {quoted_list(alike)} have the same columns, and only one is read. "
            f"Choose it with {source.sheet_flag}, or put all the rows on one sheet."
        )
    if others:
        titles = quoted_list(sheet.title for sheet in others)
        choice = f"reading the sheet {chosen.title!r}, not {titles}"
        warn(f"{source.name}: {choice}. Choose with {source.sheet_flag}.")
    return chosen


def _column_names(opening: list[Row], source: Source) -> set[str]:
    """Return the names in the table that starts with these rows, or none if it has no row of data."""
    with suppress(LithierError), warnings.catch_warnings(action="ignore"):  # the sheet may never be read
        table = table_from_grid(iter([opening]), source._replace(dialogue=None))
        if any(table.blocks):
            return {fold(name) for name in table.columns}
    return set()


def _read_rows(sheet: Any, source: str) -> Iterator[Row]:
    """Yield the sheet's rows, without the trailing empty ones that formatting leaves."""
    sheet.reset_dimensions()  # some programs record a wrong size
    n_cells, last_filled = 0, 0
    with _reporting_damage(source):
        for number, cells in enumerate(sheet.iter_rows(), 1):
            n_cells += len(cells)
            if number > MAX_ROWS or n_cells > _MAX_CELLS:
                raise LithierError(
                    f"{source}, line {number}: the sheet is past the limit of {MAX_ROWS:,} rows "
                    f"or {_MAX_CELLS:,} cells. Save its table as CSV."
                )
            texts = ["" if cell.value is None else _cell_text(cell) for cell in cells]
            while texts and not texts[-1]:
                texts.pop()
            if texts:
                yield from (Row(empty, []) for empty in range(last_filled + 1, number))
                yield Row(number, texts)
                last_filled = number


def _fill_merged_cells(rows: Iterator[Row], sheet: Any, source: str) -> Iterator[Row]:
    """Yield the rows, copying a vertically merged cell into each non-empty row that it spans."""
    starts = defaultdict(list)
    # Merged cells are listed after the rows, and openpyxl reads them only with the whole sheet in memory.
    with _reporting_damage(source), sheet._get_source() as xml:
        for column, first, last in _MERGED.findall(xml.read()):
            starts[int(first)].append((column_index_from_string(column.decode()) - 1, int(last)))
    reaching: dict[int, tuple[int, str]] = {}  # by column: the last row of the range, and its cell
    for row in rows:
        reaching = {position: merged for position, merged in reaching.items() if merged[0] >= row.line}
        for position, (_, cell) in reaching.items() if row.cells else ():
            row.cells.extend([""] * (position + 1 - len(row.cells)))
            row.cells[position] = row.cells[position] or cell
        for position, last_row in starts.get(row.line, ()):
            if position < len(row.cells):
                reaching[position] = last_row, row.cells[position]
        yield row


def _cell_text(cell: Any) -> str:
    value = cell.value
    if cell.data_type == "e":  # such as #N/A, where a formula found no value
        return ""
    if isinstance(value, str):
        return _ESCAPE.sub(lambda match: chr(int(match[1], 16)), value)
    if isinstance(value, bool):
        return TypedCell.of(str(value).upper(), value)
    if isinstance(value, int | float):
        return TypedCell.of(_format_as_shown(value, cell.number_format or ""), value)
    if isinstance(value, datetime) and value.year == 1900 and not re.search("(?i)[dy]", cell.number_format):
        value = timedelta(to_excel(value))  # a duration of a day or more, in a format for times of day
    if isinstance(value, datetime) and value.time() == time():
        return TypedCell.of(value.date().isoformat(), value)
    return TypedCell.of(str(value), value)


def _format_as_shown(number: float, number_format: str) -> str:
    """Format a number with the zeros that Excel shows, since codes such as 001 are often stored as numbers.

    Digits that the format hides are kept.
    """
    if padded := _PADDED.fullmatch(number_format):
        n_whole, n_decimals = len(padded[1]), len(padded[2] or "")
        shown = f"{abs(number):0{n_whole + bool(n_decimals) + n_decimals}.{n_decimals}f}"
        if float(shown) == float(f"{abs(number):.15g}"):  # Excel keeps 15 digits
            return f"-{shown}" if number < 0 else shown
    return str(cell_of(number))
