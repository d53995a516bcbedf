"""Which terms a model relies on: for one prediction, and for each branch of its hierarchy."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from functools import cache, cached_property
from itertools import pairwise, zip_longest
from typing import Any, NotRequired, TypedDict

import numpy as np

from lithier.compiled.sparse import CsrArrays
from lithier.hierarchy.search import Routes
from lithier.hierarchy.unpacking import node_weights, weights_at
from lithier.model.model import Model
from lithier.text.blocks import Categories, Extractor
from lithier.text.inputs import Inputs, batches
from lithier.text.ngrams import Vocabulary
from lithier.text.words import spaced_words

_CHARACTERS_PER_BATCH = 30_000  # a batch's terms are named by Python strings, which are large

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


class Explainer:
    """Explains a model. It reads only the weights that it needs, and few at a time."""

    def __init__(self, model: Model) -> None:
        self._model, self._graph = model, model.graph
        self._paths = self._graph.paths()

    def top_terms(self, inputs: Inputs, routes: Routes, n_terms: int) -> Iterator[list[tuple[str, float]]]:
        """Yield, per row, the words, phrases and categories that add most to the margins on its best path.

        All of an embedding's dimensions count as one term.
        """
        space, svms_on_path = self._model.space, cache(self._svms_on_path)
        space.prepare(inputs, n_jobs=1)
        for span in batches(inputs.sizes(), _CHARACTERS_PER_BATCH):
            batch = inputs.take(span)
            paths = list(map(svms_on_path, routes.classes[span, 0].tolist(), routes.leaves[span, 0].tolist()))
            for terms in self._shares_by_term(batch, self._shares(space.read(batch)[0], paths)):
                yield [(term, share) for term, share in terms.most_common(n_terms) if share > 0]

    def describe(self, n_terms: int) -> Description:
        """Describe the hierarchy, with the highest-weighted words of each branch."""
        shape, trained_on, calibrated_on = (
            self._graph.summary(),
            self._model.trained_on,
            self._model.calibrated_on,
        )
        weights, nodes = self._model.weights, range(self._graph.n_nodes)
        parts = (part for node in nodes for part in node_weights(weights, node, weights.n_features))
        return Description(
            classes=self._model.classes.tolist(),
            features=weights.n_features,
            weighting=term_weights.name if (term_weights := self._model.space.term_weights) else None,
            weights=sum(len(part.values) for part in parts),
            nodes=shape["nodes"],
            depth=shape["depth"],
            largest_leaf=shape["largest_leaf"],
            parameters=self._model.parameters,
            trained_on=trained_on.as_json() if trained_on else None,
            calibrated_on=calibrated_on.as_json() if calibrated_on else None,
            titles=self._model.titles,
            hierarchy=[self._describe_node(node, n_terms) for node in nodes],
        )

    def _svms_on_path(self, code: int, leaf: int) -> list[tuple[int, int]]:
        """Return each SVM on the path to a class, with the sign of its margin."""
        path = self._paths[leaf]
        taken = [self._graph.children(node) == child for node, child in pairwise(path)]
        taken.append(self._graph.classes(leaf) == code)
        steps = (
            self._graph.svm(node, int(branch.argmax())) for node, branch in zip(path, taken, strict=True)
        )
        return [(svm, sign) for svm, sign in steps if sign]

    def _shares(self, features: CsrArrays, paths: list[list[tuple[int, int]]]) -> CsrArrays:
        """Return what each feature of a row adds to the margins of the SVMs on that row's path."""
        rows, summed = features.row_of_entry(), np.zeros_like(features.values)
        for step in zip_longest(*paths, fillvalue=(0, 0)):  # a path that has ended adds nothing
            svms, signs = np.array(step).T
            summed += signs[rows] * weights_at(self._model.weights, features.columns, svms[rows])
        return features._replace(values=summed * features.values)

    def _shares_by_term(self, inputs: Inputs, shares: CsrArrays) -> list[Counter]:
        """Sum each row's shares by readable term. Ties rank in the order of the features."""
        rows, by_row, first = shares.row_of_entry(), [Counter[str]() for _ in range(len(inputs))], 0
        for extractor in self._model.space.extractors:
            name = cache(extractor.terms_in(inputs))
            numbers = shares.columns.astype(np.int64) - first
            entries = np.flatnonzero((numbers >= 0) & (numbers < len(extractor)) & (shares.values != 0))
            entries = entries[np.argsort(numbers[entries], kind="stable")]
            in_block: dict[int, dict[str, float]] = defaultdict(lambda: defaultdict(float))
            names, values = map(name, numbers[entries].tolist()), shares.values[entries].tolist()
            for row, term, share in zip(rows[entries].tolist(), names, values, strict=True):
                in_block[row][term] += share
            for row, terms in in_block.items():
                by_row[row].update(
                    self._readable_terms(extractor, terms, inputs.columns[extractor.column][row])
                )
            first += len(extractor)
        return by_row

    def _readable_terms(
        self, extractor: Extractor, terms: Mapping[str, float], cell: str
    ) -> Mapping[str, float]:
        if isinstance(extractor, Categories):
            column = self._model.layout.inputs[extractor.column]
            return {f"{column}={value}": share for value, share in terms.items()}
        if isinstance(extractor, Vocabulary) and extractor.ngrams.of_characters:
            return _attribute_to_words(terms, spaced_words(cell, extractor.ngrams.tokeniser).split())
        return terms

    def _describe_node(self, node: int, n_terms: int) -> Node:
        graph, names = self._graph, self._model.classes
        classes, branches = names[graph.classes(node)].tolist(), list[Branch]()
        terms = self._branch_terms(node, n_terms)
        for branch, child in enumerate(graph.children(node).tolist()):
            branches.append({"node": child, "terms": terms[branch]})
        for branch, name in enumerate(() if branches else classes):
            branches.append({"class": name, "terms": terms[branch]})
        return Node(
            node=node, classes=classes, shared=names[graph.shared_classes(node)].tolist(), branches=branches
        )

    def _branch_terms(self, node: int, n_terms: int) -> list[list[str]]:
        """Return, for each branch, the named terms of the first block that weigh most in its favour."""
        extractor, first_svm = self._model.space.extractors[0], self._graph.svm_starts[node]
        n_branches = len(self._graph.children(node)) or len(self._graph.classes(node))
        shares_an_svm = self._graph.svm_starts[node + 1] - first_svm < n_branches
        best = _BestFeatures(n_branches, n_terms)
        for features, svms, values in node_weights(self._model.weights, node, len(extractor)):
            named = self._is_named[features]
            branches = (values < 0).astype(np.int64) if shares_an_svm else svms - first_svm
            best.add(branches[named], features[named], (abs(values) if shares_an_svm else values)[named])
        return [list(dict.fromkeys(map(extractor.term, features))) for features in best.by_branch()]

    @cached_property
    def _is_named(self) -> np.ndarray:
        """Whether each feature of the first block is stored by name, and not only as a hash."""
        extractor = self._model.space.extractors[0]
        return np.fromiter(map(bool, map(extractor.term, range(len(extractor)))), bool)


class _BestFeatures:
    """Keeps each branch's `n` features of highest positive weight. A tie goes to the earlier feature."""

    def __init__(self, n_branches: int, n: int) -> None:
        self._n, self._to_beat = n, np.zeros(n_branches, np.float32)
        self._branches = self._features = np.zeros(0, np.int64)
        self._values = np.zeros(0, np.float32)

    def add(self, branches: np.ndarray, features: np.ndarray, values: np.ndarray) -> None:
        """Consider the weights of features that come after all those added so far."""
        better = values > self._to_beat[branches]
        branches = np.append(self._branches, branches[better])
        features = np.append(self._features, features[better])
        values = np.append(self._values, values[better])
        order = np.lexsort((features, -values, branches))
        ranks = np.arange(len(order)) - np.searchsorted(branches[order], branches[order])
        kept, last = order[ranks < self._n], order[ranks == self._n - 1]
        self._branches, self._features, self._values = branches[kept], features[kept], values[kept]
        self._to_beat[branches[last]] = values[last]

    def by_branch(self) -> list[np.ndarray]:
        """Return each branch's features, best first."""
        return np.split(self._features, np.searchsorted(self._branches, np.arange(1, len(self._to_beat))))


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
