"""Read and write Parquet, through the optional pyarrow."""

import os
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import chain
from pathlib import Path
from typing import IO, Any
from urllib.parse import unquote

from lithier.errors import LithierError, quoted_list
from lithier.formats.json_lines import cell_of_json
from lithier.formats.source import STDIN, Source, is_compressed, read_bytes
from lithier.formats.table import ROWS_PER_BLOCK, Columns, RowBlock, Table, TypedCell, cell_of, distinct_names

PARQUET_SUFFIXES = (".parquet", ".pq")
_NO_VALUE = "__HIVE_DEFAULT_PARTITION__"
_SPLIT = re.compile(r"(?i)train|test|val")
_PANDAS_INDEX = re.compile(r"__index_level_\d+__")


def holds_parquet(folder: Path) -> bool:
    """Return whether the folder is one table in Parquet parts, as Spark, Dask and pyarrow write it."""
    are_parquet = (part.suffix.lower() in PARQUET_SUFFIXES for part in _parts(folder))
    return next(are_parquet, False) and all(are_parquet)


def read_parquet(source: Source) -> Table:
    """Read a Parquet file, or a folder of parts."""
    return _read_folder(source) if source.path.is_dir() else _read_file(source)


def _parts(folder: Path) -> Iterator[Path]:
    """Iterate over the files inside, except for the writer's metadata, such as _SUCCESS and .part-0.crc."""
    inside = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    return (path for path in inside if not any(name[0] in "._" and "=" not in name for name in path.parts))


def _read_folder(source: Source) -> Table:
    """Read the parts' rows in turn. A folder named `key=value` adds a text column to its parts."""
    parts = sorted(_parts(source.path))
    if len({match[0].lower() for part in parts if (match := _SPLIT.match(part.parts[0]))}) > 1:
        raise LithierError(
            f"{source.name} holds both training and test rows. Name the file or folder of one."
        )

    def read(part: Path) -> tuple[Table, dict[str, str]]:
        pairs = (name.partition("=") for name in part.parent.parts if "=" in name)
        table = _read_file(source._replace(path=source.path / part))
        keys = {unquote(key): unquote(value).replace(_NO_VALUE, "") for key, _, value in pairs}
        return table, {key: value for key, value in keys.items() if key not in table.columns}

    first, first_keys = read(parts[0])
    names = [*first.columns, *first_keys]

    def blocks() -> Iterator[RowBlock]:
        line = 1
        for table, keys in chain([(first, first_keys)], map(read, parts[1:])):
            part_names = [*table.columns, *keys]
            if sorted(part_names) != sorted(names):
                raise LithierError(
                    f"{table.source} has the columns {quoted_list(part_names)}, and {first.source} has "
                    f"{quoted_list(names)}. The Parquet files of a folder must be parts of one table."
                )
            positions = {name: position for position, name in enumerate(part_names)}
            order = [positions[name] for name in names]
            for block in table.filled_blocks():
                columns = Columns(len(names), partial(_cells_of_part, block, list(keys.values())))
                yield RowBlock(range(line, line + len(block)), columns).with_columns(order)
                line += len(block)

    return Table(source.name, names, blocks(), nominal=first.nominal)


def _cells_of_part(block: RowBlock, keys: Sequence[str], position: int) -> list[str]:
    """Return a column of a part's own, or else one that its folders' names add."""
    if position < len(block.columns):
        return block.columns[position]
    return [keys[position - len(block.columns)]] * len(block)


def _read_file(source: Source) -> Table:
    """Read one file, without the unnamed index that pandas adds. Row numbers serve as line numbers."""
    arrow = import_pyarrow(source.name)
    from lithier.formats.parquet_columns import ParquetColumns  # imports pyarrow

    if source.path != STDIN and source.path.is_file() and not is_compressed(source.path):
        stream = arrow.OSFile(os.fsencode(source.path))
    else:
        stream = arrow.BufferReader(read_bytes(source))
    with _reporting_damage(source.name):
        file = ParquetColumns(stream, source.name)
        fields = {i: field for i, field in enumerate(file.schema) if not _PANDAS_INDEX.match(field.name)}
        names = distinct_names([field.name for field in fields.values()], source.name)
    if not names:
        raise LithierError(f"{source.name} is empty.")
    positions = list(fields)

    def cells_at(rows: range, position: int) -> list[str]:
        with _reporting_damage(source.name):
            values = file.values(positions[position], rows)
        return [value if type(value) is str else _to_cell(value) for value in values]

    def blocks() -> Iterator[RowBlock]:
        for start in range(0, file.n_rows, ROWS_PER_BLOCK):
            rows = range(start, min(start + ROWS_PER_BLOCK, file.n_rows))
            yield RowBlock(range(rows.start + 1, rows.stop + 1), Columns(len(names), partial(cells_at, rows)))

    is_coded = [arrow.types.is_dictionary(field.type) for field in fields.values()]
    nominal = frozenset(name for name, coded in zip(names, is_coded, strict=True) if coded)
    return Table(source.name, names, blocks(), nominal=nominal)


def write_parquet(stream: IO[bytes], names: Sequence[str], columns: Sequence[Sequence[str]]) -> None:
    """Write whole columns: their values if they have one type, or else their text."""
    arrow = import_pyarrow("The output")

    def array(cells: Sequence[str]) -> Any:
        try:
            return arrow.array([getattr(cell, "value", cell) if cell else None for cell in cells])
        except (arrow.ArrowException, OverflowError):
            return _text_array(arrow, cells)

    arrow.parquet.write_table(arrow.table(list(map(array, columns)), list(names)), stream)


def write_parquet_batches(
    stream: IO[bytes],
    names: Sequence[str],
    numeric: Collection[str],
    batches: Iterable[Sequence[Sequence[Any]]],
) -> None:
    """Write each batch of columns as it comes. Those not `numeric` are text, which fits any later batch."""
    arrow = import_pyarrow("The output")
    schema = arrow.schema([(name, arrow.float64() if name in numeric else arrow.string()) for name in names])

    def array(name: str, values: Sequence[Any]) -> Any:
        return arrow.array(values, arrow.float64()) if name in numeric else _text_array(arrow, values)

    with arrow.parquet.ParquetWriter(stream, schema) as writer:
        for columns in batches:
            writer.write_table(arrow.table(list(map(array, names, columns)), schema=schema))


def _text_array(arrow: Any, cells: Sequence[str | None]) -> Any:
    return arrow.array([cell or None for cell in cells], arrow.string())


def import_pyarrow(source: str) -> Any:
    """Return pyarrow, or raise an error that says how to install it."""
    try:
        import pyarrow.parquet
    except ImportError as error:
        raise LithierError(
            f"{source} is Parquet, which needs pyarrow. Install lithier with its `parquet` extra."
        ) from error
    return pyarrow


@contextmanager
def _reporting_damage(source: str) -> Iterator[None]:
    try:
        yield
    except (LithierError, MemoryError):
        raise
    except Exception as error:  # pyarrow raises many kinds, and so does turning its values into Python's
        raise LithierError(f"{source} is damaged, or not a Parquet file ({str(error)[:200]}).") from error


def _to_cell(value: Any) -> str:
    if isinstance(value, bytes):  # older writers do not mark their strings as text
        return value.decode(errors="backslashreplace")
    if value is None or value != value or isinstance(value, str | int | list | dict):
        return cell_of_json(value)
    # pandas stores whole numbers as floats where one is missing.
    return cell_of(value) if isinstance(value, float) else TypedCell.of(str(value), value)
