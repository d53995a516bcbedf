"""The vectorize stage: turn a split's rows into the two matrices that a classifier gets.

Everything is fitted only on the training part. Texts go through `fit_features`, as in `lithier train`.
"""

import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from time import perf_counter
from typing import Any, NamedTuple, TypeVar

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import clone
from sklearn.feature_selection import mutual_info_classif
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, OneHotEncoder
from sklearn.utils import get_tags

from lithier.compiled.sparse import CsrArrays, as_csr_arrays, as_matrix, to_dense
from lithier.config.cells import NONE, Cell, Choice
from lithier.config.grid import BAG_OF_WORDS
from lithier.config.imported import RESCALE
from lithier.datasets.catalogue import printed_features
from lithier.datasets.dataset import DataKind, Dataset
from lithier.errors import LithierError, warn
from lithier.experiment.results import CellMetrics
from lithier.experiment.split import NOISE_STREAM, Split
from lithier.selection.columns import ColumnSelector
from lithier.selection.terms import TermSelector
from lithier.text.blocks import Extractor
from lithier.text.features import Counted, FeatureSettings, FeatureSpace, count_categories, fit_features
from lithier.text.inputs import Inputs
from lithier.text.weighting import Weighting

Result = TypeVar("Result")
_MAX_INDICATORS = 200  # per column; its rarest categories share the last indicator


class Vectors(NamedTuple):
    """The training and the test rows: matrices, or texts for a classifier that makes its own features."""

    train: Any
    test: Any
    metrics: CellMetrics
    select_seconds: float | None = None
    outline: Mapping[str, Any] | None = None


class Memo:
    """A cache of the latest result per slot. That is enough, since cells arrive in grid order."""

    def __init__(self) -> None:
        self._slots: dict[str, tuple[str, Any, list[warnings.WarningMessage]]] = {}

    def get(self, slot: str, key: object, compute: Callable[[], Result]) -> Result:
        """Return the result for this key. Its warnings are repeated, since each cell is cached separately."""
        if slot not in self._slots or self._slots[slot][0] != repr(key):
            self._slots.pop(slot, None)  # free its memory first
            with warnings.catch_warnings(record=True) as caught:
                self._slots[slot] = repr(key), compute(), caught
        _, result, caught = self._slots[slot]
        for warning in caught:
            warnings.warn(warning.message, stacklevel=2)
        return result


@dataclass(frozen=True)
class Vectorizer:
    """A vectorizer for one split. Cells with the same features, weighting and selection share its work."""

    dataset: Dataset
    split: Split
    memo: Memo = field(default_factory=Memo)

    def vectorize(self, cell: Cell) -> Vectors:
        """Return the cell's matrices."""
        make = _table_vectors if cell.dataset.kind is DataKind.TABLE else _text_vectors
        key = [cell.features, cell.weighting, cell.selection]
        vectors = self.memo.get("vectors", key, lambda: make(self.dataset, self.split, cell, self.memo))
        if vectors.metrics.get("n_features") == 0:
            warn(
                f"{cell.selection.label} keeps no feature of {cell.dataset.label} in at least one split, "
                "where every row then gets the same prediction."
            )
        return vectors


def densify_if_needed(estimator: Any, matrix: Any) -> Any:
    """Return the matrix, converted to dense if the estimator does not accept sparse input."""
    if not sparse.issparse(matrix) or not hasattr(estimator, "__sklearn_tags__"):
        return matrix
    return matrix if get_tags(estimator).input_tags.sparse else to_dense(matrix)


