"""The vectorize stage: turn a split's rows into the two matrices that a classifier gets.

Everything is fitted on the training part only. Texts go through `fit_features`, as in `lithier train`, and
tables through `vectorize_table`.
"""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from time import perf_counter
from typing import Any, TypeVar

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import clone
from sklearn.feature_selection import SelectKBest, SelectPercentile, mutual_info_classif

from lithier.compiled.sparse import CsrArrays, as_csr_arrays, as_matrix, to_dense
from lithier.config.cells import BAG_OF_WORDS, NONE, Cell, Choice
from lithier.config.imported import RESCALE, is_import_path
from lithier.datasets.data_files import DataKind
from lithier.datasets.dataset import Dataset
from lithier.errors import LithierError, warn
from lithier.experiment.results import CellMetrics, Vectors, kept_metrics
from lithier.experiment.sparse_rows import densify_if_needed, sparse_first
from lithier.experiment.split import Split
from lithier.experiment.vectorize_table import table_vectors
from lithier.selection.terms import TermSelector
from lithier.text.blocks import Extractor
from lithier.text.features import Counted, FeatureSettings, FeatureSpace, count_categories, fit_features
from lithier.text.inputs import Inputs
from lithier.text.weighting import AUTO, Weighting

Result = TypeVar("Result")
_HOW_MANY_KEPT = ("k", "percentile")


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
        key = [cell.features, cell.weighting, cell.selection]
        if cell.dataset.kind is DataKind.TABLE:
            compute = partial(table_vectors, self.dataset, self.split, cell)
        else:
            compute = partial(_text_vectors, self.dataset, self.split, cell, self.memo)
        vectors = self.memo.get("vectors", key, compute)
        if vectors.metrics.get("n_features") == 0:
            warn(
                f"{cell.selection.label} keeps no feature of {cell.dataset.label} in at least one split, "
                "where every row then gets the same prediction."
            )
        return vectors


def _text_vectors(dataset: Dataset, split: Split, cell: Cell, memo: Memo) -> Vectors:
    """Count, weight, select and scale. The memo shares the counts and the choice of terms between cells."""
    if cell.features == NONE and isinstance(dataset.X, Inputs):
        train_texts = _raw_texts(dataset, split.train.rows)
        test_texts = _raw_texts(dataset, split.test.rows)
        return Vectors(train_texts, test_texts, CellMetrics())

    count = partial(_count_features, dataset, split, cell.features)
    counted, test_counts = memo.get("counts", cell.features, count)
    train_counts = [counts for _, counts in counted]
    labels = split.train.labels
    weighting = _build_weighting(cell, split.seed, counted)
    selector = _build_term_selector(cell, split)
    metrics = CellMetrics(attributes=sum(counts.n_columns for counts in train_counts))
    if weighting.scheme == AUTO:
        weighting = weighting.chosen(partial(_median_words, dataset, split))
        metrics["chosen_weighting"] = str(weighting.scheme)
    frequent = _frequent_terms(train_counts, cell.features)
    # A selector gets sparse rows normalised across all blocks, or ready-made features unchanged.
    norm = None if cell.dataset.kind is DataKind.MATRIX else weighting.norm

    if selector is not None and not hasattr(selector, "get_support"):  # it makes new columns
        weighting = replace(weighting, norm=norm, absent=False)
        space, rows = fit_features(
            counted, weighting, n_jobs=1, labels=labels, select=lambda _: frequent, by_block=False
        )
        return _transformed(selector, as_matrix(rows), labels, as_matrix(space.combine(test_counts)), metrics)

    if not cell.timing:  # a timed selector does all its own work
        _share_scores(selector, cell, memo)

    def supported(matrix: sparse.csr_matrix) -> np.ndarray:
        return frequent[selector.fit(densify_if_needed(selector, matrix), labels).get_support()]

    def select(space: FeatureSpace) -> np.ndarray:
        if selector is None:
            return frequent
        if isinstance(selector, TermSelector):  # it works on presence, so every weighting shares its result
            return memo.get(
                repr(cell.selection), cell.features, lambda: supported(_hstack(train_counts)[:, frequent])
            )
        unselected = FeatureSpace(space.blocks, norm, by_block=False).keeping(frequent)
        return supported(as_matrix(unselected.combine(train_counts)))

    selection = _TimedSelection(select)
    by_block = cell.features.name != BAG_OF_WORDS
    space, rows = fit_features(
        counted, weighting, n_jobs=1, labels=labels, select=selection, by_block=by_block
    )
    train = as_matrix(rows)
    test = as_matrix(space.combine(test_counts))
    if weighting.absent:
        train = to_dense(train)
        test = to_dense(test)
    metrics["n_features"] = len(selection.terms)
    if selector is None:
        return Vectors(train, test, metrics, embedding_columns=space.embedding_columns)
    if cell.dataset.kind is DataKind.MATRIX:
        metrics |= kept_metrics(selection.terms, ranked=False)
    return Vectors(
        train, test, metrics, select_seconds=selection.seconds, embedding_columns=space.embedding_columns
    )


def _transformed(
    transformer: Any, train: sparse.csr_matrix, labels: Any, test: sparse.csr_matrix, metrics: CellMetrics
) -> Vectors:
    """Return the vectors of a selection that makes new columns, as PCA does."""
    start = perf_counter()
    new_train = transformer.fit_transform(densify_if_needed(transformer, train), labels)
    new_test = transformer.transform(densify_if_needed(transformer, test))
    seconds = perf_counter() - start
    metrics["n_features"] = new_train.shape[1]
    return Vectors(new_train, new_test, metrics, select_seconds=seconds)


