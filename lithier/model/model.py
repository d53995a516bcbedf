"""A trained text classifier, as plain arrays. It needs no scikit-learn, which takes a second to import."""

from typing import Any, NamedTuple

import numpy as np

from lithier.formats.layout import Layout
from lithier.hierarchy.graph import Graph
from lithier.hierarchy.routing import Weights
from lithier.model.search import Search, search
from lithier.text.feature_space import FeatureSpace
from lithier.text.inputs import Inputs


class Model(NamedTuple):
    """All that a model file holds."""

    space: FeatureSpace
    graph: Graph
    weights: Weights
    classes: np.ndarray
    parameters: dict[str, Any]  # of `TextClassifier`
    layout: Layout = Layout(("text",), label="label")  # the columns that it was trained on

    def search(self, inputs: Inputs, k: int, n_jobs: int | None) -> Search:
        """Each row's `k` best classes, or all of them if there are fewer."""
        k = min(k, len(self.classes))
        return search(self.space, self.graph, self.weights, inputs, self.parameters["beam"], k, n_jobs)
