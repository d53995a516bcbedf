"""Read the sparse format of SVMlight and LIBSVM, and the Extreme Classification repository's variant."""

import io
import re
import warnings
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
from scipy import sparse

from lithier.errors import LithierError, warn
from lithier.formats.labels import refuse_continuous
from lithier.formats.source import Source
from lithier.formats.table import RowBlock, Table, TypedCell, cell_of
from lithier.formats.text_file import Chunk, TextFile, open_text

# A first line with the numbers of rows, features and labels.
_COUNTS = re.compile(r"\s*(\d{1,18})[ \t]+(\d{1,18})[ \t]+\d+[ \t]*(?=[\r\n])")
_SEVERAL_LABELS = re.compile(r"(?<![^\r\n])[ \t]*([^\s,:#]+),(?!\1(?!\S))[^\s,]")
_MAX_FEATURES = 10_000_000
_MAX_DENSE_CELLS = 50_000_000


class SparseTable(NamedTuple):
    """The labelled rows of a training file, and then those of any test file."""

    matrix: sparse.csr_matrix
    labels: list[str]  # of a row with several labels, the first
    label_sets: list[tuple[str, ...]] | None  # None unless some row has several
    n_train: int
    first_index: int  # of the first column, in the files: 0 or 1

    @property
    def columns(self) -> list[str]:
        """The name of each column, which is its index in the files."""
        return [str(self.first_index + i) for i in range(self.matrix.shape[1])]

    def check_classes(self, source: str) -> None:
        """Raise an error if the labels are continuous, since the format is also used for regression."""
        if self.label_sets:
            return
        labels = self.labels[: self.n_train]
        # The format has no names for classes, so any whole numbers that repeat may be their codes.
        are_codes = not any("." in label for label in labels)
        override = "give `categorical: [label]` in the config"
        refuse_continuous(labels, f"{source}: the label", override, are_codes)


class _Part(NamedTuple):
    matrix: sparse.csr_matrix  # its columns are the file's indices, unshifted
    label_sets: list[tuple[str, ...]]
    is_zero_based: bool


def read_svmlight(sources: Sequence[Source]) -> SparseTable:
    """Read one file, or a training and a test file, which then share their index base and width."""
    parts = []
    for source in sources:
        with open_text(source._replace(whole=True)) as file:
            parts.append(_read_part(file.chunks(), source.name))
    first_index = 0 if any(part.is_zero_based for part in parts) else 1
    width = max(part.matrix.shape[1] for part in parts)
    for part in parts:
        part.matrix.resize(part.matrix.shape[0], width)
    matrix = sparse.vstack([part.matrix for part in parts], format="csr")[:, first_index:]
    sets = [labels for part in parts for labels in part.label_sets]
    label_sets = sets if any(len(labels) > 1 for labels in sets) else None
    return SparseTable(
        matrix, [labels[0] for labels in sets], label_sets, len(parts[0].label_sets), first_index
    )


def svmlight_starts_with_label_sets(source: Source) -> bool:
    """Return whether one of the file's first rows has several labels."""
    with warnings.catch_warnings(action="ignore"), open_text(source) as file:
        return bool(_SEVERAL_LABELS.search(file.opening().text))


def svmlight_table(file: TextFile) -> Table:
    """Read the file as a dense table: one column per index that occurs, named by it, and then `label`."""
    source = file.source
    part = _read_part(file.chunks(), source.name)
    used = np.unique(part.matrix.indices)
    n_rows = len(part.label_sets)
    if n_rows * len(used) > _MAX_DENSE_CELLS:
        raise LithierError(
            f"{source.name} has {n_rows:,} rows and {len(used):,} features, past the limit of "
            f"{_MAX_DENSE_CELLS:,} cells for a dense table. `lithier run` keeps it sparse."
        )
    columns = [_column_cells(column) for column in part.matrix[:, used].T.tocsr()]
    labels = [TypedCell.of(",".join(row), list(row)) if row[1:] else row[0] for row in part.label_sets]
    block = RowBlock(range(1, n_rows + 1), [*columns, labels])
    return Table(source.name, [*map(str, used), "label"], iter([block]), target="label")


def _column_cells(column: sparse.csr_matrix) -> list[str]:
    values, codes = np.unique(column.toarray().ravel(), return_inverse=True)
    return np.array([cell_of(value) for value in values.tolist()], object)[codes].tolist()


def _read_part(chunks: Iterator[Chunk], source: str) -> _Part:
    first = next(chunks, Chunk(1, ""))
    counts = _COUNTS.match(first.text)
    if counts:
        first = Chunk(1, first.text[counts.end() :])
    matrix, targets = _load(chain([first], chunks), source)
    if counts and int(counts[1]) != len(targets):
        warn(f"{source}: its first line counts {int(counts[1]):,} rows, and it has {len(targets):,}.")
    width = max(matrix.shape[1], int(counts[2]) if counts else 0)
    if width > _MAX_FEATURES:
        raise LithierError(f"{source} has {width:,} features, and the limit is {_MAX_FEATURES:,}.")
    labelled = [row for row, labels in enumerate(targets) if labels]
    if not labelled or not matrix.nnz:
        raise LithierError(f"{source} has no rows with a label and features, such as '1 3:0.5 7:2'.")
    if not np.isfinite(matrix.data).all():
        row = np.searchsorted(matrix.indptr, np.isfinite(matrix.data).argmin(), "right")
        raise LithierError(f"{source}: row {row:,} has a value that is not a finite number.")
    if n_unlabelled := len(targets) - len(labelled):
        warn(f"{source}: {n_unlabelled:,} row(s) have no label and are left out.")
    matrix.resize(len(targets), width)
    label_sets = [tuple(dict.fromkeys(str(cell_of(label)) for label in targets[row])) for row in labelled]
    return _Part(matrix[labelled], label_sets, bool(counts) or matrix.indices.min() == 0)


def _load(chunks: Iterator[Chunk], source: str) -> tuple[sparse.csr_matrix, list[tuple[float, ...]]]:
    from sklearn.datasets import load_svmlight_file  # slow to import

    content = b"".join(re.sub(r"\r\n?", "\n", chunk.text).encode(errors="replace") for chunk in chunks)
    stream = io.BytesIO(content)
    try:
        matrix, targets = load_svmlight_file(stream, multilabel=True, zero_based=True)
    except (ValueError, OverflowError) as error:
        line = content.count(b"\n", 0, stream.tell() - 1) + 1
        raise LithierError(
            f"{source}, line {line}: expected labels and then index:value pairs by ascending index, "
            f"such as '1 3:0.5 7:2' ({str(error)[:200]})."
        ) from error
    # Rebuilt, so that its indices are 32 bits wide where they fit, as liblinear needs.
    return sparse.csr_matrix((matrix.data, matrix.indices, matrix.indptr), matrix.shape), targets
