"""What a figure of a hierarchy needs."""

from collections.abc import Sequence

import numpy as np

from lithier.experiment.outcome import Drawing, DrawnNode
from lithier.hierarchy.graph import Graph

_MOST_NODES = 40


def drawing_of(graph: Graph, names: Sequence[str]) -> Drawing:
    """The top of the graph: as many whole levels as a figure can hold, and at least two."""
    depths = np.array([len(path) for path in graph.paths()])
    n_levels = max(2, int(np.searchsorted(np.bincount(depths).cumsum(), _MOST_NODES, side="right")) - 1)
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
    return Drawing(names=list(names), nodes=nodes, n_nodes=graph.n_nodes)
