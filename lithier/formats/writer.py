"""Write a table in the format that the file's name indicates, preserving each cell."""

import gzip
import io
import math
import sys
import warnings
import zipfile
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import IO, Any

import numpy as np

from lithier import escape
from lithier.errors import LithierError
from lithier.formats.arff import quoted
from lithier.formats.delimited import DELIMITERS
from lithier.formats.lines import delimited_lines, json_lines
from lithier.formats.parquet import import_pyarrow, write_parquet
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


def output_format(path: Path, default: str = "") -> str:
    """Return the suffix that says how this file is to be written, or the `default` for a name without one."""
    suffix = (path.with_suffix("") if is_compressed(path) else path).suffix.lower() or default
    if suffix != ".txt" and SUFFIXES.get(suffix) in (None, "svmlight", "xls", "ods"):
        raise LithierError(f"{path}: end the name with .csv, .tsv, .jsonl, .xlsx, .parquet or .arff.")
    if SUFFIXES.get(suffix) == "parquet":
        import_pyarrow(str(path))  # so that it is missed before the work is done
    return suffix


def write_rows(
    output: Output,
    names: Iterable[str],
    rows: Iterable[Iterable[object]],
    delimiter: str = "",
    to_fill: str | None = None,
) -> None:
    """Write texts, numbers and missing values. A name without a suffix is CSV, and `-` is standard output."""
    cells = (Row(line, list(map(_to_cell, row))) for line, row in enumerate(rows, 2))
    table = Table(str(output), distinct_names(list(names), str(output)), map(RowBlock.of, in_blocks(cells)))
    stored = StoredRows(table)  # with a delimiter, it would keep only the cells' texts
    write_columns(output, replace(table, delimiter=delimiter), stored, table.columns, to_fill=to_fill)


def write_columns(
    output: Output,
    table: Table,
    rows: StoredRows,
    names: Sequence[str],
    categorical: Collection[str] = (),
    to_fill: str | None = None,
) -> None:
    """Write the named columns, in the table's order.

    ARFF declares the `categorical` ones as nominal, and a workbook highlights the one `to_fill`.
    """
    columns = {table.columns[i]: rows.column(i) for i in sorted(map(table.columns.index, names))}
    suffix = output_format(output.path, ".csv")
    match SUFFIXES.get(suffix):
        case "xlsx":
            content = _to_workbook(columns, len(rows), to_fill)
        case "parquet":
            content = _to_parquet(columns)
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


def _to_workbook(columns: CellsByColumn, n_rows: int, to_fill: str | None) -> bytes:
    from lithier.formats.workbooks.writer import Entry, check_size, write_workbook  # slow to import

    check_size(n_rows, len(columns))
    content = io.BytesIO()
    entry = Entry(to_fill) if to_fill else None
    write_workbook(content, list(columns), zip(*columns.values(), strict=True), entry)
    return content.getvalue()


def _to_parquet(columns: CellsByColumn) -> bytes:
    content = io.BytesIO()
    write_parquet(content, list(columns), list(columns.values()))
    return content.getvalue()


def _to_arff(columns: CellsByColumn, table: Table, rows: StoredRows, categorical: Collection[str]) -> str:
    """Format the columns as ARFF. It has one notation for numbers, so their parsed values are written."""
    from lithier.formats.feature_table import TypeInference  # imports pandas

    with warnings.catch_warnings(action="ignore"):  # they were issued when the table was read
        inference = TypeInference(table, lambda name: rows.column(table.columns.index(name)), str)
        frame = inference.frame(table.columns, categorical)
    attributes = []
    data = []
    for name, cells in columns.items():
        if frame[name].dtype == "category":
            tokens = [quoted(clean(cell)) if clean(cell) else "?" for cell in cells]
            kind = "{" + ",".join(token for token in dict.fromkeys(tokens) if token != "?") + "}"
        else:
            tokens = list(map(_arff_number, frame[name].tolist(), cells))
            kind = "NUMERIC"
        attributes.append(f"@ATTRIBUTE {quoted(name)} {kind}")
        data.append(tokens)
    lines = ["@RELATION selected", "", *attributes, "", "@DATA", *map(",".join, zip(*data, strict=True))]
    return "\n".join(lines) + "\n"


def _arff_number(number: float, cell: str) -> str:
    if math.isnan(number):
        return "?"
    is_bare = escape.PLAIN_NUMBER.fullmatch(cell) and cell.isascii() and float(cell) == number
    return cell if is_bare else repr(number)
