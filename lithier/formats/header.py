"""Find the table in a grid of cells, as a CSV file or a sheet holds it."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice

from lithier.errors import LithierError, warn
from lithier.formats.names import count_known
from lithier.formats.table import Row, Table, Typed, clean

_SAMPLE_ROWS = 200
_MOST_TITLE_ROWS = 30
_NUMBER = re.compile(r"\s*[+-]?\d*[.,]?\d+([eE][+-]?\d+)?\s*")


def table_in(grid: Iterator[Row], source: str, delimiter: str = "") -> Table:
    sample = list(islice(grid, _SAMPLE_ROWS))
    filled = [row for row in sample if _filled(row)]
    if not filled:
        raise LithierError(f"{source} is empty.")
    top = _top(filled)
    header, body = filled[top], filled[top + 1 :]
    if top:
        warn(f"{source}: the table starts on line {header.line}; what stands above it is left out.")
    places = sorted(_filled(header).union(*(_filled(row) for row in body)))
    if len(_filled(header)) > 1:  # cells beyond a header's end are a fault, which `_rows` reports
        places = [place for place in places if place < len(header.cells)]
    start = sample.index(header)
    if (
        len(places) > 1
        and all(_like_data(header, body, place) for place in places)
        and not _counts_up(header)
    ):
        warn(f"{source}: line {header.line} holds data, not names, so the columns are named by number.")
        names = [""] * len(places)
    else:
        names, start = [_cell(header, place) for place in places], start + 1
    rows = _rows(chain(sample[start:], grid), places, max(_filled(header)) + 1, source)
    return Table(source, _distinct(names, source), rows, delimiter)


def _top(rows: Sequence[Row]) -> int:
    """Which row is the header: the first to span the columns that the data fills."""
    later = rows[len(rows) // 2 :]
    counts = Counter(place for row in later for place in _filled(row))
    used = sorted(place for place, count in counts.items() if count > len(later) / 2)
    needed = set(used[1:] or used)  # an index column often has no name
    top = next((i for i, row in enumerate(rows[:_MOST_TITLE_ROWS]) if needed <= _filled(row)), 0)
    named = [i for i, row in enumerate(rows[:_MOST_TITLE_ROWS]) if count_known(row.cells) > 1]
    if named and not count_known(rows[top].cells):  # a title can be as wide as its table
        return named[0]
    if top and any(_like_data(rows[top], rows[top + 1 :], place) for place in used):
        # The header leaves a column unnamed, and so was passed over.
        return next((i for i in range(top) if len(_filled(rows[i])) > max(1, len(used) / 2)), top)
    return top


def _like_data(row: Row, below: Sequence[Row], place: int) -> bool:
    cell = _cell(row, place).strip()
    recurs = any(_cell(other, place).strip() == cell for other in below if other.cells != row.cells)
    return bool(cell) and (recurs or bool(_NUMBER.fullmatch(cell)) or len(cell.split()) > 3)


def _counts_up(header: Row) -> bool:
    """Names such as 0, 1, 2 or 2019, 2020, 2021."""
    numbers = [int(cell) for cell in header.cells if cell.strip().isdecimal()]
    return len(numbers) == len(header.cells) and numbers == list(range(numbers[0], numbers[0] + len(numbers)))


def _rows(grid: Iterable[Row], places: list[int], width: int, source: str) -> Iterator[Row]:
    known, gaps, warned = set(places), [], False
    for row in grid:
        if not any(map(str.strip, row.cells)) and not _is_quoted_empty(row):
            if len(places) == 1:  # with one column, a blank line between two others is an empty cell
                gaps.append(Row(row.line, [""]))
            continue
        yield from gaps
        gaps.clear()
        if len(row.cells) == len(places) == places[-1] + 1:
            yield row
            continue
        if stray := _filled(row) - known:
            raise LithierError(
                f"{source}, line {row.line}: the cell {row.cells[min(stray)][:40]!r} has no column name. "
                "Name its column, or put a cell that holds the separator in double quotes."
            )
        if len(row.cells) < width and not warned:
            warn(f"{source}, line {row.line}: there are fewer cells than columns; the last count as empty.")
            warned = True
        yield Row(row.line, [_cell(row, place) for place in places])


def _is_quoted_empty(row: Row) -> bool:
    return len(row.cells) == 1 and isinstance(row.cells[0], Typed)


def _distinct(names: Sequence[str], source: str) -> list[str]:
    columns: dict[str, None] = {}
    for number, name in enumerate(names, 1):
        column = clean(name) or f"column{number}"
        if column in columns:
            warn(f"{source}: two columns are named {column!r}; the later is now '{column}.{number}'.")
        while column in columns:
            column = f"{column}.{number}"
        columns[column] = None
    return list(columns)


def _filled(row: Row) -> set[int]:
    return {place for place, cell in enumerate(row.cells) if cell.strip()}


def _cell(row: Row, place: int) -> str:
    return row.cells[place] if place < len(row.cells) else ""
