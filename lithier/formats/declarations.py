"""What some programs write in or under a header, beyond the names: Orange's types, Qualtrics's questions."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from lithier.formats.header import cell_at, filled
from lithier.formats.table import Row, clean

_TYPE = re.compile(r"|c|continuous|d|discrete|s|string|text|t|time")
_FLAG = re.compile(r"c|class|m|meta|i|ignore|w|weight|\S+=\S*")
_PREFIXED = re.compile(r"([cmiw][CDST]?|[CDST][cmiw]?)#(\S.*)", re.DOTALL)  # a role, a type or both
_UNDER_QUALTRICS_NAMES = {"ResponseId": "Response ID", "StartDate": "Start Date"}


class Declared(NamedTuple):
    """What the file says of its columns, by name. `Table` has the same fields."""

    nominal: frozenset[str] = frozenset()
    target: str | None = None
    not_features: frozenset[str] = frozenset()


class DeclaredHeader(NamedTuple):
    """A header in the form of one program."""

    names: Row
    last_line: int  # on which its last row starts
    declared: Declared = Declared()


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


def _declared(names: Sequence[str], are_nominal: Sequence[bool], roles: Sequence[list[str]]) -> Declared:
    def having(*wanted: str) -> list[str]:
        return [clean(name) for name, role in zip(names, roles, strict=True) if set(role) & set(wanted)]

    nominal = [clean(name) for name, is_nominal in zip(names, are_nominal, strict=True) if is_nominal]
    target, *other_targets = having("c", "class") or [""]
    aside = [*other_targets, *having("m", "meta", "i", "ignore", "w", "weight")]
    return Declared(frozenset(nominal), target or None, frozenset(aside))


def _qualtrics(rows: Sequence[Row]) -> DeclaredHeader | None:
    """Names, then the questions, and in a CSV file then the ids by which Qualtrics imports the columns."""
    names, *below = rows
    for row in below:
        if filled(row) and all(row.cells[place].startswith('{"ImportId":') for place in filled(row)):
            return DeclaredHeader(names, row.line)
    wordings = map(_UNDER_QUALTRICS_NAMES.get, names.cells)
    if below and any(wording == cell_at(below[0], place) for place, wording in enumerate(wordings)):
        return DeclaredHeader(names, below[0].line)
    return None
