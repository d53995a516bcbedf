"""The fetch stage: download what a plan lacks, and load each of its data sets once."""

import json
import warnings
from collections.abc import Collection, Iterable
from dataclasses import replace
from typing import Literal

import numpy as np
import pandas as pd

from lithier.compiled.sparse import as_matrix
from lithier.config.cells import Cell, DataChoice
from lithier.config.data_keys import (
    FileData,
    NamedData,
    held_out_source,
    named_columns,
    needs_of,
    training_sources,
)
from lithier.config.grid import BAG_OF_WORDS
from lithier.datasets.dataset import (
    DataKind,
    Dataset,
    MissingData,
    load_matrix,
    load_table,
    load_texts,
)
from lithier.datasets.download import Downloader
from lithier.datasets.named import load_named, with_all_labels
from lithier.datasets.needs import explain, obtain
from lithier.datasets.openml import OpenmlSet
from lithier.errors import LithierError, quoted_list, warn
from lithier.experiment.results import DatasetInfo, Results
from lithier.experiment.split import check_groups, class_pool
from lithier.formats.ids import GroupColumn
from lithier.selection.columns import typed_columns
from lithier.statistics.groups import join_groups
from lithier.statistics.splits import copies_of_rows, copies_of_texts, copies_of_vectors
from lithier.text.feature_sets import bag_of_words
from lithier.text.inputs import Inputs

_SAMPLING_KEYS = NamedData.model_fields.keys() - {"categorical", "multilabel"}
_MAX_TABLE_COLUMNS = 200  # in a narrower svmlight file, as in a table, rows may be equal by chance


def fetch(results: Results) -> dict[str, Dataset]:
    """Return the data sets by `source_key`, and record their descriptions and warnings in `results`."""
    datasets: dict[str, Dataset] = {}
    choices = {id(cell.dataset): cell.dataset for cell in results.plan.cells}
    unfetched, why_unfetched = _download_lacking(choices.values())
    left_out = [choice.label for choice in unfetched]
    with warnings.catch_warnings(record=True, action="default") as caught:
        for choice in choices.values():
            if choice in unfetched:
                continue
            source = source_key(choice)
            try:
                datasets[source] = dataset = datasets.get(source) or load_dataset(choice)
            except MissingData:
                if not choice.keys.optional:
                    raise
                left_out.append(choice.label)
                continue
            _check_sampling(choice, dataset)
            results.data[choice.label] = DatasetInfo(
                dataset.description,
                dataset.checksums,
                dataset.is_split_as_published,
                " ".join(
                    map(str, sorted(dataset.table.columns.get_loc(name) + 1 for name in dataset.relevant))
                ),
                dataset.multilabel,
                dataset.originals,
                dataset.group.column if dataset.group else None,
            )
    results.left_out = list(dict.fromkeys(left_out))
    names = ", ".join(results.left_out)
    if not datasets:
        raise MissingData(f"None of the data sets is there: {names}.\n{why_unfetched}".strip())
    if left_out:  # not among the report's warnings, as it names this machine's folders
        verb = "is" if len(results.left_out) == 1 else "are"
        warn(f"{names} {verb} absent, and left out.\n{why_unfetched}".strip())
    results.warnings += [str(warning.message) for warning in caught or ()]
    return datasets


def _download_lacking(choices: Collection[DataChoice]) -> tuple[list[DataChoice], str]:
    """Return the optional choices that cannot be had, and why. Raise an error if any other cannot."""
    needs = [needs_of(choice.name, choice.keys) for choice in choices]
    failures = obtain((need for of_choice in needs for need in of_choice), Downloader())
    if not failures:
        return [], ""
    unfetched = [
        choice for choice, of_choice in zip(choices, needs, strict=True) if failures.keys() & of_choice
    ]
    if not all(choice.keys.optional for choice in unfetched):
        raise MissingData(explain(failures))
    return unfetched, explain(failures)


def source_key(choice: DataChoice) -> str:
    """Return a key that is equal for choices that differ only in how they sample the same data."""
    reading = {key: value for key, value in choice.parameters.items() if key not in _SAMPLING_KEYS}
    return json.dumps([choice.name, reading, choice.keys.specifies_split])


