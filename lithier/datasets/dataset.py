"""The data set class that experiments use, and the functions that load one from a user's files."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np
import pandas as pd
from scipy import sparse

from lithier.datasets.data_files import Files
from lithier.datasets.folds import FoldColumn
from lithier.errors import LithierError, warn
from lithier.formats.corpora import join_corpora, read_corpora
from lithier.formats.corpus import LabelledTexts
from lithier.formats.feature_table import read_features
from lithier.formats.ids import GroupColumn
from lithier.formats.labels import check_shared_labels, count_classes
from lithier.formats.source import Source
from lithier.formats.svmlight import read_svmlight
from lithier.formats.table import UNNAMED, Layout
from lithier.statistics.splits import rows_by_class
from lithier.text.embeddings import EncodedTexts
from lithier.text.inputs import Inputs


def _no_rows() -> np.ndarray:
    return np.arange(0)


@dataclass(frozen=True)
class Dataset:
    """Rows, the classes that they belong to, and where they came from."""

    X: Inputs | sparse.csr_matrix | pd.DataFrame  # raw texts, counts or features, or typed columns
    members: dict[str, np.ndarray]  # each class's rows; a row can be in several
    checksums: dict[str, str]  # by file name
    description: str
    n_train: int | None = None  # with a fixed split, the number of training rows, which come first
    pool: tuple[str, ...] = ()  # the classes to draw from, if not all
    titles: dict[str, str] = field(default_factory=dict)  # longer names of classes
    relevant: tuple[str, ...] = ()  # the true features, where they are known
    multilabel: bool = False  # whether a row's classes are all to be predicted
    layout: Layout = UNNAMED  # the names of the columns of raw texts
    ids: tuple[int, ...] = ()  # the id columns of a table
    group: GroupColumn | None = None
    folds: np.ndarray | None = None  # where a column gives the split, each row's number in a `FoldColumn`
    aside: np.ndarray = field(default_factory=_no_rows)  # rows of `X` that belong to no sample
    # What `tune` scores on: these rows and any of a validation file, with all but the validation rows aside.
    validation: "Dataset | None" = None
    # Once fetched, a number for each row:
    copies: np.ndarray = field(default_factory=_no_rows)  # shared by copies
    groups: np.ndarray = field(default_factory=_no_rows)  # shared by rows that a drawn split keeps together
    originals: np.ndarray = field(default_factory=_no_rows)  # the first of its copies, or of its named group
    word_counts: dict[int, list[sparse.csr_matrix]] = field(default_factory=dict)  # by `ngrams`
    encoded: dict[str, EncodedTexts] = field(default_factory=dict)  # embeddings, by encoder name

    @property
    def table(self) -> pd.DataFrame:
        """The typed columns of a table of features."""
        assert isinstance(self.X, pd.DataFrame)
        return self.X

    @property
    def n_rows(self) -> int:
        """The number of rows, training and test together."""
        if isinstance(self.X, Inputs):
            return len(self.X)
        return self.X.shape[0]

    @property
    def group_name(self) -> str | None:
        """The column that names the groups, if there is one."""
        return self.group.column if self.group else None

    @property
    def rows(self) -> np.ndarray:
        """The rows that a sample can have."""
        return np.delete(np.arange(self.n_rows), self.aside)

    def given_test(self, fold: int) -> np.ndarray | None:
        """Return a mask of a fold's test rows, or None if the data does not come with its split."""
        if self.folds is not None:
            return self.folds == fold
        if self.n_train:
            return np.arange(self.n_rows) >= self.n_train
        return None

    def only(self, is_kept: np.ndarray) -> "Dataset":
        """Return the data set with the other rows aside. Every row keeps its number."""
        members = {name: rows[is_kept[rows]] for name, rows in self.members.items() if is_kept[rows].any()}
        return replace(self, members=members, aside=np.flatnonzero(~is_kept))

    def count_copies(self, rows: np.ndarray, among: np.ndarray) -> int:
        """Count the rows that have a copy, or a row of their named group, among those others."""
        has_copy = np.isin(self.copies[rows], self.copies[among])
        shares_group = np.isin(self.originals[rows], self.originals[among])
        return int((has_copy | shares_group).sum())


