"""Write a table in the format that the file's name indicates, preserving each cell."""

import gzip
import io
import math
import re
import sys
import warnings
import zipfile
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from datetime import date, time, timedelta
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any

import numpy as np

from lithier import escape
from lithier.errors import LithierError
from lithier.formats.arff import quoted
from lithier.formats.delimited import DELIMITERS
from lithier.formats.lines import delimited_lines, json_lines
from lithier.formats.parquet import parquet_bytes
from lithier.formats.reader import SUFFIXES
from lithier.formats.source import OPENERS, is_compressed
from lithier.formats.table import (
    Row,
    RowBlock,
    StoredRows,
    Table,
    TypedCell,
    clean,
    distinct_names,
    in_blocks,
)
from lithier.formats.values import is_missing, parse_number
from lithier.outputs import Output

CellsByColumn = dict[str, list[str]]

_FIRST_YEAR_IN_EXCEL = 1900
_MAX_DIGITS_IN_EXCEL = 15
_MAX_CHARACTERS_IN_EXCEL = 32_767
_MAX_CHARACTERS_IN_TEXT_FORMAT = 255  # Excel may show a longer cell of that format as ####
_PADDED_NUMBER = re.compile(r"0[0-9]+(\.[0-9]+)?|[0-9]+\.[0-9]*0")  # such as 001 or 10.50
_NOT_XML = r"\x00-\x08\x0b-\x1f\ufffe\uffff"  # and the carriage return, which XML would drop
_ESCAPED_IN_EXCEL = re.compile(rf"[{_NOT_XML}]|_(?=x[0-9A-Fa-f]{{4}}[_{_NOT_XML}])")


def output_format(path: Path, default: str = "") -> str:
    """Return the suffix that says how this file is to be written, or the `default` for a name without one."""
    suffix = (path.with_suffix("") if is_compressed(path) else path).suffix.lower() or default
    if suffix != ".txt" and SUFFIXES.get(suffix) in (None, "svmlight", "xls", "ods"):
        raise LithierError(f"{path}: end the name with .csv, .tsv, .jsonl, .xlsx, .parquet or .arff.")
    return suffix


def write_rows(
    output: Output, names: Iterable[str], rows: Iterable[Iterable[object]], delimiter: str = ""
) -> None:
    """Write texts, numbers and missing values. A name without a suffix is CSV, and `-` is standard output."""
    cells = (Row(line, list(map(_to_cell, row))) for line, row in enumerate(rows, 2))
    table = Table(str(output), distinct_names(list(names), str(output)), map(RowBlock.of, in_blocks(cells)))
    stored = StoredRows(table)  # with a delimiter, it would keep only the cells' texts
    write_columns(output, replace(table, delimiter=delimiter), stored, table.columns)


