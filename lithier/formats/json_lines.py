"""Read JSON Lines, or a JSON array of objects."""

import json
from collections.abc import Iterator
from itertools import chain
from typing import Any, NamedTuple

from lithier.errors import LithierError, warn
from lithier.formats.source import Chunk, Source
from lithier.formats.table import RowBlock, Table, TypedCell, clean

_MAX_DEPTH = 100
# A number keeps its spelling, so that the labels 2.1 and 2.10 stay distinct.
_DECODER = json.JSONDecoder(parse_float=lambda text: TypedCell.of(text, float(text)), strict=False)


class _Records(NamedTuple):
    lines: list[int]
    objects: list[dict[str, Any]]


def read_records(chunks: Iterator[Chunk], source: Source) -> Table:
    """Read one row per object. The keys of the first batch of objects are the columns."""
    batches, opening, columns = _read_batches(chunks, source), [], list[str]()
    while not columns and (batch := next(batches, None)):
        opening.append(batch)
        columns = list(dict.fromkeys(chain.from_iterable(batch.objects)))
    if not columns:
        raise LithierError(f"{source.name} is empty.")
    known = set(columns)

    def block_of(batch: _Records) -> RowBlock:
        for key in sorted(set(chain.from_iterable(batch.objects)) - known):
            line = next(line for line, record in zip(*batch, strict=True) if key in record)
            warn(f"{source.name}, line {line}: the key {key!r} is left out, as the first records lack it.")
            known.add(key)
        return RowBlock(
            batch.lines, [[cell_of_json(record.get(key)) for record in batch.objects] for key in columns]
        )

    return Table(source.name, columns, map(block_of, chain(opening, batches)))


def _read_batches(chunks: Iterator[Chunk], source: Source) -> Iterator[_Records]:
    for chunk in chunks:
        if chunk.text.lstrip().startswith("["):
            array = _decode(
                chunk.text + "".join(later.text for later in chunks), chunk.first_line, source.name
            )
            values = list(enumerate(array, chunk.first_line))
        else:
            values = [
                (number, _decode(line.strip() or "{}", number, source.name))
                for number, line in chunk.numbered()
                if source.keep_empty or not line.isspace()
            ]
        yield _check_records(values, source.name)


def _decode(text: str, line: int, source: str) -> Any:
    try:
        return _DECODER.decode(text)
    except json.JSONDecodeError as error:
        raise LithierError(
            f"{source}, line {line + error.lineno - 1}: this is not JSON ({error.msg} at column "
            f"{error.colno}). Each line must hold one object."
        ) from error
    except (RecursionError, ValueError) as error:
        raise LithierError(f"{source}, line {line}: this JSON is too deep or too large to read.") from error


def _check_records(values: list[tuple[int, Any]], source: str) -> _Records:
    for line, value in values:
        if not isinstance(value, dict):
            raise LithierError(f'{source}, line {line}: expected an object such as {{"text": ...}}.')
        if _is_too_deep(value):
            raise LithierError(f"{source}, line {line}: values are nested past the limit of {_MAX_DEPTH}.")
    objects = [value for _, value in values]
    names = {key: clean(cell_of_json(key)) for key in set(chain.from_iterable(objects))}
    if any(key != name for key, name in names.items()):
        objects = [{names[key]: item for key, item in record.items()} for record in objects]
    return _Records([line for line, _ in values], objects)


def _is_too_deep(record: dict[str, Any]) -> bool:
    level: Any = record.values()
    for _ in range(_MAX_DEPTH):
        nested = [
            item.values() if type(item) is dict else item for item in level if type(item) in (dict, list)
        ]
        if not nested:
            return False
        level = chain.from_iterable(nested)
    return True


def cell_of_json(value: Any) -> str:
    """Return a string as it is, and any other value as a cell whose text is its JSON."""
    if isinstance(value, str):
        # An escape can give a lone surrogate (half an emoji), which no output could encode.
        return value if value.isascii() else value.encode("utf-8", "replace").decode()
    value = _unwrap_numbers(value)
    if value is None or value != value:
        return TypedCell.of("", value)
    return TypedCell.of(cell_of_json(json.dumps(value, ensure_ascii=False, default=str)), value)


def _unwrap_numbers(value: Any) -> Any:
    """Replace the `TypedCell`s inside a value by their numbers."""
    if isinstance(value, dict):
        return {key: _unwrap_numbers(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_unwrap_numbers(item) for item in value]
    return value.value if isinstance(value, TypedCell) else value
