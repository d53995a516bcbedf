"""Which terms a model relies on: for one prediction, and for each branch of its hierarchy."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from functools import cached_property
from itertools import islice, pairwise
from typing import Any, NotRequired, TypedDict

import numpy as np
from scipy import sparse

from lithier.hierarchy.search import Routes
from lithier.model.model import Model
from lithier.text.blocks import Categories, Extractor
from lithier.text.inputs import Inputs
from lithier.text.ngrams import Vocabulary
from lithier.text.words import spaced_words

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
    weights: int
    nodes: int
    depth: int
    largest_leaf: int
    parameters: Mapping[str, Any]
    trained_on: Mapping[str, Any] | None  # this and the next are a `Provenance`
    calibrated_on: Mapping[str, Any] | None
    titles: Mapping[str, str]
    hierarchy: list[Node]


class Explainer:
    """Explains a model from its weights arranged by SVM, a layout that prediction does not need."""

    def __init__(self, model: Model) -> None:
        self._model, self._graph = model, model.graph
        self._paths = self._graph.paths()

    @cached_property
    def _weights(self) -> sparse.csr_matrix:
        """The weights, with one row per SVM."""
        weights = self._model.weights.matrix().T.tocsr()
        weights.eliminate_zeros()
        return weights

    def top_terms(self, inputs: Inputs, routes: Routes, n_terms: int) -> Iterator[list[tuple[str, float]]]:
        """Yield, per row, the words, phrases and categories that add most to the margins on its best path.

        All of an embedding's dimensions count as one term.
        """
        features = self._model.space.transform(inputs, n_jobs=1)
        names = {extractor: extractor.terms_in(inputs) for extractor in self._model.space.extractors}
        for row, (code, leaf) in enumerate(zip(routes.classes[:, 0], routes.leaves[:, 0], strict=True)):
            shares = (self._path_signs(code, leaf) @ self._weights).multiply(features[row]).tocsr()
            by_block: dict[Extractor, Counter] = defaultdict(Counter)
            for feature, share in zip(shares.indices.tolist(), shares.data.tolist(), strict=True):
                extractor, number = self._model.space.locate(feature)
                by_block[extractor][names[extractor](number)] += share
            readable: Counter = Counter()
            for extractor, terms in by_block.items():
                readable.update(self._readable_terms(extractor, terms, inputs.columns[extractor.column][row]))
            yield [(term, share) for term, share in readable.most_common(n_terms) if share > 0]

    def describe(self, n_terms: int) -> Description:
        """Describe the hierarchy, with the highest-weighted words of each branch."""
        shape, trained_on, calibrated_on = (
            self._graph.summary(),
            self._model.trained_on,
            self._model.calibrated_on,
        )
        return Description(
            classes=self._model.classes.tolist(),
            features=self._weights.shape[1],
            weights=self._weights.nnz,
            nodes=shape["nodes"],
            depth=shape["depth"],
            largest_leaf=shape["largest_leaf"],
            parameters=self._model.parameters,
            trained_on=trained_on.as_json() if trained_on else None,
            calibrated_on=calibrated_on.as_json() if calibrated_on else None,
            titles=self._model.titles,
            hierarchy=[self._describe_node(node, n_terms) for node in range(self._graph.n_nodes)],
        )

    def _path_signs(self, code: int, leaf: int) -> sparse.csr_matrix:
        """Return one row, with the sign of each SVM's margin on the path to a class."""
        path = self._paths[leaf]
        taken = [self._graph.children(node) == child for node, child in pairwise(path)]
        taken.append(self._graph.classes(leaf) == code)
        svms, signs = zip(
            *(self._graph.svm(node, int(branch.argmax())) for node, branch in zip(path, taken, strict=True)),
            strict=True,
        )
        return sparse.csr_matrix((signs, ([0] * len(svms), svms)), (1, self._weights.shape[0]), np.float32)

    def _readable_terms(self, extractor: Extractor, terms: Counter, cell: str) -> Mapping[str, float]:
        if isinstance(extractor, Categories):
            column = self._model.layout.inputs[extractor.column]
            return {f"{column}={value}": share for value, share in terms.items()}
        if isinstance(extractor, Vocabulary) and extractor.ngrams.of_characters:
            return _attribute_to_words(terms, spaced_words(cell, extractor.ngrams.tokeniser).split())
        return terms

    def _describe_node(self, node: int, n_terms: int) -> Node:
        graph, names = self._graph, self._model.classes
        classes, branches = names[graph.classes(node)].tolist(), list[Branch]()
        for branch, child in enumerate(graph.children(node).tolist()):
            branches.append({"node": child, "terms": self._branch_terms(node, branch, n_terms)})
        for branch, name in enumerate(() if branches else classes):
            branches.append({"class": name, "terms": self._branch_terms(node, branch, n_terms)})
        return Node(
            node=node, classes=classes, shared=names[graph.shared_classes(node)].tolist(), branches=branches
        )

    def _branch_terms(self, node: int, branch: int, n_terms: int) -> list[str]:
        svm, sign = self._graph.svm(node, branch)
        words = self._weights[svm, : len(self._model.space.blocks[0].extractor)] * sign
        best = words.indices[np.argsort(-words.data, kind="stable")[: np.count_nonzero(words.data > 0)]]
        named = filter(None, map(self._model.space.term, best))
        return list(dict.fromkeys(islice(named, n_terms)))


def _attribute_to_words(ngrams: Mapping[str, float], words: list[str]) -> Mapping[str, float]:
    """Divide each character n-gram's contribution among the words that contain it, for readability."""
    sizes, words_by_ngram = {len(ngram) - 2 for ngram in ngrams}, defaultdict(list)
    for word in dict.fromkeys(words):
        padded = f" {word} "
        in_word = {f"[{padded[i : i + size]}]" for size in sizes for i in range(len(padded) + 1 - size)}
        for ngram in in_word & ngrams.keys():
            words_by_ngram[ngram].append(word)
    shares: dict[str, float] = defaultdict(float)
    for ngram in sorted(words_by_ngram):
        for word in words_by_ngram[ngram]:
            shares[word] += ngrams[ngram] / len(words_by_ngram[ngram])
    return shares
