"""Scores of predictions. `evaluate`, a study's cells and the bootstrap all compute them here."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from statistics import NormalDist
from typing import Any, NamedTuple, TypeAlias, TypedDict

import numpy as np
import scipy

from lithier.codes import factorize
from lithier.compiled import kernel

Indicators: TypeAlias = "scipy.sparse.csr_matrix"  # one row per document, with a 1 for each of its classes

LABEL_SEPARATOR = ";"  # between the labels of a set, which `Predictions` holds as one class
_N_BINS = 15
_NO_CLASS = -1


class Scores(NamedTuple):
    """The scores that a paired test can compare. Precision, recall and F1 are macro averages."""

    accuracy: float
    precision: float
    recall: float
    f1: float
    mcc: float  # Matthews' coefficient over all classes (Gorodkin 2004); NaN for sets of labels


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
    """Per class, the number of its true, its predicted and its correctly predicted documents."""

    true: np.ndarray
    predicted: np.ndarray
    right: np.ndarray

    @staticmethod
    def of(truth: Indicators, predicted: Indicators) -> ClassCounts:
        """Count the documents."""
        ones = np.ones(truth.shape[0])
        right = truth.multiply(predicted)
        return ClassCounts(true=truth.T @ ones, predicted=predicted.T @ ones, right=right.T @ ones)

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
    n_present = max(len(present), 1)
    precision_at = {}
    if ranked is not None:
        right = hits(truth, ranked[:, :5])
        precision_at = {k: float(right[:, :k].sum() / (k * len(right))) for k in (1, 3, 5)}
    return ScoreReport(
        accuracy=float(np.mean((truth != predicted).getnnz(axis=1) == 0)),
        precision=float(precision.sum() / n_present),
        recall=float(recall.sum() / n_present),
        f1=float(f1.sum() / n_present),
        micro_f1=float(2 * counts.right.sum() / max(counts.true.sum() + counts.predicted.sum(), 1)),
        precision_at=precision_at,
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
    sizes = [len(labels) for labels in distinct]
    return indicators(codes, len(classes), sizes).sorted_indices(), classes


def hits(truth: Indicators, ranked: np.ndarray) -> np.ndarray:
    """Mark the ranks at which a document's ranking has one of its true classes. A -1 is never a hit."""
    rows = np.arange(len(ranked))[:, None]
    is_true = truth[rows, ranked.clip(0)].toarray() > 0
    return is_true & (ranked >= 0)


