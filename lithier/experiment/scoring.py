"""The evaluate stage: a fitted classifier's predictions for the test rows, and their scores."""

from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from lithier.experiment.outcome import Measures, ScoresByClass
from lithier.experiment.partition import Split
from lithier.statistics.metrics import Tallies, exact_sets, precision_at
from lithier.statistics.predictions import Predictions

_BETWEEN_LABELS = ";"


class Scored(NamedTuple):
    """The scores over all classes and of each, and what they were computed from."""

    measures: Measures
    by_class: ScoresByClass
    predictions: Predictions


def evaluate(classifier: Any, X: Any, split: Split) -> Scored:
    """Score a classifier on the split's test rows, which X holds."""
    if sparse.issparse(split.test.labels):
        return _of_label_sets(classifier, X, split)
    predictions = Predictions.of(
        split.test.rows, split.test.labels, np.ravel(classifier.predict(X)).astype(str)
    )
    tallies = Tallies.of(predictions.truth, predictions.label)
    return Scored(
        _means(tallies, float(tallies.scores().accuracy)),
        _by_class(tallies, predictions.classes),
        predictions,
    )


def _of_label_sets(classifier: Any, X: Any, split: Split) -> Scored:
    truth, predicted = split.test.labels, sparse.csr_matrix(classifier.predict(X))
    tallies = Tallies.of_sets(truth, predicted)
    measures = _means(tallies, exact_sets(truth, predicted)) | Measures(micro_f1=tallies.micro_f1())
    if (ranked := _ranked(classifier, X, 5, np.ravel(split.train.labels.sum(axis=0)) > 0)) is not None:
        measures["precision_at_1"] = precision_at(1, truth, ranked)
        measures["precision_at_3"] = precision_at(3, truth, ranked)
        measures["precision_at_5"] = precision_at(5, truth, ranked)
    named = [_named_sets(indicators, split.classes) for indicators in (truth, predicted)]
    return Scored(measures, _by_class(tallies, split.classes), Predictions.of(split.test.rows, *named))


def _ranked(classifier: Any, X: Any, k: int, learned: np.ndarray) -> np.ndarray | None:
    """Each row's best classes, -1 where it has fewer; None if the classifier does not rank them."""
    if hasattr(classifier, "predict_top_k"):
        labels = classifier.predict_top_k(X, k)[0]
        return np.where(np.equal(labels, np.array(None)), -1, labels).astype(int)
    for method in "decision_function", "predict_proba":
        if hasattr(classifier, method):
            scores = getattr(classifier, method)(X)
            if isinstance(scores, list):  # a forest gives the chances of 0 and of 1 for each class
                scores = np.column_stack([1 - each[:, 0] for each in scores])
            # One-vs-rest gives a class without examples the score 0, which would rank it above most others.
            return np.argsort(-np.where(learned, scores, -np.inf), axis=1, kind="stable")[:, :k]
    return None


def _named_sets(indicators: sparse.csr_matrix, classes: list[str]) -> np.ndarray:
    names = np.array(classes, object)[indicators.sorted_indices().indices]
    return np.array(
        [_BETWEEN_LABELS.join(names[first:end]) for first, end in pairwise(indicators.indptr)], object
    )


def _means(tallies: Tallies, accuracy: float) -> Measures:
    _, precision, recall, f1 = map(float, tallies.scores())
    return Measures(accuracy=accuracy, error=1 - accuracy, precision=precision, recall=recall, f1=f1)


def _by_class(tallies: Tallies, classes: list[str]) -> ScoresByClass:
    present = np.flatnonzero(tallies.present)
    precision, recall, f1 = (each[present].tolist() for each in tallies.by_class())
    return ScoresByClass(names=[classes[code] for code in present], precision=precision, recall=recall, f1=f1)
