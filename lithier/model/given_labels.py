"""Read the y that Python gives a text classifier. Its labels are cleaned and respelt as a file's are."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils.multiclass import check_classification_targets

from lithier.errors import LithierError
from lithier.formats.frames import as_array, as_cells, is_frame, is_series
from lithier.formats.labels import LabelSet, clean_labels, labelled_rows
from lithier.formats.reviewed import comparable, refuse_slips
from lithier.formats.spelling import respell, spell_like
from lithier.formats.table import is_missing_value
from lithier.hierarchy.labels import Labels
from lithier.model.code_book.reader import CodeBook
from lithier.model.model import Model
from lithier.model.training_data import encode_labels

_COLLECTIONS = (list, tuple, set, frozenset, np.ndarray)


@dataclass(frozen=True)
class GivenLabels:
    """A label for each row, a collection of labels for each row, or a matrix of 0 and 1."""

    cells: list[Any]  # each row's label, or a tuple of its labels
    sets: dict[Any, tuple[Any, ...]]  # the clean labels of each distinct cell that is not missing
    are_sets: bool
    dtype: np.dtype  # of the array that was given
    matrix: Any = None

    @staticmethod
    def of(y: Any, n_texts: int, may_be_matrix: bool = True) -> GivenLabels:
        """Read the labels of so many texts. Lists of 0 and 1 that have one length `may_be_matrix`."""
        wrong_form = LithierError(
            f"There are {n_texts:,} texts, and each needs one label, or a list of them."
        )
        if isinstance(y, str | Mapping) or not (isinstance(y, Iterable) or is_frame(y)):
            raise wrong_form
        rows = _as_array(y, may_be_matrix)
        if not rows.ndim or rows.shape[0] != n_texts:
            raise wrong_form
        if rows.ndim > 1:
            cells = [tuple(row) for row in sparse.lil_matrix(rows != 0).rows]
            return GivenLabels(
                cells=cells,
                sets={cell: cell for cell in cells},
                are_sets=True,
                dtype=np.dtype(int),
                matrix=rows,
            )
        cells = rows.tolist()
        types = set(map(type, cells))
        are_sets = any(issubclass(kind, _COLLECTIONS) for kind in types)
        if are_sets:
            cells = [_as_tuple(cell) if isinstance(cell, _COLLECTIONS) else cell for cell in cells]
        try:
            distinct = [cell for cell in dict.fromkeys(cells) if not is_missing_value(cell)]
        except TypeError as error:  # a label that cannot be hashed
            raise wrong_form from error
        sets = {}
        for cell in distinct:
            if isinstance(cell, tuple):  # an empty one says that no label applies
                sets[cell] = clean_labels(cell)
            elif labels := clean_labels([cell]):
                sets[cell] = labels
        return GivenLabels(cells=cells, sets=sets, are_sets=are_sets, dtype=rows.dtype)

    def labelled_rows(self) -> np.ndarray:
        """Return the rows that have a label, and warn of the others."""
        texts = self._as_text({})
        if self.are_sets and not all(isinstance(cell, tuple) for cell in self.sets):
            raise LithierError("Of the texts, either each needs one label, or each a list of them.")
        if self.are_sets and texts.keys() == {()} == set(self.cells):  # no label applies to any row
            return np.arange(len(self.cells))
        return np.array(labelled_rows(self.cells, texts, range(len(self.cells)), "y", unit="row"))

    def encoded(self, rows: np.ndarray) -> Labels:
        """Encode the labels of these rows for training. Numbers stay numbers."""
        if self.matrix is not None:
            return Labels.of_indicators(self.matrix)
        label_sets = [self.sets[self.cells[row]] for row in rows.tolist()]
        if self.are_sets:
            return Labels.of_lists(label_sets)
        labels = [label for (label,) in label_sets]
        if any(isinstance(label, str) for (label,) in self.sets.values()):
            return encode_labels(labels)
        dtype = None if self.dtype == object else self.dtype
        encoded = Labels.of_single(np.array(labels, dtype))
        # Labels that are all unique would look like regression.
        check_classification_targets(encoded.classes.repeat(3))
        return encoded

    def spelled_like(self, model: Model, rows: np.ndarray) -> list[LabelSet]:
        """Return the labels of these rows as text, written as the model's codes are."""
        if self.matrix is not None and self.matrix.shape[1] != len(model.classes):
            raise LithierError(
                f"y has {self.matrix.shape[1]:,} columns, and the model has {len(model.classes):,} classes."
            )
        texts = self._as_text({name: str(name) for name in model.classes.tolist()})
        changes = respell(chain.from_iterable(texts.values()), model.codes, "y")
        spelled = {
            cell: clean_labels(changes.get(label, label) for label in labels)
            for cell, labels in texts.items()
        }
        return [spelled[self.cells[row]] for row in rows.tolist()]

    def are_assigned(self, answers: GivenLabels, book: CodeBook | None) -> np.ndarray:
        """Mark the rows whose labels are a model's answers. Refuse a change that fits no code of the book."""
        given = self._text_by_row()
        answered = answers._text_by_row()
        pairs = zip(given, answered, strict=True)
        is_assigned = np.array([comparable(labels) == comparable(answer) for labels, answer in pairs])
        is_assigned &= [cell in answers.sets for cell in answers.cells]
        if book:
            changed = {row for row, answer in enumerate(answered) if answer and not is_assigned[row]}
            others = (labels for row, labels in enumerate(given) if row not in changed)
            typed = {f"row {row}": label for row in sorted(changed) for label in given[row]}
            codes = book.taxonomy.codes
            known = codes.union(*others, *answered, spell_like(typed.values(), codes))
            refuse_slips(typed, known, "y")
        return is_assigned

    def _text_by_row(self) -> list[LabelSet]:
        texts = self._as_text({})
        return [texts.get(cell, ()) for cell in self.cells]

    def _as_text(self, class_names: Mapping[Any, str]) -> dict[Any, LabelSet]:
        """Return the `sets` as text. A label that equals a class, as 1 equals True, gets its name."""
        texts = {}
        for cell, labels in self.sets.items():
            texts[cell] = tuple(as_cells(class_names.get(label, label) for label in labels))
        return texts


