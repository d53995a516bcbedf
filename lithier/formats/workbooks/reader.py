"""Read a workbook: tell its kind by its content, and choose its sheet."""

import io
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from itertools import chain, islice, tee
from zipfile import ZipFile

from lithier.errors import LithierError, quoted_list, warn
from lithier.formats.grid import Rows, table_from_grid
from lithier.formats.source import Source, read_bytes, too_large, unpacked_size_limit
from lithier.formats.table import Row, RowBlock, Table, fold
from lithier.formats.workbooks.sheet import CODES_SHEET, Book, grid_of, place_of

_ROWS_FOR_HEADER = 200
_ROWS_FOR_SIZE = 50
_XLS_SIGNATURE = b"\xd0\xcf\x11\xe0"


def load_sheets(source: Source) -> dict[str, Iterator[Rows]]:
    """Return the grid of the sheet that the user named, or else of each that may hold the data.

    This is the slow part of reading. It gives no warning, and so may run in another thread.
    """
    content = read_bytes(source)
    with _reporting_damage(source.name):
        book = _open(content, source.name)
    grids: dict[str, Iterator[Rows]] = {}
    names = _candidates(book) if source.sheet is None else [_named_sheet(book, source)]
    for name in names:
        grid = _grid(book, name, source.name)
        try:
            first = list(islice(grid, 1))  # which loads the sheet
        except LithierError as error:
            if len(names) == 1:
                raise
            raise LithierError(
                f"{error} To read another sheet, choose it with {source.sheet_flag}."
            ) from error
        grids[name] = chain(iter(first), grid)
    return grids


def table_of_sheets(grids: Mapping[str, Iterator[Rows]], source: Source) -> Table:
    """Read the only sheet, or else the first that contains a table."""
    if not grids:
        raise LithierError(f"{source.name} has no sheet of cells.")
    grid, *others = grids.values()
    return table_from_grid(_data_sheet(grids, source) if others else grid, source)


def _open(content: bytes, source: str) -> Book:
    """Open a workbook, importing only the library that its kind needs."""
    if content.startswith(_XLS_SIGNATURE):
        from lithier.formats.workbooks.xls import XlsBook

        return XlsBook(content, source)
    archive = ZipFile(io.BytesIO(content))
    if sum(part.file_size for part in archive.infolist()) > unpacked_size_limit(len(content)):
        raise too_large(source)
    if "META-INF/manifest.xml" in archive.namelist():
        from lithier.formats.workbooks.ods import OdsBook

        return OdsBook(content, archive, source)
    from lithier.formats.workbooks.xlsx import XlsxBook

    return XlsxBook(content, archive, source)


def _grid(book: Book, name: str, source: str) -> Iterator[Rows]:
    with _reporting_damage(source):
        yield from grid_of(book.sheet(name), place_of(source, name))


@contextmanager
def _reporting_damage(source: str) -> Iterator[None]:
    try:
        yield
    except (LithierError, MemoryError, KeyboardInterrupt, SystemExit, GeneratorExit):
        raise
    except BaseException as error:  # a damaged part may cause anything, and a panic in Rust is no Exception
        cause = str(error)[:200] or type(error).__name__
        raise LithierError(
            f"{source} is damaged, or not a workbook ({cause}). If a spreadsheet opens it, save it again."
        ) from error


def _named_sheet(book: Book, source: Source) -> str:
    tab = next((tab for tab in book.tabs if fold(tab.name) == fold(source.sheet or "")), None)
    if tab and tab.has_cells:
        return tab.name
    problem = "has only a chart on the sheet" if tab else "has no sheet"
    names = quoted_list(tab.name for tab in book.tabs if tab.has_cells)
    raise LithierError(
        f"{source.name} {problem} {source.sheet!r}. Its sheets of cells are {names or 'none'}."
    )


def _candidates(book: Book) -> list[str]:
    """Return the sheets that may hold the data. A hidden one or lithier's list of codes is a last resort."""
    tabs = [tab for tab in book.tabs if tab.has_cells]
    tabs = [tab for tab in tabs if tab.name != CODES_SHEET] or tabs
    tabs = [tab for tab in tabs if tab.is_visible] or tabs
    return [tab.name for tab in tabs]


def _data_sheet(loaded: Mapping[str, Iterator[Rows]], source: Source) -> Iterator[Rows]:
    """Return the grid of the first sheet that contains a table, skipping covers and notes.

    Raise an error if another sheet has the same columns, since its rows would be lost.
    """
    sheets = list(loaded)
    grids = {}
    sizes = {}
    columns = {}
    for sheet in sheets:
        grids[sheet], ahead = tee(loaded[sheet])
        # Only the first block is looked at, so that a fault further down counts only in the chosen sheet.
        first_block = next((rows for rows in ahead if isinstance(rows, RowBlock)), ())
        opening = list(islice(first_block, _ROWS_FOR_HEADER))
        sizes[sheet] = sum(len(row.filled()) for row in opening if row.line <= _ROWS_FOR_SIZE)
        columns[sheet] = _column_names(opening, source)
    chosen, *others = [sheet for sheet in sheets if sizes[sheet] >= max(sizes.values()) / 3]
    alike = [sheet for sheet in sheets if columns[sheet] and columns[sheet] == columns[chosen]]
    if len(alike) > 1:
        raise LithierError(
            f"{source.name}: the sheets {quoted_list(alike)} have the same columns, and only one is read. "
            f"Choose it with {source.sheet_flag}, or put all the rows on one sheet."
        )
    if others:
        choice = f"reading the sheet {chosen!r}, not {quoted_list(others)}"
        warn(f"{source.name}: {choice}. Choose with {source.sheet_flag}.")
    return grids[chosen]


def _column_names(opening: list[Row], source: Source) -> set[str]:
    """Return the names in the table that starts with these rows, or none if it has no row of data."""
    with suppress(LithierError), warnings.catch_warnings(action="ignore"):  # the sheet may never be read
        table = table_from_grid(iter([opening]), source._replace(dialogue=None))
        if any(table.blocks):
            return {fold(name) for name in table.columns}
    return set()