def load_dataset(choice: DataChoice) -> Dataset:
    """Load the data set for a choice."""
    keys = choice.keys
    if isinstance(keys, FileData) and isinstance(keys.remote, OpenmlSet):
        dataset = _load_openml(keys.remote, keys, choice.kind)
    elif isinstance(keys, FileData):
        dataset = _load_user_files(keys, choice.kind)
    else:
        dataset = load_named(choice.name, _categorical(keys), with_test=not keys.specifies_split)
    dataset = _mark_ids_and_copies(dataset, choice.is_from_paper)
    if keys.multilabel:
        return with_all_labels(choice.name, dataset, keeps_its_split=not keys.specifies_split)
    return replace(dataset, multilabel=False) if keys.multilabel is False else dataset


def _load_openml(remote: OpenmlSet, keys: FileData, kind: DataKind) -> Dataset:
    """Load it as a user's file, whose class is by default the one that OpenML names."""
    facts = remote.facts()
    description = f"{facts.name} (OpenML data set {remote.data_id})"
    if not keys.target and not keys.label:
        key = "label" if kind is DataKind.TEXTS else "target"
        if len(facts.targets) != 1:
            found = f"the targets {quoted_list(facts.targets)}" if facts.targets else "no default target"
            raise LithierError(f"{description} has {found}. Name the column of classes under `{key}`.")
        keys = keys.model_copy(update={key: facts.targets[0]})
    if test := held_out_source(keys):
        description += f", tested on {test.path.name}"
    dataset = _load_user_files(keys, kind)
    if isinstance(dataset.X, pd.DataFrame):
        other_targets = [name for name in facts.targets if name in dataset.X]
        if len(other_targets) < len(
            facts.targets
        ):  # the class is one of them, and the rest would give it away
            dataset = replace(dataset, X=dataset.X.drop(columns=other_targets))
    return replace(dataset, description=description)


def _load_user_files(keys: FileData, kind: DataKind) -> Dataset:
    training, test = training_sources(keys), held_out_source(keys)
    if kind is DataKind.UNKNOWN:
        if training[0].path.exists():
            warn(f"{training[0].path.name} arrived only after the study was planned. Run it again.")
        raise MissingData(f"{training[0].path} does not exist.")
    if kind is DataKind.TEXTS:
        return load_texts(training, test, named_columns(keys), keys.group)
    if kind is DataKind.MATRIX:
        return load_matrix(training[0], test, is_categorical=bool(keys.categorical))
    target = keys.target or next(iter(named_columns(keys).label_columns), None)
    dataset = load_table(training[0], test, target, _categorical(keys) or (), keys.group, keys.numeric or ())
    if unknown := [name for name in keys.relevant or () if name not in dataset.table]:
        raise LithierError(
            f"{training[0].name} has no column {quoted_list(unknown)}. "
            f"It has {quoted_list(dataset.table, most=30)}."
        )
    return replace(dataset, relevant=tuple(keys.relevant or ()))


def _categorical(keys: NamedData) -> list[str] | Literal["all"] | None:
    return "all" if keys.categorical == ["all"] else keys.categorical


def _mark_ids_and_copies(dataset: Dataset, is_from_paper: bool) -> Dataset:
    ids: tuple[int, ...] = ()
    if isinstance(dataset.X, Inputs):
        groups = copies_of_texts(dataset.X.normalized_texts())
    elif isinstance(dataset.X, pd.DataFrame):
        columns = typed_columns(dataset.X)
        ids = tuple(index for index, column in enumerate(columns) if column.is_unique_category())
        others = [column.values for index, column in enumerate(columns) if index not in ids]
        groups = copies_of_rows(others, dataset.n_rows)
    elif dataset.X.shape[1] <= _MAX_TABLE_COLUMNS:
        groups = copies_of_rows(list(dataset.X.toarray().T), dataset.n_rows)
    else:
        groups = copies_of_vectors(dataset.X)
    if dataset.group:
        groups = join_groups(groups, dataset.group.numbers)
    _, first_rows, inverse = np.unique(groups, return_index=True, return_inverse=True)
    return replace(dataset, ids=ids, originals=first_rows[inverse], is_split_as_published=is_from_paper)


