"""Tell a table's ids from its features: numbers that name rows, and repeated ids that name groups of rows."""

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple, NoReturn

import numpy as np
import pandas as pd

from lithier.codes import factorize
from lithier.errors import LithierError, quoted_list
from lithier.formats.table import clean
from lithier.formats.values import is_id_name

MIN_ROWS_FOR_ID = 10
NEARLY_ALL = 0.9
_LARGEST_EXACT_NUMBER = 2**53  # beyond it, different ids map to the same float
_MIN_EXPECTED_REPEATS = 7  # a measure then has none about once in a thousand times
_CLOSEST_GAPS = 0.95  # the share of the gaps that count, so that a jump to a new series hides nothing
_FIRST_YEAR = 1500
_LAST_YEAR = 2100
_MANY_GROUPS = 10


class GroupColumn(NamedTuple):
    """The column whose equal values stay on one side of every split, and each row's group number."""

    column: str
    numbers: np.ndarray

    @staticmethod
    def of(column: str, cells: Sequence[str]) -> "GroupColumn":
        """Number the column's values. A row without a value is a group of its own."""
        values = [row if value in ("", "?") else value for row, value in enumerate(map(clean, cells))]
        return GroupColumn(column, factorize(values)[0])

    @property
    def n_groups(self) -> int:
        """The number of groups."""
        return len(np.unique(self.numbers))


def is_numeric_id(name: str, values: np.ndarray, labels: np.ndarray) -> bool:
    """Return whether these are nearly unique whole numbers that are named as ids, or are a running number.

    A few blank cells and repeated rows do not hide an id. Numbers that may be either raise an error.

    >>> labels = np.array(["a", "b"] * 10)
    >>> is_numeric_id("ticket", np.arange(5001.0, 5021), labels)
    True
    >>> is_numeric_id("price", np.arange(20.0) ** 3, labels)
    False
    """
    known = values[np.isfinite(values)]
    if len(known) < MIN_ROWS_FOR_ID:
        return False
    if is_id_name(name) and known.min() > _LARGEST_EXACT_NUMBER:
        return True
    if len(known) < len(values) / 2 or (known % 1).any():
        return False
    distinct = np.unique(known)
    if len(distinct) < NEARLY_ALL * len(known):
        return False
    if is_id_name(name):
        return True
    if _is_running_number(distinct, n_repeats=len(known) - len(distinct)):
        if distinct[0] >= _FIRST_YEAR and distinct[-1] <= _LAST_YEAR:
            _refuse(name, f"runs from {distinct[0]:.0f} to {distinct[-1]:.0f}, so it may be years or an id")
        return True
    if _is_sorted(known) and _is_sorted(factorize(labels)[0]):
        _refuse(name, "follows the order of the rows, as the class does, so it may be a measure or an id")
    return False


def _refuse(name: str, doubt: str) -> NoReturn:
    raise LithierError(
        f"The column {name!r} {doubt}. Name it in --numeric to keep it, or in --categorical to set it aside. "
        "In Python and in configs, these are `numeric` and `categorical`."
    )


def _is_sorted(values: np.ndarray) -> bool:
    steps = np.diff(values)
    return bool((steps >= 0).all() or (steps <= 0).all())


def _is_running_number(distinct: np.ndarray, n_repeats: int) -> bool:
    """Return whether the sorted numbers lie so close that a measure would repeat, and yet they hardly do.

    Measures coincide by chance, as birthdays do. Numbers that are handed out do not, in any order of rows.
    """
    gaps = np.sort(np.diff(distinct))
    usual_gap = gaps[: int(np.ceil(_CLOSEST_GAPS * len(gaps)))].mean()
    share_taken = np.arange(len(distinct)) / len(distinct) / usual_gap
    expected_repeats = -np.log1p(-share_taken).sum()
    return bool(expected_repeats >= _MIN_EXPECTED_REPEATS and n_repeats < expected_repeats / 10)


def find_group(frame: pd.DataFrame, labels: np.ndarray, features: Collection[Any] = ()) -> str | None:
    """Return the column that is a repeated id, if any. Raise an error if there are several.

    `features` are the columns that the user has declared to be features.
    """
    found = []
    for position, name in enumerate(frame.columns):
        if is_id_name(str(name)) and name not in features and _names_groups(frame.iloc[:, position], labels):
            found.append(name)
    if len(found) > 1:
        raise LithierError(
            f"{quoted_list(found)} are all repeated ids. Name the one whose rows must stay in one fold with "
            "--group, or give --group '' if there is none. In a config that is `group`, and in Python "
            "`groups`; or name those that are features in `categorical`."
        )
    if found:
        return found[0]
    min_values = max(_MANY_GROUPS, 2 * len(set(labels)))
    for name, cells in frame.items():
        if name not in features and _gives_away_class(cells, labels, min_values):
            raise LithierError(
                f"The column {name!r} has many values, each with one class, as the id of a patient would. "
                "Name it in --group if it is one, or give --group '' if it is a feature. In a config that is "
                "`group`, and in Python `groups`."
            )
    return None


def _gives_away_class(cells: pd.Series, labels: np.ndarray, min_values: int) -> bool:
    """Return whether these are many words, or a sorted run of numbers, that repeat within one class each."""
    is_filled = ~pd.isna(cells.array)
    filled = cells.array[is_filled]
    is_number = cells.dtype.kind in "iuf"
    if is_number and not _is_sorted(np.asarray(filled, float)):
        return False
    codes, distinct = filled.factorize()
    if len(distinct) < min_values:
        return False
    if is_number:
        is_run = np.median(abs(np.diff(np.asarray(distinct, float)))) == 1
        may_be_id = is_run and len(distinct) < NEARLY_ALL * len(codes)
    else:
        may_be_id = len(distinct) <= len(codes) / 2
    return bool(may_be_id) and _has_one_class_each(codes, labels[is_filled])


def _has_one_class_each(codes: np.ndarray, labels: np.ndarray) -> bool:
    return len(set(zip(codes, labels, strict=True))) == codes.max() + 1


def _names_groups(cells: pd.Series, labels: np.ndarray) -> bool:
    """Return whether the values repeat, and either are many or give away the class."""
    is_filled = cells.notna().to_numpy()
    filled = cells[is_filled]
    if filled.dtype.kind == "f" and (filled % 1).any():
        return False
    codes, distinct = pd.factorize(filled)
    if len(distinct) < 2:
        return False
    n_others = len(filled) - np.bincount(codes).max()  # the commonest value may stand for "unknown"
    if len(distinct) - 1 >= NEARLY_ALL * n_others:
        return False
    if len(distinct) >= _MANY_GROUPS:
        return True
    # A few stores with rows of every class are categories. A few patients with one class each are not.
    return _has_one_class_each(codes, labels[is_filled])
