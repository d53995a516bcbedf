"""The `Table` that every reader returns: named columns and a stream of rows. Also the usual column names."""

import re
import unicodedata
from array import array
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain
from typing import Any, NamedTuple

from lithier.errors import LithierError, quoted_list, suggest, warn

ROWS_PER_BLOCK = 5000
# A string in single or double quotes, with backslash escapes.
QUOTED_STRING = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_INVISIBLE = "\0\u200b\ufeff"  # padding, and zero-width spaces
_CELL_SEPARATOR = "\0"
TEXT_NAMES = (
    *("text", "content", "body", "document", "sentence", "description", "message", "review", "comment"),
    *("utterance", "query", "question", "abstract", "tweet", "title"),
)
LABEL_NAMES = ("label", "class", "target", "category", "intent", "topic", "labels", "tag", "class-att")
_OTHER_NAMES = ("id", "name", "code", "type", "date", "number", "group", "subject", "summary", "answer")


class TypedCell(str):
    """The text of a cell that its file stores as a number, a date or the like, with that value."""

    __slots__ = ("value",)
    value: Any

    @staticmethod
    def of(text: str, value: Any) -> "TypedCell":
        """Create a cell that reads as `text` and is written back as `value`."""
        cell = TypedCell(text)
        cell.value = value
        return cell


class Row(NamedTuple):
    """A row's cells, and the line of its file on which it starts."""

    line: int
    cells: list[str]
    repeats: int = 1  # one blank row of a grid may stand for a run of them

    def cell_at(self, position: int) -> str:
        """Return the cell, which is empty beyond the row's end."""
        if position < len(self.cells):
            return self.cells[position]
        return ""

    def filled(self) -> set[int]:
        """Return the positions of the cells that are not blank."""
        return {position for position, cell in enumerate(self.cells) if cell.strip()}


class Columns(Sequence[list[str]]):
    """Columns whose cells are made when first asked for, so that one which nobody reads costs nothing."""

    def __init__(self, width: int, make: Callable[[int], list[str]]) -> None:
        self._width = width
        self._make = make
        self._made: dict[int, list[str]] = {}

    def __len__(self) -> int:
        return self._width

    def __getitem__(self, position: Any) -> Any:
        if not 0 <= position < self._width:
            raise IndexError(position)
        if position not in self._made:
            self._made[position] = self._make(position)
        return self._made[position]


@dataclass(frozen=True)
class RowBlock:
    """Rows of equal width, stored by column, because a list per row costs more than parsing the row."""

    lines: Sequence[int]
    columns: Sequence[list[str]]
    errors: Mapping[int, str] = field(default_factory=dict)  # in a dialogue: the malformed rows', by line

    @staticmethod
    def of(rows: Sequence[Row]) -> "RowBlock":
        """Transpose rows into a block."""
        by_column = zip(*(row.cells for row in rows), strict=True)
        columns = [list(cells) for cells in by_column]
        return RowBlock([row.line for row in rows], columns)

    def __len__(self) -> int:
        return len(self.lines)

    def __iter__(self) -> Iterator[Row]:
        cells_by_row = map(list, zip(*self.columns, strict=True))
        return map(Row, self.lines, cells_by_row)

    def __getitem__(self, rows: slice) -> "RowBlock":
        columns = Columns(len(self.columns), lambda position: self.columns[position][rows])
        return RowBlock(self.lines[rows], columns, self.errors)

    def with_columns(self, positions: Sequence[int]) -> "RowBlock":
        """Return the block with only these columns, in this order."""
        return replace(self, columns=Columns(len(positions), lambda i: self.columns[positions[i]]))

    def with_rows(self, indices: Sequence[int]) -> "RowBlock":
        """Return the block with only these rows."""

        def cells_at(position: int) -> list[str]:
            cells = self.columns[position]
            return [cells[index] for index in indices]

        lines = [self.lines[index] for index in indices]
        return RowBlock(lines, Columns(len(self.columns), cells_at), self.errors)

    def cut(self, needed: Collection[int], most_rows: int, most_characters: int) -> Iterator["RowBlock"]:
        """Halve the block until each part is one row, or its `needed` columns keep within both limits."""
        # Joining is quicker than adding up the cells' lengths.
        sizes = (len("".join(self.columns[position])) for position in needed)
        if (len(self) <= most_rows and sum(sizes) <= most_characters) or len(self) == 1:
            yield self
        else:
            middle = len(self) // 2
            yield from self[:middle].cut(needed, most_rows, most_characters)
            yield from self[middle:].cut(needed, most_rows, most_characters)


