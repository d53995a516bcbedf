"""Training rows with their labels, indexed so that a node finds its own rows at once."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from lithier.compiled.rows import Rows


class Groups(NamedTuple):
    """Lists of numbers, end to end."""

    starts: np.ndarray
    members: np.ndarray

    @staticmethod
    def by_owner(owners: np.ndarray, n_groups: int) -> "Groups":
        """For each group, the places in `owners` that name it."""
        sizes = np.bincount(owners, minlength=n_groups)
        return Groups(np.append(0, np.cumsum(sizes)), np.argsort(owners, kind="stable"))

    def of(self, groups: Sequence[int] | np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The members of these groups, and for each member its group's place among them.

        >>> Groups.by_owner(np.array([1, 0, 1, 2]), 3).of([2, 1])
        (array([3, 0, 2]), array([0, 1, 1]))
        """
        groups = np.asarray(groups, np.int64)
        sizes = self.starts[groups + 1] - self.starts[groups]
        places = np.repeat(np.arange(len(groups)), sizes)
        shifts = self.starts[groups] - (np.cumsum(sizes) - sizes)
        return self.members[np.arange(len(places)) + shifts[places]], places


class Documents(NamedTuple):
    """Rows that have the same labels are of one *kind*. With one label a row, the kinds are the classes."""

    rows: Rows
    rows_by_kind: Groups
    kinds_by_class: Groups

    @staticmethod
    def with_one_label(rows: Rows, codes: np.ndarray, n_classes: int) -> "Documents":
        """From each row's class."""
        return Documents(
            rows, Groups.by_owner(codes, n_classes), Groups.by_owner(np.arange(n_classes), n_classes)
        )

    @staticmethod
    def with_label_sets(rows: Rows, indicators: sparse.csr_matrix) -> "Documents":
        """From a matrix with a stored entry for each of a row's classes, in rising order."""
        numbers: dict[bytes, int] = {}
        label_sets = np.split(indicators.indices, indicators.indptr[1:-1])
        kinds = np.array([numbers.setdefault(labels.tobytes(), len(numbers)) for labels in label_sets])
        rows_by_kind = Groups.by_owner(kinds, len(numbers))
        by_class = indicators[rows_by_kind.members[rows_by_kind.starts[:-1]]].tocsc()
        return Documents(rows, rows_by_kind, Groups(by_class.indptr.astype(np.int64), by_class.indices))

    @property
    def n_classes(self) -> int:
        """How many classes there are, with any that no row has."""
        return len(self.kinds_by_class.starts) - 1

    @property
    def n_kinds(self) -> int:
        """How many distinct sets of labels there are."""
        return len(self.rows_by_kind.starts) - 1

    def class_sizes(self) -> np.ndarray:
        """How many rows have each class."""
        kinds, codes = self.kinds_by_class.of(np.arange(self.n_classes))
        return np.bincount(codes, np.diff(self.rows_by_kind.starts)[kinds], self.n_classes).astype(np.int64)

    def of_classes(self, classes: Sequence[int] | np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The rows of each class in turn, and for each row that class's place among them."""
        kinds, class_places = self.kinds_by_class.of(classes)
        chosen, kind_places = self.rows_by_kind.of(kinds)
        return chosen, class_places[kind_places]