def _text_vectors(dataset: Dataset, split: Split, cell: Cell, memo: Memo) -> Vectors:
    """Count, weight, select and scale. The memo shares the counts and the choice of terms between cells."""
    if cell.features == NONE and isinstance(dataset.X, Inputs):
        return Vectors(
            _raw_texts(dataset, split.train.rows), _raw_texts(dataset, split.test.rows), CellMetrics()
        )
    counted, test_counts = memo.get(
        "counts", cell.features, lambda: _count_features(dataset, split, cell.features)
    )
    train_counts, labels = [counts for _, counts in counted], split.train.labels
    weighting, selector = _build_weighting(cell, split.seed, counted), _build_term_selector(cell, split)
    metrics = CellMetrics(attributes=sum(counts.n_columns for counts in train_counts))
    terms = np.flatnonzero(np.concatenate([as_matrix(counts).getnnz(axis=0) for counts in train_counts]))
    # A selector gets sparse rows normalised across all blocks, or ready-made features unchanged.
    norm = None if cell.dataset.kind is DataKind.MATRIX else weighting.norm
    seconds = None

    if selector is not None and not hasattr(selector, "get_support"):  # it makes new columns
        weighting = replace(weighting, norm=norm, absent=False)
        space, train = fit_features(counted, weighting, 1, labels, lambda _: terms, by_block=False)
        start = perf_counter()
        train = selector.fit_transform(densify_if_needed(selector, train), labels)
        test = selector.transform(densify_if_needed(selector, space.combine(test_counts)))
        return Vectors(train, test, metrics | CellMetrics(n_features=train.shape[1]), perf_counter() - start)

    def selected_terms(matrix: sparse.csr_matrix) -> np.ndarray:
        return terms[selector.fit(densify_if_needed(selector, matrix), labels).get_support()]

    def select(space: FeatureSpace) -> np.ndarray:
        nonlocal terms, seconds
        start = perf_counter()
        if isinstance(selector, TermSelector):  # it works on presence, so every weighting shares its result
            terms = memo.get(
                repr(cell.selection), cell.features, lambda: selected_terms(_hstack(train_counts)[:, terms])
            )
        elif selector is not None:
            terms = selected_terms(
                FeatureSpace(space.blocks, norm, by_block=False).keeping(terms).combine(train_counts)
            )
        seconds = None if selector is None else perf_counter() - start
        return terms

    space, train = fit_features(
        counted, weighting, 1, labels, select, by_block=cell.features.name != BAG_OF_WORDS
    )
    test = space.combine(test_counts)
    if weighting.absent:
        train, test = to_dense(train), to_dense(test)
    metrics["n_features"] = len(terms)
    if selector is not None and cell.dataset.kind is DataKind.MATRIX:
        metrics |= _kept_metrics(terms, ranked=False)
    return Vectors(train, test, metrics, seconds)


def _count_features(
    dataset: Dataset, split: Split, features: Choice
) -> tuple[list[Counted], list[CsrArrays]]:
    """Apply the `features` axis. Return each block with its training counts, and each block's test counts."""
    if not isinstance(dataset.X, Inputs):
        return _split_rows([dataset.X], split)
    if features.name == BAG_OF_WORDS:
        return _split_rows(dataset.word_counts[features.parameters["ngrams"]], split)
    train, test = dataset.X.take(split.train.rows), dataset.X.take(split.test.rows)
    featurizer = features.build_for_cell("features", split.seed)
    if isinstance(featurizer, FeatureSettings):
        if isinstance(
            featurizer.encoder, str
        ):  # a cluster's worker has the vectors, and may lack the encoder
            featurizer = replace(featurizer, encoder=dataset.encoded[featurizer.encoder].identity)
        counted = featurizer.count(train, n_jobs=1)
        return counted, [extractor.extract(test) for extractor, _ in counted]
    counted, test_counts, categories = [], [], count_categories(train)
    for column in range(train.n_texts):
        transformer = clone(featurizer)
        counted.append(_as_block(transformer.fit_transform(train.columns[column], split.train.labels)))
        test_counts.append(_as_counts(transformer.transform(test.columns[column])))
    return counted + categories, test_counts + [extractor.extract(test) for extractor, _ in categories]


def _split_rows(blocks: Sequence[sparse.csr_matrix], split: Split) -> tuple[list[Counted], list[CsrArrays]]:
    counted = [_as_block(block[split.train.rows]) for block in blocks]
    return counted, [_as_counts(block[split.test.rows]) for block in blocks]


class _GivenColumns(Extractor):
    """A placeholder extractor for a block that is given as a matrix."""

    gives_counts = True

    def __init__(self, width: int) -> None:
        self.width = width

    def __len__(self) -> int:
        return self.width


def _as_block(matrix: Any) -> Counted:
    return _GivenColumns(matrix.shape[1]), _as_counts(matrix)


def _as_counts(matrix: Any) -> CsrArrays:
    """Convert any matrix to one with a single entry for each term that is present."""
    counts = sparse.csr_matrix(matrix, dtype=np.float32, copy=True)
    counts.sum_duplicates()
    counts.eliminate_zeros()
    return as_csr_arrays(counts)


def _hstack(blocks: Sequence[CsrArrays]) -> sparse.csr_matrix:
    return sparse.hstack([as_matrix(block) for block in blocks], format="csr")


