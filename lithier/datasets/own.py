"""A data set from files that the reader can open: any for training, and perhaps one for testing."""

import hashlib
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Literal

from lithier.datasets.dataset import Dataset, MissingData, members_of, members_of_sets
from lithier.files import checksum
from lithier.formats.feature_table import read_features
from lithier.formats.labelled import count_classes, joined, read_each
from lithier.formats.labels import check_shared_labels
from lithier.formats.layout import Layout
from lithier.formats.plain import files_in
from lithier.formats.reader import Source
from lithier.formats.svmlight import read_svmlight
from lithier.text.inputs import Inputs, as_texts


def load_texts(training: Sequence[Source], test: Source | None, named: Layout) -> Dataset:
    """A corpus, with its raw texts."""
    sources = [*training, test] if test else training
    checksums, parts = _checksums(sources), read_each(sources, named)
    corpus = joined(parts)
    n_train = sum(len(part.labels) for part in parts[: len(training)])
    if test:
        check_shared_labels(parts[-1].all_labels, joined(parts[:-1]).all_labels, test.name)
    if not corpus.label_sets:
        count_classes(corpus.labels[:n_train], str(training[0].path), str(corpus.layout.label))
    return Dataset(
        Inputs([as_texts(column) for column in corpus.columns], len(corpus.layout.text)),
        members_of_sets(corpus.label_sets) if corpus.label_sets else members_of(corpus.labels),
        checksums,
        _description(training, test),
        n_train if test else None,
        multilabel=bool(corpus.label_sets),
        layout=corpus.layout,
    )


def load_table(
    training: Source, test: Source | None, target: str | None, categorical: Collection[str] | Literal["all"]
) -> Dataset:
    """A table of typed columns."""
    checksums = _checksums([training, test] if test else [training])
    table = read_features(training, target, categorical, test)
    n_train = table.n_train if test else None
    return Dataset(table.frame, members_of(table.labels), checksums, _description([training], test), n_train)


def load_matrix(training: Source, test: Source | None, is_categorical: bool) -> Dataset:
    """The ready-made features of an svmlight file, whose labels may be said to be categories."""
    sources = [training, test] if test else [training]
    checksums, table = _checksums(sources), read_svmlight(sources)
    if not is_categorical:
        table.check_classes(training.name)
    if test and not table.label_sets:
        check_shared_labels(table.labels[table.n_train :], table.labels[: table.n_train], test.name)
    return Dataset(
        table.matrix,
        members_of_sets(table.label_sets) if table.label_sets else members_of(table.labels),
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
        checksums[name] = _of_folder(path) if path.is_dir() else checksum([path])
    return checksums


def _of_folder(folder: Path) -> str:
    """The files' places count too, as they are the labels."""
    listing = [(path.relative_to(folder).as_posix(), checksum([path])) for path in files_in(folder)]
    return hashlib.sha256(ascii(listing).encode()).hexdigest()


def _description(training: Sequence[Source], test: Source | None) -> str:
    names = " and ".join(source.path.name for source in training)
    return f"{names}, tested on {test.path.name}" if test else names
