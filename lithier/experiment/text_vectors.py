"""The vectorize stage of a corpus: make blocks, weigh them, select terms and scale the rows.

Everything is fitted on the training part alone. Without a selection, these are the steps of `lithier train`.
"""

from collections.abc import Sequence
from functools import partial
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import clone
from sklearn.feature_selection import mutual_info_classif
from sklearn.preprocessing import normalize

from lithier.config.cell import Cell
from lithier.config.choice import NONE
from lithier.config.combinations import BAG_OF_WORDS
from lithier.config.imported import RESCALE
from lithier.datasets.dataset import DataKind, Dataset
from lithier.errors import LithierError
from lithier.experiment.estimators import dense, dense_if_needed, prepared
from lithier.experiment.memo import Memo
from lithier.experiment.outcome import Measures
from lithier.experiment.partition import Split
from lithier.experiment.text_blocks import SplitBlock, as_block, split_blocks
from lithier.experiment.vectors import Vectors, kept_measures
from lithier.selection.terms import TermSelector
from lithier.text.feature_space import join_blocks
from lithier.text.inputs import Inputs
from lithier.text.named_weightings import Norm, Weighting


class _Weighted(NamedTuple):
    """A block before and after its weighting, and what absent terms weigh if not 0."""

    counts: SplitBlock
    weights: SplitBlock
    of_absent: np.ndarray | None = None


def text_vectors(dataset: Dataset, split: Split, cell: Cell, memo: Memo) -> Vectors:
    """The cell's matrices. The memo keeps each step for the cells that share it."""
    if cell.features == NONE and isinstance(dataset.X, Inputs):
        return Vectors(_raw(dataset, split.train.rows), _raw(dataset, split.test.rows), Measures())
    counts = memo.get("counts", cell.features, lambda: split_blocks(dataset, split, cell.features))
    weighting = _weighting(cell, split.seed)
    blocks = memo.get(
        "weights",
        [cell.features, cell.weighting],
        lambda: [_weigh(each, weighting, split) for each in counts],
    )
    measures = Measures(attributes=sum(block.train.shape[1] for block in counts))
    terms = np.flatnonzero(np.concatenate([block.train.getnnz(axis=0) for block in counts]))
    selector, start = _selector(cell, split), perf_counter()
    if isinstance(selector, TermSelector):  # works on presence, so every weighting shares its result
        select = partial(_by_presence, selector, counts, terms, split.train.labels)
        terms = memo.get(repr(cell.selection), cell.features, select)
    elif selector is not None:
        norm = None if cell.dataset.kind is DataKind.MATRIX else weighting.norm
        train, test = _as_selectors_see(selector, blocks, terms, norm)
        if not hasattr(selector, "get_support"):
            train, test = selector.fit_transform(train, split.train.labels), selector.transform(test)
            return Vectors(
                train, test, measures | Measures(n_features=train.shape[1]), perf_counter() - start
            )
        terms = terms[selector.fit(train, split.train.labels).get_support()]
    seconds = None if selector is None else perf_counter() - start
    measures["n_features"] = len(terms)
    if selector is not None and cell.dataset.kind is DataKind.MATRIX:
        measures |= kept_measures(terms, ranked=False)
    train, test = _scaled(_with_terms(blocks, terms), weighting.norm, cell.features.name)
    return Vectors(train, test, measures, seconds)


def _raw(dataset: Dataset, rows: np.ndarray) -> list[str] | pd.DataFrame:
    """A list of texts, or a frame if the corpus has several columns."""
    columns = dataset.X.take(rows).columns
    return (
        columns[0]
        if len(columns) == 1
        else pd.DataFrame(dict(zip(dataset.layout.inputs, columns, strict=True)))
    )


def _weighting(cell: Cell, seed: int) -> Weighting:
    """An imported transformer's output stays as it is, unless the config asks for scaling."""
    built = prepared(cell.weighting, "weighting", seed)
    return built if isinstance(built, Weighting) else Weighting(built, cell.weighting.parameters.get(RESCALE))


def _weigh(counts: SplitBlock, weighting: Weighting, split: Split) -> _Weighted:
    if weighting.transformer is None or not counts.is_weighted:
        return _Weighted(counts, counts)
    transformer = clone(weighting.transformer)
    train, test = (dense_if_needed(transformer, part) for part in (counts.train, counts.test))
    transformer.fit(train, split.train.labels)
    train, test = (as_block(transformer.transform(part)) for part in (train, test))
    if train.shape != counts.train.shape:
        raise LithierError("A weighting must keep the columns as they are. Name this one under `selection`.")
    of_absent = transformer.absent_weights() if weighting.absent else None
    return _Weighted(counts, counts._replace(train=train, test=test), of_absent)


def _selector(cell: Cell, split: Split) -> Any:
    selector = prepared(cell.selection, "selection", split.seed)
    if selector is not None and sparse.issparse(split.train.labels):
        raise LithierError("Features are selected for one label a text. Use `selection: none`.")
    if mutual_info_classif == getattr(selector, "score_func", None):  # it takes these as arguments alone
        if cell.selection.name == "mutual_information":
            selector.score_func = lambda X, y: mutual_info_classif(X != 0, y)
        else:
            selector.score_func = partial(mutual_info_classif, random_state=split.seed)
    return selector


def _by_presence(
    selector: TermSelector, counts: Sequence[SplitBlock], terms: np.ndarray, labels: np.ndarray
) -> np.ndarray:
    matrix = sparse.hstack([block.train for block in counts], format="csr")
    return terms[selector.fit(matrix[:, terms], labels).get_support()]


def _as_selectors_see(selector: Any, blocks: Sequence[_Weighted], terms: np.ndarray, norm: Norm) -> list:
    """The weights of the training and of the test rows, over all terms."""
    parts = [
        sparse.hstack([block.weights.train for block in blocks], format="csr")[:, terms],
        sparse.hstack([block.weights.test for block in blocks], format="csr")[:, terms],
    ]
    return [dense_if_needed(selector, _normalized(part, norm)) for part in parts]


def _with_terms(blocks: Sequence[_Weighted], terms: np.ndarray) -> list[SplitBlock]:
    """A copy of each block's weights with the kept terms alone, which are numbered across all blocks."""
    kept, first = [], 0
    for counts, weights, of_absent in blocks:
        width = counts.train.shape[1]
        own = terms[(terms >= first) & (terms < first + width)] - first
        train, test = weights.train[:, own], weights.test[:, own]
        if of_absent is not None:
            train = np.where(dense(counts.train[:, own]) > 0, dense(train), of_absent[own])
            test = np.where(dense(counts.test[:, own]) > 0, dense(test), of_absent[own])
        kept.append(weights._replace(train=train, test=test))
        first += width
    return kept


def _scaled(blocks: Sequence[SplitBlock], norm: Norm, features: str) -> list:
    """The training and the test matrix. The papers scale a row as a whole, and `train` block by block."""
    sides = [[block.train for block in blocks], [block.test for block in blocks]]
    if norm == "l2" and features != BAG_OF_WORDS:
        lengths = [block.length for block in blocks]
        return [join_blocks(list(map(as_block, parts)), lengths) for parts in sides]
    whole = [
        parts[0] if len(parts) == 1 else sparse.hstack(list(map(as_block, parts)), "csr") for parts in sides
    ]
    return [_normalized(part, norm) for part in whole]


def _normalized(matrix: Any, norm: Norm) -> Any:
    return matrix if norm in (None, "none") or not matrix.shape[1] else normalize(matrix, norm)