def _share(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    return np.divide(part, whole, out=np.zeros_like(part), where=whole > 0)


class ClassScores(NamedTuple):
    """A classifier's margins or probabilities, with a row per test document and a column per class."""

    classes: list[str]
    values: np.ndarray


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

    def scores(self, separator: str | None = None) -> Scores:
        """Return the scores that a paired test compares. See `weighted_scores`."""
        n_documents = len(self.documents)
        scores = self.weighted_scores(np.ones((1, 1), np.float32), np.zeros(n_documents, np.intp), separator)
        return Scores(*scores[:, 0].tolist())

    def weighted_scores(
        self, weights: np.ndarray, rows: np.ndarray, separator: str | None = None
    ) -> np.ndarray:
        """Return the scores by [`Scores` field, resample]. Document i has the weights `weights[rows[i]]`.

        Averages are over the true classes, which are the same for every method. Each class is weighted by the
        mean weight of its documents; otherwise resampling could not vary a class with a single document. With
        a `separator`, each class is a set of labels, and the averages are over single labels.
        """
        truth = self.truth.astype(np.intp)
        label = self.label.astype(np.intp)
        scores = _weighted_scores(weights, rows, truth, label, len(self.classes))
        if separator is None:
            return scores
        members, labels = indicators_of_sets([set(name.split(separator)) - {""} for name in self.classes])
        entries = (members[truth] + 2 * members[label]).tocoo()  # 1 if only true, 2 if only predicted
        truth = np.where(entries.data & 1, entries.col, _NO_CLASS).astype(np.intp)
        label = np.where(entries.data & 2, entries.col, _NO_CLASS).astype(np.intp)
        by_label = _weighted_scores(weights, rows[entries.row], truth, label, len(labels))
        # Accuracy is of whole sets, and MCC is not defined for them.
        return np.vstack([scores[0], by_label[1:4], np.full(weights.shape[1], np.nan)])


@kernel(allocates=True, error_model="numpy")
def _weighted_scores(
    weights: np.ndarray, rows: np.ndarray, truth: np.ndarray, label: np.ndarray, n_classes: int
) -> np.ndarray:
    """Score pairs of a true and a predicted class, under each column of weights."""
    n_draws = weights.shape[1]
    sums, support = np.zeros((3, n_classes + 1, n_draws)), np.zeros(n_classes + 1)  # the last is `_NO_CLASS`
    right, missed, wrongly_given = sums[0], sums[1], sums[2]
    for i in range(len(rows)):
        support[truth[i]] += 1
        if truth[i] == label[i]:
            _add_row(right, truth[i], weights, rows[i])
        else:
            _add_row(missed, truth[i], weights, rows[i])
            _add_row(wrongly_given, label[i], weights, rows[i])

    scores = np.zeros((5, n_draws))
    for draw in range(n_draws):
        all_right = all_true = all_predicted = shares = precision = recall = f1 = 0.0
        by_chance = true_squares = predicted_squares = 0.0
        for code in range(n_classes):
            hit = right[code, draw]
            true, predicted = hit + missed[code, draw], hit + wrongly_given[code, draw]
            share = true / max(support[code], 1.0)
            if hit > 0:
                precision += share * hit / predicted
                recall += share * hit / true
                f1 += share * 2 * hit / (true + predicted)
            shares += share
            all_right += hit
            all_true += true
            all_predicted += predicted
            by_chance += true * predicted
            true_squares += true * true
            predicted_squares += predicted * predicted
        # Each side's own total makes its variance exactly 0 if it has one class.
        variances = (all_true * all_true - true_squares) * (all_predicted * all_predicted - predicted_squares)
        scores[0, draw] = all_right / all_true
        scores[1, draw], scores[2, draw], scores[3, draw] = precision / shares, recall / shares, f1 / shares
        scores[4, draw] = (all_right * all_true - by_chance) / np.sqrt(variances) if variances > 0 else 0.0
    return scores


@kernel(inline="always")
def _add_row(sums: np.ndarray, code: int, weights: np.ndarray, row: int) -> None:
    for draw in range(weights.shape[1]):
        sums[code, draw] += weights[row, draw]


def wilson(
    share: np.ndarray | float, n: np.ndarray | int, confidence: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return Wilson's two-sided interval for a proportion of n trials.

    >>> [round(float(end), 3) for end in wilson(0.9, 100, 0.95)]
    [0.826, 0.945]
    """
    z = NormalDist().inv_cdf((1 + confidence) / 2)
    middle = share + z**2 / (2 * n)
    half_width = z * np.sqrt(share * (1 - share) / n + z**2 / (4 * n**2))
    scale = 1 + z**2 / n
    return (middle - half_width) / scale, (middle + half_width) / scale


def thresholds_by_tenths(scores: np.ndarray) -> np.ndarray:
    """Return the score thresholds that keep 100%, 90%, ..., 10% of the rows."""
    return np.quantile(scores, 1 - np.arange(10, 0, -1) / 10, method="lower")


def calibration_error(probabilities: np.ndarray, right: np.ndarray) -> float:
    """Return the expected calibration error: the mean gap between probability and accuracy in 15 bins.

    The bins have equal width, and are weighted by their number of rows.
    """
    bins = np.minimum((probabilities * _N_BINS).astype(int), _N_BINS - 1)
    return float(np.abs(np.bincount(bins, probabilities - right)).sum() / len(right))
