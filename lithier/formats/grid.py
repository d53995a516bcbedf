"""Turn a grid of cells, as a CSV file or a sheet holds it, into a table: find the header, and fit the rows.

The header may stand under a title, be missing, or come with Orange's types or Qualtrics's questions.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import NamedTuple

from lithier.errors import LithierError, quoted_list, warn
from lithier.formats.source import Source
from lithier.formats.table import (
    Row,
    RowBlock,
    Table,
    TypedCell,
    clean,
    count_usual_names,
    looks_like_column_name,
)
from lithier.formats.values import is_id_name, is_missing

_MAX_TITLE_ROWS = 30
_NUMBER = re.compile(r"\s*+[+-]?(\d++[.,]?\d*+|[.,]\d++)([eE][+-]?\d++)?\s*")
_TYPE = re.compile(r"|c|continuous|d|discrete|s|string|text|t|time")
_FLAG = re.compile(r"c|class|m|meta|i|ignore|w|weight|\S+=\S*")
_PREFIXED = re.compile(r"([cmiw][CDST]?|[CDST][cmiw]?)#(\S.*)", re.DOTALL)  # a role, a type or both
_UNDER_QUALTRICS_NAMES = {"ResponseId": "Response ID", "StartDate": "Start Date"}
_SAMPLE_ROWS = 200


class Header(NamedTuple):
    """Where a table lies in its grid."""

    names: list[str]  # distinct, and none empty
    places: list[int]  # of each named column, in a row of the grid
    first_line: int  # on or after which the data starts
    cells: list[str]  # the header's own row, lined up with the data; empty if the table has none
    width: int  # a row with a cell beyond this is at fault
    has_row_names: bool = False  # R's, in a first column that is no part of the table
    may_be_data: bool = False  # whether the row of names could as well be the first row of data


def table_from_grid(grid: Iterator[RowBlock | list[Row]], source: Source, delimiter: str = "") -> Table:
    """The table under any title, with as many cells in each row as it has names. A sheet has no delimiter."""
    opening = _opening(grid, 1 if source.header is False else 2)
    first_rows = list(islice(chain(*opening), 3))
    special = None if source.header is False else declared_header(first_rows, has_tabs=delimiter == "\t")
    sample = list(islice(filter(filled, chain(*opening)), _SAMPLE_ROWS))
    if not sample:
        raise LithierError(f"{source.name} is empty.")
    if special:
        sample = [special.names, *(row for row in sample if row.line > special.last_line)]
        header = find_header(sample, source._replace(header=True), is_sheet=not delimiter)
        header = header._replace(first_line=special.last_line + 1)
    else:
        header = find_header(sample, source, is_sheet=not delimiter)
    body = _Body(header, source, is_sheet=not delimiter)
    data = (_from_line(rows, header.first_line) for rows in opening)
    blocks = filter(None, map(body.block_of, chain(data, grid)))
    declared = special.declared if special else DeclaredColumns()
    return Table(
        source.name,
        header.names,
        blocks,
        delimiter,
        *declared,
        has_names=bool(header.cells),
        names_may_be_data=header.may_be_data,
    )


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
            f"{quoted_list(header.cells, most=4)}. If it is a row of data, give --no-header."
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
    later, candidates = rows[len(rows) // 2 :], rows[:_MAX_TITLE_ROWS]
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
    last_line, n_known = (
        row.line + sum(cell.count("\n") for cell in row.cells),
        count_usual_names(following.cells),
    )
    is_all_names = n_known == len(filled(following)) and not has_header
    return (
        n_known > 1 and not count_usual_names(row.cells) and (is_all_names or following.line > last_line + 1)
    )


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
    return not _like_data(row, below, place) and (looks_like_column_name(cell) or n_numbers > len(below) / 2)


def _counts_up(header: Row) -> bool:
    """Names such as 0, 1, 2 or 2019, 2020, 2021."""
    cells = [cell.strip() for cell in header.cells if cell.strip()]
    if len(cells) < 2 or not all(re.fullmatch(r"\d{1,9}", cell) for cell in cells):
        return False
    return list(map(int, cells)) == list(range(int(cells[0]), int(cells[0]) + len(cells)))


class DeclaredColumns(NamedTuple):
    """What the file says of its columns, by name. `Table` has the same fields."""

    nominal: frozenset[str] = frozenset()
    target: str | None = None
    not_features: frozenset[str] = frozenset()


class DeclaredHeader(NamedTuple):
    """A header in the form of one program."""

    names: Row
    last_line: int  # on which its last row starts
    declared: DeclaredColumns = DeclaredColumns()


def declared_header(rows: Sequence[Row], has_tabs: bool) -> DeclaredHeader | None:
    """The header, if a file's first three rows are in one of these forms."""
    if not rows or not filled(rows[0]):
        return None
    return (has_tabs and _orange_rows(rows)) or _orange_prefixes(rows[0], has_tabs) or _qualtrics(rows)


