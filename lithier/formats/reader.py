"""Open any of the formats as a `Table`."""

import re
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Literal, NamedTuple

from lithier.errors import LithierError
from lithier.formats.arff_file import read_arff
from lithier.formats.delimited import DELIMITERS, read_delimited
from lithier.formats.plain import FASTTEXT_LABEL, read_fasttext, read_folder, read_lines
from lithier.formats.records import read_records
from lithier.formats.streams import inner_path, name_of, open_bytes, open_text
from lithier.formats.table import Table, fold

READERS: dict[str, Callable[[Iterator[str], str], Table]] = {
    "csv": read_delimited,
    "jsonl": read_records,
    "arff": read_arff,
    "fasttext": read_fasttext,
    "lines": read_lines,
}
SUFFIXES = {
    **dict.fromkeys([".csv", ".tsv", ".tab"], "csv"),
    **dict.fromkeys([".jsonl", ".ndjson", ".json"], "jsonl"),
    **dict.fromkeys([".xlsx", ".xlsm"], "xlsx"),
    ".arff": "arff",
}
_NOT_READ = (".xls", ".xlsb", ".ods", ".numbers", ".parquet", ".feather", ".pdf", ".docx", ".tar")


class Source(NamedTuple):
    """A file, and what the user has said of how to read it."""

    path: Path
    encoding: str | None = None
    sheet: str | None = None
    format: str | None = None
    header: bool | None = None  # whether the first row names the columns; None leaves it to the reader
    keep_empty: bool = False  # whether an empty row of a table counts as a row
    part: Literal["train", "test"] = "train"  # which half of a split folder is read


def is_split_folder(path: Path) -> bool:
    """Whether this is a folder that holds a `train` and a `test` folder."""
    return (path / "train").is_dir() and (path / "test").is_dir()


@contextmanager
def open_table(source: Source, headers: Collection[str] | None = None) -> Iterator[Table]:
    """Given `headers`, a file of no known format is plain lines unless its first line has such a column."""
    path, name = source.path, name_of(source.path)
    if path.is_dir():
        yield read_folder(path / source.part if is_split_folder(path) else path, source.encoding)
        return
    suffix = inner_path(path).suffix.lower()
    kind = source.format or SUFFIXES.get(suffix)
    if kind is None and suffix in _NOT_READ:
        raise LithierError(f"{name}: {suffix} files are not read. Save it as CSV, xlsx or JSON Lines.")
    if kind == "xlsx":
        from lithier.formats.workbook import read_workbook  # slow to import

        with open_bytes(path) as stream:
            yield read_workbook(stream.read(), name, source.sheet)
        return
    with open_text(path, source.encoding) as text:
        first = text.readline().removeprefix("\ufeff")
        yield READERS[kind or _kind_of(first, headers)](chain([first] if first else [], text), name)


def _kind_of(line: str, headers: Collection[str] | None) -> str:
    if re.match(r'\s*\{\s*"[^"]*"\s*:', line):
        return "jsonl"
    if FASTTEXT_LABEL.search(line):
        return "fasttext"
    cells = {fold(cell.strip().strip('"')) for cell in re.split(f"[{DELIMITERS}]", line)}
    is_header = (
        len(cells) > 1 and not re.search("[,;] ", line) and all(len(cell.split()) <= 3 for cell in cells)
    )
    return "csv" if headers is None or (is_header and cells & set(map(fold, headers))) else "lines"
