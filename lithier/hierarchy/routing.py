"""Prediction: a beam search down the graph, compiled, over weights stored by feature."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from lithier.compiled import kernel
from lithier.hierarchy.graph import Graph
from lithier.hierarchy.lanes import prefetch
from lithier.hierarchy.rows import Rows, as_matrix
from lithier.threads import thread_map

Entries = tuple[np.ndarray, np.ndarray, np.ndarray]  # features, SVMs, values

# A feature with a weight in this share of the SVMs is stored in full, to be indexed without a search.
_FULL_SHARE = 0.25
_ENTRIES_A_BATCH = 20_000
_EXCESS = 1e-9  # what a path gains for each unit by which a margin passes 1
_MOST_EXCESS = 1e3


class Weights(NamedTuple):
    """A row a feature and a column an SVM, the columns rising within each row."""

    rows: Rows
    biases: np.ndarray

    def matrix(self) -> sparse.csr_matrix:
        """The weights as SciPy has them, with a row a feature and a column an SVM."""
        return as_matrix(self.rows)

    @staticmethod
    def gather(parts: Sequence[Entries], n_features: int, biases: np.ndarray) -> "Weights":
        """From lists of weights in which each feature's SVMs come in rising order."""
        sizes = np.zeros(n_features, np.uint64)
        for features, _, _ in parts:
            _tally(features, sizes)
        sizes[sizes >= _FULL_SHARE * len(biases)] = len(biases)
        starts = np.zeros(n_features + 1, np.uint64)
        np.cumsum(sizes, out=starts[1:])
        rows = Rows(starts, np.empty(starts[-1], np.uint32), np.zeros(starts[-1], np.float32), len(biases))
        ends = starts[:-1].copy()
        _number_full_rows(rows)
        for part in parts:
            _scatter(*part, rows, ends)
        return Weights(rows, biases)


class Routes(NamedTuple):
    """A row a document, best class first. Places that the beam left unfilled hold class -1 and score 0."""

    classes: np.ndarray
    scores: np.ndarray
    leaves: np.ndarray  # the leaf in which each class was scored
    evaluations: np.ndarray  # how many SVMs each document met
    margins: np.ndarray  # the margin of a single SVM that would rank as the path does; -inf if unfilled


