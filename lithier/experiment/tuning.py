"""Choose the parameters under `tune` by a cross-validation inside the training part."""

from itertools import product

import numpy as np

from lithier.config.axes import METHOD_AXES
from lithier.config.cell import Cell, Dimensions, as_dimension
from lithier.datasets.dataset import Dataset
from lithier.errors import LithierError
from lithier.experiment.partition import Split
from lithier.experiment.scoring import evaluate
from lithier.experiment.shared_stages import SharedStages


def is_tuned(cell: Cell) -> bool:
    """Whether any of the cell's methods has parameters under `tune`."""
    return any(getattr(cell, axis).candidates for axis in METHOD_AXES)


def tune(dataset: Dataset, split: Split, cell: Cell) -> tuple[Cell, Dimensions]:
    """The cell with its best combination of candidates, and their values. No test row is seen."""
    combinations = product(*(getattr(cell, axis).settled() for axis in METHOD_AXES))
    candidates = [cell._replace(**dict(zip(METHOD_AXES, each, strict=True))) for each in combinations]
    scores = []
    for inner in split.inner_splits(cell.tuning.folds, dataset.groups):
        shared = SharedStages(dataset, inner)
        scores.append([_score(shared, candidate) for candidate in candidates])
    if not scores:
        raise LithierError("`tune` needs a class with two or more different training rows.")
    best = candidates[int(np.mean(scores, axis=0).round(12).argmax())]
    return best, {
        f"{axis}.{key}": as_dimension(getattr(best, axis).parameters[key])
        for axis in METHOD_AXES
        for first in getattr(cell, axis).candidates[:1]
        for key in first
    }


def _score(shared: SharedStages, cell: Cell) -> float:
    classifier, train, labels, test = shared.problem(cell)
    classifier.fit(train, labels)
    return evaluate(classifier, test, shared.split).measures[cell.tuning.metric]
