"""The vectorize stage of a table: select columns on the training part, and turn them into numbers."""

from functools import partial
from time import perf_counter
from typing import Any

import numpy as np
import pandas as pd
from sklearn.feature_selection import mutual_info_classif

from lithier.config.cell import Cell
from lithier.datasets.dataset import Dataset
from lithier.datasets.published import printed_features
from lithier.errors import warn
from lithier.experiment.estimators import columns_passed_on, prepared
from lithier.experiment.memo import Memo
from lithier.experiment.outcome import Measures
from lithier.experiment.partition import NOISE, Split
from lithier.experiment.table_numbers import coded, encoded, raw
from lithier.experiment.vectors import Vectors, kept_measures
from lithier.selection.columns import ColumnSelector


def table_vectors(dataset: Dataset, split: Split, cell: Cell, memo: Memo) -> Vectors:
    """The cell's matrices, and which columns they are from."""
    frame = memo.get("table", None, lambda: _with_noise(dataset.table, cell))
    train, test, labels = frame.iloc[split.train.rows], frame.iloc[split.test.rows], split.train.labels
    # In a file that is sorted by class, an id would tell the class.
    usable = np.setdiff1d(np.arange(frame.shape[1]), dataset.ids).astype(int)
    selector, start, outline = _selector(cell, split, frame.dtypes.iloc[usable]), perf_counter(), None
    if isinstance(selector, str):
        kept = np.array(printed_features(cell.dataset.name, selector))
    elif isinstance(selector, ColumnSelector):
        kept, outline = selector.fit(train, labels).ranking_[: selector.n_features_], selector.outline()
        if getattr(selector, "separated_", False):
            warn(f"{cell.dataset.label}: classes separate perfectly, so logistic p-values are doubtful.")
    elif selector is None:
        kept = usable
    elif hasattr(selector, "get_support"):
        kept = usable[selector.fit(coded(train.iloc[:, usable]), labels).get_support()]
    else:
        return _transformed(selector, train, test, labels, dataset, usable)
    seconds = None if selector is None else perf_counter() - start
    measures = _measures(kept, isinstance(selector, ColumnSelector), frame.shape[1], dataset)
    train, test = train.iloc[:, np.sort(kept)], test.iloc[:, np.sort(kept)]
    numbers = (raw(train), raw(test)) if cell.dataset.keys.protocol else encoded(train, test)
    return Vectors(numbers[0], numbers[1], measures, seconds, outline)


def _with_noise(frame: pd.DataFrame, cell: Cell) -> pd.DataFrame:
    """A shuffled copy has a real column's values and tells nothing of the class."""
    random = np.random.default_rng([cell.seed, cell.repeat, 0, NOISE])
    copies = {
        f"shuffled copy {number}": frame.iloc[random.permutation(len(frame)), column].array
        for number, column in enumerate(
            random.integers(frame.shape[1], size=cell.dataset.keys.noise_columns or 0), 1
        )
    }
    return pd.concat([frame, pd.DataFrame(copies, frame.index)], axis=1) if copies else frame


def _selector(cell: Cell, split: Split, types: pd.Series) -> Any:
    selector = prepared(cell.selection, "selection", split.seed)
    if mutual_info_classif == getattr(selector, "score_func", None):  # it takes these as arguments alone
        discrete = (types == "category").to_numpy()
        selector.score_func = partial(
            mutual_info_classif, discrete_features=discrete, random_state=split.seed
        )
    return selector


def _transformed(
    transformer: Any,
    train: pd.DataFrame,
    test: pd.DataFrame,
    labels: np.ndarray,
    dataset: Dataset,
    usable: np.ndarray,
) -> Vectors:
    """Through a transformer that does not say what it keeps. A category is kept if any indicator of it is."""
    numbers, start = encoded(train.iloc[:, usable], test.iloc[:, usable]), perf_counter()
    transformed = transformer.fit_transform(numbers.train, labels)
    seconds = perf_counter() - start
    passed = columns_passed_on(transformer, numbers.train, transformed)
    if passed is None:
        measures = Measures(attributes=train.shape[1], n_features=transformed.shape[1])
    else:
        measures = _measures(usable[np.unique(numbers.sources[passed])], False, train.shape[1], dataset)
    return Vectors(transformed, transformer.transform(numbers.test), measures, seconds)


def _measures(kept: np.ndarray, ranked: bool, n_columns: int, dataset: Dataset) -> Measures:
    measures, n_real = Measures(attributes=n_columns) | kept_measures(kept, ranked), dataset.table.shape[1]
    if dataset.relevant:
        found, relevant = (
            set(kept.tolist()),
            set(dataset.table.columns.get_indexer(dataset.relevant).tolist()),
        )
        measures["recovered"] = len(found & relevant) / len(relevant)
        measures["spurious"] = len(found - relevant)
        measures["exact"] = int(found == relevant)
    if n_columns > n_real:
        measures["noise_kept"] = int(np.count_nonzero(kept >= n_real))
    return measures
