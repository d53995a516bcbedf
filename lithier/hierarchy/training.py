"""Train the SVMs of every node, in threads. The result does not depend on the number of threads.

Unless the SVMs are to be exact, the solver gets one column for all the features that a node's rows hold in
the same proportions: see `take_merged`.
"""

from dataclasses import dataclass

import numpy as np
import scipy

from lithier.compiled import kernel
from lithier.compiled.hashing import SEED, extend, number
from lithier.compiled.intrinsics import LANES
from lithier.compiled.sparse import CsrArrays, as_csr_arrays, as_matrix, take
from lithier.errors import LithierError
from lithier.hierarchy.building import build_hierarchy
from lithier.hierarchy.graph import Graph
from lithier.hierarchy.labels import Documents, Labels
from lithier.hierarchy.settings import HierarchySettings
from lithier.hierarchy.solver import SolverSettings, prune, solve, squared_norms
from lithier.hierarchy.weights import ColumnMap, NodeWeights, WeightEntries, Weights, join, pack
from lithier.text.weighting import information_gain
from lithier.threads import count_threads, thread_map

_MAX_COLUMNS_FOR_PRIMAL = 1000
_STEPS = 8  # a value is compared as a whole number of such parts of its column's first
_ROUNDER = np.float32(3 << 22)  # adding this to a float32 leaves no room for a fraction
_PROFILE = np.dtype([("hash", "u8"), ("first", "f4"), ("size", "u4")], align=True)


def train_hierarchy(
    matrix: scipy.sparse.csr_matrix, labels: Labels, settings: HierarchySettings, graph: Graph | None = None
) -> tuple[Graph, Weights]:
    """Build a hierarchy, unless its graph is given, and train its SVMs on the rows of the matrix."""
    documents, seed = Documents.of(matrix, labels), settings.draw_seed()
    if graph is None:
        graph = build_hierarchy(documents, settings, seed)
    elif len(graph.classes(0)) != len(labels.classes):
        raise LithierError("The graph was built for other classes than those in y.")
    if labels.sets:  # no branch excludes another
        graph = graph.with_svm_per_branch(graph.n_branches > 1)
    length = float(np.sqrt(squared_norms(documents.rows, 0.0).max()))
    scale = _scale_of_weights(length)
    solver = SolverSettings(
        float(settings.C),
        float(settings.tol),
        int(settings.max_passes),
        exact=bool(settings.prune == 0 or scale != 1),  # the shortcuts are made for rows of unit length
        primal_if_slow=scale != 1 and length > 1 and matrix.shape[1] <= _MAX_COLUMNS_FOR_PRIMAL,
    )
    floor = float(settings.prune) * scale
    trainer = Trainer(documents, graph, solver, floor, settings.shared, settings.features_per_class, seed)
    weights = trainer.train(settings.n_jobs)
    if settings.prune > 0 and length > 0 and weights.is_empty():
        raise LithierError(
            f"prune={settings.prune:g} drops every weight, so the model would tell no rows apart. Lower it."
        )
    return graph, weights


def _scale_of_weights(length: float) -> float:
    """How large weights come out where the longest row has this length, against rows of unit length.

    Long rows reach their margins with small weights. Short rows fall short, and each adds little to a weight.
    """
    return 1.0 if length == 0 or round(length, 3) == 1 else min(length, 1 / length)


