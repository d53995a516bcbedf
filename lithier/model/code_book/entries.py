"""Read the codes of a book's rows, each with its title and level, strictly by the book's layout."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from lithier.errors import LithierError, warn
from lithier.formats.table import fold
from lithier.model.code_book.layout import FLAG, BookLayout
from lithier.model.code_book.names import NUMBER_BEFORE_PATH, has_digit, is_code, mostly
from lithier.model.code_book.table import BookTable
from lithier.model.taxonomy import MAX_DEPTH

PATH_SEPARATOR = ">"
LEVEL_NUMBER = re.compile(r"([0-9]{1,2})(?:\.0)?")
_BLANKS = frozenset(["na", "n/a", "nan", "null", "none", "<blank>", "(blank)", "-", "\u2013", "."])


class Entry(NamedTuple):
    """A code in a row. A row that spells out its code's ancestors has an entry for each, the top first."""

    row: int
    code: str
    title: str
    level: int
    is_own: bool  # whether the row is about this code, so that the row's texts are its own


class Entries(NamedTuple):
    """The entries of a book, and the rows that have text but no code."""

    coded: list[Entry]
    notes: list[int]


def read_entries(table: BookTable, layout: BookLayout) -> Entries:
    """Return the codes in the order of the book. A row with no cell in the layout's columns is a spacer."""
    if layout.of("path"):
        entries = _path_entries(table, layout)
        first_parts = table.cells[layout.of("path")[0]]
        notes = {row for row, cell in enumerate(first_parts) if _is_comment(cell)}
    else:
        entries = _code_entries(table, layout)
        notes = _remarks(table, layout, entries)
        entries = [entry for entry in entries if entry.row not in notes]
    if not entries:
        raise LithierError(f"{table.source} has no codes.")
    used = [table.cells[name] for names in layout.columns.values() for name in names]
    # Codes in a column that no entry's row fills are a level that sorting has moved below the others.
    outside = [column for column in table.cells.values() if not any(column[entry.row] for entry in entries)]
    accounted_for = {entry.row for entry in entries}.union(notes)
    for row in range(len(table.lines)):
        if row in accounted_for or not any(column[row] for column in used):
            continue
        if row < entries[-1].row or any(is_code(column[row]) for column in outside):
            raise LithierError(
                f"{table.place(row)}: the code is empty. Fill it in, or delete the row. If each level has a "
                f"column, give {FLAG} code=COL for each, the top first."
            )
        notes.add(row)
    if layout.of("level"):
        entries = [entry._replace(level=_level_number(table, layout, entry.row)) for entry in entries]
    return Entries(entries, sorted(notes))


def warn_of_notes(table: BookTable, entries: Entries) -> None:
    """Say which rows are left out."""
    last_row = entries.coded[-1].row
    among = [row for row in entries.notes if entries.coded[0].row < row < last_row]
    below = [row for row in entries.notes if row > last_row]
    if among:
        warn(f"{table.place(among[0])}: {len(among):,} row(s) with a remark in place of a code are left out.")
    if below:
        place = table.place(below[0])
        warn(f"{place}: the table ends above this line; what follows has no code, and is left out.")


def _blank_words(columns: Iterable[Sequence[str]]) -> set[str]:
    """Return the words, such as `na`, that fill the gaps in columns of levels.

    Such a word is the only one among its column's numbered codes, and is a usual one or in several columns.
    """
    n_columns: Counter[str] = Counter()
    for column in columns:
        distinct = set(column) - {""}
        words = [cell for cell in distinct if not has_digit(cell)]
        if len(words) == 1 and len(distinct) > 1:
            n_columns.update(words)
    return {word for word, count in n_columns.items() if count > 1 or fold(word) in _BLANKS}


def without_blank_words(table: BookTable, levels: Sequence[str]) -> BookTable:
    """Empty each cell of the book that only has the word for a gap in its columns of levels."""
    if len(levels) < 2:
        return table
    return table.without(_blank_words(table.cells[name] for name in levels), levels)


def _code_entries(table: BookTable, layout: BookLayout) -> list[Entry]:
    code_names = layout.of("code")
    title_names = layout.of("title")
    has_title_per_level = len(title_names) > 1
    entries = []
    for row in range(len(table.lines)):
        in_row: list[Entry] = []
        title_name = ""
        for level, name in enumerate(code_names):
            code = table.cells[name][row]
            if not code or name == title_name:  # in a staircase, a title stands in the next level's column
                continue
            title = ""
            if has_title_per_level:
                title_name = title_names[level]
                title = table.cells[title_name][row]
            in_row.append(Entry(row=row, code=code, title=title, level=level, is_own=False))
        if in_row:
            own = in_row[-1]._replace(is_own=True)
            if len(title_names) == 1:
                own = own._replace(title=table.cells[title_names[0]][row])
            in_row[-1] = own
        entries += in_row
    return entries