def _share_scores(selector: Any, cell: Cell, memo: Memo) -> None:
    """Make selectors that differ only in how many terms they keep score the terms once.

    The memo belongs to one split, or to one fold of `tune`.
    """
    if type(selector) not in (TermSelector, SelectKBest, SelectPercentile):  # a subclass may do more
        return
    score = selector.score_func
    settings = {key: value for key, value in cell.selection.parameters.items() if key not in _HOW_MANY_KEPT}
    slot = f"scores of {cell.selection.name} {settings}"
    key = [cell.features, cell.weighting]
    selector.score_func = lambda X, y: memo.get(slot, key, partial(score, X, y))


def _median_words(dataset: Dataset, split: Split) -> float:
    """Return the length of the median training text. That of a row of counts is their sum."""
    if isinstance(dataset.X, Inputs):
        return dataset.X.take(split.train.rows).median_words()
    lengths = np.asarray(dataset.X[split.train.rows].sum(axis=1))
    return float(np.median(lengths))


def _frequent_terms(train_counts: Sequence[CsrArrays], features: Choice) -> np.ndarray:
    """Return the terms that at least `min_df` training rows have. An imported transformer applies its own."""
    min_df = 1
    if not is_import_path(features.name):
        min_df = features.parameters.get("min_df", 1)
    frequencies = np.concatenate([as_matrix(counts).getnnz(axis=0) for counts in train_counts])
    if 0 < frequencies.max(initial=0) < min_df:
        raise LithierError(
            f"No term is in {min_df:,} training rows; the most is {frequencies.max():,}. Lower `min_df`."
        )
    return np.flatnonzero(frequencies >= min_df)


@dataclass
class _TimedSelection:
    """The selection step of `fit_features`, which remembers the terms that it kept and the time it took."""

    select: Callable[[FeatureSpace], np.ndarray]

    def __call__(self, space: FeatureSpace) -> np.ndarray:
        start = perf_counter()
        self.terms = self.select(space)
        self.seconds = perf_counter() - start
        return self.terms


def _count_features(
    dataset: Dataset, split: Split, features: Choice
) -> tuple[list[Counted], list[CsrArrays]]:
    """Apply the `features` axis. Return each block with its training counts, and each block's test counts."""
    if not isinstance(dataset.X, Inputs):
        return _split_rows([dataset.X], split)
    if features.name == BAG_OF_WORDS:
        return _split_rows(dataset.word_counts[features.parameters["ngrams"]], split)
    train = dataset.X.take(split.train.rows)
    test = dataset.X.take(split.test.rows)
    featurizer = features.build_for_cell("features", split.seed)
    if isinstance(featurizer, FeatureSettings):
        # A cluster's worker has the vectors, and may lack the encoder.
        if isinstance(featurizer.encoder, str):
            featurizer = replace(featurizer, encoder=dataset.encoded[featurizer.encoder].identity)
        counted = featurizer.count(train, n_jobs=1)
        return counted, [extractor.extract(test) for extractor, _ in counted]
    return _count_by_transformer(featurizer, train, test, split.train.labels)


def _count_by_transformer(
    featurizer: Any, train: Inputs, test: Inputs, labels: Any
) -> tuple[list[Counted], list[CsrArrays]]:
    """Fit a copy of an imported transformer to each column of texts. Categories are counted as usual."""
    categories = count_categories(train)
    counted = []
    test_counts = []
    for column in range(train.n_text_columns):
        transformer = clone(featurizer)
        counted.append(_as_block(transformer.fit_transform(train.columns[column], labels)))
        test_counts.append(_as_rows(transformer.transform(test.columns[column])))
    test_counts += [extractor.extract(test) for extractor, _ in categories]
    return counted + categories, test_counts


def _split_rows(blocks: Sequence[sparse.csr_matrix], split: Split) -> tuple[list[Counted], list[CsrArrays]]:
    counted = [_as_block(block[split.train.rows]) for block in blocks]
    return counted, [_as_rows(block[split.test.rows]) for block in blocks]


class _GivenColumns(Extractor):
    """A placeholder extractor for a block that is given as a matrix."""

    gives_counts = True

    def __init__(self, width: int) -> None:
        self.width = width

    def __len__(self) -> int:
        return self.width


def _as_block(matrix: Any) -> Counted:
    return _GivenColumns(matrix.shape[1]), _as_rows(matrix)


def _as_rows(matrix: Any) -> CsrArrays:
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
    if len(columns) == 1:
        return columns[0]
    return pd.DataFrame(dict(zip(dataset.layout.inputs, columns, strict=True)))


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

    def fit(self, counts: CsrArrays, labels: Any) -> "_ImportedWeighting":
        transformer = sparse_first(clone(self.transformer))
        transformer.fit(densify_if_needed(transformer, as_matrix(counts)), labels)
        return replace(self, transformer=transformer)

    def weigh(self, counts: CsrArrays) -> CsrArrays:
        matrix = as_matrix(counts)
        weights = self.transformer.transform(densify_if_needed(self.transformer, matrix.copy()))
        if weights.shape != matrix.shape:
            raise LithierError(
                "A weighting must keep the columns as they are. Name this one under `selection`."
            )
        return _as_rows(weights)


def _build_term_selector(cell: Cell, split: Split) -> Any:
    selector = cell.selection.build_for_cell("selection", split.seed)
    if selector is not None and sparse.issparse(split.train.labels):  # the file's first rows did not show it
        raise LithierError("Features are selected for one label per text. Use `selection: none`.")
    # Its options can only be passed as arguments.
    if getattr(selector, "score_func", None) == mutual_info_classif:
        if cell.selection.name == "mutual_information":
            selector.score_func = lambda X, y: mutual_info_classif(X != 0, y)
        else:
            selector.score_func = partial(mutual_info_classif, random_state=split.seed)
    return sparse_first(selector)
