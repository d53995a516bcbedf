"""A table as every format gives it: named columns, and a stream of rows of text."""

import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from lithier.errors import LithierError, some, suggest


class Typed(str):
    """The text of a cell that its file stores as a number, a date or the like, with that value."""

    value: Any

    @staticmethod
    def of(text: str, value: Any) -> "Typed":
        cell = Typed(text)
        cell.value = value
        return cell


class Row(NamedTuple):
    line: int
    cells: list[str]


@dataclass
class Table:
    source: str
    columns: list[str]
    rows: Iterator[Row]
    delimiter: str = ""
    nominal: frozenset[str] = frozenset()  # columns that the file itself declares to be categories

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
        return f"The columns found are {some(self.columns, most=30)}."


def clean(cell: str) -> str:
    """A name or a label without the differences that nobody can see."""
    return unicodedata.normalize("NFC", cell.strip().replace("\u00a0", " "))


def fold(name: str) -> str:
    return unicodedata.normalize("NFKC", name).strip().casefold()