@dataclass
class Table:
    """An open table. Its rows can be consumed once: as `blocks`, as `rows`, in `batches` or by `read`."""

    source: str
    columns: list[str]
    blocks: Iterator[RowBlock]
    delimiter: str = ""
    # What the file itself declares about its columns:
    nominal: frozenset[str] = frozenset()  # those that contain categories
    target: str | None = None  # the class
    not_features: frozenset[str] = frozenset()
    verdicts: str | None = None  # says of each row whether a person accepted its label
    repeats: Mapping[str, Sequence[str]] = field(default_factory=dict)  # later columns that had the same name
    inferred: str = ""  # the flags for what was inferred of a dialect, where that is not plain CSV's
    has_names: bool = True  # False if the file does not name its columns, so the reader made up names
    names_may_be_data: bool = False  # whether the header could as well be the first row
    predicted: bool | None = None  # whether the user says that it is the output of `predict`
    has_error_rows: bool = False  # whether a malformed line gives a row with its message, and ends nothing

    @property
    def rows(self) -> Iterator[Row]:
        """The rows, one at a time."""
        return chain.from_iterable(self.blocks)

    def filled_blocks(self) -> Iterator[RowBlock]:
        """Iterate over the blocks that have any rows."""
        return filter(len, self.blocks)

    def batches(self, needed: Collection[int], most_rows: int, most_characters: int) -> Iterator[RowBlock]:
        """Yield the rows in blocks that keep within both limits. No row is delayed by waiting for a pipe."""
        for block in self.filled_blocks():
            yield from block.cut(needed, most_rows, most_characters)

    def read(self, positions: Sequence[int]) -> RowBlock:
        """Read all rows of the columns at these positions."""
        lines = array("q")
        columns: list[list[str]] = [[] for _ in positions]
        for block in self.filled_blocks():
            lines.extend(block.lines)
            for column, position in zip(columns, positions, strict=True):
                column += block.columns[position]
        return RowBlock(lines, columns)

    def peek(self) -> Sequence[list[str]]:
        """Return each column's first cells without consuming them; of a pipe, those that have arrived."""
        first = next(self.filled_blocks(), None)
        if first is None:
            return [[] for _ in self.columns]
        self.blocks = chain(iter([first]), self.blocks)  # the iterator frees the block once it is read
        return first[:ROWS_PER_BLOCK].columns

    def without(self, names: Sequence[str]) -> "Table":
        """Return the table without those of these columns that it has."""
        dropped = [self.find(name) for name in names if self.first_of([name]) is not None]
        if not dropped:
            return self
        kept = [i for i in range(len(self.columns)) if i not in dropped]
        blocks = (block.with_columns(kept) for block in self.filled_blocks())
        columns = [self.columns[i] for i in kept]
        target = self.target if self.target in columns else None
        return replace(self, columns=columns, blocks=blocks, target=target)

    def find(self, name: str) -> int:
        """Return the position of the column that the user named."""
        if name in self._positions:
            return self._positions[name]
        position = self.first_of([name])
        if position is None:
            nearest = suggest(name, self.columns)
            hint = f" {nearest}" if nearest.endswith("?") else ""
            raise LithierError(f"{self.source} has no column {name!r}.{hint} {self.found()}")
        return position

    def first_of(self, names: Iterable[str], taken: Sequence[int | None] = ()) -> int | None:
        """Return the position of the first of these names that is a column, ignoring letter case."""
        for name in names:
            for position in self._folded_positions.get(fold(name), ()):
                if position not in taken:
                    return position
        return None

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {column: position for position, column in enumerate(self.columns)}

    @cached_property
    def _folded_positions(self) -> dict[str, list[int]]:
        positions = defaultdict(list)
        for position, column in enumerate(self.columns):
            positions[fold(column)].append(position)
        return positions

    def found(self) -> str:
        """Return a sentence that lists the columns, for the end of a message."""
        reading = f", as it was read with {self.inferred}" if self.inferred else ""
        return f"The columns found are {quoted_list(self.columns, most=30)}{reading}."


def in_blocks(rows: Iterable[Row]) -> Iterator[list[Row]]:
    """Yield the rows in lists of `ROWS_PER_BLOCK`. Those before a malformed one come before its error."""
    block = []
    try:
        for row in rows:
            block.append(row)
            if len(block) == ROWS_PER_BLOCK:
                yield block
                block = []
    except LithierError:
        yield block
        raise
    if block:
        yield block


