"""Infer where a table lies in its grid. Its header may be below a title, or be missing."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from lithier.errors import quoted_list, warn
from lithier.formats.source import Source
from lithier.formats.table import Row, count_usual_names, distinct_names, fold, looks_like_column_name
from lithier.formats.values import is_missing, is_number

_MAX_TITLE_ROWS = 30


class Header(NamedTuple):
    """Where a table lies in its grid."""

    names: list[str]  # distinct, and none empty
    positions: list[int]  # of each named column, in a row of the grid
    first_line: int  # on or after which the data starts
    cells: list[str]  # the header's own row, lined up with the data; empty if the table has none
    width: int  # a row with a cell beyond this is an error
    has_row_names: bool = False  # R's, in a first column that is not part of the table
    may_be_data: bool = False  # whether the row of names could as well be the first row of data


def infer_header(rows: Sequence[Row], source: Source, is_sheet: bool) -> Header:
    """Return the header of the table that starts in these rows, none of which is blank.

    What the source declares is taken as it is, and what is inferred otherwise than usual gets a warning.
    """
    top = 0
    if not _starts_at_once(rows[0], source):
        top = _find_header_row(rows, bool(source.header))
    first = rows[top]
    body = rows[top + 1 :]
    if top:
        warn(
            f"{source.name}: the table starts on line {first.line}; what stands above it is left out. "
            "If it starts elsewhere, give --header-row."
        )
    has_row_names = not is_sheet and source.header is not False and _has_row_names(first, body)
    if has_row_names:
        warn(
            f"{source.name}: each row has one cell more than the header. The first is left out, as its name."
        )
        first = Row(first.line, ["", *first.cells])

    # Find the columns.
    named = first.filled()
    counts = Counter(position for row in (first, *body) for position in row.filled())
    width = len(first.cells)
    if is_sheet or len(named) == 1:
        width = max(width, max(counts) + 1)
    all_positions = range(int(has_row_names), width)
    positions = [position for position in all_positions if counts[position]]
    has_names = source.header
    if has_names is None:
        has_names = not _is_data_row(first, body, positions, source.name)
    if source.keep_unnamed:
        positions = list(all_positions)

    # Name them.
    if not has_names:
        names = distinct_names([""] * len(positions), source.name)
        return Header(names=names, positions=positions, first_line=first.line, cells=[], width=width)
    names = distinct_names([first.cell_at(position) for position in positions], source.name)
    # A column without a name is kept if it is well filled, as an index is, and not if it has stray cells.
    kept = {
        position: name
        for position, name in zip(positions, names, strict=True)
        if position in named or counts[position] >= len(body) / 2 or source.keep_unnamed
    }
    may_be_data = source.header is None and _may_be_data(first, body, list(kept))
    if may_be_data and len(kept) > 1:
        warn(
            f"{source.name}: line {first.line} is taken as the names of the columns: "
            f"{quoted_list(first.cells, most=4)}. If it is a row of data, give --no-header."
        )
    return Header(
        names=list(kept.values()),
        positions=list(kept),
        first_line=first.line + 1,
        cells=first.cells,
        width=width,
        has_row_names=has_row_names,
        may_be_data=may_be_data,
    )


def _starts_at_once(first: Row, source: Source) -> bool:
    """Return whether no title is looked for. Of a pipe, too few rows may have come to outvote a wide one."""
    if source.header is False or source.header_row:
        return True
    if source.dialogue is None or len(first.filled()) < 2:
        return False
    if count_usual_names(first.cells):
        return True
    needed = {fold(name) for name in source.dialogue.columns}
    return any(fold(cell) in needed for cell in first.cells)


def _find_header_row(rows: Sequence[Row], has_header: bool) -> int:
    """Return the index of the header: the first row that spans the data's columns. Above it is a title."""
    later = rows[len(rows) // 2 :]
    candidates = rows[:_MAX_TITLE_ROWS]
    counts = Counter(position for row in later for position in row.filled())
    used = sorted(position for position, count in counts.items() if count > len(later) / 2)
    needed = set(used[1:] or used)  # an index column often has no name
    top = next((i for i, row in enumerate(candidates) if needed <= row.filled()), 0)
    if top + 1 < len(rows) and _is_wide_title(rows[top], rows[top + 1], has_header):
        return top + 1
    if top and any(_looks_like_data(rows[top], rows[top + 1 :], position) for position in used):
        # The header leaves a column unnamed, and so was passed over.
        for earlier in range(top):
            if len(rows[earlier].filled()) > max(1, len(used) / 2):
                return earlier
    return top


def _is_wide_title(row: Row, following: Row, has_header: bool) -> bool:
    """Return whether `row` is a title: it has no usual column names, and the following row is plainly names.

    It is if two of these hold: it has several usual names, it has nothing else, and a blank line is above it.
    """
    last_line = row.line + sum(cell.count("\n") for cell in row.cells)
    n_known = count_usual_names(following.cells)
    has_several = n_known > 1
    is_all_names = n_known == len(following.filled()) and not has_header
    is_apart = following.line > last_line + 1
    n_signs = sum([has_several, is_all_names, is_apart])
    return n_signs >= 2 and not count_usual_names(row.cells)


def _has_row_names(header: Row, body: Sequence[Row]) -> bool:
    """Return whether each row starts with a unique name, for which the header has no cell."""
    if len(header.filled()) < max(2, len(header.cells)) or len(body) < 2:
        return False
    return (
        all(len(row.cells) == len(header.cells) + 1 for row in body)
        and any(row.cells[-1].strip() for row in body)  # or each merely ends in a separator
        and len({row.cells[0] for row in body}) == len(body)
        and not any(row.cells[1].startswith(" ") for row in body)  # or a comma in prose has split each
    )


def _is_data_row(first: Row, body: Sequence[Row], positions: Sequence[int], source: str) -> bool:
    """Return whether the first row is clearly data, and warn if so.

    Prose is not enough to show that, since a survey's column names are its questions.
    """
    if len(positions) < 2 or _counts_up(first):
        return False
    given = [position for position in positions if not is_missing(first.cell_at(position))]
    if len(given) <= len(positions) / 2:
        return False
    # One name settles it, so the other columns of a wide table are not searched.
    if not all(_looks_like_data(first, body, i) or _is_prose(first, body, i) for i in given):
        return False
    if not any(_looks_like_data(first, body, i) for i in given):
        return False
    warn(
        f"{source}: line {first.line} holds data, not names, so the columns are named by number. "
        "Say so with --no-header, or else give --header."
    )
    return True


def _may_be_data(first: Row, body: Sequence[Row], positions: Sequence[int]) -> bool:
    """Return whether nothing marks the first row as names, and some cell resembles the rows below."""
    given = [position for position in positions if not is_missing(first.cell_at(position))]
    if _counts_up(first) or any(_looks_like_name(first, body, position) for position in given):
        return False
    if len(positions) == 1:
        return True
    return any(_looks_like_data(first, body, i) or _looks_like_text(first, body, i) for i in given)


def _looks_like_data(row: Row, below: Sequence[Row], position: int) -> bool:
    """Return whether the cell is a number, or a value that recurs below."""
    cell = row.cell_at(position).strip()
    recurs = any(other.cell_at(position).strip() == cell for other in below if other.cells != row.cells)
    return bool(cell) and (recurs or is_number(cell))


def _is_prose(row: Row, below: Sequence[Row], position: int) -> bool:
    """Return whether the cell has more words than a name would, above cells that are texts too."""
    return len(row.cell_at(position).split()) > 3 and (not below or _looks_like_text(row, below, position))


def _looks_like_text(row: Row, below: Sequence[Row], position: int) -> bool:
    """Return whether this cell and most below it have several words, or a run of an unspaced script."""

    def is_text(candidate: Row) -> bool:
        return bool(re.search(r"\S +\S|[\u0e00-\u0eff\u3040-\u9fff]{6}", candidate.cell_at(position)))

    return is_text(row) and sum(is_text(other) for other in below) > len(below) / 2


def _looks_like_name(row: Row, below: Sequence[Row], position: int) -> bool:
    """Return whether the cell is a usual column name, or any word above numbers."""
    if _looks_like_data(row, below, position):
        return False
    n_numbers = sum(is_number(other.cell_at(position)) for other in below)
    return looks_like_column_name(row.cell_at(position)) or n_numbers > len(below) / 2


def _counts_up(header: Row) -> bool:
    """Return whether the names are consecutive integers, such as 0, 1, 2 or 2019, 2020, 2021."""
    cells = [cell.strip() for cell in header.cells if cell.strip()]
    if len(cells) < 2 or not all(re.fullmatch(r"\d{1,9}", cell) for cell in cells):
        return False
    numbers = [int(cell) for cell in cells]
    return all(later == earlier + 1 for earlier, later in pairwise(numbers))
