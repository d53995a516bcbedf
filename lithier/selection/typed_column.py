"""One column as the selectors see it, and the columns that can tell nothing: constants and ids."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from lithier.selection.id_names import is_id_name, may_be_id_name, may_be_serial_name

FEWEST_ROWS_OF_AN_ID = 10
_NEARLY_ALL = 0.9
_LARGEST_EXACT_NUMBER = 2**53  # past it, different ids fall on one float


class Column(NamedTuple):
    """`values` are floats with NaN for the missing, or a category's codes, where missing has a code too."""

    name: Any
    values: np.ndarray
    is_category: bool

    @staticmethod
    def of(name: Any, cells: pd.Series, is_category: bool) -> "Column":
        """Type a frame's column. Infinity counts as missing."""
        if is_category:
            # Codes in order of appearance would tell the class, in a table that is sorted by it.
            codes, _ = pd.factorize(cells.astype(str).where(cells.notna()), sort=True, use_na_sentinel=False)
            return Column(name, codes, True)
        values = cells.to_numpy(float, na_value=np.nan)
        if np.isinf(values).any():
            values = np.where(np.isinf(values), np.nan, values)
        return Column(name, values, False)

    def is_constant(self) -> bool:
        """Whether all rows have the same value, or all have none."""
        if np.isnan(self.values[0]):
            return bool(np.isnan(self.values).all())
        return bool((self.values == self.values[0]).all())

    def is_id(self) -> bool:
        """Whether nearly every row has a category of its own, or a number that serves as its name."""
        if not self.is_category:
            return is_numeric_id(str(self.name), self.values)
        sizes = np.bincount(self.values)
        n_rows, n_others = len(self.values), len(self.values) - sizes.max()  # the commonest may be a blank
        if len(sizes) < FEWEST_ROWS_OF_AN_ID:
            return len(sizes) == n_rows > 3
        return bool(n_others >= n_rows / 2 and len(sizes) - 1 >= _NEARLY_ALL * n_others)


def is_numeric_id(name: str, values: np.ndarray) -> bool:
    """Whether these are whole numbers, nearly each once, that count the rows from 0 or 1 or are named as ids.

    A few blank cells, and a few rows that were repeated or deleted, do not hide an id.
    """
    known = values[np.isfinite(values)]
    if len(known) < FEWEST_ROWS_OF_AN_ID:
        return False
    if is_id_name(name):
        return are_distinct_whole_numbers(values) or bool(known.min() > _LARGEST_EXACT_NUMBER)
    # A run that starts elsewhere, as years do, is a measure unless its name says otherwise.
    may_count_rows = known.min() in (0, 1) or may_be_serial_name(name)
    counts_rows = may_count_rows and np.mean(np.diff(known) == 1) >= _NEARLY_ALL
    once_counted_rows = may_be_id_name(name) and np.ptp(known) < 2 * len(known)  # perhaps since shuffled
    return bool(counts_rows or once_counted_rows) and are_distinct_whole_numbers(values)


def are_distinct_whole_numbers(values: np.ndarray) -> bool:
    """Whether nearly every row that has a number has a whole one of its own, too often for chance."""
    known = values[np.isfinite(values)]
    if len(known) < max(FEWEST_ROWS_OF_AN_ID, len(values) / 2) or (known % 1).any():
        return False
    return len(np.unique(known)) >= _NEARLY_ALL * len(known)
