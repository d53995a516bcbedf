"""Read weights out of the layout that `weights` describes, for all purposes other than answering rows.

A weight takes a byte or two as stored and dozens while it is unpacked, so they are read a slice at a time.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import scipy

from lithier.compiled.intrinsics import LANES
from lithier.hierarchy.weights import FEATURES_PER_WORD, Weights
from lithier.text.inputs import batches

_WEIGHTS_PER_SLICE = 2**16
_WORDS_PER_SLICE = 2**11  # of a bitmap


class Unpacked(NamedTuple):
    """Weights that are not 0, as (feature, SVM, value) triples."""

    features: np.ndarray
    svms: np.ndarray
    values: np.ndarray


def weight_matrix(weights: Weights) -> "scipy.sparse.csr_matrix":
    """Return the weights as a SciPy matrix with one row per feature and one column per SVM."""
    parts: list[Unpacked] = []
    for node in range(len(weights.bitmaps)):
        parts += node_weights(weights, node, weights.n_features)
    features = np.concatenate([part.features for part in parts])
    svms = np.concatenate([part.svms for part in parts])
    values = np.concatenate([part.values for part in parts])
    shape = (weights.n_features, len(weights.biases))
    return scipy.sparse.csr_matrix((values, (features, svms)), shape=shape)


def node_weights(weights: Weights, node: int, n_features: int) -> Iterator[Unpacked]:
    """Yield a node's weights for the first `n_features` features. Later slices have later features."""
    first_svm, end_svm = weights.svm_starts[node : node + 2].tolist()
    for word in range(0, -(-n_features // FEATURES_PER_WORD), _WORDS_PER_SLICE):
        bitmap = weights.bitmaps[node, word : word + _WORDS_PER_SLICE]
        bits = np.unpackbits(np.ascontiguousarray(bitmap[:, 0], "<u4").view(np.uint8), bitorder="little")
        first = word * FEATURES_PER_WORD
        features = first + np.flatnonzero(bits[: n_features - first].view(bool))
        entries = weights.entries[bitmap[0, 1] :][: len(features)]
        for runs, branches, values in _read_runs(weights, entries, end_svm - first_svm):
            yield Unpacked(features[runs], first_svm + branches, values)


def _read_runs(
    weights: Weights, entries: np.ndarray, n_branches: int
) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """Yield the weights of a node's entries.

    A slice has the index in `entries`, the branch and the value of each weight that is not 0.
    """
    starts = entries["start"].astype(np.int64)
    sizes = entries["size"].astype(np.int64)
    scales = entries["scale"]

    def dense(runs: np.ndarray) -> tuple[np.ndarray, ...]:
        positions = starts[runs, None] * LANES + np.arange(n_branches)
        stored = weights.dense.ravel()[positions]
        rows, branches = np.nonzero(stored)
        return runs[rows], branches, stored[rows, branches]

    def listed(runs: np.ndarray) -> tuple[np.ndarray, ...]:
        run_of_weight = np.repeat(runs, sizes[runs])
        offsets = starts[runs] - (np.cumsum(sizes[runs]) - sizes[runs])
        positions = np.repeat(offsets, sizes[runs]) + np.arange(len(run_of_weight))
        stored = weights.values[positions]
        kept = np.flatnonzero(stored)
        return run_of_weight[kept], weights.branches[positions[kept]], stored[kept]

    for span in batches(np.where(sizes > 0, sizes, n_branches), _WEIGHTS_PER_SLICE):
        runs = np.arange(span.start, span.stop)
        is_dense = sizes[span] == 0
        parts = zip(dense(runs[is_dense]), listed(runs[~is_dense]), strict=True)
        runs, branches, stored = (np.concatenate(pair) for pair in parts)
        yield runs, branches, stored * scales[runs]
