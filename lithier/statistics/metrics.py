"""Scores of predictions. `evaluate`, a study's cells and the bootstrap all compute them here."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from statistics import NormalDist
from typing import Any, NamedTuple, TypeAlias, TypedDict

import numpy as np
import scipy

from lithier.codes import factorize

Indicators: TypeAlias = "scipy.sparse.csr_matrix"  # one row per document, with a 1 for each of its classes

_N_BINS = 15


class Scores(NamedTuple):
    """The scores that a paired test can compare. Precision, recall and F1 are macro averages."""

    accuracy: float
    precision: float
    recall: float
    f1: float


class ScoresByClass(TypedDict):
    """The scores of each true or predicted class. `support` is its number of true documents."""

    names: list[str]
    precision: list[float]
    recall: list[float]
    f1: list[float]
    support: list[int]


class ScoreReport(NamedTuple):
    """All scores of one set of predictions."""

    accuracy: float  # for multi-label data, the share of exactly right label sets
    precision: float
    recall: float
    f1: float
    micro_f1: float
    precision_at: dict[int, float]  # for k = 1, 3 and 5; empty without a ranking
    by_class: ScoresByClass


class ClassCounts(NamedTuple):
    """Per class, the total weight of its true, its predicted and its correctly predicted documents."""

    true: np.ndarray
    predicted: np.ndarray
    right: np.ndarray

    @staticmethod
    def of(truth: Indicators, predicted: Indicators, weight: np.ndarray | None = None) -> ClassCounts:
        """Count the documents. `weight` has one row per document, and may have one column per resample."""
        weight = np.ones(truth.shape[0]) if weight is None else weight
        return ClassCounts(*(part.T @ weight for part in (truth, predicted, truth.multiply(predicted))))

    def by_class(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return each class's precision, recall and F1; 0 where one is undefined."""
        return (
            _share(self.right, self.predicted),
            _share(self.right, self.true),
            _share(2 * self.right, self.true + self.predicted),
        )


def score_predictions(
    truth: Indicators, predicted: Indicators, classes: Sequence[str], ranked: np.ndarray | None = None
) -> ScoreReport:
    """Score the predicted classes. `ranked` contains each document's best classes, padded with -1.

    As in scikit-learn, the macro averages are over the classes that are true or predicted at least once.

    >>> report = score_predictions(indicators([0, 0, 1], 2), indicators([0, 1, 1], 2), ["a", "b"])
    >>> [round(score, 3) for score in report[:4]]
    [0.667, 0.75, 0.75, 0.667]
    """
    counts = ClassCounts.of(truth, predicted)
    present = np.flatnonzero(counts.true + counts.predicted)
    precision, recall, f1 = counts.by_class()
    right = None if ranked is None else hits(truth, ranked[:, :5])
    return ScoreReport(
        accuracy=float(np.mean((truth != predicted).getnnz(axis=1) == 0)),
        precision=float(precision.sum() / max(len(present), 1)),
        recall=float(recall.sum() / max(len(present), 1)),
        f1=float(f1.sum() / max(len(present), 1)),
        micro_f1=float(2 * counts.right.sum() / max(counts.true.sum() + counts.predicted.sum(), 1)),
        precision_at={
            k: float(right[:, :k].sum() / (k * len(right))) for k in (1, 3, 5) if right is not None
        },
        by_class=ScoresByClass(
            names=[classes[code] for code in present.tolist()],
            precision=precision[present].tolist(),
            recall=recall[present].tolist(),
            f1=f1[present].tolist(),
            support=counts.true[present].astype(int).tolist(),
        ),
    )


def indicators(codes: Sequence[int] | np.ndarray, n_classes: int, sizes: Any = None) -> Indicators:
    """Build an indicator matrix from class codes: one for each row, or `sizes[i]` for row i."""
    starts = np.arange(len(codes) + 1) if sizes is None else np.append(0, np.cumsum(sizes))
    arrays = np.ones(len(codes), int), np.asarray(codes, int), starts
    return scipy.sparse.csr_matrix(arrays, shape=(len(starts) - 1, n_classes))


