from collections import Counter
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from scipy import sparse

from lithier import TextClassifier
from lithier.hierarchy import unpacking
from lithier.hierarchy.unpacking import weight_matrix
from lithier.model.description import describe
from lithier.model.migration import weights_from_matrix
from lithier.text.inputs import Inputs

WORDS = ["ant", "bee", "cat", "dog", "eel"]


def model_with(by_word):
    """A model of one node with these weights, whose features are the words in this order."""
    n_classes = max(len(by_word[0]), 2)
    texts = [" ".join([*WORDS, *["ant"] * copy]) for copy in range(3 * n_classes)]
    texts += [""] * len(texts)  # a word that is in every text would count for nothing
    classifier = TextClassifier(words=(1, 1), characters=None, keep_rare_terms=True)
    model = classifier.fit(texts, np.arange(len(texts)) % n_classes).model_
    assert list(map(model.space.extractors[0].term, range(len(WORDS)))) == WORDS
    matrix = sparse.csr_matrix(by_word, dtype=np.float32)
    weights = weights_from_matrix(matrix, 0 * model.weights.biases, model.graph.svm_starts)
    return replace(model, weights=weights)


def branch_terms(model, n_terms):
    return [branch["terms"] for branch in describe(model, n_terms)["hierarchy"][0]["branches"]]


@pytest.mark.parametrize("weights_per_slice", [1, 1000])
def test_a_branch_has_its_highest_positive_weights_and_a_tie_goes_to_the_earlier_term(
    monkeypatch, weights_per_slice
):
    monkeypatch.setattr(unpacking, "_WEIGHTS_PER_SLICE", weights_per_slice)
    model = model_with([[1, 0, -1], [2, -3, 0], [2, 1, 0], [3, 0, -2], [2, 0, 0]])
    assert branch_terms(model, 3) == [["dog", "bee", "cat"], ["cat"], []]
    assert branch_terms(model, 0) == [[], [], []]
    assert describe(model, 0)["weights"] == 9


def test_the_second_of_two_branches_has_the_negative_weights():
    assert branch_terms(model_with([[1], [-1], [0], [-2], [3]]), 5) == [["eel", "ant"], ["dog", "bee"]]


def test_a_rows_terms_worked_by_hand():
    model = model_with([[1], [-1], [2], [-4], [2]])
    answers = model.predict(Inputs([["eel cat", "", "dog", "unknown", "cat bee eel"]]), n_terms=2)
    assert answers.terms.tolist() == [
        ["eel", "cat"],
        [None, None],
        ["dog", None],
        [None, None],
        ["cat", "eel"],
    ]
    assert answers.term_shares[:3] == pytest.approx(np.array([[2**0.5, 2**0.5], [0, 0], [4, 0]]))


def shares_by_hand(model, text, desk):
    """Each term's share of one row, from the weights as a matrix and the names of the features."""
    inputs = Inputs([[text], [desk]], n_text_columns=1)
    routes = model.predict(inputs).routes
    graph = model.graph
    path = graph.paths()[routes.leaves[0, 0]]
    branches = [list(graph.children(node)).index(child) for node, child in pairwise(path)]
    branches.append(list(graph.classes(path[-1])).index(routes.classes[0, 0]))
    signs = np.zeros(graph.svm_starts[-1])
    for node, branch in zip(path, branches, strict=True):
        first, end = graph.svm_starts[node : node + 2]
        if end - first == 1:
            signs[first] = 1 - 2 * branch
        elif end > first:
            signs[first + branch] = 1
    shares = model.space.transform(inputs, 1).toarray()[0] * (weight_matrix(model.weights) @ signs)
    by_term = Counter()
    for feature in np.flatnonzero(shares):
        extractor, number = model.space.locate(feature)
        name = extractor.term(number)
        if name.startswith("["):
            starts = [(word, i) for word in set(text.split()) for i in range(len(word) + 2)]
            holders = [word for word, i in starts if f" {word} ".startswith(name[1:-1], i)]
        else:
            holders = [f"desk={name}" if extractor.column else name]
        for holder in holders:
            by_term[holder] += shares[feature] / len(holders)
    return by_term


@pytest.mark.parametrize("n_classes", [2, 5, 150])
def test_the_terms_agree_with_plain_python(n_classes):
    random = np.random.default_rng(n_classes)
    words = ["".join(random.choice(list("abcn"), random.integers(1, 7))) for _ in range(300)]
    labels = np.arange(600) % n_classes
    texts = [" ".join([words[label], *random.choice(words, 4)]) for label in labels]
    desks = [f"d{label % 7}" for label in labels]
    frame = {"text": [f"{text} {end}" for text in texts for end in "xyz"], "desk": np.repeat(desks, 3)}
    model = TextClassifier(category=["desk"]).fit(frame, np.repeat(labels, 3)).model_
    assert (model.graph.n_nodes > 1) == (n_classes == 150)
    asked = [f"{text} {text.split()[0]}" for text in texts[:30]]  # a word that repeats is one term
    answers = model.predict(Inputs([asked, desks[:30]], n_text_columns=1), n_terms=5)
    for text, desk, terms, shares in zip(asked, desks, answers.terms, answers.term_shares, strict=False):
        expected = shares_by_hand(model, text, desk)
        largest = [max(share, 0) for _, share in expected.most_common(5)]
        assert shares[: len(largest)] == pytest.approx(largest, abs=1e-5)
        assert [expected[term] for term in terms] == pytest.approx(shares, abs=1e-5)
