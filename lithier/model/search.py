"""From rows of inputs to their best classes."""

from typing import NamedTuple

import numpy as np

from lithier.hierarchy.graph import Graph
from lithier.hierarchy.routing import Routes, route
from lithier.hierarchy.weights import Weights
from lithier.text.feature_space import FeatureSpace
from lithier.text.inputs import Inputs, batches
from lithier.text.ngrams import CHARACTERS_A_BATCH
from lithier.threads import thread_map


class Search(NamedTuple):
    """What a search found for each row."""

    routes: Routes
    has_word: np.ndarray  # whether the row has a word that training met


def search(
    space: FeatureSpace, graph: Graph, weights: Weights, inputs: Inputs, beam: int, k: int, n_jobs: int | None
) -> Search:
    """The `k` best classes of any number of rows. Each thread takes a small batch from text to classes."""

    def search_batch(span: slice) -> tuple[np.ndarray, ...]:
        features, has_word = space.read(inputs.take(span))
        return *route(features, graph, weights, beam, k, n_jobs=1), has_word

    space.prepare(inputs, n_jobs)
    found = thread_map(search_batch, batches(inputs.sizes(), CHARACTERS_A_BATCH), n_jobs)
    *routes, has_word = map(np.concatenate, zip(*found, strict=True))
    return Search(Routes(*routes), has_word)
