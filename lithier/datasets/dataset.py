"""The data set class that experiments use, and the functions that load one from a user's files."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from enum import Enum
from typing import Literal

import numpy as np
import pandas as pd
from scipy import sparse

from lithier.errors import LithierError, warn
from lithier.formats.corpora import join_corpora, read_corpora
from lithier.formats.corpus import LabelledTexts
from lithier.formats.feature_table import read_features
from lithier.formats.ids import GroupColumn
from lithier.formats.labels import check_shared_labels, count_classes
from lithier.formats.plain import checksum_of_input
from lithier.formats.source import Source
from lithier.formats.svmlight import read_svmlight
from lithier.formats.table import UNNAMED, Layout
from lithier.statistics.splits import rows_by_class
from lithier.text.embeddings import EncodedTexts
from lithier.text.inputs import Inputs


class MissingData(LithierError):
    """The data set's files are not on this machine."""


class DataKind(Enum):
    """The kind of rows in a data set. The value is its name in messages."""

    TEXTS = "a corpus"
    COUNTS = "a corpus of term counts"
    TABLE = "a table of features"
    MATRIX = "a matrix of ready-made features"
    UNKNOWN = "absent"  # no key states the kind, and the file is not there to show it; such cells never run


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
    # Once fetched, the first row of each row's copies; with `group`, of all rows that groups and copies link.
    originals: np.ndarray = field(default_factory=lambda: np.arange(0))
    is_split_as_published: bool = False  # whether a split may separate copies, as a paper's did
    word_counts: dict[int, list[sparse.csr_matrix]] = field(default_factory=dict)  # by `ngrams`
    encoded: dict[str, EncodedTexts] = field(default_factory=dict)  # embeddings, by encoder name

    @property
    def table(self) -> pd.DataFrame:
        """The typed columns of a table of features."""
        assert isinstance(self.X, pd.DataFrame)
        return self.X

    @property
    def groups(self) -> np.ndarray:
        """The group number of each row. Rows of one group stay on the same side of a split."""
        return np.arange(self.n_rows) if self.is_split_as_published else self.originals

    @property
    def n_rows(self) -> int:
        """The number of rows, training and test together."""
        return len(self.X) if isinstance(self.X, Inputs) else self.X.shape[0]


def rows_by_label(label_sets: Sequence[Sequence[str]]) -> dict[str, np.ndarray]:
    """Return the rows of each class, for multilabel data."""
    rows = np.repeat(np.arange(len(label_sets)), [len(labels) for labels in label_sets])
    positions_by_class = rows_by_class([label for labels in label_sets for label in labels])
    return {name: rows[positions] for name, positions in positions_by_class.items()}


def load_texts(
    training: Sequence[Source], test: Source | None, named: Layout, group: str | None = None
) -> Dataset:
    """Load a corpus, with its raw texts."""
    sources = [*training, test] if test else training
    checksums, parts = _checksums(sources), read_corpora(sources, named, group)
    parts = list(map(_labelled_by_people, parts, sources))
    corpus = join_corpora(parts)
    n_train = sum(len(part.labels) for part in parts[: len(training)])
    if test:
        check_shared_labels(parts[-1].all_labels, join_corpora(parts[:-1]).all_labels, test.name)
    if not corpus.label_sets:
        count_classes(corpus.labels[:n_train], str(training[0].path), str(corpus.layout.label))
    return Dataset(
        Inputs.of_columns(corpus.columns, len(corpus.layout.text)),
        rows_by_label(corpus.label_sets) if corpus.label_sets else rows_by_class(corpus.labels),
        checksums,
        _description(training, test),
        n_train if test else None,
        multilabel=bool(corpus.label_sets),
        layout=corpus.layout,
        group=GroupColumn.of(group, corpus.groups) if group else None,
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
    training: Source,
    test: Source | None,
    target: str | None,
    categorical: Collection[str] | Literal["all"],
    group: str | None = None,
    numeric: Collection[str] = (),
) -> Dataset:
    """Load a table of typed columns."""
    checksums = _checksums([training, test] if test else [training])
    table = read_features(training, target, categorical, test, group, numeric)
    n_train = table.n_train if test else None
    return Dataset(
        table.frame,
        rows_by_class(table.labels),
        checksums,
        _description([training], test),
        n_train,
        group=table.group,
    )


def load_matrix(training: Source, test: Source | None, is_categorical: bool) -> Dataset:
    """Load an svmlight file. With `is_categorical`, its labels are taken as classes without a check."""
    sources = [training, test] if test else [training]
    checksums, table = _checksums(sources), read_svmlight(sources)
    if not is_categorical:
        table.check_classes(training.name)
    if test and not table.label_sets:
        check_shared_labels(table.labels[table.n_train :], table.labels[: table.n_train], test.name)
    return Dataset(
        table.matrix,
        rows_by_label(table.label_sets) if table.label_sets else rows_by_class(table.labels),
        checksums,
        _description([training], test),
        table.n_train if test else None,
        multilabel=bool(table.label_sets),
    )


def _checksums(sources: Sequence[Source]) -> dict[str, str]:
    checksums: dict[str, str] = {}
    for source in sources:
        path, name = source.path, source.path.name
        if not path.exists():
            raise MissingData(f"{path} does not exist.")
        if name in checksums:
            name += " (test)" if source.part == "test" else f" ({len(checksums) + 1})"
        checksums[name] = checksum_of_input(path)
    return checksums


def _description(training: Sequence[Source], test: Source | None) -> str:
    names = " and ".join(source.path.name for source in training)
    return f"{names}, tested on {test.path.name}" if test else names
