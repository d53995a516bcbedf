"""Excel workbooks."""

import io
import re
import warnings
from collections.abc import Iterator
from datetime import datetime, time
from itertools import islice
from typing import Any

from openpyxl import load_workbook

from lithier.errors import LithierError, some, warn
from lithier.formats.header import table_in
from lithier.formats.table import Row, Table, Typed


def read_workbook(content: bytes, source: str, sheet: str | None) -> Table:
    try:
        with warnings.catch_warnings(action="ignore"):  # of styles and extensions, which are not read
            book = load_workbook(io.BytesIO(content), read_only=True, data_only=True)
    except (KeyError, OSError, SyntaxError) as error:
        raise LithierError(f"{source} is damaged, or not an xlsx workbook ({error}).") from error
    if sheet is not None and sheet not in book.sheetnames:
        raise LithierError(f"{source} has no sheet {sheet!r}. Its sheets are {some(book.sheetnames)}.")
    return table_in(_rows(book[sheet] if sheet else _data_sheet(book, source)), source)


def _data_sheet(book: Any, source: str) -> Any:
    """The first sheet that holds a table, passing over covers and notes."""
    sheets = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"] or book.worksheets
    sizes = [sum(sum(map(bool, row.cells)) for row in islice(_rows(sheet), 50)) for sheet in sheets]
    tables = [sheet for sheet, size in zip(sheets, sizes, strict=True) if size >= max(sizes) / 3]
    if len(tables) > 1:
        others = some(sheet.title for sheet in tables[1:])
        warn(f"{source}: reading the sheet {tables[0].title!r}, not {others}. Choose with --sheet.")
    return tables[0]


def _rows(sheet: Any) -> Iterator[Row]:
    sheet.reset_dimensions()  # some programs record a wrong size
    width = 0
    for number, cells in enumerate(sheet.iter_rows(), 1):
        width = max(width, len(cells))
        yield Row(number, [_text(cell) for cell in cells] + [""] * (width - len(cells)))


def _text(cell: Any) -> str:
    value = cell.value
    if value is None or isinstance(value, str):
        return value or ""
    if isinstance(value, bool):
        return Typed.of(str(value).upper(), value)
    if isinstance(value, datetime) and value.time() == time():
        return Typed.of(value.date().isoformat(), value)
    if isinstance(value, int | float) and float(value).is_integer():
        # Codes such as 001 are often numbers in the format 000.
        digits = len(cell.number_format) if re.fullmatch("0+", cell.number_format or "") else 1
        return Typed.of(f"{int(value):0{digits}d}", value)
    return Typed.of(str(value), value)
