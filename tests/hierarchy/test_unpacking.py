import numpy as np
import pytest
from scipy import sparse

from lithier.hierarchy import unpacking
from lithier.hierarchy.unpacking import node_weights
from lithier.model.migration import weights_from_matrix

N_FEATURES, SVM_STARTS = 150, np.array([0, 1, 1, 41, 44])  # the second node has no SVM


@pytest.fixture
def matrix():
    random, shape = np.random.default_rng(0), (N_FEATURES, SVM_STARTS[-1])
    return (random.normal(size=shape) * (random.random(shape) < random.random((N_FEATURES, 1)) ** 3)).astype(
        "f"
    )


@pytest.fixture
def weights(matrix, monkeypatch):
    monkeypatch.setattr(unpacking, "_WEIGHTS_PER_SLICE", 100)
    monkeypatch.setattr(unpacking, "_WORDS_PER_SLICE", 2)
    weights = weights_from_matrix(sparse.csr_matrix(matrix), np.zeros(SVM_STARTS[-1], "f"), SVM_STARTS)
    assert len(weights.dense) and len(weights.values)
    return weights


@pytest.mark.parametrize("n_features", [1, 64, 70, N_FEATURES])
def test_a_node_comes_in_small_slices_of_ascending_features(matrix, weights, n_features):
    found = np.zeros_like(matrix)
    for node in range(len(SVM_STARTS) - 1):
        last = -1
        for features, svms, values in node_weights(weights, node, n_features):
            assert len(values) <= 100 + 40 and values.all() and (features > last).all()
            found[features, svms] += values
            last = features.max(initial=last)
    assert np.array_equal(found[:n_features], matrix[:n_features]) and not found[n_features:].any()
