"""Read a table as a class column and features, inferring which are numbers, dates or categories."""

import io
import re
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from lithier.codes import factorize
from lithier.errors import LithierError, quoted_list, warn
from lithier.formats.ids import MIN_ROWS_FOR_ID, GroupColumn, find_group, is_numeric_id
from lithier.formats.labels import (
    check_shared_labels,
    count_classes,
    labelled_cells,
    labelled_rows,
    refuse_continuous,
    refuse_objects,
    warn_of_similar_values,
)
from lithier.formats.nested import unnested
from lithier.formats.reader import open_table
from lithier.formats.source import Source
from lithier.formats.spelling import match_spelling
from lithier.formats.table import LABEL_NAMES, StoredRows, Table, TypedCell, clean, fold
from lithier.formats.values import ParsedNumber, date_interpretations, is_missing, parse_number

_ONLY_CLASS_NAMES = ("label", "class", "target", "labels", "class-att", "outcome")  # which no feature has
_USUAL_MISSING = dict.fromkeys(["", "?", "NA", "NaN"], "nan")
_TAGGED_MISSING = re.compile(r"\s*\.[A-Za-z_]\s*")  # as Stata and SAS write them
_BARE = re.compile(r"(?:[-+.0-9eE]++|nan)*+")
_WITHOUT_UNIT = re.compile(r"-?\d[\d., ]*([eE][-+]?\d+)?")
_MIN_CELLS_FOR_PANDAS = 2000  # it parses three times as fast as Python, but is slow to start


class FeatureTable(NamedTuple):
    """A table of features. `table` and `rows` are the raw file.

    `frame` has float and category columns. Its ids are categories, and the column of groups is not in it.
    """

    frame: pd.DataFrame
    labels: np.ndarray
    target: str
    table: Table
    rows: StoredRows
    n_train: int  # the rows of `frame` that are not from a held-out file
    group: GroupColumn | None
    kept: Sequence[int]  # the positions of those rows in the file, which may have others without a label


class _Part(NamedTuple):
    """The labelled rows of one file."""

    table: Table
    rows: StoredRows
    target: str
    kept: Sequence[int]
    labels: list[str]

    def cells(self, name: str) -> list[str]:
        cells = self.rows.column(self.table.find(name))
        return cells if len(self.kept) == len(cells) else [cells[row] for row in self.kept]

    def location(self, row: int) -> str:
        return f"{self.table.source}, line {self.rows.lines[self.kept[row]]}"


def read_features(
    source: Source,
    target: str | None = None,
    categorical: Collection[str] | Literal["all"] = (),
    held_out: Sequence[Source] = (),
    group: str | None = None,
    numeric: Collection[str] = (),
) -> FeatureTable:
    """Read a table of features. The rows of `held_out` files are appended, and types are inferred together.

    A continuous class column raises an error, unless it is named in `categorical`. The column `group` is
    neither a feature nor the class. By default it is a repeated id, and "" says that there is none. A column
    that is named in `numeric` or `categorical` is not taken for the group, nor one in `numeric` for an id.
    """
    train = _read_part(source, target, group)
    table = train.table
    n_train = len(train.labels)
    aside = [table.columns[table.find(group)]] if group else []
    sizes = count_classes(train.labels, table.source, train.target)
    named = [] if categorical == "all" else [table.columns[table.find(name)] for name in categorical]
    if train.target not in table.nominal.union(named):
        description = f"{table.source}: the class column {train.target!r}"
        override = "name the column in --categorical, or under `categorical` in a config"
        refuse_continuous(train.labels, description, override, among_codes=categorical == "all")
    if len(sizes) > max(MIN_ROWS_FOR_ID, n_train / 2):
        many = f"{table.source}: the column {train.target!r} has {len(sizes):,} values in {n_train:,} rows."
        if not (target or table.target or train.target in table.nominal.union(named)):
            raise LithierError(f"{many} Name the class column with --target. {table.found()}")
        warn(f"{many} Is it the class?")
    measures = [table.columns[table.find(name)] for name in numeric]
    if both := [name for name in measures if name in named]:
        raise LithierError(f"{table.source}: {quoted_list(both)} cannot be both numeric and categorical.")
    categories = table.nominal.union(table.columns if categorical == "all" else named)
    categories = categories.difference(measures).union(aside)
    later_parts = [_read_part(file, train.target, group) for file in held_out]
    all_labels = list(train.labels)
    for part in later_parts:
        respelled = match_spelling(part.labels, train.labels)
        check_shared_labels(respelled, train.labels, part.table.source)
        all_labels += respelled

    def cells_of(name: str) -> list[str]:
        training_cells = train.cells(name)
        cells = training_cells
        for part in later_parts:
            later = part.cells(name)
            cells = cells + (match_spelling(later, training_cells) if name in categories else later)
        return cells

    def location_of(row: int) -> str:
        for part in train, *later_parts:
            if row < len(part.labels):
                break
            row -= len(part.labels)
        return part.location(row)

    names = _feature_names(table, [train.target, *aside])
    labels = np.array(all_labels, object)

    def is_id(name: str, values: np.ndarray) -> bool:
        return name not in measures and is_numeric_id(name, values, labels)

    frame = TypeInference(table, cells_of, location_of, is_id).frame(names, categories)
    if words := [name for name in measures if name in frame and frame[name].dtype == "category"]:
        files = " and ".join(part.table.source for part in (train, *later_parts))
        raise LithierError(f"{files}: {quoted_list(words)} cannot be numeric: too many cells are words.")
    if group is None and (repeated_id := find_group(frame, labels, [*named, *measures])):
        frame = _without_repeated_id(frame, repeated_id, table)
        aside = [repeated_id]
    groups = GroupColumn.of(aside[0], cells_of(aside[0])) if aside else None
    return FeatureTable(frame, labels, train.target, table, train.rows, n_train, groups, train.kept)


