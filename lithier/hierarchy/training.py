"""Train the SVMs of every node, in threads. The result does not depend on their number."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from lithier.hierarchy.documents import Documents
from lithier.hierarchy.graph import Graph
from lithier.hierarchy.lanes import LANES
from lithier.hierarchy.routing import Entries, Weights
from lithier.hierarchy.rows import Rows, as_matrix, as_rows, take
from lithier.hierarchy.solver import prune, solve
from lithier.selection.terms import information_gain
from lithier.threads import count_threads, thread_map


@dataclass(frozen=True)
class Trainer:
    documents: Documents
    graph: Graph
    cost: float
    tol: float
    max_passes: int
    floor: float
    shared: str
    features_per_class: int | None
    seed: int

    def train(self, n_jobs: int | None) -> Weights:
        biases = np.zeros(self.graph.svm_starts[-1], np.float32)
        tasks = self._tasks(count_threads(n_jobs))
        results = thread_map(lambda task: self._train_blocks(*task, biases), tasks, n_jobs)
        parts = [part for result in results for part in result]
        return Weights.gather(parts, self.documents.rows.n_columns, biases)

    def _tasks(self, n_threads: int) -> list[tuple[int, np.ndarray]]:
        """A node with the first SVM of each block to train. Only a large node is cut up."""
        graph = self.graph
        blocks = [np.arange(first, end, LANES) for first, end in pairwise(graph.svm_starts)]
        sizes = np.add.reduceat(self.documents.class_sizes()[graph.class_codes], graph.class_starts[:-1])
        work = sizes.clip(1) * np.array([len(firsts) for firsts in blocks])
        return [
            (node, part)
            for node in np.flatnonzero(work).tolist()
            for part in np.array_split(blocks[node], -(-n_threads * work[node] // work.sum()))
            if len(part)
        ]

    def _train_blocks(self, node: int, firsts: np.ndarray, biases: np.ndarray) -> list[Entries]:
        classes, signs = self._labels(node)
        chosen, kinds = self.documents.rows_by_kind.of(classes)
        rows, features = take(self.documents.rows, chosen)
        if self.features_per_class:
            rows, features = self._select(node, rows, features, signs.argmax(axis=1)[kinds])
        parts = []
        for first in firsts.tolist():
            block = signs[:, first - self.graph.svm_starts[node] : self._n_svms(node)][:, :LANES]
            lanes = np.zeros((len(classes), LANES), np.float32)
            lanes[:, : block.shape[1]] = block
            seed = (self.seed + first) % 2**32
            weights = solve(rows, kinds, lanes, self.cost, self.tol, self.max_passes, seed)
            biases[first : first + block.shape[1]] = weights[-1, : block.shape[1]]
            parts.append(prune(weights, features, first, self.floor))
        return parts

    def _n_svms(self, node: int) -> int:
        return self.graph.svm_starts[node + 1] - self.graph.svm_starts[node]

    def _labels(self, node: int) -> tuple[np.ndarray, np.ndarray]:
        """The classes that the node trains on, and the label of each for each branch."""
        branches = self.graph.branches(node)
        if self._n_svms(node) < len(branches):
            if self.shared == "drop":
                branches = [np.setdiff1d(own, other) for own, other in (branches, branches[::-1])]
            sides = np.repeat([[1, -1], [-1, 1]], [len(branch) for branch in branches], axis=0)
            return np.concatenate(branches), sides
        holders, places = self.documents.kinds_by_class.of(np.concatenate(branches))
        kinds = np.unique(holders) if node else np.arange(self.documents.n_kinds)
        signs = np.full((len(kinds), len(branches)), -1, np.int8)
        owners = np.repeat(np.arange(len(branches)), [len(branch) for branch in branches])
        signs[np.searchsorted(kinds, holders), owners[places]] = 1
        return kinds, signs

    def _select(self, node: int, rows: Rows, features: np.ndarray, branches: np.ndarray) -> tuple:
        """Keep the features that tell the node's branches apart best: so many for each of its classes."""
        budget = (self.features_per_class or 0) * len(self.graph.classes(node))
        if budget >= len(features):
            return rows, features
        matrix = as_matrix(rows)
        best = np.lexsort((features, -information_gain(matrix, branches)))[:budget]
        return as_rows(matrix[:, best]), features[best]
