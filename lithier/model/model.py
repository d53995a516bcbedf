"""A trained text classifier, as plain arrays. It needs no scikit-learn, which takes a second to import."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from lithier.hierarchy.graph import Graph
from lithier.hierarchy.routing import Routes, Weights, route
from lithier.hierarchy.rows import as_rows
from lithier.text.feature_space import FeatureSpace, as_texts, batches

_CHARACTERS_A_BATCH = 4_000_000


class Search(NamedTuple):
    features: sparse.csr_matrix
    routes: Routes
    has_word: np.ndarray  # whether each text has a word that training met


class Model(NamedTuple):
    space: FeatureSpace
    graph: Graph
    weights: Weights
    classes: np.ndarray
    parameters: dict[str, Any]  # of `TextClassifier`
    columns: tuple[str, str] = ("text", "label")  # that it was trained on

    def search(self, texts: Iterable[str], k: int, n_jobs: int | None) -> Search:
        features = self.space.transform(texts, n_jobs)
        beam, k = self.parameters["beam"], min(k, len(self.classes))
        routes = route(as_rows(features), self.graph, self.weights, beam, k, n_jobs)
        # Words are the first block, and a row's columns rise.
        has_word = np.diff(features.indptr) > 0
        has_word[has_word] = features.indices[features.indptr[:-1][has_word]] < len(
            self.space.blocks[0].vocabulary
        )
        return Search(features, routes, has_word)

    def search_all(self, texts: Iterable[str], k: int, n_jobs: int | None) -> tuple[Routes, np.ndarray]:
        """The routes and `has_word` of any number of texts, without holding all their features."""

        def parts(texts: list[str]) -> Iterator[tuple[np.ndarray, ...]]:
            for span in batches(np.fromiter(map(len, texts), np.int64) + 2, _CHARACTERS_A_BATCH):
                search = self.search(texts[span], k, n_jobs)
                yield *search.routes, search.has_word

        *routes, has_word = map(np.concatenate, zip(*parts(as_texts(texts)), strict=True))
        return Routes(*routes), has_word
