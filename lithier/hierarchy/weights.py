"""How the SVMs' weights are stored: by node, and within a node by feature.

The search looks up a text's few features in one node at a time. So each node has a bitmap of the features
that it uses. A feature's rank in the bitmap leads to its *entry*, and the entry to its *run*: the feature's
weights for the node's branches. A run with many weights is *dense*, and is added sixteen weights at a time;
any other run is *listed* with its branches. Features that were trained as one column share a run, each with
its own scale.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from lithier.compiled import inner, kernel
from lithier.compiled.intrinsics import LANES, count_ones

ENTRY = np.dtype([("start", "<u4"), ("scale", "<f4"), ("size", "<u2")])  # a size of 0 marks a dense run
FEATURES_PER_WORD = 32
DENSE_SHARE = 0.125  # a run is dense if it would fill this share of its lanes


class Weights(NamedTuple):
    """The SVMs of a graph. Weights are float32, or int8 where they were rounded."""

    bitmaps: np.ndarray  # by node and word: the features in use, and the number of the first one's entry
    entries: np.ndarray
    dense: np.ndarray  # the dense runs, in rows of LANES
    branches: np.ndarray  # the branches of the listed runs
    values: np.ndarray  # the weights of the listed runs
    biases: np.ndarray
    svm_starts: np.ndarray  # as in the graph
    n_features: int

    def is_empty(self) -> bool:
        """Return whether there are no weights other than the biases."""
        return not len(self.entries)


class ColumnMap(NamedTuple):
    """The map from features to the (possibly merged) columns on which a node was trained."""

    features: np.ndarray
    columns: np.ndarray  # each feature's column
    shares: np.ndarray  # a feature's weights are its column's, times this

    @staticmethod
    def plain(features: np.ndarray) -> ColumnMap:
        """Return the map with one column per feature."""
        n_features = len(features)
        return ColumnMap(
            features=features,
            columns=np.arange(n_features, dtype=np.uint32),
            shares=np.ones(n_features, np.float32),
        )

    def largest_shares(self, n_columns: int) -> np.ndarray:
        """Return the largest absolute share among each column's features."""
        largest = np.zeros(n_columns, np.float32)
        np.maximum.at(largest, self.columns, np.abs(self.shares))
        return largest


class WeightEntries(NamedTuple):
    """Some of a node's weights, as (column, branch, value) triples."""

    columns: np.ndarray
    branches: np.ndarray
    values: np.ndarray


class NodeWeights(NamedTuple):
    """One node's part of `Weights`."""

    features: np.ndarray  # in ascending order, one per entry
    entries: np.ndarray
    dense: np.ndarray
    branches: np.ndarray
    values: np.ndarray

    @staticmethod
    def empty(rounded: bool) -> NodeWeights:
        """Return the part of a node that has no SVM."""
        dtype = np.int8 if rounded else np.float32
        return NodeWeights(
            features=np.empty(0, np.uint32),
            entries=np.empty(0, ENTRY),
            dense=np.empty((0, LANES), dtype),
            branches=np.empty(0, np.uint8),
            values=np.empty(0, dtype),
        )


