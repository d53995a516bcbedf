"""The paper's way to split: 2-means on a node's documents (Du et al. 2018, Table 1)."""

import warnings
from collections import deque

import numpy as np

from lithier.compiled.rows import take
from lithier.errors import LithierWarning
from lithier.hierarchy.documents import Documents
from lithier.hierarchy.graph import ClassSet, Graph, link
from lithier.hierarchy.two_means import two_means


def split_by_documents(documents: Documents, delta: float, max_nodes: int, seed: int) -> Graph:
    """Split each node in two, breadth first, until none can be split or there are `max_nodes`."""
    root = tuple(range(documents.n_classes))
    children: dict[ClassSet, list[ClassSet]] = {root: []}
    queue = deque([root])
    while queue and len(children) + 2 <= max_nodes:
        node = queue.popleft()
        children[node] = _split(documents, node, delta, seed)
        for child in children[node]:
            if child not in children:
                children[child] = []
                queue.append(child)
    if any(len(node) > 1 for node in queue):
        message = f"The hierarchy reached max_nodes={max_nodes}; the nodes not yet split are leaves."
        warnings.warn(f"{message} Raise max_nodes or delta.", LithierWarning, stacklevel=2)
    return link(children)


def _split(documents: Documents, node: ClassSet, delta: float, seed: int) -> list[ClassSet]:
    chosen, places = documents.of_classes(node)
    if len(node) == 1 or not len(chosen):
        return []
    # Seeded by the class set, so that hierarchies at different deltas cluster a common node alike.
    second = two_means(take(documents.rows, chosen)[0], np.random.default_rng([seed, *node]))
    sizes = np.bincount(places, minlength=len(node)).clip(1)
    leanings = np.bincount(places, np.where(second, 1, -1), len(node)) / sizes  # eq. 4
    return relax(node, leanings, delta)


def relax(node: ClassSet, leanings: np.ndarray, delta: float) -> list[ClassSet]:
    """The two children of eq. 5, or none if one of them would be the node itself.

    >>> relax((0, 1, 2), np.array([-0.8, 0.2, 0.6]), delta=0.6)
    [(0, 1), (1, 2)]
    """
    reach = 1 - delta + 1e-12  # a class exactly on the boundary goes both ways, whatever the rounding
    left = tuple(code for code, leaning in zip(node, leanings, strict=True) if leaning <= reach)
    right = tuple(code for code, leaning in zip(node, leanings, strict=True) if leaning >= -reach)
    return [] if node in (left, right) else [left, right]
