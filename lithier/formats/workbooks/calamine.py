"""Take the values of .xlsx and .ods files from calamine, which is fast, and knows no number formats."""

import io
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from python_calamine import CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from lithier.formats.workbooks.sheet import Merged, Sheet, Tab


class Values:
    """The values of a workbook. Check a sheet's `Extent` first: calamine aborts if memory runs out."""

    def __init__(self, content: bytes) -> None:
        self._book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        self.tabs = [
            Tab(sheet.name, sheet.visible == SheetVisibleEnum.Visible, sheet.typ == SheetTypeEnum.WorkSheet)
            for sheet in self._book.sheets_metadata
        ]

    def sheet(
        self, name: str, merged: Sequence[Merged], corrections: Mapping[int, Mapping[int, Any]]
    ) -> Sheet:
        """Return a sheet's values, with what the caller has found out about it."""
        cells = self._book.get_sheet_by_name(name, load_merged_cells=False)
        _, first_column = cells.start or (0, 0)
        # Its rows start at the sheet's first, but at the first column that has a value.
        return Sheet(_rows(cells), first_column, merged, corrections)


def _rows(cells: CalamineSheet) -> Iterator[list[Any]]:
    n_read = 0
    try:
        for row in cells.iter_rows():
            yield row
            n_read += 1
    except OverflowError as error:
        raise ValueError(f"row {n_read + 1} has a number that is too large for its format of time") from error
