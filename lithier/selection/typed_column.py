"""One column as the selectors see it, and the columns that can tell nothing: constants and ids."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from lithier.selection.id_names import is_id_name

FEWEST_ROWS_OF_AN_ID = 10


class Column(NamedTuple):
    """`values` are floats with NaN for the missing, or a category's codes, where missing has a code too."""

    name: Any
    values: np.ndarray
    is_category: bool

    @staticmethod
    def of(name: Any, cells: pd.Series, is_category: bool) -> "Column":
        """Type a frame's column. Infinity counts as missing."""
        if is_category:
            codes, _ = pd.factorize(cells.astype(str).where(cells.notna()), use_na_sentinel=False)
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
        n_rows, n_categories = len(self.values), self.values.max() + 1
        return bool(n_categories == n_rows > 3 or n_categories >= max(FEWEST_ROWS_OF_AN_ID, 0.9 * n_rows))


def is_numeric_id(name: str, values: np.ndarray) -> bool:
    """Whether these are whole numbers, each once, that count the rows or are named as ids."""
    counts_rows = len(values) > 1 and values[1] - values[0] == 1 and bool((np.diff(values) == 1).all())
    return (counts_rows or is_id_name(name)) and are_distinct_whole_numbers(values)


def are_distinct_whole_numbers(values: np.ndarray) -> bool:
    """Whether every row has a whole number of its own, in a table too long for that to be chance."""
    if len(values) < FEWEST_ROWS_OF_AN_ID or not np.isfinite(values).all():
        return False
    return not (values % 1).any() and len(np.unique(values)) == len(values)
