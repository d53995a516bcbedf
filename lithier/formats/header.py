"""Find the header among the first rows of a grid of cells, or find that there is none."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from lithier.errors import some, warn
from lithier.formats.names import count_known, sounds_like_name
from lithier.formats.numbers import is_missing
from lithier.formats.source import Source
from lithier.formats.table import Row, clean

_MOST_TITLE_ROWS = 30
_NUMBER = re.compile(r"\s*+[+-]?(\d++[.,]?\d*+|[.,]\d++)([eE][+-]?\d++)?\s*")


class Header(NamedTuple):
    """Where a table lies in its grid."""

    names: list[str]  # distinct, and none empty
    places: list[int]  # of each named column, in a row of the grid
    first_line: int  # on or after which the data starts
    cells: list[str]  # the header's own row, lined up with the data; empty if the table has none
    width: int  # a row with a cell beyond this is at fault
    has_row_names: bool = False  # R's, in a first column that is no part of the table
    may_be_data: bool = False  # whether the row of names could as well be the first row of data


def find_header(rows: Sequence[Row], source: Source, is_sheet: bool) -> Header:
    """The header of the table that starts in these rows, none of which is blank."""
    top = 0 if source.header is False else _top(rows, bool(source.header))
    header, body = rows[top], rows[top + 1 :]
    if top:
        warn(f"{source.name}: the table starts on line {header.line}; what stands above it is left out.")
    has_row_names = not is_sheet and source.header is not False and _has_row_names(header, body)
    if has_row_names:
        warn(
            f"{source.name}: each row has one cell more than the header. The first is left out, as its name."
        )
        header = Row(header.line, ["", *header.cells])
    counts = Counter(place for row in (header, *body) for place in filled(row))
    is_open_ended = is_sheet or len(filled(header)) == 1
    width = max(max(counts) + 1, len(header.cells)) if is_open_ended else len(header.cells)
    places = sorted(place for place in counts if place < width and (place > 0 or not has_row_names))
    if source.header is False or (source.header is None and _holds_data(header, body, places, source.name)):
        return Header(distinct_names([""] * len(places), source.name), places, header.line, [], width)
    names = distinct_names([cell_at(header, place) for place in places], source.name)
    # A column without a name is kept if it is well filled, as an index is, and not if it holds stray cells.
    kept = [i for i, place in enumerate(places) if place in filled(header) or counts[place] >= len(body) / 2]
    names, places = [names[i] for i in kept], [places[i] for i in kept]
    may_be_data = source.header is None and _may_be_data(header, body, places)
    if may_be_data and len(places) > 1:
        warn(
            f"{source.name}: line {header.line} is taken as the names of the columns: "
            f"{some(header.cells, most=4)}. If it is a row of data, give --no-header."
        )
    return Header(names, places, header.line + 1, header.cells, width, has_row_names, may_be_data)


def distinct_names(names: Sequence[str], source: str) -> list[str]:
    """The names, with `column3` for a third that is empty and a number after one that is taken."""
    columns: dict[str, None] = {}
    for number, name in enumerate(names, 1):
        column = clean(name) or f"column{number}"
        if column in columns:
            warn(f"{source}: two columns are named {column!r}; the later is now '{column}.{number}'.")
        while column in columns:
            column = f"{column}.{number}"
        columns[column] = None
    return list(columns)


def filled(row: Row) -> set[int]:
    """The places of the cells that are not blank."""
    return {place for place, cell in enumerate(row.cells) if cell.strip()}


def cell_at(row: Row, place: int) -> str:
    """The cell, which is empty beyond the row's end."""
    return row.cells[place] if place < len(row.cells) else ""


def is_number(cell: str) -> bool:
    """Whether the cell is a bare number, with a decimal point or comma."""
    return bool(_NUMBER.fullmatch(cell))


