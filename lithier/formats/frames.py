"""Read what Python holds in place of a file: a data frame or a series, of pandas, Polars or the like."""

from collections.abc import Iterable
from typing import Any

import narwhals.stable.v2 as narwhals
import numpy as np
from narwhals.stable.v2.dependencies import is_into_dataframe, is_into_series, is_pandas_dataframe

from lithier.formats.table import Columns, RowBlock, Table, cell_of, is_missing_value, is_whole_float


def is_frame(value: Any) -> bool:
    """Return whether this is a data frame that holds its rows, as a lazy one does not."""
    return is_into_dataframe(value)


def is_series(value: Any) -> bool:
    """Return whether this is one column of a data frame."""
    return is_into_series(value)


def series_values(series: Any) -> list[Any]:
    """Return a series as a list of Python's values."""
    return narwhals.from_native(series, series_only=True).to_list()


def as_array(data: Any) -> np.ndarray:
    """Return a series or a frame as an array. One column's codes stay whole beside a missing one."""
    if is_series(data):
        column = narwhals.from_native(data, series_only=True)
    elif data.shape[1] == 1:
        (column,) = narwhals.from_native(data, eager_only=True).iter_columns()
    else:
        return np.asarray(data)
    if not column.null_count():
        return np.asarray(data)
    values = column.to_list()
    return np.fromiter((int(value) if is_whole_float(value) else value for value in values), object)


def frame_table(frame: Any, source: str) -> Table:
    """Return a frame as a table, whose rows count from 1. A column that nobody reads costs nothing."""
    if is_pandas_dataframe(frame):  # narwhals refuses a repeated name, even of a column that is not read
        named = list(frame.items())
    else:
        columns = narwhals.from_native(frame, eager_only=True).iter_columns()
        named = [(column.name, column) for column in columns]
    cells = Columns(len(named), lambda position: as_cells(named[position][1].to_list()))
    block = RowBlock(range(1, len(frame) + 1), cells)
    return Table(source, [str(name) for name, _ in named], iter([block]))


def as_cells(values: Iterable[Any]) -> list[str]:
    """Return the cells that a file of these values would have.

    One missing value turns a column of whole numbers into floats, and the code 7 must stay 7.

    >>> as_cells(["a", None, 7.0, float("nan")])
    ['a', '', '7', '']
    """
    return [value if isinstance(value, str) else _as_cell(value) for value in values]


def _as_cell(value: Any) -> str:
    return "" if is_missing_value(value) else str(cell_of(value))
