"""The fetch stage: load each data set that a plan needs, once."""

import json
from dataclasses import replace
from typing import Literal

import numpy as np
import pandas as pd

from lithier.config import own_files
from lithier.config.choice import DataChoice
from lithier.config.data_keys import NamedData, OwnData
from lithier.datasets.catalogue import CATALOGUE, load_named, with_all_labels
from lithier.datasets.dataset import DataKind, Dataset
from lithier.datasets.own import load_matrix, load_table, load_texts
from lithier.datasets.sampling import class_pool
from lithier.errors import LithierError, some, warn
from lithier.selection.columns import typed_columns
from lithier.statistics.splits import copies_of_rows, copies_of_texts, copies_of_vectors
from lithier.text.features import bag_of_words
from lithier.text.inputs import Inputs

_ONLY_FOR_DRAWING = NamedData.model_fields.keys() - {"categorical", "multilabel"}
_MOST_COLUMNS_OF_A_TABLE = 200  # a narrower svmlight file may have equal rows by nature, as a table may


def source_key(choice: DataChoice) -> str:
    """Equal for choices that differ only in how they draw from the same data."""
    reading = {key: value for key, value in choice.parameters.items() if key not in _ONLY_FOR_DRAWING}
    return json.dumps([choice.name, reading, choice.keys.draws_its_split])


def load(choice: DataChoice) -> Dataset:
    """The data set behind a choice."""
    keys = choice.keys
    if isinstance(keys, OwnData):
        dataset = _load_own(keys, choice.kind)
    else:
        dataset = load_named(choice.name, _categorical(keys), with_test=not keys.draws_its_split)
    dataset = _with_copies_found(dataset, paper_of(choice) is not None)
    if keys.multilabel:
        return with_all_labels(choice.name, dataset, keeps_its_split=not keys.draws_its_split)
    return replace(dataset, multilabel=False) if keys.multilabel is False else dataset


def paper_of(choice: DataChoice) -> str | None:
    """The paper whose data set this is, if any."""
    return CATALOGUE[choice.name].paper if choice.name in CATALOGUE else None


def with_word_counts(dataset: Dataset, choice: DataChoice) -> Dataset:
    """The corpus with its bags of words, counted once for all splits.

    Every term is counted. A split uses only those of its training part, so no test row chooses a feature.
    """
    if not isinstance(dataset.X, Inputs) or dataset.word_counts:
        return dataset
    longest = choice.keys.ngrams if isinstance(choice.keys, OwnData) else 1
    learned = replace(bag_of_words(), words=(1, longest)).learn(dataset.X, n_jobs=-1)
    return replace(dataset, word_counts=tuple(counts for _, counts in learned))


def check_draw(choice: DataChoice, dataset: Dataset) -> None:
    """Refuse a draw that cannot be made, and name any ids, and the classes too small for the split."""
    keys = choice.keys
    pool = class_pool(dataset, keys.pool, keys.classes)
    if dataset.multilabel and (keys.per_class or keys.single_topic):
        raise LithierError(f"{choice.label}: `per_class` and `single_topic` are for one label a row.")
    if dataset.ids:
        warn(f"{choice.label}: {some(dataset.table.columns[list(dataset.ids)])} is set aside as an id.")
    if dataset.n_train:
        if unseen := [name for name in pool if np.min(dataset.members[name]) >= dataset.n_train]:
            warn(f"{choice.label}: the test labels {some(unseen)} are not in training, and count as errors.")
    elif not dataset.multilabel:
        groups = dataset.groups
        sizes = {name: len(np.unique(groups[dataset.members[name]])) for name in pool}
        _check_sizes(choice.label, sizes, keys.folds or 1)


def _with_copies_found(dataset: Dataset, is_a_papers: bool) -> Dataset:
    ids: tuple[int, ...] = ()
    if isinstance(dataset.X, Inputs):
        groups = copies_of_texts(dataset.X.wordings())
    elif isinstance(dataset.X, pd.DataFrame):
        ids = tuple(place for place, column in enumerate(typed_columns(dataset.X)) if column.is_id())
        groups = copies_of_rows(dataset.X.drop(columns=dataset.X.columns[list(ids)]))
    elif dataset.X.shape[1] <= _MOST_COLUMNS_OF_A_TABLE:
        groups = copies_of_rows(pd.DataFrame(dataset.X.toarray()))
    else:
        groups = copies_of_vectors(dataset.X)
    _, firsts, places = np.unique(groups, return_index=True, return_inverse=True)
    return replace(dataset, ids=ids, originals=firsts[places], is_split_as_published=is_a_papers)


def _check_sizes(label: str, sizes: dict[str, int], n_folds: int) -> None:
    if single := [name for name, size in sizes.items() if size == 1]:
        warn(f"{label}: the classes {some(single)} have one example each, copies aside, kept for training.")
    if sum(size for size in sizes.values() if size > 1) < n_folds:
        raise LithierError(
            f"{label} has too few rows to fill {n_folds} test part(s), as copies of a row stay together. "
            "Add different rows to each class."
        )
    if small := [name for name, size in sizes.items() if 1 < size < n_folds]:
        warn(f"{label}: the classes {some(small)} have fewer different examples than the {n_folds} folds.")


def _load_own(keys: OwnData, kind: DataKind) -> Dataset:
    training, test = own_files.training_sources(keys), own_files.testing_source(keys)
    if kind is DataKind.TEXTS:
        return load_texts(training, test, own_files.named_columns(keys))
    if len(training) > 1:
        raise LithierError(f"{training[0].path} is {kind.value}, and only corpora can be joined.")
    if kind is DataKind.MATRIX:
        return load_matrix(training[0], test, is_categorical=bool(keys.categorical))
    target = keys.target or next(iter(own_files.named_columns(keys).label_columns), None)
    dataset = load_table(training[0], test, target, _categorical(keys) or ())
    if unknown := [name for name in keys.relevant or () if name not in dataset.table]:
        raise LithierError(
            f"{keys.path} has no column {some(unknown)}. It has {some(dataset.table, most=30)}."
        )
    return replace(dataset, relevant=tuple(keys.relevant or ()))


def _categorical(keys: NamedData) -> list[str] | Literal["all"] | None:
    return "all" if keys.categorical == ["all"] else keys.categorical