def _orange_rows(rows: Sequence[Row]) -> DeclaredHeader | None:
    """Names, types and roles, in a row each."""
    if len(rows) < 3:
        return None
    places = range(len(rows[0].cells))
    types = [cell_at(rows[1], place).strip() for place in places]
    roles = [cell_at(rows[2], place).split() for place in places]
    flags = [flag for role in roles for flag in role]
    # In place of a type, a column may list its categories with spaces between.
    lists = [kind for kind in types if not _TYPE.fullmatch(kind)]
    if not any(types) or not all(map(_FLAG.fullmatch, flags)) or not all(" " in kind for kind in lists):
        return None
    is_spelt_out = any(len(word) > 1 for word in [*flags, *types] if word not in lists)
    if not is_spelt_out and (lists or all(roles)):  # rows of data may hold single letters too
        return None
    are_nominal = [kind in ("d", "discrete", *lists) for kind in types]
    return DeclaredHeader(rows[0], rows[2].line, _declared(rows[0].cells, are_nominal, roles))


def _orange_prefixes(row: Row, has_tabs: bool) -> DeclaredHeader | None:
    """One row, with names such as cD#kind for a discrete class."""
    matches = [_PREFIXED.fullmatch(cell.strip()) for cell in row.cells]
    prefixes = [match[1] if match else "" for match in matches]
    # Outside Orange's own format, one letter is too little: a column may be named S#1 or C#9.
    if len(set("".join(prefixes))) < (1 if has_tabs else 2):
        return None
    names = [match[2] if match else cell for match, cell in zip(matches, row.cells, strict=True)]
    declared = _declared(names, ["D" in prefix for prefix in prefixes], list(map(list, prefixes)))
    return DeclaredHeader(Row(row.line, names), row.line, declared)


def _declared(
    names: Sequence[str], are_nominal: Sequence[bool], roles: Sequence[list[str]]
) -> DeclaredColumns:
    def having(*wanted: str) -> list[str]:
        return [clean(name) for name, role in zip(names, roles, strict=True) if set(role) & set(wanted)]

    nominal = [clean(name) for name, is_nominal in zip(names, are_nominal, strict=True) if is_nominal]
    target, *other_targets = having("c", "class") or [""]
    aside = [*other_targets, *having("m", "meta", "i", "ignore", "w", "weight")]
    return DeclaredColumns(frozenset(nominal), target or None, frozenset(aside))


def _qualtrics(rows: Sequence[Row]) -> DeclaredHeader | None:
    """Names, then the questions, and in a CSV file then the ids by which Qualtrics imports the columns."""
    names, *below = rows
    for row in below:
        if filled(row) and all(row.cells[place].startswith('{"ImportId":') for place in filled(row)):
            return DeclaredHeader(names, row.line)
    normalized_texts = map(_UNDER_QUALTRICS_NAMES.get, names.cells)
    if below and any(wording == cell_at(below[0], place) for place, wording in enumerate(normalized_texts)):
        return DeclaredHeader(names, below[0].line)
    return None


def _opening(grid: Iterator[RowBlock | list[Row]], n_rows: int) -> list[RowBlock | list[Row]]:
    """The first lots of rows: as many as it takes to have this many rows that are not blank."""
    opening = []
    for rows in grid:
        opening.append(rows)
        n_rows -= len(list(islice(filter(filled, rows), n_rows)))
        if not n_rows:
            break
    return opening


