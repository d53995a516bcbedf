"""Build the hierarchy's graph: by 2-means on documents, as in the paper, or over groups of similar classes.

The first gives a binary hierarchy (Du et al. 2018, Table 1). The second is for many classes: its nodes are
wide, and its groups balanced.
"""

import warnings
from collections import deque
from dataclasses import dataclass

import numpy as np

from lithier.compiled import kernel
from lithier.compiled.intrinsics import LANES, load, splat, store
from lithier.compiled.sparse import ROWS_AHEAD, CsrArrays, count_entries, prefetch_row, stack, take
from lithier.errors import LithierWarning
from lithier.hierarchy.graph import ClassSet, Graph, link
from lithier.hierarchy.labels import Documents, IndexLists
from lithier.hierarchy.settings import HierarchySettings
from lithier.hierarchy.two_means import balanced_two_means, two_means
from lithier.threads import count_threads, thread_map

# A node's cost grows with its rows times its children, so beyond 2**6 groups another level is added.
_MAX_HALVINGS = 6
# A group whose centre contains the most common words can be nearest to most documents. To keep it small,
# relaxing adds at most as many classes as it has members, or this many if that is more.
_ADDED_CLASSES_ALLOWED = 100
# Where most classes have a single example, it shows too little of which group a class's texts would go to.
# Such a model is flat, unless it has more classes than this many leaves hold.
_MIN_MEAN_CLASS_SIZE = 1.5
_MAX_LEAVES_KEPT_FLAT = 20
_ROWS_PER_BATCH = 5000


def build_hierarchy(documents: Documents, settings: HierarchySettings, seed: int) -> Graph:
    """Build the graph in the way that `settings.split` names."""
    if settings.split == "documents":
        return split_by_documents(documents, settings.delta, settings.max_nodes, seed)
    if settings.split == "classes":
        return split_by_classes(documents, settings.delta, settings.leaf_size, seed, settings.n_jobs)
    return link({tuple(range(documents.n_classes)): []})


def split_by_documents(documents: Documents, delta: float, max_nodes: int, seed: int) -> Graph:
    """Split each node in two, breadth first, until none can be split or there are `max_nodes`."""
    root = tuple(range(documents.n_classes))
    children: dict[ClassSet, list[ClassSet]] = {root: []}
    queue = deque([root])
    while queue and len(children) + 2 <= max_nodes:
        node = queue.popleft()
        children[node] = _split_node(documents, node, delta, seed)
        for child in children[node]:
            if child not in children:
                children[child] = []
                queue.append(child)
    if any(len(node) > 1 for node in queue):
        message = f"The hierarchy reached max_nodes={max_nodes}; the nodes not yet split are leaves."
        warnings.warn(f"{message} Raise max_nodes or delta.", LithierWarning, stacklevel=2)
    return link(children)


def _split_node(documents: Documents, node: ClassSet, delta: float, seed: int) -> list[ClassSet]:
    chosen, class_of_row = documents.of_classes(node)
    if len(node) == 1 or not len(chosen):
        return []
    # Seeded by the class set, so that hierarchies with different deltas cluster a common node identically.
    random = np.random.default_rng([seed, *node])
    rows, _ = take(documents.rows, chosen)
    second = two_means(rows, random)
    sizes = np.bincount(class_of_row, minlength=len(node)).clip(1)
    leanings = np.bincount(class_of_row, np.where(second, 1, -1), len(node)) / sizes  # eq. 4
    return relax(node, leanings, delta)


def relax(node: ClassSet, leanings: np.ndarray, delta: float) -> list[ClassSet]:
    """Return the two children of eq. 5, or none if one of them would be the node itself.

    >>> relax((0, 1, 2), np.array([-0.8, 0.2, 0.6]), delta=0.6)
    [(0, 1), (1, 2)]
    """
    limit = 1 - delta + 1e-12  # a class exactly on the boundary goes both ways, whatever the rounding
    left = tuple(code for code, leaning in zip(node, leanings, strict=True) if leaning <= limit)
    right = tuple(code for code, leaning in zip(node, leanings, strict=True) if leaning >= -limit)
    if node in (left, right):
        return []
    return [left, right]


