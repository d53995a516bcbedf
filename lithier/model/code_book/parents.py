"""Give each code of a book its parent, strictly by the book's layout."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence

from lithier.errors import LithierError
from lithier.formats.spelling import as_number, spell_like
from lithier.formats.table import fold
from lithier.model.code_book.entries import Entry
from lithier.model.code_book.layout import FLAG, BookLayout
from lithier.model.code_book.nesting import nest, prefixes
from lithier.model.code_book.table import BookTable

KEEP_ZEROS = "get the book again, and keep its codes as text."
_PLACEHOLDERS = frozenset(["all", "total", "root", "top", "none", "null", "nan", "na", "n/a", "-", "#", "."])


def read_parents(table: BookTable, layout: BookLayout, entries: Sequence[Entry]) -> dict[str, str]:
    """Return each code's parent. It is empty at the top, and otherwise a code."""
    if layout.parents is None:
        return _one_parent_each(table, _by_column(table, layout, entries))
    if layout.parents == "order":
        return _one_parent_each(table, by_order(entries))
    levels = first_levels(entries)
    stated_levels = levels if layout.of("level") else None
    return nest(list(levels), layout.parents, table.source, stated_levels)


def first_levels(entries: Iterable[Entry]) -> dict[str, int]:
    """Return the level on which each code first stands, in the order of the book."""
    levels: dict[str, int] = {}
    for entry in entries:
        levels.setdefault(entry.code, entry.level)
    return levels


def by_order(entries: Iterable[Entry]) -> Iterator[tuple[Entry, str]]:
    """Yield each entry with the latest code of a level above it."""
    above: list[Entry] = []
    for entry in entries:
        while above and above[-1].level >= entry.level:
            above.pop()
        parent = above[-1].code if above else ""
        if parent != entry.code:  # a code that is not divided may be repeated on the level below
            yield entry, parent
            above.append(entry)


def _one_parent_each(table: BookTable, pairs: Iterable[tuple[Entry, str]]) -> dict[str, str]:
    parents: dict[str, str] = {}
    for entry, parent in pairs:
        known = parents.setdefault(entry.code, parent)
        if known != parent:
            lost_zero = ""
            if as_number(entry.code):
                lost_zero = f" If one of the two has lost a zero, {KEEP_ZEROS}"
            raise LithierError(
                f"{table.place(entry.row)}: the code {entry.code!r} already has the parent {known!r}, and "
                f"here has {parent!r}. Keep one.{lost_zero}"
            )
    return parents


def _by_column(table: BookTable, layout: BookLayout, entries: Sequence[Entry]) -> Iterator[tuple[Entry, str]]:
    own = [entry for entry in entries if entry.is_own]
    known = {entry.code for entry in entries}
    cells = _parent_cells(table, layout, own)
    meant = [_prefix_meant(entry.code, cell, known) for entry, cell in zip(own, cells, strict=True)]
    unclear = dict.fromkeys(cell for cell, prefix in zip(cells, meant, strict=True) if cell and not prefix)
    strangers = [cell for cell in unclear if cell not in known]
    try:
        spellings = spell_like(unclear, known) if strangers else {}
    except LithierError as error:
        place = table.place(own[cells.index(strangers[0])].row)
        raise LithierError(f"{place}: the parent is not a code. {error}") from None
    missing = [cell for cell in strangers if spellings.get(cell) not in known]
    has_top = any(cell in ("", entry.code) for entry, cell in zip(own, cells, strict=True))
    placeholders = _placeholders(missing, has_top)
    for entry, cell, prefix in zip(own, cells, meant, strict=True):
        parent = prefix or spellings.get(cell, cell)
        if parent == entry.code or (cell in placeholders and not prefix):
            parent = ""
        if parent and parent not in known:
            raise LithierError(
                f"{table.place(entry.row)}: the parent {cell!r} is not a code in this file. Give it a row, "
                f"with an empty parent if it is at the top; or give {FLAG} parent= to leave that column out."
            )
        yield entry, parent


def _parent_cells(table: BookTable, layout: BookLayout, entries: Sequence[Entry]) -> list[str]:
    """Return each entry's cell of the parents' column, with the code in place of any row's id."""
    (name,) = layout.of("parent")
    cells = [table.cells[name][entry.row] for entry in entries]
    code_of = {table.cells[ids][entry.row]: entry.code for ids in layout.of("id") for entry in entries}
    code_of.pop("", None)
    return [code_of.get(cell) or code_of.get(cell.removesuffix(".0"), cell) for cell in cells]


def _placeholders(missing: Sequence[str], has_top: bool) -> set[str]:
    """Return those of the parents that are no codes which stand for the top of the tree."""
    if len(missing) == 1 and not has_top and re.fullmatch(r"\D{2,}|0+|-1", missing[0]):
        return set(missing)
    return {cell for cell in missing if fold(cell) in _PLACEHOLDERS}


def _prefix_meant(code: str, cell: str, codes: Collection[str]) -> str:
    """Return any prefix of the code that its parent cell names, even as a number: 11.0 is 011 for 0110."""
    if cell in codes and code.startswith(cell):
        return cell
    number = as_number(cell)
    if not number:
        return ""
    return next((start for start in prefixes(code) if start in codes and as_number(start) == number), "")
