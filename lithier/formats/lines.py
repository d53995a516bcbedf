"""Format columns as lines of CSV or JSON Lines. Working a column at a time is ten times as fast as by row."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from lithier import escape

# An array holds scores, which are written with six decimals, and NaN where a row has none.
Column = Sequence[Any] | np.ndarray

_SPECIAL = '"\t\r\n'  # with the delimiter, the characters for which a cell is quoted
_FIRST_DECIMALS = np.array([f"0.{number:03}" for number in range(1000)], object)
_LAST_DECIMALS = np.array([f"{number:03}".rstrip("0") for number in range(1000)], object)


def delimited_lines(
    columns: Sequence[Column],
    delimiter: str,
    to_terminal: bool = False,
    guard: Callable[[str], str] = escape.csv_cell,
) -> list[str]:
    """Return each row's line, without its end.

    >>> delimited_lines([["a,b", "=c"], np.array([0.25, np.nan])], ",")
    ['"a,b",0.25', "'=c,"]
    """
    has_special = False

    def fields(cells: Sequence[Any]) -> Sequence[str]:
        nonlocal has_special
        if to_terminal:
            cells = [escape.terminal(cell) if isinstance(cell, str) else cell for cell in cells]
        texts = escape.csv_cells(_as_texts(cells), guard)
        joined = "".join(texts)
        has_special = has_special or any(character in joined for character in delimiter + _SPECIAL)
        return texts

    rows = _spelled_rows(columns, fields, missing="")
    if has_special or len(columns) == 1:
        return escape.csv_lines(rows, delimiter)
    return list(map(delimiter.join, rows))  # the same lines, and most batches are such


def _as_texts(cells: Sequence[Any]) -> Sequence[str]:
    if all(issubclass(kind, str) for kind in set(map(type, cells))):
        return cells
    return ["" if cell is None else str(cell) for cell in cells]


def json_lines(names: Sequence[str], columns: Sequence[Column]) -> Iterator[str]:
    """Return each row's object. A cell that its file stored as a number stays one.

    >>> list(json_lines(["id", "score"], [["a"], np.array([1 / 3])]))
    ['{"id": "a", "score": 0.333333}']
    """
    members = (escape.json_text(name).replace("%", "%%") + ": %s" for name in names)
    template = "{" + ", ".join(members) + "}"
    return map(template.__mod__, _spelled_rows(columns, escape.json_fields, missing="null"))


def values_of(column: Column) -> Sequence[Any]:
    """Return a column's cells as Python's values, with None for a missing score."""
    if not isinstance(column, np.ndarray):
        return column
    return [round(score, 6) if score == score else None for score in column.tolist()]


def _spelled_rows(
    columns: Sequence[Column], fields: Callable[[Sequence[Any]], Sequence[str]], missing: str
) -> Iterator[tuple[str, ...]]:
    distinct = {id(column): column for column in columns}  # one that is written twice is spelled once
    spelled = {
        key: _spelled_scores(column, missing) if isinstance(column, np.ndarray) else fields(column)
        for key, column in distinct.items()
    }
    return zip(*(spelled[id(column)] for column in columns), strict=True)


def _spelled_scores(scores: np.ndarray, missing: str) -> list[str]:
    """Return `str(round(score, 6))` of each score. Looking up its digits takes a tenth of the time."""
    scaled = scores.astype(np.float64) * 1e6
    millionths = np.rint(scaled)
    # Python writes the smallest with an exponent, and rounds a seeming tie by digits that scaling has lost.
    is_usual = (millionths >= 100) & (millionths < 1e6) & (np.abs(scaled - millionths) != 0.5)
    first, last = np.divmod(np.where(is_usual, millionths, 0).astype(np.intp), 1000)
    texts = _FIRST_DECIMALS[first] + _LAST_DECIMALS[last]
    others = last == 0  # with those whose first decimals may end in zeros
    texts[others] = [missing if score is None else str(score) for score in values_of(scores[others])]
    return texts.tolist()