def rows_by_label(label_sets: Sequence[Sequence[str]]) -> dict[str, np.ndarray]:
    """Return the rows of each class, for multilabel data."""
    rows = np.repeat(np.arange(len(label_sets)), [len(labels) for labels in label_sets])
    positions_by_class = rows_by_class([label for labels in label_sets for label in labels])
    return {name: rows[positions] for name, positions in positions_by_class.items()}


def _members(labels: Sequence[str], label_sets: Sequence[Sequence[str]] | None) -> dict[str, np.ndarray]:
    """Return the rows of each class: by the sets of labels, if the file has any."""
    if label_sets:
        return rows_by_label(label_sets)
    return rows_by_class(labels)


def load_texts(
    files: Files, named: Layout, group: str | None = None, folds: FoldColumn | None = None
) -> Dataset:
    """Load a corpus, with its raw texts."""
    checksums = files.checksums()
    parts = read_corpora(files.sources, named, group)
    parts = [_labelled_by_people(part, source) for part, source in zip(parts, files.sources, strict=True)]
    corpus = join_corpora(parts)
    training = parts[: len(files.training)]
    n_train = sum(len(part.labels) for part in training)
    for part, source in zip(parts[len(training) :], files.held_out, strict=True):
        check_shared_labels(part.all_labels, join_corpora(training).all_labels, source.name)
    if not corpus.label_sets:
        count_classes(corpus.labels[:n_train], str(files.training[0].path), str(corpus.layout.label))
    group_column = None
    if group:
        group_column = GroupColumn.of(group, corpus.groups)
    fold_numbers = None
    if folds:
        fold_numbers = folds.of_rows([[row - 1 for row in part.rows] for part in training])
    return Dataset(
        X=Inputs.of_columns(corpus.columns, len(corpus.layout.text)),
        members=_members(corpus.labels, corpus.label_sets),
        checksums=checksums,
        description=files.description,
        n_train=n_train if files.test else None,
        multilabel=bool(corpus.label_sets),
        layout=corpus.layout,
        group=group_column,
        folds=fold_numbers,
    )


def _labelled_by_people(part: LabelledTexts, source: Source) -> LabelledTexts:
    """Leave out the labels that a model assigned, since a study would score against them."""
    if source.part == "test" or not any(part.is_assigned):  # a test file's truth is a column that was named
        return part
    if all(part.is_assigned):
        raise LithierError(
            f"{source.name} holds only labels that a model assigned, and a study needs true ones."
        )
    warn(f"{source.name}: {sum(part.is_assigned):,} label(s) are a model's own, and are left out.")
    return part.take([row for row, is_assigned in enumerate(part.is_assigned) if not is_assigned])


def load_table(
    files: Files,
    target: str | None,
    categorical: Collection[str] | Literal["all"],
    group: str | None = None,
    numeric: Collection[str] = (),
    folds: FoldColumn | None = None,
) -> Dataset:
    """Load a table of typed columns."""
    checksums = files.checksums()
    table = read_features(files.training[0], target, categorical, files.held_out, group, numeric)
    fold_numbers = None
    if folds:
        fold_numbers = folds.of_rows([table.kept])
    return Dataset(
        X=table.frame,
        members=rows_by_class(table.labels),
        checksums=checksums,
        description=files.description,
        n_train=table.n_train if files.test else None,
        group=table.group,
        folds=fold_numbers,
    )


def load_matrix(files: Files, is_categorical: bool) -> Dataset:
    """Load an svmlight file. With `is_categorical`, its labels are taken as classes without a check."""
    checksums = files.checksums()
    table = read_svmlight(files.sources)
    if not is_categorical:
        table.check_classes(files.training[0].name)
    if files.held_out and not table.label_sets:
        check_shared_labels(
            table.labels[table.n_train :], table.labels[: table.n_train], files.held_out[0].name
        )
    return Dataset(
        X=table.matrix,
        members=_members(table.labels, table.label_sets),
        checksums=checksums,
        description=files.description,
        n_train=table.n_train if files.test else None,
        multilabel=bool(table.label_sets),
    )
