"""Metrics that are not lithier's own: scikit-learn's scorers, and any function of the truth and the answers.

They are computed from the answers that a cell has kept, so that a new metric trains nothing again.
"""

import inspect
import warnings
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pkgutil import resolve_name
from typing import Any, Literal, NamedTuple, NoReturn

import numpy as np
from scipy.stats import poisson
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import get_scorer, get_scorer_names

from lithier.errors import LithierError, quoted_list
from lithier.statistics.curves import mean_areas
from lithier.statistics.metrics import LABEL_SEPARATOR, ClassScores, Predictions
from lithier.statistics.significance import bootstrap_weights

Needs = Literal["labels", "scores", "probabilities"]
METHODS_FOR: dict[Needs, tuple[str, ...]] = {  # a classifier's methods, in the order of preference
    "labels": ("predict",),
    "scores": ("decision_function", "predict_proba"),
    "probabilities": ("predict_proba",),
}
RESAMPLES = 200  # fewer than the draws of lithier's own metrics, as each is a call of the function
_AREAS = {"roc_auc": "roc_auc", "roc_auc_ovr": "roc_auc", "average_precision": "average_precision"}
_OF_POSITIVE_CLASS = (
    "average_precision", "jaccard", "positive_likelihood_ratio", "neg_negative_likelihood_ratio",
)  # fmt: skip
_NEEDING_ZERO_AND_ONE = (*_OF_POSITIVE_CLASS, "neg_brier_score", "d2_brier_score")


class CellAnswers(NamedTuple):
    """What a classifier answered on the test rows."""

    predictions: Predictions
    class_scores: Mapping[str, ClassScores]  # by the method that gave them
    is_multilabel: bool

    def method_for(self, needs: Needs) -> str | None:
        """Return the method whose output serves this need, or None if none was kept."""
        for name in METHODS_FOR[needs]:
            if name == "predict" or name in self.class_scores:
                return name
        return None


class _Arrays(NamedTuple):
    """Answers in the form that scikit-learn's metrics take."""

    method: str  # that gave the response
    classes: np.ndarray
    truth: np.ndarray  # labels, or indicators
    response: np.ndarray  # likewise, or a column of scores for each class

    @property
    def is_binary(self) -> bool:
        return self.truth.ndim == 1 and len(self.classes) == 2

    def absent_from(self, rows: np.ndarray) -> np.ndarray:
        """Return the classes that none of these rows has. Indicators have a column even for those."""
        if self.truth.ndim != 1:
            return self.classes[:0]
        return np.setdiff1d(self.classes, self.truth[rows])


