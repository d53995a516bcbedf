"""The terms of a batch as people read them, such as its words, and which of them weigh most in each row."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from lithier.compiled import inner, kernel
from lithier.compiled.hashing import number
from lithier.compiled.sparse import CsrArrays


class Terms(NamedTuple):
    """The distinct terms of one block in a batch. A term has one feature or, as a word has n-grams, many."""

    row_starts: np.ndarray
    of_rows: np.ndarray  # each row's terms, with any repeats
    feature_starts: np.ndarray
    features: np.ndarray  # each term's features, in which the block's width stands for an unknown one
    n_features: int
    keys: np.ndarray  # equal for the terms of several blocks that have one name
    text: str  # each name is a span of this
    begins: np.ndarray
    sizes: np.ndarray

    @staticmethod
    def one_in_each_row(
        of_rows: np.ndarray, names: Sequence[str], features: np.ndarray, n_features: int
    ) -> Terms:
        """Return terms of which each row has one. `features` has a row for each name."""
        sizes = np.array([len(name) for name in names])
        return Terms(
            row_starts=np.arange(len(of_rows) + 1),
            of_rows=of_rows,
            feature_starts=np.arange(len(names) + 1) * features.shape[1],
            features=features.ravel(),
            n_features=n_features,
            keys=np.array([hash(name) for name in names], np.int64).view(np.uint64),
            text="".join(names),
            begins=np.cumsum(sizes) - sizes,
            sizes=sizes,
        )


class _Joined(NamedTuple):
    """The terms of all blocks, numbered one block after another, as the features are."""

    row_starts: np.ndarray  # by block and row
    of_rows: np.ndarray
    feature_starts: np.ndarray
    features: np.ndarray
    names: np.ndarray  # the number of each term's name


class _Scratch(NamedTuple):
    """Working memory for one row at a time."""

    of_features: np.ndarray  # each feature's share, and how often the row's terms have it
    of_names: np.ndarray  # each name's summed share
    last_rows: np.ndarray  # the last row that had each term
    distinct: np.ndarray  # the row's terms


def top_terms(blocks: Sequence[Terms], shares: CsrArrays, n_terms: int) -> tuple[np.ndarray, np.ndarray]:
    """Return each row's terms of the largest positive shares, and those shares; or None and 0 past its last.

    A feature's share is divided among the row's distinct terms that have it, and terms of one name are added
    up. A tie goes to the earlier block, and then to the earlier place in the text.
    """
    names, firsts = number(np.concatenate([block.keys for block in blocks]))
    scratch = _Scratch(
        of_features=np.zeros((shares.n_columns + 1, 2), np.float32),
        of_names=np.zeros(len(firsts)),
        last_rows=np.full(len(names), -1),
        distinct=np.empty(len(names), np.uint32),
    )
    best = np.full((len(shares.starts) - 1, n_terms), -1)
    best_shares = np.zeros(best.shape)
    _rank_terms(_join(blocks, names), shares, scratch, best, best_shares)

    is_filled = best >= 0
    shown, positions = np.unique(best[is_filled], return_inverse=True)
    spelled = np.full(best.shape, None, object)
    spelled[is_filled] = _spell(blocks, firsts[shown])[positions]
    return spelled, best_shares


def _join(blocks: Sequence[Terms], names: np.ndarray) -> _Joined:
    unknown = np.uint32(sum(block.n_features for block in blocks))
    row_starts = []
    of_rows = []
    feature_starts = [np.zeros(1, np.uint64)]
    features = []
    n_terms = n_features = 0  # of the blocks so far
    n_in_rows = n_in_terms = 0
    for block in blocks:
        row_starts.append(block.row_starts.astype(np.uint64) + n_in_rows)
        of_rows.append(block.of_rows.astype(np.uint32) + n_terms)
        feature_starts.append(block.feature_starts[1:].astype(np.uint64) + n_in_terms)
        own = block.features.astype(np.uint32)
        features.append(np.where(own < block.n_features, own + n_features, unknown))
        n_terms += len(block.keys)
        n_features += block.n_features
        n_in_rows += len(block.of_rows)
        n_in_terms += len(block.features)
    return _Joined(
        row_starts=np.array(row_starts),
        of_rows=np.concatenate(of_rows),
        feature_starts=np.concatenate(feature_starts),
        features=np.concatenate(features),
        names=names,
    )


def _spell(blocks: Sequence[Terms], terms: np.ndarray) -> np.ndarray:
    """Return the names of these terms, which are in ascending order."""
    names = []
    first = 0
    for block in blocks:
        own = terms[(first <= terms) & (terms < first + len(block.keys))] - first
        spans = zip(block.begins[own].tolist(), block.sizes[own].tolist(), strict=True)
        names += [block.text[begin : begin + size] for begin, size in spans]
        first += len(block.keys)
    return np.array(names, object)


@kernel(error_model="numpy")
def _rank_terms(
    terms: _Joined, shares: CsrArrays, scratch: _Scratch, best: np.ndarray, best_shares: np.ndarray
) -> None:
    """Fill `best` with each row's names of the largest shares."""
    of_features, of_names, _, distinct = scratch
    for row in range(len(best)):
        for entry in range(shares.starts[row], shares.starts[row + 1]):
            of_features[shares.columns[entry], 0] = shares.values[entry]
            of_features[shares.columns[entry], 1] = 0
        n_distinct = _list_distinct(terms, row, scratch)
        for i in range(n_distinct):
            term = distinct[i]
            total = 0.0
            for position in range(terms.feature_starts[term], terms.feature_starts[term + 1]):
                feature = terms.features[position]
                total += of_features[feature, 0] / of_features[feature, 1]
            of_names[terms.names[term]] += total
        for i in range(n_distinct):
            name = terms.names[distinct[i]]
            _offer(name, of_names[name], best[row], best_shares[row])
            of_names[name] = 0
        for entry in range(shares.starts[row], shares.starts[row + 1]):
            of_features[shares.columns[entry], 0] = 0


@inner
def _list_distinct(terms: _Joined, row: int, scratch: _Scratch) -> int:
    """List the row's distinct terms, and count how often they have each feature. Return their number."""
    n_distinct = 0
    for block in range(len(terms.row_starts)):
        for i in range(terms.row_starts[block, row], terms.row_starts[block, row + 1]):
            term = terms.of_rows[i]
            if scratch.last_rows[term] == row:
                continue
            scratch.last_rows[term] = row
            scratch.distinct[n_distinct] = term
            n_distinct += 1
            for position in range(terms.feature_starts[term], terms.feature_starts[term + 1]):
                scratch.of_features[terms.features[position], 1] += 1
    return n_distinct


@inner
def _offer(name: int, share: float, names: np.ndarray, shares: np.ndarray) -> None:
    """Insert a name into a ranking by share, if it beats the last."""
    rank = len(names) - 1
    if share <= shares[rank]:
        return
    while rank > 0 and shares[rank - 1] < share:
        names[rank] = names[rank - 1]
        shares[rank] = shares[rank - 1]
        rank -= 1
    names[rank] = name
    shares[rank] = share
