"""Read the rows of raw files strictly, and spell those that a recipe makes.

lithier's own readers and writers clean and guard cells. A recipe must give the same bytes for ever.
"""

import csv
import io
import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from python_calamine import CalamineWorkbook

Example = tuple[str, str]  # a text and its label


def read_records(path: Path, delimiter: str = ",") -> list[dict[str, str]]:
    """Return the rows of a delimited file, by the names in its header."""
    with path.open(encoding="utf-8", newline="") as lines:
        return list(csv.DictReader(lines, delimiter=delimiter))


def read_sheet(path: Path) -> list[dict[str, Any]]:
    """Return the rows of a workbook's first sheet, by the names in its header."""
    workbook = CalamineWorkbook.from_filelike(io.BytesIO(path.read_bytes()))
    header, *rows = workbook.get_sheet_by_index(0, load_merged_cells=False).to_python()
    names = [str(name) for name in header]
    return [dict(zip(names, map(_whole, row), strict=True)) for row in rows]


def _whole(value: Any) -> Any:
    """calamine gives every number as a float."""
    return int(value) if isinstance(value, float) and value.is_integer() else value


def as_json_lines(examples: Iterable[Example]) -> bytes:
    """Return an object with `text` and `label` on each line."""
    lines = [
        json.dumps({"text": text, "label": label}, ensure_ascii=False) + "\n" for text, label in examples
    ]
    return "".join(lines).encode()


def as_csv(header: Sequence[str], rows: Iterable[Sequence[object]]) -> bytes:
    """Return the rows as CSV, under the header."""
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(header)
    writer.writerows(rows)
    return text.getvalue().encode()