def pack(weights: WeightEntries, columns: ColumnMap, n_svms: int, rounded: bool) -> NodeWeights:
    """Lay out a node's weights in runs. Rounding makes the largest of each run 127 or -127."""
    sizes = np.zeros(len(columns.features), np.int64)
    largest = np.zeros(len(columns.features), np.float32)
    _measure_columns(weights, sizes, largest)
    if rounded:
        scales = largest / np.float32(127)
        values = np.rint(weights.values / scales[weights.columns]).astype(np.int8)
    else:
        scales = np.ones_like(largest)
        values = weights.values

    # Place each column's run.
    n_rows = -(-n_svms // LANES)
    is_dense = sizes >= DENSE_SHARE * n_rows * LANES
    runs = np.empty(len(sizes), ENTRY)
    runs["scale"] = scales
    runs["size"] = np.where(is_dense, 0, sizes)
    dense_starts = (np.cumsum(is_dense) - 1) * n_rows
    listed_starts = np.cumsum(runs["size"]) - runs["size"]
    runs["start"] = np.where(is_dense, dense_starts, listed_starts)

    # Give an entry to each feature whose column has weights.
    used = np.flatnonzero(sizes[columns.columns])
    used = used[np.argsort(columns.features[used])]
    entries = runs.take(columns.columns[used])
    entries["scale"] *= columns.shares[used]

    dense = np.zeros((np.count_nonzero(is_dense) * n_rows, LANES), values.dtype)
    n_listed = int(runs["size"].sum())
    branches = np.empty(n_listed, np.uint32)
    listed_values = np.empty(n_listed, values.dtype)
    n_filled = np.zeros(len(runs), np.uint32)
    _fill_runs(weights._replace(values=values), runs, dense, branches, listed_values, n_filled)
    branches = branches.astype(np.min_scalar_type(max(n_svms - 1, 0)))
    return NodeWeights(
        features=columns.features[used], entries=entries, dense=dense, branches=branches, values=listed_values
    )


def join(
    nodes: Sequence[NodeWeights], biases: np.ndarray, svm_starts: np.ndarray, n_features: int
) -> Weights:
    """Join the nodes' weights into those of the graph. The nodes' entries are renumbered in place."""
    bitmaps = np.zeros((len(nodes), -(-n_features // FEATURES_PER_WORD), 2), np.uint32)
    n_entries = n_dense = n_listed = 0
    for node, bitmap in zip(nodes, bitmaps, strict=True):
        _fill_bitmap(node.features, n_entries, bitmap)
        node.entries["start"] += np.where(node.entries["size"] > 0, np.uint32(n_listed), np.uint32(n_dense))
        n_entries += len(node.entries)
        n_dense += len(node.dense)
        n_listed += len(node.values)
    return Weights(
        bitmaps=bitmaps,
        entries=np.concatenate([node.entries for node in nodes]),
        dense=np.concatenate([node.dense for node in nodes]),
        branches=np.concatenate([node.branches for node in nodes]),
        values=np.concatenate([node.values for node in nodes]),
        biases=biases,
        svm_starts=svm_starts,
        n_features=n_features,
    )


@inner
def find_entry(bitmap: np.ndarray, feature: int) -> tuple[np.uint64, np.uint64]:
    """Return the number of a feature's entry in a node, and 1 if the node uses the feature or else 0."""
    word = np.uint64(feature // FEATURES_PER_WORD)
    bit = np.uint64(feature % FEATURES_PER_WORD)
    used = np.uint64(bitmap[word, 0])
    entry = bitmap[word, 1] + count_ones(used & ((np.uint64(1) << bit) - np.uint64(1)))
    return entry, (used >> bit) & np.uint64(1)


@kernel
def _measure_columns(weights: WeightEntries, sizes: np.ndarray, largest: np.ndarray) -> None:
    """Find the number of weights in each column, and their largest absolute value."""
    for i in range(len(weights.values)):
        column = weights.columns[i]
        sizes[column] += 1
        largest[column] = max(largest[column], abs(weights.values[i]))


@kernel
def _fill_runs(
    weights: WeightEntries,
    runs: np.ndarray,
    dense: np.ndarray,
    branches: np.ndarray,
    values: np.ndarray,
    filled: np.ndarray,
) -> None:
    """Put each weight in its column's run. `filled` counts those that each listed run has so far."""
    for i in range(len(weights.values)):
        column, branch = weights.columns[i], weights.branches[i]
        if runs[column].size:
            position = runs[column].start + filled[column]
            branches[position], values[position] = branch, weights.values[i]
            filled[column] += 1
        else:
            dense[runs[column].start + branch // LANES, branch % LANES] = weights.values[i]


@kernel
def _fill_bitmap(features: np.ndarray, first_entry: int, bitmap: np.ndarray) -> None:
    """Fill a node's bitmap from its features, which are in ascending order."""
    rank = 0
    for word in range(len(bitmap)):
        bitmap[word, 1] = first_entry + rank
        while rank < len(features) and features[rank] // FEATURES_PER_WORD == word:
            bitmap[word, 0] |= 1 << (features[rank] % FEATURES_PER_WORD)
            rank += 1