class Scorer(NamedTuple):
    """A scorer by its name, or a function by its import path, and what it is called with."""

    target: str
    needs: Needs
    sign: int  # 1 if higher is better, and -1 if lower is
    pos_label: str | None
    arguments: Mapping[str, Any]

    @property
    def has_positive_class(self) -> bool:
        """Whether, with two classes, the metric depends on which is the positive one."""
        return self.target in _OF_POSITIVE_CLASS or self._takes("pos_label")

    def score(self, answers: CellAnswers) -> float:
        """Return the metric of all test rows. It is NaN where it needs a class that they lack."""
        arrays = self._arrays(answers)
        if self.target in _AREAS:
            return float(self._areas(arrays, np.ones((len(arrays.truth), 1)))[0])
        return self._of_rows(arrays, np.arange(len(arrays.truth)))

    def resampled(self, answers: CellAnswers) -> np.ndarray:
        """Return the metric of each resample. A document counts as much whatever the method.

        A function may take no weights, so for one each weight of the bootstrap becomes a Poisson count.
        """
        arrays = self._arrays(answers)
        weights = bootstrap_weights(answers.predictions.documents, np.arange(RESAMPLES))
        if self.target in _AREAS:
            return self._areas(arrays, weights)
        counts = np.searchsorted(poisson.cdf(np.arange(12), 1), np.exp(-weights))
        rows = np.arange(len(counts))
        scores = np.full(RESAMPLES, np.nan)
        for draw in range(RESAMPLES):
            with warnings.catch_warnings(action="ignore"), suppress(Exception):  # it worked on all the rows
                scores[draw] = self._of_rows(arrays, rows.repeat(counts[:, draw]))
        is_defined = np.isfinite(scores)
        if 2 * is_defined.sum() >= RESAMPLES:  # a resample that missed a rare class gives way to another
            scores[~is_defined] = scores[is_defined][: np.sum(~is_defined)]
        return scores

    def _arrays(self, answers: CellAnswers) -> _Arrays:
        method = answers.method_for(self.needs)
        assert method, "a metric is computed only where its scores were kept"
        arrays = _as_arrays(answers, method)
        if arrays.is_binary and self.target in _NEEDING_ZERO_AND_ONE:
            return _as_zero_and_one(arrays, self._positive(arrays.classes))
        return arrays

    def _areas(self, arrays: _Arrays, weights: np.ndarray) -> np.ndarray:
        is_member = arrays.truth
        if arrays.truth.ndim != 2:
            is_member = arrays.truth[:, None] == arrays.classes
        columns = slice(1, None) if arrays.is_binary else slice(None)
        areas = mean_areas(is_member[:, columns], arrays.response[:, columns], weights)
        return getattr(areas, _AREAS[self.target])

    def _of_rows(self, arrays: _Arrays, rows: np.ndarray) -> float:
        if not len(rows):
            return np.nan
        call = self._call_function if "." in self.target else self._call_scorer
        try:
            return float(call(arrays, rows))
        except ValueError:
            if not len(arrays.absent_from(rows)):
                raise
            return np.nan

    def _call_scorer(self, arrays: _Arrays, rows: np.ndarray) -> float:
        scorer = get_scorer(self.target)
        absent = arrays.absent_from(rows)
        if self.needs == "labels" or not len(absent):
            return scorer(_Replay(arrays), rows, arrays.truth[rows])
        # A scorer learns the classes from the truth, so each absent one gets a row that has no weight.
        weights = np.append(np.ones(len(rows)), np.zeros(len(absent)))
        padded = np.append(rows, np.zeros(len(absent), int))
        return scorer(_Replay(arrays), padded, np.append(arrays.truth[rows], absent), sample_weight=weights)

    def _call_function(self, arrays: _Arrays, rows: np.ndarray) -> float:
        arguments = dict(self.arguments)
        response = arrays.response[rows]
        positive = 1  # without `pos_label`, scikit-learn's functions expect the scores of the last class
        if arrays.is_binary and self._takes("pos_label"):
            positive = self._positive(arrays.classes)
            arguments["pos_label"] = arrays.classes[positive].item()
        if self.needs != "labels" and arrays.is_binary:
            response = response[:, positive]
        if self.needs != "labels" and len(arrays.absent_from(rows)) and self._takes("labels"):
            arguments.setdefault("labels", arrays.classes)
        return resolve_name(self.target)(arrays.truth[rows], response, **arguments)

    def _takes(self, argument: str) -> bool:
        return "." in self.target and argument in inspect.signature(resolve_name(self.target)).parameters

    def _positive(self, classes: np.ndarray) -> int:
        names = [str(name) for name in classes]
        return names.index(positive_class(names, self.pos_label))


def positive_class(classes: Sequence[str], declared: str | None) -> str:
    """Return the positive one of two classes: the declared one, or else 1, or else the last in order.

    >>> positive_class(["ham", "spam"], None), positive_class(["1", "2"], None)
    ('spam', '1')
    """
    if declared is None:
        if "1" in classes:
            return "1"
        return max(classes)
    if declared not in classes:
        raise LithierError(f"`pos_label` is {declared!r}, and the classes are {quoted_list(classes)}")
    return declared


