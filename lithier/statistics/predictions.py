"""What a classifier said of each test document."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.preprocessing import MultiLabelBinarizer

from lithier.statistics.metrics import Scores, Tallies


class Predictions(NamedTuple):
    """A row a test document. `truth` and `label` are positions in `classes`, which is sorted."""

    documents: np.ndarray  # each one's row in its data set, from 0: the same in every repeat
    truth: np.ndarray
    label: np.ndarray
    classes: list[str]

    @staticmethod
    def of(documents: np.ndarray, truth: np.ndarray, label: np.ndarray) -> "Predictions":
        """From the names of the true and the predicted classes."""
        codes, classes = pd.factorize(np.concatenate([truth, label], dtype=object), sort=True)
        return Predictions(documents, codes[: len(truth)], codes[len(truth) :], classes.tolist()).narrowed()

    def narrowed(self) -> "Predictions":
        """The same, in the narrowest types that hold it, as a study keeps thousands of these."""
        truth, label = np.array([self.truth, self.label], np.min_scalar_type(len(self.classes)))
        return Predictions(self.documents.astype(np.uint32), truth, label, self.classes)

    def scores(self, weight: np.ndarray | None = None, separator: str | None = None) -> Scores:
        """The scores that a paired test compares. `weight` has a row a document, and a column a weighting.

        Means run over the true classes, which are the same for every method. A class counts by the mean
        weight of its documents, or no weighting could vary one that has a single document. With a
        `separator`, each class is a set of labels, and the means are over single labels.
        """
        tallies, sizes = Tallies.of(self.truth, self.label, weight), np.bincount(self.truth)
        accuracy = tallies.right.sum(axis=0) / tallies.true.sum(axis=0)
        if separator is not None:
            sets = (filter(None, name.split(separator)) for name in self.classes)
            members = MultiLabelBinarizer(sparse_output=True).fit_transform(sets)
            tallies = Tallies.of_sets(members[self.truth], members[self.label], weight)
            sizes = members[self.truth].getnnz(axis=0)
        shares = (tallies.true.T / np.pad(sizes, (0, len(tallies.true) - len(sizes))).clip(1)).T
        means = ((each * shares).sum(axis=0) / shares.sum(axis=0) for each in tallies.by_class())
        return Scores(accuracy, *means)
