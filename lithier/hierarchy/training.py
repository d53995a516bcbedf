"""Train the SVMs of every node, in threads. The result does not depend on the number of threads.

Unless `prune` is 0, features that are proportional within a node's rows are merged into one column
for the solver: see `take_merged`.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from lithier.compiled import kernel
from lithier.compiled.hashing import SEED, extend, number
from lithier.compiled.intrinsics import LANES
from lithier.compiled.sparse import CsrArrays, as_csr_arrays, as_matrix, move_columns, squared_norms, take
from lithier.errors import LithierError
from lithier.hierarchy.building import build_hierarchy
from lithier.hierarchy.class_means import ClassMeans
from lithier.hierarchy.graph import Graph
from lithier.hierarchy.labels import Documents, Labels
from lithier.hierarchy.settings import HierarchySettings
from lithier.hierarchy.solver import SolverSettings, prune, solve
from lithier.hierarchy.weights import ColumnMap, NodeWeights, WeightEntries, Weights, join, pack
from lithier.text.weighting import information_gain
from lithier.threads import count_threads, thread_map

_MAX_COLUMNS_FOR_PRIMAL = 1000
_MAX_ENTRIES_TO_MERGE = 600  # of the mean row; long texts have mostly common n-grams, which seldom merge
_STEPS = 8  # values are compared in steps of 1/8 of their column's first value
_ROUNDER = np.float32(3 << 22)  # adding this to a float32 rounds away its fraction
_PROFILE = np.dtype([("hash", "u8"), ("first", "f4"), ("size", "u4")], align=True)


def train_hierarchy(
    rows: CsrArrays,
    labels: Labels,
    settings: HierarchySettings,
    graph: Graph | None = None,
    embedding_columns: Sequence[int] | np.ndarray = (),
) -> tuple[Graph, Weights]:
    """Build a hierarchy, unless its graph is given, and train its SVMs on the rows.

    With few examples a class, the SVMs lean toward the means of `embedding_columns`: see `ClassMeans`.
    """
    documents = Documents.of(rows, labels)
    seed = settings.draw_seed()
    if graph is None:
        graph = build_hierarchy(documents, settings, seed)
    elif len(graph.classes(0)) != len(labels.classes):
        raise LithierError("The graph was built for other classes than those in y.")
    if labels.sets:  # no branch excludes another
        graph = graph.with_svm_per_branch(graph.n_branches > 1)

    length = float(np.sqrt(squared_norms(rows).max()))  # of the longest row
    scale = _scale_of_weights(length)
    solver = SolverSettings(
        cost=float(settings.C),
        tol=float(settings.tol),
        max_passes=int(settings.max_passes),
        exact=bool(settings.prune == 0 or scale != 1),  # the approximations assume rows of unit length
        primal_if_slow=scale != 1 and length > 1 and rows.n_columns <= _MAX_COLUMNS_FOR_PRIMAL,
    )
    # The other splits are the papers' SVMs. Selection would leave a node only part of an embedding. Sets of
    # labels are cut at a margin of the SVM, and gain nothing from the blend.
    means = None
    if settings.split == "classes" and not settings.features_per_class and not labels.sets:
        means = ClassMeans.of(documents, np.unique(embedding_columns))
    trainer = NodeTrainer(
        documents=documents,
        graph=graph,
        solver=solver,
        floor=float(settings.prune) * scale,
        shared=settings.shared,
        features_per_class=settings.features_per_class,
        seed=seed,
        means=means,
    )
    weights = trainer.train(settings.n_jobs)
    if settings.prune > 0 and length > 0 and weights.is_empty():
        raise LithierError(_why_no_weight_is_left(documents, settings))
    return graph, weights


def _why_no_weight_is_left(documents: Documents, settings: HierarchySettings) -> str:
    if _has_only_shared_rows(documents):
        return (
            "Each row has the same features as one of another class, so nothing tells the classes apart. "
            "Texts do if they have the same words: punctuation, such as :), is no word."
        )
    return f"prune={settings.prune:g} drops every weight, so the model would tell no rows apart. Lower it."


def _has_only_shared_rows(documents: Documents) -> bool:
    """Return whether each row has a copy with other labels."""
    rows = documents.rows
    members, label_sets = documents.rows_by_label_set.of(np.arange(documents.n_label_sets))
    label_sets_by_row = defaultdict(set)
    for row, label_set in zip(members.tolist(), label_sets.tolist(), strict=True):
        entries = slice(rows.starts[row], rows.starts[row + 1])
        features = frozenset(zip(rows.columns[entries].tolist(), rows.values[entries].tolist(), strict=True))
        label_sets_by_row[features].add(label_set)
    return all(len(found) > 1 for found in label_sets_by_row.values())


def _scale_of_weights(length: float) -> float:
    """Return the expected size of the weights, relative to unit-length rows, given the largest row norm.

    Long rows reach their margins with small weights. Short rows miss them, and each adds little to a weight.
    """
    if length == 0 or round(length, 3) == 1:
        return 1.0
    return min(length, 1 / length)


@dataclass(frozen=True)
class NodeTrainer:
    """The state of one fit. The settings are as in `RelaxedHierarchyClassifier`; `prune` gives `floor`."""

    documents: Documents
    graph: Graph
    solver: SolverSettings
    floor: float
    shared: str
    features_per_class: int | None
    seed: int
    means: ClassMeans | None = None

    @property
    def is_approximate(self) -> bool:
        """Whether weights are pruned and rounded, and proportional columns merged."""
        return self.floor > 0

    def train(self, n_jobs: int | None) -> Weights:
        """Train every node. A large node gets all threads, and the others get one each."""
        graph = self.graph
        biases = np.zeros(graph.svm_starts[-1], np.float32)
        is_large = self._large_nodes(count_threads(n_jobs))
        large = np.flatnonzero(is_large).tolist()
        small = np.flatnonzero(~is_large).tolist()
        trained = [self._train_node(node, biases, n_jobs) for node in large]
        trained += thread_map(lambda node: self._train_node(node, biases, 1), small, n_jobs)
        in_order = [trained[i] for i in np.argsort(large + small)]
        return join(in_order, biases, graph.svm_starts, self.documents.rows.n_columns)

    def _large_nodes(self, n_threads: int) -> np.ndarray:
        """Mark the nodes that exceed one thread's share of the work and have several blocks of SVMs."""
        graph = self.graph
        n_blocks = -(-np.diff(graph.svm_starts) // LANES)
        n_rows = np.add.reduceat(self.documents.class_sizes()[graph.class_codes], graph.class_starts[:-1])
        work = n_rows * n_blocks
        return (n_blocks > 1) & (work * n_threads > work.sum())

    def _train_node(self, node: int, biases: np.ndarray, n_jobs: int | None) -> NodeWeights:
        """Train a node's SVMs in blocks of sixteen, and write their biases in place."""
        first, end = self.graph.svm_starts[node : node + 2].tolist()
        if first == end:
            return NodeWeights.empty(rounded=self.is_approximate)
        if end - first == 1:
            label_sets, signs = self._shared_svm_labels(node)
        else:
            label_sets, signs = self._labels(node)
        chosen, label_set_of_row = self.documents.rows_by_label_set.of(label_sets)
        if self._needs_no_copy(chosen):
            rows = self.documents.rows
            label_set_of_row = label_set_of_row[np.argsort(chosen)]
            columns = ColumnMap.plain(np.arange(rows.n_columns, dtype=np.uint32))
        else:
            branch_of_label_set = signs.argmax(axis=1)
            rows, columns = self._solver_input(node, chosen, branch_of_label_set[label_set_of_row])
        floors = np.float32(self.floor) / columns.largest_shares(rows.n_columns)
        blend = self.means.blend(self.graph, node, columns) if self.means else None

        def train_block(svm: int) -> WeightEntries:
            branch = svm - first
            width = min(LANES, end - svm)
            lanes = np.zeros((len(label_sets), LANES), np.float32)
            lanes[:, :width] = signs[:, branch : branch + width]
            seed = (self.seed + svm) % 2**32
            weights = solve(rows, label_set_of_row, lanes, self.solver, seed)
            if blend:
                blend.add_to(weights, branch)
            biases[svm : svm + width] = weights[-1, :width]
            return WeightEntries(*prune(weights, floors, branch))

        blocks = thread_map(train_block, range(first, end, LANES), n_jobs)
        entries = WeightEntries(
            columns=np.concatenate([block.columns for block in blocks]),
            branches=np.concatenate([block.branches for block in blocks]),
            values=np.concatenate([block.values for block in blocks]),
        )
        if blend:  # after pruning, or the floor would take most of the SVMs' scaled weights
            entries = entries._replace(values=entries.values * np.float32(blend.scale))
            biases[first:end] = biases[first:end] * blend.scale + blend.shift
        return pack(entries, columns, end - first, rounded=self.is_approximate)

    def _labels(self, node: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the label sets that the node trains on, and their label (1 or -1) for each branch."""
        classes, branches = self.graph.placements(node)
        containing, positions = self.documents.label_sets_by_class.of(classes)
        # The root has every row, even one with no label.
        label_sets = np.arange(self.documents.n_label_sets) if node == 0 else np.unique(containing)
        signs = np.full((len(label_sets), branches[-1] + 1), -1, np.int8)
        signs[np.searchsorted(label_sets, containing), branches[positions]] = 1
        return label_sets, signs

    def _shared_svm_labels(self, node: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the classes and labels of a node whose two branches share one SVM.

        A class that goes down both branches appears twice, or not at all.
        """
        classes, branches = self.graph.placements(node)
        if self.shared == "drop":
            kept = ~np.isin(classes, self.graph.shared_classes(node))
            classes = classes[kept]
            branches = branches[kept]
        signs_of_branch = np.array([[1, -1], [-1, 1]])
        return classes, signs_of_branch[branches]

    def _needs_no_copy(self, chosen: np.ndarray) -> bool:
        """Return whether these are all the rows, and so long that merging takes longer than it saves."""
        rows = self.documents.rows
        n_rows = len(rows.starts) - 1
        n_entries = len(rows.values)
        is_long = n_entries > max(_MAX_ENTRIES_TO_MERGE * n_rows, rows.n_columns)
        is_whole = is_long and np.array_equal(np.sort(chosen), np.arange(n_rows))
        return is_whole and self.is_approximate and not self.features_per_class

    def _solver_input(
        self, node: int, chosen: np.ndarray, branches: np.ndarray
    ) -> tuple[CsrArrays, ColumnMap]:
        """Return the solver's input for the chosen rows, which go down the given branches."""
        if not self.features_per_class:
            return self._take(self.documents.rows, chosen)
        rows, features = take(self.documents.rows, chosen)
        budget = self.features_per_class * len(self.graph.classes(node))
        if budget < len(features):
            gains = information_gain(as_matrix(rows), branches)
            best = np.lexsort((features, -gains))[:budget]
            rows = as_csr_arrays(as_matrix(rows)[:, best])
            features = features[best]
        rows, columns = self._take(rows, np.arange(len(chosen)))
        return rows, columns._replace(features=features[columns.features])

    def _take(self, rows: CsrArrays, chosen: np.ndarray) -> tuple[CsrArrays, ColumnMap]:
        if self.is_approximate:
            return take_merged(rows, chosen)
        rows, features = take(rows, chosen)
        return rows, ColumnMap.plain(features)


def take_merged(rows: CsrArrays, chosen: np.ndarray) -> tuple[CsrArrays, ColumnMap]:
    """Return the chosen rows over merged columns, and the map from those columns back to the features.

    Within a node, many character n-grams occur in only one word, and most word pairs in only one text. If
    columns are a·v, b·v, ..., an SVM's weights for them are in the ratio a : b : ..., and the single column
    sqrt(a² + b² + ...)·v gives the same margins at the same cost. The proportions need only agree to a few
    percent, so a column that most rows contain, whose information lies in its exact values, is never merged.
    """
    rows, features = take(rows, chosen)
    profiles = np.zeros(len(features), _PROFILE)
    _profile_columns(rows, profiles)
    present = np.flatnonzero(profiles["size"])  # a matrix may store zeros
    profiles = profiles[present]
    firsts = profiles["first"]
    is_common = profiles["size"] > len(chosen) / 2
    columns, leaders = number(np.where(is_common, present.astype(np.uint64), profiles["hash"]))
    lengths = np.sqrt(np.bincount(columns, firsts.astype(float) ** 2))

    # A merged column is the first of its features, rescaled; the others are left out.
    targets = np.zeros(len(features), np.uint32)
    targets[present] = columns
    factors = np.zeros(len(features), np.float32)
    factors[present[leaders]] = lengths / firsts[leaders]
    shares = (firsts / lengths[columns]).astype(np.float32)
    merged = move_columns(rows, targets, factors, len(leaders))
    return merged, ColumnMap(features[present], columns, shares)


@kernel(error_model="numpy")
def _profile_columns(rows: CsrArrays, profiles: np.ndarray) -> None:
    """Record each column's first value, its number of rows, and a hash of its rows and proportions."""
    for row in range(len(rows.starts) - 1):
        row_key = extend(SEED, row)
        for entry in range(rows.starts[row], rows.starts[row + 1]):
            profile, value = profiles[rows.columns[entry]], rows.values[entry]
            if value != 0:
                if not profile.size:
                    profile.first = value
                steps = np.float32(value / profile.first * np.float32(_STEPS) + _ROUNDER)
                profile.hash += extend(row_key, steps.view(np.uint32))
                profile.size += 1
