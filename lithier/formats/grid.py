"""Turn a grid of cells, from a CSV file or a sheet, into a table: find the header and align the rows.

The header may be below a title, be missing, or come with Orange's types or Qualtrics's questions.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import NamedTuple

from lithier.errors import LithierError, quoted_list, warn
from lithier.formats.source import Source, reject
from lithier.formats.table import (
    Row,
    RowBlock,
    Table,
    TypedCell,
    clean,
    count_usual_names,
    fold,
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
    positions: list[int]  # of each named column, in a row of the grid
    first_line: int  # on or after which the data starts
    cells: list[str]  # the header's own row, lined up with the data; empty if the table has none
    width: int  # a row with a cell beyond this is an error
    has_row_names: bool = False  # R's, in a first column that is not part of the table
    may_be_data: bool = False  # whether the row of names could as well be the first row of data


def table_from_grid(grid: Iterator[RowBlock | list[Row]], source: Source, delimiter: str = "") -> Table:
    """Return the table below any title, with one cell per name in each row. A sheet has no delimiter."""
    if source.header_row:
        grid = (_from_line(rows, source.header_row or 1) for rows in grid)
        source = source._replace(header=source.header is not False)
    opening = _first_blocks(grid, 1 if source.header is False else 2)
    first_rows = list(islice(chain(*opening), 3))
    special = None if source.header is False else declared_header(first_rows, has_tabs=delimiter == "\t")
    sample = list(islice(filter(filled, chain(*opening)), _SAMPLE_ROWS))
    if not sample:
        raise LithierError(f"{source.name} is empty.")
    sample = _without_malformed_rows(sample, source)
    if special:
        sample = [special.names, *(row for row in sample if row.line > special.last_line)]
        header = find_header(sample, source._replace(header=True), is_sheet=not delimiter)
        header = header._replace(first_line=special.last_line + 1)
    else:
        header = find_header(sample, source, is_sheet=not delimiter)
    source.raise_noted_error(before_line=header.first_line)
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


def _first_blocks(grid: Iterator[RowBlock | list[Row]], n_rows: int) -> list[RowBlock | list[Row]]:
    """Return the first blocks of the grid, until they have `n_rows` rows that are not blank."""
    opening = []
    for rows in grid:
        opening.append(rows)
        n_rows -= len(list(islice(filter(filled, rows), n_rows)))
        if not n_rows:
            break
    return opening


def _without_malformed_rows(rows: list[Row], source: Source) -> list[Row]:
    """Leave out the rows that will get an error record, as one with extra cells could pass for the header."""
    if not source.recovery:
        return rows
    first, *body = [row for row in rows if row.line not in source.errors] or rows
    needed = set(map(fold, source.recovery.columns))
    has_names = count_usual_names(first.cells) or needed.intersection(map(fold, first.cells))
    if has_names and len(filled(first)) > 1 and not _has_row_names(first, body):
        body = [row for row in body if max(filled(row)) < len(first.cells)]
    return [first, *body]


def _from_line(rows: RowBlock | list[Row], line: int) -> RowBlock | list[Row]:
    return rows[next((i for i, row in enumerate(rows) if row.line >= line), len(rows)) :]


class _Body:
    """Aligns the rows below a header with its columns, and warns once about each kind of problem."""

    def __init__(self, header: Header, source: Source, is_sheet: bool) -> None:
        self.header, self.source, self.is_sheet = header, source, is_sheet
        self._known = {*header.positions, 0} if header.has_row_names else set(header.positions)
        self._is_full_width = header.positions == list(range(len(header.positions)))
        self._gap: list[Row] = []  # the empty rows since the last non-empty one
        # Where rows have no id, only its position ties an answer to its row.
        self._keeps_positions = (
            source.part == "test" and not source.whole and not any(map(is_id_name, header.names))
        )
        self._warned: set[str] = set()

    def block_of(self, rows: RowBlock | list[Row]) -> RowBlock:
        if isinstance(rows, RowBlock) and self._is_regular(rows):
            return RowBlock(rows.lines, [rows.columns[position] for position in self.header.positions])
        return RowBlock.of([fitted for row in rows for fitted in self._align_row(row)])

    def _is_regular(self, block: RowBlock) -> bool:
        positions, columns = self.header.positions, block.columns
        if self._gap or len(columns) <= positions[-1]:
            return False
        unnamed = (column for position, column in enumerate(columns) if position not in self._known)
        return (
            any(all(map(str.strip, columns[position])) for position in reversed(positions))
            and not any(any(map(str.strip, column)) for column in unnamed)
            and not (self._may_repeat_header() and self.header.cells[positions[-1]] in columns[positions[-1]])
        )

    def _may_repeat_header(self) -> bool:
        return len(self.header.positions) > 1 and len(self.header.cells) > self.header.positions[-1]

    def _align_row(self, row: Row) -> list[Row]:
        """Return the table rows for this grid row: none, or itself after any empty rows that are kept."""
        has_one_column = len(self.header.positions) == 1
        if not any(map(str.strip, row.cells)) and not _is_quoted_empty(row):
            if self.source.keep_empty or (has_one_column and self.source.is_live and not self.is_sheet):
                return [Row(row.line, [""] * len(self.header.positions))]
            self._gap.append(row)
            return []
        gap, self._gap = self._gap, []
        kept = []
        for empty in gap:
            # With one column, a blank line is an empty cell. With several, it is not a row of a CSV file.
            if has_one_column or (self._keeps_positions and (self.is_sheet or len(empty.cells) > 1)):
                kept.append(Row(empty.line, [""] * len(self.header.positions)))
            elif not self.source.whole:
                self._warn_once(
                    empty.line, "this empty row is left out, as any others are. --keep-empty keeps them."
                )
        if row.cells == self.header.cells and not has_one_column:
            self._warn_once(row.line, "the header is repeated here, and left out.")
            return kept
        return [*kept, self._select_cells(row)]

    def _select_cells(self, row: Row) -> Row:
        positions = self.header.positions
        if self._is_full_width and len(row.cells) == len(positions):
            return row
        stray = filled(row) - self._known
        if stray and max(stray) >= self.header.width and not self.is_sheet:
            error = LithierError(
                f"{self.source.name}, line {row.line}: the cell {row.cells[max(stray)][:40]!r} has no "
                "column name. Name its column, or put a cell that holds the separator in double quotes."
            )
            reject(row.line, error, self.source.recovery)
        if row.line in self.source.errors:
            return Row(row.line, [""] * len(positions))
        if stray:
            example = f" One is {row.cells[min(stray)][:40]!r}."
            self._warn_once(
                row.line, "cells in unnamed columns are left out, here and in any later row.", example
            )
        if len(row.cells) <= positions[-1] and not self.is_sheet:
            self._warn_once(row.line, "there are fewer cells than columns; the last count as empty.")
        return Row(row.line, [cell_at(row, position) for position in positions])

    def _warn_once(self, line: int, problem: str, example: str = "") -> None:
        if problem not in self._warned:
            self._warned.add(problem)
            warn(f"{self.source.name}, line {line}: {problem}{example}")


def _is_quoted_empty(row: Row) -> bool:
    return len(row.cells) == 1 and isinstance(row.cells[0], TypedCell)


def find_header(rows: Sequence[Row], source: Source, is_sheet: bool) -> Header:
    """Return the header of the table that starts in these rows, none of which is blank."""
    top = 0 if source.header is False or source.header_row else _find_header_row(rows, bool(source.header))
    header, body = rows[top], rows[top + 1 :]
    if top:
        warn(f"{source.name}: the table starts on line {header.line}; what stands above it is left out.")
    has_row_names = not is_sheet and source.header is not False and _has_row_names(header, body)
    if has_row_names:
        warn(
            f"{source.name}: each row has one cell more than the header. The first is left out, as its name."
        )
        header = Row(header.line, ["", *header.cells])
    counts = Counter(position for row in (header, *body) for position in filled(row))
    is_open_ended = is_sheet or len(filled(header)) == 1
    width = max(max(counts) + 1, len(header.cells)) if is_open_ended else len(header.cells)
    positions = sorted(
        position for position in counts if position < width and (position > 0 or not has_row_names)
    )
    if source.keep_unnamed:
        width = max(len(row.cells) for row in (header, *body)) if is_sheet else width
        positions = list(range(has_row_names, width))
    if source.header is False or (
        source.header is None and _is_data_row(header, body, positions, source.name)
    ):
        return Header(distinct_names([""] * len(positions), source.name), positions, header.line, [], width)
    names = distinct_names([cell_at(header, position) for position in positions], source.name)
    # A column without a name is kept if it is well filled, as an index is, and not if it has stray cells.
    named = filled(header)
    kept = [
        i
        for i, position in enumerate(positions)
        if position in named or counts[position] >= len(body) / 2 or source.keep_unnamed
    ]
    names, positions = [names[i] for i in kept], [positions[i] for i in kept]
    may_be_data = source.header is None and _may_be_data(header, body, positions)
    if may_be_data and len(positions) > 1:
        warn(
            f"{source.name}: line {header.line} is taken as the names of the columns: "
            f"{quoted_list(header.cells, most=4)}. If it is a row of data, give --no-header."
        )
    return Header(names, positions, header.line + 1, header.cells, width, has_row_names, may_be_data)


def distinct_names(names: Sequence[str], source: str) -> list[str]:
    """Make names distinct: an empty third one becomes `column3`, and a repeated one gets a number."""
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
    """Return the positions of the cells that are not blank."""
    return {position for position, cell in enumerate(row.cells) if cell.strip()}


def cell_at(row: Row, position: int) -> str:
    """Return the cell, which is empty beyond the row's end."""
    return row.cells[position] if position < len(row.cells) else ""