def clean(cell: str) -> str:
    """Normalise a name or label, removing invisible differences."""
    return unicodedata.normalize("NFC", cell.strip().strip(_INVISIBLE).strip().replace("\u00a0", " "))


def fold(name: str) -> str:
    """Normalise a name for comparison, ignoring letter case and surrounding space."""
    return unicodedata.normalize("NFKC", name).strip().casefold()


def distinct_names(names: Sequence[str], source: str) -> list[str]:
    """Make names distinct: an empty third one becomes `column3`, and a repeated one gets a number."""
    columns: dict[str, None] = {}
    renamed = []
    for number, name in enumerate(names, 1):
        cleaned = clean(name)
        column = cleaned or f"column{number}"
        while column in columns:
            column = f"{column}.{number}"
        if cleaned and column != cleaned:
            renamed.append(column)
        columns[column] = None
    if renamed:
        warn(f"{source}: columns that repeat a name get their number after it: {quoted_list(renamed)}.")
    return list(columns)


def cell_of(value: Any) -> str:
    """Return the cell for a number, boolean or the like. A whole number is written without a point."""
    if is_whole_float(value):
        value = int(value)
    return TypedCell.of(str(value), value)


def is_whole_float(value: Any) -> bool:
    """Return whether this is a float such as 7.0, which may have been the code 7."""
    return isinstance(value, float) and value.is_integer()


def is_missing_value(value: Any) -> bool:
    """Return whether one of Python's values is None, or what a data frame has in its place, such as NaN."""
    if value is None:
        return True
    if getattr(value, "ndim", 0):
        return False
    try:
        return bool(value != value)
    except TypeError:  # pandas.NA is neither equal nor unequal to itself
        return True


class StoredRows:
    """All rows of a table. CSV cells are joined into long strings, which saves 60 bytes per cell."""

    def __init__(self, table: Table) -> None:
        self.lines = array("q")
        self._pieces: list[list[str | list[str]]] = [[] for _ in table.columns]
        for block in table.filled_blocks():
            self.lines.extend(block.lines)
            for pieces, cells in zip(self._pieces, block.columns, strict=True):
                if table.delimiter:
                    pieces.append(_joined(cells))
                else:
                    pieces.append(cells)

    def __len__(self) -> int:
        return len(self.lines)

    def column(self, position: int) -> list[str]:
        """Return the cells of one column, each as it was read."""
        cells: list[str] = []
        for piece in self._pieces[position]:
            if isinstance(piece, str):
                cells += piece.split(_CELL_SEPARATOR)
            else:
                cells += piece
        return cells

    def clear(self) -> None:
        """Free the cells, which can take more memory than the numbers that were read from them."""
        self._pieces.clear()


def _joined(cells: list[str]) -> str | list[str]:
    joined = _CELL_SEPARATOR.join(cells)
    if joined.count(_CELL_SEPARATOR) != len(cells) - 1:  # a cell contains the separator
        return cells
    return joined


class Layout(NamedTuple):
    """Columns by name. A reader finds the text and label columns that are left unnamed."""

    text: tuple[str, ...] = ()
    category: tuple[str, ...] = ()
    label: str | tuple[str, ...] | None = None  # several are columns of 0 and 1, each named for its label
    label_separator: str | None = None  # between the labels in a cell; "" says that a cell is one label

    @property
    def inputs(self) -> tuple[str, ...]:
        """The columns that a classifier reads, in the order in which it takes them."""
        return self.text + self.category

    @property
    def label_columns(self) -> tuple[str, ...]:
        """The one column of labels, or the several, or none."""
        if isinstance(self.label, str):
            return (self.label,)
        return self.label or ()


UNNAMED = Layout()


def count_usual_names(cells: Iterable[str]) -> int:
    """Count the distinct usual column names among these cells."""
    names = {fold(cell.strip().strip('"')) for cell in cells}
    return len(names & {*TEXT_NAMES, *LABEL_NAMES, "id"})


def looks_like_column_name(cell: str) -> bool:
    """Return whether the cell is one or two words that end in a usual column name, such as `job title`."""
    words = re.split(r"[\s_]+", fold(cell))
    return len(words) <= 2 and words[-1] in (*TEXT_NAMES, *LABEL_NAMES, *_OTHER_NAMES)
