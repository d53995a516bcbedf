"""A table as every format gives it: named columns, and a stream of rows of text."""

import unicodedata
from array import array
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any, NamedTuple

from lithier.errors import LithierError, some, suggest

ROWS_A_BLOCK = 5000
_UNSEEN = "\0\u200b\ufeff"  # padding, and spaces without width


class Typed(str):
    """The text of a cell that its file stores as a number, a date or the like, with that value."""

    value: Any

    @staticmethod
    def of(text: str, value: Any) -> "Typed":
        """A cell that reads as `text` and is written back as `value`."""
        cell = Typed(text)
        cell.value = value
        return cell


class Row(NamedTuple):
    """A row's cells, and the line of its file on which it starts."""

    line: int
    cells: list[str]


@dataclass(frozen=True)
class RowBlock:
    """Rows of one width, held by column: a list for each of a million rows costs more than parsing them."""

    lines: Sequence[int]
    columns: list[list[str]]

    @staticmethod
    def of(rows: Sequence[Row]) -> "RowBlock":
        """These rows, by column."""
        by_column = zip(*(row.cells for row in rows), strict=True)
        return RowBlock([row.line for row in rows], list(map(list, by_column)))

    def __len__(self) -> int:
        return len(self.lines)

    def __iter__(self) -> Iterator[Row]:
        return map(Row, self.lines, map(list, zip(*self.columns, strict=True)))

    def __getitem__(self, rows: slice) -> "RowBlock":
        return RowBlock(self.lines[rows], [column[rows] for column in self.columns])


@dataclass
class Table:
    """An open table. Its rows can be taken once: as `blocks`, as `rows`, in `batches` or by `read`."""

    source: str
    columns: list[str]
    blocks: Iterator[RowBlock]
    delimiter: str = ""
    # What the file itself declares of its columns:
    nominal: frozenset[str] = frozenset()  # those that hold categories
    target: str | None = None  # the class
    not_features: frozenset[str] = frozenset()
    has_names: bool = True  # False if the file does not name its columns, so that the reader has
    names_may_be_data: bool = False  # whether the header could as well be the first row

    @property
    def rows(self) -> Iterator[Row]:
        """The rows, one at a time."""
        return chain.from_iterable(self.blocks)

    def batches(self, most_rows: int, most_characters: int) -> Iterator[list[Row]]:
        """The rows in lists, which end at either limit. None is held back while a pipe is waited for."""
        for block in self.blocks:
            batch, size = [], 0
            for row in block:
                batch.append(row)
                size += sum(map(len, row.cells))
                if len(batch) >= most_rows or size >= most_characters:
                    yield batch
                    batch, size = [], 0
            if batch:
                yield batch

    def read(self, places: Sequence[int]) -> RowBlock:
        """The columns at these positions, whole."""
        lines = array("q")
        columns: list[list[str]] = [[] for _ in places]
        for block in filter(None, self.blocks):
            lines.extend(block.lines)
            for column, place in zip(columns, places, strict=True):
                column += block.columns[place]
        return RowBlock(lines, columns)

    def peek(self) -> list[list[str]]:
        """The first cells of each column, which stay in the table. Of a pipe, those that have arrived."""
        first = next(filter(None, self.blocks), None)
        if first is None:
            return [[] for _ in self.columns]
        self.blocks = chain([first], self.blocks)
        return first[:ROWS_A_BLOCK].columns

    def find(self, name: str) -> int:
        """The position of the column that the user named."""
        position = self.columns.index(name) if name in self.columns else self.first_of([name])
        if position is None:
            nearest = suggest(name, self.columns)
            hint = f" {nearest}" if nearest.endswith("?") else ""
            raise LithierError(f"{self.source} has no column {name!r}.{hint} {self.found()}")
        return position

    def first_of(self, names: Iterable[str], taken: Sequence[int | None] = ()) -> int | None:
        """The position of the first of these names that is a column, whatever its letter case."""
        positions = {
            fold(column): i for i, column in reversed(list(enumerate(self.columns))) if i not in taken
        }
        return next((positions[fold(name)] for name in names if fold(name) in positions), None)

    def found(self) -> str:
        """A sentence that lists the columns, for the end of a message."""
        return f"The columns found are {some(self.columns, most=30)}."


def in_blocks(rows: Iterable[Row]) -> Iterator[list[Row]]:
    """The rows in lists of a few thousand."""
    rest = iter(rows)
    while block := list(islice(rest, ROWS_A_BLOCK)):
        yield block


def clean(cell: str) -> str:
    """A name or a label without the differences that nobody can see."""
    return unicodedata.normalize("NFC", cell.strip().strip(_UNSEEN).strip().replace("\u00a0", " "))


def fold(name: str) -> str:
    """A name as it is compared, whatever its letter case and the space around it."""
    return unicodedata.normalize("NFKC", name).strip().casefold()


def cell_of(value: Any) -> str:
    """The cell for a number, truth value or the like; a whole number is spelt without a decimal point."""
    is_whole = isinstance(value, float) and value.is_integer()
    return Typed.of(str(int(value)), int(value)) if is_whole else Typed.of(str(value), value)
