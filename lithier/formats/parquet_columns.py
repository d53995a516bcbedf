"""Read the columns of a Parquet file as they are needed, within the limit on what they unpack to."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import pyarrow
import pyarrow.parquet

from lithier.formats.source import too_large, unpacked_size_limit
from lithier.formats.table import ROWS_PER_BLOCK

_BUFFER_BYTES = 65_536  # without a buffer, pyarrow reads a whole column of a row group at once


class ParquetColumns:
    """An open file. A column that is not asked for is neither read nor counted towards the limit."""

    def __init__(self, stream: Any, source: str) -> None:
        self._stream = stream
        self._source = source
        self._file = pyarrow.parquet.ParquetFile(stream, buffer_size=_BUFFER_BYTES, pre_buffer=False)
        self._metadata = self._file.metadata
        self.fields = list(self._file.schema_arrow)
        self.n_rows = self._metadata.num_rows
        self._limit = unpacked_size_limit(stream.size())
        self._n_declared = 0  # the bytes that the columns which were asked for are known to take
        self._n_unpacked = 0  # and those that have been read of them
        self._cursors: dict[int, _Cursor] = {}
        # The file stores a nested column as several, which it calls leaves, with names such as a.list.item.
        self._leaves = defaultdict(list)
        for leaf in range(self._metadata.num_columns):
            self._leaves[_root(self._file.schema.column(leaf).path)].append(leaf)
        self._batch_sizes: dict[str, int] = {}  # by root
        if self.n_rows > self._limit:
            raise too_large(source)

    def values(self, position: int, rows: range) -> list[Any]:
        """Return one column's values in these rows. That is quick while the rows are asked for in order."""
        cursor = self._cursors.get(position)
        if cursor is None or cursor.row > rows.start:
            cursor = _Cursor(self._arrays(position))
            self._cursors[position] = cursor
        values = []
        for array in cursor.take(rows):
            self._n_unpacked += array.nbytes
            if self._n_unpacked > self._limit:
                raise too_large(f"{self._source}, line {rows.start + 1}")
            values += array.to_pylist()
        if len(values) != len(rows):
            raise ValueError("a column lacks some of the rows")
        return values

    def _arrays(self, position: int) -> Iterator[Any]:
        name = self.fields[position].name
        root = _root(name)
        if root not in self._batch_sizes:
            self._batch_sizes[root] = min(self._admit(leaf) for leaf in self._leaves[root])
        namesakes = self._schema.get_all_field_indices(name)
        for batch in self._file.iter_batches(self._batch_sizes[root], columns=[name], use_threads=False):
            yield batch.column(batch.schema.get_all_field_indices(name)[namesakes.index(position)])

    @cached_property
    def _schema(self) -> Any:
        return self._file.schema_arrow

    def _admit(self, leaf: int) -> int:
        """Raise an error if this leaf would pass the limit. Return how many rows can be read at a time."""
        batch_size = ROWS_PER_BLOCK
        width = max(1, self._file.schema.column(leaf).length)  # where all values have one length
        for group in range(self._metadata.num_row_groups):
            chunk = self._metadata.row_group(group).column(leaf)
            size = max(1, chunk.total_uncompressed_size)
            self._declare(max(size, chunk.num_values * width))
            # A repeated value is stored once, and may be as long as the chunk.
            if chunk.physical_type != "BYTE_ARRAY" or size * chunk.num_values <= self._limit / 100:
                continue
            if "DELTA_BYTE_ARRAY" in chunk.encodings:  # each value is stored as a change to the one before
                batch_size = min(batch_size, 1 + self._limit // (10 * size))
            elif any("DICTIONARY" in encoding for encoding in chunk.encodings):
                self._check_repeats(group, chunk)
        return batch_size

    def _declare(self, n_bytes: int) -> None:
        self._n_declared += n_bytes
        if self._n_declared > self._limit:
            raise too_large(self._source)

    def _check_repeats(self, group: int, chunk: Any) -> None:
        """Count the bytes that a chunk's dictionary expands to, if they may be many, without expanding it."""
        path = chunk.path_in_schema
        coded = pyarrow.parquet.ParquetFile(
            self._stream,
            metadata=self._metadata,
            read_dictionary=[path],
            buffer_size=_BUFFER_BYTES,
            pre_buffer=False,
        )
        first_row = next(coded.iter_batches(1, row_groups=[group], columns=[path]))
        # A row that has a value brings the whole dictionary.
        lengths = [_lengths(array).max(initial=0) for array in _coded_arrays(first_row.columns)]
        if any(lengths) and max(lengths) * chunk.num_values <= self._limit:
            return
        table = coded.read_row_group(group, columns=[path])
        for array in _coded_arrays([part for column in table.columns for part in column.chunks]):
            self._declare(_lengths(array)[array.indices.drop_null().to_numpy()].sum())


class _Cursor:
    """A place in a column, which only moves on."""

    def __init__(self, arrays: Iterator[Any]) -> None:
        self.row = 0
        self._arrays = arrays
        self._ahead: Any = []  # what has been read from `row` on

    def take(self, rows: range) -> Iterator[Any]:
        while self.row < rows.stop:
            if not len(self._ahead):
                self._ahead = next(self._arrays, None)
                if self._ahead is None:
                    return
            passed = self._ahead[: rows.stop - self.row]
            wanted = passed[max(0, rows.start - self.row) :]
            self._ahead = self._ahead[len(passed) :]
            self.row += len(passed)
            yield wanted


def _root(path: str) -> str:
    return path.partition(".")[0]


def _coded_arrays(arrays: list[Any]) -> Iterator[Any]:
    """Yield the arrays of dictionary codes that are among these, or nested in them."""
    for array in arrays:
        if isinstance(array, pyarrow.DictionaryArray):
            yield array
        elif isinstance(array, pyarrow.StructArray):
            yield from _coded_arrays(array.flatten())
        elif isinstance(array, pyarrow.ExtensionArray):
            yield from _coded_arrays([array.storage])
        elif hasattr(array, "values"):  # a list or a map
            yield from _coded_arrays([array.values])


def _lengths(array: Any) -> Any:
    """Return the number of bytes in each value of an array's dictionary."""
    from pyarrow.compute import binary_length  # slow to import

    return binary_length(array.dictionary).to_numpy().astype("int64")
