"""Draw a cell's rows, and part them into training and test rows. Cells that are compared share the result."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from lithier.config.cell import Cell
from lithier.datasets import sampling
from lithier.datasets.dataset import Dataset
from lithier.datasets.sampling import Sample
from lithier.errors import LithierError
from lithier.statistics.splits import fold_numbers, holdout

# Each use of random numbers has a stream of its own, so that adding one changes no other.
_ESTIMATORS, NOISE, _TRAIN_SIZE = 1, 2, 3


@dataclass(frozen=True)
class Split:
    """The training and the test rows. Under the protocol of Yacob et al., all rows are in both."""

    kind: str  # holdout, folds, fixed, or the protocol's name
    train: Sample
    test: Sample
    classes: list[str]  # where rows have several labels, the names of the indicators
    seed: int  # for the estimators

    def inner_splits(self, n_folds: int, groups: np.ndarray) -> Iterator["Split"]:
        """A cross-validation of the training part alone. `groups` are those of the data set."""
        random = np.random.default_rng(self.seed)
        folds = fold_numbers(self.train.strata(), n_folds, random, groups[self.train.rows])
        for fold in np.unique(folds[folds >= 0]):
            yield replace(self, train=self.train.part(folds != fold), test=self.train.part(folds == fold))


def split_key(cell: Cell) -> str:
    """Equal for cells that have the same split."""
    data = cell.dataset
    return repr([data.name, data.keys, data.keys.draws_its_split, cell.seed, cell.repeat, cell.fold])


def make_split(dataset: Dataset, cell: Cell) -> Split:
    """The cell's split, which follows from the config's seed and the numbers of its repeat and fold."""
    keys, random = cell.dataset.keys, np.random.default_rng([cell.seed, cell.repeat])
    classes = sampling.class_pool(dataset, keys.pool, keys.classes)
    if dataset.multilabel:
        classes = sorted(classes[i] for i in random.permutation(len(classes))[: keys.classes])
        sample = sampling.draw_with_all_labels(dataset, classes)
    else:
        sample = sampling.draw(dataset, classes, keys.classes, keys.per_class, keys.single_topic, random)
    seed = int(_stream(cell, _ESTIMATORS).integers(2**31))
    if keys.protocol:
        return Split(keys.protocol, sample, sample, classes, seed)

    groups = dataset.groups[sample.rows]
    if dataset.n_train:
        kind, is_test = "fixed", sample.rows >= dataset.n_train
    elif keys.folds:
        kind, is_test = "folds", fold_numbers(sample.strata(), keys.folds, random, groups) == cell.fold
    else:
        kind, is_test = "holdout", holdout(sample.strata(), keys.train_share, random, groups)
    if not is_test.any():
        raise LithierError("No row is left for testing. Draw more rows of each class.")
    train = sample.part(~is_test)
    if keys.train_size:
        train = train.part(sampling.first_rows(train.strata(), keys.train_size, _stream(cell, _TRAIN_SIZE)))
    return Split(kind, train, sample.part(is_test), classes, seed)


def _stream(cell: Cell, use: int) -> np.random.Generator:
    return np.random.default_rng([cell.seed, cell.repeat, cell.fold, use])
