"""The hierarchy's shape: a directed acyclic graph of class sets, in flat arrays."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

ClassSet = tuple[int, ...]


class Graph(NamedTuple):
    """A graph of class sets. Node 0 is the root, and a child has a higher number than its parents.

    A node's branches are its children or, in a leaf, its classes. It has one SVM per branch, or one fewer:
    two branches that exclude each other share an SVM (positive for the first), and a single branch needs
    none.
    """

    child_starts: np.ndarray
    child_nodes: np.ndarray
    class_starts: np.ndarray
    class_codes: np.ndarray
    svm_starts: np.ndarray

    @property
    def n_nodes(self) -> int:
        """The number of nodes, including the root and the leaves."""
        return len(self.child_starts) - 1

    @property
    def n_branches(self) -> np.ndarray:
        """The number of branches of each node."""
        n_children = np.diff(self.child_starts)
        return np.where(n_children > 0, n_children, np.diff(self.class_starts))

    def with_svm_per_branch(self, nodes: np.ndarray) -> "Graph":
        """Return a copy in which the nodes marked True have one SVM per branch, even with two branches."""
        n_svms = np.where(nodes, self.n_branches, np.diff(self.svm_starts))
        return self._replace(svm_starts=_starts(n_svms))

    def children(self, node: int) -> np.ndarray:
        """Return the nodes directly below this one; none for a leaf."""
        return self.child_nodes[self.child_starts[node] : self.child_starts[node + 1]]

    def classes(self, node: int) -> np.ndarray:
        """Return the classes at or below a node, in ascending order."""
        return self.class_codes[self.class_starts[node] : self.class_starts[node + 1]]

    def branches(self, node: int) -> list[np.ndarray]:
        """Return the classes under each branch."""
        children = self.children(node)
        if len(children):
            return [self.classes(child) for child in children]
        return list(self.classes(node)[:, None])

    def placements(self, node: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the node's (class, branch number) pairs as two arrays, ordered by branch."""
        if not len(self.children(node)):
            return self.classes(node), np.arange(len(self.classes(node)))
        branches = self.branches(node)
        sizes = [len(branch) for branch in branches]
        return np.concatenate(branches), np.repeat(range(len(branches)), sizes)

    def shared_classes(self, node: int) -> np.ndarray:
        """Return the classes that go down more than one branch."""
        codes, counts = np.unique(self.placements(node)[0], return_counts=True)
        return codes[counts > 1]

    def paths(self) -> list[list[int]]:
        """Return, for each node, a longest path to it from the root."""
        paths = [[0]] * self.n_nodes
        for node in range(self.n_nodes):
            for child in self.children(node):
                paths[child] = max(paths[child], [*paths[node], int(child)], key=len)
        return paths

    def parents(self) -> np.ndarray:
        """Return the node before each in its `paths`, and -1 for the root."""
        parents = np.full(self.n_nodes, -1)
        for node, path in enumerate(self.paths()):
            if len(path) > 1:
                parents[node] = path[-2]
        return parents

    def summary(self) -> dict[str, int]:
        """Return the number of nodes, the depth and the size of the largest leaf, for a report."""
        leaf_sizes = np.diff(self.class_starts)[np.diff(self.child_starts) == 0]
        depth = max(len(path) for path in self.paths()) - 1
        return {"nodes": self.n_nodes, "depth": depth, "largest_leaf": int(leaf_sizes.max())}


def link(children: Mapping[ClassSet, Sequence[ClassSet]]) -> Graph:
    """Build the graph in which each class set has the given children, which must be smaller sets."""
    nodes = sorted(children, key=len, reverse=True)
    number = {node: i for i, node in enumerate(nodes)}
    child_starts = _starts([len(children[node]) for node in nodes])
    class_starts = _starts([len(node) for node in nodes])
    child_nodes = [number[child] for node in nodes for child in children[node]]
    return Graph(
        child_starts=child_starts,
        child_nodes=np.array(child_nodes, dtype=np.int64),
        class_starts=class_starts,
        class_codes=np.concatenate(nodes, dtype=np.int64),
        svm_starts=svm_starts(child_starts, class_starts),
    )


def svm_starts(child_starts: np.ndarray, class_starts: np.ndarray) -> np.ndarray:
    """Return the index of each node's first SVM, assuming that a node with two branches has one SVM."""
    n_children = np.diff(child_starts)
    n_branches = np.where(n_children > 0, n_children, np.diff(class_starts))
    return _starts(np.where(n_branches > 2, n_branches, n_branches - 1))


def _starts(sizes: Sequence[int] | np.ndarray) -> np.ndarray:
    return np.concatenate([[0], np.cumsum(sizes)], dtype=np.int64)
