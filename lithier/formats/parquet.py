"""Read and write Parquet, through the optional pyarrow."""

import io
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from lithier.errors import LithierError, quoted_list
from lithier.formats.json_lines import cell_of_json
from lithier.formats.source import Source, read_bytes, too_large, unpacked_size_limit
from lithier.formats.table import ROWS_PER_BLOCK, RowBlock, Table, TypedCell, cell_of, distinct_names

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
            for block in filter(None, table.blocks):
                columns = [*block.columns, *([value] * len(block) for value in keys.values())]
                yield RowBlock(
                    range(line, line + len(block)), [columns[part_names.index(name)] for name in names]
                )
                line += len(block)

    return Table(source.name, names, blocks(), nominal=first.nominal)


def _read_file(source: Source) -> Table:
    """Read one file, without the unnamed index that pandas adds. Row numbers serve as line numbers."""
    arrow, content = _import_pyarrow(source.name), read_bytes(source)
    with _reporting_damage(source.name):
        file = arrow.parquet.ParquetFile(io.BytesIO(content))
        groups = map(file.metadata.row_group, range(file.metadata.num_row_groups))
        n_bytes = sum(group.total_byte_size for group in groups)
        fields = {
            i: field for i, field in enumerate(file.schema_arrow) if not _PANDAS_INDEX.match(field.name)
        }
        names = distinct_names([field.name for field in fields.values()], source.name)
    limit = unpacked_size_limit(len(content))
    if max(n_bytes, file.metadata.num_rows * len(names)) > limit:
        raise too_large(source.name)
    if not names:
        raise LithierError(f"{source.name} is empty.")

    def blocks() -> Iterator[RowBlock]:
        first, n_unpacked = 1, 0
        with _reporting_damage(source.name):
            for batch in file.iter_batches(ROWS_PER_BLOCK):
                n_unpacked += batch.nbytes  # a repeated value is stored once, so the file understates this
                if n_unpacked > limit:
                    raise too_large(f"{source.name}, line {first}")
                columns = [list(map(_to_cell, batch.column(i).to_pylist())) for i in fields]
                yield RowBlock(range(first, first + len(batch)), columns)
                first += len(batch)

    is_coded = [arrow.types.is_dictionary(field.type) for field in fields.values()]
    nominal = frozenset(name for name, coded in zip(names, is_coded, strict=True) if coded)
    return Table(source.name, names, blocks(), nominal=nominal)


def parquet_bytes(names: Sequence[str], columns: Sequence[Sequence[str]]) -> bytes:
    """Return a Parquet file of these columns: their values if they have one type, or else their text."""
    arrow, content = _import_pyarrow("The output"), io.BytesIO()

    def array(cells: Sequence[str]) -> Any:
        try:
            return arrow.array([getattr(cell, "value", cell) if cell else None for cell in cells])
        except (arrow.ArrowException, OverflowError):
            return arrow.array([str(cell) or None for cell in cells])

    arrow.parquet.write_table(arrow.table(list(map(array, columns)), list(names)), content)
    return content.getvalue()


def _import_pyarrow(source: str) -> Any:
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