def write_workbook(output: Output, names: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
    """Write what `write_rows` does to an .xlsx file, without holding the rows in memory."""
    cells = (list(map(_to_cell, row)) for row in rows)
    with output.open() as stream:
        _save_workbook(chain([distinct_names(names, str(output))], cells), stream)


def write_columns(
    output: Output, table: Table, rows: StoredRows, names: Sequence[str], categorical: Collection[str] = ()
) -> None:
    """Write the named columns, in the table's order. ARFF declares the `categorical` ones as nominal."""
    columns = {table.columns[i]: rows.column(i) for i in sorted(map(table.columns.index, names))}
    suffix = output_format(output.path, ".csv")
    match SUFFIXES.get(suffix):
        case "xlsx":
            _save_workbook(chain([list(columns)], zip(*columns.values(), strict=True)), book := io.BytesIO())
            content = book.getvalue()
        case "parquet":
            content = parquet_bytes(list(columns), list(columns.values()))
        case "jsonl":
            content = _to_json(columns, as_array=suffix == ".json").encode()
        case "arff":
            content = _to_arff(columns, table, rows, table.nominal.union(categorical)).encode()
        case _:
            delimiter = table.delimiter if table.delimiter in list(DELIMITERS[1:]) else ","
            to_terminal = output.is_stdout and sys.stdout.isatty()
            content = _to_delimited(columns, delimiter if suffix == ".csv" else "\t", to_terminal).encode()
    with output.open() as stream:
        _write_compressed(content, output.path, stream)


def _write_compressed(content: bytes, path: Path, stream: IO[bytes]) -> None:
    """Write the content to the stream, compressed if the path's suffix says so."""
    suffix = path.suffix.lower()
    if suffix == ".zip":
        with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr(path.stem, content)
    elif suffix == ".gz":  # which stores a name, by default that of the temporary file
        with gzip.GzipFile(path.stem, "wb", fileobj=stream) as packed:
            packed.write(content)
    elif suffix in OPENERS:
        with OPENERS[suffix](stream, "wb") as packed:
            packed.write(content)
    else:
        stream.write(content)


def _to_cell(value: Any) -> str:
    if isinstance(value, str):
        return value
    if value is None or value != value:
        return TypedCell.of("", None)
    return TypedCell.of(str(value), value.item() if isinstance(value, np.generic) else value)


def _value(cell: str) -> Any:
    return getattr(cell, "value", cell)


def _to_delimited(columns: CellsByColumn, delimiter: str, to_terminal: bool) -> str:
    with_names = [[name, *cells] for name, cells in columns.items()]
    return "\n".join(delimited_lines(with_names, delimiter, to_terminal, _guard_formula)) + "\n"


def _guard_formula(cell: str) -> str:
    """Guard a cell against being run as a formula, unless it is a number (-1,5 or -3%) or a missing value."""
    guarded = escape.csv_cell(cell)
    is_number = (
        guarded != cell and cell[0] in "+-" and (is_missing(cell) or parse_number(cell) != (None, None))
    )
    return cell if is_number else guarded


def _to_json(columns: CellsByColumn, as_array: bool) -> str:
    objects = json_lines(list(columns), list(columns.values()))
    return f"[{', '.join(objects)}]\n" if as_array else "".join(line + "\n" for line in objects)


def _save_workbook(rows: Iterator[Sequence[str]], stream: IO[bytes]) -> None:
    """Save a header and its rows, which openpyxl collects in a temporary file."""
    from openpyxl import Workbook  # slow to import
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.utils import get_column_letter
    from openpyxl.writer.excel import ExcelWriter

    from lithier.formats.sheet import MAX_ROWS

    book, first_rows = Workbook(write_only=True), list(islice(rows, 100))
    sheet = book.create_sheet()
    sheet.freeze_panes = "A2"
    for number, cells in enumerate(zip(*first_rows, strict=True), 1):
        sheet.column_dimensions[get_column_letter(number)].width = min(max(8, *map(len, cells)), 60) + 2

    def cell_of(text: str, line: int) -> Any:
        value = _excel_value(text, line)
        cell = WriteOnlyCell(sheet, value)
        if isinstance(value, str):
            cell.data_type = "s"  # not a formula, whatever it starts with
        if isinstance(value, str | None) and len(text) <= _MAX_CHARACTERS_IN_TEXT_FORMAT:
            cell.number_format = "@"  # so that a code that is typed in keeps its zeros
        elif _PADDED_NUMBER.fullmatch(text):
            cell.number_format = re.sub("[0-9]", "0", text)
        return cell

    with closing(sheet):  # one that is abandoned half written prints a traceback when it is freed
        for line, row in enumerate(chain(first_rows, rows), 1):
            if line > MAX_ROWS:
                raise LithierError(f"xlsx holds fewer than {MAX_ROWS:,} rows. Write CSV or JSON Lines.")
            sheet.append([cell_of(text, line) for text in row])
    # `book.save` would leave its archive open after Ctrl-C, with the same effect.
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive:
        ExcelWriter(book, archive).write_data()


def _excel_value(text: str, line: int) -> Any:
    """Return the cell's typed value if Excel can store it exactly, or else its text."""
    value = _value(text)
    if isinstance(value, int | float) and abs(value) < 10**_MAX_DIGITS_IN_EXCEL:
        return value
    is_too_early = isinstance(value, date) and value.year < _FIRST_YEAR_IN_EXCEL
    has_zone = getattr(value, "tzinfo", None) is not None
    if isinstance(value, date | time | timedelta) and not is_too_early and not has_zone:
        return value
    escaped = _ESCAPED_IN_EXCEL.sub(lambda match: f"_x{ord(match[0]):04X}_", str(text))
    if len(escaped) > _MAX_CHARACTERS_IN_EXCEL:
        raise LithierError(
            f"The cell {text[:40]!r} of row {line} is too long for xlsx. Write CSV or JSON Lines."
        )
    return escaped or None


def _to_arff(columns: CellsByColumn, table: Table, rows: StoredRows, categorical: Collection[str]) -> str:
    """Format the columns as ARFF. It has one notation for numbers, so their parsed values are written."""
    from lithier.formats.feature_table import TypeInference  # imports pandas

    with warnings.catch_warnings(action="ignore"):  # they were issued when the table was read
        inference = TypeInference(table, lambda name: rows.column(table.columns.index(name)), str)
        frame = inference.frame(table.columns, categorical)
    attributes, data = [], []
    for name, cells in columns.items():
        if frame[name].dtype == "category":
            tokens = [quoted(clean(cell)) if clean(cell) else "?" for cell in cells]
            kind = "{" + ",".join(token for token in dict.fromkeys(tokens) if token != "?") + "}"
        else:
            tokens, kind = list(map(_arff_number, frame[name].tolist(), cells)), "NUMERIC"
        attributes.append(f"@ATTRIBUTE {quoted(name)} {kind}")
        data.append(tokens)
    lines = ["@RELATION selected", "", *attributes, "", "@DATA", *map(",".join, zip(*data, strict=True))]
    return "\n".join(lines) + "\n"


def _arff_number(number: float, cell: str) -> str:
    if math.isnan(number):
        return "?"
    is_bare = escape.PLAIN_NUMBER.fullmatch(cell) and cell.isascii() and float(cell) == number
    return cell if is_bare else repr(number)
