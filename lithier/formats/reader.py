"""Detect a file's format, and open it as a `Table`."""

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import replace

from lithier.errors import LithierError, suggest
from lithier.formats.arff import read_arff
from lithier.formats.delimited import DELIMITERS, read_delimited
from lithier.formats.json_lines import read_records
from lithier.formats.parquet import PARQUET_SUFFIXES, holds_parquet, read_parquet
from lithier.formats.plain import FASTTEXT_LABEL, read_fasttext, read_folder, read_lines
from lithier.formats.source import Source, inner_path
from lithier.formats.table import Table, count_usual_names, fold
from lithier.formats.text_file import Chunk, TextFile, open_text
from lithier.threads import in_background

WORKBOOK_FORMATS = ("xlsx", "xls", "ods")


def _read_workbook(source: Source) -> Table:
    from lithier.formats.workbooks.reader import load_sheets, table_of_sheets  # slow to import

    return table_of_sheets(load_sheets(source), source)


def _read_svmlight(file: TextFile) -> Table:
    from lithier.formats.svmlight import svmlight_table  # slow to import

    return svmlight_table(file)


_TEXT_READERS: dict[str, Callable[[TextFile], Table]] = {
    "csv": read_delimited,
    "jsonl": read_records,
    "arff": read_arff,
    "fasttext": read_fasttext,
    "lines": read_lines,
    "svmlight": _read_svmlight,
}
_OTHER_READERS: dict[str, Callable[[Source], Table]] = {
    **dict.fromkeys(WORKBOOK_FORMATS, _read_workbook),
    "parquet": read_parquet,
    "folder": read_folder,
}
SUFFIXES = {
    **dict.fromkeys([".csv", ".tsv", ".tab"], "csv"),
    **dict.fromkeys([".jsonl", ".ndjson", ".json"], "jsonl"),
    **dict.fromkeys([".xlsx", ".xlsm"], "xlsx"),
    **dict.fromkeys(PARQUET_SUFFIXES, "parquet"),
    **dict.fromkeys([".svm", ".svmlight", ".libsvm"], "svmlight"),
    ".xls": "xls",
    ".ods": "ods",
    ".arff": "arff",
}
_UNSUPPORTED_SUFFIXES = (".xlsb", ".numbers", ".feather", ".pdf", ".docx", ".tar")
_SAMPLE_LINES = 1000  # ARFF files can open with pages of comments
_MAX_TITLE_LINES = 10
# The start of an object, however it goes on: `{"te`, `{'text':`, `{text:` or `{}`.
_OPENS_OBJECT = re.compile(r"""\s*+\{[ \t]*+("|'?\w++'?[ \t]*+:|\}?[ \t]*+[\r\n])""")
_SVMLIGHT_ROW = re.compile(r"[-+.,\d]*+(\s++qid:\d++)?(\s++\d++:[-+.\deE]++){1,9}+\s*+($|#|\d+:)")


@contextmanager
def open_table(source: Source, headers: Collection[str] | None = None) -> Iterator[Table]:
    """Open a file of any supported format as a table.

    With `headers`, a file of unknown format is read as plain lines, unless its header has one of those names.
    """
    named = _named_format(source)
    if named in _OTHER_READERS:
        read = _OTHER_READERS[named]
        yield _as_declared(read(source), source)
        return
    if source.header is not None:  # the user has said whether there is a header
        headers = None
    with open_text(source) as file:
        if not named and source.dialogue and _OPENS_OBJECT.match(file.opening().text):
            named = "jsonl"
        if not named:
            named = _detect_format(file.opening(), headers)
        parse = _TEXT_READERS[named]
        yield _as_declared(parse(file), source)


def start_opening(source: Source) -> Callable[..., AbstractContextManager[Table]]:
    """Return `open_table` for this source. A workbook, which is slow to load, is loaded in the meantime."""
    if source.is_live or _named_format(source) not in WORKBOOK_FORMATS:
        return open_table
    from lithier.formats.workbooks.reader import load_sheets, table_of_sheets  # slow to import

    sheets = in_background(load_sheets, source)

    def open_loaded(*_: object) -> AbstractContextManager[Table]:
        table = table_of_sheets(sheets(), source)
        return nullcontext(_as_declared(table, source))

    return open_loaded


def _as_declared(table: Table, source: Source) -> Table:
    return replace(table, predicted=source.predicted).without(source.without)


def format_of(source: Source) -> str:
    """Return the format in which a file of labelled rows will be read, such as `csv` or `svmlight`."""
    if named := _named_format(source):
        return named
    with open_text(source) as file:
        return _detect_format(file.opening(), None)


def _named_format(source: Source) -> str | None:
    """Return the format that the user or the file's name gives. A declared dialect implies `csv`."""
    if source.path.is_dir():
        return "parquet" if holds_parquet(source.path) else "folder"
    formats = [*_TEXT_READERS, *WORKBOOK_FORMATS, "parquet"]
    if source.format and source.format not in formats:
        raise LithierError(f"There is no format {source.format!r}. {suggest(source.format, formats)}")
    suffix = inner_path(source.path).suffix.lower()
    if not source.format and suffix in _UNSUPPORTED_SUFFIXES:
        raise LithierError(f"{source.name}: {suffix} files are not read. Save it as CSV, xlsx or JSON Lines.")
    if source.format:
        return source.format
    if suffix in SUFFIXES:
        return SUFFIXES[suffix]
    if source.delimiter or source.quoting or source.header_row:
        return "csv"
    return None


def _detect_format(chunk: Chunk, headers: Collection[str] | None) -> str:
    """Detect the format from a file's first lines."""
    lines = [line.strip() for line in chunk.first_lines(_SAMPLE_LINES) if line.strip()] or [""]
    if re.match(r'\s*+(\[\s*+)?\{\s*+"[^"]*+"\s*+:', chunk.text):
        return "jsonl"
    if FASTTEXT_LABEL.search(lines[0]):
        return "fasttext"
    if headers is not None:
        return "csv" if _has_header(lines, headers) else "lines"
    uncommented = [line for line in lines if not line.startswith(("%", "#"))] or [""]
    if uncommented[0].lower().startswith("@relation"):
        return "arff"
    # The first line may contain only counts or a label; a table of times has names there.
    has_pairs = any(_SVMLIGHT_ROW.match(line) for line in uncommented[:5])
    if has_pairs and re.match(r"[-+.\d]", uncommented[0]):
        return "svmlight"
    return "csv"


def _has_header(lines: Sequence[str], headers: Collection[str]) -> bool:
    """Return whether the first line, or an unambiguous line below a title, has one of these names."""
    wanted = {fold(name) for name in headers}
    for number, line in enumerate(lines[:_MAX_TITLE_LINES]):
        cells = {fold(cell.strip().strip('"')) for cell in re.split(f"[{DELIMITERS}]", line)}
        if len(cells) > 1 and cells & wanted and all(len(cell.split()) <= 3 for cell in cells):
            might_be_prose = number > 0 or re.search("[,;] ", line)
            if not might_be_prose or count_usual_names(cells) > 1:
                return True
    return False
