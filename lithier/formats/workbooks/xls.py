"""Open .xls files with xlrd, which has the number formats that calamine lacks. They have few rows."""

import io
from collections.abc import Iterator
from typing import Any

import xlrd

from lithier.formats.workbooks.number_formats import Formatted, kind_of
from lithier.formats.workbooks.sheet import Extent, Merged, Sheet, Tab, password_error, place_of

_ENCRYPTED_XLSX = "EncryptedPackage".encode("utf-16-le")  # a stream in the container that .xls has too


class XlsBook:
    """An open .xls file."""

    def __init__(self, content: bytes, source: str) -> None:
        self._source = source
        try:
            self._book = xlrd.open_workbook(
                file_contents=content, formatting_info=True, ragged_rows=True, logfile=io.StringIO()
            )
        except xlrd.XLRDError as error:
            if "encrypted" in str(error) or _ENCRYPTED_XLSX in content:
                raise password_error(source) from error
            raise
        self.tabs = [Tab(sheet.name, is_visible=not sheet.visibility) for sheet in self._book.sheets()]

    def sheet(self, name: str) -> Sheet:
        """Return the sheet, to be read from its start."""
        sheet = self._book.sheet_by_name(name)
        extent = Extent()
        for row in range(sheet.nrows):
            for column, value in enumerate(sheet.row_values(row)):
                if value != "":
                    extent.add(row, column)
        extent.check(place_of(self._source, name))
        merged = [Merged(column, top, bottom - 1) for top, bottom, column, _ in sheet.merged_cells]
        return Sheet(self._rows(sheet, extent), 0, merged, {})

    def _rows(self, sheet: Any, extent: Extent) -> Iterator[list[Any]]:
        width = extent.rightmost[1] + 1
        for row in range(min(sheet.nrows, extent.lowest[0] + 1)):
            values = [self._value(cell) for cell in sheet.row(row)[:width]]
            yield values + [""] * (width - len(values))

    def _value(self, cell: Any) -> Any:
        if cell.ctype == xlrd.XL_CELL_TEXT:
            return cell.value
        if cell.ctype == xlrd.XL_CELL_BOOLEAN:
            return bool(cell.value)
        if cell.ctype not in (xlrd.XL_CELL_NUMBER, xlrd.XL_CELL_DATE):  # empty, or an error such as #N/A
            return ""
        style = self._book.xf_list[cell.xf_index]
        number_format = self._book.format_map[style.format_key].format_str or ""
        if cell.ctype == xlrd.XL_CELL_DATE and kind_of(number_format) == "other":
            number_format = "yyyy-mm-dd"  # one that is built in for East Asia, and so not spelt out
        return Formatted(cell.value, number_format, is_from_1904=bool(self._book.datemode))
