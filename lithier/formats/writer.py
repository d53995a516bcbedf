"""Write some of a table's columns back, each cell as it was."""

import csv
import io
import json
import re
import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import arff

from lithier.errors import LithierError
from lithier.files import atomic
from lithier.formats.delimited import DELIMITERS
from lithier.formats.reader import SUFFIXES
from lithier.formats.streams import OPENERS
from lithier.formats.table import Row, Table

Cells = Sequence[Sequence[str]]
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?", re.ASCII)


def output_format(path: Path) -> str:
    suffix = _uncompressed(path).suffix.lower()
    if suffix not in SUFFIXES and suffix != ".txt":
        raise LithierError(f"{path}: end the name with .csv, .tsv, .jsonl, .xlsx or .arff.")
    return suffix


def write_columns(path: Path, table: Table, rows: Sequence[Row], names: Sequence[str]) -> None:
    places = sorted(map(table.columns.index, names))
    header = [table.columns[place] for place in places]
    cells = [[row.cells[place] for place in places] for row in rows]
    suffix = output_format(path)
    if SUFFIXES.get(suffix) == "xlsx":
        content = _workbook(header, cells)
    elif SUFFIXES.get(suffix) == "jsonl":
        records = [dict(zip(header, map(_value, row), strict=True)) for row in cells]
        lines = [records] if suffix == ".json" else records
        content = "".join(json.dumps(line, ensure_ascii=False, default=str) + "\n" for line in lines).encode()
    elif suffix == ".arff":
        content = _arff(header, cells, table).encode()
    else:
        own = table.delimiter if table.delimiter and table.delimiter in DELIMITERS[1:] else ","
        content = _delimited(header, cells, own if suffix == ".csv" else "\t").encode()
    with atomic(path) as scratch:
        if path.suffix.lower() == ".zip":
            with zipfile.ZipFile(scratch, "w", zipfile.ZIP_DEFLATED) as archive:
                archive.writestr(path.stem, content)
        else:
            with OPENERS.get(path.suffix.lower(), open)(scratch, "wb") as stream:
                stream.write(content)


def _uncompressed(path: Path) -> Path:
    return path.with_suffix("") if path.suffix.lower() in (*OPENERS, ".zip") else path


def _value(cell: str) -> Any:
    return getattr(cell, "value", cell)


def _delimited(header: Sequence[str], cells: Cells, delimiter: str) -> str:
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows([header, *cells])
    return text.getvalue()


def _workbook(header: Sequence[str], cells: Cells) -> bytes:
    from openpyxl import Workbook  # slow to import
    from openpyxl.utils.exceptions import IllegalCharacterError

    book, content = Workbook(), io.BytesIO()
    for line, row in enumerate([header, *cells], 1):
        for place, text in enumerate(row, 1):
            value = str(text) if isinstance(_value(text), list | dict) else _value(text)
            try:
                cell = book.active.cell(line, place, None if value == "" else value)
            except IllegalCharacterError:
                raise LithierError(
                    f"xlsx cannot hold the cell {text[:40]!r}. Write CSV or JSON Lines."
                ) from None
            if isinstance(cell.value, str):
                if cell.value != value:
                    raise LithierError(
                        f"The cell {text[:40]!r} is too long for xlsx. Write CSV or JSON Lines."
                    )
                cell.data_type = "s"  # not a formula, whatever it starts with
            elif type(value) is int and text.startswith("0"):
                cell.number_format = "0" * len(text)
    book.save(content)
    return content.getvalue()


def _arff(header: Sequence[str], cells: Cells, table: Table) -> str:
    def kind(name: str, column: Sequence[str]) -> str | list[str]:
        values = list(dict.fromkeys(filter(None, column)))
        numeric = name not in table.nominal and all(map(_NUMBER.fullmatch, values))
        return "NUMERIC" if numeric else [str(value) for value in values]

    attributes = [
        (name, kind(name, column)) for name, column in zip(header, zip(*cells, strict=True), strict=True)
    ]
    data = [[str(cell) or None for cell in row] for row in cells]
    return arff.dumps({"relation": "selected", "attributes": attributes, "data": data})