def route(rows: Rows, graph: Graph, weights: Weights, beam: int, k: int, n_jobs: int | None) -> Routes:
    n_rows = len(rows.starts) - 1
    classes, leaves = np.full((2, n_rows, k), -1)
    totals = np.full((n_rows, k), -np.inf)
    routes = Routes(classes, totals, leaves, np.zeros(n_rows, np.int64), totals)
    step = -(-n_rows // min(1 + len(rows.values) // _ENTRIES_A_BATCH, 64))
    beam = min(int(beam), graph.n_nodes)

    def search(first: int) -> None:
        _search(rows, first, min(first + step, n_rows), graph, weights, beam, routes)

    thread_map(search, range(0, n_rows, step), n_jobs)
    losses = np.maximum(-totals, 0)
    margins = np.where(totals > 0, 1 + totals / _EXCESS, 1 - np.sqrt(losses))
    return routes._replace(scores=np.exp(-losses), margins=margins)


@kernel(fastmath={"nnan", "nsz"})  # lets the search for the best margin use vectors
def _search(rows: Rows, first: int, end: int, graph: Graph, weights: Weights, beam: int, out: Routes) -> None:
    """A path scores the sum of its branches' `_gain`, and a class its best path."""
    child_starts, child_nodes, class_starts, class_codes, svm_starts = graph
    margins = np.zeros(len(weights.biases) + 2, np.float32)
    nodes, totals = np.empty((2, beam), np.int64), np.empty((2, beam))  # this level and the next
    parents = np.empty((2, beam), np.int64)
    classes, scores, leaves, evaluations, _ = out
    last = classes.shape[1] - 1
    for row in range(first, end):
        _foresee(rows, min(row + 1, end - 1), min(row + 2, end - 1), weights)
        level = 0
        _clear(nodes, totals, level)
        nodes[level, 0], totals[level, 0] = 0, 0.0
        while nodes[level, 0] >= 0:
            below = 1 - level
            _clear(nodes, totals, below)
            for place in range(beam):
                node, total = nodes[level, place], totals[level, place]
                # Scores only fall on the way down, so a node behind the k-th class cannot catch up.
                if node < 0 or total + _EXCESS * _MOST_EXCESS <= scores[row, last]:
                    break
                n_svms = svm_starts[node + 1] - svm_starts[node]
                evaluations[row] += n_svms
                _margins(rows, row, weights, svm_starts[node], svm_starts[node + 1], margins)
                children = child_nodes[child_starts[node] : child_starts[node + 1]]
                if len(children):
                    _offer_all(nodes, totals, parents, below, children, margins, total, node)
                else:
                    codes = class_codes[class_starts[node] : class_starts[node + 1]]
                    _offer_all(classes, scores, leaves, row, codes, margins, total, node)
            level = below


@kernel(inline="always")
def _foresee(rows: Rows, soon: int, later: int, weights: Weights) -> None:
    """Fetch the weights of one coming row, and the places of those of the row after it."""
    starts, svms, values, _ = weights.rows
    for at in range(rows.starts[later], rows.starts[later + 1]):
        prefetch(starts, rows.columns[at])
    for at in range(rows.starts[soon], rows.starts[soon + 1]):
        prefetch(svms, starts[rows.columns[at]])
        prefetch(values, starts[rows.columns[at]])


@kernel(inline="always")
def _offer_all(
    items: np.ndarray,
    scores: np.ndarray,
    sources: np.ndarray,
    row: int,
    branches: np.ndarray,
    margins: np.ndarray,
    total: float,
    node: int,
) -> None:
    """Offer a node's branches. Most fall under the margin that the row's last place asks for."""
    last = items.shape[1] - 1
    least = _least_margin(total - scores[row, last])
    if last == 0:  # only the best can win
        best = margins[0]
        for branch in range(len(branches)):
            best = max(best, margins[branch])
        least = max(least, best)
    for branch in range(len(branches)):
        if margins[branch] >= least:
            _offer(items, scores, sources, row, branches[branch], total + _gain(margins[branch]), node)
            least = max(least, _least_margin(total - scores[row, last]))


@kernel(inline="always")
def _least_margin(lead: float) -> np.float32:
    """Under this margin, a branch loses more than its node's lead."""
    return np.float32(1 - 1e-4 - np.sqrt(max(lead, 0.0)) * (1 + 1e-4))


@kernel(inline="always")
def _gain(margin: float) -> float:
    """Minus the squared hinge loss. The small second term ranks margins above 1, which would all tie."""
    shortfall = max(0.0, 1.0 - margin)
    return -shortfall * shortfall + _EXCESS * min(max(0.0, margin - 1.0), _MOST_EXCESS)


@kernel(inline="always")
def _margins(rows: Rows, row: int, weights: Weights, first: int, end: int, margins: np.ndarray) -> None:
    """Fill `margins` for each branch of the node whose SVMs are first..end."""
    starts, svms, values, n_all = weights.rows
    low, width, one = np.uint64(first), np.uint64(end - first), np.uint64(1)
    if width == 0:
        margins[0] = 1
        return
    for branch in range(width):
        margins[branch] = weights.biases[low + branch]
    for at in range(rows.starts[row], rows.starts[row + 1]):
        feature, value = np.uint64(rows.columns[at]), rows.values[at]
        place, stop = starts[feature], starts[feature + one]
        size = stop - place
        if size == n_all:
            for branch in range(width):
                margins[branch] += value * values[place + low + branch]
            continue
        while low > 0 and size > 0:  # bisect to the node's first SVM
            half = size >> one
            place += (size - half) * np.uint64(svms[place + half] < low)
            size = half
        while place < stop and svms[place] < low + width:
            margins[svms[place] - low] += value * values[place]
            place += one
    if width == 1:
        margins[1] = -margins[0]


@kernel(inline="always")
def _clear(items: np.ndarray, scores: np.ndarray, row: int) -> None:
    for place in range(items.shape[1]):
        items[row, place], scores[row, place] = -1, -np.inf


@kernel(inline="always")
def _offer(
    items: np.ndarray, scores: np.ndarray, sources: np.ndarray, row: int, item: int, score: float, source: int
) -> None:
    """Put an item into a row that is sorted by score, and in which no item stands twice."""
    place = 0
    while place < items.shape[1] - 1 and items[row, place] != item and items[row, place] >= 0:
        place += 1
    if score > scores[row, place]:
        while place > 0 and scores[row, place - 1] < score:
            items[row, place], scores[row, place] = items[row, place - 1], scores[row, place - 1]
            sources[row, place] = sources[row, place - 1]
            place -= 1
        items[row, place], scores[row, place], sources[row, place] = item, score, source


@kernel
def _tally(features: np.ndarray, sizes: np.ndarray) -> None:
    for feature in features:
        sizes[feature] += np.uint64(1)


@kernel
def _number_full_rows(rows: Rows) -> None:
    for feature in range(len(rows.starts) - 1):
        if rows.starts[feature + 1] - rows.starts[feature] == rows.n_columns:
            for svm in range(rows.n_columns):
                rows.columns[np.int64(rows.starts[feature]) + svm] = svm


@kernel
def _scatter(
    features: np.ndarray, svms: np.ndarray, values: np.ndarray, rows: Rows, ends: np.ndarray
) -> None:
    for i, feature in enumerate(features):
        if rows.starts[feature + 1] - rows.starts[feature] == rows.n_columns:
            rows.values[rows.starts[feature] + svms[i]] = values[i]
        else:
            rows.columns[ends[feature]], rows.values[ends[feature]] = svms[i], values[i]
            ends[feature] += np.uint64(1)
