"""Find the quoted rows of a table: the methods that exist only in print. They are shown, and never tested."""

import pandas as pd

from lithier.config.cells import is_method
from lithier.config.published import PublishedTable, comparable
from lithier.config.schema import TableSpec
from lithier.report.frames import published_for

QUOTED = "quoted"


def with_quoted(table: PublishedTable, spec: TableSpec, rows: pd.DataFrame) -> pd.DataFrame | None:
    """Return the printed values of these rows, and of the quoted methods, which the column `quoted` marks."""
    printed = published_for(table, rows)
    is_quoted = pd.Series(False, table.values.index)
    for key in {*spec.rows, *spec.columns} & table.quoted.keys():
        is_quoted |= table.values[key].isin(table.quoted[key])
    methods = [key for key in table.label_columns if is_method(key)]
    for key in spec.where.keys() & methods:
        is_quoted &= table.values[key].map(comparable).isin(list(map(comparable, spec.where[key])))
    quoted = published_for(table._replace(values=table.values[is_quoted]), rows, unmatched=methods)
    if quoted is None:
        return printed
    quoted = quoted.assign(**{QUOTED: True})
    return quoted if printed is None else pd.concat([printed.assign(**{QUOTED: False}), quoted])
