"""The quoted rows of a table: the methods that exist only in print. They are shown, and never tested."""

from collections.abc import Sequence

import pandas as pd

from lithier.config.cells import is_method
from lithier.config.published import PublishedTable, comparable
from lithier.config.schema import TableSpec
from lithier.report.frames import NO_VALUE, published_for

QUOTED = "quoted"


def with_quoted(table: PublishedTable, spec: TableSpec, rows: pd.DataFrame) -> pd.DataFrame | None:
    """Return the printed values of these rows, and of the quoted methods, which the column `quoted` marks."""
    printed = published_for(table, rows)
    is_quoted = pd.Series(False, table.values.index)
    for key in {*spec.rows, *spec.columns} & table.quoted.keys():
        is_quoted |= table.values[key].isin(table.quoted[key])
    methods = [key for key in table.label_columns if is_method(key)]
    for key in spec.where.keys() & methods:
        wanted = [comparable(value) for value in spec.where[key]]
        is_quoted &= table.values[key].map(comparable).isin(wanted)
    quoted = published_for(table._replace(values=table.values[is_quoted]), rows, unmatched=methods)
    if quoted is None:
        return printed
    quoted = quoted.assign(**{QUOTED: True})
    if printed is None:
        return quoted
    return pd.concat([printed.assign(**{QUOTED: False}), quoted])


def append_quoted(data: pd.DataFrame, quoted: pd.DataFrame, keys: Sequence[str]) -> pd.DataFrame:
    """Append the quoted values. A key that the file lacks has the table's one value, or none."""
    for key in keys:
        if key not in quoted:
            value = NO_VALUE
            if data[key].nunique() == 1:
                value = data[key].iloc[0]
            quoted = quoted.assign(**{key: value})
    quoted = quoted[[name for name in quoted if name in (*data, QUOTED)]].assign(best=False, worse=False)
    return pd.concat([data.assign(**{QUOTED: False}), quoted], ignore_index=True)
