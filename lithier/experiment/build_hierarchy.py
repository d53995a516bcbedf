"""The build-hierarchy stage: build a hierarchical classifier's graph, and record its shape."""

from collections.abc import Mapping, Sequence

import numpy as np

from lithier.experiment.results import CellMetrics, Drawing, DrawnNode
from lithier.experiment.train import Problem
from lithier.hierarchy.estimator import Hierarchy
from lithier.hierarchy.graph import Graph

_MAX_NODES = 40


def build_graph(problem: Problem) -> Graph | None:
    """Return the classifier's untrained hierarchy, or None if it is of another kind."""
    if not isinstance(problem.classifier, Hierarchy):
        return None
    return problem.classifier.build(problem.train, problem.labels)


def shape_of(graph: Graph) -> CellMetrics:
    """Return the metrics that describe a hierarchy."""
    shape = graph.summary()
    return CellMetrics(nodes=shape["nodes"], depth=shape["depth"], largest_leaf=shape["largest_leaf"])


def drawing_of(graph: Graph, names: Sequence[str], titles: Mapping[str, str]) -> Drawing:
    """Return the top of the graph for a figure: as many whole levels as fit, and at least two."""
    depths = np.array([len(path) for path in graph.paths()])
    n_nodes_by_depth = np.bincount(depths).cumsum()  # down to each depth, where the root's is 1
    n_fitting = int(np.searchsorted(n_nodes_by_depth, _MAX_NODES, side="right")) - 1
    n_levels = max(2, n_fitting)
    nodes = [
        DrawnNode(
            node=node,
            level=int(depths[node]) - 1,
            classes=graph.classes(node).tolist(),
            shared=graph.shared_classes(node).tolist(),
            children=graph.children(node).tolist(),
        )
        for node in np.flatnonzero(depths <= n_levels).tolist()
    ]
    titled = [f"{name} {titles.get(name, '')}".strip() for name in names]
    return Drawing(names=titled, nodes=nodes, n_nodes=graph.n_nodes)


def count_evaluations(problem: Problem) -> CellMetrics:
    """Return the mean number of SVMs evaluated per test document."""
    if not isinstance(problem.classifier, Hierarchy):
        return CellMetrics()
    return CellMetrics(evaluations=float(problem.classifier.route(problem.test).evaluations.mean()))
