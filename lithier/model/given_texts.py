"""Read the X that Python gives a text classifier: a list of texts, a series, a data frame or a mapping."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from lithier.errors import LithierError, quoted_list
from lithier.formats.frames import as_cells, frame_table, is_frame, is_series, series_values
from lithier.formats.table import Columns, Layout, RowBlock, Table, is_missing_value
from lithier.text.inputs import Inputs

_WRONG_FORM = "Expected a list of strings, one for each document; or a series, a data frame or a mapping."


def training_inputs(X: Any, category: str | Sequence[str] | None) -> tuple[Inputs, Layout]:
    """Take every column as texts, except for those named in `category`."""
    rows = _read(X)
    if isinstance(category, str):
        category = [category]
    categories = tuple(str(name) for name in category or ())
    if isinstance(rows, Table):
        texts = tuple(name for name in rows.columns if name not in categories)
    elif categories:
        raise LithierError("With `category`, give the rows as a DataFrame that has those columns.")
    else:
        texts = ("text",)
    if not texts:
        raise LithierError("The rows need a column of texts beside the categories.")
    layout = Layout(text=texts, category=categories, label="label")
    return _inputs(rows, layout), layout


def model_inputs(X: Any, layout: Layout) -> Inputs:
    """Take the columns that a model was trained on. A single column serves whatever its name."""
    return _inputs(_read(X), layout)


def _inputs(rows: Table | list[str], layout: Layout) -> Inputs:
    if not isinstance(rows, Table):
        if len(layout.inputs) > 1:
            raise LithierError(f"Give the rows as a DataFrame with the columns {quoted_list(layout.inputs)}.")
        return Inputs.of_texts(rows)
    is_single = len(rows.columns) == len(layout.inputs) == 1
    names = rows.columns if is_single else layout.inputs
    wrong = [name for name in names if rows.columns.count(name) != 1]
    if wrong:
        raise LithierError(
            f"The rows need one column {quoted_list(wrong)}. They have {quoted_list(rows.columns)}."
        )
    block = rows.read([rows.columns.index(name) for name in names])
    return Inputs.of_columns(block.columns, len(layout.text))


def _read(X: Any) -> Table | list[str]:
    """Return the named columns that X has, or else its texts. A missing value is an empty text."""
    if not isinstance(X, list):  # which is the commonest, and these checks take as long as a short text
        if isinstance(X, Mapping):
            return _mapping_table(X)
        if is_frame(X):
            return frame_table(X, "X")
        if is_series(X):
            X = series_values(X)
        elif not _is_column(X) or getattr(X, "ndim", 1) != 1:
            raise LithierError(_WRONG_FORM)
    values = list(X)
    kinds = set(map(type, values))
    if kinds <= {str}:
        return values
    if all(issubclass(kind, Mapping) for kind in kinds):
        names = dict.fromkeys(name for row in values for name in row)
        return _mapping_table({name: [row.get(name) for row in values] for name in names})
    if not all(isinstance(value, str) or is_missing_value(value) for value in values):
        raise LithierError(_WRONG_FORM)
    return as_cells(values)


def _mapping_table(mapping: Mapping[Any, Any]) -> Table:
    """Read a mapping of names to columns, or to the cells of one row."""
    are_columns = {_is_column(value) for value in mapping.values()}
    if are_columns == {False}:
        columns = [[value] for value in mapping.values()]
    elif are_columns == {True}:
        columns = [list(value) for value in mapping.values()]
    else:
        columns = []
    if len({len(column) for column in columns}) != 1:
        raise LithierError("A mapping must have one value for each column, or else lists of one length.")
    names = [str(name) for name in mapping]

    def cells(position: int) -> list[str]:
        """Only a column that is read has to hold single values."""
        types = set(map(type, columns[position]))
        for kind in types:
            if issubclass(kind, Iterable) and not issubclass(kind, str):
                raise LithierError(f"The column {names[position]!r} holds a {kind.__name__}, and not a text.")
        return as_cells(columns[position])

    block = RowBlock(range(1, len(columns[0]) + 1), Columns(len(columns), cells))
    return Table("X", names, iter([block]))


def _is_column(value: Any) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping)
