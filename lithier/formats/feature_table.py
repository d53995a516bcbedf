"""Read a table as typed features and a class."""

from collections.abc import Callable, Collection, Sequence
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from lithier.errors import LithierError, warn
from lithier.formats.dates import date_readings
from lithier.formats.labelled import count_classes, warn_of_lookalikes, with_labels
from lithier.formats.names import LABEL_NAMES, is_id_name
from lithier.formats.numbers import Reading, is_missing, reading
from lithier.formats.reader import Source, open_table
from lithier.formats.table import Row, Table, Typed, clean, fold

_FEWEST_ROWS_OF_AN_ID = 10


class FeatureTable(NamedTuple):
    """`frame` has float and category columns. `table` and `rows` are the file as it was."""

    frame: pd.DataFrame
    labels: np.ndarray
    target: str
    table: Table
    rows: list[Row]
    n_train: int  # the rows of `frame` that are not from a test file


class _Column(NamedTuple):
    """A column's distinct cells, with what each would be as a number."""

    name: str
    codes: np.ndarray
    cells: list[str]
    readings: list[Reading | None]  # None for a missing value

    @staticmethod
    def of(name: str, cells: Sequence[str]) -> "_Column":
        numbers: dict[str, int] = {}
        codes = np.array([numbers.setdefault(cell, len(numbers)) for cell in cells])
        return _Column(name, codes, list(numbers), [None if is_missing(c) else reading(c) for c in numbers])

    def votes_for_comma(self) -> int:
        """Cells that are numbers only with a decimal comma, less those that are only with a point."""
        return sum((each.point is None) - (each.comma is None) for each in self.readings if each)


def read_features(
    source: Source,
    target: str | None = None,
    categorical: Collection[str] | Literal["all"] = (),
    test: Source | None = None,
) -> FeatureTable:
    """A test file's rows follow the others, and are typed with them, so that both are read alike."""
    with open_table(source) as table:
        all_rows = list(table.rows)
    at_target = _target(table, target)
    rows, labels = with_labels(all_rows, at_target, table.source)
    sizes, n_train = count_classes(labels, table.source, table.columns[at_target]), len(rows)
    if len(sizes) > max(_FEWEST_ROWS_OF_AN_ID, len(labels) / 2):
        warn(f"{table.source}: the class column has {len(sizes):,} values. Is it the right one?")
    if test:
        test_rows, test_labels = _aligned(test, table.columns, at_target)
        rows, labels = rows + test_rows, labels + test_labels

    def place(row: int) -> str:
        return f"{test.path if test and row >= n_train else table.source}, line {rows[row].line}"

    named = table.columns if categorical == "all" else [table.columns[table.find(n)] for n in categorical]
    categories = table.nominal.union(named)
    cells = zip(table.columns, zip(*(row.cells for row in rows), strict=True), strict=True)
    columns = [_Column.of(*pair) for i, pair in enumerate(cells) if i != at_target]
    votes = sum(np.sign(column.votes_for_comma()) for column in columns)
    typed = {
        column.name: _categories(column, table)
        if column.name in categories
        else _numbers_or_categories(column, votes, table, place)
        for column in columns
    }
    return FeatureTable(
        pd.DataFrame(typed), np.array(labels, object), table.columns[at_target], table, all_rows, n_train
    )


def _aligned(source: Source, columns: Sequence[str], at_target: int) -> tuple[list[Row], list[str]]:
    with open_table(source) as table:
        places = [table.find(name) for name in columns]
        rows = (Row(row.line, [row.cells[place] for place in places]) for row in table.rows)
        return with_labels(rows, at_target, table.source)


def _target(table: Table, name: str | None) -> int:
    if len(table.columns) < 2:
        raise LithierError(f"{table.source} needs a class column and at least one more. {table.found()}")
    position = table.find(name) if name else table.first_of([*LABEL_NAMES, "outcome", "species"])
    chosen = len(table.columns) - 1 if position is None else position
    is_plain = fold(table.columns[chosen]) in ("label", "class", "target")
    if not name and (position is None or not (is_plain or chosen == len(table.columns) - 1)):
        warn(f"{table.source}: the column {table.columns[chosen]!r} is taken as the class. See --target.")
    return chosen


def _numbers_or_categories(
    column: _Column, table_votes: int, table: Table, place: Callable[[int], str]
) -> pd.Series:
    votes = column.votes_for_comma() or table_votes
    comma = votes > 0 if votes else table.delimiter == ";" and any("," in cell for cell in column.cells)
    numbers = [np.nan if each is None else each[int(comma)] for each in column.readings]
    is_word = np.array([number is None for number in numbers])[column.codes]
    values = np.array(numbers, float)[column.codes]
    n_words, n_numbers = is_word.sum(), np.isfinite(values).sum()

    def tell(row: int, what: str) -> None:
        cell = column.cells[column.codes[row]]
        warn(f"{place(row)}: {cell[:40]!r} in the column {column.name!r} {what}")

    if not n_words and not n_numbers:
        warn(f"{table.source}: the column {column.name!r} has no values, or only unsaved formulas.")
    if n_words and (n_numbers < 2 or n_words > max(1, n_numbers / 10)):
        present = [cell for cell, each in zip(column.cells, column.readings, strict=True) if each]
        if dates := date_readings(present):
            if len(dates) > 1:
                tell(
                    is_word.argmax(),
                    "is read with the day first. If that is wrong, write dates as 2024-01-31.",
                )
            return pd.Series(np.array([dates[0].get(cell, np.nan) for cell in column.cells])[column.codes])
        if n_numbers >= n_words:
            tell(is_word.argmax(), "is no number, so the whole column is read as categories.")
        return _categories(column, table)
    if n_words:
        tell(is_word.argmax(), f"is no number; {n_words:,} such cell(s) count as missing. See --categorical.")
    doubtful = [bool(each and None not in each and each.point != each.comma) for each in column.readings]
    if not votes and any(doubtful):
        first = doubtful.index(True)
        if "," in column.cells[first] or table.delimiter == ";":
            tell(
                int(np.argmax(column.codes == first)),
                f"can be read in two ways; it is {numbers[first]:g} here.",
            )
    return _categories(column, table) if _is_id(column.name, values) else pd.Series(values).where(np.isfinite)


def _is_id(name: str, values: np.ndarray) -> bool:
    """Whole numbers, each once, that count the rows or are named as ids. As categories, they rank last."""
    if (
        len(values) < _FEWEST_ROWS_OF_AN_ID
        or len(np.unique(values)) < len(values)
        or not np.isfinite(values).all()
    ):
        return False
    return not (values % 1).any() and (is_id_name(name) or bool((np.diff(values) == 1).all()))


def _categories(column: _Column, table: Table) -> pd.Series:
    names = [None if clean(cell) in ("", "?") else clean(cell) for cell in column.cells]
    if not any(isinstance(cell, Typed) for cell in column.cells):
        warn_of_lookalikes(filter(None, names), f"{table.source}: in the column {column.name!r},")
    return pd.Series(np.array(names, object)[column.codes], dtype="category")
