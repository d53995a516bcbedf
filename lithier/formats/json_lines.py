"""Read JSON Lines, or a JSON array of objects."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, islice
from typing import Any, NamedTuple

from lithier.errors import LithierError, quoted_list, warn
from lithier.formats.signatures import declared_header
from lithier.formats.source import PARTS_OF_BLOCK, Dialogue, Source
from lithier.formats.table import Columns, Row, RowBlock, Table, TypedCell, clean, fold
from lithier.formats.text_file import Chunk, TextFile, joined
from lithier.formats.values import is_id_name

_MAX_DEPTH = 100
_CELLS_PER_BLOCK = 2_000_000
_MAX_ABSENT_CELLS = 20_000_000
_MAX_ABSENT_PER_VALUE = 100
_ABSENT = TypedCell.of("", None)
_OPENS_ARRAY = re.compile(r"\s*+\[\s*+(\{|$)")
_LINES_TO_TELL_AN_ARRAY = 3  # after `[` and one object, a second one shows whether commas separate them
# A number keeps its spelling, so that the labels 2.1 and 2.10 stay distinct.
_DECODER = json.JSONDecoder(parse_float=lambda text: TypedCell.of(text, float(text)), strict=False)


class _Records(NamedTuple):
    lines: Sequence[int]
    objects: Sequence[dict[str, Any]]
    errors: Mapping[int, str]  # by line; the object of such a line is empty

    def distinct_keys(self) -> list[str]:
        return list(dict.fromkeys(chain.from_iterable(self.objects)))


def read_records(file: TextFile) -> Table:
    """Read one row per object. The keys in the file's first whole block are the columns."""
    source = file.source
    dialogue = source.dialogue
    chunks = file.chunks(with_errors=dialogue is not None)
    ahead = list(islice(chunks, PARTS_OF_BLOCK if source.in_small_blocks and not source.is_pipe else 0))
    keys = _keys_in(ahead, source)
    # `chain` would hold a list to the end, where an iterator lets go of it.
    batches = _read_batches(chain(iter(ahead), chunks), source)
    opening = []
    has_rows = False
    for batch in batches:
        keys = list(dict.fromkeys([*keys, *batch.distinct_keys()]))
        has_rows = has_rows or bool(batch.lines)
        if not keys and batch.lines and dialogue and dialogue.answer_early:
            dialogue.answer_early(_Cells(source, list(dialogue.columns), {}).table(iter([batch])))
        else:
            opening.append(batch)
        if keys:
            break
    stand_in: dict[str, str] = {}
    if dialogue and has_rows:
        n_found = len(keys)
        keys, stand_in = _with_needed_keys(keys, opening[-1].objects if opening else [], dialogue)
        if n_found and (absent := [key for key in keys[n_found:] if key not in stand_in]):
            warn(f"{source.name}: the first record has no key {quoted_list(absent)}. It is left empty.")
    if not keys:
        raise LithierError(f"{source.name} is empty.")
    table = _Cells(source, keys, stand_in).table(chain(iter(opening), batches))
    if special := declared_header([Row(1, keys)], "records"):
        return replace(table, **special.columns._asdict())
    return table


class _Cells:
    """Makes the cells of a key when its column is read, since records may have many keys that are not."""

    def __init__(self, source: Source, keys: list[str], stand_in: Mapping[str, str]) -> None:
        self._source = source
        self._keys = keys
        self._stand_in = stand_in
        self._known = set(keys)
        self._n_values = 0
        self._n_cells = 0

    def table(self, batches: Iterator[_Records]) -> Table:
        blocks = chain.from_iterable(map(self._blocks, batches))
        return Table(self._source.name, self._keys, blocks, has_error_rows=self._source.dialogue is not None)

    def _blocks(self, batch: _Records) -> Iterator[RowBlock]:
        self._warn_of_late_keys(batch)
        self._n_values += sum(map(len, batch.objects))
        for needed, other in self._stand_in.items():
            for record in batch.objects:
                record.setdefault(needed, record.get(other))
        n_rows = 1 + _CELLS_PER_BLOCK // len(self._keys)
        for start in range(0, len(batch.lines), n_rows):
            rows = slice(start, start + n_rows)
            columns = Columns(len(self._keys), partial(self._column, batch.objects[rows]))
            yield RowBlock(batch.lines[rows], columns, batch.errors)

    def _column(self, objects: Sequence[dict[str, Any]], position: int) -> list[str]:
        self._n_cells += len(objects)
        if self._n_cells > _MAX_ABSENT_CELLS + _MAX_ABSENT_PER_VALUE * self._n_values:
            raise LithierError(
                f"{self._source.name} has {len(self._keys):,} keys, and its records have so few of them in "
                "common that they cannot all be read as columns. Give the records the same keys."
            )
        key = self._keys[position]
        return [cell_of_json(record[key]) if key in record else _ABSENT for record in objects]

    def _warn_of_late_keys(self, batch: _Records) -> None:
        late = [key for key in batch.distinct_keys() if key not in self._known]
        if late:
            line = next(line for line, record in zip(*batch[:2], strict=True) if late[0] in record)
            warn(
                f"{self._source.name}, line {line}: the key(s) {quoted_list(late)} are left out, as the "
                "first records lack them."
            )
            self._known.update(late)