def _top(rows: Sequence[Row], has_header: bool) -> int:
    """Which row is the header: the first to span the columns that the data fills. Above it is a title."""
    later, candidates = rows[len(rows) // 2 :], rows[:_MOST_TITLE_ROWS]
    counts = Counter(place for row in later for place in filled(row))
    used = sorted(place for place, count in counts.items() if count > len(later) / 2)
    needed = set(used[1:] or used)  # an index column often has no name
    top = next((i for i, row in enumerate(candidates) if needed <= filled(row)), 0)
    if top + 1 < len(rows) and _is_wide_title(rows[top], rows[top + 1], has_header):
        return top + 1
    if top and any(_like_data(rows[top], rows[top + 1 :], place) for place in used):
        # The header leaves a column unnamed, and so was passed over.
        return next((i for i in range(top) if len(filled(rows[i])) > max(1, len(used) / 2)), top)
    return top


def _is_wide_title(row: Row, following: Row, has_header: bool) -> bool:
    """Whether a row of no usual names stands over one of them, which holds nothing else or is set apart."""
    last_line, n_known = row.line + sum(cell.count("\n") for cell in row.cells), count_known(following.cells)
    is_all_names = n_known == len(filled(following)) and not has_header
    return n_known > 1 and not count_known(row.cells) and (is_all_names or following.line > last_line + 1)


def _has_row_names(header: Row, body: Sequence[Row]) -> bool:
    """Whether each row starts with a name of its own, over which the header has no cell."""
    if len(filled(header)) < max(2, len(header.cells)) or len(body) < 2:
        return False
    return (
        all(len(row.cells) == len(header.cells) + 1 for row in body)
        and any(row.cells[-1].strip() for row in body)  # or each merely ends in a separator
        and len({row.cells[0] for row in body}) == len(body)
        and not any(row.cells[1].startswith(" ") for row in body)  # or a comma in prose has cut each
    )


def _holds_data(first: Row, body: Sequence[Row], places: Sequence[int], source: str) -> bool:
    """Whether the first row is plainly data, which gets a warning.

    Words alone do not show that, since the names of a survey's columns are its questions.
    """
    if len(places) < 2 or _counts_up(first):
        return False
    given = [place for place in places if not is_missing(cell_at(first, place))]
    others = [place for place in given if not _like_data(first, body, place)]
    if len(given) <= max(len(places) / 2, len(others)) or not all(
        _is_prose(first, body, at) for at in others
    ):
        return False
    warn(
        f"{source}: line {first.line} holds data, not names, so the columns are named by number. "
        "Say so with --no-header, or else give --header."
    )
    return True


def _may_be_data(first: Row, body: Sequence[Row], places: Sequence[int]) -> bool:
    """Whether nothing shows the first row to be names, and something is as in the rows below."""
    given = [place for place in places if not is_missing(cell_at(first, place))]
    if _counts_up(first) or any(_like_name(first, body, place) for place in given):
        return False
    return len(places) == 1 or any(_like_data(first, body, at) or _like_text(first, body, at) for at in given)


def _like_data(row: Row, below: Sequence[Row], place: int) -> bool:
    """A number, or a value that comes again."""
    cell = cell_at(row, place).strip()
    recurs = any(cell_at(other, place).strip() == cell for other in below if other.cells != row.cells)
    return bool(cell) and (recurs or is_number(cell))


def _is_prose(row: Row, below: Sequence[Row], place: int) -> bool:
    """More words than a name has, over cells that have several too."""
    return len(cell_at(row, place).split()) > 3 and (not below or _like_text(row, below, place))


def _like_text(row: Row, below: Sequence[Row], place: int) -> bool:
    """Several words, or a run of a script without spaces, over cells that mostly are so too."""

    def is_text(each: Row) -> bool:
        return bool(re.search(r"\S +\S|[\u0e00-\u0eff\u3040-\u9fff]{6}", cell_at(each, place)))

    return is_text(row) and sum(map(is_text, below)) > len(below) / 2


def _like_name(row: Row, below: Sequence[Row], place: int) -> bool:
    """A usual name for a column, or any word over numbers."""
    cell = cell_at(row, place)
    n_numbers = sum(is_number(cell_at(other, place)) for other in below)
    return not _like_data(row, below, place) and (sounds_like_name(cell) or n_numbers > len(below) / 2)


def _counts_up(header: Row) -> bool:
    """Names such as 0, 1, 2 or 2019, 2020, 2021."""
    cells = [cell.strip() for cell in header.cells if cell.strip()]
    if len(cells) < 2 or not all(re.fullmatch(r"\d{1,9}", cell) for cell in cells):
        return False
    return list(map(int, cells)) == list(range(int(cells[0]), int(cells[0]) + len(cells)))
