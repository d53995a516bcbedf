"""Describe a model: what it was trained on, and its hierarchy with the top terms of each branch."""

from collections.abc import Mapping
from numbers import Integral
from typing import Any, NotRequired, TypedDict

import numpy as np

from lithier.errors import LithierError
from lithier.hierarchy.unpacking import node_weights
from lithier.model.model import Model

# A branch leads to a node or to a class, and `class` cannot be a name in a class statement.
Branch = TypedDict("Branch", {"node": NotRequired[int], "class": NotRequired[Any], "terms": list[str]})


class Node(TypedDict):
    """A node of the hierarchy. `shared` are the classes that go down more than one of its branches."""

    node: int
    classes: list[Any]
    shared: list[Any]
    branches: list[Branch]


class Description(TypedDict):
    """What `lithier inspect --json` prints."""

    classes: list[Any]
    features: int
    weighting: str | None  # of the terms, in words
    weights: int
    nodes: int
    depth: int
    largest_leaf: int
    parameters: Mapping[str, Any]
    trained_on: Mapping[str, Any] | None  # this and the next are a `Provenance`
    calibrated_on: Mapping[str, Any] | None
    titles: Mapping[str, str]
    hierarchy: list[Node]


def describe(model: Model, n_terms: int) -> Description:
    """Describe the hierarchy, with the highest-weighted words of each branch."""
    if not isinstance(n_terms, Integral) or n_terms < 0:
        raise LithierError(f"terms must be a whole number of 0 or more, not {n_terms!r}.")
    shape = model.graph.summary()
    weights = model.weights
    term_weights = model.space.term_weights
    nodes = range(model.graph.n_nodes)
    # A slice of the weights at a time, since all would take many times the model's memory.
    parts = (part for node in nodes for part in node_weights(weights, node, weights.n_features))
    extractor = model.space.extractors[0]
    is_named = np.array([bool(extractor.term(feature)) for feature in range(len(extractor))])
    hierarchy = []
    for node in nodes:
        terms = _branch_terms(model, node, is_named, n_terms)
        hierarchy.append(_describe_node(model, node, terms))
    weighting = term_weights.name if term_weights else None
    trained_on = model.trained_on.as_json() if model.trained_on else None
    calibrated_on = model.calibrated_on.as_json() if model.calibrated_on else None
    return Description(
        classes=model.classes.tolist(),
        features=weights.n_features,
        weighting=weighting,
        weights=sum(len(part.values) for part in parts),
        nodes=shape["nodes"],
        depth=shape["depth"],
        largest_leaf=shape["largest_leaf"],
        parameters=model.parameters,
        trained_on=trained_on,
        calibrated_on=calibrated_on,
        titles=model.titles,
        hierarchy=hierarchy,
    )


def _describe_node(model: Model, node: int, terms: list[list[str]]) -> Node:
    classes = model.classes[model.graph.classes(node)].tolist()
    shared = model.classes[model.graph.shared_classes(node)].tolist()
    children = model.graph.children(node).tolist()
    branches: list[Branch]
    if children:
        branches = [{"node": child, "terms": words} for child, words in zip(children, terms, strict=True)]
    else:
        branches = [{"class": name, "terms": words} for name, words in zip(classes, terms, strict=True)]
    return Node(node=node, classes=classes, shared=shared, branches=branches)


def _branch_terms(model: Model, node: int, is_named: np.ndarray, n_terms: int) -> list[list[str]]:
    """Return, for each branch, the terms of the first block that weigh most in its favour.

    `is_named` marks those that are stored by name, and not only as a hash.
    """
    graph = model.graph
    extractor = model.space.extractors[0]
    first_svm = graph.svm_starts[node]
    n_branches = len(graph.children(node)) or len(graph.classes(node))
    shares_an_svm = graph.svm_starts[node + 1] - first_svm < n_branches
    best = _BestFeatures(n_branches, n_terms)
    for features, svms, values in node_weights(model.weights, node, len(extractor)):
        if shares_an_svm:
            branches = (values < 0).astype(np.int64)
            values = abs(values)
        else:
            branches = svms - first_svm
        named = is_named[features]
        best.add(branches[named], features[named], values[named])
    terms = []
    for features in best.by_branch():
        distinct = dict.fromkeys(extractor.term(feature) for feature in features)
        terms.append(list(distinct))
    return terms


class _BestFeatures:
    """Keeps each branch's `n` features of highest positive weight. A tie goes to the earlier feature."""

    def __init__(self, n_branches: int, n: int) -> None:
        self._n = n
        self._to_beat = np.zeros(n_branches, np.float32)
        self._branches = np.zeros(0, np.int64)
        self._features = np.zeros(0, np.int64)
        self._values = np.zeros(0, np.float32)

    def add(self, branches: np.ndarray, features: np.ndarray, values: np.ndarray) -> None:
        """Consider the weights of features that come after all those added so far."""
        better = values > self._to_beat[branches]
        branches = np.append(self._branches, branches[better])
        features = np.append(self._features, features[better])
        values = np.append(self._values, values[better])
        order = np.lexsort((features, -values, branches))
        ranks = np.arange(len(order)) - np.searchsorted(branches[order], branches[order])
        kept = order[ranks < self._n]
        self._branches = branches[kept]
        self._features = features[kept]
        self._values = values[kept]
        last = order[ranks == self._n - 1]
        self._to_beat[branches[last]] = values[last]

    def by_branch(self) -> list[np.ndarray]:
        """Return each branch's features, best first."""
        return np.split(self._features, np.searchsorted(self._branches, np.arange(1, len(self._to_beat))))