@dataclass(frozen=True)
class Trainer:
    """One fit. The settings are those of `RelaxedHierarchyClassifier`, whose `prune` gives the floor."""

    documents: Documents
    graph: Graph
    solver: SolverSettings
    floor: float
    shared: str
    features_per_class: int | None
    seed: int

    def train(self, n_jobs: int | None) -> Weights:
        """The weights of every node. A node that is most of the work gets all threads, and any other one."""
        graph, biases = self.graph, np.zeros(self.graph.svm_starts[-1], np.float32)
        is_large = self._large_nodes(count_threads(n_jobs))
        large, small = np.flatnonzero(is_large).tolist(), np.flatnonzero(~is_large).tolist()
        trained = [self._train_node(node, biases, n_jobs) for node in large]
        trained += thread_map(lambda node: self._train_node(node, biases, 1), small, n_jobs)
        in_order = [trained[place] for place in np.argsort(large + small)]
        return join(in_order, biases, graph.svm_starts, self.documents.rows.n_columns)

    def _large_nodes(self, n_threads: int) -> np.ndarray:
        """Marks the nodes that have more than one thread's share of the work, and blocks to share out."""
        graph = self.graph
        n_blocks = -(-np.diff(graph.svm_starts) // LANES)
        n_rows = np.add.reduceat(self.documents.class_sizes()[graph.class_codes], graph.class_starts[:-1])
        work = n_rows * n_blocks
        return (n_blocks > 1) & (work * n_threads > work.sum())

    def _train_node(self, node: int, biases: np.ndarray, n_jobs: int | None) -> NodeWeights:
        """Train a node's SVMs in blocks of sixteen, and write their biases in place."""
        first, end = self.graph.svm_starts[node : node + 2].tolist()
        if first == end:
            return NodeWeights.empty(rounded=self.floor > 0)
        kinds, signs = self._signed_labels(node) if end - first == 1 else self._labels(node)
        chosen, places = self.documents.rows_by_label_set.of(kinds)
        rows, columns = self._rows(node, chosen, signs.argmax(axis=1)[places])
        floors = np.float32(self.floor) / columns.largest_shares(rows.n_columns)

        def train_block(svm: int) -> WeightEntries:
            width, lanes = min(LANES, end - svm), np.zeros((len(kinds), LANES), np.float32)
            lanes[:, :width] = signs[:, svm - first : svm - first + width]
            weights = solve(rows, places, lanes, self.solver, (self.seed + svm) % 2**32)
            biases[svm : svm + width] = weights[-1, :width]
            return WeightEntries(*prune(weights, floors, svm - first))

        blocks = thread_map(train_block, range(first, end, LANES), n_jobs)
        listed = WeightEntries(*map(np.concatenate, zip(*blocks, strict=True)))
        return pack(listed, columns, end - first, rounded=self.floor > 0)

    def _labels(self, node: int) -> tuple[np.ndarray, np.ndarray]:
        """The kinds of row that the node trains on, and the label of each, 1 or -1, for each branch."""
        classes, branches = self.graph.placements(node)
        holders, places = self.documents.label_sets_by_class.of(classes)
        # The root has every row, even one with no label.
        kinds = np.arange(self.documents.n_label_sets) if node == 0 else np.unique(holders)
        signs = np.full((len(kinds), branches[-1] + 1), -1, np.int8)
        signs[np.searchsorted(kinds, holders), branches[places]] = 1
        return kinds, signs

    def _signed_labels(self, node: int) -> tuple[np.ndarray, np.ndarray]:
        """The same for two branches with one SVM. A class that goes down both comes twice, or not at all."""
        classes, branches = self.graph.placements(node)
        kept = ~np.isin(classes, self.graph.shared_classes(node) if self.shared == "drop" else [])
        return classes[kept], np.array([[1, -1], [-1, 1]])[branches[kept]]

    def _rows(self, node: int, chosen: np.ndarray, branches: np.ndarray) -> tuple[CsrArrays, ColumnMap]:
        """What the solver is given of the chosen rows, which go down these branches."""
        if not self.features_per_class:
            return self._take(self.documents.rows, chosen)
        rows, features = take(self.documents.rows, chosen)
        budget = self.features_per_class * len(self.graph.classes(node))
        if budget < len(features):
            best = np.lexsort((features, -information_gain(as_matrix(rows), branches)))[:budget]
            rows, features = as_csr_arrays(as_matrix(rows)[:, best]), features[best]
        rows, columns = self._take(rows, np.arange(len(chosen)))
        return rows, columns._replace(features=features[columns.features])

    def _take(self, rows: CsrArrays, chosen: np.ndarray) -> tuple[CsrArrays, ColumnMap]:
        if self.floor > 0:
            return take_merged(rows, chosen)
        rows, features = take(rows, chosen)
        return rows, ColumnMap.plain(features)


def take_merged(rows: CsrArrays, chosen: np.ndarray) -> tuple[CsrArrays, ColumnMap]:
    """Return the chosen rows over merged columns, and the map from those columns back to the features.

    Within a node many character n-grams occur in one word alone, and most word pairs in one text. If columns
    are a·v, b·v, ..., an SVM's weights for them are in the ratio a : b : ..., and the one column
    sqrt(a² + b² + ...)·v gives the same margins at the same cost. The proportions need only agree to a few
    percent, so a column that most rows hold, whose information lies in its exact values, is never merged.
    """
    rows, features = take(rows, chosen)
    profiles = np.zeros(len(features), _PROFILE)
    _profile(rows, profiles)
    present = np.flatnonzero(profiles["size"])  # a matrix may store zeros
    profiles, firsts = profiles[present], profiles["first"][present]
    is_common = profiles["size"] > len(chosen) / 2
    columns, leaders = number(np.where(is_common, present.astype(np.uint64), profiles["hash"]))
    lengths = np.sqrt(np.bincount(columns, firsts.astype(float) ** 2))
    # A merged column is the first of its features, stretched; the others are left out.
    targets, stretches = np.zeros(len(features), np.uint32), np.zeros(len(features), np.float32)
    targets[present], stretches[present[leaders]] = columns, lengths / firsts[leaders]
    _rewrite(rows, targets, stretches)
    shares = (firsts / lengths[columns]).astype(np.float32)
    return rows._replace(n_columns=len(leaders)).trimmed(), ColumnMap(features[present], columns, shares)


@kernel(error_model="numpy")
def _profile(rows: CsrArrays, profiles: np.ndarray) -> None:
    """Record each column's first value, its number of rows, and a hash of its rows and proportions."""
    for row in range(len(rows.starts) - 1):
        row_key = extend(SEED, row)
        for at in range(rows.starts[row], rows.starts[row + 1]):
            profile, value = profiles[rows.columns[at]], rows.values[at]
            if value != 0:
                first = profile.first + value * np.float32(profile.size == 0)  # a branch here would be slow
                steps = np.float32(value / first * np.float32(_STEPS) + _ROUNDER)
                profile.hash += extend(row_key, steps.view(np.uint32))
                profile.first, profile.size = first, profile.size + 1


@kernel
def _rewrite(rows: CsrArrays, targets: np.ndarray, stretches: np.ndarray) -> None:
    """Move each column to its target and stretch it, in place, closing the rows up over what becomes 0."""
    first = end = np.uint64(0)
    for row in range(len(rows.starts) - 1):
        for at in range(first, rows.starts[row + 1]):
            column = rows.columns[at]
            value = rows.values[at] * stretches[column]
            rows.columns[end], rows.values[end] = targets[column], value
            end += np.uint64(value != 0)
        first, rows.starts[row + 1] = rows.starts[row + 1], end
