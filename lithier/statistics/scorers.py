"""Metrics that are not lithier's own: scikit-learn's scorers, and any function of the truth and the answers.

They are computed from the answers that a cell has kept, so that a new metric trains nothing again.
"""

import inspect
import warnings
from collections.abc import Callable, Mapping, Sequence
from pkgutil import resolve_name
from typing import Any, Literal, NamedTuple, NoReturn

import numpy as np
from scipy.stats import poisson
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import get_scorer, get_scorer_names

from lithier.errors import LithierError, quoted_list
from lithier.statistics.metrics import LABEL_SEPARATOR, ClassScores, Predictions
from lithier.statistics.significance import bootstrap_weights

Needs = Literal["labels", "scores", "probabilities"]
METHODS_FOR: dict[Needs, tuple[str, ...]] = {  # a classifier's methods, in the order of preference
    "labels": ("predict",),
    "scores": ("decision_function", "predict_proba"),
    "probabilities": ("predict_proba",),
}
RESAMPLES = 200  # fewer than the draws of lithier's own metrics, as each is a call of the function
_BY_CLASS = ("roc_auc", "average_precision")  # of many classes, the mean of each against the rest


class Answers(NamedTuple):
    """What a classifier answered on the test rows."""

    predictions: Predictions
    class_scores: Mapping[str, ClassScores]  # by the method that gave them
    is_multilabel: bool

    def method_for(self, needs: Needs) -> str | None:
        """Return the method whose output serves this need, or None if none was kept."""
        return next((name for name in METHODS_FOR[needs] if name in ("predict", *self.class_scores)), None)


class _Arrays(NamedTuple):
    """Answers in the form that scikit-learn's metrics take."""

    classes: np.ndarray
    truth: np.ndarray  # labels, or indicators
    response: np.ndarray  # likewise, or a column of scores for each class


class Scorer(NamedTuple):
    """A scorer by its name, or a function by its import path, and what it is called with."""

    target: str
    needs: Needs
    sign: int  # 1 if higher is better, and -1 if lower is
    pos_label: str | None
    arguments: Mapping[str, Any]

    def score(self, answers: Answers) -> float:
        """Return the metric of all test rows."""
        return self._on_rows(answers)(np.arange(len(answers.predictions.truth)))

    def resampled(self, answers: Answers) -> np.ndarray:
        """Return the metric of each resample. A document is drawn as often whatever the method.

        A function may take no weights, so each weight of the bootstrap becomes a Poisson count.
        """
        score_rows = self._on_rows(answers)
        weights = bootstrap_weights(answers.predictions.documents, np.arange(RESAMPLES))
        counts = np.searchsorted(poisson.cdf(np.arange(12), 1), np.exp(-weights))
        scores = np.full(RESAMPLES, np.nan)
        for draw in range(RESAMPLES):
            with warnings.catch_warnings(action="ignore"):
                try:
                    scores[draw] = score_rows(np.repeat(np.arange(len(counts)), counts[:, draw]))
                except ValueError:  # a rare class was not drawn, and the metric needs it
                    continue
        return scores

    def _on_rows(self, answers: Answers) -> Callable[[np.ndarray], float]:
        method = answers.method_for(self.needs)
        assert method, "a metric is computed only where its scores were kept"
        arrays = _as_arrays(answers, method)
        if "." in self.target:
            return self._function_on_rows(arrays)
        if arrays.truth.ndim == 1 and len(arrays.classes) == 2:
            arrays = _as_zero_and_one(arrays, self._positive(arrays.classes))
        if self.target in _BY_CLASS and (arrays.truth.ndim == 2 or len(arrays.classes) > 2):
            return _mean_over_classes(resolve_name(f"sklearn.metrics:{self.target}_score"), arrays)
        scorer = get_scorer(self.target)
        replay = _Replay(arrays, method)
        return lambda rows: float(scorer(replay, rows, arrays.truth[rows]))

    def _function_on_rows(self, arrays: _Arrays) -> Callable[[np.ndarray], float]:
        function = resolve_name(self.target)
        arguments = dict(self.arguments)
        classes, truth, response = arrays
        if truth.ndim == 1 and len(classes) == 2:
            takes_positive = "pos_label" in inspect.signature(function).parameters
            # Without that argument, scikit-learn's functions expect the scores of the last class.
            positive = self._positive(classes) if takes_positive or self.pos_label else 1
            if takes_positive:
                arguments["pos_label"] = classes[positive].item()
            if response.ndim == 2:
                response = response[:, positive]
        return lambda rows: float(function(truth[rows], response[rows], **arguments))

    def _positive(self, classes: np.ndarray) -> int:
        names = list(map(str, classes))
        return names.index(positive_class(names, self.pos_label))


