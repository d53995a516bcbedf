"""The labels of training texts, from any form in which Python gives them, as codes."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.preprocessing import MultiLabelBinarizer
from sklearn.utils.multiclass import check_classification_targets

from lithier.errors import LithierError
from lithier.hierarchy.classifier import check_class_count
from lithier.model.model import SetShape
from lithier.statistics.metrics import hits

_COLLECTIONS = (list, tuple, set, frozenset, np.ndarray)


class Labels(NamedTuple):
    """`y` has a position in `classes` for each text or, where texts have several, a row of indicators."""

    classes: np.ndarray
    y: Any
    sets: SetShape | None = None

    @staticmethod
    def of(y: Any, n_texts: int) -> "Labels":
        """From a label a text, a collection of labels a text, or a matrix of 0 and 1."""
        rows = y if sparse.issparse(y) or hasattr(y, "ndim") else np.asarray(list(y), object)
        if not rows.ndim or rows.shape[0] != n_texts:
            raise LithierError(f"There are {n_texts:,} texts, and each needs one label, or a list of them.")
        if not sparse.issparse(rows) and rows.ndim == 1 and _are_rows_of_one_length(rows):
            rows, y = np.asarray([list(row) for row in rows], object), None  # as a list of lists is
        if sparse.issparse(rows):
            labels = _of_indicators(rows, "sparse")
        elif _are_indicators(rows := np.asarray(rows)):
            labels = _of_indicators(rows.astype(np.int8), "dense")
        elif hasattr(y, "ndim") and rows.shape[1:] == (1,):  # a column, as `frame[["label"]]` is
            labels = _of_single(rows[:, 0])
        elif all(isinstance(row, _COLLECTIONS) for row in rows):
            binarizer = MultiLabelBinarizer(sparse_output=True)
            labels = _of_indicators(binarizer.fit_transform(rows), "lists")._replace(
                classes=binarizer.classes_
            )
        else:
            labels = _of_single(rows)
        check_class_count(labels.classes)
        return labels

    def take(self, rows: np.ndarray) -> "Labels":
        """The labels of these texts. The classes stay as they are."""
        return self._replace(y=self.y[rows])

    def among(self, ranked: np.ndarray) -> np.ndarray:
        """Which places of each text's ranking hold one of its labels."""
        return hits(self.y, ranked) if self.sets else ranked == self.y[:, None]

    def extended(self, more: Sequence[str]) -> "Labels":
        """With further texts of these classes, which may be new."""
        if self.classes.dtype != object:
            raise LithierError(
                "To train on a taxonomy's titles, give the labels as strings, as its codes are."
            )
        return _of_single(np.array([*self.classes[self.y], *more], object))


def _are_rows_of_one_length(cells: Any) -> bool:
    return (
        all(isinstance(cell, list | tuple | np.ndarray) for cell in cells) and len(set(map(len, cells))) == 1
    )


def _are_indicators(rows: np.ndarray) -> bool:
    return rows.ndim == 2 and rows.shape[1] > 1 and bool(((rows == 0) | (rows == 1)).all())


def _of_indicators(matrix: Any, form: str) -> Labels:
    indicators = sparse.csr_matrix(matrix, copy=True)
    indicators.eliminate_zeros()
    if (indicators.data != 1).any() or not indicators.nnz:
        raise LithierError("A matrix of labels holds 0 and 1, with a column for each label, and some 1.")
    sizes = np.diff(indicators.indptr)
    return Labels(np.arange(matrix.shape[1]), indicators, SetShape(int(sizes.min()), int(sizes.max()), form))


def _of_single(labels: np.ndarray) -> Labels:
    if pd.isna(labels).any() or (
        labels.dtype == object and any(isinstance(each, _COLLECTIONS) for each in labels)
    ):
        raise LithierError(f"There are {len(labels):,} texts, and each needs one label, or a list of them.")
    if labels.dtype.kind == "U":
        labels = labels.astype(object)
    elif labels.dtype == object and not any(isinstance(label, str) for label in labels):
        labels = np.asarray(labels.tolist())
    codes, names = pd.factorize(labels, sort=True)
    classes = np.asarray(names, labels.dtype)
    check_classification_targets(classes.repeat(3))  # once each, they would pass for a regression
    return Labels(classes, codes)
