"""The parts of a model that the kernels read, as the arrays of its file and back again."""

import numpy as np

from lithier.hierarchy.graph import Graph
from lithier.hierarchy.weights import Weights
from lithier.model.array_checks import (
    Arrays,
    checked_graph,
    checked_weights,
    checked_weights_of_version_1,
    floats,
    integers,
    require,
)
from lithier.model.array_file import Header
from lithier.text.blocks import Block
from lithier.text.information import SCHEMES, TermWeights
from lithier.text.ngrams import Ngrams, Vocabulary
from lithier.text.words import Tokeniser

_OF_WEIGHTS = ("bitmaps", "entries", "dense", "branches", "values", "biases")
_STATISTICS = ("idf", "document_information", "token_information")


def store_hierarchy(graph: Graph, weights: Weights) -> Arrays:
    """The arrays that hold a graph and its SVMs."""
    return graph._asdict() | {name: getattr(weights, name) for name in _OF_WEIGHTS}


def restore_hierarchy(arrays: Arrays, n_classes: int, n_features: int, version: int) -> tuple[Graph, Weights]:
    """The graph and its SVMs from a file of this format version, with every index checked."""
    graph = checked_graph(arrays, n_classes, version)
    check = checked_weights_of_version_1 if version == 1 else checked_weights
    return graph, check(arrays, n_features, graph.svm_starts)


def store_ngrams(vocabulary: Vocabulary, weights: TermWeights) -> tuple[Header, Arrays]:
    """The settings and the arrays that hold a block of n-grams."""
    spellings = np.frombuffer(vocabulary.spellings.encode(), np.uint8)
    arrays = {"keys": vocabulary.keys, "lengths": _narrow(vocabulary.lengths), "spellings": spellings}
    arrays |= {name: getattr(weights, name) for name in _STATISTICS}
    return {
        "scheme": weights.scheme,
        "sublinear_tf": weights.sublinear_tf,
        **vocabulary.ngrams._asdict(),
    }, arrays


def restore_ngrams(settings: Header, arrays: Arrays, column: int, version: int) -> Block:
    """A block of n-grams from a file of this format version."""
    tokeniser = Tokeniser.FIRST if version == 1 else Tokeniser(settings["tokeniser"])
    ngrams = Ngrams(
        bool(settings["of_characters"]), int(settings["shortest"]), int(settings["longest"]), tokeniser
    )
    keys, spellings = arrays["keys"], arrays["spellings"].tobytes().decode()
    lengths = integers(arrays, "lengths", len(spellings) + 1)
    require(1 <= ngrams.shortest <= ngrams.longest <= 10 and settings["scheme"] in SCHEMES, "n-gram settings")
    require(
        keys.dtype == np.uint64 and keys.shape == lengths.shape != (0,) and lengths.sum() == len(spellings),
        "terms",
    )
    idf, of_documents, of_tokens = (floats(arrays, name, len(keys)) for name in _STATISTICS)
    return Block(
        Vocabulary(column, ngrams, keys, spellings, lengths),
        TermWeights(idf, of_documents, of_tokens, settings["scheme"], bool(settings["sublinear_tf"])),
    )


def _narrow(counts: np.ndarray) -> np.ndarray:
    return counts.astype(np.min_scalar_type(counts.max(initial=0)))