def with_word_counts(dataset: Dataset, cells: Iterable[Cell]) -> Dataset:
    """Add the bags of words that these cells ask for, so that they are counted once for all splits.

    Every term is counted. A split uses only those of its training part, so no test row affects the features.
    """
    if not isinstance(dataset.X, Inputs):
        return dataset
    bags = (
        bag
        for cell in cells
        if cell.features.name == BAG_OF_WORDS
        for bag in cell.features.candidate_choices()
    )
    word_counts = {
        ngrams: [as_matrix(counts) for _, counts in bag_of_words(ngrams).count(dataset.X, n_jobs=-1)]
        for ngrams in {bag.parameters["ngrams"] for bag in bags}
    }
    return replace(dataset, word_counts=word_counts)


def _check_sampling(choice: DataChoice, dataset: Dataset) -> None:
    """Raise an error if the sample cannot be drawn. Warn of id columns and of classes too small to split."""
    keys = choice.keys
    pool = class_pool(dataset, keys.pool, keys.classes)
    if dataset.multilabel and (keys.per_class or keys.single_topic):  # the file's first rows did not show it
        raise LithierError(f"{choice.label}: `per_class` and `single_topic` are for one label per row.")
    if dataset.ids:
        warn(
            f"{choice.label}: {quoted_list(dataset.table.columns[list(dataset.ids)])} is set aside as an id."
        )
    if dataset.group:
        _check_named_groups(choice, dataset, dataset.group, pool)
    if dataset.n_train:
        if unseen := [name for name in pool if np.min(dataset.members[name]) >= dataset.n_train]:
            warn(
                f"{choice.label}: the test labels {quoted_list(unseen)} are not in training, "
                "and count as errors."
            )
    elif not dataset.multilabel and not dataset.group:
        groups = dataset.groups
        sizes = {name: len(np.unique(groups[dataset.members[name]])) for name in pool}
        _check_sizes(choice.label, sizes, keys.folds or 1)


def _check_named_groups(choice: DataChoice, dataset: Dataset, group: GroupColumn, pool: list[str]) -> None:
    """Raise an error if there are too few groups. Say what copies join, and what a given split separates."""
    label, (column, numbers), joined = choice.label, group, dataset.groups
    if choice.keys.protocol:
        raise LithierError(
            f"{label}: {column!r} is a repeated id, and that protocol's own folds would split its groups. "
            "Delete `protocol`, or write `group: ''` to use the column as a feature."
        )
    if (n_joined := len(np.unique(joined))) < (n_named := len(np.unique(numbers))):
        warn(
            f"{label}: copies of rows join the {n_named:,} groups of {column!r} into {n_joined:,}, of "
            f"which the largest has {np.bincount(joined).max():,} of the {dataset.n_rows:,} rows."
        )
    if dataset.n_train:
        is_shared = np.isin(numbers[dataset.n_train :], numbers[: dataset.n_train])
        if is_shared.any():
            warn(
                f"{label}: {is_shared.sum():,} of the {len(is_shared):,} test rows share a group of "
                f"{column!r} with training. A given split stays as it is, so this may inflate the scores."
            )
        return
    members = [np.arange(dataset.n_rows)] if dataset.multilabel else [dataset.members[name] for name in pool]
    strata = np.repeat(np.arange(len(members)), list(map(len, members)))
    check_groups(strata, joined[np.concatenate(members)], choice.keys.folds or 2, label, column)
    if lone := [name for name in pool if len(np.unique(joined[dataset.members[name]])) == 1]:
        warn(
            f"{label}: the classes {quoted_list(lone)} are in one group of {column!r} each, so no split both "
            "trains and tests them."
        )


def _check_sizes(label: str, sizes: dict[str, int], n_folds: int) -> None:
    if single := [name for name, size in sizes.items() if size == 1]:
        warn(
            f"{label}: the classes {quoted_list(single)} have one example each, "
            "copies aside, kept for training."
        )
    if sum(size for size in sizes.values() if size > 1) < n_folds:
        raise LithierError(
            f"{label} has too few rows to fill {n_folds} test part(s), as copies of a row stay together. "
            "Add different rows to each class."
        )
    if small := [name for name, size in sizes.items() if 1 < size < n_folds]:
        warn(
            f"{label}: the classes {quoted_list(small)} have fewer different examples "
            f"than the {n_folds} folds."
        )