def positive_class(classes: Sequence[str], declared: str | None) -> str:
    """Return the positive one of two classes: the declared one, or else 1, or else the last in order.

    >>> positive_class(["ham", "spam"], None), positive_class(["1", "2"], None)
    ('spam', '1')
    """
    if declared is None:
        return "1" if "1" in classes else max(classes)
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

    def __init__(self, arrays: _Arrays, method: str) -> None:
        self.classes_ = arrays.classes
        response = arrays.response
        if method == "decision_function" and arrays.truth.ndim == 1 and len(arrays.classes) == 2:
            response = response[:, 1]

        def answer(rows: np.ndarray) -> np.ndarray:
            return response[rows]

        answer.__name__ = method  # by which scikit-learn tells probabilities from margins
        setattr(self, method, answer)


def _as_arrays(answers: Answers, method: str) -> _Arrays:
    predictions = answers.predictions
    scores = answers.class_scores.get(method)
    members = [_labels_in(name, answers.is_multilabel) for name in predictions.classes]
    names = sorted({label for labels in members for label in labels}.union(scores.classes if scores else ()))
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
        return _Arrays(classes, as_given[predictions.truth], as_given[predictions.label])
    # A class that training lacked ranks below all others.
    lowest = 0.0 if method == "predict_proba" else scores.values.min() - 1
    response = np.full((len(scores.values), len(classes)), lowest)
    response[:, [columns[name] for name in scores.classes]] = scores.values
    return _Arrays(classes, as_given[predictions.truth], response)


def _labels_in(name: str, is_multilabel: bool) -> list[str]:
    if not is_multilabel:
        return [name]
    return name.split(LABEL_SEPARATOR) if name else []


def _as_numbers_if_whole(names: Sequence[str]) -> np.ndarray:
    """Return classes such as 1 to 10 as numbers, whose order an ordinal metric needs, and any others as text.

    >>> _as_numbers_if_whole(["10", "2"]).tolist(), _as_numbers_if_whole(["01", "2"]).tolist()
    ([10, 2], ['01', '2'])
    """
    try:
        numbers = np.array(names).astype(np.int64)
    except (ValueError, OverflowError):
        return np.array(names)
    return numbers if list(map(str, numbers)) == list(names) else np.array(names)


def _as_zero_and_one(arrays: _Arrays, positive: int) -> _Arrays:
    """Recode two classes, since a named scorer takes 1 for the positive one."""
    classes, truth, response = arrays
    if response.ndim == 2:
        response = response[:, [1 - positive, positive]]
    else:
        response = (response == classes[positive]).astype(int)
    return _Arrays(np.arange(2), (truth == classes[positive]).astype(int), response)


def _mean_over_classes(function: Callable[..., float], arrays: _Arrays) -> Callable[[np.ndarray], float]:
    """Return the mean of a function over the classes that some of the rows have, and some do not."""
    classes, truth, response = arrays
    is_member = truth if truth.ndim == 2 else truth[:, None] == classes

    def score_rows(rows: np.ndarray) -> float:
        members = is_member[rows]
        mixed = np.flatnonzero(members.any(axis=0) & ~members.all(axis=0))
        return float(np.mean([function(members[:, column], response[rows, column]) for column in mixed]))

    return score_rows
