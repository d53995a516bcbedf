"""Predict by a compiled beam search down the graph, and turn its rankings into margins or sets of labels."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from lithier.compiled import inner, kernel
from lithier.compiled.intrinsics import LANES, largest, load, maximum, prefetch, splat, store
from lithier.compiled.sparse import CsrArrays
from lithier.hierarchy.graph import Graph
from lithier.hierarchy.labels import LabelSets
from lithier.hierarchy.weights import Weights, find_entry
from lithier.statistics.metrics import Indicators, indicators
from lithier.threads import thread_map

_ENTRIES_PER_BATCH = 10_000
_MAX_BATCHES = 16
_EXCESS = 1e-9  # a path's gain per unit of margin above 1
_MAX_EXCESS = 1e3
_HIT = np.dtype([("start", "u4"), ("size", "u4"), ("factor", "f4")], align=True)
_CANDIDATE = np.dtype([("item", "i8"), ("total", "f8"), ("source", "i8")], align=True)
MAX_RANKED = 256  # how many classes to search for, where a margin for every class is wanted
MIN_MARGIN_IN_SET = -0.1  # chosen on validation data: results/benchmarks/labels.md


class Routes(NamedTuple):
    """Search results: one row per document, best class first. Unfilled ranks have class -1 and score 0."""

    classes: np.ndarray
    scores: np.ndarray
    leaves: np.ndarray  # the leaf in which each class was scored
    evaluations: np.ndarray  # the number of SVMs evaluated for each document
    margins: np.ndarray  # the margin of a single SVM that would rank as the path does; -inf if unfilled

    @staticmethod
    def join(batches: Sequence["Routes"]) -> "Routes":
        """Join the results for consecutive batches of documents."""
        fields = zip(*batches, strict=True)
        return Routes._make(np.concatenate(parts) for parts in fields)


class _Scratch(NamedTuple):
    """One thread's working memory. The kernels allocate nothing, so numba needs no reference counting."""

    levels: np.ndarray  # the best nodes of this level, and of the next
    margins: np.ndarray  # of one node's branches
    margins_in_lanes: np.ndarray  # the same memory, in rows of LANES
    hits: np.ndarray  # a row's features that a node uses: all, those with dense runs, and the others


