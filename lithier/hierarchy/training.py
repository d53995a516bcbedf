"""Train the SVMs of every node, in threads. The result does not depend on their number."""

from dataclasses import dataclass

import numpy as np

from lithier.compiled.lanes import LANES
from lithier.compiled.rows import Rows, as_matrix, as_rows, take
from lithier.hierarchy.documents import Documents
from lithier.hierarchy.graph import Graph
from lithier.hierarchy.merging import take_merged
from lithier.hierarchy.solver import Descent, prune, solve
from lithier.hierarchy.weights import Columns, Listed, NodeWeights, Weights, join, pack
from lithier.selection.terms import information_gain
from lithier.threads import count_threads, thread_map


@dataclass(frozen=True)
class Trainer:
    """One fit. The settings are those of `RelaxedHierarchyClassifier`, whose `prune` gives the floor."""

    documents: Documents
    graph: Graph
    descent: Descent
    floor: float
    shared: str
    features_per_class: int | None
    seed: int

    def train(self, n_jobs: int | None) -> Weights:
        """The weights of every node. A node that is most of the work gets all threads, and any other one."""
        graph, biases = self.graph, np.zeros(self.graph.svm_starts[-1], np.float32)
        is_large = self._large_nodes(count_threads(n_jobs))
        large, small = np.flatnonzero(is_large).tolist(), np.flatnonzero(~is_large).tolist()
        trained = [self._train_node(node, biases, n_jobs) for node in large]
        trained += thread_map(lambda node: self._train_node(node, biases, 1), small, n_jobs)
        in_order = [trained[place] for place in np.argsort(large + small)]
        return join(in_order, biases, graph.svm_starts, self.documents.rows.n_columns)

    def _large_nodes(self, n_threads: int) -> np.ndarray:
        """Marks the nodes that have more than one thread's share of the work, and blocks to share out."""
        graph = self.graph
        n_blocks = -(-np.diff(graph.svm_starts) // LANES)
        n_rows = np.add.reduceat(self.documents.class_sizes()[graph.class_codes], graph.class_starts[:-1])
        work = n_rows * n_blocks
        return (n_blocks > 1) & (work * n_threads > work.sum())

    def _train_node(self, node: int, biases: np.ndarray, n_jobs: int | None) -> NodeWeights:
        """Train a node's SVMs in blocks of sixteen, and write their biases in place."""
        first, end = self.graph.svm_starts[node : node + 2].tolist()
        if first == end:
            return NodeWeights.empty(rounded=self.floor > 0)
        kinds, signs = self._signed_labels(node) if end - first == 1 else self._labels(node)
        chosen, places = self.documents.rows_by_kind.of(kinds)
        rows, columns = self._rows(node, chosen, signs.argmax(axis=1)[places])
        floors = np.float32(self.floor) / columns.largest_shares(rows.n_columns)

        def train_block(svm: int) -> Listed:
            width, lanes = min(LANES, end - svm), np.zeros((len(kinds), LANES), np.float32)
            lanes[:, :width] = signs[:, svm - first : svm - first + width]
            weights = solve(rows, places, lanes, self.descent, (self.seed + svm) % 2**32)
            biases[svm : svm + width] = weights[-1, :width]
            return Listed(*prune(weights, floors, svm - first))

        blocks = thread_map(train_block, range(first, end, LANES), n_jobs)
        listed = Listed(*map(np.concatenate, zip(*blocks, strict=True)))
        return pack(listed, columns, end - first, rounded=self.floor > 0)

    def _labels(self, node: int) -> tuple[np.ndarray, np.ndarray]:
        """The kinds of row that the node trains on, and the label of each, 1 or -1, for each branch."""
        classes, branches = self.graph.placements(node)
        holders, places = self.documents.kinds_by_class.of(classes)
        # The root has every row, even one with no label.
        kinds = np.arange(self.documents.n_kinds) if node == 0 else np.unique(holders)
        signs = np.full((len(kinds), branches[-1] + 1), -1, np.int8)
        signs[np.searchsorted(kinds, holders), branches[places]] = 1
        return kinds, signs

    def _signed_labels(self, node: int) -> tuple[np.ndarray, np.ndarray]:
        """The same for two branches with one SVM. A class that goes down both comes twice, or not at all."""
        classes, branches = self.graph.placements(node)
        kept = ~np.isin(classes, self.graph.shared_classes(node) if self.shared == "drop" else [])
        return classes[kept], np.array([[1, -1], [-1, 1]])[branches[kept]]

    def _rows(self, node: int, chosen: np.ndarray, branches: np.ndarray) -> tuple[Rows, Columns]:
        """What the solver is given of the chosen rows, which go down these branches."""
        if not self.features_per_class:
            return self._take(self.documents.rows, chosen)
        rows, features = take(self.documents.rows, chosen)
        budget = self.features_per_class * len(self.graph.classes(node))
        if budget < len(features):
            best = np.lexsort((features, -information_gain(as_matrix(rows), branches)))[:budget]
            rows, features = as_rows(as_matrix(rows)[:, best]), features[best]
        rows, columns = self._take(rows, np.arange(len(chosen)))
        return rows, columns._replace(features=features[columns.features])

    def _take(self, rows: Rows, chosen: np.ndarray) -> tuple[Rows, Columns]:
        if self.floor > 0:
            return take_merged(rows, chosen)
        rows, features = take(rows, chosen)
        return rows, Columns.plain(features)
