"""How the SVMs' weights are stored: by node, and within a node by feature.

A search asks one node at a time for the few features that a text has. So each node has a bitmap of the
features that it uses, in which a feature's rank leads to its *entry*, and the entry to its *run*: the
feature's weights for the node's branches. A run with many weights is dense, to be added sixteen at a time;
any other lists its branches. Features that were trained as one column share a run, each at its own scale.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import scipy

from lithier.compiled import kernel
from lithier.compiled.intrinsics import LANES

ENTRY = np.dtype([("start", "<u4"), ("scale", "<f4"), ("size", "<u2")])  # a size of 0 marks a dense run
FEATURES_PER_WORD = 32
_DENSE_SHARE = 0.25  # a run is dense if it would fill this share of its lanes


class Weights(NamedTuple):
    """The SVMs of a graph. Weights are float32, or int8 where they were rounded."""

    bitmaps: np.ndarray  # by node and word: the features in use, and the number of the first one's entry
    entries: np.ndarray
    dense: np.ndarray  # the dense runs, in rows of LANES
    branches: np.ndarray  # of the other runs,
    values: np.ndarray  # with their weights
    biases: np.ndarray
    svm_starts: np.ndarray  # as in the graph
    n_features: int

    def is_empty(self) -> bool:
        """Whether the biases are all that there is."""
        return not len(self.entries)

    def matrix(self) -> scipy.sparse.csr_matrix:
        """The weights as SciPy has them, with a row a feature and a column an SVM."""
        nodes = [self._of_node(node) for node in np.flatnonzero(np.diff(self.svm_starts)).tolist()]
        features, svms, values = map(np.concatenate, zip(*nodes, strict=True))
        return scipy.sparse.csr_matrix((values, (features, svms)), shape=(self.n_features, len(self.biases)))

    def _of_node(self, node: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The feature, SVM and value of each of a node's weights."""
        bits = np.ascontiguousarray(self.bitmaps[node, :, 0], "<u4").view(np.uint8)
        features = np.flatnonzero(np.unpackbits(bits, bitorder="little"))
        entries = self.entries[self.bitmaps[node, 0, 1] :][: len(features)]
        first, end = self.svm_starts[node : node + 2]
        sizes = np.where(entries["size"] > 0, entries["size"], end - first)
        owners = np.repeat(np.arange(len(entries)), sizes)
        branches = np.arange(len(owners)) - (np.cumsum(sizes) - sizes)[owners]  # right for a dense run
        starts, listed = entries["start"][owners].astype(np.int64), entries["size"][owners] > 0
        values, places = np.empty(len(owners), np.float32), (starts + branches)[listed]
        values[~listed] = self.dense.ravel()[(starts * LANES + branches)[~listed]]
        values[listed], branches[listed] = self.values[places], self.branches[places]
        kept = (values != 0) & (branches < end - first)
        return features[owners][kept], first + branches[kept], (values * entries["scale"][owners])[kept]


class ColumnMap(NamedTuple):
    """How the columns on which a node was trained stand for features."""

    features: np.ndarray
    columns: np.ndarray  # each feature's
    shares: np.ndarray  # a feature's weights are its column's, times this

    @staticmethod
    def plain(features: np.ndarray) -> ColumnMap:
        """A column for each feature."""
        return ColumnMap(
            features, np.arange(len(features), dtype=np.uint32), np.ones(len(features), np.float32)
        )

    def largest_shares(self, n_columns: int) -> np.ndarray:
        """For each column, the size of the largest share that any of its features has."""
        largest = np.zeros(n_columns, np.float32)
        np.maximum.at(largest, self.columns, np.abs(self.shares))
        return largest


class WeightEntries(NamedTuple):
    """Some of a node's weights, one by one."""

    columns: np.ndarray
    branches: np.ndarray
    values: np.ndarray


class NodeWeights(NamedTuple):
    """One node's part of `Weights`."""

    features: np.ndarray  # in rising order, one for each entry
    entries: np.ndarray
    dense: np.ndarray
    branches: np.ndarray
    values: np.ndarray

    @staticmethod
    def empty(rounded: bool) -> NodeWeights:
        """The part of a node that has no SVM."""
        kind = np.int8 if rounded else np.float32
        runs = np.empty((0, LANES), kind), np.empty(0, np.uint8), np.empty(0, kind)
        return NodeWeights(np.empty(0, np.uint32), np.empty(0, ENTRY), *runs)


