"""One split of a data set, with the stages that its cells have in common."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from scipy import sparse
from sklearn.dummy import DummyClassifier

from lithier.config.cell import Cell
from lithier.datasets.dataset import DataKind, Dataset
from lithier.errors import warn
from lithier.experiment.estimators import MAX_DENSE_VALUES, dense, dense_if_needed, prepared
from lithier.experiment.memo import Memo
from lithier.experiment.partition import Split
from lithier.experiment.table_vectors import table_vectors
from lithier.experiment.text_vectors import text_vectors
from lithier.experiment.vectors import Vectors
from lithier.model.text_classifier import TextClassifier


class Problem(NamedTuple):
    """An unfitted classifier, and its rows and labels in the form that it takes."""

    classifier: Any
    train: Any
    labels: Any
    test: Any


@dataclass(frozen=True)
class SharedStages:
    """Vectorizes a split once for all the cells that have the same features, weighting and selection."""

    dataset: Dataset
    split: Split
    memo: Memo = field(default_factory=Memo)

    def vectors(self, cell: Cell) -> Vectors:
        """The vectorize stage."""
        make = table_vectors if cell.dataset.kind is DataKind.TABLE else text_vectors
        key = [cell.features, cell.weighting, cell.selection]
        vectors = self.memo.get("vectors", key, lambda: make(self.dataset, self.split, cell, self.memo))
        if vectors.measures.get("n_features") == 0:
            warn(
                f"{cell.selection.label} keeps no feature of {cell.dataset.label} in at least one split, "
                "where every row then gets the same prediction."
            )
        return vectors

    def problem(self, cell: Cell) -> Problem:
        """What the cell's classifier is to be trained and tested on."""
        vectors, labels = self.vectors(cell), self.split.train.labels
        if vectors.measures.get("n_features") == 0:
            classifier = DummyClassifier(strategy="most_frequent")
        else:
            classifier = prepared(cell.classifier, "classifier", self.split.seed)
        if isinstance(classifier, TextClassifier) and self.dataset.layout.category:
            classifier.set_params(category=self.dataset.layout.category)
        if not sparse.issparse(labels):
            labels = labels.astype(str)
        elif labels.shape[0] * labels.shape[1] <= MAX_DENSE_VALUES:  # few estimators take sparse indicators
            labels = dense(labels)
        train, test = (dense_if_needed(classifier, part) for part in (vectors.train, vectors.test))
        return Problem(classifier, train, labels, test)