def _without_repeated_id(frame: pd.DataFrame, name: str, table: Table) -> pd.DataFrame:
    override = "If it is a feature, name it in --categorical, or under `categorical` in a config."
    if frame.shape[1] == 1:
        raise LithierError(
            f"{table.source} has no column of features, as {name!r} is a repeated id. {override}"
        )
    warn(f"{table.source}: {name!r} is a repeated id, so it groups the folds and is no feature. {override}")
    return frame.drop(columns=name)


def _read_part(source: Source, target: str | None, group: str | None) -> _Part:
    with open_table(source._replace(whole=True)) as table:
        table = unnested(table, but=[target] if target else _ONLY_CLASS_NAMES)
        target_column = _find_target(table, target, [table.find(group)] if group else [])
        rows = StoredRows(table)
    cells = rows.column(target_column)
    refuse_objects(cells, rows.lines, table.source)
    sets = labelled_cells(cells)
    if several := next((cell for cell, labels in sets.items() if len(labels) != 1), None):
        line = rows.lines[cells.index(several)]
        raise LithierError(f"{table.source}, line {line}: a row has {len(sets[several])} labels. Keep one.")
    kept = labelled_rows(cells, sets, rows.lines, table.source)
    return _Part(table, rows, table.columns[target_column], kept, [sets[cells[row]][0] for row in kept])


def _find_target(table: Table, name: str | None, aside: Sequence[int]) -> int:
    if len(table.columns) < 2:
        raise LithierError(f"{table.source} needs a class column and at least one more. {table.found()}")
    if name and table.find(name) in aside:
        raise LithierError(
            f"{table.source}: {name!r} cannot be both the class and the group. {table.found()}"
        )
    if name:
        return table.find(name)
    if table.target and table.find(table.target) not in aside:
        return table.find(table.target)
    if (position := table.first_of(_ONLY_CLASS_NAMES, aside)) is not None:
        return position
    last = max(set(range(len(table.columns))) - set(aside))
    possible_names = [*LABEL_NAMES, "species"]
    rival = table.first_of(possible_names, aside)
    if rival is not None and fold(table.columns[last]) not in possible_names:
        raise LithierError(
            f"{table.source}: the class may be {table.columns[rival]!r}, by its name, or "
            f"{table.columns[last]!r}, as the last column. Name it with --target."
        )
    return last


def _feature_names(table: Table, taken: Sequence[str]) -> list[str]:
    others = [name for name in table.columns if name not in taken]
    if excluded := [name for name in others if name in table.not_features]:
        warn(
            f"{table.source}: {quoted_list(excluded)} are left out, as the file declares that they are not "
            "features."
        )
    if len(excluded) == len(others):
        raise LithierError(f"{table.source} has no column of features. {table.found()}")
    return [name for name in others if name not in table.not_features]