def route(rows: CsrArrays, graph: Graph, weights: Weights, beam: int, k: int, n_jobs: int | None) -> Routes:
    """Find the `k` best classes of each row, visiting at most `beam` nodes per level."""
    n_rows = len(rows.starts) - 1
    best = np.empty((n_rows, k), _CANDIDATE)
    evaluations = np.zeros(n_rows, np.int64)
    n_batches = 1
    if n_jobs != 1:
        n_batches = min(1 + len(rows.values) // _ENTRIES_PER_BATCH, _MAX_BATCHES)
    step = -(-n_rows // n_batches)
    longest = int(rows.sizes().max())
    width = padded_branch_count(graph.svm_starts)

    def search(first: int) -> None:
        margins = np.zeros(width, np.float32)
        scratch = _Scratch(
            levels=np.empty((2, min(int(beam), graph.n_nodes)), _CANDIDATE),
            margins=margins,
            margins_in_lanes=margins.reshape(-1, LANES),
            hits=np.empty((3, longest + 1), _HIT),
        )
        _search(rows, first, min(first + step, n_rows), graph, weights, scratch, best, evaluations)

    thread_map(search, range(0, n_rows, step), n_jobs)
    totals = best["total"]
    losses = np.maximum(-totals, 0)
    return Routes(
        classes=best["item"].copy(),
        scores=np.exp(-losses),
        leaves=best["source"].copy(),
        evaluations=evaluations,
        margins=np.where(totals > 0, 1 + totals / _EXCESS, 1 - np.sqrt(losses)),
    )


def padded_branch_count(svm_starts: np.ndarray) -> int:
    """Return the number of SVMs in the widest node, rounded up to whole rows of lanes."""
    n_svms = svm_starts[1:] - svm_starts[:-1]
    widest = int(n_svms.max(initial=1))
    return -(-widest // LANES) * LANES


@kernel
def _search(
    rows: CsrArrays,
    first: int,
    end: int,
    graph: Graph,
    weights: Weights,
    scratch: _Scratch,
    best: np.ndarray,
    evaluations: np.ndarray,
) -> None:
    """Rank the classes of rows first..end in `best`. A path sums its `_gain`s; a class takes its best."""
    for row in range(first, end):
        ranking, level, below = best[row], scratch.levels[0], scratch.levels[1]
        _clear(ranking)
        _clear(level)
        level[0].item, level[0].total = 0, 0.0
        while level[0].item >= 0:
            _clear(below)
            for rank in range(len(level)):
                node, total = level[rank].item, level[rank].total
                # Totals only fall, up to a tiny excess, so a node behind the k-th class cannot catch up.
                if node < 0 or total + _EXCESS * _MAX_EXCESS <= ranking[-1].total:
                    break
                evaluations[row] += graph.svm_starts[node + 1] - graph.svm_starts[node]
                _score_branches(rows, row, node, weights, scratch)
                branches = graph.child_nodes[graph.child_starts[node] : graph.child_starts[node + 1]]
                target = below
                if not len(branches):
                    branches = graph.class_codes[graph.class_starts[node] : graph.class_starts[node + 1]]
                    target = ranking
                _offer_all(target, branches, scratch, total, node)
            level, below = below, level


@inner
def _score_branches(rows: CsrArrays, row: int, node: int, weights: Weights, scratch: _Scratch) -> None:
    """Put the row's margin for each of the node's branches in `scratch.margins`, and -inf in spare lanes."""
    margins, first = scratch.margins, weights.svm_starts[node]
    n_svms = weights.svm_starts[node + 1] - first
    n_lane_rows = max(1, (n_svms + LANES - 1) // LANES)
    store(scratch.margins_in_lanes, n_lane_rows - 1, splat(-np.inf))
    for branch in range(np.uint64(n_svms)):
        margins[branch] = weights.biases[np.uint64(first) + branch]
    n_hits = _find_hits(rows, row, weights.bitmaps[node], weights.entries, scratch.hits[0])
    n_dense, n_listed = _sort_hits(n_hits, weights, scratch.hits)
    dense, listed = scratch.hits[1], scratch.hits[2]
    for lane_row in range(0, n_lane_rows, 2):  # two sums at a time, as each must wait for its last addition
        other_row = min(lane_row + 1, n_lane_rows - 1)
        sums, others = load(scratch.margins_in_lanes, lane_row), load(scratch.margins_in_lanes, other_row)
        for i in range(n_dense):
            start, factor = dense[i].start, splat(dense[i].factor)
            sums = sums + load(weights.dense, start + lane_row) * factor
            others = others + load(weights.dense, start + other_row) * factor
        store(scratch.margins_in_lanes, lane_row, sums)
        store(scratch.margins_in_lanes, other_row, others)
    for i in range(n_listed):
        start, scale = np.uint64(listed[i].start), listed[i].factor
        for position in range(start, start + listed[i].size):
            margins[weights.branches[position]] += scale * np.float32(weights.values[position])
    if n_svms == 0:  # a single branch, which costs nothing
        margins[0] = 1
    elif n_svms == 1:
        margins[1] = -margins[0]


@inner
def _find_hits(
    rows: CsrArrays, row: int, bitmap: np.ndarray, entries: np.ndarray, hits: np.ndarray
) -> np.uint64:
    """List the entry and value of each of the row's features that is in the bitmap. Return their number.

    Membership is unpredictable. So this loop and `_sort_hits` write first and decide afterwards instead of
    branching, and each prefetches what the next step reads.
    """
    n_hits = np.uint64(0)
    for position in range(rows.starts[row], rows.starts[row + 1]):
        entry, is_used = find_entry(bitmap, rows.columns[position])
        prefetch(entries, entry)
        hits[n_hits].start, hits[n_hits].factor = entry, rows.values[position]
        n_hits += is_used
    return n_hits


@inner
def _sort_hits(n_hits: np.uint64, weights: Weights, hits: np.ndarray) -> tuple[np.uint64, np.uint64]:
    """Split `hits[0]` into dense runs (`hits[1]`) and listed runs (`hits[2]`). Return both counts."""
    n_dense = n_listed = np.uint64(0)
    for i in range(n_hits):
        entry = weights.entries[hits[0, i].start]
        start, size, factor = entry.start, entry.size, hits[0, i].factor * entry.scale
        hits[1, n_dense].start, hits[1, n_dense].factor = start, factor
        hits[2, n_listed].start, hits[2, n_listed].size, hits[2, n_listed].factor = start, size, factor
        is_dense = np.uint64(size == 0)
        prefetch(weights.dense, start * is_dense)
        prefetch(weights.branches, start * (np.uint64(1) - is_dense))
        prefetch(weights.values, start * (np.uint64(1) - is_dense))
        n_dense += is_dense
        n_listed += np.uint64(1) - is_dense
    return n_dense, n_listed


@inner
def _offer_all(ranking: np.ndarray, branches: np.ndarray, scratch: _Scratch, total: float, node: int) -> None:
    """Offer a node's branches to the ranking, skipping those whose margin cannot beat its last entry."""
    min_margin = _min_margin(total - ranking[-1].total)
    if len(ranking) == 1:  # only the best can win
        peaks = splat(min_margin)
        for lane_row in range((len(branches) + LANES - 1) // LANES):
            peaks = maximum(peaks, load(scratch.margins_in_lanes, lane_row))
        min_margin = largest(peaks)
    for branch in range(np.uint64(len(branches))):
        if scratch.margins[branch] >= min_margin:
            _offer(ranking, branches[branch], total + _gain(scratch.margins[branch]), node)
            min_margin = max(min_margin, _min_margin(total - ranking[-1].total))


@inner
def _min_margin(lead: float) -> np.float32:
    """Return the margin below which a branch loses more than its node's lead."""
    return np.float32(1 - 1e-4 - np.sqrt(max(lead, 0.0)) * (1 + 1e-4))


@inner
def _gain(margin: float) -> float:
    """Return minus the squared hinge loss. The small second term breaks ties among margins above 1."""
    shortfall = max(0.0, 1.0 - margin)
    return -shortfall * shortfall + _EXCESS * min(max(0.0, margin - 1.0), _MAX_EXCESS)


@inner
def _clear(ranking: np.ndarray) -> None:
    """Empty the ranking."""
    for rank in range(len(ranking)):
        ranking[rank].item, ranking[rank].total, ranking[rank].source = -1, -np.inf, -1


@inner
def _offer(ranking: np.ndarray, item: int, total: float, source: int) -> None:
    """Insert an item into a ranking that is sorted by total and contains each item at most once."""
    rank = 0
    while rank < len(ranking) - 1 and ranking[rank].item != item and ranking[rank].item >= 0:
        rank += 1
    if total > ranking[rank].total:
        while rank > 0 and ranking[rank - 1].total < total:
            ranking[rank] = ranking[rank - 1]
            rank -= 1
        ranking[rank].item, ranking[rank].total, ranking[rank].source = item, total, source


def decision_values(routes: Routes, n_classes: int, exclusive: bool = True) -> np.ndarray:
    """Return each row's margin for each class, as scikit-learn's `decision_function` does.

    A class that the search did not reach gets the worst reached margin minus 1. For two exclusive classes
    there is one value per row, positive for the second class.
    """
    reached = routes.classes >= 0
    floors = routes.margins.min(axis=1, where=reached, initial=np.inf) - 1
    values = np.repeat(floors[:, None], n_classes, axis=1)
    values[np.nonzero(reached)[0], routes.classes[reached]] = routes.margins[reached]
    if exclusive and n_classes == 2:
        return (values[:, 1] - values[:, 0]) / 2
    return values


def choose_labels(routes: Routes, sets: LabelSets | None) -> np.ndarray:
    """Mark the predicted classes in each row's ranking: the best one, or with `sets` the first few.

    A set is no larger than the largest in training, and is empty only if some training row had no label.
    """
    if not sets:
        return np.broadcast_to(np.arange(routes.classes.shape[1]) == 0, routes.classes.shape)
    chosen = routes.margins >= MIN_MARGIN_IN_SET
    chosen[:, 0] |= sets.fewest > 0
    chosen[:, sets.most :] = False
    return chosen


def label_matrix(routes: Routes, chosen: np.ndarray, n_classes: int) -> Indicators:
    """Return the chosen classes of each row as an indicator matrix."""
    return indicators(routes.classes[chosen], n_classes, chosen.sum(axis=1)).sorted_indices()


def top_labels(routes: Routes, classes: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    """Return each row's k best labels and their scores, with None and 0 where the search reached fewer."""
    labels = np.append(classes.astype(object), [None])  # which the class -1 picks
    return labels[routes.classes[:, :k]], routes.scores[:, :k]
