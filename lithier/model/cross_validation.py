"""Predict each training text by a model that has not seen it, and learn from that how sure a model may be."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from lithier.errors import LithierError
from lithier.hierarchy.routing import Routes
from lithier.model.answers import Answers, places_needed
from lithier.model.calibration import N_RANKED, Calibration
from lithier.model.labels import Labels
from lithier.model.lineages import Lineages
from lithier.model.model import Model
from lithier.model.track_record import TrackRecord
from lithier.statistics.proportions import thresholds_by_tenths, wilson
from lithier.statistics.splits import copies_of_texts, fold_numbers
from lithier.text.inputs import Inputs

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


class Folds(NamedTuple):
    """Each row's fold, and how many different texts there are among the rows."""

    of_row: np.ndarray
    n_different: int

    @staticmethod
    def of(inputs: Inputs, labels: Labels, n_folds: int, random: np.random.RandomState) -> "Folds":
        """Copies of a text stay together, and each class is dealt over the folds."""
        groups = copies_of_texts(inputs.wordings())
        if (n_different := int(groups.max()) + 1) < n_folds:
            raise LithierError(f"{n_folds} folds need as many different texts, and there are {n_different}.")
        strata = np.zeros(len(groups)) if labels.sets else labels.y
        return Folds(fold_numbers(strata, n_folds, random, groups, test_all=True), n_different)


def cross_validate(
    model: Model, fit: Fit, inputs: Inputs, labels: Labels, split: Folds, n_jobs: int | None
) -> tuple[Model, Validation]:
    """The model with its calibration and track record, and the findings.

    The folds cover the first rows. Any after them, such as a taxonomy's titles, train in every fold.
    """
    folds = split.of_row
    routes = _out_of_fold(fit, inputs, labels, folds, max(N_RANKED, places_needed(model)), n_jobs)
    tested = labels.take(np.arange(len(folds)))
    right = tested.among(routes.classes)
    some = np.random.default_rng(0).permutation(len(folds))[:_MOST_ROWS_TO_CALIBRATE]
    model = model._replace(calibration=Calibration.fit(routes.margins[some], right[some], not labels.sets))
    answers = Answers.of_routes(model, routes, np.ones(len(folds), bool), inputs.are_empty()[: len(folds)])
    lineages = Lineages.of(model.classes.tolist(), model.taxonomy)
    held = right[answers.chosen][:, None] if labels.sets else lineages.holds(routes.classes[:, 0], tested.y)
    acceptable = ~answers.is_empty[np.nonzero(answers.chosen)[0]]
    record = TrackRecord(answers.chances(lineages)[acceptable], held[acceptable])
    accuracy = float(right[:, 0].mean())
    low, high = wilson(accuracy, split.n_different, 0.95)
    has_label = tested.y.getnnz(axis=1) > 0 if labels.sets else np.ones(len(folds), bool)
    suspects = _suspects(answers, right, _was_learned(labels, folds), has_label, model.classes)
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


def _suspects(
    answers: Answers, right: np.ndarray, learned: np.ndarray, has_label: np.ndarray, classes: np.ndarray
) -> list[Suspect]:
    """The rows whose best class is not their label, by how many times likelier it is."""
    assert answers.probabilities is not None
    best, ranked = answers.probabilities[:, 0], answers.routes.classes
    least = np.where(ranked >= 0, answers.probabilities, 1).min(axis=1)  # bounds a label that was not ranked
    own = np.where(right.any(axis=1), (answers.probabilities * right).max(axis=1), least / 2)
    rows = np.flatnonzero(~right[:, 0] & learned & (answers.chosen[:, 0] | has_label))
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
