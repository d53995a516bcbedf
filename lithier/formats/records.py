"""JSON Lines, and a JSON array of objects."""

import json
from collections.abc import Iterator
from itertools import chain, islice
from typing import Any

from lithier.errors import LithierError, warn
from lithier.formats.table import Row, Table, Typed, clean

_SAMPLE_RECORDS = 1000
# A number keeps its spelling, so that the labels 2.1 and 2.10 stay two.
_DECODER = json.JSONDecoder(parse_float=lambda text: Typed.of(text, float(text)), strict=False)


def read_records(lines: Iterator[str], source: str) -> Table:
    records = _objects(lines, source)
    sample = list(islice(records, _SAMPLE_RECORDS))
    if not sample:
        raise LithierError(f"{source} is empty.")
    columns = list(dict.fromkeys(key for _, record in sample for key in record))

    def rows() -> Iterator[Row]:
        known = set(columns)
        for line, record in chain(sample, records):
            for key in sorted(record.keys() - known):
                warn(f"{source}, line {line}: the key {key!r} is left out, as the first records lack it.")
                known.add(key)
            yield Row(line, [_cell(record.get(column)) for column in columns])

    return Table(source, columns, rows())


def _objects(lines: Iterator[str], source: str) -> Iterator[tuple[int, dict[str, Any]]]:
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        is_array = line.lstrip().startswith("[")
        try:
            value = _DECODER.decode(line + "".join(lines) if is_array else line.strip())
        except json.JSONDecodeError as error:
            raise LithierError(
                f"{source}, line {number + error.lineno - 1}: this is not JSON ({error.msg} at column "
                f"{error.colno}). Each line must hold one object."
            ) from error
        except (RecursionError, ValueError) as error:
            raise LithierError(
                f"{source}, line {number}: this JSON is too large to read ({error})."
            ) from error
        for place, record in enumerate(value if is_array else [value], number):
            if not isinstance(record, dict):
                raise LithierError(f'{source}, line {place}: expected an object such as {{"text": ...}}.')
            yield place, {clean(key): item for key, item in record.items()}


def _cell(value: Any) -> str:
    if isinstance(value, str):
        # An escape can spell half an emoji, which no output could encode.
        return value if value.isascii() else value.encode("utf-8", "replace").decode()
    value = _plain(value)
    return Typed.of("" if value is None or value != value else json.dumps(value, ensure_ascii=False), value)


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    return [_plain(item) for item in value] if isinstance(value, list) else getattr(value, "value", value)
