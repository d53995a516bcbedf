"""The fetch stage: download what a plan lacks, and load each of its data sets once."""

import json
import warnings
from collections.abc import Collection
from dataclasses import replace
from typing import Literal

import numpy as np
import pandas as pd

from lithier.compiled.sparse import as_matrix
from lithier.config.cells import BAG_OF_WORDS, Cell, DataChoice
from lithier.config.data_keys import (
    FileData,
    NamedData,
    files_of,
    given_folds,
    named_columns,
    needs_of,
)
from lithier.datasets.data_files import DataKind, Files, MissingData
from lithier.datasets.dataset import Dataset, load_matrix, load_table, load_texts
from lithier.datasets.download import Downloader
from lithier.datasets.folds import VALIDATES
from lithier.datasets.named import load_named, with_all_labels
from lithier.datasets.needs import explain, obtain
from lithier.datasets.openml import OpenmlSet
from lithier.errors import LithierError, quoted_list, warn
from lithier.experiment.results import DatasetInfo, Results
from lithier.experiment.split import check_groups, class_pool
from lithier.formats.ids import GroupColumn
from lithier.formats.spelling import spelling_changes
from lithier.selection.columns import typed_columns
from lithier.statistics.groups import join_groups
from lithier.statistics.splits import copies_of_rows, copies_of_texts, copies_of_vectors
from lithier.text.feature_sets import bag_of_words
from lithier.text.inputs import Inputs

_SAMPLING_KEYS = NamedData.model_fields.keys() - {"categorical", "multilabel", "copies"}
_MAX_TABLE_COLUMNS = 200  # in a narrower svmlight file, as in a table, rows may be equal by chance


def fetch(results: Results) -> dict[str, Dataset]:
    """Return the data sets by `source_key`, and record their descriptions and warnings in `results`."""
    datasets: dict[str, Dataset] = {}
    choices = {id(cell.dataset): cell.dataset for cell in results.plan.cells}
    unfetched, why_unfetched = _download_lacking(choices.values())
    left_out = [choice.label for choice in unfetched]
    tuned = {cell.dataset.label for cell in results.plan.cells if cell.is_tuned}
    with warnings.catch_warnings(record=True, action="default") as caught:
        for choice in choices.values():
            if choice in unfetched:
                continue
            source = source_key(choice)
            try:
                dataset = datasets.get(source) or load_dataset(choice)
            except MissingData:
                if not choice.keys.optional:
                    raise
                left_out.append(choice.label)
                continue
            datasets[source] = dataset
            _check_sampling(choice, dataset)
            if dataset.validation:
                _check_validation(choice.label, dataset, dataset.validation, choice.label in tuned)
            results.data[choice.label] = _describe(dataset)
    results.left_out = list(dict.fromkeys(left_out))
    names = ", ".join(results.left_out)
    if not datasets:
        raise MissingData(f"None of the data sets is there: {names}.\n{why_unfetched}".strip())
    if left_out:  # not among the report's warnings, as it names this machine's folders
        verb = "is" if len(results.left_out) == 1 else "are"
        warn(f"{names} {verb} absent, and left out.\n{why_unfetched}".strip())
    results.warnings += [str(warning.message) for warning in caught or ()]
    return datasets


def _describe(dataset: Dataset) -> DatasetInfo:
    relevant = sorted(dataset.table.columns.get_loc(name) + 1 for name in dataset.relevant)
    info = DatasetInfo(
        description=dataset.description,
        checksums=dataset.checksums,
        relevant=" ".join(str(number) for number in relevant),
        multilabel=dataset.multilabel,
        originals=dataset.originals,
        group=dataset.group_name,
    )
    if validation := dataset.validation:
        n_copies = validation.count_copies(validation.rows, validation.aside)
        return info._replace(n_validation=len(validation.rows), n_validation_copies=n_copies)
    return info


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
    validation = getattr(choice.keys, "validation", None)  # of which the parameters have only the name
    return json.dumps([choice.name, reading, choice.keys.specifies_split, str(validation)])


