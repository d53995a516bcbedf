"""The fetch stage: load each data set that a plan needs, once."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from lithier.config.axes import Choice
from lithier.datasets.catalogue import load_named
from lithier.datasets.dataset import Dataset
from lithier.datasets.own import load_table, load_texts
from lithier.datasets.sampling import class_pool
from lithier.errors import LithierError, some, warn
from lithier.formats.reader import Source

_READING_KEYS = (
    "path",
    "test",
    "text",
    "label",
    "ngrams",
    "target",
    "relevant",
    "categorical",
    "encoding",
    "sheet",
)


def source_of(choice: Choice) -> str:
    """Equal for choices that differ only in how they draw from the same data."""
    return json.dumps([choice.name, *(choice.parameters.get(key) for key in _READING_KEYS)])


def load(choice: Choice) -> Dataset:
    keys = choice.parameters
    categorical: Any = "all" if keys["categorical"] == ["all"] else keys["categorical"]
    if choice.name != "file":
        return load_named(choice.name, categorical)
    sources = [
        Source(Path(keys[part]), keys["encoding"], keys["sheet"]) for part in ("path", "test") if keys[part]
    ]
    if keys["is_text"]:
        return load_texts(sources, keys["text"], keys["label"], keys["ngrams"])
    dataset = load_table(sources, keys["target"] or keys["label"], categorical or ())
    if unknown := [name for name in keys["relevant"] or () if name not in dataset.X]:
        raise LithierError(
            f"{keys['path']} has no column {some(unknown)}. It has {some(dataset.X, most=30)}."
        )
    return replace(dataset, relevant=tuple(keys["relevant"] or ()))


def check_classes(choice: Choice, dataset: Dataset) -> None:
    """Refuse a draw that cannot be made, and name the classes that are too small for the split."""
    pool = class_pool(dataset, choice.parameters["pool"], choice.parameters["classes"])
    sizes = {name: len(dataset.members[name]) for name in pool}
    if dataset.n_train:
        if unseen := [name for name in pool if np.min(dataset.members[name]) >= dataset.n_train]:
            warn(f"{choice.label}: the test labels {some(unseen)} are not in training, and count as errors.")
        return
    if single := [name for name, size in sizes.items() if size == 1]:
        warn(f"{choice.label}: the classes {some(single)} have one example each, kept for training.")
    n_folds = choice.parameters["folds"] or 1
    if sum(size for size in sizes.values() if size > 1) < n_folds:
        raise LithierError(
            f"{choice.label} has too few rows to fill {n_folds} test part(s). Add rows to each class."
        )
    if small := [name for name, size in sizes.items() if 1 < size < n_folds]:
        warn(f"{choice.label}: the classes {some(small)} have fewer examples than the {n_folds} folds.")
