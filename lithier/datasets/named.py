"""Load a data set of the catalogue."""

from dataclasses import replace
from typing import Literal

from lithier.datasets.catalogue import CATALOGUE, location
from lithier.datasets.data_files import DataKind, Files
from lithier.datasets.dataset import Dataset, load_table, load_texts
from lithier.datasets.rcv1 import load_rcv1
from lithier.datasets.rcv1_files import N_DOCUMENTS, find_files
from lithier.formats.source import Source
from lithier.formats.table import Layout

_OFFICIAL_TRAINING_STORIES = 23_149  # the first of RCV1's files, in the split of Lewis et al.


def load_named(
    name: str, categorical: list[str] | Literal["all"] | None = None, with_test: bool = True
) -> Dataset:
    """Load a named data set. If it has a fixed split, `with_test=False` loads only the training part."""
    entry = CATALOGUE[name]
    path = location(name)
    if name == "rcv1":
        return load_rcv1(path)
    test = Source(entry.folder / entry.test) if entry.test and with_test else None
    files = Files([Source(path)], test)
    if entry.kind is DataKind.TEXTS:
        dataset = load_texts(files, Layout(("text",), label="label"))
    else:
        if categorical is None:
            categorical = "all" if entry.categorical else []
        dataset = load_table(files, entry.target, categorical)
    return replace(dataset, description=entry.description, relevant=entry.relevant)


def with_all_labels(name: str, dataset: Dataset, keeps_its_split: bool) -> Dataset:
    """Return the data set as a multilabel task. The complete RCV1 then gets its official split."""
    dataset = replace(dataset, multilabel=True, pool=())
    files = find_files(location(name)) if name == "rcv1" else None
    if keeps_its_split and files and files.official and dataset.n_rows == N_DOCUMENTS:
        return replace(dataset, n_train=_OFFICIAL_TRAINING_STORIES)
    return dataset
