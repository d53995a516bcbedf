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
from lithier.compiled.sparse import CsrArrays, count_entries, take
from lithier.errors import LithierWarning
from lithier.hierarchy.graph import ClassSet, Graph, link
from lithier.hierarchy.labels import Documents, IndexLists
from lithier.hierarchy.settings import HierarchySettings
from lithier.threads import thread_map

# A node's cost grows with its rows times its children. So past 2**6 groups there is another level.
_MAX_HALVINGS = 6
# A group whose centre holds the commonest words can be nearest to most documents. So that it stays small,
# a group takes at most as many guests as it has members, or this many.
_ROOM_FOR_GUESTS = 100
_ROWS_PER_BATCH = 5000
_MAX_ROUNDS = 100
_MAX_BALANCED_ROUNDS = 19  # a few rows can swap sides for ever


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
    chosen, places = documents.of_classes(node)
    if len(node) == 1 or not len(chosen):
        return []
    # Seeded by the class set, so that hierarchies at different deltas cluster a common node alike.
    second = two_means(take(documents.rows, chosen)[0], np.random.default_rng([seed, *node]))
    sizes = np.bincount(places, minlength=len(node)).clip(1)
    leanings = np.bincount(places, np.where(second, 1, -1), len(node)) / sizes  # eq. 4
    return relax(node, leanings, delta)


def relax(node: ClassSet, leanings: np.ndarray, delta: float) -> list[ClassSet]:
    """The two children of eq. 5, or none if one of them would be the node itself.

    >>> relax((0, 1, 2), np.array([-0.8, 0.2, 0.6]), delta=0.6)
    [(0, 1), (1, 2)]
    """
    reach = 1 - delta + 1e-12  # a class exactly on the boundary goes both ways, whatever the rounding
    left = tuple(code for code, leaning in zip(node, leanings, strict=True) if leaning <= reach)
    right = tuple(code for code, leaning in zip(node, leanings, strict=True) if leaning >= -reach)
    return [] if node in (left, right) else [left, right]


def split_by_classes(
    documents: Documents, delta: float, leaf_size: int, seed: int, n_jobs: int | None
) -> Graph:
    """A graph whose leaves have at most `leaf_size` classes each, and those that relaxing adds."""
    root = tuple(range(documents.n_classes))
    if len(root) <= leaf_size:
        return link({root: []})
    chosen, codes = documents.of_classes(root)
    centroids = _unit_sums(
        documents.rows, IndexLists(np.searchsorted(codes, np.arange(len(root) + 1)), chosen)
    )
    splitter = _Splitter(documents, centroids, delta, seed, n_jobs)
    children: dict[ClassSet, list[ClassSet]] = {root: []}
    level = [root]
    for n_halvings in _plan_levels(len(root), leaf_size):
        children.update({node: splitter.split(node, n_halvings) for node in level})
        level = list(
            dict.fromkeys(child for node in level for child in children[node] if child not in children)
        )
        children.update({node: [] for node in level})
    graph = link(children)
    # A class may lie in both of two groups, and one signed SVM could not say yes to both.
    return graph.with_svm_per_branch(np.diff(graph.child_starts) > 0)


