"""The two lines under the names in Orange's `.tab` files, which give each column a type and a role."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from lithier.formats.header import cell_at, filled
from lithier.formats.table import Row, clean

_TYPE = re.compile(r"|c|continuous|d|discrete|s|string|text|t|time")
_FLAG = re.compile(r"c|class|m|meta|i|ignore|w|weight|\S+=\S*")


class Declared(NamedTuple):
    """What the file says of its columns, by name. `Table` has the same fields."""

    nominal: frozenset[str] = frozenset()
    target: str | None = None
    not_features: frozenset[str] = frozenset()


def orange_header(rows: Sequence[Row]) -> Declared | None:
    """What the second and third rows declare, if they are Orange's types and roles."""
    if len(rows) < 3 or not filled(rows[0]):
        return None
    names = [clean(cell) for cell in rows[0].cells]
    types = [cell_at(rows[1], place).strip() for place in range(len(names))]
    roles = [cell_at(rows[2], place).split() for place in range(len(names))]
    flags = [flag for role in roles for flag in role]
    # In place of a type, a column may list its categories with spaces between.
    lists = [kind for kind in types if not _TYPE.fullmatch(kind)]
    if not any(types) or not all(map(_FLAG.fullmatch, flags)) or not all(" " in kind for kind in lists):
        return None
    is_spelt_out = any(len(word) > 1 for word in [*flags, *types] if word not in lists)
    if not is_spelt_out and (lists or all(roles)):  # rows of data may hold single letters too
        return None

    def having(*wanted: str) -> list[str]:
        return [name for name, role in zip(names, roles, strict=True) if set(role) & set(wanted)]

    nominal = [name for name, kind in zip(names, types, strict=True) if kind in ("d", "discrete", *lists)]
    target, *other_targets = having("c", "class") or [""]
    aside = [*other_targets, *having("m", "meta", "i", "ignore", "w", "weight")]
    return Declared(frozenset(nominal), target or None, frozenset(aside))
