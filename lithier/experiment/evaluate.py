"""The evaluate stage: predict the test rows with a fitted classifier, and score the predictions."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from lithier.errors import LithierError
from lithier.experiment.results import CellMetrics, CellResult
from lithier.experiment.split import Split
from lithier.experiment.train import Problem
from lithier.statistics.metrics import (
    LABEL_SEPARATOR,
    ClassScores,
    Predictions,
    ScoresByClass,
    score_predictions,
)
from lithier.statistics.scorers import METHODS_FOR, CellAnswers, Needs, Scorer


class Scored(NamedTuple):
    """The overall and per-class scores, and the predictions that they were computed from."""

    metrics: CellMetrics
    by_class: ScoresByClass
    predictions: Predictions


def evaluate(problem: Problem, split: Split) -> Scored:
    """Score the fitted classifier on the split's test rows."""
    classifier = problem.classifier
    truth = split.test.labels
    if sparse.issparse(truth):
        predicted = sparse.csr_matrix(classifier.predict(problem.test))
        is_trained = np.ravel(split.train.labels.sum(axis=0)) > 0
        ranked = _top_classes(classifier, problem.test, 5, is_trained)
        report = score_predictions(truth, predicted, split.classes, ranked)
        true_sets = _label_set_names(truth, split.classes)
        predicted_sets = _label_set_names(predicted, split.classes)
        predictions = Predictions.of(split.test.rows, true_sets, predicted_sets)
    else:
        labels = np.ravel(classifier.predict(problem.test)).astype(str)
        predictions = Predictions.of(split.test.rows, truth, labels)
        report = score_predictions(*predictions.as_indicators(), predictions.classes)
    metrics = CellMetrics(
        accuracy=report.accuracy,
        error=1 - report.accuracy,
        precision=report.precision,
        recall=report.recall,
        f1=report.f1,
        micro_f1=report.micro_f1,
    )
    if not sparse.issparse(truth):
        metrics["mcc"] = predictions.scores().mcc
    if precision_at := report.precision_at:
        metrics |= CellMetrics(
            precision_at_1=precision_at[1], precision_at_3=precision_at[3], precision_at_5=precision_at[5]
        )
    return Scored(metrics, report.by_class, predictions)


def class_scores(problem: Problem, split: Split, needs: Sequence[Needs]) -> dict[str, ClassScores]:
    """Return the fitted classifier's scores of the test rows, by each method that serves one of the needs."""
    classifier = problem.classifier
    methods = set()
    for need in needs:
        offered = [method for method in METHODS_FOR[need] if hasattr(classifier, method)]
        if offered:
            methods.add(offered[0])
    if not methods:
        return {}
    if sparse.issparse(split.train.labels):
        classes = split.classes
    else:
        trained = getattr(classifier, "classes_", np.unique(problem.labels))
        classes = [str(name) for name in trained]
    found = {}
    for method in sorted(methods):
        scores = _scores_by(method, classifier, problem.test)
        if scores.shape[1] != len(classes):
            raise LithierError(f"{method} gives {scores.shape[1]} columns for {len(classes)} classes.")
        if np.isnan(scores).any():
            raise LithierError(f"{method} gives NaN for some test rows.")
        found[method] = ClassScores(classes, scores)
    return found


def _scores_by(method: str, classifier: Any, X: Any) -> np.ndarray:
    """Call `decision_function` or `predict_proba`, and return a column for each class."""
    scores = getattr(classifier, method)(X)
    if isinstance(scores, list):  # a forest gives the probabilities of 0 and 1 per class
        scores = np.column_stack([1 - of_class[:, 0] for of_class in scores])
    scores = np.asarray(scores, float)
    if scores.ndim == 1:  # the margin of the second of two classes
        return np.column_stack([-scores, scores])
    return scores


def with_added_metrics(result: CellResult, scorers: Mapping[str, Scorer], is_multilabel: bool) -> CellResult:
    """Return the result with each of the config's further metrics that its answers can give, or a failure."""
    if not scorers or result.predictions is None:
        return result
    answers = CellAnswers(result.predictions, result.class_scores, is_multilabel)
    added = {}
    messages = list(result.warnings)
    for name, scorer in scorers.items():
        if not answers.method_for(scorer.needs):
            continue
        with warnings.catch_warnings(record=True, action="default") as caught:
            try:
                added[name] = scorer.score(answers)
            except Exception as error:  # as any stage of a cell may fail
                return CellResult(error=f"The metric {name} failed: {error}")
        if np.isinf(added[name]):
            return CellResult(error=f"The metric {name} is infinite, so it has no mean. Clip it.")
        if not np.isnan(added[name]):
            messages += [f"{name}: {warning.message}" for warning in caught or ()]
        else:
            messages.append(
                f"{name} is undefined in some test parts, as where one lacks a class. They are left out."
            )
    return replace(result, added_metrics=added, warnings=messages)


def _top_classes(classifier: Any, X: Any, k: int, is_trained: np.ndarray) -> np.ndarray | None:
    """Return each row's `k` best classes, padded with -1, or None if the classifier cannot rank classes."""
    if hasattr(classifier, "predict_top_k"):
        labels = classifier.predict_top_k(X, k)[0]
        return np.where(np.equal(labels, np.array(None)), -1, labels).astype(int)
    for method in "decision_function", "predict_proba":
        if hasattr(classifier, method):
            scores = _scores_by(method, classifier, X)
            # One-vs-rest gives a class without examples the score 0, which would rank it above most others.
            scores = np.where(is_trained, scores, -np.inf)
            return np.argsort(-scores, axis=1, kind="stable")[:, :k]
    return None


def _label_set_names(matrix: sparse.csr_matrix, classes: list[str]) -> np.ndarray:
    names = np.array(classes, object)[matrix.sorted_indices().indices]
    return np.array(
        [LABEL_SEPARATOR.join(names[first:end]) for first, end in pairwise(matrix.indptr)], object
    )
