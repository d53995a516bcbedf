"""Predict each training text with a model that has not seen it, and calibrate the final model on that."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from lithier.errors import LithierError
from lithier.hierarchy.labels import Labels
from lithier.hierarchy.search import Routes
from lithier.model.calibration import N_RANKED, Calibration
from lithier.model.model import Answers, Model
from lithier.model.thresholds import OutOfFoldAnswers
from lithier.statistics.metrics import thresholds_by_tenths, wilson
from lithier.statistics.splits import copies_of_texts, make_folds
from lithier.text.inputs import Inputs

Fit = Callable[[np.ndarray, Labels], Model]  # takes the positions of its rows, in ascending order


class Suspect(NamedTuple):
    """A training text that may be mislabelled, with the probabilities of the suggested and given labels."""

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
    """The results of a cross-validation. For multi-label data, `accuracy` is that of the best label."""

    accuracy: float
    low: float  # of the 95% interval
    high: float
    coverage: list[Coverage]
    suspects: list[Suspect]  # the likeliest mistake first

    def renumbered(self, rows: np.ndarray) -> "Validation":
        """Return the results with each suspect's row in a larger table, of which these `rows` were used."""
        suspects = [suspect._replace(row=int(rows[suspect.row])) for suspect in self.suspects]
        return replace(self, suspects=suspects)


class Folds(NamedTuple):
    """The folds of a cross-validation."""

    fold_of_row: np.ndarray  # -1 for a row that trains in every fold
    tested: np.ndarray  # the rows that people labelled. A model's own labels say nothing about its accuracy
    n_different: int  # the distinct texts among those


def folds_of_texts(
    inputs: Inputs, labels: Labels, tested: np.ndarray, n_folds: int, random: np.random.RandomState
) -> Folds:
    """Deal the `tested` rows into folds. Copies of a text share a fold, even those that are not tested."""
    groups = copies_of_texts(inputs.normalized_texts())
    n_different = len(np.unique(groups[tested]))
    if n_different < n_folds:
        whose = " that people labelled" if len(tested) < len(inputs) else ""
        raise LithierError(
            f"{n_folds} folds need as many different texts{whose}, and there are {n_different}."
        )
    strata = np.zeros(len(tested)) if labels.sets else labels.y[tested]
    test_masks = make_folds(strata, n_folds, random, groups[tested], test_all=True)
    fold_of_group = np.full(groups.max() + 1, -1)
    fold_of_group[groups[tested]] = np.argmax(test_masks, axis=0)
    return Folds(fold_of_group[groups], tested, n_different)


def cross_validate(
    model: Model, fit: Fit, inputs: Inputs, labels: Labels, folds: Folds, n_jobs: int | None
) -> tuple[Model, Validation]:
    """Return the model with its calibration and out-of-fold answers, and the validation results."""
    routes, was_learned = _predict_out_of_fold(fit, inputs, labels, folds, n_jobs)
    labels = labels._replace(y=labels.y[folds.tested])
    right = labels.among(routes.classes)
    calibration = Calibration.fit(routes.margins, right, exclusive=not labels.sets)
    model = replace(model, calibration=calibration)

    answers = Answers(model, inputs.take(folds.tested), routes, has_word=np.ones(len(right), bool))
    if labels.sets:
        right_by_step = right[answers.chosen][:, None]
        has_label = labels.y.getnnz(axis=1) > 0
    else:
        has_label = True
        right_by_step = model.ancestors.contains(routes.classes[:, 0], labels.y)
        right_by_step[:, 0] = right[:, 0]  # a class that is a parent too is not right for its children
    out_of_fold = answers.as_known(OutOfFoldAnswers, right_by_step)

    accuracy = float(right[:, 0].mean())
    low, high = wilson(accuracy, folds.n_different, 0.95)
    can_be_checked = was_learned & (answers.chosen[:, 0] | has_label)
    suspects = _find_suspects(answers, right, can_be_checked)
    validation = Validation(
        accuracy=accuracy,
        low=float(low),
        high=float(high),
        coverage=_coverage_table(out_of_fold),
        suspects=suspects,
    )
    model = replace(model, known_answers=out_of_fold.subsampled())
    return model, validation.renumbered(folds.tested)