def is_number(cell: str) -> bool:
    """Return whether the cell is a bare number, with a decimal point or comma."""
    return bool(_NUMBER.fullmatch(cell))


def _find_header_row(rows: Sequence[Row], has_header: bool) -> int:
    """Return the index of the header: the first row that spans the data's columns. Above it is a title."""
    later, candidates = rows[len(rows) // 2 :], rows[:_MAX_TITLE_ROWS]
    counts = Counter(position for row in later for position in filled(row))
    used = sorted(position for position, count in counts.items() if count > len(later) / 2)
    needed = set(used[1:] or used)  # an index column often has no name
    top = next((i for i, row in enumerate(candidates) if needed <= filled(row)), 0)
    if top + 1 < len(rows) and _is_wide_title(rows[top], rows[top + 1], has_header):
        return top + 1
    if top and any(_looks_like_data(rows[top], rows[top + 1 :], position) for position in used):
        # The header leaves a column unnamed, and so was passed over.
        return next((i for i in range(top) if len(filled(rows[i])) > max(1, len(used) / 2)), top)
    return top


def _is_wide_title(row: Row, following: Row, has_header: bool) -> bool:
    """Return whether `row` is a title: it has no usual column names, and the following row has several.

    The following row must also contain nothing else, or be separated from it by a blank line.
    """
    last_line = row.line + sum(cell.count("\n") for cell in row.cells)
    n_known = count_usual_names(following.cells)
    is_all_names = n_known == len(filled(following)) and not has_header
    return (
        n_known > 1 and not count_usual_names(row.cells) and (is_all_names or following.line > last_line + 1)
    )


def _has_row_names(header: Row, body: Sequence[Row]) -> bool:
    """Return whether each row starts with a unique name, for which the header has no cell."""
    if len(filled(header)) < max(2, len(header.cells)) or len(body) < 2:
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
    given = [position for position in positions if not is_missing(cell_at(first, position))]
    others = [position for position in given if not _looks_like_data(first, body, position)]
    if len(given) <= max(len(positions) / 2, len(others)) or not all(
        _is_prose(first, body, i) for i in others
    ):
        return False
    warn(
        f"{source}: line {first.line} holds data, not names, so the columns are named by number. "
        "Say so with --no-header, or else give --header."
    )
    return True


def _may_be_data(first: Row, body: Sequence[Row], positions: Sequence[int]) -> bool:
    """Return whether nothing marks the first row as names, and some cell resembles the rows below."""
    given = [position for position in positions if not is_missing(cell_at(first, position))]
    if _counts_up(first) or any(_looks_like_name(first, body, position) for position in given):
        return False
    return len(positions) == 1 or any(
        _looks_like_data(first, body, i) or _looks_like_text(first, body, i) for i in given
    )


def _looks_like_data(row: Row, below: Sequence[Row], position: int) -> bool:
    """Return whether the cell is a number, or a value that recurs below."""
    cell = cell_at(row, position).strip()
    recurs = any(cell_at(other, position).strip() == cell for other in below if other.cells != row.cells)
    return bool(cell) and (recurs or is_number(cell))


def _is_prose(row: Row, below: Sequence[Row], position: int) -> bool:
    """Return whether the cell has more words than a name would, above cells that are texts too."""
    return len(cell_at(row, position).split()) > 3 and (not below or _looks_like_text(row, below, position))


def _looks_like_text(row: Row, below: Sequence[Row], position: int) -> bool:
    """Return whether this cell and most below it have several words, or a run of an unspaced script."""

    def is_text(candidate: Row) -> bool:
        return bool(re.search(r"\S +\S|[\u0e00-\u0eff\u3040-\u9fff]{6}", cell_at(candidate, position)))

    return is_text(row) and sum(map(is_text, below)) > len(below) / 2


def _looks_like_name(row: Row, below: Sequence[Row], position: int) -> bool:
    """Return whether the cell is a usual column name, or any word above numbers."""
    cell = cell_at(row, position)
    n_numbers = sum(is_number(cell_at(other, position)) for other in below)
    return not _looks_like_data(row, below, position) and (
        looks_like_column_name(cell) or n_numbers > len(below) / 2
    )


def _counts_up(header: Row) -> bool:
    """Return whether the names are consecutive integers, such as 0, 1, 2 or 2019, 2020, 2021."""
    cells = [cell.strip() for cell in header.cells if cell.strip()]
    if len(cells) < 2 or not all(re.fullmatch(r"\d{1,9}", cell) for cell in cells):
        return False
    return list(map(int, cells)) == list(range(int(cells[0]), int(cells[0]) + len(cells)))


class DeclaredColumns(NamedTuple):
    """What the file declares about its columns, by name. `Table` has the same fields."""

    nominal: frozenset[str] = frozenset()
    target: str | None = None
    not_features: frozenset[str] = frozenset()


class DeclaredHeader(NamedTuple):
    """A header in a particular program's format."""

    names: Row
    last_line: int  # on which its last row starts
    declared: DeclaredColumns = DeclaredColumns()


def declared_header(rows: Sequence[Row], has_tabs: bool) -> DeclaredHeader | None:
    """Parse an Orange or Qualtrics header from a file's first three rows, if there is one."""
    if not rows or not filled(rows[0]):
        return None
    return (
        (has_tabs and _parse_orange_rows(rows))
        or _parse_orange_prefixes(rows[0], has_tabs)
        or _parse_qualtrics(rows)
    )


def _parse_orange_rows(rows: Sequence[Row]) -> DeclaredHeader | None:
    """Parse Orange's three-row header of names, types and roles."""
    if len(rows) < 3:
        return None
    positions = range(len(rows[0].cells))
    types = [cell_at(rows[1], position).strip() for position in positions]
    roles = [cell_at(rows[2], position).split() for position in positions]
    flags = [flag for role in roles for flag in role]
    # In place of a type, a column may list its categories with spaces between.
    lists = [kind for kind in types if not _TYPE.fullmatch(kind)]
    if not any(types) or not all(map(_FLAG.fullmatch, flags)) or not all(" " in kind for kind in lists):
        return None
    has_full_words = any(len(word) > 1 for word in [*flags, *types] if word not in lists)
    if not has_full_words and (lists or all(roles)):  # rows of data may have single letters too
        return None
    are_nominal = [kind in ("d", "discrete", *lists) for kind in types]
    return DeclaredHeader(rows[0], rows[2].line, _declared_columns(rows[0].cells, are_nominal, roles))


def _parse_orange_prefixes(row: Row, has_tabs: bool) -> DeclaredHeader | None:
    """Parse Orange's one-row header, with names such as cD#kind for a discrete class."""
    matches = [_PREFIXED.fullmatch(cell.strip()) for cell in row.cells]
    prefixes = [match[1] if match else "" for match in matches]
    # Outside Orange's own format, one letter is too little: a column may be named S#1 or C#9.
    if len(set("".join(prefixes))) < (1 if has_tabs else 2):
        return None
    names = [match[2] if match else cell for match, cell in zip(matches, row.cells, strict=True)]
    declared = _declared_columns(names, ["D" in prefix for prefix in prefixes], list(map(list, prefixes)))
    return DeclaredHeader(Row(row.line, names), row.line, declared)


def _declared_columns(
    names: Sequence[str], are_nominal: Sequence[bool], roles: Sequence[list[str]]
) -> DeclaredColumns:
    def having(*wanted: str) -> list[str]:
        return [clean(name) for name, role in zip(names, roles, strict=True) if set(role) & set(wanted)]

    nominal = [clean(name) for name, is_nominal in zip(names, are_nominal, strict=True) if is_nominal]
    target, *other_targets = having("c", "class") or [""]
    aside = [*other_targets, *having("m", "meta", "i", "ignore", "w", "weight")]
    return DeclaredColumns(frozenset(nominal), target or None, frozenset(aside))


def _parse_qualtrics(rows: Sequence[Row]) -> DeclaredHeader | None:
    """Parse Qualtrics's header: a row of names, one of questions and, in a CSV file, one of import ids."""
    names, *below = rows
    for row in below:
        if filled(row) and all(row.cells[position].startswith('{"ImportId":') for position in filled(row)):
            return DeclaredHeader(names, row.line)
    expected = map(_UNDER_QUALTRICS_NAMES.get, names.cells)
    if below and any(wording == cell_at(below[0], position) for position, wording in enumerate(expected)):
        return DeclaredHeader(names, below[0].line)
    return None
