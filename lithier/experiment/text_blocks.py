"""The `features` axis: a split's texts as blocks of columns, learned from its training part."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.base import clone

from lithier.config.choice import Choice
from lithier.config.combinations import BAG_OF_WORDS
from lithier.datasets.dataset import Dataset
from lithier.experiment.estimators import prepared
from lithier.experiment.partition import Split
from lithier.text.categories import Categories
from lithier.text.features import Features
from lithier.text.inputs import Inputs


class SplitBlock(NamedTuple):
    """One block of features, for the training and for the test rows."""

    train: sparse.csr_matrix
    test: sparse.csr_matrix
    is_weighted: bool = True  # whether the cell's weighting applies to it
    length: float = 1.0


def split_blocks(dataset: Dataset, split: Split, features: Choice) -> list[SplitBlock]:
    """The blocks, not yet weighted. Data that comes as a matrix is one block."""
    if not isinstance(dataset.X, Inputs):
        return [_rows_of(dataset.X, split)]
    if features.name == BAG_OF_WORDS:
        return [_rows_of(counts, split) for counts in dataset.word_counts]
    train, test = dataset.X.take(split.train.rows), dataset.X.take(split.test.rows)
    maker = prepared(features, "features", split.seed)
    if isinstance(maker, Features):
        if isinstance(maker.encoder, str):  # a cluster's worker has the vectors, and may lack the encoder
            maker = replace(maker, encoder=dataset.encoded[maker.encoder].identity)
        return [
            SplitBlock(matrix, extractor.extract(test), extractor.gives_counts, extractor.length)
            for extractor, matrix in maker.learn(train, n_jobs=1)
        ]
    blocks = []
    for column in range(train.n_texts):
        transformer = clone(maker)
        fitted = transformer.fit_transform(train.columns[column], split.train.labels)
        blocks.append(SplitBlock(as_block(fitted), as_block(transformer.transform(test.columns[column]))))
    for column in range(train.n_texts, len(train.columns)):
        categories = Categories.of(train, column, fewest_to_name=1)
        blocks.append(SplitBlock(categories.extract(train), categories.extract(test), is_weighted=False))
    return blocks


def as_block(matrix: Any) -> sparse.csr_matrix:
    """A transformer's output in the one form that blocks have."""
    return sparse.csr_matrix(matrix, dtype=np.float32)


def _rows_of(matrix: sparse.csr_matrix, split: Split) -> SplitBlock:
    return SplitBlock(as_block(matrix[split.train.rows]), as_block(matrix[split.test.rows]))