def _raw_texts(dataset: Dataset, rows: np.ndarray) -> list[str] | pd.DataFrame:
    """Return the texts as a list, or as a frame if the corpus has several columns."""
    columns = dataset.X.take(rows).columns
    return (
        columns[0]
        if len(columns) == 1
        else pd.DataFrame(dict(zip(dataset.layout.inputs, columns, strict=True)))
    )


def _build_weighting(cell: Cell, seed: int, counted: Sequence[Counted]) -> Weighting:
    built = cell.weighting.build_for_cell("weighting", seed)
    if not isinstance(built, Weighting):  # its output stays as it is, unless the config asks for scaling
        return _ImportedWeighting(None, norm=cell.weighting.parameters.get(RESCALE), transformer=built)
    if built.scheme and any(block.gives_counts and (counts.values < 0).any() for block, counts in counted):
        raise LithierError(
            f"{cell.weighting.label} weights counts, and some features are negative. Use `weighting: none`."
        )
    return built


@dataclass(frozen=True)
class _ImportedWeighting(Weighting):
    """Any scikit-learn transformer as a weighting."""

    transformer: Any = None

    def fit(self, counts: sparse.csr_matrix, labels: Any) -> "_ImportedWeighting":
        transformer = clone(self.transformer)
        transformer.fit(densify_if_needed(transformer, counts), labels)
        return replace(self, transformer=transformer)

    def weigh(self, counts: CsrArrays) -> CsrArrays:
        matrix = as_matrix(counts)
        weights = self.transformer.transform(densify_if_needed(self.transformer, matrix.copy()))
        if weights.shape != matrix.shape:
            raise LithierError(
                "A weighting must keep the columns as they are. Name this one under `selection`."
            )
        return as_csr_arrays(weights)


def _build_term_selector(cell: Cell, split: Split) -> Any:
    selector = cell.selection.build_for_cell("selection", split.seed)
    if selector is not None and sparse.issparse(split.train.labels):
        raise LithierError("Features are selected for one label per text. Use `selection: none`.")
    if mutual_info_classif == getattr(
        selector, "score_func", None
    ):  # its options can only be passed as arguments
        if cell.selection.name == "mutual_information":
            selector.score_func = lambda X, y: mutual_info_classif(X != 0, y)
        else:
            selector.score_func = partial(mutual_info_classif, random_state=split.seed)
    return selector


def _table_vectors(dataset: Dataset, split: Split, cell: Cell, memo: Memo) -> Vectors:
    """Select and encode a table's columns, and record which ones were kept."""
    frame = memo.get("table", None, lambda: _add_noise_columns(dataset.table, cell))
    train, test, labels = frame.iloc[split.train.rows], frame.iloc[split.test.rows], split.train.labels
    # In a file that is sorted by class, an id would leak the class.
    usable = np.setdiff1d(np.arange(frame.shape[1]), dataset.ids).astype(int)
    selector, start, outline = (
        _build_column_selector(cell, split, frame.dtypes.iloc[usable]),
        perf_counter(),
        None,
    )
    if isinstance(selector, str):
        kept = np.array(printed_features(cell.dataset.name, selector))
    elif isinstance(selector, ColumnSelector):
        kept, outline = selector.fit(train, labels).ranking_[: selector.n_features_], selector.outline()
        if getattr(selector, "separated_", False):
            warn(f"{cell.dataset.label}: classes separate perfectly, so logistic p-values are doubtful.")
    elif selector is None:
        kept = usable
    elif hasattr(selector, "get_support"):
        kept = usable[selector.fit(_imputed_codes(train.iloc[:, usable]), labels).get_support()]
    else:
        return _apply_transformer(selector, train, test, labels, dataset, usable)
    seconds = None if selector is None else perf_counter() - start
    metrics = _selection_metrics(kept, isinstance(selector, ColumnSelector), frame.shape[1], dataset)
    train, test = train.iloc[:, np.sort(kept)], test.iloc[:, np.sort(kept)]
    numbers = (
        (_raw_numbers(train), _raw_numbers(test)) if cell.dataset.keys.protocol else _encode(train, test)
    )
    return Vectors(numbers[0], numbers[1], metrics, seconds, outline)


