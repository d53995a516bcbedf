"""Training labels as class codes, and an index of the training rows by class."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import numpy as np
import scipy

from lithier.codes import factorize
from lithier.compiled.sparse import CsrArrays, ranges
from lithier.errors import LithierError
from lithier.statistics.metrics import hits, indicators_of_sets

MAX_CLASSES = 100_000


class LabelSets(NamedTuple):
    """For multi-label data, the fewest and most labels of a training row, and the form they were given in."""

    fewest: int
    most: int
    form: str  # lists, dense or sparse


class Labels(NamedTuple):
    """Encoded labels. `y` is each row's index in `classes` or, for multi-label data, an indicator matrix."""

    classes: np.ndarray
    y: Any
    sets: LabelSets | None = None

    @staticmethod
    def of_single(labels: Sequence[Any] | np.ndarray) -> Labels:
        """Encode one label for each row."""
        try:
            codes, classes = factorize(labels, sort=True)
        except TypeError as error:
            raise LithierError("The labels must be all strings or all numbers.") from error
        dtype = getattr(labels, "dtype", object)
        return _check_class_count(Labels(np.array(classes, dtype), codes))

    @staticmethod
    def of_lists(label_sets: Sequence[Collection[Any]]) -> Labels:
        """Encode a collection of labels for each row."""
        matrix, classes = indicators_of_sets(label_sets)
        dtype = int if all(isinstance(name, int) for name in classes) else object
        _, y, sets = Labels.of_indicators(matrix)
        assert sets
        return Labels(np.array(classes, dtype), y, sets._replace(form="lists"))

    @staticmethod
    def of_indicators(matrix: Any) -> Labels:
        """Encode a dense or sparse 0/1 matrix. The classes are its column numbers."""
        message = (
            "A matrix of labels must contain only 0 and 1, with one column per label and at least one 1."
        )
        if matrix.dtype.kind not in "biuf":
            raise LithierError(message)
        y = scipy.sparse.csr_matrix(matrix, dtype=np.float32, copy=True)
        y.sum_duplicates()
        y.eliminate_zeros()
        if not y.nnz or (y.data != 1).any():
            raise LithierError(message)
        sizes = np.diff(y.indptr)
        form = "sparse" if scipy.sparse.issparse(matrix) else "dense"
        sets = LabelSets(fewest=int(sizes.min()), most=int(sizes.max()), form=form)
        return _check_class_count(Labels(np.arange(y.shape[1]), y, sets))

    def among(self, ranked: np.ndarray) -> np.ndarray:
        """Mark the positions in each row's ranking that contain one of its labels."""
        if self.sets:
            return hits(self.y, ranked)
        return ranked == self.y[:, None]


def _check_class_count(labels: Labels) -> Labels:
    classes = labels.classes
    if len(classes) < 2:
        raise LithierError(f"There is only one class, {str(classes[0])!r}; training needs at least two.")
    if len(classes) > MAX_CLASSES:
        raise LithierError(
            f"There are {len(classes):,} classes, and the limit is {MAX_CLASSES:,}. "
            "Check that the labels are not ids, or merge rare classes."
        )
    return labels


class IndexLists(NamedTuple):
    """Lists of indices, concatenated in `members`. List i begins at `starts[i]`."""

    starts: np.ndarray
    members: np.ndarray

    @staticmethod
    def from_assignments(assignments: np.ndarray, n_groups: int) -> IndexLists:
        """List, for each group, the positions in `assignments` that are assigned to it."""
        sizes = np.bincount(assignments, minlength=n_groups)
        return IndexLists(np.append(0, np.cumsum(sizes)), np.argsort(assignments, kind="stable"))

    def of(self, groups: Sequence[int] | np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the members of these groups, and for each member the position of its group in `groups`.

        >>> IndexLists.from_assignments(np.array([1, 0, 1, 2]), 3).of([2, 1])
        (array([3, 0, 2]), array([0, 1, 1]))
        """
        groups = np.asarray(groups, np.int64)
        sizes = self.starts[groups + 1] - self.starts[groups]
        positions = np.repeat(np.arange(len(groups)), sizes)
        return self.members[ranges(self.starts[groups], sizes)], positions


class Documents(NamedTuple):
    """The training rows, indexed by label set. For single-label data, the label sets are the classes."""

    rows: CsrArrays
    rows_by_label_set: IndexLists
    label_sets_by_class: IndexLists

    @staticmethod
    def of(rows: CsrArrays, labels: Labels) -> Documents:
        """Index the rows by their labels."""
        y = labels.y
        n_classes = len(labels.classes)
        if not labels.sets:
            identity = IndexLists.from_assignments(np.arange(n_classes), n_classes)
            return Documents(rows, IndexLists.from_assignments(y, n_classes), identity)
        numbers: dict[bytes, int] = {}
        label_sets = np.split(y.indices, y.indptr[1:-1])
        label_set_of_row = [numbers.setdefault(codes.tobytes(), len(numbers)) for codes in label_sets]
        rows_by_label_set = IndexLists.from_assignments(np.array(label_set_of_row), len(numbers))
        first_rows = rows_by_label_set.members[rows_by_label_set.starts[:-1]]
        by_class = y[first_rows].tocsc()
        label_sets_by_class = IndexLists(by_class.indptr.astype(np.int64), by_class.indices)
        return Documents(rows, rows_by_label_set, label_sets_by_class)

    @property
    def n_classes(self) -> int:
        """The number of classes, including any that no row has."""
        return len(self.label_sets_by_class.starts) - 1

    @property
    def n_label_sets(self) -> int:
        """The number of distinct label sets."""
        return len(self.rows_by_label_set.starts) - 1

    def class_sizes(self) -> np.ndarray:
        """Return the number of rows of each class."""
        label_sets, codes = self.label_sets_by_class.of(np.arange(self.n_classes))
        sizes = np.diff(self.rows_by_label_set.starts)[label_sets]
        return np.bincount(codes, sizes, self.n_classes).astype(np.int64)

    def of_classes(self, classes: Sequence[int] | np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the rows of each class in turn, and for each row the position of its class in `classes`."""
        label_sets, class_positions = self.label_sets_by_class.of(classes)
        chosen, label_set_positions = self.rows_by_label_set.of(label_sets)
        return chosen, class_positions[label_set_positions]
