"""Draw classes and documents from a data set."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from lithier.datasets.dataset import Dataset
from lithier.errors import LithierError, some
from lithier.statistics.splits import members_of
from lithier.text.inputs import Inputs


class Sample(NamedTuple):
    """Rows of a data set, with a class name each or, where rows have several, a row of indicators each."""

    rows: np.ndarray
    labels: np.ndarray | sparse.csr_matrix

    def part(self, chosen: np.ndarray) -> "Sample":
        """The rows where `chosen` is true."""
        return Sample(self.rows[chosen], self.labels[chosen])

    def strata(self) -> np.ndarray:
        """What a split keeps in proportion: the classes, or nothing where rows have several."""
        return np.zeros(len(self.rows), int) if sparse.issparse(self.labels) else self.labels


def class_pool(dataset: Dataset, pool: Sequence[str] | None, n_classes: int | None) -> list[str]:
    """The classes to draw from: the config's, or the data set's own pool, or all."""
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
    n_rows = dataset.n_rows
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


def draw_with_all_labels(dataset: Dataset, classes: Sequence[str]) -> Sample:
    """Every row that has any of the classes, with an indicator for each of them.

    A corpus may also have texts to which no label applies. They stay, as a model can be wrong on them.
    """
    rows = np.concatenate([dataset.members[name] for name in classes])
    codes = np.repeat(np.arange(len(classes)), [len(dataset.members[name]) for name in classes])
    indicators = sparse.csr_matrix(
        (np.ones(len(rows), np.int8), (rows, codes)), (dataset.n_rows, len(classes))
    )
    if isinstance(dataset.X, Inputs):
        labelled = np.concatenate(list(dataset.members.values()))
        rows = np.append(rows, np.setdiff1d(np.arange(dataset.n_rows), labelled))
    return Sample(np.unique(rows), indicators[np.unique(rows)])


def first_rows(labels: np.ndarray, size: int, random: np.random.Generator) -> np.ndarray:
    """True for `size` rows, in which the classes keep their shares. A larger size only adds rows."""
    turns = np.zeros(len(labels))
    for rows in members_of(labels).values():
        turns[random.permutation(rows)] = (np.arange(len(rows)) + random.random() / len(rows)) / len(rows)
    return np.argsort(np.argsort(turns, kind="stable")) < size
