"""The vectorize stage for a table: select columns on the training part, and encode them as numbers."""

from functools import partial
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.feature_selection import mutual_info_classif
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, OneHotEncoder

from lithier.config.cells import Cell
from lithier.datasets.catalogue import printed_features
from lithier.datasets.dataset import Dataset
from lithier.errors import warn
from lithier.experiment.results import CellMetrics, Vectors, kept_metrics
from lithier.experiment.split import NOISE_STREAM, Split
from lithier.selection.columns import ColumnSelector, RowIds

_MAX_INDICATORS = 200  # per column; its rarest categories share the last indicator


def table_vectors(dataset: Dataset, split: Split, cell: Cell) -> Vectors:
    """Select and encode a table's columns, and record which ones were kept."""
    frame = _add_noise_columns(dataset.table, cell)
    train = frame.iloc[split.train.rows]
    test = frame.iloc[split.test.rows]
    labels = split.train.labels
    # In a file that is sorted by class, an id would leak the class.
    usable = np.setdiff1d(np.arange(frame.shape[1]), dataset.ids).astype(int)
    selector = _build_column_selector(cell, split, frame.dtypes.iloc[usable])
    outline = None
    start = perf_counter()
    if isinstance(selector, str):
        kept = np.array(printed_features(cell.dataset.name, selector))
    elif isinstance(selector, ColumnSelector):
        groups = None
        if dataset.group:
            groups = dataset.groups[split.train.rows]
        selector.fit_as_read(train, labels, RowIds(groups=groups))
        kept = selector.ranking_[: selector.n_features_]
        outline = selector.outline()
        if getattr(selector, "separated_", False):
            warn(f"{cell.dataset.label}: classes separate perfectly, so logistic p-values are doubtful.")
    elif selector is None:
        kept = usable
    elif hasattr(selector, "get_support"):
        fitted = selector.fit(_imputed_codes(train.iloc[:, usable]), labels)
        kept = usable[fitted.get_support()]
    else:
        return _apply_transformer(selector, train, test, labels, dataset, usable)
    seconds = None if selector is None else perf_counter() - start
    is_ranked = isinstance(selector, ColumnSelector)
    metrics = _selection_metrics(kept, is_ranked, frame.shape[1], dataset)

    train = train.iloc[:, np.sort(kept)]
    test = test.iloc[:, np.sort(kept)]
    if cell.dataset.keys.protocol:
        train_numbers = _raw_numbers(train)
        test_numbers = _raw_numbers(test)
    else:
        train_numbers, test_numbers, _ = _encode(train, test)
    return Vectors(train_numbers, test_numbers, metrics, select_seconds=seconds, outline=outline)


def _add_noise_columns(frame: pd.DataFrame, cell: Cell) -> pd.DataFrame:
    """Add shuffled copies of random columns, which have realistic values but no information on the class."""
    n_copies = cell.dataset.keys.noise_columns
    if not n_copies:
        return frame
    random = np.random.default_rng([cell.seed, cell.repeat, 0, NOISE_STREAM])
    columns = random.integers(frame.shape[1], size=n_copies)
    copies = {}
    for number, column in enumerate(columns, 1):
        order = random.permutation(len(frame))
        copies[f"shuffled copy {number}"] = frame.iloc[order, column].array
    return pd.concat([frame, pd.DataFrame(copies, frame.index)], axis=1)


def _build_column_selector(cell: Cell, split: Split, types: pd.Series) -> Any:
    selector = cell.selection.build_for_cell("selection", split.seed)
    # Its options can only be passed as arguments.
    if getattr(selector, "score_func", None) == mutual_info_classif:
        discrete = (types == "category").to_numpy()
        selector.score_func = partial(
            mutual_info_classif, discrete_features=discrete, random_state=split.seed
        )
    return selector


def _apply_transformer(
    transformer: Any,
    train: pd.DataFrame,
    test: pd.DataFrame,
    labels: np.ndarray,
    dataset: Dataset,
    usable: np.ndarray,
) -> Vectors:
    """Apply a transformer without `get_support`. A category counts as kept if any of its indicators is."""
    numbers = _encode(train.iloc[:, usable], test.iloc[:, usable])
    start = perf_counter()
    transformed = transformer.fit_transform(numbers.train, labels)
    seconds = perf_counter() - start
    passed = _infer_kept_columns(transformer, numbers.train, transformed)
    if passed is None:
        metrics = CellMetrics(attributes=train.shape[1], n_features=transformed.shape[1])
    else:
        kept = usable[np.unique(numbers.sources[passed])]
        metrics = _selection_metrics(kept, ranked=False, n_columns=train.shape[1], dataset=dataset)
    return Vectors(transformed, transformer.transform(numbers.test), metrics, select_seconds=seconds)