def _predict_out_of_fold(
    fit: Fit, inputs: Inputs, labels: Labels, folds: Folds, n_jobs: int | None
) -> tuple[Routes, np.ndarray]:
    """Return each tested row's ranking, and whether the model that ranked it was trained on its class."""
    n_rows = len(folds.tested)
    n_ranks = N_RANKED
    if labels.sets:
        n_ranks = max(n_ranks, labels.sets.most)
    shape = (n_rows, min(n_ranks, len(labels.classes)))
    # Leaves and evaluation counts stay unfilled: they are not comparable between the folds' hierarchies.
    routes = Routes(
        classes=np.full(shape, -1),
        scores=np.zeros(shape),
        leaves=np.full(shape, -1),
        evaluations=np.zeros(n_rows, int),
        margins=np.full(shape, -np.inf),
    )
    was_learned = np.ones(n_rows, bool)
    fold_of_tested = folds.fold_of_row[folds.tested]
    for fold in np.unique(fold_of_tested):
        held_out = np.flatnonzero(folds.fold_of_row == fold)
        train_rows = np.setdiff1d(np.arange(len(inputs)), held_out)
        test = np.flatnonzero(fold_of_tested == fold)
        test_rows = folds.tested[test]
        fold_labels = _fold_labels(labels, train_rows)
        if not labels.sets:
            was_learned[test] = np.isin(labels.y[test_rows], fold_labels.classes)
        # The fold's model is not named, so that it is freed before the next is trained.
        found = fit(train_rows, fold_labels).predict(inputs.take(test_rows), N_RANKED, n_jobs).routes
        ranks = slice(found.classes.shape[1])
        routes.classes[test, ranks] = np.where(found.classes >= 0, fold_labels.classes[found.classes], -1)
        routes.scores[test, ranks] = found.scores
        routes.margins[test, ranks] = found.margins
    return routes, was_learned


def _fold_labels(labels: Labels, rows: np.ndarray) -> Labels:
    """Return the labels of a fold's training rows. Their classes are the whole model's class codes."""
    if labels.sets:
        classes = np.arange(len(labels.classes))
        y = labels.y[rows]
    else:
        classes, y = np.unique(labels.y[rows], return_inverse=True)
    if len(classes) < 2:
        raise LithierError("To cross-validate, at least two classes need two different texts each.")
    return Labels(classes, y, labels.sets)


def _find_suspects(answers: Answers, right: np.ndarray, can_be_checked: np.ndarray) -> list[Suspect]:
    """List the rows whose best class is not their label, by how many times likelier that class is."""
    probabilities = answers.probabilities
    ranked = answers.routes.classes
    best = probabilities[:, 0]
    smallest = np.where(ranked >= 0, probabilities, 1).min(axis=1)  # bounds a label that was not ranked
    label_probability = np.where(right.any(axis=1), (probabilities * right).max(axis=1), smallest / 2)
    rows = np.flatnonzero(~right[:, 0] & can_be_checked)
    rows = rows[np.argsort(label_probability[rows] / best[rows], kind="stable")]
    suggested = answers.model.classes[ranked[rows, 0]]
    columns = (rows.tolist(), suggested.tolist(), best[rows].tolist(), label_probability[rows].tolist())
    return [Suspect(*values) for values in zip(*columns, strict=True)]


def _coverage_table(out_of_fold: OutOfFoldAnswers) -> list[Coverage]:
    probabilities = out_of_fold.probabilities[:, 0]
    right = out_of_fold.right[:, 0]
    if not len(right):  # every predicted set was empty
        return []
    table = []
    for threshold in np.unique(thresholds_by_tenths(probabilities)):
        kept = probabilities >= threshold
        coverage = float(kept.mean())
        precision = float(right[kept].mean())
        table.append(Coverage(float(threshold), coverage, precision))
    return table