def _add_noise_columns(frame: pd.DataFrame, cell: Cell) -> pd.DataFrame:
    """Add shuffled copies of random columns, which have realistic values but no information on the class."""
    random = np.random.default_rng([cell.seed, cell.repeat, 0, NOISE_STREAM])
    copies = {
        f"shuffled copy {number}": frame.iloc[random.permutation(len(frame)), column].array
        for number, column in enumerate(
            random.integers(frame.shape[1], size=cell.dataset.keys.noise_columns or 0), 1
        )
    }
    return pd.concat([frame, pd.DataFrame(copies, frame.index)], axis=1) if copies else frame


def _build_column_selector(cell: Cell, split: Split, types: pd.Series) -> Any:
    selector = cell.selection.build_for_cell("selection", split.seed)
    if mutual_info_classif == getattr(
        selector, "score_func", None
    ):  # its options can only be passed as arguments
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
    numbers, start = _encode(train.iloc[:, usable], test.iloc[:, usable]), perf_counter()
    transformed = transformer.fit_transform(numbers.train, labels)
    seconds = perf_counter() - start
    passed = _infer_kept_columns(transformer, numbers.train, transformed)
    if passed is None:
        metrics = CellMetrics(attributes=train.shape[1], n_features=transformed.shape[1])
    else:
        metrics = _selection_metrics(
            usable[np.unique(numbers.sources[passed])], False, train.shape[1], dataset
        )
    return Vectors(transformed, transformer.transform(numbers.test), metrics, seconds)


def _selection_metrics(kept: np.ndarray, ranked: bool, n_columns: int, dataset: Dataset) -> CellMetrics:
    metrics, n_real = (
        CellMetrics(attributes=n_columns) | _kept_metrics(kept, ranked),
        dataset.table.shape[1],
    )
    if dataset.relevant:
        found, relevant = (
            set(kept.tolist()),
            set(dataset.table.columns.get_indexer(dataset.relevant).tolist()),
        )
        metrics["recovered"] = len(found & relevant) / len(relevant)
        metrics["spurious"] = len(found - relevant)
        metrics["exact"] = int(found == relevant)
    if n_columns > n_real:
        metrics["noise_kept"] = int(np.count_nonzero(kept >= n_real))
    return metrics


def _kept_metrics(kept: np.ndarray, ranked: bool) -> CellMetrics:
    """Return a selector's metrics, given the positions of the columns that it kept."""
    return CellMetrics(n_features=len(kept), kept=" ".join(map(str, kept + 1)), ranked=ranked)


def _infer_kept_columns(transformer: Any, X: np.ndarray, transformed: Any) -> np.ndarray | None:
    """Return the columns of X that a fitted transformer keeps, or None if it makes new ones.

    Selectors such as ReliefF and Boruta have no `get_support`. So the transformer is given rows in which
    each column contains its index, and the columns found that way are checked against its output for X.
    """
    try:
        numbers = np.asarray(transformer.transform(np.tile(np.arange(X.shape[1], dtype=float), (2, 1))))[0]
    except (ValueError, IndexError):  # it rejects such rows, or returns no array
        return None
    if not np.isin(numbers, np.arange(X.shape[1])).all():
        return None
    columns = numbers.astype(int)
    return columns if np.array_equal(X[:, columns], transformed) else None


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
    codes = frame.apply(lambda column: column.cat.codes + 1 if column.dtype == "category" else column)
    return SimpleImputer(strategy="median", keep_empty_features=True).fit_transform(codes.to_numpy(float))


def _encode(train: pd.DataFrame, test: pd.DataFrame) -> _EncodedTable:
    """Impute numeric columns by median and scale them to [0, 1], then append one-hot encoded categories."""
    is_category = (train.dtypes == "category").to_numpy()
    parts = [_EncodedTable(np.zeros((len(train), 0)), np.zeros((len(test), 0)), np.zeros(0, int))]
    if (numeric := np.flatnonzero(~is_category)).size:
        scaler = make_pipeline(SimpleImputer(strategy="median", keep_empty_features=True), MinMaxScaler())
        fitted = scaler.fit_transform(train.iloc[:, numeric])
        parts.append(_EncodedTable(fitted, scaler.transform(test.iloc[:, numeric]), numeric))
    for column in np.flatnonzero(is_category):
        encoder = OneHotEncoder(handle_unknown="ignore", sparse_output=False, max_categories=_MAX_INDICATORS)
        fitted = encoder.fit_transform(train.iloc[:, [column]])
        parts.append(
            _EncodedTable(fitted, encoder.transform(test.iloc[:, [column]]), np.full(fitted.shape[1], column))
        )
    return _EncodedTable(*(np.hstack(arrays) for arrays in zip(*parts, strict=True)))
