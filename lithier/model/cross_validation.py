"""Predict each training text by a model that has not seen it, and learn from that how sure a model may be."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from lithier.errors import LithierError
from lithier.hierarchy.routing import Routes
from lithier.model.answers import Answers, places_needed
from lithier.model.calibration import N_RANKED, Calibration
from lithier.model.labels import Labels
from lithier.model.lineages import Lineages
from lithier.model.model import Model
from lithier.model.track_record import TrackRecord
from lithier.statistics.proportions import thresholds_by_tenths, wilson
from lithier.text.inputs import Inputs
from lithier.text.words import spaced_words

Fit = Callable[[Inputs, Labels], Model]
_MOST_ROWS_TO_CALIBRATE = 100_000


class Suspect(NamedTuple):
    """A training text whose label may be wrong, with the chances that each label is right."""

    row: int  # from 0
    suggested: object
    probability: float
    label_probability: float


class Coverage(NamedTuple):
    """The share of the answers that reach a probability, and the share of those that are right."""

    probability: float
    coverage: float
    precision: float


@dataclass(frozen=True)
class Validation:
    """What a cross-validation found. With several labels a text, `accuracy` is that of the best label."""

    accuracy: float
    low: float  # of the 95% interval
    high: float
    coverage: list[Coverage]
    suspects: list[Suspect]  # the likeliest mistake first


def grouped_folds(inputs: Inputs, labels: Labels, n_folds: int, random: np.random.RandomState) -> np.ndarray:
    """Each row's fold. Rows with the same words stay together, and each class is dealt over the folds."""
    groups = duplicate_groups(inputs)
    firsts = np.unique(groups, return_index=True)[1]
    if len(firsts) < n_folds:
        raise LithierError(f"{n_folds} folds need as many different texts, and there are {len(firsts)}.")
    strata = np.zeros(len(firsts)) if labels.sets else labels.y[firsts]
    turns = np.argsort(np.lexsort((random.permutation(len(firsts)), strata)))
    return (turns % n_folds)[groups]


def duplicate_groups(inputs: Inputs) -> np.ndarray:
    """A number for each row, equal for rows whose texts have the same words."""
    texts = zip(*inputs.columns[: inputs.n_texts], strict=True)
    return pd.factorize(np.array(["\n".join(map(spaced_words, row)) for row in texts], object))[0]


def cross_validate(
    model: Model, fit: Fit, inputs: Inputs, labels: Labels, folds: np.ndarray, n_jobs: int | None
) -> tuple[Model, Validation]:
    """The model with its calibration and track record, and the findings.

    `folds` covers the first rows. Any after them, such as a taxonomy's titles, train in every fold.
    """
    routes = _out_of_fold(fit, inputs, labels, folds, max(N_RANKED, places_needed(model)), n_jobs)
    tested = labels.take(np.arange(len(folds)))
    right = tested.among(routes.classes)
    some = np.random.default_rng(0).permutation(len(folds))[:_MOST_ROWS_TO_CALIBRATE]
    model = model._replace(calibration=Calibration.fit(routes.margins[some], right[some], not labels.sets))
    answers = Answers.of_routes(model, routes, np.ones(len(folds), bool))
    lineages = Lineages.of(model.classes.tolist(), model.taxonomy)
    held = right[answers.chosen][:, None] if labels.sets else lineages.holds(routes.classes[:, 0], tested.y)
    record = TrackRecord(answers.chances(lineages), held)
    accuracy = float(right[:, 0].mean())
    low, high = wilson(accuracy, len(folds), 0.95)
    suspects = _suspects(answers, right, _was_learned(labels, folds), model.classes)
    findings = Validation(accuracy, float(low), float(high), _coverage(record), suspects)
    return model._replace(track_record=record.thinned()), findings


def _out_of_fold(
    fit: Fit, inputs: Inputs, labels: Labels, folds: np.ndarray, k: int, n_jobs: int | None
) -> Routes:
    shape = len(folds), min(k, len(labels.classes))
    classes, scores, margins = np.full(shape, -1), np.zeros(shape), np.full(shape, -np.inf)
    for fold in range(folds.max() + 1):
        test = np.flatnonzero(folds == fold)
        train = np.setdiff1d(np.arange(len(inputs)), test)
        present = np.arange(len(labels.classes)) if labels.sets else np.unique(labels.y[train])
        if len(present) < 2:
            raise LithierError("To cross-validate, at least two classes need two different texts each.")
        found = fit(inputs.take(train), labels.take(train)).search(inputs.take(test), k, n_jobs).routes
        places = slice(found.classes.shape[1])
        classes[test, places] = np.where(found.classes >= 0, present[found.classes], -1)
        scores[test, places], margins[test, places] = found.scores, found.margins
    # The leaves and the work of one fold's hierarchy mean nothing in another's.
    return Routes(classes, scores, np.full(shape, -1), np.zeros(len(folds), int), margins)


def _was_learned(labels: Labels, folds: np.ndarray) -> np.ndarray:
    """Whether the model that predicted a row had met its class. If not, a miss says nothing."""
    if labels.sets:
        return np.ones(len(folds), bool)
    own = labels.y[: len(folds)]
    places, in_fold = np.unique(own * (folds.max() + 1) + folds, return_inverse=True, return_counts=True)[1:]
    return np.bincount(labels.y)[own] > in_fold[places]


def _suspects(answers: Answers, right: np.ndarray, learned: np.ndarray, classes: np.ndarray) -> list[Suspect]:
    """The rows whose best class is not their label, by how many times likelier it is."""
    assert answers.probabilities is not None
    best, ranked = answers.probabilities[:, 0], answers.routes.classes
    least = np.where(ranked >= 0, answers.probabilities, 1).min(axis=1)  # bounds a label that was not ranked
    own = np.where(right.any(axis=1), (answers.probabilities * right).max(axis=1), least / 2)
    rows = np.flatnonzero(~right[:, 0] & learned)
    rows = rows[np.argsort(own[rows] / best[rows], kind="stable")]
    columns = rows, classes[ranked[rows, 0]], best[rows], own[rows]
    return [Suspect(*values) for values in zip(*(column.tolist() for column in columns), strict=True)]


def _coverage(record: TrackRecord) -> list[Coverage]:
    probabilities, right = record.probabilities[:, 0], record.right[:, 0]
    if not len(right):  # every predicted set was empty
        return []
    thresholds = np.unique(thresholds_by_tenths(probabilities))
    return [
        Coverage(float(least), float(np.mean(kept := probabilities >= least)), float(right[kept].mean()))
        for least in thresholds
    ]