def split_by_classes(
    documents: Documents, delta: float, leaf_size: int, seed: int, n_jobs: int | None
) -> Graph:
    """Build a graph whose leaves have at most `leaf_size` classes, plus those that relaxing adds.

    With about one example a class, the graph may be a single larger leaf.
    """
    root = tuple(range(documents.n_classes))
    if is_flat(len(root), documents.class_sizes().mean(), leaf_size):
        return link({root: []})
    chosen, codes = documents.of_classes(root)
    class_starts = np.searchsorted(codes, np.arange(len(root) + 1))
    centroids = _unit_sums(documents.rows, IndexLists(class_starts, chosen), n_jobs)
    splitter = _Splitter(documents=documents, centroids=centroids, delta=delta, seed=seed, n_jobs=n_jobs)
    children: dict[ClassSet, list[ClassSet]] = {root: []}
    level = [root]
    for n_halvings in _plan_levels(len(root), leaf_size):
        next_level = []
        for node in level:
            children[node] = splitter.split(node, n_halvings)
            for child in children[node]:
                if child not in children:
                    children[child] = []
                    next_level.append(child)
        level = next_level
    graph = link(children)
    # A class may be in both of two groups, and a single shared SVM could not accept it for both.
    return graph.with_svm_per_branch(np.diff(graph.child_starts) > 0)


def is_flat(n_classes: int, mean_class_size: float, leaf_size: int) -> bool:
    """Return whether `split_by_classes` keeps these classes in one node."""
    if mean_class_size < _MIN_MEAN_CLASS_SIZE:
        return n_classes <= leaf_size * _MAX_LEAVES_KEPT_FLAT
    return n_classes <= leaf_size


