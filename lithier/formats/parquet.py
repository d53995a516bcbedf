"""Parquet, through the optional pyarrow."""

import io
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from lithier.errors import LithierError
from lithier.formats.header import distinct_names
from lithier.formats.records import cell_of_json
from lithier.formats.source import Source
from lithier.formats.streams import most_unpacked, read_bytes, too_large
from lithier.formats.table import ROWS_A_BLOCK, RowBlock, Table, Typed, cell_of

_PANDAS_INDEX = re.compile(r"__index_level_\d+__")


def read_parquet(source: Source) -> Table:
    """The file's table, without the unnamed index that pandas adds. Its lines are the rows' numbers."""
    arrow, content = _pyarrow(source.name), read_bytes(source)
    with _faults(source.name):
        file = arrow.parquet.ParquetFile(io.BytesIO(content))
        groups = map(file.metadata.row_group, range(file.metadata.num_row_groups))
        n_bytes = sum(group.total_byte_size for group in groups)
        fields = {
            at: field for at, field in enumerate(file.schema_arrow) if not _PANDAS_INDEX.match(field.name)
        }
        names = distinct_names([field.name for field in fields.values()], source.name)
    room = most_unpacked(len(content))
    if max(n_bytes, file.metadata.num_rows * len(names)) > room:
        raise too_large(source.name)
    if not names:
        raise LithierError(f"{source.name} is empty.")

    def blocks() -> Iterator[RowBlock]:
        first, n_unpacked = 1, 0
        with _faults(source.name):
            for batch in file.iter_batches(ROWS_A_BLOCK):
                n_unpacked += batch.nbytes  # a repeated value is stored once, so the file understates this
                if n_unpacked > room:
                    raise too_large(f"{source.name}, line {first}")
                columns = [list(map(_cell, batch.column(at).to_pylist())) for at in fields]
                yield RowBlock(range(first, first + len(batch)), columns)
                first += len(batch)

    is_coded = [arrow.types.is_dictionary(field.type) for field in fields.values()]
    nominal = frozenset(name for name, coded in zip(names, is_coded, strict=True) if coded)
    return Table(source.name, names, blocks(), nominal=nominal)


def parquet_bytes(names: Sequence[str], columns: Sequence[Sequence[str]]) -> bytes:
    """A Parquet file of these columns: of their values where they are of one type, or else of their text."""
    arrow, content = _pyarrow("The output"), io.BytesIO()

    def array(cells: Sequence[str]) -> Any:
        try:
            return arrow.array([getattr(cell, "value", cell) if cell else None for cell in cells])
        except (arrow.ArrowException, OverflowError):
            return arrow.array([str(cell) or None for cell in cells])

    arrow.parquet.write_table(arrow.table(list(map(array, columns)), list(names)), content)
    return content.getvalue()


def _pyarrow(source: str) -> Any:
    try:
        import pyarrow.parquet
    except ImportError as error:
        raise LithierError(
            f"{source} is Parquet, which needs pyarrow. Install lithier with its `parquet` extra."
        ) from error
    return pyarrow


@contextmanager
def _faults(source: str) -> Iterator[None]:
    try:
        yield
    except LithierError:
        raise
    except Exception as error:  # pyarrow raises many kinds, and so does turning its values into Python's
        raise LithierError(f"{source} is damaged, or not a Parquet file ({str(error)[:200]}).") from error


def _cell(value: Any) -> str:
    if isinstance(value, bytes):  # older writers do not mark their strings as text
        return value.decode(errors="backslashreplace")
    if value is None or value != value or isinstance(value, str | int | list | dict):
        return cell_of_json(value)
    # pandas stores whole numbers as floats where one is missing.
    return cell_of(value) if isinstance(value, float) else Typed.of(str(value), value)
