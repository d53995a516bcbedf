"""What a config's keys say of a user's own files: where they are, how to read them, and what they hold."""

from pathlib import Path

from lithier.config.data_keys import OwnData
from lithier.datasets.dataset import DataKind
from lithier.formats.labelled import is_corpus
from lithier.formats.layout import Layout
from lithier.formats.reader import Source, format_of, is_split_folder


def training_sources(keys: OwnData) -> list[Source]:
    """The files under `path`."""
    return [_source(keys, path) for path in _several(keys.path)]


def testing_source(keys: OwnData) -> Source | None:
    """The file under `test`, or the test half of a folder that comes split."""
    if keys.test:
        return _source(keys, keys.test)._replace(part="test")
    first = training_sources(keys)[0]
    return first._replace(part="test") if is_split_folder(first.path) and not keys.draws_its_split else None


def named_columns(keys: OwnData) -> Layout:
    """The columns of a corpus that the config names."""
    label = tuple(keys.label) if isinstance(keys.label, list) else keys.label
    return Layout(_several(keys.text), _several(keys.category), label, keys.label_separator)


def kind_of(keys: OwnData) -> DataKind:
    """Whether the file is a corpus or a table: by the keys where they tell, or else by its first rows."""
    source = training_sources(keys)[0]
    if keys.text or keys.category or isinstance(keys.label, list):
        return DataKind.TEXTS
    # In an svmlight file, `categorical: [label]` says only that the labels are classes.
    is_sparse = keys.categorical == ["label"] and source.path.exists() and format_of(source) == "svmlight"
    if keys.target or (keys.categorical and not is_sparse):
        return DataKind.TABLE
    if not source.path.exists():  # the fetch stage reports that, or leaves the set out
        return DataKind.TEXTS
    if format_of(source) == "svmlight":
        return DataKind.MATRIX
    return DataKind.TEXTS if is_corpus(source) else DataKind.TABLE


def _source(keys: OwnData, path: str) -> Source:
    return Source(Path(path), keys.encoding, keys.sheet, keys.format, header=keys.header)


def _several(names: str | list[str] | None) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(names or ())