def pack(listed: WeightEntries, columns: ColumnMap, n_svms: int, rounded: bool) -> NodeWeights:
    """Lay out a node's weights in runs. Rounding makes the largest of each run 127 or -127."""
    sizes, largest = _measure(listed, len(columns.features))
    scales = largest / np.float32(127) if rounded else np.ones_like(largest)
    values = np.rint(listed.values / scales[listed.columns]).astype(np.int8) if rounded else listed.values
    n_rows = -(-n_svms // LANES)
    is_dense = sizes >= _DENSE_SHARE * n_rows * LANES
    runs = np.empty(len(sizes), ENTRY)
    runs["scale"], runs["size"] = scales, np.where(is_dense, 0, sizes)
    dense_starts, listed_starts = (np.cumsum(is_dense) - 1) * n_rows, np.cumsum(runs["size"]) - runs["size"]
    runs["start"] = np.where(is_dense, dense_starts, listed_starts)

    used = np.flatnonzero(sizes[columns.columns])
    used = used[np.argsort(columns.features[used])]
    entries = runs.take(columns.columns[used])
    entries["scale"] *= columns.shares[used]
    dense = np.zeros((np.count_nonzero(is_dense) * n_rows, LANES), values.dtype)
    n_listed = int(runs["size"].sum())
    branches, listed_values = np.empty(n_listed, np.uint32), np.empty(n_listed, values.dtype)
    _fill_runs(listed._replace(values=values), runs, dense, branches, listed_values)
    branches = branches.astype(np.min_scalar_type(max(n_svms - 1, 0)))
    return NodeWeights(columns.features[used], entries, dense, branches, listed_values)


def join(
    nodes: Sequence[NodeWeights], biases: np.ndarray, svm_starts: np.ndarray, n_features: int
) -> Weights:
    """The weights of a graph, from those of each node in turn, whose entries are renumbered in place."""
    bitmaps = np.zeros((len(nodes), -(-n_features // FEATURES_PER_WORD), 2), np.uint32)
    n_entries = n_dense = n_listed = 0
    for node, bitmap in zip(nodes, bitmaps, strict=True):
        _mark(node.features, n_entries, bitmap)
        node.entries["start"] += np.where(node.entries["size"] > 0, np.uint32(n_listed), np.uint32(n_dense))
        n_entries += len(node.entries)
        n_dense += len(node.dense)
        n_listed += len(node.values)
    _, *parts = zip(*nodes, strict=True)
    entries, dense, branches, values = map(np.concatenate, parts)
    return Weights(bitmaps, entries, dense, branches, values, biases, svm_starts, n_features)


def from_matrix(matrix: scipy.sparse.csr_matrix, biases: np.ndarray, svm_starts: np.ndarray) -> Weights:
    """The inverse of `Weights.matrix`, with nothing rounded."""
    by_svm, nodes = matrix.tocsc(), []
    by_svm.eliminate_zeros()
    for first, end in zip(svm_starts[:-1].tolist(), svm_starts[1:].tolist(), strict=True):
        own = by_svm[:, first:end].tocoo()
        features, columns = np.unique(own.row.astype(np.uint32), return_inverse=True)
        listed = WeightEntries(columns.astype(np.uint32), own.col.astype(np.uint32), own.data)
        nodes.append(pack(listed, ColumnMap.plain(features), end - first, rounded=False))
    return join(nodes, biases, svm_starts, matrix.shape[0])


@kernel
def _measure(listed: WeightEntries, n_columns: int) -> tuple[np.ndarray, np.ndarray]:
    """How many weights each column has, and the size of its largest."""
    sizes, largest = np.zeros(n_columns, np.int64), np.zeros(n_columns, np.float32)
    for i in range(len(listed.values)):
        column = listed.columns[i]
        sizes[column] += 1
        largest[column] = max(largest[column], abs(listed.values[i]))
    return sizes, largest


@kernel
def _fill_runs(
    listed: WeightEntries, runs: np.ndarray, dense: np.ndarray, branches: np.ndarray, values: np.ndarray
) -> None:
    """Put each weight in its column's run."""
    filled = np.zeros(len(runs), np.uint32)
    for i in range(len(listed.values)):
        column, branch = listed.columns[i], listed.branches[i]
        if runs[column].size:
            at = runs[column].start + filled[column]
            branches[at], values[at] = branch, listed.values[i]
            filled[column] += 1
        else:
            dense[runs[column].start + branch // LANES, branch % LANES] = listed.values[i]


@kernel
def _mark(features: np.ndarray, first_entry: int, bitmap: np.ndarray) -> None:
    """Fill a node's bitmap from its features, which rise."""
    at = 0
    for word in range(len(bitmap)):
        bitmap[word, 1] = first_entry + at
        while at < len(features) and features[at] // FEATURES_PER_WORD == word:
            bitmap[word, 0] |= 1 << (features[at] % FEATURES_PER_WORD)
            at += 1
