"""The scores of predicted classes. `evaluate`, the runner and the bootstrap all compute them here."""

from typing import NamedTuple

import numpy as np
from scipy import sparse


class Scores(NamedTuple):
    """Precision, recall and F1 are means over the classes. With several weightings, each is an array."""

    accuracy: float
    precision: float
    recall: float
    f1: float


class Tallies(NamedTuple):
    """For each class, the weight of the documents that have it, that were given it, and that did both."""

    true: np.ndarray
    predicted: np.ndarray
    right: np.ndarray

    @staticmethod
    def of(truth: np.ndarray, prediction: np.ndarray, weight: np.ndarray | None = None) -> "Tallies":
        """Count class codes. `weight` has a row a document, and may have a column for each weighting."""
        weight = np.ones(len(truth)) if weight is None else weight
        shape = int(max(truth.max(), prediction.max())) + 1, len(truth)

        def total(codes: np.ndarray, counted: np.ndarray) -> np.ndarray:
            documents = np.flatnonzero(counted)
            members = np.ones(len(documents), weight.dtype), (codes[documents], documents)
            return sparse.csr_matrix(members, shape) @ weight

        every = np.ones(len(truth), bool)
        return Tallies(total(truth, every), total(prediction, every), total(truth, truth == prediction))

    @staticmethod
    def of_sets(
        truth: sparse.csr_matrix, prediction: sparse.csr_matrix, weight: np.ndarray | None = None
    ) -> "Tallies":
        """Count indicator matrices, for documents that may have several classes."""
        parts = truth, prediction, truth.multiply(prediction)
        weight = np.ones(truth.shape[0]) if weight is None else weight
        return Tallies(*(part.T @ weight for part in parts))

    @property
    def present(self) -> np.ndarray:
        """Which classes some document has or was given. Means run over these alone."""
        return self.true + self.predicted > 0

    def by_class(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each class's precision, recall and F1; 0 where one is undefined."""
        return (
            _share(self.right, self.predicted),
            _share(self.right, self.true),
            _share(2 * self.right, self.true + self.predicted),
        )

    def scores(self) -> Scores:
        """Accuracy, and the means over the classes that are present.

        >>> [round(float(each), 3) for each in Tallies.of(np.array([0, 0, 1]), np.array([0, 1, 1])).scores()]
        [0.667, 0.75, 0.75, 0.667]
        """
        n_present = np.maximum(self.present.sum(axis=0), 1)
        means = (each.sum(axis=0) / n_present for each in self.by_class())
        return Scores(self.right.sum(axis=0) / self.true.sum(axis=0), *means)

    def micro_f1(self) -> float:
        """The F1 of all pairs of a document and a class together."""
        return float(2 * self.right.sum() / (self.true.sum() + self.predicted.sum()))


def exact_sets(truth: sparse.csr_matrix, prediction: sparse.csr_matrix) -> float:
    """The share of documents that were given all of their classes and no other."""
    return float(np.mean((truth != prediction).getnnz(axis=1) == 0))


def hits(truth: sparse.csr_matrix, ranked: np.ndarray) -> np.ndarray:
    """Which places of each document's ranking hold one of its classes. A place that is -1 does not."""
    return (truth[np.arange(len(ranked))[:, None], ranked.clip(0)].toarray() > 0) & (ranked >= 0)


def precision_at(k: int, truth: sparse.csr_matrix, ranked: np.ndarray) -> float:
    """The share of true classes among each document's first k. A place that is -1 or lacking is a miss."""
    return float(hits(truth, ranked[:, :k]).sum() / (k * len(ranked)))


def _share(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    return np.divide(part, whole, out=np.zeros_like(part), where=whole > 0)
