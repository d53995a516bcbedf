"""The rows that Python gives a text classifier, as `Inputs`."""

from collections.abc import Iterable, Sequence
from typing import Any, TypeAlias

import pandas as pd

from lithier.errors import LithierError, some
from lithier.formats.layout import Layout
from lithier.text.inputs import Inputs, as_texts

Rows: TypeAlias = Iterable[str] | pd.DataFrame


def layout_of(X: Rows, category: str | Sequence[str] | None) -> Layout:
    """A frame's columns are texts, but for those named as categories. A plain list is one column of texts."""
    categories = (category,) if isinstance(category, str) else tuple(map(str, category or ()))
    if not isinstance(X, pd.DataFrame):
        if categories:
            raise LithierError("With `category`, give the rows as a DataFrame that has those columns.")
        return Layout(("text",), label="label")
    texts = tuple(str(name) for name in X.columns if str(name) not in categories)
    if not texts:
        raise LithierError("The rows need a column of texts beside the categories.")
    return Layout(texts, categories, "label")


def inputs_of(X: Rows, layout: Layout) -> Inputs:
    """The columns of the layout, by name. In a frame, a missing cell is an empty text."""
    if not isinstance(X, pd.DataFrame):
        if len(layout.inputs) > 1:
            raise LithierError(f"Give the rows as a DataFrame with the columns {some(layout.inputs)}.")
        return Inputs.of_texts(X)
    frame = X.rename(columns=str)
    names = list(frame.columns) if frame.shape[1] == len(layout.inputs) == 1 else layout.inputs
    if wrong := [name for name in names if list(frame.columns).count(name) != 1]:
        raise LithierError(f"The rows need one column {some(wrong)}. They have {some(frame.columns)}.")
    return Inputs([as_texts(map(_as_text, frame[name].tolist())) for name in names], len(layout.text))


def _as_text(cell: Any) -> str:
    if isinstance(cell, str):
        return cell
    if pd.isna(cell):
        return ""
    # One missing cell turns a column of whole numbers into floats, and the code 7 must stay 7.
    return str(int(cell)) if isinstance(cell, float) and cell.is_integer() else str(cell)
