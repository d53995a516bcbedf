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
        self._file = self._open()
        self._metadata = self._file.metadata
        self.schema = self._file.schema_arrow
        self.n_rows = self._metadata.num_rows
        self._limit = unpacked_size_limit(stream.size())
        self._n_declared = 0  # the bytes that the columns which were asked for are known to take
        self._n_unpacked = 0  # and those that have been read of them
        self._cursors: dict[int, _Cursor] = {}
        # The file stores a nested column as several, which it calls leaves, with names such as a.list.item.
        self._leaves = [self._file.schema.column(leaf) for leaf in range(self._metadata.num_columns)]
        self._leaves_by_root = defaultdict(list)
        for number, leaf in enumerate(self._leaves):
            self._leaves_by_root[_root(leaf.path)].append(number)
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
        name = self.schema.field(position).name
        root = _root(name)
        if root not in self._batch_sizes:
            self._batch_sizes[root] = min(self._admit(leaf) for leaf in self._leaves_by_root[root])
        namesakes = self.schema.get_all_field_indices(name)
        for batch in self._file.iter_batches(self._batch_sizes[root], columns=[name], use_threads=False):
            yield batch.column(batch.schema.get_all_field_indices(name)[namesakes.index(position)])

    def _open(self, **options: Any) -> Any:
        return pyarrow.parquet.ParquetFile(
            self._stream, buffer_size=_BUFFER_BYTES, pre_buffer=False, **options
        )

    @cached_property
    def _coded(self) -> Any:
        """The same file, giving each text as its number in a dictionary, so that none is repeated."""
        paths = [leaf.path for leaf in self._leaves if leaf.physical_type == "BYTE_ARRAY"]
        return self._open(metadata=self._metadata, read_dictionary=paths)

    def _admit(self, leaf: int) -> int:
        """Raise an error if this leaf would pass the limit. Return how many rows can be read at a time."""
        batch_size = ROWS_PER_BLOCK
        path = self._leaves[leaf].path
        width = max(1, self._leaves[leaf].length)  # where all values have one length
        for group in range(self._metadata.num_row_groups):
            if not self._metadata.row_group(group).num_rows:
                continue
            # This comes first: damage that is an error to it aborts the process in `column`.
            first_row = self._first_row(group, path)
            chunk = self._metadata.row_group(group).column(leaf)
            size = max(1, chunk.total_uncompressed_size)
            self._declare(max(size, chunk.num_values * width))
            has_dictionary = any("DICTIONARY" in encoding for encoding in chunk.encodings)
            if "DELTA_BYTE_ARRAY" in chunk.encodings:
                # A value is stored as a change to the one before, so each may be as long as the chunk.
                batch_size = min(batch_size, 1 + self._limit // (10 * size))
            elif has_dictionary and self._may_expand(first_row, size, chunk.num_values):
                self._declare(self._expanded_size(group, path))
        return batch_size

    def _first_row(self, group: int, path: str) -> Any:
        try:
            return next(self._coded.iter_batches(1, row_groups=[group], columns=[path], use_threads=False))
        except (OSError, pyarrow.ArrowException):  # some encodings cannot be read as a dictionary
            return next(self._file.iter_batches(1, row_groups=[group], columns=[path], use_threads=False))

    def _may_expand(self, first_row: Any, size: int, n_values: int) -> bool:
        """Return whether the longest value of a chunk's dictionary, if it were all, would pass the limit."""
        if size * n_values <= self._limit:
            return False
        # A row that has a value brings the whole dictionary.
        lengths = [_lengths(array).max(initial=0) for array in _coded_arrays(first_row.columns)]
        return any((length or size) * n_values > self._limit for length in lengths)

    def _expanded_size(self, group: int, path: str) -> int:
        table = self._coded.read_row_group(group, columns=[path], use_threads=False)
        arrays = _coded_arrays([part for column in table.columns for part in column.chunks])
        return sum(_lengths(array)[array.indices.drop_null().to_numpy()].sum() for array in arrays)

    def _declare(self, n_bytes: int) -> None:
        self._n_declared += n_bytes
        if self._n_declared > self._limit:
            raise too_large(self._source)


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
