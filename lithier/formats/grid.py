"""Make a table of a grid of cells, as a CSV file or a sheet holds it."""

from collections.abc import Iterator
from itertools import chain, islice

from lithier.errors import LithierError, warn
from lithier.formats.declarations import Declared, declared_header
from lithier.formats.header import Header, cell_at, filled, find_header
from lithier.formats.source import Source
from lithier.formats.table import Row, RowBlock, Table, Typed
from lithier.selection.id_names import is_id_name

_SAMPLE_ROWS = 200


def table_in(grid: Iterator[RowBlock | list[Row]], source: Source, delimiter: str = "") -> Table:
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
    declared = special.declared if special else Declared()
    return Table(
        source.name,
        header.names,
        blocks,
        delimiter,
        *declared,
        has_names=bool(header.cells),
        names_may_be_data=header.may_be_data,
    )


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
    return len(row.cells) == 1 and isinstance(row.cells[0], Typed)