def load_dataset(choice: DataChoice) -> Dataset:
    """Load the data set for a choice."""
    keys = choice.keys
    if not isinstance(keys, FileData):
        named = load_named(choice.name, _categorical(keys), with_test=not keys.specifies_split)
        return _prepare(named, choice)
    files = files_of(keys)
    loaded = _load_files(files._replace(validation=None), keys, choice.kind)
    dataset = _prepare(loaded, choice)
    if dataset.folds is not None:
        _check_folds(dataset.folds, keys, choice)
        is_validation = dataset.folds == VALIDATES
        if is_validation.any():
            return replace(dataset.only(~is_validation), validation=dataset.only(is_validation))
    if files.validation:
        validation = _load_validation(dataset, keys, choice)
        return replace(dataset, validation=validation, checksums=validation.checksums)
    return dataset


def _prepare(dataset: Dataset, choice: DataChoice) -> Dataset:
    keys = choice.keys
    dataset = _mark_copies(_mark_ids(dataset), keys)
    if keys.multilabel:
        return with_all_labels(choice.name, dataset, keeps_its_split=not keys.specifies_split)
    if keys.multilabel is False:
        return replace(dataset, multilabel=False)
    return dataset


def _check_folds(numbers: np.ndarray, keys: FileData, choice: DataChoice) -> None:
    """Raise an error unless each fold that was planned has labelled rows to test, and others to train on."""
    column = given_folds(keys)
    if column is None or len(column.names) != choice.n_folds:
        raise LithierError(f"{choice.label}: the file changed after the study was planned. Run it again.")
    for fold, name in enumerate(column.names):
        if not (numbers == fold).any():
            raise LithierError(f"{choice.label}: no row with {name!r} in {keys.fold!r} has a label to test.")
        if np.isin(numbers, [fold, VALIDATES]).all():
            raise LithierError(f"{choice.label}: no row is left to train for {name!r} in {keys.fold!r}.")


def _load_validation(dataset: Dataset, keys: FileData, choice: DataChoice) -> Dataset:
    """Load the files again, with the validation file after them.

    The data set itself is read without that file, which so cannot sway its classes, types, ids or copies.
    """
    if isinstance(dataset.X, pd.DataFrame):
        keys = _with_types_stated(keys, dataset)
    with_file = _load_files(files_of(keys), keys, choice.kind)
    if with_file.multilabel and not dataset.multilabel and keys.multilabel is None:
        raise LithierError(
            f"{choice.label}: the validation rows have several labels, and the others have one. "
            "Give `multilabel: true` or `multilabel: false`."
        )
    with_file = replace(with_file, ids=dataset.ids, multilabel=dataset.multilabel, folds=None)
    is_validation = np.arange(with_file.n_rows) >= dataset.n_rows
    validation = _mark_copies(with_file, keys).only(is_validation)
    spellings = spelling_changes(validation.members, like=dataset.members)
    members = {spellings.get(name, name): rows for name, rows in validation.members.items()}
    return replace(validation, members=members)


def _with_types_stated(keys: FileData, dataset: Dataset) -> FileData:
    """Return keys that state what was inferred of a table's columns, so that more rows cannot change it."""
    is_category = dataset.table.dtypes == "category"
    stated: dict[str, object] = {
        "numeric": list(dataset.table.columns[~is_category]),
        "group": dataset.group_name or "",
    }
    if _categorical(keys) != "all":
        stated["categorical"] = [*(keys.categorical or ()), *dataset.table.columns[is_category]]
    return keys.model_copy(update=stated)


def _load_files(files: Files, keys: FileData, kind: DataKind) -> Dataset:
    if isinstance(keys.remote, OpenmlSet):
        return _load_openml(keys.remote, files, keys, kind)
    return _load_user_files(files, keys, kind)


