"""The many-class way to split: one wide node over balanced groups of similar classes."""

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize

from lithier.hierarchy.documents import Documents
from lithier.hierarchy.graph import ClassSet, Graph, link
from lithier.hierarchy.routing import Weights, route
from lithier.hierarchy.rows import Rows, as_matrix, as_rows, take
from lithier.hierarchy.two_means import balanced_two_means
from lithier.threads import thread_map


def split_by_classes(
    documents: Documents, delta: float, leaf_size: int, seed: int, n_jobs: int | None
) -> Graph:
    root = tuple(range(documents.n_classes))
    if len(root) <= leaf_size:
        return link({root: []})
    centroids = _unit_sums(as_matrix(documents.rows), *documents.of_classes(root), len(root))
    groups = _halve(as_rows(centroids), leaf_size, seed, n_jobs)
    if delta < 1:
        groups = _relax(documents, centroids, groups, delta, n_jobs)
    leaves = list(dict.fromkeys(tuple(group.tolist()) for group in groups))
    children: dict[ClassSet, list[ClassSet]] = {leaf: [] for leaf in leaves}
    graph = link({root: []} if root in children else {root: leaves} | children)
    # A class may lie in both of two groups, and one signed SVM could not say yes to both.
    return graph.with_svm_a_branch(np.diff(graph.child_starts) > 0)


def _unit_sums(
    matrix: sparse.csr_matrix, chosen: np.ndarray, owners: np.ndarray, n: int
) -> sparse.csr_matrix:
    members = sparse.csr_matrix((np.ones(len(owners), np.float32), (owners, chosen)), (n, matrix.shape[0]))
    return normalize(members @ matrix, copy=False)


def _halve(centroids: Rows, leaf_size: int, seed: int, n_jobs: int | None) -> list[np.ndarray]:
    def halves(group: np.ndarray) -> list[np.ndarray]:
        if len(group) == 1:
            return [group]
        random = np.random.default_rng([seed, len(group), group[0]])
        second = balanced_two_means(take(centroids, group)[0], random)
        return [group[~second], group[second]]

    groups = [np.arange(len(centroids.starts) - 1)]
    while max(map(len, groups)) > leaf_size:
        groups = [half for pair in thread_map(halves, groups, n_jobs) for half in pair]
    return groups


def _relax(
    documents: Documents,
    centroids: sparse.csr_matrix,
    groups: list[np.ndarray],
    delta: float,
    n_jobs: int | None,
) -> list[np.ndarray]:
    """Eq. 5 for many children: a class also joins each group nearest to delta / 2 of its documents."""
    homes = np.empty(centroids.shape[0], np.int64)
    for number, group in enumerate(groups):
        homes[group] = number
    nearest = _nearest(
        documents.rows, _unit_sums(centroids, np.arange(len(homes)), homes, len(groups)), n_jobs
    )
    chosen, codes = documents.of_classes(np.arange(len(homes)))
    voters = np.diff(documents.rows.starts)[chosen] > 0  # an empty document is near to no group
    ballots = np.ones(voters.sum()), (nearest[chosen][voters], codes[voters])
    votes = sparse.csr_matrix(ballots, shape=(len(groups), len(homes))).tocoo()
    joins = votes.data >= delta / 2 * documents.class_sizes()[votes.col] - 1e-9
    return [np.union1d(group, votes.col[joins & (votes.row == i)]) for i, group in enumerate(groups)]


def _nearest(rows: Rows, centres: sparse.csr_matrix, n_jobs: int | None) -> np.ndarray:
    """The nearest centre is the prediction of a one-node hierarchy whose weights are the centres."""
    graph = link({tuple(range(centres.shape[0])): []})
    entries = (centres[0] - centres[1] if centres.shape[0] == 2 else centres).tocoo()
    biases = np.zeros(entries.shape[0], np.float32)
    parts = [(entries.col.astype(np.uint32), entries.row.astype(np.uint32), entries.data)]
    return route(rows, graph, Weights.gather(parts, rows.n_columns, biases), 1, 1, n_jobs).classes[:, 0]
