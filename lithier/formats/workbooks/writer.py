"""Write an .xlsx file that a person can work in, and in which every cell stays what it is."""

import math
import re
import shutil
import traceback
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from datetime import date, datetime, time, timedelta
from itertools import chain, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, Any, NamedTuple

from xlsxwriter import Workbook
from xlsxwriter.exceptions import FileCreateError
from xlsxwriter.worksheet import Worksheet

from lithier.errors import LithierError, warn
from lithier.formats.workbooks.cut import CUT_MARK, MAX_CHARACTERS, cut_to_fit
from lithier.formats.workbooks.sheet import CODES_SHEET, MAX_COLUMNS, MAX_ROWS, cell_name

_TEXT = "@"  # the format in which a code that is typed in keeps its zeros
_GENERAL = "General"
_MAX_CHARACTERS_IN_TEXT_FORMAT = 255  # Excel may show a longer cell of that format as ####
_FIRST_YEAR = 1900
_NUMBER_LIMIT = 10**15  # Excel keeps 15 digits
_PADDED_NUMBER = re.compile(r"0[0-9]+(\.[0-9]+)?|[0-9]+\.[0-9]*0")  # such as 001 or 10.50
_NOT_XML = r"\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff"  # and the carriage return, which XML would drop
_ESCAPED = re.compile(rf"[{_NOT_XML}]|_(?=x[0-9A-Fa-f]{{4}}[_{_NOT_XML}])")
_ROWS_FOR_WIDTHS = 200
_NARROWEST = 8
_WIDEST = 45
_MARGIN = 3
_WIDTH_OF_FILTER_BUTTON = 3
_LINE_HEIGHT = 15  # in points
_MAX_HEIGHT = 405  # Excel allows 409
_HEADER_COLOUR = "#E7E6E6"
_ENTRY_COLOUR = "#FFF9E5"


class Entry(NamedTuple):
    """The column that a person fills in or corrects."""

    column: str
    codes: Mapping[str, str] = {}  # those that may be typed, with their titles
    are_all: bool = False  # whether another code is a mistake, or else may be a new class
    takes_several: bool = False  # whether a cell lists codes, which a sheet cannot check


def check_size(n_rows: int, n_columns: int) -> None:
    """Raise an error if a sheet cannot hold a header and so many rows."""
    remedy = "Write CSV, JSON Lines or Parquet."
    if n_rows >= MAX_ROWS:
        raise LithierError(f"xlsx holds fewer than {MAX_ROWS:,} rows, and there are more. {remedy}")
    if n_columns > MAX_COLUMNS:
        raise LithierError(f"xlsx holds {MAX_COLUMNS:,} columns, and there are {n_columns:,}. {remedy}")


def write_workbook(
    stream: IO[bytes], names: Sequence[str], rows: Iterable[Sequence[Any]], entry: Entry | None = None
) -> None:
    """Write rows of cells, numbers and None under a header. They are collected on disk, not in memory."""
    check_size(0, len(names))
    with _new_workbook(stream) as book:
        table = _TableWriter(book, "Sheet")
        table.write(names, rows, entry)
        if entry and entry.codes:
            _add_codes(book, entry)
            table.check_entries(names.index(entry.column), entry)
    if table.cut_cells:
        warn(
            f"{len(table.cut_cells):,} cell(s), from {table.cut_cells[0]}, were cut to the "
            f"{MAX_CHARACTERS:,} characters that xlsx holds, and end in {CUT_MARK.strip()}. "
            "Any other format keeps them whole."
        )


@contextmanager
def _new_workbook(stream: IO[bytes]) -> Iterator[Any]:
    """Yield a workbook, and then save it. Its scratch files hold users' texts, so they go in any case."""
    with TemporaryDirectory(prefix="lithier-") as folder:
        path = Path(folder, "book.xlsx")
        book = Workbook(str(path), {"constant_memory": True, "tmpdir": folder, "use_zip64": True})
        try:
            yield book
            book.close()
        except BaseException as error:
            cause = error.args[0] if isinstance(error, FileCreateError) else error  # such as a full disk
            _close_files(book, cause)
            if cause is error:
                raise
            raise cause from None
        with path.open("rb") as saved:
            shutil.copyfileobj(saved, stream)


def _close_files(book: Any, error: BaseException) -> None:
    """Close what an abandoned workbook has open, as Windows removes no open file."""
    for sheet in book.worksheets():
        for file in (sheet.fh, sheet.row_data_fh):
            with suppress(OSError):
                file.close()
    traceback.clear_frames(error.__traceback__)  # only a frame holds the archive, which closes when freed


def _add_codes(book: Any, entry: Entry) -> None:
    table = _TableWriter(book, CODES_SHEET)
    if any(entry.codes.values()):
        table.write(["code", "title"], entry.codes.items())
    else:
        table.write(["code"], ([code] for code in entry.codes))


class _Worksheet(Worksheet):
    @staticmethod
    def _escape_control_characters(text: Any) -> Any:
        """XlsxWriter's own misses an escape that overlaps another, as in _x0041_x0042_, and is slower."""
        if not isinstance(text, str) or ("_x" not in text and text.isprintable()):
            return text
        return _ESCAPED.sub(lambda match: f"_x{ord(match[0]):04X}_", text)