def _load_openml(remote: OpenmlSet, files: Files, keys: FileData, kind: DataKind) -> Dataset:
    """Load it as a user's file, whose class is by default the one that OpenML names."""
    facts = remote.facts()
    description = f"{facts.name} (OpenML data set {remote.data_id})"
    if not keys.target and not keys.label:
        key = "label" if kind is DataKind.TEXTS else "target"
        if len(facts.targets) != 1:
            found = "no default target"
            if facts.targets:
                found = f"the targets {quoted_list(facts.targets)}"
            raise LithierError(f"{description} has {found}. Name the column of classes under `{key}`.")
        keys = keys.model_copy(update={key: facts.targets[0]})
    if files.test:
        description += f", tested on {files.test.path.name}"
    dataset = _load_user_files(files, keys, kind)
    if isinstance(dataset.X, pd.DataFrame):
        other_targets = [name for name in facts.targets if name in dataset.X]
        # If the class is one of the targets, the rest would give it away.
        if len(other_targets) < len(facts.targets):
            dataset = replace(dataset, X=dataset.X.drop(columns=other_targets))
    return replace(dataset, description=description)


def _load_user_files(files: Files, keys: FileData, kind: DataKind) -> Dataset:
    first = files.training[0]
    if kind is DataKind.UNKNOWN:
        if first.path.exists():
            warn(f"{first.path.name} arrived only after the study was planned. Run it again.")
        raise MissingData(f"{first.path} does not exist.")
    if kind is DataKind.TEXTS:
        return load_texts(files, named_columns(keys), keys.group, given_folds(keys))
    if kind is DataKind.MATRIX:
        return load_matrix(files, is_categorical=bool(keys.categorical))
    target = keys.target or next(iter(named_columns(keys).label_columns), None)
    categorical = _categorical(keys) or ()
    dataset = load_table(files, target, categorical, keys.group, keys.numeric or (), given_folds(keys))
    if unknown := [name for name in keys.relevant or () if name not in dataset.table]:
        raise LithierError(
            f"{first.name} has no column {quoted_list(unknown)}. "
            f"It has {quoted_list(dataset.table, most=30)}."
        )
    return replace(dataset, relevant=tuple(keys.relevant or ()))


def _categorical(keys: NamedData) -> list[str] | Literal["all"] | None:
    if keys.categorical == ["all"]:
        return "all"
    return keys.categorical


def _mark_ids(dataset: Dataset) -> Dataset:
    if not isinstance(dataset.X, pd.DataFrame):
        return dataset
    columns = typed_columns(dataset.X)
    ids = [index for index, column in enumerate(columns) if column.is_unique_category()]
    return replace(dataset, ids=tuple(ids))


def _mark_copies(dataset: Dataset, keys: NamedData) -> Dataset:
    """Find the copies, and the rows that a drawn split keeps together."""
    copies = _find_copies(dataset)
    keeps_copies = keys.copies == "together"
    if not dataset.group:
        linked = copies  # even if splits ignore them, copies are no independent evidence for a test
    elif keeps_copies:
        linked = join_groups(copies, dataset.group.numbers)
    else:
        linked = dataset.group.numbers
    _, first_rows, inverse = np.unique(linked, return_index=True, return_inverse=True)
    originals = first_rows[inverse]
    groups = originals if keeps_copies or dataset.group else np.arange(dataset.n_rows)
    return replace(dataset, copies=copies, groups=groups, originals=originals)


def _find_copies(dataset: Dataset) -> np.ndarray:
    if isinstance(dataset.X, Inputs):
        return copies_of_texts(dataset.X.normalized_texts())
    if isinstance(dataset.X, pd.DataFrame):
        columns = typed_columns(dataset.X)
        others = [column.values for index, column in enumerate(columns) if index not in dataset.ids]
        return copies_of_rows(others, dataset.n_rows)
    if dataset.X.shape[1] <= _MAX_TABLE_COLUMNS:
        return copies_of_rows(list(dataset.X.toarray().T), dataset.n_rows)
    return copies_of_vectors(dataset.X)