def _as_array(y: Any, may_be_matrix: bool) -> Any:
    """Return y as a matrix of 0 and 1, or else as an array with one item for each row."""
    if sparse.issparse(y):
        return y
    if is_frame(y) or is_series(y):
        rows = as_array(y)
    elif hasattr(y, "ndim"):
        rows = np.asarray(y)
    else:
        rows = np.fromiter(y, object)
    if rows.ndim == 1 and may_be_matrix and _are_indicator_lists(rows):
        return np.array([list(row) for row in rows], np.int8)
    if rows.ndim < 2:
        return rows
    if rows.shape[1:] == (1,):  # a column, as `frame[["label"]]` is
        return rows[:, 0]
    if rows.ndim > 2 or not _are_indicators(rows.ravel().tolist()):
        raise LithierError(
            f"y has {rows.shape[1]:,} columns, and they are not of 0 and 1. Train a model for each column. "
            "If a text has several labels, give a list of them for each text."
        )
    return rows.astype(np.int8)


def _as_tuple(labels: Iterable[Any]) -> tuple[Any, ...]:
    if isinstance(labels, np.ndarray):
        labels = labels.tolist()
    return tuple(labels)


def _are_indicator_lists(rows: np.ndarray) -> bool:
    if not all(isinstance(row, list | tuple | np.ndarray) and len(row) > 1 for row in rows):
        return False
    return len({len(row) for row in rows}) == 1 and _are_indicators(list(chain.from_iterable(rows)))


def _are_indicators(values: Sequence[Any]) -> bool:
    try:
        return set(values) <= {0, 1}
    except TypeError:  # one cannot be hashed
        return False
