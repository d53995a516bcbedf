"""Which terms a model relies on: for one prediction, and for each branch of its hierarchy."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
from scipy import sparse

from lithier.model.model import Model
from lithier.model.search import Search
from lithier.text.inputs import Inputs
from lithier.text.words import spaced_words


class Explainer:
    def __init__(self, model: Model) -> None:
        self._model, self._graph = model, model.graph
        self._paths = self._graph.paths()

    @cached_property
    def _weights(self) -> sparse.csr_matrix:
        """A row an SVM."""
        weights = self._model.weights.matrix().T.tocsr()
        weights.eliminate_zeros()
        return weights

    def drivers(
        self, texts: Sequence[str], search: Search, n_terms: int
    ) -> Iterator[list[tuple[str, float]]]:
        """For each text, the words and phrases that add most to the margins on its best class's path."""
        signs = sparse.dok_matrix((len(texts), self._weights.shape[0]), dtype=np.float32)
        for row, (code, leaf) in enumerate(
            zip(search.routes.classes[:, 0], search.routes.leaves[:, 0], strict=True)
        ):
            path = self._paths[leaf]
            branches = [self._graph.children(node) == child for node, child in pairwise(path)]
            for node, taken in zip(path, [*branches, self._graph.classes(leaf) == code], strict=True):
                svm, sign = self._graph.svm(node, int(taken.argmax()))
                signs[row, svm] += sign
        for text, path_signs, features in zip(
            texts, signs.tocsr(), self._model.space.transform(Inputs.of_texts(texts), 1), strict=True
        ):
            shares = (path_signs @ self._weights).multiply(features).tocsr()
            terms = dict(zip(map(self._model.space.term, shares.indices), shares.data.tolist(), strict=True))
            yield [(term, share) for term, share in _by_word(terms, text).most_common(n_terms) if share > 0]

    def describe(self, n_terms: int) -> dict[str, Any]:
        """The hierarchy, with each branch's most telling words."""
        graph, names = self._graph, self._model.classes.tolist()
        nodes = []
        for node in range(graph.n_nodes):
            targets = [{"node": child} for child in graph.children(node).tolist()]
            targets = targets or [{"class": names[code]} for code in graph.classes(node)]
            branches = [
                target | {"terms": self._top_terms(node, i, n_terms)} for i, target in enumerate(targets)
            ]
            classes, shared = (
                [names[code] for code in codes] for codes in (graph.classes(node), graph.shared_classes(node))
            )
            nodes.append({"node": node, "classes": classes, "shared": shared, "branches": branches})
        sizes = {"features": self._weights.shape[1], "weights": self._weights.nnz, **graph.summary()}
        return {"classes": names, **sizes, "parameters": self._model.parameters, "hierarchy": nodes}

    def _top_terms(self, node: int, branch: int, n_terms: int) -> list[str]:
        svm, sign = self._graph.svm(node, branch)
        words = self._weights[svm, : len(self._model.space.blocks[0].extractor)] * sign
        best = np.argsort(-words.data, kind="stable")[:n_terms]
        return [self._model.space.term(words.indices[i]) for i in best if words.data[i] > 0]


def _by_word(terms: dict[str, float], text: str) -> Counter:
    """Nobody reads character n-grams, so each one's share goes to the words that hold it."""
    shares: Any = Counter({term: share for term, share in terms.items() if not term.startswith("[")})
    sizes = {len(term) - 2 for term in terms if term.startswith("[")}
    holders = defaultdict(list)
    for word in dict.fromkeys(spaced_words(text).split()):
        for piece in {
            f"[{f' {word} '[at : at + size]}]" for size in sizes for at in range(len(word) + 3 - size)
        }:
            holders[piece].append(word)
    for piece in sorted(holders.keys() & terms.keys()):
        for word in holders[piece]:
            shares[word] += terms[piece] / len(holders[piece])
    return shares