class _TableWriter:
    """Fills one sheet, with a header that stays in view, a filter and wrapped text."""

    def __init__(self, book: Any, name: str) -> None:
        self.cut_cells: list[str] = []
        self._book = book
        self._sheet = book.add_worksheet(name, worksheet_class=_Worksheet)
        self._styles: dict[str, Any] = {}  # by number format
        self._n_rows = 0

    def write(self, names: Sequence[str], rows: Iterable[Sequence[Any]], entry: Entry | None = None) -> None:
        rest = iter(rows)
        first_rows = list(islice(rest, _ROWS_FOR_WIDTHS))
        widths = [_width(name, [row[column] for row in first_rows]) for column, name in enumerate(names)]
        styles = [self._style(_TEXT)] * len(names)
        header_style = self._new_style(bold=True, bg_color=_HEADER_COLOUR)
        for column, name in enumerate(names):
            self._sheet.set_column(column, column, widths[column] + _MARGIN, styles[column])
            self._write_text(0, column, name, header_style)
        self._fit_height(0, names, widths)
        entry_column = names.index(entry.column) if entry else None
        if entry_column is not None:
            styles[entry_column] = self._new_style(num_format=_TEXT, bg_color=_ENTRY_COLOUR)
        write_string = self._sheet.write_string
        for row, values in enumerate(chain(first_rows, rest), 1):
            check_size(row, len(names))
            self._fit_height(row, values, widths)
            for column, value in enumerate(values):
                if type(value) is str and 0 < len(value) <= _MAX_CHARACTERS_IN_TEXT_FORMAT:
                    write_string(row, column, value, styles[column])
                elif value is not None and value != "":
                    self._write_other(row, column, value)
                elif column == entry_column:
                    self._sheet.write_blank(row, column, None, styles[column])
            self._n_rows = row
        self._sheet.freeze_panes(1, 0)
        self._sheet.autofilter(0, 0, self._n_rows, len(names) - 1)
        # Or Excel flags each code, and offers to turn it into a number.
        self._sheet.ignore_errors({"number_stored_as_text": f"A1:{cell_name(self._n_rows, len(names) - 1)}"})

    def check_entries(self, column: int, entry: Entry) -> None:
        """Offer the codes as a list in each cell of the column, and check what is typed there."""
        validation = {
            "validate": "list",
            "source": f"='{CODES_SHEET}'!$A$2:$A${len(entry.codes) + 1}",
            "show_error": not entry.takes_several,
            "error_type": "stop" if entry.are_all else "warning",
            "error_title": "Unknown code",
            "error_message": f"This is not on the sheet '{CODES_SHEET}'. Where no code fits, type none.",
        }
        self._sheet.data_validation(1, column, max(self._n_rows, 1), column, validation)

    def _fit_height(self, row: int, values: Sequence[Any], widths: Sequence[int]) -> None:
        """Make room for wrapped text. Excel would by itself, and LibreOffice shows only the first line."""
        n_lines = 1
        for value, width in zip(values, widths, strict=True):
            if type(value) is str and (len(value) > width or "\n" in value):
                n_lines = max(n_lines, math.ceil(len(value) / width) + value.count("\n"))
        if n_lines > 1:
            self._sheet.set_row(row, min(n_lines * _LINE_HEIGHT, _MAX_HEIGHT))

    def _write_other(self, row: int, column: int, cell: Any) -> None:
        """Write a cell's own value if Excel can store that exactly, and else its text."""
        value = getattr(cell, "value", cell)
        if isinstance(value, bool):
            self._sheet.write_boolean(row, column, value, self._style(_GENERAL))
        elif isinstance(value, int | float) and abs(value) < _NUMBER_LIMIT:
            number_format = _GENERAL
            if isinstance(cell, str) and _PADDED_NUMBER.fullmatch(cell):
                number_format = re.sub("[0-9]", "0", cell)
            self._sheet.write_number(row, column, value, self._style(number_format))
        elif time_format := _time_format(value):
            self._write_time(row, column, value, self._style(time_format))
        elif isinstance(cell, str) or cell == cell:  # NaN is a missing value
            text = str(cell)
            is_short = len(text) <= _MAX_CHARACTERS_IN_TEXT_FORMAT
            self._write_text(row, column, text, self._style(_TEXT if is_short else _GENERAL))

    def _write_time(self, row: int, column: int, value: Any, style: Any) -> None:
        first_day = datetime(_FIRST_YEAR, 1, 1)
        if isinstance(value, datetime) and value.date() == first_day.date():
            value = value - first_day + timedelta(days=1)  # XlsxWriter would take it for a time of day
        self._sheet.write_datetime(row, column, value, style)

    def _write_text(self, row: int, column: int, text: str, style: Any) -> None:
        fitted = cut_to_fit(text)
        if fitted != text:
            self.cut_cells.append(cell_name(row, column))
        self._sheet.write_string(row, column, fitted, style)

    def _style(self, number_format: str) -> Any:
        if number_format not in self._styles:
            self._styles[number_format] = self._new_style(num_format=number_format)
        return self._styles[number_format]

    def _new_style(self, **properties: Any) -> Any:
        return self._book.add_format({"text_wrap": True, "align": "left", "valign": "top", **properties})


def _time_format(value: Any) -> str | None:
    """Return the format for a date, a time or a duration, if Excel can store it."""
    if getattr(value, "tzinfo", None) is not None:
        return None
    if isinstance(value, timedelta):
        return "[h]:mm:ss"
    if isinstance(value, time):
        return "h:mm:ss"
    if not isinstance(value, date) or value.year < _FIRST_YEAR:
        return None
    has_time = isinstance(value, datetime) and value.time() != time()
    return "yyyy-mm-dd h:mm:ss" if has_time else "yyyy-mm-dd"


def _width(name: str, values: Sequence[Any]) -> int:
    """Return the width, in characters, of a column that starts with these values."""
    lengths = [len(str(value)) for value in values if value is not None]
    widest = max(_NARROWEST, len(name) + _WIDTH_OF_FILTER_BUTTON, *lengths)
    return min(widest, _WIDEST)
