"""Take the frames and series of Polars and the like as those of pandas, on which the selectors work."""

from typing import Any

import narwhals.stable.v2 as narwhals
import pandas as pd

from lithier.formats.frames import is_frame, is_series


def as_pandas(value: Any) -> Any:
    """Return another library's frame or series as one of pandas, and anything else as it is."""
    if isinstance(value, pd.DataFrame | pd.Series):
        return value
    if is_frame(value):
        columns = narwhals.from_native(value, eager_only=True).iter_columns()
        return pd.DataFrame({column.name: _as_series(column) for column in columns}, copy=False)
    if is_series(value):
        return _as_series(narwhals.from_native(value, series_only=True))
    return value


def _as_series(column: narwhals.Series) -> pd.Series:
    """Convert a column without `to_pandas`, which needs PyArrow."""
    if column.dtype.is_integer() or column.dtype.is_float():
        return pd.Series(column.to_numpy(), name=column.name)
    return pd.Series(column.to_list(), name=column.name)
