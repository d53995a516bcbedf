"""The class column. Columns are selected for classes alone, so a quantity is refused."""

import numpy as np
import pandas as pd
from sklearn.utils.multiclass import check_classification_targets

from lithier.errors import LithierError, some

_MOST_NUMBERED_CLASSES = 20  # with more, it takes many rows a value to show that they are classes
_FEWEST_ROWS_A_CLASS = 5
_ADVICE = "lithier works with classes only, so group the values into a few classes first."


def class_codes(y: np.ndarray) -> np.ndarray:
    """Each row's class as a code from 0, in the sorted order of the classes."""
    if y.dtype.kind == "f" and np.isfinite(y).all() and (y % 1).any():
        raise LithierError(f"y is continuous. {_ADVICE}")
    check_classification_targets(y)
    codes, names = pd.factorize(y, sort=True)
    if len(names) < 2:
        raise LithierError(f"There is only one class, {some(names)}; selection needs at least two.")
    return codes


def refuse_continuous(labels: np.ndarray, place: str, override: str, among_codes: bool = False) -> None:
    """Refuse a file's labels if they are a quantity, such as a price, and not the names of classes.

    `place` names the column in the message, and `override` says how to insist that they are classes.
    In a table whose numbers are said to be codes, they are refused only if few of them repeat.
    """
    values = pd.Series(pd.unique(labels), dtype=str)
    numbers = pd.to_numeric(values.str.replace(",", "."), errors="coerce").dropna()
    if len(numbers) < 0.9 * len(values):  # a few cells may be words for a missing value
        return
    is_many, has_fractions = len(values) > _MOST_NUMBERED_CLASSES, (numbers % 1 > 0).any()
    rows_a_value = len(labels) / len(values)
    run_from_one = not has_fractions and numbers.min() in (0, 1) and np.ptp(numbers) < len(values)
    if rows_a_value < 2:
        is_quantity = is_many or has_fractions
    else:
        is_thin = rows_a_value < _FEWEST_ROWS_A_CLASS and not run_from_one
        is_quantity = is_many and (has_fractions or is_thin) and not among_codes
    if is_quantity:
        raise LithierError(
            f"{place} is continuous: it holds {len(values):,} different numbers in {len(labels):,} rows. "
            f"{_ADVICE} If each number does name a class, {override}."
        )