def scorer_names() -> list[str]:
    """Return the names of scikit-learn's scorers."""
    return get_scorer_names()


def needs_of_scorer(name: str) -> Needs:
    """Return what a scorer needs. scikit-learn does not say, so see what it asks a classifier for."""
    try:
        get_scorer(name)(_Probe(), [[0], [1]], [0, 1])
    except _Asked as asked:
        return next(needs for needs, methods in METHODS_FOR.items() if methods[0] == asked.args[0])
    raise AssertionError(f"{name} asks for no answers")


class _Asked(Exception):
    """The name of the method that a scorer called."""


class _Probe(ClassifierMixin, BaseEstimator):
    classes_ = np.arange(2)

    def predict(self, X: Any) -> NoReturn:
        raise _Asked("predict")

    def decision_function(self, X: Any) -> NoReturn:
        raise _Asked("decision_function")

    def predict_proba(self, X: Any) -> NoReturn:
        raise _Asked("predict_proba")


class _Replay(ClassifierMixin, BaseEstimator):
    """A classifier with one method, which is given the numbers of rows and repeats the answers to them."""

    def __init__(self, arrays: _Arrays) -> None:
        self.classes_ = arrays.classes
        response = arrays.response
        if arrays.method == "decision_function" and arrays.is_binary:
            response = response[:, 1]

        def answer(rows: np.ndarray) -> np.ndarray:
            return response[rows]

        answer.__name__ = arrays.method  # by which scikit-learn tells probabilities from margins
        setattr(self, arrays.method, answer)


def _as_arrays(answers: CellAnswers, method: str) -> _Arrays:
    predictions = answers.predictions
    scores = answers.class_scores.get(method)
    members = [_labels_in(name, answers.is_multilabel) for name in predictions.classes]
    distinct = {label for labels in members for label in labels}
    if scores:
        distinct.update(scores.classes)
    names = sorted(distinct)
    classes = _as_numbers_if_whole(names)
    order = np.argsort(classes)
    classes = classes[order]
    columns = {names[position]: column for column, position in enumerate(order)}
    if answers.is_multilabel:
        as_given = np.zeros((len(members), len(classes)), np.int8)
        for code, labels in enumerate(members):
            as_given[code, [columns[label] for label in labels]] = 1
    else:
        as_given = classes[[columns[name] for name in predictions.classes]]
    if scores is None:
        return _Arrays(method, classes, as_given[predictions.truth], as_given[predictions.label])
    # A class that training lacked ranks below all others.
    lowest = 0.0 if method == "predict_proba" else scores.values.min() - 1
    response = np.full((len(scores.values), len(classes)), lowest)
    response[:, [columns[name] for name in scores.classes]] = scores.values
    return _Arrays(method, classes, as_given[predictions.truth], response)


def _labels_in(name: str, is_multilabel: bool) -> list[str]:
    if not is_multilabel:
        return [name]
    if not name:
        return []
    return name.split(LABEL_SEPARATOR)


def _as_numbers_if_whole(names: Sequence[str]) -> np.ndarray:
    """Return classes such as 1 to 10 as numbers, whose order an ordinal metric needs, and any others as text.

    >>> _as_numbers_if_whole(["10", "2"]).tolist(), _as_numbers_if_whole(["01", "2"]).tolist()
    ([10, 2], ['01', '2'])
    """
    try:
        numbers = np.array(names).astype(np.int64)
    except (ValueError, OverflowError):
        return np.array(names)
    if [str(number) for number in numbers] == list(names):
        return numbers
    return np.array(names)


def _as_zero_and_one(arrays: _Arrays, positive: int) -> _Arrays:
    """Recode two classes, since a named scorer takes 1 for the positive one."""
    method, classes, truth, response = arrays
    if response.ndim == 2:
        response = response[:, [1 - positive, positive]]
    else:
        response = (response == classes[positive]).astype(int)
    return _Arrays(method, np.arange(2), (truth == classes[positive]).astype(int), response)