def _keys_in(chunks: Sequence[Chunk], source: Source) -> list[str]:
    """Return the keys in several chunks of lines, without keeping their objects, which are far larger."""
    if len(chunks) < 2 or chunks[0].text.lstrip().startswith("["):
        return []  # the first batch will have them all
    return list(
        dict.fromkeys(key for batch in _read_batches(iter(chunks), source) for key in batch.distinct_keys())
    )


def _with_needed_keys(
    keys: list[str], objects: Sequence[dict[str, Any]], dialogue: Dialogue
) -> tuple[list[str], dict[str, str]]:
    """Add the keys that the caller needs, so that one odd first record does not spoil a pipe's later ones.

    Also return the key that stands in for a model's one text, where the record has its text under another.
    """
    missing = [name for name in dialogue.columns if fold(name) not in map(fold, keys)]
    records = list(filter(None, objects))
    texts = [
        key for key in keys if not is_id_name(key) and any(type(record.get(key)) is str for record in records)
    ]
    lacks_inputs = set(dialogue.columns[: dialogue.n_inputs]) <= set(missing)
    if not texts or (len(records) == 1 and not lacks_inputs):
        return keys + missing, {}
    if len(records) == len(texts) == dialogue.n_inputs == 1:
        return keys + missing, {dialogue.columns[0]: texts[0]}
    return keys, {}


def _read_batches(chunks: Iterator[Chunk], source: Source) -> Iterator[_Records]:
    is_first = True
    for chunk in chunks:
        is_array = is_first and chunk.text.lstrip().startswith("[")
        if is_array and source.dialogue:
            chunk, is_array = _look_for_array(chunk, chunks)
        if is_array:
            records = _read_array(joined([chunk, *chunks]), source.name)
        else:
            records = _read_regular_lines(chunk) or _read_lines(chunk, source, is_first)
        is_first = is_first and not chunk.text.strip()
        yield _with_clean_keys(records)


def _read_array(chunk: Chunk, source: str) -> _Records:
    """Return the objects of an array, whose positions in it serve as their lines."""
    if chunk.errors:
        raise LithierError(chunk.errors[min(chunk.errors)])
    values = _decode(chunk.text, chunk.first_line, source)
    lines = range(chunk.first_line, chunk.first_line + len(values))
    return _Records(
        lines, [_checked(value, line, source) for line, value in zip(lines, values, strict=True)], {}
    )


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
        chunk = joined([chunk, following])


def _read_regular_lines(chunk: Chunk) -> _Records | None:
    """Return the objects if every line is one sound object. Checking them together halves the time."""
    lines = list(map(str.strip, chunk.lines()))
    try:
        objects, ends = zip(*map(_DECODER.raw_decode, lines), strict=True)
    except (RecursionError, ValueError):
        return None
    are_objects = ends == tuple(map(len, lines)) and set(map(type, objects)) == {dict}
    if chunk.errors or not are_objects or _is_too_deep(objects):
        return None
    return _Records(range(chunk.first_line, chunk.first_line + len(lines)), objects, {})


def _read_lines(chunk: Chunk, source: Source, is_first: bool) -> _Records:
    """Return each line's object. In a dialogue, a malformed line gives an empty one and its message."""
    lines: list[int] = []
    objects: list[dict[str, Any]] = []
    errors = dict(chunk.errors)
    name = source.name
    for number, line in chunk.numbered():
        if line.isspace() and not source.keep_empty:
            continue
        try:
            value = {} if number in errors else _decode(line.strip() or "{}", number, name)
            is_whole_array = is_first and not objects and value and isinstance(value, list)
            found = [_checked(item, number, name) for item in (value if is_whole_array else [value])]
        except LithierError as error:
            if source.dialogue is None:
                raise
            errors[number] = str(error)
            found = [{}]
        lines += [number] * len(found)
        objects += found
    return _Records(lines, objects, errors)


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
    objects = records.objects
    names = {key: clean(cell_of_json(key)) for key in set(chain.from_iterable(objects))}
    if any(key != name for key, name in names.items()):
        objects = [{names[key]: item for key, item in record.items()} for record in objects]
    return records._replace(objects=objects)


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
