"""Read a table as typed features and a class."""

from collections.abc import Collection, Sequence
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from lithier.errors import LithierError, some, warn
from lithier.formats.column_types import Typist
from lithier.formats.labels import (
    check_shared_labels,
    count_classes,
    labelled_cells,
    labelled_rows,
    respellings,
)
from lithier.formats.names import LABEL_NAMES
from lithier.formats.reader import Source, open_table
from lithier.formats.stored_rows import StoredRows
from lithier.formats.table import Table, fold
from lithier.selection.target import refuse_continuous
from lithier.selection.typed_column import FEWEST_ROWS_OF_AN_ID

_ONLY_CLASS_NAMES = ("label", "class", "target", "labels", "class-att", "outcome")  # which no feature has


class FeatureTable(NamedTuple):
    """`frame` has float and category columns. `table` and `rows` are the file as it was."""

    frame: pd.DataFrame
    labels: np.ndarray
    target: str
    table: Table
    rows: StoredRows
    n_train: int  # the rows of `frame` that are not from a test file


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

    def place(self, row: int) -> str:
        return f"{self.table.source}, line {self.rows.lines[self.kept[row]]}"


def read_features(
    source: Source,
    target: str | None = None,
    categorical: Collection[str] | Literal["all"] = (),
    test: Source | None = None,
) -> FeatureTable:
    """A test file's rows follow the others, and are typed with them, so that both are read alike.

    A class column that holds a quantity is refused, unless it is named as `categorical`.
    """
    train = _read_part(source, target)
    table, n_train = train.table, len(train.labels)
    sizes = count_classes(train.labels, table.source, train.target)
    named = [] if categorical == "all" else [table.columns[table.find(name)] for name in categorical]
    if train.target not in table.nominal.union(named):
        place = f"{table.source}: the class column {train.target!r}"
        override = "name the column in --categorical, or under `categorical` in a config"
        refuse_continuous(np.array(train.labels, object), place, override, among_codes=categorical == "all")
    if len(sizes) > max(FEWEST_ROWS_OF_AN_ID, n_train / 2):
        many = f"{table.source}: the column {train.target!r} has {len(sizes):,} values in {n_train:,} rows."
        if not (target or table.target or train.target in table.nominal.union(named)):
            raise LithierError(f"{many} Name the class column with --target. {table.found()}")
        warn(f"{many} Is it the class?")
    categories = table.nominal.union(table.columns if categorical == "all" else named)
    tested = _read_part(test, train.target) if test else None
    test_labels = _spelt_like(tested.labels, train.labels) if tested else []
    if tested:
        check_shared_labels(test_labels, train.labels, tested.table.source)

    def cells_of(name: str) -> list[str]:
        cells = train.cells(name)
        if not tested:
            return cells
        return cells + (_spelt_like(tested.cells(name), cells) if name in categories else tested.cells(name))

    def place_of(row: int) -> str:
        return tested.place(row - n_train) if tested and row >= n_train else train.place(row)

    frame = Typist(table, cells_of, place_of).frame(_features(table, train.target), categories)
    labels = np.array(train.labels + test_labels, object)
    return FeatureTable(frame, labels, train.target, table, train.rows, n_train)


def _spelt_like(cells: list[str], like: list[str]) -> list[str]:
    return list(map(respellings(cells, like).get, cells, cells))


def _read_part(source: Source, target: str | None) -> _Part:
    with open_table(source._replace(whole=True)) as table:
        at_target = _target(table, target or table.target)
        rows = StoredRows(table)
    cells = rows.column(at_target)
    sets = labelled_cells(cells)
    if several := next((cell for cell, labels in sets.items() if len(labels) != 1), None):
        line = rows.lines[cells.index(several)]
        raise LithierError(f"{table.source}, line {line}: a row has {len(sets[several])} labels. Keep one.")
    kept = labelled_rows(cells, sets, rows.lines, table.source)
    return _Part(table, rows, table.columns[at_target], kept, [sets[cells[row]][0] for row in kept])


def _target(table: Table, name: str | None) -> int:
    if len(table.columns) < 2:
        raise LithierError(f"{table.source} needs a class column and at least one more. {table.found()}")
    if name:
        return table.find(name)
    if (position := table.first_of(_ONLY_CLASS_NAMES)) is not None:
        return position
    last, possible_names = len(table.columns) - 1, [*LABEL_NAMES, "species"]
    rival = table.first_of(possible_names)
    if rival is not None and fold(table.columns[last]) not in possible_names:
        raise LithierError(
            f"{table.source}: the class may be {table.columns[rival]!r}, by its name, or "
            f"{table.columns[last]!r}, as the last column. Name it with --target."
        )
    return last


def _features(table: Table, target: str) -> list[str]:
    others = [name for name in table.columns if name != target]
    if aside := [name for name in others if name in table.not_features]:
        warn(f"{table.source}: {some(aside)} are left out, as the file declares that they are no features.")
    if len(aside) == len(others):
        raise LithierError(f"{table.source} has no column of features. {table.found()}")
    return [name for name in others if name not in table.not_features]
