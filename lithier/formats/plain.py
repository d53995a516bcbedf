"""Texts that come without a header: plain lines, fastText's format, and a folder a class."""

import re
from collections.abc import Iterator
from pathlib import Path

from lithier.errors import LithierError
from lithier.formats.streams import open_text
from lithier.formats.table import Row, Table

FASTTEXT_LABEL = re.compile(r"(?<!\S)__label__(\S+)")


def read_lines(lines: Iterator[str], source: str) -> Table:
    return Table(
        source, ["text"], (Row(number, [line.rstrip("\r\n")]) for number, line in enumerate(lines, 1))
    )


def read_fasttext(lines: Iterator[str], source: str) -> Table:
    def rows() -> Iterator[Row]:
        for number, line in enumerate(lines, 1):
            labels = set(FASTTEXT_LABEL.findall(line))
            if len(labels) > 1:
                raise LithierError(f"{source}, line {number}: a text has {len(labels)} labels. Keep one.")
            if line.strip():
                yield Row(number, [FASTTEXT_LABEL.sub("", line).strip(), "".join(labels)])

    return Table(source, ["text", "label"], rows())


def read_folder(folder: Path, encoding: str | None) -> Table:
    def rows() -> Iterator[Row]:
        for number, path in enumerate(files_in(folder), 1):
            inside = path.relative_to(folder)
            with open_text(path, encoding) as stream:
                text = stream.read()
            yield Row(number, [inside.as_posix(), text, inside.parts[0] if len(inside.parts) > 1 else ""])

    return Table(str(folder), ["id", "text", "label"], rows())


def files_in(folder: Path) -> list[Path]:
    """The files at any depth, without those that operating systems leave."""

    def is_litter(path: Path) -> bool:
        parts = path.relative_to(folder).parts
        return any(part.startswith(".") or part in ("Thumbs.db", "desktop.ini", "__MACOSX") for part in parts)

    return sorted(path for path in folder.rglob("*") if path.is_file() and not is_litter(path))
