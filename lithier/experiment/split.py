"""Draw a cell's classes and rows, and split them for training and testing. Compared cells share the split."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy import sparse

from lithier.config.cells import Cell
from lithier.datasets.dataset import Dataset
from lithier.errors import LithierError, quoted_list, warn
from lithier.statistics.groups import count_testable, group_folds, group_holdout
from lithier.statistics.splits import holdout, make_folds, rows_by_class
from lithier.text.inputs import Inputs

# Each use of random numbers has a separate stream, so that adding one does not change the others.
_ESTIMATOR_STREAM = 1
NOISE_STREAM = 2
_TRAIN_SIZE_STREAM = 3
_VALIDATION_STREAM = 4

GIVEN_SPLITS = ("fixed", "given_folds")  # the kinds that are the same in each repeat
_SIZE_TOLERANCE = 1.5  # a test part that is so many times too large or too small gets a warning


class Sample(NamedTuple):
    """Rows of a data set, with one class name per row or, for multilabel data, an indicator matrix."""

    rows: np.ndarray
    labels: np.ndarray | sparse.csr_matrix

    def part(self, chosen: np.ndarray) -> "Sample":
        """Return the rows where `chosen` is true."""
        return Sample(self.rows[chosen], self.labels[chosen])

    def strata(self) -> np.ndarray:
        """Return the labels to stratify by: the classes, or a constant for multilabel data."""
        if sparse.issparse(self.labels):
            return np.zeros(len(self.rows), int)
        return self.labels


@dataclass(frozen=True)
class Split:
    """The training and the test rows. Under the protocol of Yacob et al., all rows are in both."""

    kind: str  # holdout, folds, given_folds, fixed, or the protocol's name
    train: Sample
    test: Sample
    classes: list[str]  # for multilabel data, the names of the indicator columns
    seed: int  # for the estimators
    group: str | None = None  # the column that names the groups, if they are more than copies
    validation: Sample | None = None  # rows of the data set's `validation`, on which `tune` scores

    def inner_splits(self, n_folds: int, groups: np.ndarray) -> Iterator["Split"]:
        """Yield the splits that `tune` scores: of the validation rows, or else folds of the training part.

        `groups` covers the whole data set.
        """
        if self.validation is not None:
            if not len(self.validation.rows):
                raise LithierError("`tune` has no validation row of the classes that were drawn.")
            yield replace(self, test=self.validation)
            return
        random = np.random.default_rng(self.seed)
        strata = self.train.strata()
        groups = groups[self.train.rows]
        if self.group:
            check_groups(strata, groups, 2, "For `tune`, a training part", self.group)
            folds = group_folds(strata, n_folds, random, groups)
        else:
            folds = make_folds(strata, n_folds, random, groups)
        for is_test in folds:
            if is_test.any():
                yield replace(self, train=self.train.part(~is_test), test=self.train.part(is_test))


def split_key(cell: Cell) -> str:
    """Return a key that is equal for cells that have the same split."""
    data = cell.dataset
    return repr([data.name, data.keys, data.keys.specifies_split, cell.seed, cell.repeat, cell.fold])


def make_split(dataset: Dataset, cell: Cell) -> Split:
    """Return the cell's split, which is determined by the config's seed, the repeat and the fold."""
    keys = cell.dataset.keys
    random = np.random.default_rng([cell.seed, cell.repeat])
    classes = class_pool(dataset, keys.pool, keys.classes)
    given_test = dataset.given_test(cell.fold)
    if dataset.multilabel:
        classes = sorted(classes[i] for i in random.permutation(len(classes))[: keys.classes])
        sample = draw_with_all_labels(dataset, classes)
    else:
        sample = draw(dataset, classes, keys.classes, keys.per_class, keys.single_topic, random, given_test)
    seed = int(_random_stream(cell, _ESTIMATOR_STREAM).integers(2**31))
    validation = None
    if dataset.validation:
        validation = _draw_validation(dataset.validation, classes, sample, cell)
    if keys.protocol:
        return Split(
            kind=keys.protocol, train=sample, test=sample, classes=classes, seed=seed, validation=validation
        )

    if given_test is None:
        kind = "folds" if keys.folds else "holdout"
        is_test = _draw_test_rows(dataset, sample, cell, random)
    else:
        kind = "given_folds" if cell.dataset.n_folds > 1 else "fixed"
        is_test = given_test[sample.rows]
    if not is_test.any():
        raise LithierError("No row is left for testing. Draw more rows of each class.")
    train = sample.part(~is_test)
    if keys.train_size:
        is_kept = subsample_mask(train.strata(), keys.train_size, _random_stream(cell, _TRAIN_SIZE_STREAM))
        train = train.part(is_kept)
    return Split(
        kind=kind,
        train=train,
        test=sample.part(is_test),
        classes=classes,
        seed=seed,
        group=dataset.group_name,
        validation=validation,
    )


def _draw_test_rows(dataset: Dataset, sample: Sample, cell: Cell, random: np.random.Generator) -> np.ndarray:
    """Return a mask of the sample's rows that the cell's fold or holdout tests."""
    keys = cell.dataset.keys
    strata = sample.strata()
    groups = dataset.groups[sample.rows]
    if dataset.group_name:
        return _test_groups(cell, strata, groups, dataset.group_name, random)
    if keys.folds:
        return make_folds(strata, keys.folds, random, groups)[cell.fold]
    return holdout(strata, keys.train_share, random, groups)


def _draw_validation(validation: Dataset, classes: Sequence[str], sample: Sample, cell: Cell) -> Sample:
    """Return all the validation rows of the sample's classes."""
    if validation.multilabel:
        return draw_with_all_labels(validation, classes)
    pool = [name for name in classes if name in validation.members]
    if not pool:
        return Sample(np.arange(0), np.empty(0, object))
    random = _random_stream(cell, _VALIDATION_STREAM)
    single_topic = cell.dataset.keys.single_topic
    of_pool = draw(validation, pool, n_classes=None, per_class=None, single_topic=single_topic, random=random)
    drawn = set(sample.labels)
    return of_pool.part(np.array([label in drawn for label in of_pool.labels], bool))


