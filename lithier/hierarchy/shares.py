"""What each feature of a row adds to the margins on the path to its best class."""

import numpy as np

from lithier.compiled import inner, kernel
from lithier.compiled.intrinsics import LANES
from lithier.compiled.sparse import CsrArrays
from lithier.hierarchy.graph import Graph
from lithier.hierarchy.search import Routes
from lithier.hierarchy.weights import Weights, find_entry


def path_shares(
    rows: CsrArrays, routes: Routes, graph: Graph, parents: np.ndarray, weights: Weights
) -> CsrArrays:
    """Return the rows with each value times its weights on the row's path. See `Graph.parents`."""
    summed = np.zeros_like(rows.values)
    best_classes = routes.classes[:, 0].copy()
    best_leaves = routes.leaves[:, 0].copy()
    _sum_weights(rows, best_classes, best_leaves, graph, parents, weights, summed)
    return rows._replace(values=summed * rows.values)


@kernel
def _sum_weights(
    rows: CsrArrays,
    classes: np.ndarray,
    leaves: np.ndarray,
    graph: Graph,
    parents: np.ndarray,
    weights: Weights,
    summed: np.ndarray,
) -> None:
    """Go up from each row's leaf, and add to `summed` the weights of each branch that the row took."""
    for row in range(len(classes)):
        node = leaves[row]
        branch = _position(classes[row], graph.class_codes, graph.class_starts, node)
        while True:
            n_svms = graph.svm_starts[node + 1] - graph.svm_starts[node]
            sign = np.float32(1)
            if n_svms == 1 and branch == 1:  # two branches share an SVM, which is positive for the first
                sign = np.float32(-1)
                branch = 0
            for position in range(rows.starts[row], rows.starts[row + 1]):
                entry, is_used = find_entry(weights.bitmaps[node], rows.columns[position])
                if is_used:
                    summed[position] += sign * _weight(weights, entry, branch)
            if node == 0:
                break
            branch = _position(node, graph.child_nodes, graph.child_starts, parents[node])
            node = parents[node]


@inner
def _position(item: int, items: np.ndarray, starts: np.ndarray, node: int) -> int:
    """Return the item's position among those of a node."""
    for position in range(starts[node], starts[node + 1]):
        if items[position] == item:
            return position - starts[node]
    return 0


@inner
def _weight(weights: Weights, entry: np.uint64, branch: int) -> np.float32:
    """Return an entry's weight for one branch."""
    run = weights.entries[entry]
    if run.size == 0:
        return np.float32(weights.dense[run.start + branch // LANES, branch % LANES]) * run.scale
    for position in range(run.start, run.start + run.size):
        if weights.branches[position] == branch:
            return np.float32(weights.values[position]) * run.scale
    return np.float32(0)
