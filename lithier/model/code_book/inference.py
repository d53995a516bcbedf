"""Complete what a user declares about a code book into its whole layout. No other code chooses a reading."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from lithier.errors import LithierError, quoted_list, suggest
from lithier.model.code_book.code_rules import rule_for_codes, warn_of_loose_sections
from lithier.model.code_book.columns import find_columns
from lithier.model.code_book.entries import Entry, read_entries, without_blank_words
from lithier.model.code_book.layout import FLAG, ROLES, RULES, BookLayout
from lithier.model.code_book.level_rules import rule_for_levels
from lithier.model.code_book.names import is_code
from lithier.model.code_book.parents import first_levels
from lithier.model.code_book.table import BookTable

_MIN_ROWS_PER_CODE_OF_INDEX = 1.5


def infer_layout(table: BookTable, declared: BookLayout) -> BookLayout:
    """Return the layout of a book. What is declared stands, and what the book states comes before digits."""
    declared = replace(declared, columns=_declared_columns(table, declared.columns))
    found = find_columns(table, declared)
    layout = BookLayout(columns=found, parents=declared.parents, header_row=table.header_row)
    _check(layout, table)
    entries = read_entries(without_blank_words(table, layout.of("code")), layout).coded
    if "code" not in declared.columns and not layout.of("path"):
        _check_no_missed_step(table, layout, entries)
    if len(layout.of("title")) == 1 and "title" not in declared.columns and is_index(entries):
        columns = dict(layout.columns)
        columns["examples"] = columns.pop("title") + layout.of("examples")
        layout = replace(layout, columns=columns)
    codes = list(first_levels(entries))
    if layout.parents in ("prefix", "segments", "zeros"):
        warn_of_loose_sections(codes, table.source)
    if layout.parents or layout.of("parent"):
        return layout
    if layout.of("path"):
        rule = "order"
    elif layout.of("level") or len(layout.of("code")) > 1:
        rule = rule_for_levels(entries, layout, declared, table.source)
    else:
        rule = rule_for_codes(codes, table.source)
    return replace(layout, parents=rule)


def is_index(entries: Sequence[Entry]) -> bool:
    """Return whether the titles are in fact the lines of an index, which has several for a code."""
    own = [entry for entry in entries if entry.is_own]
    titled = {(entry.code, entry.title) for entry in own if entry.title}
    return len(titled) >= _MIN_ROWS_PER_CODE_OF_INDEX * len({entry.code for entry in own})


def _check_no_missed_step(table: BookTable, layout: BookLayout, entries: Sequence[Entry]) -> None:
    """Refuse if words without a title stand among the codes, and only they have one in an unused column."""
    coded_rows = {entry.row for entry in entries if is_code(entry.code)}
    words = [entry for entry in entries if entry.row not in coded_rows and not entry.title]
    if not coded_rows or not words:
        return
    used = {name for names in layout.columns.values() for name in names}
    for name, cells in table.cells.items():
        if name in used or any(cells[row] for row in coded_rows):
            continue
        word = next((entry for entry in words if is_code(cells[entry.row])), None)
        if word:
            raise LithierError(
                f"{table.place(word.row)}: {word.code[:60]!r} could be a code, or the title of "
                f"{cells[word.row]!r} in {name!r}. In a staircase, fill in any missing code, and give {FLAG} "
                "code=COL and title=COL for each level, the top first. If the words are codes, name "
                "the columns of codes alone."
            )


def _declared_columns(table: BookTable, named: Mapping[str, Sequence[str]]) -> dict[str, tuple[str, ...]]:
    """Return the columns that the user named, as the table spells them."""
    columns = {}
    for role, names in named.items():
        if role not in ROLES:
            raise LithierError(f"A code book's columns have no role {role!r}. {suggest(role, ROLES)}")
        columns[role] = tuple(dict.fromkeys(table.find(name) for name in names if name))
    if columns.get("code") == () and not columns.get("path"):
        raise LithierError(f"A code book needs a code column. Give {FLAG} code=COL. {table.file.found()}")
    return columns


def _check(layout: BookLayout, table: BookTable) -> None:
    """Refuse what is declared, if it describes no layout."""
    for role in ("parent", "id", "level"):
        if len(layout.of(role)) > 1:
            raise LithierError(f"A code book has one {role} column, not {quoted_list(layout.of(role))}.")
    n_levels = len(layout.of("code"))
    if len(layout.of("title")) not in (0, 1, n_levels):
        raise LithierError(
            f"A code book has one title column, or one for each code column, not "
            f"{quoted_list(layout.of('title'))}."
        )
    if layout.parents is not None and layout.parents not in RULES:
        raise LithierError(f"parents cannot be {layout.parents!r}. {suggest(str(layout.parents), RULES)}")
    stated = [f"{FLAG} {role}=COL" for role in ("parent", "level", "path") if layout.of(role)]
    if n_levels > 1 and not layout.of("parent"):
        stated.append("several code columns")
    if layout.parents and layout.of("parent"):
        stated.append("--parents")
    if len(stated) > 1:
        raise LithierError(f"A book's parents come from one place, and not from {' and '.join(stated)}.")
    if layout.parents == "order" and not stated:
        raise LithierError(
            f"--parents order needs each code's level. Give {FLAG} level=COL, or code=COL for each level. "
            f"{table.file.found()}"
        )
    if layout.of("id") and not layout.of("parent"):
        raise LithierError(f"{FLAG} id=COL is what a column of parents refers to. Add {FLAG} parent=COL.")