def _path_entries(table: BookTable, layout: BookLayout) -> list[Entry]:
    paths, codes = _read_paths(table, layout)
    code_of: dict[tuple[str, ...], str] = {}
    for row, path in paths.items():
        if code_of.setdefault(path, codes[row]) != codes[row]:
            raise LithierError(
                f"{table.place(row)}: the codes {code_of[path]!r} and {codes[row]!r} have the same path. "
                f"Change one; or if the paths are not those of the codes, give {FLAG} path=."
            )
    entries = []
    for row, path in paths.items():
        # In a flat list, a part that has no row of its own would become a class.
        ancestors = () if layout.parents == "none" else path[:-1]
        for level, part in enumerate(ancestors):
            above = path[: level + 1]
            code = code_of.get(above) or _joined(above)
            title = "" if above in code_of else part  # a part with a row of its own has its title there
            entries.append(Entry(row=row, code=code, title=title, level=level, is_own=False))
        titles = [table.cells[name][row] for name in layout.of("title")]
        title = "".join(titles) or path[-1]
        entries.append(Entry(row=row, code=codes[row], title=title, level=len(path) - 1, is_own=True))
    return entries


def _read_paths(table: BookTable, layout: BookLayout) -> tuple[dict[int, tuple[str, ...]], dict[int, str]]:
    """Return each row's path and code. The code is in a column or before the path, or is the path itself."""
    rows = zip(*(table.cells[name] for name in layout.of("path")), strict=True)
    filled = {row: cells for row, cells in enumerate(rows) if any(cells) and not _is_comment(cells[0])}
    are_numbered = all(NUMBER_BEFORE_PATH.match(cells[0]) for cells in filled.values())
    paths = {}
    codes = {}
    path: tuple[str, ...] = ()
    for row, cells in filled.items():
        code = ""
        if are_numbered:
            code, _, rest = cells[0].partition(" - ")
            cells = (rest, *cells[1:])
        n_indented = next(index for index, cell in enumerate(cells) if cell)
        parts = [part.strip() for cell in cells for part in cell.split(PATH_SEPARATOR) if part.strip()]
        path = (*path[:n_indented], *parts)
        if not parts or len(path) > MAX_DEPTH:
            raise LithierError(f"{table.place(row)}: a path must have from 1 to {MAX_DEPTH} parts.")
        for name in layout.of("code"):
            code = table.cells[name][row]
        paths[row] = path
        if code:
            codes[row] = code
        elif len(cells) == 1:
            codes[row] = cells[0]
        else:
            codes[row] = _joined(path)
    return paths, codes


def _is_comment(cell: str) -> bool:
    return cell.startswith("# ") and PATH_SEPARATOR not in cell


def _joined(path: Sequence[str]) -> str:
    return f" {PATH_SEPARATOR} ".join(path)


def _remarks(table: BookTable, layout: BookLayout, entries: Sequence[Entry]) -> set[int]:
    """Return the rows that have only words where others have a code: among levels, or below the table."""
    lone = {entry.row for entry in entries if not is_code(entry.code) and _is_alone(table, entry.row)}
    if len(layout.of("code")) > 1:
        coded_levels = {entry.level for entry in entries if is_code(entry.code)}
        return {entry.row for entry in entries if entry.row in lone and entry.level in coded_levels}
    above = list(entries)
    footnotes = set()
    while above and above[-1].row in lone and " " in above[-1].code:
        footnotes.add(above.pop().row)
    if mostly(above, lambda entry: is_code(entry.code) or " " not in entry.code):
        return footnotes
    return set()  # the codes are themselves phrases


def _is_alone(table: BookTable, row: int) -> bool:
    return sum(bool(column[row]) for column in table.cells.values()) == 1


def _level_number(table: BookTable, layout: BookLayout, row: int) -> int:
    (name,) = layout.of("level")
    cell = table.cells[name][row]
    number = LEVEL_NUMBER.fullmatch(cell)
    if not number:
        raise LithierError(
            f"{table.place(row)}: the level {cell[:40]!r} is not a whole number. Correct it; or if {name!r} "
            f"does not hold the levels of the tree, give {FLAG} level=."
        )
    return int(number[1])
