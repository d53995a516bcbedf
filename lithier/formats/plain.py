"""Read texts that have no header: plain lines, fastText's format, and one folder per class."""

import hashlib
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

from lithier.errors import warn
from lithier.files import checksum
from lithier.formats.source import Source, is_split_folder, part_folder
from lithier.formats.table import Row, RowBlock, Table, TypedCell, in_blocks
from lithier.formats.text_file import Chunk, TextFile, read_text

# fastText splits words only at ASCII white space, so a label may contain any other.
FASTTEXT_LABEL = re.compile(r"(?<![^\s,])__label__((?:(?!,__label__)[^\s\0])+),?", re.ASCII)
_LABEL_BEFORE_COMMA = re.compile(r"(?<![^\s,])__label__([^\s\0,]+),?", re.ASCII)
_SYSTEM_FILES = ("Thumbs.db", "desktop.ini", "__MACOSX")


def read_lines(file: TextFile) -> Table:
    """Read one text per line."""

    def block_of(chunk: Chunk) -> RowBlock:
        texts = [line.rstrip("\r\n") for line in chunk.lines()]
        return RowBlock(range(chunk.first_line, chunk.first_line + len(texts)), [texts])

    return _table_of_lines(file, ["text"], block_of)


def read_fasttext(file: TextFile) -> Table:
    """Read one text per line, with `__label__` before each label. Several labels give a list cell."""
    source = file.source
    pattern = FASTTEXT_LABEL
    if _commas_end_labels(file.opening(), source.name):
        pattern = _LABEL_BEFORE_COMMA

    def row_of(number: int, line: str) -> Row:
        labels = list(dict.fromkeys(label.rstrip(",") for label in pattern.findall(line)))
        cell = " ".join(labels)
        if len(labels) > 1:
            cell = TypedCell.of(cell, labels)
        return Row(number, [pattern.sub("", line).strip(), cell])

    def block_of(chunk: Chunk) -> RowBlock:
        rows = [
            row_of(number, line) for number, line in chunk.numbered() if source.keep_empty or line.strip()
        ]
        return RowBlock.of(rows)

    return _table_of_lines(file, ["text", "label"], block_of)


def _table_of_lines(file: TextFile, columns: list[str], block_of: Callable[[Chunk], RowBlock]) -> Table:
    has_error_rows = file.source.dialogue is not None
    blocks = (replace(block_of(chunk), errors=chunk.errors) for chunk in file.chunks(has_error_rows))
    return Table(file.source.name, columns, blocks, has_names=False, has_error_rows=has_error_rows)


def _commas_end_labels(chunk: Chunk, source: str) -> bool:
    """Return whether every line is like `__label__a,the text`, which fastText itself would misread."""
    labelled = [(number, line) for number, line in chunk.numbered() if FASTTEXT_LABEL.search(line)]
    if not labelled or not all("," in FASTTEXT_LABEL.findall(line)[-1] for _, line in labelled):
        return False
    for number, line in labelled:
        if not FASTTEXT_LABEL.findall(line)[-1].endswith(","):
            warn(
                f"{source}, line {number}: in {line.strip()[:60]!r} and the other lines, a comma is taken to "
                "end the label. fastText's format has a space there: __label__NAME the text."
            )
            break
    return True


def read_folder(source: Source) -> Table:
    """Read one text per file, labelled by the top-level folder that contains it."""
    folder = source.path
    if is_split_folder(folder):
        folder = part_folder(folder, source.part) or folder
        warn(f"{source.name} holds a training part and a test part. Reading {folder.name}/ alone.")

    def rows() -> Iterator[Row]:
        named_encodings: set[str] = set()
        for number, path in enumerate(files_in(folder), 1):
            inside = path.relative_to(folder)
            label = inside.parts[0] if len(inside.parts) > 1 else ""
            yield Row(number, [inside.as_posix(), read_text(path, source.encoding, named_encodings), label])

    blocks = map(RowBlock.of, in_blocks(rows()))
    return Table(str(folder), ["id", "text", "label"], blocks, has_names=False)


def files_in(folder: Path) -> list[Path]:
    """Return the files at any depth, except for hidden files and those of operating systems."""

    def is_system_file(path: Path) -> bool:
        return any(part.startswith(".") or part in _SYSTEM_FILES for part in path.relative_to(folder).parts)

    return sorted(path for path in folder.rglob("*") if path.is_file() and not is_system_file(path))


def checksum_of_input(path: Path) -> str:
    """Return a file's SHA-256. A folder's covers its files and their paths, since those are the labels."""
    if not path.is_dir():
        return checksum([path])
    listing = [(file.relative_to(path).as_posix(), checksum([file])) for file in files_in(path)]
    return hashlib.sha256(ascii(listing).encode()).hexdigest()