class _Column(NamedTuple):
    """A column's distinct cells, each also parsed as a number."""

    name: str
    codes: np.ndarray
    cells: list[str]
    readings: list[ParsedNumber | None]  # None for a missing value

    @staticmethod
    def of(name: str, cells: Sequence[str]) -> "_Column":
        codes, distinct = factorize(cells)
        readings = [None if is_missing(cell) else parse_number(cell) for cell in distinct]
        # Stata's .a is a missing number only among more numbers: .c, .h and .7 may be kinds of files.
        tagged = [i for i, cell in enumerate(distinct) if _TAGGED_MISSING.fullmatch(cell)]
        if len(tagged) <= sum(reading not in (None, (None, None)) for reading in readings):
            for i in tagged:
                readings[i] = None
        return _Column(name, codes, distinct, readings)

    def votes_for_comma(self) -> int:
        """Count the cells that parse only with a decimal comma, minus those that parse only with a point."""
        return sum((number.point is None) - (number.comma is None) for number in self.readings if number)

    def first_row(self, is_wanted: Sequence[bool]) -> int:
        """Return the first row whose cell is one of the wanted distinct cells."""
        return int(np.array(is_wanted)[self.codes].argmax())


class TypeInference(NamedTuple):
    """Infers the types of one table's columns."""

    table: Table
    cells_of: Callable[[str], Sequence[str]]  # a column's cells, by its name
    location_of: Callable[[int], str]  # a row's file and line, for warnings
    is_id: Callable[[str, np.ndarray], bool] | None = None  # whether a column's numbers are ids

    def frame(self, names: Sequence[str], categorical: Collection[str]) -> pd.DataFrame:
        """Return float and category columns. The table's columns vote on its decimal mark."""
        typed: dict[str, pd.Series] = {}
        undecided = []
        votes = 0
        for name in names:
            cells = self.cells_of(name)
            if name in categorical:
                typed[name] = self._categories(name, cells)
                continue
            numbers = plain_numbers(cells)
            has_points = _has_points(cells)
            if numbers is not None and (not has_points or _has_decimal_point(cells)):
                first_number = cells[int(np.isfinite(numbers).argmax())]
                typed[name] = self._numbers_or_ids(name, numbers, first_number)
                votes -= 1 if has_points else 0
            elif column_votes := (column := _Column.of(name, cells)).votes_for_comma():
                typed[name] = self._convert(column, column_votes)
                votes += 1 if column_votes > 0 else -1
            else:
                undecided.append(column)
        typed |= {column.name: self._convert(column, votes) for column in undecided}
        return pd.DataFrame({name: typed[name] for name in names}, copy=False)

    def _convert(self, column: _Column, votes_for_comma: int) -> pd.Series:
        if votes_for_comma:
            has_comma = votes_for_comma > 0
        else:
            has_comma = self.table.delimiter == ";" and any("," in cell for cell in column.cells)
        numbers = [np.nan if reading is None else reading[int(has_comma)] for reading in column.readings]
        is_word = [number is None for number in numbers]
        values = np.array(numbers, float)[column.codes]
        n_words = np.array(is_word)[column.codes].sum()
        n_numbers = np.isfinite(values).sum()
        if n_words and (n_numbers < 2 or n_words > max(1, n_numbers / 10)):
            return self._dates_or_categories(column, column.first_row(is_word), n_numbers >= n_words)
        if n_words:
            what = f"is not a number; {n_words:,} such cell(s) count as missing. See --categorical."
            self._warn(column, column.first_row(is_word), what)
        if not votes_for_comma:
            self._check_ambiguous_numbers(column, values)
        first_number = column.cells[column.codes[np.isfinite(values).argmax()]]
        return self._numbers_or_ids(column.name, values, first_number)

    def _check_ambiguous_numbers(self, column: _Column, values: np.ndarray) -> None:
        differs = [
            bool(number and None not in number and number.point != number.comma) for number in column.readings
        ]
        if not any(differs):
            return
        row = column.first_row(differs)
        # Beside commas or tabs, a point is decimal. Beside semicolons, either mark may be.
        if self.table.delimiter == ";":
            both = np.array([number for number in column.readings if number and None not in number]).T
            self._refuse_if_order_differs(
                column,
                row,
                both,
                "with a decimal mark or a mark between thousands",
                "without marks between thousands",
            )
        if "," in column.cells[column.codes[row]] or self.table.delimiter == ";":
            self._warn(column, row, f"can be read in two ways; it is {values[row]:g} here.")

    def _refuse_if_order_differs(
        self, column: _Column, row: int, readings: np.ndarray, ways: str, remedy: str
    ) -> None:
        """Raise an error if the readings order the rows differently; if not, a wrong one matters little."""
        if len({np.argsort(numbers, kind="stable").tobytes() for numbers in readings}) > 1:
            what = f"can be read in two ways, {ways}, and no other cell settles it."
            raise LithierError(f"{self._describe_cell(column, row)} {what} Write the column {remedy}.")

    def _dates_or_categories(self, column: _Column, first_word: int, is_mostly_numbers: bool) -> pd.Series:
        present = [cell for cell, reading in zip(column.cells, column.readings, strict=True) if reading]
        if dates := date_interpretations(present):
            if len(dates) > 1:
                days = np.array([list(reading.values()) for reading in dates])
                self._refuse_if_order_differs(
                    column, first_word, days, "with the day or the month first", "as 2024-01-31"
                )
                what = "is read with the day first. If that is wrong, write dates as 2024-01-31."
                self._warn(column, first_word, what)
            return pd.Series(np.array([dates[0].get(cell, np.nan) for cell in column.cells])[column.codes])
        if is_mostly_numbers:
            self._warn(column, first_word, "is not a number, so the whole column is read as categories.")
        return self._categories(column.name, self.cells_of(column.name))

    def _numbers_or_ids(self, name: str, values: np.ndarray, first_number: str) -> pd.Series:
        is_finite = np.isfinite(values)
        if not is_finite.any():
            warn(f"{self.table.source}: the column {name!r} has no values, or only unsaved formulas.")
        # A date or an amount of money is a measure.
        has_no_unit = _WITHOUT_UNIT.fullmatch(first_number.strip())
        if self.is_id and has_no_unit and self.is_id(name, values):  # as categories, they rank last
            return self._categories(name, self.cells_of(name))
        return pd.Series(np.where(is_finite, values, np.nan))

    def _categories(self, name: str, cells: Sequence[str]) -> pd.Series:
        codes, distinct = factorize(cells)
        names = [None if value in ("", "?") else value for value in map(clean, distinct)]
        if not any(isinstance(cell, TypedCell) for cell in distinct):
            warn_of_similar_values(filter(None, names), f"{self.table.source}: in the column {name!r},")
        return pd.Series(np.array(names, object)[codes], dtype="category")

    def _warn(self, column: _Column, row: int, what: str) -> None:
        warn(f"{self._describe_cell(column, row)} {what}")

    def _describe_cell(self, column: _Column, row: int) -> str:
        return (
            f"{self.location_of(row)}: {column.cells[column.codes[row]][:40]!r} in the column {column.name!r}"
        )


def plain_numbers(cells: Sequence[str]) -> np.ndarray | None:
    """Parse a column of machine-written numbers quickly. Return None if any cell needs `parse_number`.

    >>> plain_numbers(["1e3", "?"]), plain_numbers(["1_000"])
    (array([1000.,   nan]), None)
    """
    if not all(cells) or not _BARE.fullmatch("".join(cells)):
        cells = list(map(_USUAL_MISSING.get, cells, cells))
        if not _BARE.fullmatch("".join(cells)):
            return None
    with suppress(ValueError):
        if len(cells) < _MIN_CELLS_FOR_PANDAS:
            return np.array(cells, float)
        return pd.read_csv(io.StringIO("\n".join(cells)), header=None, dtype=float)[0].to_numpy()
    return None


def _has_decimal_point(cells: Sequence[str]) -> bool:
    """Return whether a bare number has a point that must be decimal, as in 1.5 but not 1.500."""
    return any("." in cell and parse_number(cell).comma is None for cell in cells)


def _has_points(cells: Sequence[str]) -> bool:
    """Return whether any cell is written with a point. Cells that the file stores as numbers do not count."""
    return "." in "".join(cells) and any("." in cell and not isinstance(cell, TypedCell) for cell in cells)
