"""Check a loaded model's arrays. The kernels trust every index, so a wrong one must end here."""

from collections.abc import Mapping

import numpy as np

from lithier.hierarchy.graph import Graph, svm_starts
from lithier.hierarchy.routing import Weights
from lithier.hierarchy.rows import Rows

Arrays = Mapping[str, np.ndarray]


def require(holds: object, what: str) -> None:
    if not holds:
        raise ValueError(f"invalid {what}")


def integers(arrays: Arrays, name: str, limit: int, dtype: type = np.int64) -> np.ndarray:
    """An array of whole numbers from 0 to below `limit`."""
    array = arrays[name]
    require(array.ndim == 1 and array.dtype.kind in "iu", name)
    require(not array.size or (array.min() >= 0 and array.max() < limit), name)
    return array.astype(dtype)


def floats(arrays: Arrays, name: str, size: int) -> np.ndarray:
    array = arrays[name]
    require(array.shape == (size,) and array.dtype.kind == "f" and np.isfinite(array).all(), name)
    return array.astype(np.float32, copy=False)


def checked_graph(arrays: Arrays, n_classes: int, version: int) -> Graph:
    """The graph in a file of this format version."""
    n_nodes = len(arrays["child_starts"]) - 1
    child_nodes, class_codes = (
        integers(arrays, "child_nodes", n_nodes),
        integers(arrays, "class_codes", n_classes),
    )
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


def checked_weights(arrays: Arrays, n_features: int, n_svms: int) -> Weights:
    sizes, svms = integers(arrays, "sizes", n_svms + 1), integers(arrays, "svms", n_svms, np.uint32)
    require(len(sizes) == n_features and sizes.sum() == len(svms), "sizes")
    starts = np.concatenate([[0], np.cumsum(sizes)])
    may_fall = np.zeros(len(svms) + 1, bool)
    may_fall[starts] = True
    require(((svms[1:] > svms[:-1]) | may_fall[1:-1]).all(), "svms")  # the search bisects each row
    rows = Rows(starts.astype(np.uint64), svms, floats(arrays, "weights", len(svms)), n_svms)
    return Weights(rows, floats(arrays, "biases", n_svms))


def _starts(arrays: Arrays, name: str, n_nodes: int, total: int, fewest: int) -> np.ndarray:
    starts = integers(arrays, name, total + 1)
    require(len(starts) == n_nodes + 1 > 1 and starts[0] == 0 and starts[-1] == total, name)
    require((np.diff(starts) >= fewest).all(), name)
    return starts
