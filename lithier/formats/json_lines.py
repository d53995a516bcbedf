"""Read JSON Lines, or a JSON array of objects."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice
from typing import Any, NamedTuple

from lithier.errors import LithierError, quoted_list, warn
from lithier.formats.source import PARTS_OF_BLOCK, Chunk, Recovery, Source, reject
from lithier.formats.table import RowBlock, Table, TypedCell, clean, fold
from lithier.formats.values import is_id_name

_MAX_DEPTH = 100
_OPENS_ARRAY = re.compile(r"\s*+\[\s*+(\{|$)")
_LINES_TO_TELL_AN_ARRAY = 3  # after `[` and one object, a second one shows whether commas separate them
# A number keeps its spelling, so that the labels 2.1 and 2.10 stay distinct.
_DECODER = json.JSONDecoder(parse_float=lambda text: TypedCell.of(text, float(text)), strict=False)


class _Records(NamedTuple):
    lines: Sequence[int]
    objects: Sequence[dict[str, Any]]

    @staticmethod
    def of(numbered: Sequence[tuple[int, dict[str, Any]]]) -> "_Records":
        return _Records([line for line, _ in numbered], [record for _, record in numbered])


def read_records(chunks: Iterator[Chunk], source: Source) -> Table:
    """Read one row per object. The keys in the file's first whole block are the columns."""
    ahead = list(islice(chunks, PARTS_OF_BLOCK if source.in_small_blocks and not source.is_pipe else 0))
    keys_ahead, chunks = _keys_in(ahead, source), chain(iter(ahead), chunks)
    del ahead  # so that its text is freed as it is read
    batches, opening, columns = _read_batches(chunks, source), [], list[str]()
    recovery, has_rows = source.recovery, False
    while not columns and (batch := next(batches, None)):
        columns = list(dict.fromkeys(chain(keys_ahead, chain.from_iterable(batch.objects))))
        has_rows = has_rows or bool(batch.lines)
        if not columns and batch.lines and recovery and recovery.answer_early:
            block = _block_of(batch, recovery.columns)
            recovery.answer_early(Table(source.name, list(recovery.columns), iter([block])))
        else:
            opening.append(batch)
    stand_in: dict[str, str] = {}
    if recovery and has_rows:
        n_found = len(columns)
        columns, stand_in = _with_needed_keys(columns, opening[-1].objects if opening else [], recovery)
        if n_found and (absent := [key for key in columns[n_found:] if key not in stand_in]):
            warn(f"{source.name}: the first record has no key {quoted_list(absent)}. It is left empty.")
    if not columns:
        raise LithierError(f"{source.name} is empty.")
    known = set(columns)

    def block_of(batch: _Records) -> RowBlock:
        for key in sorted(set(chain.from_iterable(batch.objects)) - known):
            line = next(line for line, record in zip(*batch, strict=True) if key in record)
            warn(f"{source.name}, line {line}: the key {key!r} is left out, as the first records lack it.")
            known.add(key)
        for needed, other in stand_in.items():
            for record in batch.objects:
                record.setdefault(needed, record.get(other))
        return _block_of(batch, columns)

    # `chain` would hold the list to the end, where an iterator lets go of it.
    return Table(source.name, columns, map(block_of, chain(iter(opening), batches)))


def _keys_in(chunks: Sequence[Chunk], source: Source) -> list[str]:
    """Return the keys in several chunks of lines, without keeping their objects, which are far larger."""
    if len(chunks) < 2 or chunks[0].text.lstrip().startswith("["):
        return []  # the first batch will have them all
    recovery = source.recovery and replace(source.recovery, errors=dict(source.errors))  # to note none twice
    batches = _read_batches(iter(chunks), source._replace(recovery=recovery))
    objects = chain.from_iterable(batch.objects for batch in batches)
    return list(dict.fromkeys(chain.from_iterable(objects)))


def _with_needed_keys(
    keys: list[str], objects: Sequence[dict[str, Any]], recovery: Recovery
) -> tuple[list[str], dict[str, str]]:
    """Add the keys that the caller needs, so that one odd first record does not spoil a pipe's later ones.

    Also return the key that stands in for a model's one text, where the record has its text under another.
    """
    missing = [name for name in recovery.columns if fold(name) not in map(fold, keys)]
    records = list(filter(None, objects))
    texts = [
        key for key in keys if not is_id_name(key) and any(type(record.get(key)) is str for record in records)
    ]
    lacks_inputs = set(recovery.columns[: recovery.n_inputs]) <= set(missing)
    if not texts or (len(records) == 1 and not lacks_inputs):
        return keys + missing, {}
    if len(records) == len(texts) == recovery.n_inputs == 1:
        return keys + missing, {recovery.columns[0]: texts[0]}
    return keys, {}