def _test_groups(
    cell: Cell, strata: np.ndarray, groups: np.ndarray, column: str, random: np.random.Generator
) -> np.ndarray:
    """Return a mask of the test rows where the data names its groups. Warn if they fit the share badly."""
    keys = cell.dataset.keys
    label = cell.dataset.label
    check_groups(strata, groups, keys.folds or 2, f"The sample of {label}", column)
    if keys.folds:
        share = 1 / keys.folds
        is_test = group_folds(strata, keys.folds, random, groups)[cell.fold]
    else:
        share = 1 - keys.train_share
        is_test = group_holdout(strata, keys.train_share, random, groups)
    if not share / _SIZE_TOLERANCE <= is_test.mean() <= share * _SIZE_TOLERANCE:
        warn(
            f"{label}: the groups of {column!r} are so few or uneven that a test part is far from "
            f"{share:.0%} of the rows. runs.csv has the sizes."
        )
    return is_test


def check_groups(strata: np.ndarray, groups: np.ndarray, n_parts: int, what: str, column: str) -> None:
    """Raise an error unless each part of a split can get a group. `what` names the rows in the message."""
    n_groups = count_testable(strata, groups)
    if n_groups >= n_parts:
        return
    advice = "Name a column with more values as `group`"
    if n_parts > 2:
        advice += ", or give fewer `folds`"
    raise LithierError(
        f"{what} has {n_groups} group(s) of {column!r} to test, and the split needs {n_parts}. "
        "Groups with copies of one row count as one, and a group that shares no class with another only "
        f"trains. {advice}."
    )


def _random_stream(cell: Cell, use: int) -> np.random.Generator:
    return np.random.default_rng([cell.seed, cell.repeat, cell.fold, use])


def class_pool(dataset: Dataset, pool: Sequence[str] | None, n_classes: int | None) -> list[str]:
    """Return the classes to draw from: the config's pool, or the data set's, or else all classes."""
    names = list(dict.fromkeys(pool or dataset.pool or sorted(dataset.members)))
    if absent := [name for name in names if name not in dataset.members]:
        raise LithierError(
            f"No document has the class {quoted_list(absent)}. The data has {quoted_list(dataset.members)}."
        )
    n_needed = n_classes or 2
    if n_needed > len(names):
        raise LithierError(f"{n_needed} classes are needed, and there are only {len(names)} to draw from.")
    return names


def draw(
    dataset: Dataset,
    pool: Sequence[str],
    n_classes: int | None,
    per_class: int | None,
    single_topic: bool,
    random: np.random.Generator,
    given_test: np.ndarray | None = None,
) -> Sample:
    """Draw classes from the pool, and then their documents, rarest class first and without replacement.

    The rows in the mask `given_test` are all taken, and do not count towards `per_class`.
    """
    classes = [pool[i] for i in random.permutation(len(pool))[:n_classes]]
    n_rows = dataset.n_rows
    if given_test is None:
        given_test = np.zeros(n_rows, bool)
    is_available = np.ones(n_rows, bool)
    if single_topic:
        memberships = np.concatenate([dataset.members[name] for name in pool])
        is_available = np.bincount(memberships, minlength=n_rows) == 1
    labels = np.full(n_rows, None, object)
    for name in sorted(classes, key=lambda name: (len(dataset.members[name]), name)):
        members = dataset.members[name]
        rows = random.permutation(members[is_available[members]])
        fixed_test = given_test[rows]
        rows = np.concatenate([rows[~fixed_test][:per_class], rows[fixed_test]])
        labels[rows] = name
        is_available[rows] = False
    rows = np.flatnonzero(labels.astype(bool))
    return Sample(rows, labels[rows])


def draw_with_all_labels(dataset: Dataset, classes: Sequence[str]) -> Sample:
    """Return every row that has any of the classes, with one indicator column per class.

    Texts that have no label at all are kept too, since a model can be wrong about them.
    """
    members = [dataset.members.get(name, np.arange(0)) for name in classes]  # a validation part may lack some
    rows = np.concatenate(members)
    codes = np.repeat(np.arange(len(classes)), [len(of_class) for of_class in members])
    indicators = sparse.csr_matrix(
        (np.ones(len(rows), np.int8), (rows, codes)), (dataset.n_rows, len(classes))
    )
    if isinstance(dataset.X, Inputs):
        labelled = np.concatenate([np.arange(0), *dataset.members.values()])
        rows = np.append(rows, np.setdiff1d(dataset.rows, labelled))
    rows = np.unique(rows)
    return Sample(rows, indicators[rows])


def subsample_mask(labels: np.ndarray, size: int, random: np.random.Generator) -> np.ndarray:
    """Return a mask for a stratified sample of `size` rows. A larger size only adds rows."""
    priorities = np.zeros(len(labels))
    for rows in rows_by_class(labels).values():
        # Each class's rows are spread evenly from 0 to 1, with a jitter that breaks ties between classes.
        jitter = random.random() / len(rows)
        priorities[random.permutation(rows)] = (np.arange(len(rows)) + jitter) / len(rows)
    ranks = np.argsort(np.argsort(priorities, kind="stable"))
    return ranks < size
