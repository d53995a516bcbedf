"""Format columns as lines of CSV or JSON Lines. Working a column at a time is ten times as fast as by row."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise, repeat
from typing import Any, TypeAlias

import numpy as np

from lithier import escape


@dataclass(frozen=True)
class Coded:
    """A column of few distinct values, such as labels, each of which is spelled once."""

    values: np.ndarray
    codes: np.ndarray  # each cell's position among the values


@dataclass(frozen=True)
class Lists:
    """A column of JSON arrays. `items` has those of all rows, and `sizes` each row's number of them."""

    items: Column
    sizes: np.ndarray


@dataclass(frozen=True)
class Objects:
    """A column of JSON objects, with a column for each key."""

    keys: Sequence[str]
    columns: Sequence[Column]


# An array holds scores, which are written with six decimals, and NaN where a row has none.
Column: TypeAlias = Sequence[Any] | np.ndarray | Coded | Lists | Objects
Speller: TypeAlias = Callable[[Sequence[Any]], Sequence[str]]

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

    def fields(cells: Sequence[Any]) -> Sequence[str]:
        if to_terminal:
            cells = [escape.terminal(cell) if isinstance(cell, str) else cell for cell in cells]
        return _quoted(escape.csv_cells(_as_texts(cells), guard), delimiter)

    lines = list(map(delimiter.join, zip(*_spelled_columns(columns, fields, missing=""), strict=True)))
    if len(columns) == 1:  # a blank line would be no row
        return [line or '""' for line in lines]
    return lines


def _quoted(texts: Sequence[str], delimiter: str) -> Sequence[str]:
    """Let the csv module write the cells that have a special character. Most columns have none."""
    specials = delimiter + _SPECIAL
    joined = "".join(texts)
    if not any(character in joined for character in specials):
        return texts
    has_special = re.compile(f"[{re.escape(specials)}]").search
    rows = [row for row, text in enumerate(texts) if has_special(text)]
    fields = list(texts)
    for row, field in zip(rows, escape.csv_lines(([texts[row]] for row in rows), delimiter), strict=True):
        fields[row] = field
    return fields


def _as_texts(cells: Sequence[Any]) -> Sequence[str]:
    if all(issubclass(kind, str) for kind in set(map(type, cells))):
        return cells
    return ["" if cell is None else str(cell) for cell in cells]


def json_lines(names: Sequence[str], columns: Sequence[Column]) -> list[str]:
    """Return each row's object. A cell that its file stored as a number stays one.

    >>> json_lines(["id", "score"], [["a"], np.array([1 / 3])])
    ['{"id": "a", "score": 0.333333}']
    """
    pieces: list[Iterable[str]] = []
    for name, cells in zip(names, _spelled_columns(columns, escape.json_fields, missing="null"), strict=True):
        opening = ", " if pieces else "{"
        pieces += [repeat(f"{opening}{escape.json_text(name)}: "), cells]
    return list(map("".join, zip(*pieces, repeat("}"), strict=False)))


def joined_items(items: Sequence[str], sizes: np.ndarray, separator: str) -> list[str]:
    """Join each row's items, of which it has as many as `sizes` says.

    >>> joined_items(["a", "b", "c"], np.array([2, 0, 1]), ";")
    ['a;b', '', 'c']
    """
    bounds = accumulate(sizes.tolist(), initial=0)
    return [separator.join(items[start:end]) for start, end in pairwise(bounds)]


def values_of(column: Column) -> Sequence[Any]:
    """Return the cells of a column that is not nested as Python's values, with None for a missing score."""
    assert not isinstance(column, Lists | Objects)
    if isinstance(column, Coded):
        return column.values[column.codes].tolist()
    if isinstance(column, np.ndarray):
        return [round(score, 6) if score == score else None for score in column.tolist()]
    return column


def _spelled_columns(columns: Sequence[Column], fields: Speller, missing: str) -> list[Sequence[str]]:
    distinct = {id(column): column for column in columns}  # one that is written twice is spelled once
    spelled = {key: _spelled(column, fields, missing) for key, column in distinct.items()}
    return [spelled[id(column)] for column in columns]


def _spelled(column: Column, fields: Speller, missing: str) -> Sequence[str]:
    if isinstance(column, np.ndarray):
        return _spelled_scores(column, missing)
    if isinstance(column, Coded):
        used, positions = np.unique(column.codes, return_inverse=True)
        return np.array(fields(column.values[used].tolist()), object)[positions].tolist()
    if isinstance(column, Objects):
        return json_lines(column.keys, column.columns)
    if isinstance(column, Lists):
        items = _spelled(column.items, fields, missing)
        return [f"[{text}]" for text in joined_items(items, column.sizes, ", ")]
    return fields(column)


def _spelled_scores(scores: np.ndarray, missing: str) -> list[str]:
    """Return `str(round(score, 6))` of each score. Looking up its digits takes a tenth of the time."""
    scaled = scores.astype(np.float64) * 1e6
    millionths = np.rint(scaled)
    # Python writes the smallest with an exponent, and rounds a seeming tie by digits that scaling has lost.
    is_tie = np.abs(scaled - millionths) == 0.5
    is_usual = (millionths >= 100) & (millionths < 1e6) & ~is_tie
    first, last = np.divmod(np.where(is_usual, millionths, 0).astype(np.intp), 1000)
    texts = _FIRST_DECIMALS[first] + _LAST_DECIMALS[last]
    is_other = last == 0  # with those whose first decimals may end in zeros
    others = np.where(is_tie, scores, millionths / 1e6)[is_other]
    distinct, positions = np.unique(others, return_inverse=True)
    spelled = [missing if score is None else str(score) for score in values_of(distinct)]
    texts[is_other] = np.array(spelled, object)[positions]
    return texts.tolist()
