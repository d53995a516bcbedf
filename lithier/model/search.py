"""From rows of inputs to their best classes."""

from typing import NamedTuple

import numpy as np

from lithier.hierarchy.graph import Graph
from lithier.hierarchy.routing import Routes, Weights, route
from lithier.hierarchy.rows import as_rows
from lithier.text.feature_space import FeatureSpace
from lithier.text.inputs import Inputs

_CHARACTERS_A_BATCH = 4_000_000


class Search(NamedTuple):
    """What a search found for each row."""

    routes: Routes
    has_word: np.ndarray  # whether the row has a word that training met


def search(
    space: FeatureSpace, graph: Graph, weights: Weights, inputs: Inputs, beam: int, k: int, n_jobs: int | None
) -> Search:
    """The `k` best classes of any number of rows, without holding all their features at once."""
    found = []
    for part in inputs.in_batches(_CHARACTERS_A_BATCH):
        features = space.transform(part, n_jobs)
        has_word = space.has_word(part, features)
        found.append((*route(as_rows(features), graph, weights, beam, k, n_jobs), has_word))
    *routes, has_word = map(np.concatenate, zip(*found, strict=True))
    return Search(Routes(*routes), has_word)
