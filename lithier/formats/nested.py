"""Give each key of the objects in a column a column of its own, as features in JSON are often nested."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from lithier.errors import LithierError, warn
from lithier.formats.json_lines import cell_of_json
from lithier.formats.table import RowBlock, Table, distinct_names, fold

_MAX_CELLS_PER_VALUE = 100


def unnested(table: Table, but: Iterable[str]) -> Table:
    """Return the table with the columns `x.a` and `x.b` in place of an `x` of objects, at any depth.

    The keys are those in the first rows. The columns named in `but` stay as they are.
    """
    if table.delimiter:  # whose cells are all text
        return table
    kept = set(map(fold, but))
    keys = {}
    for position, cells in enumerate(table.peek()):
        found = dict.fromkeys(key for cell in cells for key in _members(cell))
        if not found or fold(table.columns[position]) in kept:
            continue
        if len(found) * len(cells) > _MAX_CELLS_PER_VALUE * sum(len(_members(cell)) or 1 for cell in cells):
            warn(
                f"{table.source}: {table.columns[position]!r} holds nested objects with {len(found):,} keys, "
                "and so few in common that they are not made columns."
            )
            kept.add(fold(table.columns[position]))
        else:
            keys[position] = found
    if not keys:
        return table
    names = []
    for position, name in enumerate(table.columns):
        names += [f"{name}.{key}" for key in keys[position]] if position in keys else [name]

    def unnested_block(block: RowBlock) -> RowBlock:
        columns = []
        for position, cells in enumerate(block.columns):
            if position in keys:
                _check_keys(cells, keys[position], block.lines, table.source)
                objects = [_members(cell) for cell in cells]
                columns += [[cell_of_json(each.get(key)) for each in objects] for key in keys[position]]
            else:
                columns.append(cells)
        return RowBlock(block.lines, columns)

    blocks = map(unnested_block, table.filled_blocks())
    return unnested(replace(table, columns=distinct_names(names, table.source), blocks=blocks), kept)


def _members(cell: str) -> dict[str, Any]:
    value = getattr(cell, "value", None)
    return value if isinstance(value, dict) else {}


def _check_keys(cells: Sequence[str], keys: dict[str, None], lines: Sequence[int], source: str) -> None:
    for line, cell in zip(lines, cells, strict=True):
        members = _members(cell)
        if members.keys() - keys.keys() or (not members and cell not in ("", "{}")):
            raise LithierError(
                f"{source}, line {line}: {cell[:60]!r} is not like the nested objects in the first rows, "
                "whose keys are the columns. Give all records the same keys."
            )