def indicators_of_sets(label_sets: Sequence[Collection[Any]]) -> tuple[Indicators, list[Any]]:
    """Return the indicator matrix of sets of labels, and its classes, which are sorted."""
    distinct = [set(labels) for labels in label_sets]
    codes, classes = factorize([label for labels in distinct for label in labels], sort=True)
    return indicators(codes, len(classes), list(map(len, distinct))).sorted_indices(), classes


def hits(truth: Indicators, ranked: np.ndarray) -> np.ndarray:
    """Mark the ranks at which a document's ranking has one of its true classes. A -1 is never a hit."""
    return (truth[np.arange(len(ranked))[:, None], ranked.clip(0)].toarray() > 0) & (ranked >= 0)


def _share(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    return np.divide(part, whole, out=np.zeros_like(part), where=whole > 0)


class Predictions(NamedTuple):
    """One entry per test document. `truth` and `label` are indices into `classes`, which is sorted."""

    documents: np.ndarray  # each one's row in its data set, from 0: the same in every repeat
    truth: np.ndarray
    label: np.ndarray
    classes: list[str]

    @staticmethod
    def of(documents: np.ndarray, truth: np.ndarray, label: np.ndarray) -> Predictions:
        """Encode the names of the true and the predicted classes."""
        codes, classes = factorize([*truth.tolist(), *label.tolist()], sort=True)
        return Predictions(documents, codes[: len(truth)], codes[len(truth) :], classes).compact()

    def compact(self) -> Predictions:
        """Return a copy with the narrowest possible dtypes, because a study keeps thousands of these."""
        truth, label = np.array([self.truth, self.label], np.min_scalar_type(len(self.classes)))
        return Predictions(self.documents.astype(np.uint32), truth, label, self.classes)

    def as_indicators(self) -> tuple[Indicators, Indicators]:
        """Return the true and the predicted classes as indicator matrices."""
        return indicators(self.truth, len(self.classes)), indicators(self.label, len(self.classes))

    def scores(self, weight: np.ndarray | None = None, separator: str | None = None) -> Scores:
        """Return the scores that a paired test compares.

        `weight` has one row per document and one column per resample.

        Averages are over the true classes, which are the same for every method. Each class is weighted by the
        mean weight of its documents; otherwise resampling could not vary a class with a single document. With
        a `separator`, each class is a set of labels, and the averages are over single labels.
        """
        truth, predicted = self.as_indicators()
        counts = ClassCounts.of(truth, predicted, weight)
        accuracy = counts.right.sum(axis=0) / counts.true.sum(axis=0)
        if separator is not None:
            members, _ = indicators_of_sets([set(name.split(separator)) - {""} for name in self.classes])
            truth, predicted = members[self.truth], members[self.label]
            counts = ClassCounts.of(truth, predicted, weight)
        shares = (counts.true.T / truth.getnnz(axis=0).clip(1)).T
        means = ((scores * shares).sum(axis=0) / shares.sum(axis=0) for scores in counts.by_class())
        return Scores(accuracy, *means)


def wilson(
    share: np.ndarray | float, n: np.ndarray | int, confidence: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return Wilson's two-sided interval for a proportion of n trials.

    >>> [round(float(end), 3) for end in wilson(0.9, 100, 0.95)]
    [0.826, 0.945]
    """
    z = NormalDist().inv_cdf((1 + confidence) / 2)
    middle, half_width = share + z**2 / (2 * n), z * np.sqrt(share * (1 - share) / n + z**2 / (4 * n**2))
    return (middle - half_width) / (1 + z**2 / n), (middle + half_width) / (1 + z**2 / n)


def thresholds_by_tenths(scores: np.ndarray) -> np.ndarray:
    """Return the score thresholds that keep 100%, 90%, ..., 10% of the rows."""
    return np.quantile(scores, 1 - np.arange(10, 0, -1) / 10, method="lower")


def calibration_error(probabilities: np.ndarray, right: np.ndarray) -> float:
    """Return the expected calibration error: the mean gap between probability and accuracy in 15 bins.

    The bins have equal width, and are weighted by their number of rows.
    """
    bins = np.minimum((probabilities * _N_BINS).astype(int), _N_BINS - 1)
    return float(np.abs(np.bincount(bins, probabilities - right)).sum() / len(right))
