"""Read the split that a column of the user's file gives: its test folds, or its named parts."""

import re
from collections.abc import Collection, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from lithier.errors import LithierError, quoted_list
from lithier.escape import PLAIN_NUMBER
from lithier.formats.plain import files_in
from lithier.formats.reader import format_of, open_table
from lithier.formats.source import Source
from lithier.formats.table import clean, fold
from lithier.formats.values import is_missing

TRAINS = -1  # in place of a fold's number, as in scikit-learn's PredefinedSplit
VALIDATES = -2
MAX_FOLDS = 1000
_MAX_FOLDS_OF_ONE_ROW = 20  # more than this, and the column is an id or a measure
_PART_WORDS = {
    **dict.fromkeys(["train", "training"], TRAINS),
    **dict.fromkeys(["dev", "val", "valid", "validation"], VALIDATES),
    **dict.fromkeys(["test", "testing"], 0),
}


class FoldColumn(NamedTuple):
    """What a column says about each row of the files, including the rows without a label."""

    numbers: np.ndarray  # of the fold that tests the row, from 0; or `TRAINS`, or `VALIDATES`
    names: list[str]  # each fold's value in the column
    n_rows: list[int]  # of each file

    @property
    def has_validation(self) -> bool:
        """Whether some rows are a validation part."""
        return bool((self.numbers == VALIDATES).any())

    def of_rows(self, kept: Sequence[Sequence[int]]) -> np.ndarray:
        """Return the numbers of the rows at these positions in each file."""
        by_file = np.split(self.numbers, np.cumsum(self.n_rows)[:-1])
        return np.concatenate([numbers[list(rows)] for numbers, rows in zip(by_file, kept, strict=True)])


def read_folds(sources: Sequence[Source], column: str) -> FoldColumn:
    """Read the column from each file. Files that have not changed are read only once."""
    files = [file for source in sources for file in files_in(source.path) or [source.path]]
    states = [(status.st_size, status.st_mtime_ns, status.st_ino) for status in (f.stat() for f in files)]
    return _read_folds(tuple(sources), column, tuple(states))


@lru_cache(maxsize=128)
def _read_folds(sources: tuple[Source, ...], column: str, states: tuple[object, ...]) -> FoldColumn:
    by_file = [_read_values(source, column) for source in sources]
    values = [value for of_file in by_file for value in of_file]
    distinct = sorted(set(values), key=_natural_order)
    what = f"{sources[0].name}: the `fold` column {column!r}"
    if not distinct:
        raise LithierError(f"{sources[0].name} has no rows.")
    if len(distinct) == 1:
        raise LithierError(f"{what} has only the value {distinct[0]!r}, and a split needs two.")
    if len(distinct) > min(MAX_FOLDS, max(_MAX_FOLDS_OF_ONE_ROW, len(values) / 2)):
        raise LithierError(
            f"{what} has {len(distinct):,} values in {len(values):,} rows, which is too many for folds. "
            "To keep equal values on one side of a split, name it as `group`."
        )
    if any(fold(value) in _PART_WORDS for value in distinct):
        number_of = _number_parts(distinct, what)
        names = ["test"]
    else:
        names = [value for value in distinct if value != str(TRAINS)]
        number_of = {str(TRAINS): TRAINS} | {name: number for number, name in enumerate(names)}
    numbers = np.array([number_of[value] for value in values])
    return FoldColumn(numbers, names, [len(of_file) for of_file in by_file])


def _read_values(source: Source, column: str) -> list[str]:
    """Return the column's cells, with whole numbers written in one way."""
    file_format = format_of(source)
    if file_format in ("svmlight", "folder"):
        what = "a folder of texts" if file_format == "folder" else "an svmlight file"
        raise LithierError(
            f"{source.name} is {what}, which has no named column to be the `fold`. "
            "Use a table, or give `folds` or `test`."
        )
    with open_table(source._replace(whole=True, without=())) as table:
        if column.isdecimal() and column not in table.columns:
            raise LithierError(
                f"{source.name} has no column {column!r} to be the `fold`. "
                f"For cross-validation in {column} folds, write `folds: {column}`."
            )
        block = table.read([table.find(column)])
    [cells] = block.columns
    values = {}
    for cell in dict.fromkeys(cells):
        if is_missing(clean(cell)):
            raise LithierError(
                f"{source.name}, line {block.lines[cells.index(cell)]}: the `fold` column {column!r} has no "
                f"value. Give the row a fold, or {TRAINS} if it always trains."
            )
        values[cell] = re.sub(r"^(-?)0*([0-9]+)(\.0*)?$", r"\1\2", clean(cell))
    return [values[cell] for cell in cells]


def _natural_order(value: str) -> tuple[float, list[str | float], str]:
    """Return a key that puts numbers first, by size, and `cv2` before `cv10`.

    >>> sorted(["cv10", "10", "cv2", "9", "-3"], key=_natural_order)
    ['-3', '9', '10', 'cv2', 'cv10']
    """
    if PLAIN_NUMBER.fullmatch(value):
        return float(value), [], value
    pieces = re.split("([0-9]+)", fold(value))
    return np.inf, [float(piece) if i % 2 else piece for i, piece in enumerate(pieces)], value


def _number_parts(values: Collection[str], what: str) -> dict[str, int]:
    """Return each word's number. Refuse other values beside them: taken as folds, test rows would train."""
    others = [value for value in values if fold(value) not in _PART_WORDS]
    if others:
        raise LithierError(
            f"{what} names parts, and also has {quoted_list(others)}. "
            "Write `train`, `test` or `validation` in every row, or else number the folds."
        )
    numbers = {value: _PART_WORDS[fold(value)] for value in values}
    for needed in "train", "test":
        if _PART_WORDS[needed] not in numbers.values():
            raise LithierError(f"{what} names the parts {quoted_list(values)}, and none is `{needed}`.")
    return numbers