def _plan_levels(n_classes: int, leaf_size: int) -> list[int]:
    """How often each level halves its nodes' classes.

    >>> _plan_levels(1000, 100), _plan_levels(10_000, 100), _plan_levels(100_000, 100)
    ([4], [4, 3], [5, 5])
    """
    n_halvings = ((n_classes - 1) // int(leaf_size)).bit_length()
    return [len(part) for part in np.array_split(range(n_halvings), -(-n_halvings // _MAX_HALVINGS))]


@dataclass(frozen=True)
class _Splitter:
    documents: Documents
    centroids: CsrArrays  # of every class
    delta: float
    seed: int
    n_jobs: int | None

    def split(self, node: ClassSet, n_halvings: int) -> list[ClassSet]:
        """A node's children, or none if one of them would be the node itself."""
        groups = [np.array(node)]
        for _ in range(n_halvings):
            groups = [half for pair in thread_map(self._halves, groups, self.n_jobs) for half in pair]
        if self.delta < 1:
            groups = self._relax(np.array(node), groups)
        children = list(dict.fromkeys(tuple(group.tolist()) for group in groups))
        return [] if node in children else children

    def _halves(self, group: np.ndarray) -> list[np.ndarray]:
        if len(group) == 1:
            return [group]
        random = np.random.default_rng([self.seed, len(group), group[0]])
        second = balanced_two_means(
            take(self.centroids, group)[0], random.permutation(len(group)) >= len(group) // 2
        )
        return [group[~second], group[second]]

    def _relax(self, classes: np.ndarray, groups: list[np.ndarray]) -> list[np.ndarray]:
        """Eq. 5 for many children: a class also joins each group nearest to delta / 2 of its documents."""
        members = IndexLists(np.cumsum([0, *map(len, groups)]), np.concatenate(groups))
        centres = _by_column(_unit_sums(self.centroids, members))
        chosen, places = self.documents.of_classes(classes)
        batches = np.array_split(chosen, 1 + len(chosen) // _ROWS_PER_BATCH)
        nearest = np.concatenate(
            thread_map(
                lambda batch: _nearest(self.documents.rows, batch, centres, len(groups)), batches, self.n_jobs
            )
        )
        ballots = (nearest * len(classes) + places)[nearest >= 0]
        votes = np.bincount(ballots, minlength=len(groups) * len(classes)).reshape(len(groups), -1)
        shares = votes / np.bincount(places, minlength=len(classes)).clip(1)
        return [self._widen(group, classes, own) for group, own in zip(groups, shares, strict=True)]

    def _widen(self, group: np.ndarray, classes: np.ndarray, shares: np.ndarray) -> np.ndarray:
        """The group with its guests, given the share of each class's documents that are nearest to it."""
        guests = np.flatnonzero((shares > max(self.delta / 2 - 1e-9, 0)) & ~np.isin(classes, group))
        keenest = guests[np.argsort(-shares[guests], kind="stable")[: max(len(group), _ROOM_FOR_GUESTS)]]
        return np.union1d(group, classes[keenest])


def _unit_sums(rows: CsrArrays, groups: IndexLists) -> CsrArrays:
    """A row for each group: the sum of its members' rows, at unit length."""
    sums = CsrArrays.allocate(len(groups.starts) - 1, count_entries(rows, groups.members), rows.n_columns)
    _add_up(rows, groups, sums)
    return sums.trimmed()


@kernel
def _add_up(rows: CsrArrays, groups: IndexLists, unit_sums: CsrArrays) -> None:
    """Fill `unit_sums`. Each is made in a dense row, of which only the columns met are read and cleared."""
    starts, columns, values, _ = unit_sums
    sums, seen = np.zeros(rows.n_columns, np.float32), np.zeros(rows.n_columns, np.bool_)
    end = np.uint64(0)
    for group in range(len(starts) - 1):
        for row in groups.members[groups.starts[group] : groups.starts[group + 1]]:
            for at in range(rows.starts[row], rows.starts[row + 1]):
                column = rows.columns[at]
                columns[end] = column
                end += np.uint64(not seen[column])
                seen[column] = True
                sums[column] += rows.values[at]
        square = 1e-30
        for at in range(starts[group], end):
            square += sums[columns[at]] ** 2
        factor = 1 / np.sqrt(square)
        for at in range(starts[group], end):
            values[at] = sums[columns[at]] * factor
            sums[columns[at]], seen[columns[at]] = 0, False
        starts[group + 1] = end


def _by_column(centres: CsrArrays) -> np.ndarray:
    """The centres as a dense array, by block of sixteen centres, column, and centre within the block."""
    n_centres = len(centres.starts) - 1
    dense = np.zeros((-(-n_centres // LANES), centres.n_columns, LANES), np.float32)
    for centre in range(n_centres):
        span = slice(centres.starts[centre], centres.starts[centre + 1])
        dense[centre // LANES, centres.columns[span], centre % LANES] = centres.values[span]
    return dense


@kernel
def _nearest(rows: CsrArrays, chosen: np.ndarray, centres: np.ndarray, n_centres: int) -> np.ndarray:
    """For each chosen row, the centre closest in angle; -1 for an empty row, which is near to none."""
    nearest, products = np.empty(len(chosen), np.int64), np.empty((len(centres), LANES), np.float32)
    for i, row in enumerate(chosen):
        for block in range(len(centres)):
            sums, own = splat(0), centres[block]
            for at in range(rows.starts[row], rows.starts[row + 1]):
                sums = sums + load(own, rows.columns[at]) * splat(rows.values[at])
            store(products, block, sums)
        best = 0
        for centre in range(n_centres):
            if products[centre // LANES, centre % LANES] > products[best // LANES, best % LANES]:
                best = centre
        nearest[i] = best if rows.starts[row + 1] > rows.starts[row] else -1
    return nearest


def two_means(rows: CsrArrays, random: np.random.Generator) -> np.ndarray:
    """Lloyd's algorithm from a k-means++ start; True for the rows of the second cluster."""
    n_rows = len(rows.starts) - 1
    squares = _project(rows._replace(values=rows.values**2), np.ones(rows.n_columns, np.float32))
    first = _dense_row(rows, int(random.integers(n_rows)))
    distances = squares.astype(float) - 2 * _project(rows, first.astype(np.float32)) + _square(first)
    distances[distances <= 1e-5 * squares] = 0  # rounding error, between identical rows
    in_second, sums = np.zeros(n_rows, bool), _all_in_first(rows)
    if not distances.any():
        return in_second
    second = _dense_row(rows, int(random.choice(n_rows, p=distances / distances.sum())))
    for _ in range(_MAX_ROUNDS):
        midpoint = (_square(second) - _square(first)) / 2
        moved = _move(rows, in_second, _project(rows, (second - first).astype(np.float32)) > midpoint, sums)
        n_second = np.count_nonzero(in_second)
        if not moved or n_second in (0, n_rows):
            break
        first, second = sums[0] / (n_rows - n_second), sums[1] / n_second
    return in_second


@kernel
def balanced_two_means(rows: CsrArrays, start: np.ndarray) -> np.ndarray:
    """Two halves of rows of unit length, each as close in angle to its own centre as can be found.

    `start` and the result are True for the second half. The whole loop is one kernel, so that threads which
    halve different groups do not queue for the GIL between rounds.
    """
    n_rows = len(start)
    in_second, wanted, sums = np.zeros(n_rows, np.bool_), np.empty(n_rows, np.bool_), _all_in_first(rows)
    _move(rows, in_second, start, sums)
    for _ in range(_MAX_BALANCED_ROUNDS):
        for rank, row in enumerate(np.argsort(_leanings(rows, in_second, sums), kind="mergesort")):
            wanted[row] = rank >= n_rows // 2
        if not _move(rows, in_second, wanted, sums):
            break
    return in_second


def _dense_row(rows: CsrArrays, row: int) -> np.ndarray:
    span = slice(rows.starts[row], rows.starts[row + 1])
    return np.bincount(rows.columns[span], rows.values[span], rows.n_columns)


@kernel(fastmath=True)
def _square(vector: np.ndarray) -> float:
    """The squared length. Not by `@`: BLAS sums in an order that depends on its number of threads."""
    total = 0.0
    for i in range(len(vector)):
        total += vector[i] * vector[i]
    return total


@kernel(fastmath=True)
def _project(rows: CsrArrays, direction: np.ndarray) -> np.ndarray:
    """Each row's product with a dense float32 vector."""
    projections = np.empty(len(rows.starts) - 1, np.float32)
    for row in range(len(projections)):
        total = np.float32(0)
        for at in range(rows.starts[row], rows.starts[row + 1]):
            total += rows.values[at] * direction[rows.columns[at]]
        projections[row] = total
    return projections


@kernel(fastmath=True)
def _leanings(rows: CsrArrays, second: np.ndarray, sums: np.ndarray) -> np.ndarray:
    """How much closer in angle each row, of unit length, is to the second centre than to the first.

    A row's own share of its centre is left out. Its rare terms would otherwise hold it where it started.
    """
    scales = 1 / (np.sqrt(_square(sums[0])) + 1e-12), 1 / (np.sqrt(_square(sums[1])) + 1e-12)
    direction = np.empty(rows.n_columns, np.float32)
    for column in range(len(direction)):
        direction[column] = sums[1, column] * scales[1] - sums[0, column] * scales[0]
    leanings = _project(rows, direction)
    for row in range(len(second)):
        leanings[row] -= scales[1] if second[row] else -scales[0]
    return leanings


@kernel
def _all_in_first(rows: CsrArrays) -> np.ndarray:
    """The two clusters' sums, as dense rows, while the second is empty."""
    sums = np.zeros((2, rows.n_columns))
    for at in range(len(rows.values)):
        sums[0, rows.columns[at]] += rows.values[at]
    return sums


@kernel
def _move(rows: CsrArrays, in_second: np.ndarray, wanted: np.ndarray, sums: np.ndarray) -> int:
    """Put each row in the cluster wanted, keeping `in_second` and `sums` up to date. Says how many moved."""
    moved = 0
    for row in range(len(wanted)):
        if in_second[row] != wanted[row]:
            moved += 1
            for at in range(rows.starts[row], rows.starts[row + 1]):
                sums[int(in_second[row]), rows.columns[at]] -= rows.values[at]
                sums[int(wanted[row]), rows.columns[at]] += rows.values[at]
            in_second[row] = wanted[row]
    return moved