def with_word_counts(dataset: Dataset, cells: Collection[Cell]) -> Dataset:
    """Add the bags of words that these cells ask for, so that they are counted once for all splits.

    Every term is counted. A split uses only those of its training part, so no test row affects the features.
    """
    if not isinstance(dataset.X, Inputs):
        return dataset
    all_ngrams = set()
    for cell in cells:
        if cell.features.name == BAG_OF_WORDS:
            all_ngrams |= {bag.parameters["ngrams"] for bag in cell.features.candidate_choices()}
    word_counts = {}
    for ngrams in all_ngrams:
        word_counts[ngrams] = [
            as_matrix(counts) for _, counts in bag_of_words(ngrams).count(dataset.X, n_jobs=-1)
        ]
    validation = dataset.validation
    if validation and validation.X is dataset.X:
        validation = replace(validation, word_counts=word_counts)
    elif validation:
        validation = with_word_counts(validation, [cell for cell in cells if cell.is_tuned])
    return replace(dataset, word_counts=word_counts, validation=validation)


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
    if dataset.given_test(0) is not None:
        _check_given_split(choice, dataset, pool)
    elif not dataset.multilabel and not dataset.group:
        groups = dataset.groups
        sizes = {name: len(np.unique(groups[dataset.members[name]])) for name in pool}
        _check_sizes(choice.label, sizes, choice.n_folds)


def _check_given_split(choice: DataChoice, dataset: Dataset, pool: list[str]) -> None:
    """Warn of test labels that do not train, and of named groups that the split separates."""
    unseen: dict[str, None] = {}
    n_tested = 0
    n_shared = 0
    rows = dataset.rows
    for fold in range(choice.n_folds):
        is_test = dataset.given_test(fold)
        assert is_test is not None
        unseen |= dict.fromkeys(name for name in pool if is_test[dataset.members[name]].all())
        if dataset.group:
            numbers = dataset.group.numbers
            n_tested += is_test.sum()
            training_rows = rows[~is_test[rows]]
            n_shared += np.isin(numbers[is_test], numbers[training_rows]).sum()
    if dataset.group and n_shared:
        warn(
            f"{choice.label}: {n_shared:,} of the {n_tested:,} test rows share a group of "
            f"{dataset.group.column!r} with training. A given split stays as it is, so this may "
            "inflate the scores."
        )
    if unseen:
        warn(
            f"{choice.label}: the test labels {quoted_list(unseen)} are not in training, and count as errors."
        )


def _check_validation(label: str, dataset: Dataset, validation: Dataset, is_tuned: bool) -> None:
    if not is_tuned:
        warn(f"{label}: nothing is under `tune`, so the {len(validation.rows):,} validation rows are unused.")
    elif unknown := [name for name in validation.members if name not in dataset.members]:
        warn(f"{label}: the validation labels {quoted_list(unknown)} are not in training, and are left out.")


def _check_named_groups(choice: DataChoice, dataset: Dataset, group: GroupColumn, pool: list[str]) -> None:
    """Raise an error if there are too few groups. Say what copies join."""
    label = choice.label
    column = group.column
    joined = dataset.groups
    if choice.keys.protocol:
        raise LithierError(
            f"{label}: {column!r} is a repeated id, and that protocol's own folds would split its groups. "
            "Delete `protocol`, or write `group: ''` to use the column as a feature."
        )
    n_joined = len(np.unique(joined))
    n_named = len(np.unique(group.numbers))
    if n_joined < n_named:
        warn(
            f"{label}: copies of rows join the {n_named:,} groups of {column!r} into {n_joined:,}, of "
            f"which the largest has {np.bincount(joined).max():,} of the {dataset.n_rows:,} rows."
        )
    if dataset.given_test(0) is not None:
        return
    members = [dataset.members[name] for name in pool]
    if dataset.multilabel:  # it is not stratified
        members = [np.arange(dataset.n_rows)]
    strata = np.repeat(np.arange(len(members)), [len(rows) for rows in members])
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
