"""Check a loaded model's arrays. The kernels trust every index, so a wrong one must end here."""

from __future__ import annotations

import math
from collections.abc import Mapping

import numpy as np
import scipy

from lithier.compiled.lanes import LANES
from lithier.hierarchy.graph import Graph, svm_starts
from lithier.hierarchy.routing import room_for_branches
from lithier.hierarchy.weights import ENTRY, FEATURES_A_WORD, Weights, from_matrix

Arrays = Mapping[str, np.ndarray]


def require(holds: object, what: str) -> None:
    """Raise the error that `array_file.opened` reports as damage."""
    if not holds:
        raise ValueError(f"invalid {what}")


def integers(arrays: Arrays, name: str, limit: int, dtype: type = np.int64) -> np.ndarray:
    """An array of whole numbers from 0 to below `limit`."""
    array = arrays[name]
    require(array.ndim == 1 and array.dtype.kind in "iu", name)
    require(not array.size or (array.min() >= 0 and array.max() < limit), name)
    return array.astype(dtype)


def floats(arrays: Arrays, name: str, size: int) -> np.ndarray:
    """An array of so many finite numbers."""
    array = arrays[name]
    require(array.shape == (size,) and array.dtype.kind == "f" and np.isfinite(array).all(), name)
    return array.astype(np.float32, copy=False)


def checked_graph(arrays: Arrays, n_classes: int, version: int) -> Graph:
    """The graph in a file of this format version."""
    n_nodes = len(arrays["child_starts"]) - 1
    child_nodes = integers(arrays, "child_nodes", n_nodes)
    class_codes = integers(arrays, "class_codes", n_classes)
    child_starts = _starts(arrays, "child_starts", n_nodes, len(child_nodes), fewest=0)
    class_starts = _starts(arrays, "class_starts", n_nodes, len(class_codes), fewest=1)
    parents = np.repeat(np.arange(n_nodes), np.diff(child_starts))
    require((child_nodes > parents).all(), "child_nodes")  # or a search might never end
    graph = Graph(
        child_starts, child_nodes, class_starts, class_codes, svm_starts(child_starts, class_starts)
    )
    if version == 1:  # two branches always shared an SVM
        return graph
    stored = integers(arrays, "svm_starts", graph.n_branches.sum() + 1)
    require(len(stored) == n_nodes + 1, "svm_starts")
    graph = graph.with_svm_a_branch(np.diff(stored) == graph.n_branches)
    require(np.array_equal(graph.svm_starts, stored), "svm_starts")
    return graph


def checked_weights(arrays: Arrays, n_features: int, svm_starts: np.ndarray) -> Weights:
    """The weights of a graph whose nodes have these SVMs. The large arrays are not copied."""
    entries, dense, branches, values = (arrays[name] for name in ("entries", "dense", "branches", "values"))
    require(entries.dtype == ENTRY and entries.ndim == 1 and np.isfinite(entries["scale"]).all(), "entries")
    require(
        values.dtype in (np.int8, np.float32) and values.ndim == 1 and np.isfinite(values).all(), "values"
    )
    require(dense.dtype == values.dtype and dense.shape[1:] == (LANES,) and np.isfinite(dense).all(), "dense")
    require(branches.dtype in (np.uint8, np.uint16, np.uint32) and branches.shape == values.shape, "branches")
    require(branches.max(initial=0) < room_for_branches(svm_starts), "branches")
    node_sizes = _count_entries(arrays["bitmaps"], len(svm_starts) - 1, n_features)
    require(node_sizes.sum() == len(entries), "entries")
    for own, n_svms in zip(np.split(entries, np.cumsum(node_sizes)[:-1]), np.diff(svm_starts), strict=True):
        ends, is_dense = own["start"].astype(np.int64) + own["size"], own["size"] == 0
        limits = np.where(is_dense, len(dense) - math.ceil(n_svms / LANES), len(values))
        require((ends <= limits).all() and (n_svms or not len(own)), "entries")
    biases = floats(arrays, "biases", svm_starts[-1])
    return Weights(arrays["bitmaps"], entries, dense, branches, values, biases, svm_starts, n_features)


def checked_weights_of_version_1(arrays: Arrays, n_features: int, svm_starts: np.ndarray) -> Weights:
    """The same from the first format, which held one sparse matrix with a row a feature."""
    n_svms = int(svm_starts[-1])
    sizes, svms = integers(arrays, "sizes", n_svms + 1), integers(arrays, "svms", n_svms)
    require(len(sizes) == n_features and sizes.sum() == len(svms), "sizes")
    stored = floats(arrays, "weights", len(svms)), svms, np.append(0, np.cumsum(sizes))
    matrix = scipy.sparse.csr_matrix(stored, shape=(n_features, n_svms))
    require(matrix.has_canonical_format, "svms")
    return from_matrix(matrix, floats(arrays, "biases", n_svms), svm_starts)


def _count_entries(bitmaps: np.ndarray, n_nodes: int, n_features: int) -> np.ndarray:
    """How many entries each node has, if the bitmaps number them without a gap."""
    n_words = -(-n_features // FEATURES_A_WORD)
    require(bitmaps.dtype == np.uint32 and bitmaps.shape == (n_nodes, n_words, 2), "bitmaps")
    in_last_word = n_features - FEATURES_A_WORD * (n_words - 1)
    require(int(bitmaps[:, -1, 0].max()) < 2**in_last_word, "bitmaps")
    ends = [0]
    for bitmap in bitmaps:
        sizes = np.bitwise_count(bitmap[:, 0])
        totals = ends[-1] + np.cumsum(sizes, dtype=np.int64)
        require(np.array_equal(bitmap[:, 1], totals - sizes), "bitmaps")
        ends.append(totals[-1])
    return np.diff(ends)


def _starts(arrays: Arrays, name: str, n_nodes: int, total: int, fewest: int) -> np.ndarray:
    starts = integers(arrays, name, total + 1)
    require(len(starts) == n_nodes + 1 > 1 and starts[0] == 0 and starts[-1] == total, name)
    require((np.diff(starts) >= fewest).all(), name)
    return starts
