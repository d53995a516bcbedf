"""Split delimited text into cells: with pandas where its quoting is regular, or else a record at a time."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from lithier import escape
from lithier.errors import LithierError
from lithier.formats.decoding import Chunk
from lithier.formats.table import Row, RowBlock, Typed

NO_DELIMITER = "\x1f"  # for a table of one column
SPACES = " "  # stands for any run of spaces and tabs
_MOST_CHARACTERS_A_CELL = 50_000_000
_FEWEST_CHARACTERS_FOR_PANDAS = 50_000


class Splitter:
    """Splits the chunks of one file, in order. A quoted cell may run from one chunk into the next."""

    def __init__(self, delimiter: str, source: str) -> None:
        csv.field_size_limit(max(csv.field_size_limit(), _MOST_CHARACTERS_A_CELL))
        self.delimiter, self.source = delimiter, source
        self._width = 1  # of the widest row so far
        self._unfinished = Chunk(1, "")  # a record whose quoted cell is still open

    def grid(self, chunks: Iterable[Chunk]) -> Iterator[RowBlock | list[Row]]:
        """The rows of each chunk: a block if all have one width, or else perhaps a list."""
        for chunk in chunks:
            if self._unfinished.text:
                chunk = Chunk(self._unfinished.first_line, self._unfinished.text + chunk.text)
            if regular := self._regular(chunk):
                block, self._unfinished = regular
                self._width = max(self._width, len(block.columns))
                if escape.MAY_HOLD_GUARD.search(chunk.text):
                    block = RowBlock(
                        block.lines, [list(map(escape.unguarded, each)) for each in block.columns]
                    )
                yield block
            else:
                yield list(self.records(chunk, len(self._unfinished.text) > _MOST_CHARACTERS_A_CELL))
        yield list(self.records(self._unfinished, is_last=True))

    def records(self, chunk: Chunk, is_last: bool) -> Iterator[Row]:
        """The chunk's rows, one at a time. Unless it is the last, one with an open quote is held back."""
        lines, at, broken_until = chunk.lines(), 0, 0
        has_guards = escape.MAY_HOLD_GUARD.search(chunk.text)
        while at < len(lines):
            cells, n_lines = self._unquoted(lines[at]), 1
            if '"' in lines[at]:
                # What a stray quote ran over is not searched again, as that would take quadratic time.
                end = at + 1 if at < broken_until else len(lines)
                quoted, n_read = _quoted(lines, at, end, self.delimiter)
                if quoted is _STILL_OPEN and end == len(lines) and not is_last:
                    break
                if quoted and not self._are_whole_rows(lines[at : at + n_read]):
                    cells, n_lines = self._marked_if_empty(quoted), n_read
                else:
                    self._check_stray_quote(lines[at], cells, chunk.first_line + at)
                    broken_until = max(broken_until, at + n_read - 1)
            self._width = max(self._width, len(cells))
            yield Row(chunk.first_line + at, list(map(escape.unguarded, cells)) if has_guards else cells)
            at += n_lines
        self._unfinished = Chunk(chunk.first_line + at, "".join(lines[at:]))

    def _regular(self, chunk: Chunk) -> tuple[RowBlock, Chunk] | None:
        if len(chunk.text) < _FEWEST_CHARACTERS_FOR_PANDAS or self.delimiter == SPACES:
            return None
        from lithier.formats.regular import split_regular  # slow to import, and a few lines do without

        return split_regular(chunk, self.delimiter)

    def _unquoted(self, line: str) -> list[str]:
        return line.split() if self.delimiter == SPACES else line.rstrip("\r\n").split(self.delimiter)

    def _are_whole_rows(self, lines: Sequence[str]) -> bool:
        """Many TSV files know no quoting: whole rows between two stray quotes are rows all the same."""
        if self.delimiter != "\t" or len(lines) == 1 or self._width == 1:
            return False
        return all(line.count("\t") + 1 == self._width for line in lines if line.strip())

    def _marked_if_empty(self, cells: list[str]) -> list[str]:
        """`""` alone is how a table of one column writes an empty cell, unlike a blank line."""
        return [Typed.of("", "")] if cells == [""] and self._width == 1 else cells

    def _check_stray_quote(self, line: str, cells: Sequence[str], number: int) -> None:
        """A quote that opens no cell is text, if the line has the right number of cells as it stands."""
        if len(cells) != self._width or (self.delimiter == NO_DELIMITER and ',"' in line):
            raise LithierError(
                f"{self.source}, line {number}: a double quote opens a cell and does not close it. "
                'Put the whole cell in quotes, and write "" for each quote inside it.'
            )


_STILL_OPEN: list[str] = []


def _quoted(lines: Sequence[str], start: int, end: int, delimiter: str) -> tuple[list[str] | None, int]:
    """The record that starts at `start`, None if its quoting is broken, or `_STILL_OPEN`; and its lines."""

    def following() -> Iterator[str]:
        is_aligned = delimiter == SPACES and not lines[start].startswith('"')  # with tabs too, perhaps
        yield lines[start].strip().replace("\t", " ") + "\n" if is_aligned else lines[start]
        yield from (lines[at] for at in range(start + 1, end))
        raise EOFError

    options: dict[str, Any] = {"delimiter": delimiter, "strict": True}
    options["skipinitialspace"] = delimiter == SPACES or _has_space_before_quote(lines[start], delimiter)
    # R and MySQL write a quote inside a cell as \", where the standard doubles it.
    for escapechar in (None, "\\") if '\\"' in lines[start] else (None,):
        reader = csv.reader(following(), escapechar=escapechar, **options)
        try:
            return next(reader), reader.line_num
        except EOFError:
            return _STILL_OPEN, reader.line_num
        except (csv.Error, ValueError):
            continue
    return None, reader.line_num


def _has_space_before_quote(line: str, delimiter: str) -> bool:
    """Whether a cell opens with spaces and then a quote, as in `a, "b"`."""
    if f'{delimiter} "' not in line:
        return False
    mark = re.escape(delimiter)
    return bool(re.match(rf'(?:(?:"(?:[^"]|"")*+"|(?!")[^{mark}]*+){mark})+? +"', line))