def _block_of(batch: _Records, keys: Sequence[str]) -> RowBlock:
    return RowBlock(
        batch.lines, [[cell_of_json(record.get(key)) for record in batch.objects] for key in keys]
    )


def _read_batches(chunks: Iterator[Chunk], source: Source) -> Iterator[_Records]:
    is_first = True
    for chunk in chunks:
        is_array = is_first and chunk.text.lstrip().startswith("[")
        if is_array and source.recovery:
            chunk, is_array = _look_for_array(chunk, chunks)
        if is_array:
            text = chunk.text + "".join(later.text for later in chunks)
            source.raise_noted_error()
            values = enumerate(_decode(text, chunk.first_line, source.name), chunk.first_line)
            records = _Records.of(
                [(number, _checked(value, number, source.name)) for number, value in values]
            )
        else:
            records = _read_regular_lines(chunk, source) or _Records.of(_read_lines(chunk, source, is_first))
        is_first = is_first and not chunk.text.strip()
        yield _with_clean_keys(records)


def _look_for_array(chunk: Chunk, later: Iterator[Chunk]) -> tuple[Chunk, bool]:
    """Return the chunk with any later ones that were needed, and whether it starts an array of many lines."""
    while True:
        lines = list(islice((line for line in chunk.lines() if not line.isspace()), _LINES_TO_TELL_AN_ARRAY))
        text = "".join(lines).strip()
        if not _OPENS_ARRAY.match(text):
            return chunk, False
        try:
            return chunk, _DECODER.raw_decode(text)[1] > len(lines[0].strip())
        except json.JSONDecodeError as error:
            is_unfinished = error.pos == len(text)
        except (RecursionError, ValueError):
            is_unfinished = False
        if not is_unfinished or len(lines) == _LINES_TO_TELL_AN_ARRAY:
            return chunk, is_unfinished
        if not (following := next(later, None)):
            return chunk, False
        chunk = Chunk(chunk.first_line, chunk.text + following.text)


def _read_regular_lines(chunk: Chunk, source: Source) -> _Records | None:
    """Return the objects if every line is one sound object. Checking them together halves the time."""
    lines = list(map(str.strip, chunk.lines()))
    try:
        objects, ends = zip(*map(_DECODER.raw_decode, lines), strict=True)
    except (RecursionError, ValueError):
        return None
    are_objects = ends == tuple(map(len, lines)) and set(map(type, objects)) == {dict}
    if source.errors or not are_objects or _is_too_deep(objects):
        return None
    return _Records(range(chunk.first_line, chunk.first_line + len(lines)), objects)


def _read_lines(chunk: Chunk, source: Source, is_first: bool) -> list[tuple[int, dict[str, Any]]]:
    """Return each line's object. With a recovery, a malformed line gives an empty one."""
    records: list[tuple[int, dict[str, Any]]] = []
    name, errors = source.name, source.errors
    for number, line in chunk.numbered():
        if line.isspace() and not source.keep_empty:
            continue
        try:
            value = {} if number in errors else _decode(line.strip() or "{}", number, name)
            if is_first and not records and value and isinstance(value, list):  # a whole array on one line
                records += [(number, _checked(item, number, name)) for item in value]
            else:
                records.append((number, _checked(value, number, name)))
        except LithierError as error:
            reject(number, error, source.recovery)
            records.append((number, {}))
    return records


def _decode(text: str, line: int, source: str) -> Any:
    try:
        return _DECODER.decode(text)
    except json.JSONDecodeError as error:
        raise LithierError(
            f"{source}, line {line + error.lineno - 1}: this is not JSON "
            f"({error.msg.removesuffix(' at')} at column {error.colno}). Each line must hold one object."
        ) from error
    except (RecursionError, ValueError) as error:
        raise LithierError(f"{source}, line {line}: this JSON is too deep or too large to read.") from error


def _checked(value: Any, line: int, source: str) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise LithierError(f'{source}, line {line}: expected an object such as {{"text": ...}}.')
    if _is_too_deep([value]):
        raise LithierError(f"{source}, line {line}: values are nested past the limit of {_MAX_DEPTH}.")
    return value


def _with_clean_keys(records: _Records) -> _Records:
    lines, objects = records
    names = {key: clean(cell_of_json(key)) for key in set(chain.from_iterable(objects))}
    if any(key != name for key, name in names.items()):
        objects = [{names[key]: item for key, item in record.items()} for record in objects]
    return _Records(lines, objects)


def _is_too_deep(records: Sequence[dict[str, Any]]) -> bool:
    level: Any = chain.from_iterable(map(dict.values, records))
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
    if type(value) is int:  # as ids often are, and `json.dumps` is slow to set up for each
        return TypedCell.of(str(value), value)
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
