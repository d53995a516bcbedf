"""Turn a grid of cells, from a CSV file or a sheet, into a table: read its rows strictly by its header."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain, islice

from lithier.errors import LithierError, warn
from lithier.formats.header import Header, infer_header
from lithier.formats.signatures import DeclaredColumns, declared_header
from lithier.formats.source import Source
from lithier.formats.table import Row, RowBlock, Table, clean, in_blocks
from lithier.formats.values import is_id_name

Rows = RowBlock | list[Row]  # a block where all have one width, which is far quicker

_SAMPLE_ROWS = 200


def table_from_grid(grid: Iterator[Rows], source: Source, delimiter: str = "") -> Table:
    """Return the table below any title, with one cell per name in each row. A sheet has no delimiter."""
    is_sheet = not delimiter
    if source.header_row:
        grid = _rows_from_line(grid, source.header_row)
        source = source._replace(header=source.header is not False)
    n_rows_needed = 1 if source.header is False else 2
    opening = _first_blocks(grid, n_rows_needed)
    sample = _filled_rows(chain(*opening), _SAMPLE_ROWS)
    if source.header_row and (not sample or sample[0].line != source.header_row):
        raise LithierError(f"{source.name}: no table starts on line {source.header_row}.")
    if not sample:
        raise LithierError(f"{source.name} is empty.")

    special = None
    if source.header is not False:
        kind = "tabs" if delimiter == "\t" else "grid"
        first_rows = list(islice(chain(*opening), 3))
        special = declared_header(first_rows, kind)
    if special:
        below = [row for row in sample if row.line > special.last_line]
        header = infer_header([special.names, *below], source._replace(header=True), is_sheet)
        header = header._replace(first_line=special.last_line + 1)
        declared = special.columns
    else:
        header = infer_header(sample, source, is_sheet)
        declared = DeclaredColumns()

    body = _Body(header, source, is_sheet)
    data = chain(_rows_from_line(iter(opening), header.first_line), grid)
    return Table(
        source=source.name,
        columns=header.names,
        blocks=chain.from_iterable(map(body.blocks_of, data)),
        delimiter=delimiter,
        nominal=declared.nominal,
        target=declared.target,
        not_features=declared.not_features,
        verdicts=declared.verdicts,
        repeats=_repeated_names(header),
        has_names=bool(header.cells),
        names_may_be_data=header.may_be_data,
    )


def _filled_rows(rows: Iterable[Row], most: int) -> list[Row]:
    """Return the first few rows that are not blank."""
    filled = (row for row in rows if row.filled())
    return list(islice(filled, most))


def _first_blocks(grid: Iterator[Rows], n_rows: int) -> list[Rows]:
    """Return the first blocks of the grid, until they have `n_rows` rows that are not blank."""
    opening = []
    for rows in grid:
        opening.append(rows)
        n_rows -= len(_filled_rows(rows, n_rows))
        if not n_rows:
            break
    return opening


def _rows_from_line(grid: Iterator[Rows], line: int) -> Iterator[Rows]:
    for rows in grid:
        lines = rows.lines if isinstance(rows, RowBlock) else [row.line for row in rows]
        start = bisect_left(lines, line)
        if start:
            rows = rows[start:]
        yield rows


def _repeated_names(header: Header) -> dict[str, list[str]]:
    """Return, for each name that the header repeats, the names that its later columns were given."""
    written = Row(0, header.cells)
    columns = defaultdict(list)
    for position, name in zip(header.positions, header.names, strict=True):
        columns[clean(written.cell_at(position)) or name].append(name)
    return {first: later for first, *later in columns.values() if later}


class _Body:
    """Aligns the rows below a header with its columns, and warns once about each kind of problem."""

    def __init__(self, header: Header, source: Source, is_sheet: bool) -> None:
        self.header = header
        self.source = source
        self.is_sheet = is_sheet
        self._known = set(header.positions)
        if header.has_row_names:
            self._known.add(0)
        self._is_full_width = header.positions == list(range(len(header.positions)))
        self._has_one_column = len(header.positions) == 1
        # Where rows have no id, only its position ties an answer to its row.
        has_id = any(is_id_name(name) for name in header.names)
        self._keeps_positions = source.part == "test" and not source.whole and not has_id
        # The empty rows since the last other one. At the end of the file they are no rows.
        self._waiting = range(0)
        self._first_left_out: int | None = None
        self._warned: set[str] = set()

    def blocks_of(self, rows: Rows) -> Iterable[RowBlock]:
        if isinstance(rows, RowBlock) and self._is_regular(rows):
            return [rows.with_columns(self.header.positions)]
        aligned = chain.from_iterable(map(self._align_row, rows))
        return map(RowBlock.of, in_blocks(aligned))

    def _is_regular(self, block: RowBlock) -> bool:
        """Return whether no row of the block needs a look of its own."""
        positions = self.header.positions
        last = positions[-1]
        columns = block.columns
        if self._waiting or self._first_left_out or len(columns) <= last:
            return False
        has_full_column = any(all(map(str.strip, columns[position])) for position in reversed(positions))
        if not has_full_column:  # a row may be empty
            return False
        unnamed = (columns[position] for position in range(len(columns)) if position not in self._known)
        has_stray_cell = any(any(map(str.strip, column)) for column in unnamed)
        if has_stray_cell:
            return False
        return not (self._may_repeat_header() and self.header.cells[last] in columns[last])

    def _may_repeat_header(self) -> bool:
        return not self._has_one_column and len(self.header.cells) > self.header.positions[-1]

    def _align_row(self, row: Row) -> Iterator[Row]:
        """Yield the table's rows for this one of the grid: none, or itself after any kept empty rows."""
        is_quoted_empty = row.cells == [""] and self._has_one_column and not self.is_sheet
        is_blank = not any(map(str.strip, row.cells))
        if is_blank and not is_quoted_empty:
            yield from self._take_empty(row)
            return
        if self._waiting:
            yield from self._empty_rows(self._waiting)
            self._waiting = range(0)
        if self._first_left_out and not self.source.whole:
            problem = "this empty row is left out, as any others are. --keep-empty keeps them."
            self._warn_once(self._first_left_out, problem)
        self._first_left_out = None
        if row.cells == self.header.cells and not self._has_one_column:
            self._warn_once(row.line, "the header is repeated here, and left out.")
        else:
            yield self._select_cells(row)

    def _take_empty(self, row: Row) -> Iterator[Row]:
        is_awaited = self._has_one_column and self.source.is_live and not self.is_sheet
        if self.source.keep_empty or is_awaited:
            yield from self._empty_rows(range(row.line, row.line + row.repeats))
        # With one column, a blank line is an empty cell. With several, it is not a row of a CSV file.
        elif self._has_one_column or (self._keeps_positions and (self.is_sheet or len(row.cells) > 1)):
            start = self._waiting.start if self._waiting else row.line
            self._waiting = range(start, start + len(self._waiting) + row.repeats)
        else:
            self._first_left_out = self._first_left_out or row.line

    def _empty_rows(self, lines: range) -> Iterator[Row]:
        return (Row(line, [""] * len(self.header.positions)) for line in lines)

    def _select_cells(self, row: Row) -> Row:
        positions = self.header.positions
        if self._is_full_width and len(row.cells) == len(positions):
            return row
        stray = row.filled() - self._known
        if stray and max(stray) >= self.header.width and not self.is_sheet:
            raise LithierError(
                f"{self.source.name}, line {row.line}: the cell {row.cells[max(stray)][:40]!r} has no "
                "column name. Name its column, or put a cell that holds the separator in double quotes."
            )
        if stray:
            example = f" One is {row.cells[min(stray)][:40]!r}."
            self._warn_once(
                row.line, "cells in unnamed columns are left out, here and in any later row.", example
            )
        if len(row.cells) <= positions[-1] and not self.is_sheet:
            self._warn_once(row.line, "there are fewer cells than columns; the last count as empty.")
        return Row(row.line, [row.cell_at(position) for position in positions])

    def _warn_once(self, line: int, problem: str, example: str = "") -> None:
        if problem not in self._warned:
            self._warned.add(problem)
            warn(f"{self.source.name}, line {line}: {problem}{example}")
