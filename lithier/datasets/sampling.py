"""Draw classes and documents, and split them into training and test parts."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from lithier.datasets.dataset import Dataset, members_of
from lithier.errors import LithierError, some


class Sample(NamedTuple):
    rows: np.ndarray
    labels: np.ndarray

    def part(self, chosen: np.ndarray) -> "Sample":
        return Sample(self.rows[chosen], self.labels[chosen])


def class_pool(dataset: Dataset, pool: Sequence[str] | None, n_classes: int | None) -> list[str]:
    names = list(dict.fromkeys(pool or dataset.pool or sorted(dataset.members)))
    if absent := [name for name in names if name not in dataset.members]:
        raise LithierError(f"No document has the class {some(absent)}. The data has {some(dataset.members)}.")
    if (n_classes or 2) > len(names):
        raise LithierError(
            f"{n_classes or 2} classes are needed, and there are only {len(names)} to draw from."
        )
    return names


def draw(
    dataset: Dataset,
    pool: Sequence[str],
    n_classes: int | None,
    per_class: int | None,
    single_topic: bool,
    random: np.random.Generator,
) -> Sample:
    """Take the first classes of the shuffled pool, and then documents: rarest class first, none twice."""
    classes = [pool[i] for i in random.permutation(len(pool))[:n_classes]]
    n_rows = dataset.X.shape[0]
    free = np.ones(n_rows, bool)
    if single_topic:
        free = np.bincount(np.concatenate([dataset.members[name] for name in pool]), minlength=n_rows) == 1
    labels = np.full(n_rows, None, object)
    for name in sorted(classes, key=lambda name: (len(dataset.members[name]), name)):
        rows = random.permutation(dataset.members[name][free[dataset.members[name]]])
        fixed_test = rows >= (dataset.n_train or n_rows)
        rows = np.concatenate([rows[~fixed_test][:per_class], rows[fixed_test]])
        labels[rows], free[rows] = name, False
    rows = np.flatnonzero(labels.astype(bool))
    return Sample(rows, labels[rows])


def holdout(labels: np.ndarray, train_share: float, random: np.random.Generator) -> np.ndarray:
    """True for the test rows. Each class keeps a training row, and gives a test row if it has two."""
    is_test = np.zeros(len(labels), bool)
    for rows in members_of(labels).values():
        n_train = max(1, min(round(train_share * len(rows)), len(rows) - 1))
        is_test[random.permutation(rows)[n_train:]] = True
    return is_test


def fold_numbers(labels: np.ndarray, n_folds: int, random: np.random.Generator) -> np.ndarray:
    """Each row's stratified fold; -1, and so never tested, for the only row of a class."""
    groups = [random.permutation(rows) for rows in members_of(labels).values() if len(rows) > 1]
    folds = np.full(len(labels), -1)
    if groups:
        order = np.concatenate(groups)
        folds[order] = np.arange(len(order)) % n_folds
    return folds
