"""The many-class way to split: wide nodes over balanced groups of similar classes."""

from dataclasses import dataclass

import numpy as np

from lithier.compiled import kernel
from lithier.compiled.lanes import LANES, load, splat, store
from lithier.compiled.rows import Rows, count_entries, take
from lithier.hierarchy.documents import Documents, Groups
from lithier.hierarchy.graph import ClassSet, Graph, link
from lithier.hierarchy.two_means import balanced_two_means
from lithier.threads import thread_map

# A node's cost grows with its rows times its children. So past 2**6 groups there is another level.
_MOST_HALVINGS = 6
# A group whose centre holds the commonest words can be nearest to most documents. So that it stays small,
# a group takes at most as many guests as it has members, or this many.
_ROOM_FOR_GUESTS = 100
_ROWS_A_BATCH = 5000


def split_by_classes(
    documents: Documents, delta: float, leaf_size: int, seed: int, n_jobs: int | None
) -> Graph:
    """A graph whose leaves have at most `leaf_size` classes each, and those that relaxing adds."""
    root = tuple(range(documents.n_classes))
    if len(root) <= leaf_size:
        return link({root: []})
    chosen, codes = documents.of_classes(root)
    centroids = _unit_sums(documents.rows, Groups(np.searchsorted(codes, np.arange(len(root) + 1)), chosen))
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
    return graph.with_svm_a_branch(np.diff(graph.child_starts) > 0)


def _plan_levels(n_classes: int, leaf_size: int) -> list[int]:
    """How often each level halves its nodes' classes.

    >>> _plan_levels(1000, 100), _plan_levels(10_000, 100), _plan_levels(100_000, 100)
    ([4], [4, 3], [5, 5])
    """
    n_halvings = ((n_classes - 1) // int(leaf_size)).bit_length()
    return [len(part) for part in np.array_split(range(n_halvings), -(-n_halvings // _MOST_HALVINGS))]


@dataclass(frozen=True)
class _Splitter:
    documents: Documents
    centroids: Rows  # of every class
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
        members = Groups(np.cumsum([0, *map(len, groups)]), np.concatenate(groups))
        centres = _by_column(_unit_sums(self.centroids, members))
        chosen, places = self.documents.of_classes(classes)
        batches = np.array_split(chosen, 1 + len(chosen) // _ROWS_A_BATCH)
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


def _unit_sums(rows: Rows, groups: Groups) -> Rows:
    """A row for each group: the sum of its members' rows, at unit length."""
    sums = Rows.with_room(len(groups.starts) - 1, count_entries(rows, groups.members), rows.n_columns)
    _add_up(rows, groups, sums)
    return sums.trimmed()


@kernel
def _add_up(rows: Rows, groups: Groups, unit_sums: Rows) -> None:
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


def _by_column(centres: Rows) -> np.ndarray:
    """The centres as a dense array, by block of sixteen centres, column, and centre within the block."""
    n_centres = len(centres.starts) - 1
    dense = np.zeros((-(-n_centres // LANES), centres.n_columns, LANES), np.float32)
    for centre in range(n_centres):
        span = slice(centres.starts[centre], centres.starts[centre + 1])
        dense[centre // LANES, centres.columns[span], centre % LANES] = centres.values[span]
    return dense


@kernel
def _nearest(rows: Rows, chosen: np.ndarray, centres: np.ndarray, n_centres: int) -> np.ndarray:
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
