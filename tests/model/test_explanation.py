from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse

from lithier import TextClassifier
from lithier.hierarchy import unpacking
from lithier.model import explanation
from lithier.model.explanation import Explainer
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
    return [branch["terms"] for branch in Explainer(model).describe(n_terms)["hierarchy"][0]["branches"]]


@pytest.mark.parametrize("weights_per_slice", [1, 1000])
def test_a_branch_has_its_highest_positive_weights_and_a_tie_goes_to_the_earlier_term(
    monkeypatch, weights_per_slice
):
    monkeypatch.setattr(unpacking, "_WEIGHTS_PER_SLICE", weights_per_slice)
    model = model_with([[1, 0, -1], [2, -3, 0], [2, 1, 0], [3, 0, -2], [2, 0, 0]])
    assert branch_terms(model, 3) == [["dog", "bee", "cat"], ["cat"], []]
    assert branch_terms(model, 0) == [[], [], []]
    assert Explainer(model).describe(0)["weights"] == 9


def test_the_second_of_two_branches_has_the_negative_weights():
    assert branch_terms(model_with([[1], [-1], [0], [-2], [3]]), 5) == [["eel", "ant"], ["dog", "bee"]]


@pytest.mark.parametrize("characters_per_batch", [1, 1000])
def test_a_rows_terms_worked_by_hand(monkeypatch, characters_per_batch):
    monkeypatch.setattr(explanation, "_CHARACTERS_PER_BATCH", characters_per_batch)
    model, inputs = model_with([[1], [-1], [2], [-4], [2]]), Inputs([["eel cat", "", "dog", "unknown"]])
    assert list(Explainer(model).top_terms(inputs, model.predict(inputs).routes, 5)) == [
        [("cat", pytest.approx(2**0.5)), ("eel", pytest.approx(2**0.5))],
        [],
        [("dog", pytest.approx(4))],
        [],
    ]
