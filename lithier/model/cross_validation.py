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

    def among(self, rows: np.ndarray) -> "Validation":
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
    if (n_different := len(np.unique(groups[tested]))) < n_folds:
        whose = " that people labelled" if len(tested) < len(inputs) else ""
        raise LithierError(
            f"{n_folds} folds need as many different texts{whose}, and there are {n_different}."
        )
    strata = np.zeros(len(tested)) if labels.sets else labels.y[tested]
    fold_of_group = np.full(groups.max() + 1, -1)
    fold_of_group[groups[tested]] = np.argmax(
        make_folds(strata, n_folds, random, groups[tested], True), axis=0
    )
    return Folds(fold_of_group[groups], tested, n_different)


def cross_validate(
    model: Model, fit: Fit, inputs: Inputs, labels: Labels, folds: Folds, n_jobs: int | None
) -> tuple[Model, Validation]:
    """Return the model with its calibration and out-of-fold answers, and the validation results."""
    routes, was_learned = _predict_out_of_fold(fit, inputs, labels, folds, n_jobs)
    labels = labels._replace(y=labels.y[folds.tested])
    right = labels.among(routes.classes)
    model = replace(model, calibration=Calibration.fit(routes.margins, right, not labels.sets))

    answers = Answers(model, inputs.take(folds.tested), routes, has_word=np.ones(len(right), bool))
    if labels.sets:
        right_by_step, has_label = right[answers.chosen][:, None], labels.y.getnnz(axis=1) > 0
    else:
        right_by_step, has_label = model.ancestors.contains(routes.classes[:, 0], labels.y), True
        right_by_step[:, 0] = right[:, 0]  # a class that is a parent too is not right for its children
    out_of_fold = answers.as_known(OutOfFoldAnswers, right_by_step)

    accuracy = float(right[:, 0].mean())
    low, high = wilson(accuracy, folds.n_different, 0.95)
    suspects = _find_suspects(answers, right, was_learned & (answers.chosen[:, 0] | has_label))
    suspects = [suspect._replace(row=int(folds.tested[suspect.row])) for suspect in suspects]
    validation = Validation(accuracy, float(low), float(high), _coverage_table(out_of_fold), suspects)
    return replace(model, known_answers=out_of_fold.subsampled()), validation


def _predict_out_of_fold(
    fit: Fit, inputs: Inputs, labels: Labels, folds: Folds, n_jobs: int | None
) -> tuple[Routes, np.ndarray]:
    """Return each tested row's ranking, and whether the model that ranked it was trained on its class."""
    n_rows, all_classes = len(folds.tested), np.arange(len(labels.classes))
    shape = n_rows, min(max(N_RANKED, labels.sets.most if labels.sets else 1), len(all_classes))
    classes, scores, margins = np.full(shape, -1), np.zeros(shape), np.full(shape, -np.inf)
    was_learned = np.ones(n_rows, bool)
    for fold in np.unique(folds.fold_of_row[folds.tested]):
        train = np.setdiff1d(np.arange(len(inputs)), np.flatnonzero(folds.fold_of_row == fold))
        test = np.flatnonzero(folds.fold_of_row[folds.tested] == fold)
        # A fold's model has the whole model's class codes as its labels.
        if labels.sets:
            codes = Labels(all_classes, labels.y[train], labels.sets)
        else:
            codes = Labels(*np.unique(labels.y[train], return_inverse=True))
            was_learned[test] = np.isin(labels.y[folds.tested[test]], codes.classes)
        if len(codes.classes) < 2:
            raise LithierError("To cross-validate, at least two classes need two different texts each.")
        found = fit(train, codes).predict(inputs.take(folds.tested[test]), N_RANKED, n_jobs).routes
        ranks = slice(found.classes.shape[1])
        classes[test, ranks] = np.where(found.classes >= 0, codes.classes[found.classes], -1)
        scores[test, ranks], margins[test, ranks] = found.scores, found.margins
    # Leaves and evaluation counts are not comparable between the folds' hierarchies.
    return Routes(classes, scores, np.full(shape, -1), np.zeros(n_rows, int), margins), was_learned


def _find_suspects(answers: Answers, right: np.ndarray, can_be_checked: np.ndarray) -> list[Suspect]:
    """List the rows whose best class is not their label, by how many times likelier that class is."""
    probabilities, ranked = answers.probabilities, answers.routes.classes
    best = probabilities[:, 0]
    smallest = np.where(ranked >= 0, probabilities, 1).min(axis=1)  # bounds a label that was not ranked
    label_probability = np.where(right.any(axis=1), (probabilities * right).max(axis=1), smallest / 2)
    rows = np.flatnonzero(~right[:, 0] & can_be_checked)
    rows = rows[np.argsort(label_probability[rows] / best[rows], kind="stable")]
    columns = rows, answers.model.classes[ranked[rows, 0]], best[rows], label_probability[rows]
    return [Suspect(*values) for values in zip(*(column.tolist() for column in columns), strict=True)]


def _coverage_table(out_of_fold: OutOfFoldAnswers) -> list[Coverage]:
    probabilities, right = out_of_fold.probabilities[:, 0], out_of_fold.right[:, 0]
    if not len(right):  # every predicted set was empty
        return []
    thresholds = np.unique(thresholds_by_tenths(probabilities))
    return [
        Coverage(
            float(threshold), float(np.mean(kept := probabilities >= threshold)), float(right[kept].mean())
        )
        for threshold in thresholds
    ]