def _plan_levels(n_classes: int, leaf_size: int) -> list[int]:
    """Return how many times each level halves its nodes' classes.

    >>> _plan_levels(1000, 100), _plan_levels(10_000, 100), _plan_levels(100_000, 100)
    ([4], [4, 3], [5, 5])
    """
    n_halvings = ((n_classes - 1) // int(leaf_size)).bit_length()
    n_levels = -(-n_halvings // _MAX_HALVINGS)
    return [len(part) for part in np.array_split(range(n_halvings), n_levels)]


@dataclass(frozen=True)
class _Splitter:
    documents: Documents
    centroids: CsrArrays  # of every class
    delta: float
    seed: int
    n_jobs: int | None

    def split(self, node: ClassSet, n_halvings: int) -> list[ClassSet]:
        """Return a node's children, or none if one of them would be the node itself."""
        groups = [np.array(node)]
        for _ in range(n_halvings):
            pairs = thread_map(self._halve, groups, self.n_jobs)
            groups = [half for pair in pairs for half in pair]
        if self.delta < 1:
            groups = self._relax(np.array(node), groups)
        children = list(dict.fromkeys(tuple(group.tolist()) for group in groups))
        return [] if node in children else children

    def _halve(self, group: np.ndarray) -> list[np.ndarray]:
        if len(group) == 1:
            return [group]
        random = np.random.default_rng([self.seed, len(group), group[0]])
        start = random.permutation(len(group)) >= len(group) // 2
        centroids, _ = take(self.centroids, group)
        second = balanced_two_means(centroids, start)
        return [group[~second], group[second]]

    def _relax(self, classes: np.ndarray, groups: list[np.ndarray]) -> list[np.ndarray]:
        """Apply eq. 5 to many children: a class also joins each group nearest to delta / 2 of its rows."""
        sizes = [len(group) for group in groups]
        members = IndexLists(np.cumsum([0, *sizes]), np.concatenate(groups))
        centres = _to_dense_blocks(_unit_sums(self.centroids, members, self.n_jobs))

        def nearest_groups(batch: np.ndarray) -> np.ndarray:
            return _nearest_centres(self.documents.rows, batch, centres, len(groups))

        chosen, class_of_row = self.documents.of_classes(classes)
        batches = np.array_split(chosen, 1 + len(chosen) // _ROWS_PER_BATCH)
        nearest = np.concatenate(thread_map(nearest_groups, batches, self.n_jobs))
        pairs = (nearest * len(classes) + class_of_row)[nearest >= 0]
        votes = np.bincount(pairs, minlength=len(groups) * len(classes)).reshape(len(groups), -1)
        shares = votes / np.bincount(class_of_row, minlength=len(classes)).clip(1)
        return [
            self._widen(group, classes, group_shares)
            for group, group_shares in zip(groups, shares, strict=True)
        ]

    def _widen(self, group: np.ndarray, classes: np.ndarray, shares: np.ndarray) -> np.ndarray:
        """Add classes to the group, given the share of each class's documents that are nearest to it."""
        least_share = max(self.delta / 2 - 1e-9, 0)
        candidates = np.flatnonzero((shares > least_share) & ~np.isin(classes, group))
        best_first = np.argsort(-shares[candidates], kind="stable")
        n_allowed = max(len(group), _ADDED_CLASSES_ALLOWED)
        added = candidates[best_first[:n_allowed]]
        return np.union1d(group, classes[added])


def _unit_sums(rows: CsrArrays, groups: IndexLists, n_jobs: int | None) -> CsrArrays:
    """Return one row per group: the sum of its members' rows, scaled to unit length."""

    def sum_part(numbers: np.ndarray) -> CsrArrays:
        part = groups._replace(starts=groups.starts[numbers[0] : numbers[-1] + 2])
        capacity = count_entries(rows, part.members[part.starts[0] : part.starts[-1]])
        sums = CsrArrays.allocate(len(numbers), capacity, rows.n_columns)
        dense_row = np.zeros(rows.n_columns, np.float32)
        seen = np.zeros(rows.n_columns, bool)
        _fill_unit_sums(rows, part, dense_row, seen, sums)
        return sums.trimmed()

    n_groups = len(groups.starts) - 1
    n_parts = min(n_groups, count_threads(n_jobs))
    parts = thread_map(sum_part, np.array_split(np.arange(n_groups), n_parts), n_jobs)
    return stack(parts, sum(len(part.values) for part in parts))


@kernel
def _fill_unit_sums(
    rows: CsrArrays, groups: IndexLists, sums: np.ndarray, seen: np.ndarray, unit_sums: CsrArrays
) -> None:
    """Fill `unit_sums`, using a dense row of which only the touched columns are read and cleared."""
    starts, columns, values, _ = unit_sums
    end = np.uint64(0)
    for group in range(len(starts) - 1):
        for i in range(groups.starts[group], groups.starts[group + 1]):
            prefetch_row(rows, groups.members[min(i + ROWS_AHEAD, len(groups.members) - 1)])
            row = groups.members[i]
            for entry in range(rows.starts[row], rows.starts[row + 1]):
                column = rows.columns[entry]
                columns[end] = column
                end += np.uint64(not seen[column])
                seen[column] = True
                sums[column] += rows.values[entry]
        square = 1e-30
        for entry in range(starts[group], end):
            square += sums[columns[entry]] * sums[columns[entry]]
        factor = 1 / np.sqrt(square)
        for entry in range(starts[group], end):
            values[entry] = sums[columns[entry]] * factor
            sums[columns[entry]], seen[columns[entry]] = 0, False
        starts[group + 1] = end


def _to_dense_blocks(centres: CsrArrays) -> np.ndarray:
    """Return the centres as a dense array with axes [block of sixteen centres, column, centre in block]."""
    n_centres = len(centres.starts) - 1
    dense = np.zeros((-(-n_centres // LANES), centres.n_columns, LANES), np.float32)
    for centre in range(n_centres):
        span = slice(centres.starts[centre], centres.starts[centre + 1])
        dense[centre // LANES, centres.columns[span], centre % LANES] = centres.values[span]
    return dense


def _nearest_centres(rows: CsrArrays, chosen: np.ndarray, centres: np.ndarray, n_centres: int) -> np.ndarray:
    """Return the centre closest in angle to each chosen row, or -1 for an empty row."""
    products = np.empty((len(chosen), len(centres), LANES), np.float32)
    _fill_products(rows, chosen, centres, products)
    nearest = products.reshape(len(chosen), len(centres) * LANES)[:, :n_centres].argmax(axis=1)
    return np.where(rows.starts[chosen + 1] > rows.starts[chosen], nearest, -1)


@kernel
def _fill_products(rows: CsrArrays, chosen: np.ndarray, centres: np.ndarray, products: np.ndarray) -> None:
    """Write each chosen row's product with each centre, which are in the form of `_to_dense_blocks`."""
    for i in range(len(chosen)):
        prefetch_row(rows, chosen[min(i + ROWS_AHEAD, len(chosen) - 1)])
        for block in range(len(centres)):
            sums, block_centres = splat(0), centres[block]
            for entry in range(rows.starts[chosen[i]], rows.starts[chosen[i] + 1]):
                sums = sums + load(block_centres, rows.columns[entry]) * splat(rows.values[entry])
            store(products[i], block, sums)