def _selection_metrics(kept: np.ndarray, ranked: bool, n_columns: int, dataset: Dataset) -> CellMetrics:
    metrics = CellMetrics(attributes=n_columns) | kept_metrics(kept, ranked)
    n_real = dataset.table.shape[1]
    if dataset.relevant:
        found = set(kept.tolist())
        relevant = set(dataset.table.columns.get_indexer(dataset.relevant).tolist())
        metrics["recovered"] = len(found & relevant) / len(relevant)
        metrics["spurious"] = len(found - relevant)
        metrics["exact"] = int(found == relevant)
    if n_columns > n_real:
        metrics["noise_kept"] = int(np.count_nonzero(kept >= n_real))
    return metrics


def _infer_kept_columns(transformer: Any, X: np.ndarray, transformed: Any) -> np.ndarray | None:
    """Return the columns of X that a fitted transformer keeps, or None if it makes new ones.

    Selectors such as ReliefF and Boruta have no `get_support`. So the transformer is given rows in which
    each column contains its index, and the columns found that way are checked against its output for X.
    """
    probe = np.tile(np.arange(X.shape[1], dtype=float), (2, 1))
    try:
        numbers = np.asarray(transformer.transform(probe))[0]
    except (ValueError, IndexError):  # it rejects such rows, or returns no array
        return None
    if not np.isin(numbers, np.arange(X.shape[1])).all():
        return None
    columns = numbers.astype(int)
    if not np.array_equal(X[:, columns], transformed):
        return None
    return columns


class _EncodedTable(NamedTuple):
    """The encoded training and test rows, and the table column that each encoded column comes from."""

    train: np.ndarray
    test: np.ndarray
    sources: np.ndarray


def _raw_numbers(frame: pd.DataFrame) -> np.ndarray:
    """Convert each column to numbers. A non-numeric category becomes its code."""

    def numbers(column: pd.Series) -> pd.Series:
        try:
            return column.astype(float)
        except ValueError:
            return column.cat.codes.where(column.notna())

    return frame.apply(numbers).to_numpy(float)


def _imputed_codes(frame: pd.DataFrame) -> np.ndarray:
    """Convert each column to numbers and impute missing values, as scikit-learn's selectors need."""

    def as_codes(column: pd.Series) -> pd.Series:
        if column.dtype == "category":
            return column.cat.codes + 1  # so that a missing value is 0
        return column

    codes = frame.apply(as_codes)
    return SimpleImputer(strategy="median", keep_empty_features=True).fit_transform(codes.to_numpy(float))


def _encode(train: pd.DataFrame, test: pd.DataFrame) -> _EncodedTable:
    """Impute numeric columns by median and scale them to [0, 1], then append one-hot encoded categories."""
    is_category = (train.dtypes == "category").to_numpy()
    parts = [_EncodedTable(np.zeros((len(train), 0)), np.zeros((len(test), 0)), np.zeros(0, int))]
    numeric = np.flatnonzero(~is_category)
    if numeric.size:
        scaler = make_pipeline(SimpleImputer(strategy="median", keep_empty_features=True), MinMaxScaler())
        fitted = scaler.fit_transform(train.iloc[:, numeric])
        parts.append(_EncodedTable(fitted, scaler.transform(test.iloc[:, numeric]), numeric))
    for column in np.flatnonzero(is_category):
        encoder = OneHotEncoder(handle_unknown="ignore", sparse_output=False, max_categories=_MAX_INDICATORS)
        fitted = encoder.fit_transform(train.iloc[:, [column]])
        sources = np.full(fitted.shape[1], column)
        parts.append(_EncodedTable(fitted, encoder.transform(test.iloc[:, [column]]), sources))
    return _EncodedTable(
        train=np.hstack([part.train for part in parts]),
        test=np.hstack([part.test for part in parts]),
        sources=np.hstack([part.sources for part in parts]),
    )