def _from_line(rows: RowBlock | list[Row], line: int) -> RowBlock | list[Row]:
    return rows[next((at for at, row in enumerate(rows) if row.line >= line), len(rows)) :]


class _Body:
    """Fits the rows under a header to its columns, and tells once of each kind of misfit."""

    def __init__(self, header: Header, source: Source, is_sheet: bool) -> None:
        self.header, self.source, self.is_sheet = header, source, is_sheet
        self._known = {*header.places, 0} if header.has_row_names else set(header.places)
        self._is_full_width = header.places == list(range(len(header.places)))
        self._gap: list[Row] = []  # the empty rows since the last other one
        # Where rows have no id, only its position ties an answer to its row.
        self._keeps_positions = (
            source.part == "test" and not source.whole and not any(map(is_id_name, header.names))
        )
        self._told: set[str] = set()

    def block_of(self, rows: RowBlock | list[Row]) -> RowBlock:
        if isinstance(rows, RowBlock) and self._needs_no_care(rows):
            return RowBlock(rows.lines, [rows.columns[place] for place in self.header.places])
        return RowBlock.of([fitted for row in rows for fitted in self._fitted(row)])

    def _needs_no_care(self, block: RowBlock) -> bool:
        places, columns = self.header.places, block.columns
        if self._gap or len(columns) <= places[-1]:
            return False
        unnamed = (column for place, column in enumerate(columns) if place not in self._known)
        return (
            any(all(map(str.strip, columns[place])) for place in reversed(places))
            and not any(any(map(str.strip, column)) for column in unnamed)
            and not (self._may_repeat_header() and self.header.cells[places[-1]] in columns[places[-1]])
        )

    def _may_repeat_header(self) -> bool:
        return len(self.header.places) > 1 and len(self.header.cells) > self.header.places[-1]

    def _fitted(self, row: Row) -> list[Row]:
        """The rows of the table that this row of the grid gives: none, itself, or earlier empty ones too."""
        has_one_column = len(self.header.places) == 1
        if not any(map(str.strip, row.cells)) and not _is_quoted_empty(row):
            if self.source.keep_empty or (has_one_column and self.source.is_live and not self.is_sheet):
                return [Row(row.line, [""] * len(self.header.places))]
            self._gap.append(row)
            return []
        gap, self._gap = self._gap, []
        kept = []
        for empty in gap:
            # In one column, a blank line is an empty cell. Among several, it is no row of a CSV file.
            if has_one_column or (self._keeps_positions and (self.is_sheet or len(empty.cells) > 1)):
                kept.append(Row(empty.line, [""] * len(self.header.places)))
            elif not self.source.whole:
                self._tell(
                    empty.line, "this empty row is left out, as any others are. --keep-empty keeps them."
                )
        if row.cells == self.header.cells and not has_one_column:
            self._tell(row.line, "the header is repeated here, and left out.")
            return kept
        return [*kept, self._in_columns(row)]

    def _in_columns(self, row: Row) -> Row:
        places = self.header.places
        if self._is_full_width and len(row.cells) == len(places):
            return row
        if stray := filled(row) - self._known:
            if max(stray) >= self.header.width and not self.is_sheet:
                raise LithierError(
                    f"{self.source.name}, line {row.line}: the cell {row.cells[max(stray)][:40]!r} has no "
                    "column name. Name its column, or put a cell that holds the separator in double quotes."
                )
            example = f" One is {row.cells[min(stray)][:40]!r}."
            self._tell(row.line, "cells in unnamed columns are left out, here and in any later row.", example)
        if len(row.cells) <= places[-1] and not self.is_sheet:
            self._tell(row.line, "there are fewer cells than columns; the last count as empty.")
        return Row(row.line, [cell_at(row, place) for place in places])

    def _tell(self, line: int, misfit: str, example: str = "") -> None:
        if misfit not in self._told:
            self._told.add(misfit)
            warn(f"{self.source.name}, line {line}: {misfit}{example}")


def _is_quoted_empty(row: Row) -> bool:
    return len(row.cells) == 1 and isinstance(row.cells[0], TypedCell)
