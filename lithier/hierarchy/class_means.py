"""Where the classes have few examples, blend each SVM with the cosine to its class's mean embedding.

An SVM fits a few short texts by their n-grams, which new texts seldom share, and leaves too little to the
embedding. The cosine is linear in the row too, so the blend is one set of weights, searched as any other.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import scipy

from lithier.compiled.sparse import as_matrix
from lithier.hierarchy.graph import Graph
from lithier.hierarchy.labels import Documents
from lithier.hierarchy.weights import ColumnMap

# Chosen on parts of the training files. results/benchmarks/few_examples.md shows what they give.
_SHARE_AT_ONE_EXAMPLE = 0.8
_ENOUGH_EXAMPLES = 16
_TERMS_OF_SHORT_TEXT = 150  # about fifteen words, with their character n-grams
_MIN_GAP = 1e-3  # the means cannot tell classes apart whose cosines are closer to 1 than this


class Blend(NamedTuple):
    """The change to a node's SVMs: each margin becomes `scale * (margin + addition) + shift`."""

    columns: np.ndarray  # the solver's columns that have an addition, with -1 for the bias
    additions: np.ndarray  # one row for each of those, and one column per SVM
    scale: float
    shift: float

    def add_to(self, weights: np.ndarray, first: int) -> None:
        """Add to a block of the solver's weights, in place. Lane 0 is the node's SVM `first`."""
        additions = self.additions[:, first : first + weights.shape[1]]
        np.add.at(weights[:, : additions.shape[1]], self.columns, additions)


class ClassMeans(NamedTuple):
    """Each class's mean embedding, and the share of the cosine to it in a margin.

    All classes have the same share. A share for each would lift rare classes over the common ones.
    """

    features: np.ndarray  # the embedding's, in ascending order
    means: np.ndarray  # of unit length
    share: float
    length: float  # of the embedding within a row
    gap: float  # 1 minus the mean cosine of a row to another class's mean, which differs between encoders

    @staticmethod
    def of(documents: Documents, features: np.ndarray) -> ClassMeans | None:
        """Return the means of these features in rows of one label, or None if the SVMs are better alone."""
        if not len(features):
            return None
        size = documents.class_sizes().mean()
        if size >= _ENOUGH_EXAMPLES:
            return None
        embeddings = as_matrix(documents.rows)[:, features]
        lengths = np.sqrt(embeddings.power(2) @ np.ones(len(features)))
        chosen, codes = documents.of_classes(np.arange(documents.n_classes))
        members = scipy.sparse.csr_matrix(
            (np.ones(len(chosen), np.float32), (codes, chosen)), (documents.n_classes, len(lengths))
        )
        sums = (members @ embeddings).toarray().astype(float)
        means = _unit_rows(sums)
        # The products of all rows with the other classes' means, and their total if every cosine were 1.
        to_others = (sums.sum(axis=0) * means.sum(axis=0)).sum() - (sums * means).sum()
        most = lengths.sum() * (means.any(axis=1).sum() - 1)
        if most <= 0:
            return None
        gap = 1 - to_others / most
        if gap < _MIN_GAP:
            return None
        share = _SHARE_AT_ONE_EXAMPLE * (_ENOUGH_EXAMPLES - size) / (_ENOUGH_EXAMPLES - 1)
        # Long texts share enough n-grams, and an encoder reads only their start. By its lower quartile a code
        # book is short, however long its definitions are.
        n_terms = np.quantile(documents.rows.sizes() - np.diff(embeddings.indptr), 0.25)
        share /= max(1, n_terms / _TERMS_OF_SHORT_TEXT)
        return ClassMeans(
            features=features, means=means, share=float(share), length=lengths[lengths > 0].mean(), gap=gap
        )

    def blend(self, graph: Graph, node: int, columns: ColumnMap) -> Blend:
        """Return the change to the SVMs of a node that was trained on these columns.

        A cosine of 1 counts as a margin of 1, and the usual cosine to another class as -1.
        """
        sums = np.array([self.means[classes].sum(axis=0) for classes in graph.branches(node)])
        slopes = _unit_rows(sums) * (2 / self.gap / self.length)
        bias = 1 - 2 / self.gap
        if graph.svm_starts[node + 1] - graph.svm_starts[node] == 1:  # the second margin is minus the first
            slopes = (slopes[:1] - slopes[1:]) / 2
            bias = 0.0
        used = np.flatnonzero(np.isin(columns.features, self.features))
        dimensions = np.searchsorted(self.features, columns.features[used])
        weights = slopes.T[dimensions] * columns.shares[used, None]
        additions = np.vstack([weights, np.full(len(slopes), bias)]) * (self.share / (1 - self.share))
        # A group's margin is a poorer guide than its classes' cosines, so it moves toward 1, and costs less.
        shift = self.share if len(graph.children(node)) else 0.0
        targets = np.append(columns.columns[used].astype(np.int64), -1)
        return Blend(
            columns=targets,
            additions=additions.astype(np.float32),
            scale=(1 - self.share) * (1 - shift),
            shift=shift,
        )


def _unit_rows(rows: np.ndarray) -> np.ndarray:
    return rows / np.linalg.norm(rows, axis=1, keepdims=True).clip(1e-30)
